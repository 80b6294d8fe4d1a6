package sparse

import (
	"context"
	"slices"

	"gophax/gocore/sparse/internal/elem"
	"gophax/gocore/sparse/internal/spmm"
	"gophax/internal/parallel"
	"gophax/internal/prefetch"
	"gophax/internal/scratch"
	"gophax/internal/vec"
)

// Contract multiplies a sparse array of scalars by a dense one. y has the axes of a that yAxes lists,
// x has those that xAxes lists, and each has a last axis of k columns:
//
//	y[e on yAxes, :] += a[e] · x[e on xAxes, :], for each entry e of a, starting from y = 0,
//
// where "e on axes" is e's coordinates on those axes. For a matrix, yAxes = {0} and xAxes = {1}
// give Y = A X, and the reverse gives Y = Aᵀ X.
func Contract[T Value, I Index](ctx context.Context, y []T, a Array[T, I], x []T, yAxes, xAxes []int, k int) (err error) {
	var mem scratch.Arena
	defer mem.Release(&err)
	rows, cols, err := checkContraction(&a, yAxes, len(y), xAxes, len(x), k)
	if err != nil {
		return err
	}
	if len(x) == 0 {
		return fill(ctx, y, 0)
	}
	if a.NSE() > 8*cols.size && !slices.Equal(xAxes, []int{0}) { // x's rows are read often, and out of order
		if x, err = aligned(ctx, &mem, x, k); err != nil {
			return err
		}
	}
	r := reduction[T]{out: y, width: k, rows: rows, combine: addTo[T]}
	matrix := isMatrix(a.Shape, yAxes, xAxes)
	// The entries are grouped if their rows in y ascend. The reduction tries that case first.
	r.start = func(mem *scratch.Arena, grouped bool) rangeKernel[T] {
		switch {
		case matrix && k == 1 && !a.compressed():
			return matvecPairs(mem, &a, x, rows, cols, yAxes[0])
		case matrix && k == 1 && yAxes[0] == 0:
			return func(y []T, s entryRange[T]) bool { return matvecRows(y, &a, x, &s) }
		case matrix && k == 1 && !grouped:
			return func(y []T, s entryRange[T]) bool { return vecmatRows(y, &a, x, s.lo, s.hi) }
		case matrix && yAxes[0] == 0 && grouped:
			return matmat(mem, &a, x, k)
		case k > 1 && !grouped:
			return matmatUngrouped(mem, &a, x, rows, cols, k, matrix && yAxes[0] == 1)
		}
		buffer, finder, addRuns := cols.buffer(mem), spmm.NewSegmenter(mem, a.NSE()), spmm.RowsKernel[T](k)
		return r.byBlocks(mem, grouped, func(y []T, rows []int, lo int) {
			prefetch.Range(a.Data, lo+len(rows), len(rows))
			cols.decode(buffer[:len(rows)], lo)
			if k == 1 {
				addProducts(y, x, a.Data[lo:], rows, buffer)
			} else {
				addRuns(y, x, a.Data[lo:], buffer, spmm.SegmentsOf(finder, rows, 1, r.rows.size, false), k)
			}
		})
	}
	return r.run(ctx)
}

// matmat returns the kernel for Y = A X with entries that are grouped by row. It finds the runs of each
// row directly, with no list of each entry's row.
func matmat[T Value, I Index](mem *scratch.Arena, a *Array[T, I], x []T, k int) rangeKernel[T] {
	runs, addRuns, direct := newRunReader(mem, a), spmm.RowsKernel[T](k), spmm.DirectRowsKernel[T, I](k)
	if direct != nil && k <= 64 { // wider rows take several passes over a block, so theirs stays small
		runs.block = blockSize
	}
	return func(y []T, s entryRange[T]) bool {
		return runs.each(s.lo, s.hi, func(lo, hi int, segments []spmm.Segment) bool {
			var cols []int
			if direct == nil {
				cols = runs.columns(lo, hi)
			}
			add := func(y []T, segments []spmm.Segment) {
				if stride := runs.stride(); direct != nil {
					direct(y, x, a.Data[lo:], a.Indices[(lo+1)*stride-1:], stride, segments, k)
				} else {
					addRuns(y, x, a.Data[lo:], cols, segments, k)
				}
			}
			// An earlier range owns the row s.first, so its terms go to the one row of s.carry.
			for len(segments) > 0 && segments[0].Row == s.first {
				segments[0].Row = 0
				add(s.carry, segments[:1])
				segments = segments[1:]
			}
			for i := range segments {
				if uint(segments[i].Row-s.first-1) >= uint(s.last-s.first) {
					return false
				}
			}
			add(y, segments)
			return true
		})
	}
}

// matmatUngrouped returns the kernel for several columns and entries that are not grouped by the rows of
// Y. For Y = Aᵀ X the entries are usually grouped by the rows of X, and the kernel then uses those runs.
func matmatUngrouped[T Value, I Index](mem *scratch.Arena, a *Array[T, I], x []T, rows, cols projection, k int, transposed bool) rangeKernel[T] {
	rowBuffer, colBuffer, runs := rows.buffer(mem), cols.buffer(mem), newRunReader(mem, a)
	list, addEach, spread := scratch.Make[int32](mem, cap(rowBuffer)), spmm.EntriesKernel[T](k), spmm.SpreadKernel[T](k)
	direct := spmm.DirectSpreadKernel[T, I](k)
	if direct != nil {
		runs.block = blockSize
	}
	return func(y []T, s entryRange[T]) bool {
		owned := s.last - s.first
		if transposed && spread != nil && owned == rows.size && (a.compressed() || spmm.RunLength(a.Indices[2*s.lo:], 2) > 2) {
			return runs.each(s.lo, s.hi, func(lo, hi int, segments []spmm.Segment) bool {
				// These kernels read their first argument and add to their second.
				if stride := a.stride(); direct != nil {
					direct(x, y, a.Data[lo:], a.Indices[(lo+1)*stride-1:], stride, segments, k)
				} else {
					spread(x, y, a.Data[lo:], runs.columns(lo, hi), segments, k)
				}
				return true
			})
		}
		rows.walk(rowBuffer, s.lo, s.hi, func(rows []int, lo int) {
			if entries := entriesInRows(list, rows, s.first+1, owned); len(entries) > 0 {
				prefetch.Range(a.Data, lo+len(rows), len(rows))
				cols.decode(colBuffer[:len(rows)], lo)
				addEach(y, x, a.Data[lo:], rows, colBuffer, entries, k)
			}
		})
		return true
	}
}

// isMatrix reports whether a contraction is a product with a matrix or its transpose.
func isMatrix(shape, yAxes, xAxes []int) bool {
	return len(shape) == 2 && len(yAxes) == 1 && len(xAxes) == 1 && yAxes[0] != xAxes[0]
}

// checkContraction checks a against the two dense operands, and returns each entry's row in y and in x.
func checkContraction[T Value, I Index](a *Array[T, I], yAxes []int, ySize int, xAxes []int, xSize, k int) (rows, cols projection, err error) {
	if err := checkScalars(a); err != nil {
		return rows, cols, err
	}
	if rows, err = projectOnto(&a.Pattern, yAxes, "y", ySize, k); err != nil {
		return rows, cols, err
	}
	cols, err = projectOnto(&a.Pattern, xAxes, "x", xSize, k)
	return rows, cols, err
}

func addProducts[T Value](y, x, values []T, rows, cols []int) {
	cols, values = cols[:len(rows)], values[:len(rows)]
	for i, row := range rows {
		if uint(row) < uint(len(y)) {
			y[row] = elem.Plus(y[row], values[i]*x[cols[i]])
		}
	}
}

// entriesInRows lists the entries whose rows are in [first, first+count). It does not branch, since a
// branch could be mispredicted for half of them.
func entriesInRows(entries []int32, rows []int, first, count int) []int32 {
	n := 0
	for i, row := range rows {
		entries[n] = int32(i)
		n += vec.OneIf(uint(row-first) < uint(count))
	}
	return entries[:n]
}

// Sample sets out's data, which are scalars, to the dot products of the rows of y and x
// at its entries, and to zero at its padding. This is the sampled dense-dense product (SDDMM). The
// operands are laid out as in [Contract]:
//
//	out[e] = y[e on yAxes, :] · x[e on xAxes, :]
func Sample[T Value, I Index](ctx context.Context, out Array[T, I], y, x []T, yAxes, xAxes []int, k int) (err error) {
	var mem scratch.Arena
	defer mem.Release(&err)
	rows, cols, err := checkContraction(&out, yAxes, len(y), xAxes, len(x), k)
	if err != nil {
		return err
	}
	if len(y) == 0 || len(x) == 0 {
		return fill(ctx, out.Data, 0)
	}
	matrix := isMatrix(out.Shape, yAxes, xAxes)
	// The dot product is symmetric, so let y be the operand that the rows of out select.
	if matrix && xAxes[0] == 0 {
		y, x, rows, cols = x, y, cols, rows
	}
	if matrix && k == 1 && out.compressed() {
		return repeatRows(ctx, &out, y, func(lo, hi int) { spmm.Gather(out.Data[lo:hi], out.Data[lo:], out.Indices[lo:], x) })
	}
	if out.NSE() > 8*cols.size {
		if x, err = aligned(ctx, &mem, x, k); err != nil {
			return err
		}
	}
	addDots := spmm.DotKernel[T](k)
	return parallel.ForWith(ctx, out.NSE(), max(grainFor(k)/blockSize, 1)*blockSize, func(mem *scratch.Arena) parallel.Body {
		runs, rowBuffer := newRunReader(mem, &out), rows.buffer(mem)
		return func(lo, hi int) error {
			clear(out.Data[lo:hi])
			if matrix {
				runs.each(lo, hi, func(lo, hi int, segments []spmm.Segment) bool {
					addDots(y, x, out.Data[lo:], runs.columns(lo, hi), segments, k)
					return true
				})
				return nil
			}
			rows.walk(rowBuffer, lo, hi, func(places []int, lo int) {
				cols.decode(runs.cols[:len(places)], lo)
				addDots(y, x, out.Data[lo:], runs.cols, spmm.SegmentsOf(runs.finder, places, 1, rows.size, false), k)
			})
			return nil
		}
	})
}
