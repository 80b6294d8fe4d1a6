package sparse

import (
	"unsafe"

	"gophax/gocore/sparse/internal/elem"
	"gophax/gocore/sparse/internal/spmm"
	"gophax/internal/prefetch"
	"gophax/internal/vec"
)

// The products with a vector read the indices in place. They do so little for each entry that a separate
// pass to decode the indices would dominate. Their boolean result is that of a rangeKernel.

const (
	fetchStep  = 256 // entries to prefetch at once, or to add by scalar code before a vector kernel is retried
	fetchAhead = 512 // how many entries ahead to prefetch
	longRun    = 8   // in rows of at least this many entries, it pays to branch at the row's end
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
		if !addToRow(y, s, row, spmm.Dot(values[at:end], cols[at:end], x)) {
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

// matvecPairs adds a range of entries in coordinate form to y = A x, or to y = Aᵀ x if axis is 1.
func matvecPairs[T Value, I Index](y []T, a *Array[T, I], x []T, rows, cols projection, axis int, s entryRange[T]) bool {
	fast := func(own []T, low, lo, hi int) int {
		return spmm.AddProducts(own, low, len(y), x, a.Data[lo:hi], elem.As[[2]I](a.Indices)[lo:], axis)
	}
	term := func(entry int) T { return a.Data[entry] * x[a.offset(entry, cols)] }
	return inPieces(s, func(s entryRange[T]) bool {
		run := spmm.RunLength(a.Indices[2*s.lo+axis:], 2)
		if run >= longRun && axis == 0 && !spmm.AddsLongRuns(x, a.Indices) {
			return matvecRuns(y, a, x, &s)
		}
		return (run == 1 || addRunsWithVectors(y, a, x, axis, &s)) && addEachEntry(y, &a.Pattern, &s, rows, fast, term)
	})
}

// matvecRuns is matvecPairs for y = A x with long rows. It sums one run of entries in a row at a time.
func matvecRuns[T Value, I Index](y []T, a *Array[T, I], x []T, s *entryRange[T]) bool {
	values, pairs, fetched := a.Data[:s.hi], elem.As[[2]I](a.Indices)[:s.hi], s.lo
	var buffer [128]spmm.RowSum
	for at, retry := s.lo, s.lo; at < len(values); {
		if at >= retry {
			entries, runs := spmm.DotRunsVector(buffer[:], values[at:], a.Indices[2*at:], x)
			// There are runs only if T is float32, so a sum can be read as a T.
			for i := range runs {
				if row, ok := elem.Wrap(int(runs[i].Row), len(y)); ok && !addToRow(y, s, row, *(*T)(unsafe.Pointer(&runs[i].Sum))) {
					return false
				}
			}
			if at += entries; len(runs) < len(buffer) {
				retry = at + fetchStep
			}
			continue
		}
		if fetched < at+fetchAhead {
			prefetch.Range(values, fetched, fetchStep)
			prefetch.Range(pairs, fetched, fetchStep)
			fetched = max(fetched+fetchStep, at)
		}
		sum, n := spmm.DotRun(values[at:min(at+fetchStep, len(values))], pairs[at:], x)
		if n == 0 {
			sum, n = spmm.DotAny(values[at:], pairs[at][1:], x), 1
		}
		if row, ok := elem.Wrap(int(pairs[at][0]), len(y)); ok && !addToRow(y, s, row, sum) {
			return false
		}
		at += n
	}
	return true
}
