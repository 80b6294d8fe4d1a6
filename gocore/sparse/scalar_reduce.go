package sparse

import (
	"gophax/gocore/sparse/internal/elem"
	"gophax/gocore/sparse/internal/spmm"
)

// These helpers make range kernels that add scalars to y straight from the stored coordinates. Each
// reports false if it meets an entry whose row the range does not own.

// inPieces splits a range, so that the function do can choose a kernel for each piece.
func inPieces[T any](s entryRange[T], do func(entryRange[T]) bool) bool {
	const step = 8192
	for end := s.hi; s.lo < end; s.lo = s.hi {
		if s.hi = min(s.lo+step, end); !do(s) {
			return false
		}
	}
	return true
}

// addRunsWithVectors adds as many entries as [spmm.AddRunsVector] can, and advances s.lo past them.
func addRunsWithVectors[T Value, I Index](y []T, a *Array[T, I], x []T, axis int, s *entryRange[T]) bool {
	stray := func(row int, sum T) bool { return addToRow(y, s, row, sum) }
	low, indices := s.first+1, a.Indices[s.lo*len(a.Shape):]
	done := spmm.AddRunsVector(y[low:s.last+1], low, len(y), x, a.Data[s.lo:s.hi], indices, axis, stray)
	s.lo += done
	return done >= 0
}

// addEachEntry adds a range of entries by calling the function fast, which wraps a kernel of package
// spmm and returns how many entries it got through. Where the kernel stops, as at a negative coordinate,
// addEachEntry adds term(entry) itself and resumes.
func addEachEntry[T Value, I Index](
	y []T, a *Pattern[I], s *entryRange[T], rows projection, fast func(own []T, low, lo, hi int) int, term func(entry int) T,
) bool {
	for at := s.lo; at < s.hi; at++ {
		if at += fast(y[s.first+1:s.last+1], s.first+1, at, s.hi); at == s.hi {
			break
		}
		if row := a.offset(at, rows); row != padding && !addToRow(y, s, row, term(at)) {
			return false
		}
	}
	return true
}

// addToRow adds a sum to a row of y, or to the carry. It reports false if the range does not own the
// row.
func addToRow[T Value](y []T, s *entryRange[T], row int, sum T) bool {
	if row > s.first && row <= s.last {
		y[row] = elem.Plus(y[row], sum)
	} else if row == s.first {
		s.carry[0] = elem.Plus(s.carry[0], sum)
	} else {
		return sum == 0 // a run of padding sums to 0, and may name any row
	}
	return true
}
