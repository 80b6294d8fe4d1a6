package sparse

import (
	"context"
	"slices"

	"gophax/internal/parallel"
	"gophax/internal/scratch"
)

// Contract multiplies a sparse array of scalars by a dense one. Both x and y are
// dense, with the given axes of a and then one of k columns:
//
//	y[e on yAxes, :] = Σ a[e] · x[e on xAxes, :], over the entries e of a.
//
// For a matrix, yAxes = {0} and xAxes = {1} give Y = A X, and the reverse Y = Aᵀ X.
func Contract[T Value, I Index](ctx context.Context, y []T, a Array[T, I], x []T, yAxes, xAxes []int, k int) error {
	rows, cols, err := a.between(yAxes, len(y), xAxes, len(x), k)
	if err != nil {
		return err
	}
	if len(x) == 0 {
		return fill(ctx, y, 0)
	}
	r := reduction[T]{out: y, width: k, rows: rows, combine: addTo[T]}
	addRuns := rowsKernel[T](k)
	r.start = func(mem *scratch.Arena) rowKernel[T] {
		buffer, finder := cols.buffer(mem), newSegmenter(mem, a.NSE())
		return func(y []T, rows []int, lo int) {
			cols.decode(buffer[:len(rows)], lo)
			if k == 1 {
				addProducts(y, x, a.Data[lo:], rows, buffer)
			} else {
				addRuns(y, x, a.Data[lo:], buffer, segmentsOf(finder, rows, 1, r.rows.size, false), k)
			}
		}
	}
	if len(a.Shape) == 2 && slices.Equal(yAxes, []int{0}) && slices.Equal(xAxes, []int{1}) {
		r.startStretches = func(mem *scratch.Arena) func(stretch[T]) bool {
			if k == 1 {
				return matvec(mem, y, &a, x)
			}
			return matmat(mem, y, &a, x, k)
		}
	}
	return r.run(ctx)
}

// matmat returns a way through the stretches of Y = A X that never lists the row of each entry.
func matmat[T Value, I Index](mem *scratch.Arena, y []T, a *Array[T, I], x []T, k int) func(stretch[T]) bool {
	cols, finder, addRuns := project(&a.Pattern, 1), newSegmenter(mem, a.NSE()), rowsKernel[T](k)
	buffer, stride := cols.buffer(mem), 2-one(a.compressed())
	return func(s stretch[T]) bool {
		row := a.firstRow(s.lo)
		for lo := s.lo; lo < s.hi; lo += blockSize / 4 {
			hi := min(lo+blockSize/4, s.hi)
			prefetch(a.Data, hi, hi-lo)
			prefetch(a.Indices, stride*hi, stride*(hi-lo))
			if a.compressed() {
				lineOffsets(buffer[:hi-lo], a.Indices[lo:], a.Shape[1], 0, 1)
			} else {
				cols.decode(buffer[:hi-lo], lo)
			}
			segments := a.segments(finder, lo, hi, &row)
			for len(segments) > 0 && segments[0].row == s.first {
				segments[0].row = 0
				addRuns(s.carry, x, a.Data[lo:], buffer, segments[:1], k)
				segments = segments[1:]
			}
			if slices.ContainsFunc(segments, func(g segment) bool { return g.row <= s.first || g.row > s.last }) {
				return false
			}
			addRuns(y, x, a.Data[lo:], buffer, segments, k)
		}
		return true
	}
}

// between checks a against the two dense operands of a contraction.
func (a *Array[T, I]) between(yAxes []int, ySize int, xAxes []int, xSize, k int) (rows, cols projection, err error) {
	if a.Block != 1 {
		return rows, cols, invalid("a product needs scalar entries, not blocks of %d", a.Block)
	}
	if err := a.check(); err != nil {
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
			y[row] = plus(y[row], values[i]*x[cols[i]])
		}
	}
}

// addScaledRows adds to the row of y of each segment its entries' values times their rows of x.
// A column may be padding.
func addScaledRows[T Value](y, x, values []T, cols []int, segments []segment, k int) {
	for _, s := range segments {
		dst := y[s.row*k:][:k]
		for i := s.lo; i < s.hi; i++ {
			if cols[i] == padding {
				continue
			}
			value := values[i]
			for j, v := range x[cols[i]*k:][:k] {
				dst[j] = plus(dst[j], value*v)
			}
		}
	}
}

// Sample sets out's data, which are scalars, to the dot products of the rows of y and x
// at its entries, and to zero at its padding. The operands are laid out as in [Contract]:
//
//	out[e] = y[e on yAxes, :] · x[e on xAxes, :]
func Sample[T Value, I Index](ctx context.Context, out Array[T, I], y, x []T, yAxes, xAxes []int, k int) error {
	rows, cols, err := out.between(yAxes, len(y), xAxes, len(x), k)
	if err != nil {
		return err
	}
	if k == 0 {
		return fill(ctx, out.Data, 0)
	}
	dots := dotKernel[T](k)
	return parallel.ForWith(ctx, out.NSE(), grainFor(k), func(mem *scratch.Arena) parallel.Body {
		rowBuffer, colBuffer := rows.buffer(mem), cols.buffer(mem)
		return func(lo, hi int) error {
			rows.walk(rowBuffer, lo, hi, func(rows []int, lo int) {
				cols.decode(colBuffer[:len(rows)], lo)
				dots(out.Data[lo:][:len(rows)], y, x, rows, colBuffer, k)
			})
			return nil
		}
	})
}

func dotRows[T Value](out, y, x []T, rows, cols []int, k int) {
	for i, row := range rows {
		var sum T
		if row != padding {
			left := y[row*k:][:k]
			for j, v := range x[cols[i]*k:][:k] {
				sum = plus(sum, left[j]*v)
			}
		}
		out[i] = sum
	}
}
