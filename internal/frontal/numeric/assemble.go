package numeric

import (
	"math"
	"slices"

	"gophax/internal/frontal"
	"gophax/internal/frontal/symbolic"
	"gophax/internal/scratch"
)

// Assemble adds up a matrix's values in their slots. It fails if one is not finite, or if the matrix exceeds
// a.Asymmetry. For a real symmetric matrix, the slots of the lower triangle get the sum of both triangles.
func Assemble[T frontal.Scalar](mem *scratch.Arena, a *symbolic.Analysis, values []T) ([]T, error) {
	slots := scratch.Zeros[T](mem, a.Slots()+1)
	for e, slot := range a.Slot {
		slots[slot] += values[e]
	}
	notFinite := func(entry int32) bool { return !frontal.AllFinite(values[entry:][:1]) }
	if !frontal.AllFinite(slots[:a.Slots()]) || slices.ContainsFunc(a.Coupling.Head, notFinite) {
		return nil, frontal.ErrOverflow
	}
	if a.Asymmetry > 0 && !isHermitian[T](a, frontal.Floats(slots), 0, 1) {
		return nil, frontal.ErrNotHermitian
	}
	if a.Kind == frontal.Definite && a.Complex {
		takeHermitianPart(a, frontal.Floats(slots), 1)
	} else if a.Asymmetry > 0 {
		_, lower, upper := symbolic.Split(a, slots, 1)
		for k, x := range upper {
			lower[k] += x
		}
	}
	return slots, nil
}

// isHermitian reports whether the matrix in one lane of the slots is Hermitian to within a.Asymmetry.
// A difference is measured against the entry and the smaller of its two diagonal entries. The larger
// one may be a penalty for a boundary condition, which would excuse any difference.
func isHermitian[T frontal.Scalar](a *symbolic.Analysis, slots []float64, lane, lanes int) bool {
	width := lanes * frontal.Parts[T]()
	diagonal, lower, upper := symbolic.Split(a, slots, width)
	for at := lane; frontal.IsComplex[T]() && at < len(diagonal); at += width {
		if math.Abs(2*diagonal[at+lanes]) > a.Asymmetry*math.Abs(diagonal[at]) {
			return false
		}
	}
	j := 0 // the column of entry k, found only when it is needed
	for k, i := range a.Lower.Rows {
		entry, mirror := frontal.GetLane[T](lower, k*width+lane, lanes), frontal.GetLane[T](upper, k*width+lane, lanes)
		if difference := frontal.Abs1(entry - frontal.Conj(mirror)); difference > a.Asymmetry*frontal.Abs1(entry) {
			for int(a.Lower.First[j+1]) <= k {
				j++
			}
			if difference > a.Asymmetry*min(math.Abs(diagonal[j*width+lane]), math.Abs(diagonal[int(i)*width+lane])) {
				return false
			}
		}
	}
	return true
}

// takeHermitianPart replaces complex matrices by their Hermitian parts. Each slot has a real part for
// each lane, and then the imaginary parts.
func takeHermitianPart(a *symbolic.Analysis, slots []float64, lanes int) {
	diagonal, lower, upper := symbolic.Split(a, slots, 2*lanes)
	for at := lanes; at < len(diagonal); at += 2 * lanes {
		clear(diagonal[at:][:lanes])
	}
	for at := 0; at < len(lower); at += 2 * lanes {
		for k := at; k < at+lanes; k++ {
			re, im := (lower[k]+upper[k])/2, (lower[k+lanes]-upper[k+lanes])/2
			lower[k], upper[k], lower[k+lanes], upper[k+lanes] = re, re, im, -im
		}
	}
}
