package sparse

import (
	"context"
	"slices"

	"gophax/gocore/sparse/internal/elem"
	"gophax/gocore/sparse/internal/spmm"
	"gophax/internal/parallel"
	"gophax/internal/prefetch"
	"gophax/internal/scratch"
)

// Scatter sums a over all but the given axes, into the dense array out. The axes of out are the given
// ones, in their order, and then one for the a.Block values of each entry.
func Scatter[T Value, I Index](ctx context.Context, out []T, a Array[T, I], axes []int) error {
	places, err := a.checkDense(axes, "the result", len(out))
	if err != nil {
		return err
	}
	if a.compressed() && !slices.Contains(axes, 0) {
		// The rows do not matter, so the column indices alone are a pattern in coordinate form.
		n := int(a.Indptr[a.Shape[0]])
		columns := Array[T, I]{Pattern[I]{Shape: a.Shape[1:], Indices: a.Indices[:n]}, a.Data[:n*a.Block], a.Block}
		return Scatter(ctx, out, columns, firstAxes(len(axes)))
	}
	// Filling the result row by row pays if it is mostly zeros, and has wide rows, and enough of them for several threads.
	if a.compressed() && a.Block == 1 && slices.Equal(axes, []int{0, 1}) && a.Shape[1] >= 64 && max(a.Shape[1], a.NSE()/8) < len(out)/8 {
		return densifyRows(ctx, out, &a)
	}
	r := reduction[T]{out: out, width: a.Block, rows: places, combine: addTo[T]}
	if a.Block != 1 || len(a.Shape) > 2 || len(axes) != 1 && a.stride() == 1 {
		return r.runWith(ctx, a.Data, addRows[T], spmm.SumRuns[T])
	}
	r.start = func(mem *scratch.Arena, _ bool) rangeKernel[T] { return addScalars(mem, &a, axes, places) }
	return r.run(ctx)
}

// densifyRows is Scatter onto both axes of a compressed matrix. It adds a row's entries while its zeros
// are still in the cache.
func densifyRows[T Value, I Index](ctx context.Context, out []T, a *Array[T, I]) error {
	size := a.Shape[1]
	// The system zeroes a fresh page when it is first written, and clearing it again is cheap only while it is in the
	// cache. So out is not prefaulted. Its parts are long instead, so that workers seldom wait for the same huge page.
	part := max(16*chunkSize, min(len(out)/8, hugePage))
	return parallel.For(ctx, a.Shape[0], part/size, func(first, end int) error {
		for row := first; row < end; row++ {
			dst := out[row*size:][:size]
			clear(dst)
			for at, hi := int(a.Indptr[row]), int(a.Indptr[row+1]); at < hi; at++ {
				if at += spmm.Scatter1D(dst, 0, size, a.Data[at:hi], a.Indices[at:]); at == hi {
					break
				} else if col, ok := elem.Wrap(int(a.Indices[at]), size); ok {
					dst[col] = elem.Plus(dst[col], a.Data[at])
				}
			}
		}
		return nil
	})
}

// addScalars returns the kernel of Scatter for a vector or a matrix of scalars.
func addScalars[T Value, I Index](mem *scratch.Arena, a *Array[T, I], axes []int, places projection) rangeKernel[T] {
	runs, stride := newRunSums(mem, a), a.stride()
	terms := scratch.Make[T](mem, len(runs.sums))
	sum := func(sums []T, lo, hi int, bounds []int32) {
		prefetch.Range(a.Data, hi+rowBlock, hi-lo)
		prefetch.Range(a.Indices, (hi+rowBlock)*stride, (hi-lo)*stride)
		values := a.Data[lo:]
		// An entry whose coordinate on the summed axis is out of range is padding, so its value is replaced by 0.
		if other := 1 - axes[0]; len(a.Shape) == 2 && lo < hi {
			if at := a.Indices[lo*stride+other*(stride-1) : hi*stride]; !spmm.InRange(at, stride, a.Shape[other]) {
				spmm.ClearPadding(terms[:copy(terms, values[:hi-lo])], at, stride, a.Shape[other])
				values = terms
			}
		}
		spmm.SumRuns(sums, values, bounds)
	}
	if a.compressed() {
		return func(out []T, s entryRange[T]) bool { return runs.addRows(out, &s, sum) }
	}
	fast := func(own []T, low, lo, hi int) int {
		if len(a.Shape) == 1 {
			return spmm.Scatter1D(own, low, places.size, a.Data[lo:hi], a.Indices[lo:])
		}
		return spmm.Scatter2D(own, low, a.Shape, places.strides, a.Data[lo:hi], elem.As[[2]I](a.Indices)[lo:])
	}
	term := func(entry int) T { return a.Data[entry] }
	return inPieces(func(out []T, s entryRange[T]) bool {
		if len(axes) == 1 {
			run := spmm.RunLength(a.Indices[s.lo*stride+axes[0]:], stride)
			if run > 1 && stride == 1 && !addRunsWithVectors(out, a, nil, 0, &s) {
				return false
			} else if run >= longRun {
				return runs.addRuns(out, &s, axes[0], sum)
			}
		}
		return addEachEntry(out, &a.Pattern, &s, places, fast, term)
	})
}

// checkDense checks a against a dense operand that has the given axes, and then one of size a.Block.
func (a *Array[T, I]) checkDense(axes []int, name string, length int) (projection, error) {
	if err := a.check(); err != nil {
		return projection{}, err
	}
	return projectOnto(&a.Pattern, axes, name, length, a.Block)
}

// runWith runs a reduction of data. The argument named each combines entries into their rows, one by one. If the
// entries are scalars and are grouped in long rows, fold first reduces each run of them to one entry.
func (r *reduction[T]) runWith(
	ctx context.Context, data []T, each func(out []T, rows []int, data []T, width int), fold func(dst, values []T, bounds []int32),
) error {
	r.start = func(mem *scratch.Arena, grouped bool) rangeKernel[T] {
		n := min(blockSize, r.rows.pattern.NSE()) + spmm.Overrun
		buffer, folded := scratch.Make[int32](mem, n), scratch.Make[T](mem, n)
		return r.byBlocks(mem, grouped, func(out []T, rows []int, lo int) {
			prefetch.Range(data, (lo+len(rows))*r.width, len(rows))
			if !grouped || r.width > 1 || spmm.RunLength(rows, 1) < longRun {
				each(out, rows, data[lo*r.width:], r.width)
				return
			}
			bounds := spmm.RunBounds(buffer, rows, 1)
			fold(folded, data[lo:], bounds)
			for i, start := range bounds[:len(bounds)-1] {
				rows[i] = rows[start]
			}
			each(out, rows[:len(bounds)-1], folded, 1)
		})
	}
	return r.run(ctx)
}

func addRows[T Value](out []T, rows []int, data []T, width int) {
	if width == 1 {
		for i, v := range data[:len(rows)] {
			if row := rows[i]; uint(row) < uint(len(out)) {
				out[row] = elem.Plus(out[row], v)
			}
		}
		return
	}
	for i, row := range rows {
		if row != padding {
			addTo(out[row*width:][:width], data[i*width:])
		}
	}
}
