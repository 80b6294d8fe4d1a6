package frontal

// isHermitian reports whether the matrix in one lane of the slots is Hermitian to within a.Asymmetry.
// A difference is measured against the entry and the smaller of its two diagonal entries. The larger
// one may be a penalty for a boundary condition, which would excuse any difference.
func isHermitian[T Scalar](a *Analysis, slots []float64, lane, lanes int) bool {
	width := lanes * parts[T]()
	diagonal, lower, upper := split(a, slots, width)
	get := func(part []float64, k int32) T { return getLane[T](part, int(k)*width+lane, lanes) }
	for j := range int32(a.N) {
		own := get(diagonal, j)
		if isComplex[T]() && magnitude(own-Conjugate(own)) > a.Asymmetry*magnitude(own) {
			return false
		}
		for k := a.lower.First[j]; k < a.lower.First[j+1]; k++ {
			entry := get(lower, k)
			difference := magnitude(entry - Conjugate(get(upper, k)))
			if difference > a.Asymmetry*magnitude(entry) &&
				difference > a.Asymmetry*min(magnitude(own), magnitude(get(diagonal, a.lower.Rows[k]))) {
				return false
			}
		}
	}
	return true
}

// makeHermitian takes the Hermitian part of complex matrices. Each slot has the real parts of so
// many, and then the imaginary parts.
func (a *Analysis) makeHermitian(slots []float64, lanes int) {
	diagonal, lower, upper := split(a, slots, 2*lanes)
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
