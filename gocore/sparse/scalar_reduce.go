package sparse

import (
	"gophax/gocore/sparse/internal/elem"
	"gophax/gocore/sparse/internal/spmm"
	"gophax/internal/scratch"
)

// These helpers make range kernels that add scalars to y straight from the stored coordinates. Each
// reports false if it meets an entry whose row the range does not own.

// longRun is the length from which it pays to sum a run of entries, and not to add them one by one.
const longRun = 6

// inPieces returns a kernel that splits its range, so that the function do can choose a method for each piece.
func inPieces[T any](do rangeKernel[T]) rangeKernel[T] {
	const step = 8192
	return func(y []T, s entryRange[T]) bool {
		for end := s.hi; s.lo < end; s.lo = s.hi {
			if s.hi = min(s.lo+step, end); !do(y, s) {
				return false
			}
		}
		return true
	}
}

// runSums adds the entries of a vector or a matrix to y by runs: it finds a block's runs, and sums each.
type runSums[T Value, I Index] struct {
	*Array[T, I]
	bounds []int32
	sums   []T
}

// A runKernel sums each run of the entries from lo to hi. The bounds count from lo.
type runKernel[T any] = func(sums []T, lo, hi int, bounds []int32)

func newRunSums[T Value, I Index](mem *scratch.Arena, a *Array[T, I]) runSums[T, I] {
	bounds := boundsBuffer(mem, &a.Pattern)
	return runSums[T, I]{a, bounds, scratch.Make[T](mem, len(bounds))}
}

// addRuns adds a range of entries in coordinate form to y, which is indexed by their coordinate on the given axis.
func (r *runSums[T, I]) addRuns(y []T, s *entryRange[T], axis int, sum runKernel[T]) bool {
	stride, low := r.stride(), s.first+1
	for own, lo := y[low:s.last+1], s.lo; lo < s.hi; lo += rowBlock {
		hi := min(lo+rowBlock, s.hi)
		rows := r.Indices[lo*stride+axis : hi*stride]
		bounds := spmm.RunBounds(r.bounds, rows, stride)
		sum(r.sums, lo, hi, bounds)
		for i, sum := range r.sums[:len(bounds)-1] {
			if row := int(rows[int(bounds[i])*stride]); uint(row-low) < uint(len(own)) {
				own[row-low] = elem.Plus(own[row-low], sum)
			} else if row, ok := elem.Wrap(row, len(y)); ok && !addToRow(y, s, row, sum) {
				return false
			}
		}
	}
	return true
}

// addRows adds a range of entries in compressed rows to y, which has one value for each row.
func (r *runSums[T, I]) addRows(y []T, s *entryRange[T], sum runKernel[T]) bool {
	ok := true
	r.rowBlocks(r.bounds, s.lo, s.hi, func(row, lo, hi int, bounds []int32) {
		sums := r.sums[:len(bounds)-1]
		sum(sums, lo, hi, bounds)
		// The first row may have begun in an earlier block, and the rows up to s.first belong to an earlier range.
		// The others begin here, so their sums are simply stored.
		for first := row; len(sums) > 0 && row <= max(first, s.first); row, sums = row+1, sums[1:] {
			ok = addToRow(y, s, row, sums[0]) && ok
		}
		copy(y[row:], sums)
	})
	return ok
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
