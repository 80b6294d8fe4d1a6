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
	r := reduction[T]{out: y, width: k, rows: rows, combine: addTo[T]}
	multiply := termKernel[T](k)
	r.start = func(mem *scratch.Arena) rowKernel[T] {
		buffer, terms := cols.buffer(mem), scratch.Make[term[T]](mem, min(blockSize, a.NSE()))
		return func(y []T, rows []int, lo int) {
			cols.decode(buffer[:len(rows)], lo)
			multiply(y, x, listTerms(terms, rows, buffer, a.Data[lo:]), k)
		}
	}
	if k == 1 && len(a.Shape) == 2 && slices.Equal(yAxes, []int{0}) && slices.Equal(xAxes, []int{1}) {
		r.stretch = func(s stretch[T]) bool { return matvec(y, &a, x, s) }
	}
	return r.run(ctx)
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

// A term adds a multiple of one row of x to one row of y.
type term[T any] struct {
	y, x  int
	value T
}

// listTerms leaves out the padding without a branch, because it may be half of the entries.
func listTerms[T any](terms []term[T], rows, cols []int, values []T) []term[T] {
	n := 0
	cols, values = cols[:len(rows)], values[:len(rows)]
	for i, row := range rows {
		terms[n] = term[T]{row, cols[i], values[i]}
		n += one(row != padding)
	}
	return terms[:n]
}

func addTerms[T Value](y, x []T, terms []term[T], k int) {
	if k == 1 {
		for _, t := range terms {
			y[t.y] = plus(y[t.y], t.value*x[t.x])
		}
		return
	}
	for _, t := range terms {
		dst := y[t.y*k:][:k]
		for j, v := range x[t.x*k:][:k] {
			dst[j] = plus(dst[j], t.value*v)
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
