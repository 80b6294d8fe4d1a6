package numeric

import (
	"context"
	"math"
	"slices"
	"sync/atomic"

	"gophax/internal/frontal"
	"gophax/internal/frontal/symbolic"
	"gophax/internal/parallel"
	"gophax/internal/scratch"
)

// Assemble adds up a matrix's values in their slots (see [symbolic.Analysis.Slots]). It returns
// [frontal.ErrOverflow] if a value is not finite, and [frontal.ErrNotHermitian] if the matrix is further from
// Hermitian than a.Asymmetry allows. For a real symmetric matrix, the slots of the lower triangle get the sum of
// both triangles. A complex matrix of the kind Definite is replaced by its Hermitian part.
func Assemble[T frontal.Scalar](ctx context.Context, mem *scratch.Arena, a *symbolic.Analysis, values []T) ([]T, error) {
	slots, err := addToSlots(ctx, mem, a, values)
	if err != nil {
		return nil, err
	}
	notFinite := func(entry int32) bool { return !frontal.AllFinite(values[entry:][:1]) }
	diagonal, lower, upper := symbolic.Split(a, slots, 1)
	if !frontal.AllFinite(diagonal) || slices.ContainsFunc(a.Coupling.Head, notFinite) {
		return nil, frontal.ErrOverflow
	}
	var asymmetric atomic.Bool
	err = parallel.For(ctx, len(lower), 1<<17, func(lo, hi int) error {
		if !frontal.AllFinite(lower[lo:hi]) || !frontal.AllFinite(upper[lo:hi]) {
			return frontal.ErrOverflow
		}
		if a.Asymmetry > 0 && !isMirrored[T](a, frontal.Floats(slots), 0, 1, lo, hi) {
			asymmetric.Store(true)
		}
		foldUpper(a, slots, lo, hi)
		return nil
	})
	switch {
	case err != nil:
		return nil, err
	case asymmetric.Load() || a.Asymmetry > 0 && !hasRealDiagonal[T](a, frontal.Floats(slots), 0, 1):
		return nil, frontal.ErrNotHermitian
	case a.Kind == frontal.Definite && a.Complex:
		takeHermitianPart(a, frontal.Floats(slots), 1)
	}
	return slots, nil
}

// addToSlots returns the sum of the values in each slot.
func addToSlots[T frontal.Scalar](ctx context.Context, mem *scratch.Arena, a *symbolic.Analysis, values []T) ([]T, error) {
	slots := frontal.MakeTouched[T](mem, a.Slots()+1)
	if a.SlotIsPermutation {
		return slots, parallel.For(ctx, len(a.Slot), 1<<17, func(lo, hi int) error {
			for e, slot := range a.Slot[lo:hi] {
				slots[slot] = values[lo+e]
			}
			return nil
		})
	}
	// Each thread reads every entry and keeps those of its own slots, so duplicates add in their order.
	parts := min(len(a.Slot)>>17+1, parallel.Threads(), 8)
	return slots, parallel.For(ctx, len(slots), (len(slots)+parts-1)/parts, func(lo, hi int) error {
		own, values := slots[lo:hi], values[:len(a.Slot)]
		clear(own)
		for e, slot := range a.Slot {
			if i := uint(int(slot) - lo); i < uint(len(own)) {
				own[i] += values[e]
			}
		}
		return nil
	})
}

// foldUpper adds the upper triangle of a real symmetric matrix to the lower one, if they have separate slots. It
// does the entries of a.Lower from lo up to hi.
func foldUpper[T frontal.Scalar](a *symbolic.Analysis, slots []T, lo, hi int) {
	if _, lower, upper := symbolic.Split(a, slots, 1); a.Symmetric() && a.Asymmetry > 0 {
		for k := lo; k < hi; k++ {
			lower[k] += upper[k]
		}
	}
}

// hasRealDiagonal reports whether the diagonal in one lane of the slots is real, to within a.Asymmetry.
func hasRealDiagonal[T frontal.Scalar](a *symbolic.Analysis, slots []float64, lane, lanes int) bool {
	for at := lane; frontal.IsComplex[T]() && at < 2*lanes*a.N; at += 2 * lanes {
		if math.Abs(2*slots[at+lanes]) > a.Asymmetry*math.Abs(slots[at]) {
			return false
		}
	}
	return true
}

// isMirrored reports whether, in one lane of the slots, the entries of a.Lower from lo up to hi are the conjugates
// of their mirror images to within a.Asymmetry. A difference is measured against the entry and the smaller of its
// two diagonal entries. The larger one may be a penalty for a boundary condition, which would excuse any difference.
func isMirrored[T frontal.Scalar](a *symbolic.Analysis, slots []float64, lane, lanes, lo, hi int) bool {
	width := lanes * frontal.Parts[T]()
	diagonal, lower, upper := symbolic.Split(a, slots, width)
	j, _ := slices.BinarySearch(a.Lower.First[1:], int32(lo)) // the column of entry k, advanced only when it is needed
	for k := lo; k < hi; k++ {
		entry, mirror := frontal.GetLane[T](lower, k*width+lane, lanes), frontal.GetLane[T](upper, k*width+lane, lanes)
		if difference := frontal.Abs1(entry - frontal.Conj(mirror)); difference > a.Asymmetry*frontal.Abs1(entry) {
			for int(a.Lower.First[j+1]) <= k {
				j++
			}
			if difference > a.Asymmetry*min(math.Abs(diagonal[j*width+lane]), math.Abs(diagonal[int(a.Lower.Rows[k])*width+lane])) {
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
