package sparse

import (
	"context"
	"slices"

	"gophax/gocore/sparse/internal/elem"
	"gophax/gocore/sparse/internal/spmm"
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
	r := reduction[T]{out: out, width: a.Block, rows: places, combine: addTo[T]}
	if a.Block == 1 && !a.compressed() && (len(a.Shape) == 2 || len(a.Shape) == 1 && len(axes) == 1) {
		r.start = func(*scratch.Arena, bool) rangeKernel[T] {
			return func(out []T, s entryRange[T]) bool { return addScalars(out, &a, s, places) }
		}
		return r.run(ctx)
	}
	return r.runWith(ctx, a.Data, addRows[T], sumOf[T])
}

// addScalars is the [rangeKernel] of Scatter for scalar entries that have one coordinate or two. It
// reports false if it meets an entry whose row the range does not own.
func addScalars[T Value, I Index](out []T, a *Array[T, I], s entryRange[T], places projection) bool {
	fast := func(own []T, low, lo, hi int) int {
		if len(a.Shape) == 1 {
			return spmm.Scatter1D(own, low, len(out), a.Data[lo:hi], a.Indices[lo:])
		}
		return spmm.Scatter2D(own, low, a.Shape, places.strides, a.Data[lo:hi], elem.As[[2]I](a.Indices)[lo:])
	}
	term := func(entry int) T { return a.Data[entry] }
	return inPieces(s, func(s entryRange[T]) bool {
		runs := len(a.Shape) == 1 && spmm.RunLength(a.Indices[s.lo:], 1) > 1
		return (!runs || addRunsWithVectors(out, a, nil, 0, &s)) && addEachEntry(out, &a.Pattern, &s, places, fast, term)
	})
}

// checkDense checks a against a dense operand that has the given axes, and then one of size a.Block.
func (a *Array[T, I]) checkDense(axes []int, name string, length int) (projection, error) {
	if err := a.check(); err != nil {
		return projection{}, err
	}
	return projectOnto(&a.Pattern, axes, name, length, a.Block)
}

// runWith runs a reduction of data. If the entries are scalars and are grouped in long rows, it reduces
// each run with fold. Otherwise the function each combines them one by one.
func (r *reduction[T]) runWith(
	ctx context.Context, data []T, each func(out []T, rows []int, data []T, width int), fold func(T, []T) T,
) error {
	r.start = func(mem *scratch.Arena, grouped bool) rangeKernel[T] {
		finder := spmm.NewSegmenter(mem, r.rows.pattern.NSE())
		return r.byBlocks(mem, grouped, func(out []T, rows []int, lo int) {
			prefetch.Range(data, (lo+len(rows))*r.width, len(rows))
			if !grouped || r.width > 1 || spmm.RunLength(rows, 1) < longRun {
				each(out, rows, data[lo*r.width:], r.width)
				return
			}
			for _, s := range spmm.SegmentsOf(finder, rows, 1, len(out), false) {
				out[s.Row] = fold(out[s.Row], data[lo:][s.Lo:s.Hi])
			}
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

func sumOf[T Value](start T, values []T) T {
	var even, odd T
	for ; len(values) > 1; values = values[2:] {
		even, odd = elem.Plus(even, values[0]), elem.Plus(odd, values[1])
	}
	if len(values) > 0 {
		even = elem.Plus(even, values[0])
	}
	return elem.Plus(start, even+odd)
}

// Gather sets out's data to the values of dense at its entries, and to zero at its
// padding. It is the transpose of [Scatter], and dense is laid out as there.
func Gather[T Value, I Index](ctx context.Context, out Array[T, I], dense []T, axes []int) error {
	places, err := out.checkDense(axes, "the dense operand", len(dense))
	if err != nil || len(out.Data) == 0 {
		return err
	}
	block := out.Block
	return places.each(ctx, grainFor(block), func(places []int, lo int) {
		data := out.Data[lo*block:]
		if block == 1 {
			gatherScalars(data, dense, places)
			return
		}
		for i, place := range places {
			if place == padding {
				clear(data[i*block:][:block])
			} else {
				copy(data[i*block:][:block], dense[place*block:])
			}
		}
	})
}

func gatherScalars[T Value](dst, dense []T, places []int) {
	dst = dst[:len(places)]
	for i, place := range places {
		if uint(place) < uint(len(dense)) {
			dst[i] = dense[place]
		} else {
			dst[i] = 0
		}
	}
}
