package sparse

import (
	"gophax/gocore/sparse/internal/elem"
	"gophax/gocore/sparse/internal/spmm"
	"gophax/internal/prefetch"
	"gophax/internal/scratch"
	"gophax/internal/vec"
)

// The products with a vector read the indices in place. They do so little for each entry that a separate
// pass to decode the indices would dominate. Their boolean result is that of a rangeKernel.

const (
	fetchStep  = 256 // entries to prefetch at once, or to add by scalar code before a vector kernel is retried
	fetchAhead = 512 // how many entries ahead to prefetch
)

// matvecRows adds a range of entries to y = A x, for compressed rows.
func matvecRows[T Value, I Index](y []T, a *Array[T, I], x []T, s *entryRange[T]) bool {
	values, cols, fetched := a.Data[:s.hi], a.Indices[:s.hi], s.lo
	for row, at, retry := a.rowOf(s.lo), s.lo, s.lo; at < len(values) && row < len(y); {
		if at >= retry && at == int(a.Indptr[row]) && row > s.first && row <= s.last {
			row = spmm.DotRowsVector(y[:s.last+1], a.Data, a.Indices, a.Indptr, x, row, s.hi)
			at = int(a.Indptr[row])
			retry = at + fetchStep
			continue
		}
		if fetched < at+fetchAhead {
			prefetch.Range(values, fetched, fetchStep)
			prefetch.Range(cols, fetched, fetchStep)
			fetched = max(fetched+fetchStep, at)
		}
		next := int(a.Indptr[row+1])
		end := min(next, len(values), at+fetchStep)
		if !addToRow(y, s, row, spmm.Dot[T, I](values[at:end], elem.As[[1]I](cols[at:end]), x)) {
			return false
		}
		row, at = row+vec.OneIf(end == next), end
	}
	return true
}

// vecmatRows adds the entries from lo to hi to y = Aᵀ x, for compressed rows.
func vecmatRows[T Value, I Index](y []T, a *Array[T, I], x []T, lo, hi int) bool {
	for row, fetched, retry := a.rowOf(lo), lo, lo; lo < hi && row < len(x); {
		if lo >= retry && lo == int(a.Indptr[row]) {
			row, lo = spmm.SpreadRowsVector(x, a.Data, a.Indices, a.Indptr, y, row, hi)
			fetched, retry = max(fetched, lo), lo+fetchStep
			continue
		}
		if fetched < lo+fetchAhead {
			prefetch.Range(a.Data, fetched, fetchStep/4)
			prefetch.Range(a.Indices, fetched, fetchStep/4)
			fetched += fetchStep / 4
			continue
		}
		next := int(a.Indptr[row+1])
		end := min(next, hi, lo+fetchStep)
		spmm.AddMultiples(y, x[row], a.Data[lo:end], a.Indices[lo:end])
		row, lo = row+vec.OneIf(end == next), end
	}
	return true
}

// matvecPairs returns the kernel for y = A x in coordinate form, or for y = Aᵀ x if axis is 1.
func matvecPairs[T Value, I Index](mem *scratch.Arena, a *Array[T, I], x []T, rows, cols projection, axis int) rangeKernel[T] {
	pairs, runs := elem.As[[2]I](a.Indices), newRunSums(mem, a)
	fast := func(own []T, low, lo, hi int) int {
		return spmm.AddProducts(own, low, rows.size, x, a.Data[lo:hi], pairs[lo:], axis)
	}
	term := func(entry int) T { return a.Data[entry] * x[a.offset(entry, cols)] }
	dots := func(sums []T, lo, _ int, bounds []int32) { spmm.DotRuns(sums, a.Data[lo:], pairs[lo:], bounds, x) }
	return inPieces(func(y []T, s entryRange[T]) bool {
		run := spmm.RunLength(a.Indices[2*s.lo+axis:], 2)
		if axis == 0 && run >= longRun && !spmm.AddsLongRuns(x, a.Indices) {
			return runs.addRuns(y, &s, 0, dots)
		}
		return (run == 1 || addRunsWithVectors(y, a, x, axis, &s)) && addEachEntry(y, &a.Pattern, &s, rows, fast, term)
	})
}
