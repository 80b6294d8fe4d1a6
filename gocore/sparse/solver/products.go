package solver

import (
	"cmp"
	"context"
	"unsafe"

	"gophax/gocore/sparse"
	"gophax/internal/check"
	"gophax/internal/frontal"
	"gophax/internal/parallel"
	"gophax/internal/scratch"
)

// These are the other two steps in the derivative of a solution. Unlike the products of package
// sparse, they know the Hermitian part, and read a pattern once for all the matrices that have it.

// Apply overwrites y with each A X, or Aᵀ X, where X is N×k. A is what [Solve] would solve with.
func Apply[T Value, I sparse.Index](ctx context.Context, y []T, a Matrices[T, I], x []T, k int, transposed bool) error {
	if err := cmp.Or(a.check(), check.Sharable("x", len(x), a.Count, a.N, k), check.Length("y", len(y), a.Count, a.N, k)); err != nil {
		return err
	}
	size := a.N * k
	return a.eachEntries(ctx, func(entries []frontal.Entry, first, count int) error {
		return parallel.For(ctx, count, parallel.Grain(a.NSE*k+size), func(lo, hi int) error {
			for i := first + lo; i < first+hi; i++ {
				out, data, in := y[i*size:][:size], element(a.Data, a.NSE, i), element(x, size, i)
				clear(out)
				if addProduct(out, entries, data, in, k, transposed, false); a.HermitianPart {
					addProduct(out, entries, data, in, k, !transposed, isComplex[T]())
					for j := range out {
						out[j] *= 0.5
					}
				}
			}
			return nil
		})
	})
}

func addProduct[T Value](y []T, entries []frontal.Entry, data, x []T, k int, transposed, conjugated bool) {
	for i, v := range data[:len(entries)] {
		row, column := int(entries[i].Row), int(entries[i].Column)
		if row < 0 {
			continue
		}
		if transposed {
			row, column = column, row
		}
		if conjugated {
			v = conjugate(v)
		}
		if k == 1 {
			y[row] += v * x[column]
			continue
		}
		to := y[row*k:][:k]
		for j, from := range x[column*k:][:k] {
			to[j] += v * from
		}
	}
}

// Outer overwrites data with each Y Xᵀ at the entries of a, whose Data it does not use. Y and X are N×k.
// With HermitianPart, it takes that of the result. That is the gradient of the sum of Y times [Apply].
func Outer[T Value, I sparse.Index](ctx context.Context, data []T, a Matrices[T, I], y, x []T, k int) error {
	if err := cmp.Or(
		a.checkPattern(),
		check.Sharable("y", len(y), a.Count, a.N, k),
		check.Sharable("x", len(x), a.Count, a.N, k),
		check.Length("data", len(data), a.Count, a.NSE),
	); err != nil {
		return err
	}
	size, mirrored := a.N*k, isComplex[T]()
	return a.eachEntries(ctx, func(entries []frontal.Entry, first, count int) error {
		// Each worker takes whole huge pages of the result, since the first write to one is the cost.
		return parallel.For(ctx, count*a.NSE, max(1<<18/max(k, 1), 1), func(lo, hi int) error {
			for lo < hi {
				i, from := first+lo/a.NSE, lo%a.NSE
				part := entries[from:min(from+hi-lo, a.NSE)]
				out, left, right := data[i*a.NSE+from:], element(y, size, i), element(x, size, i)
				if k == 1 && !mirrored {
					outerOfReals(out, part, left, right, a.HermitianPart)
				} else {
					outer(out, part, left, right, k, a.HermitianPart, mirrored)
				}
				lo += len(part)
			}
			return nil
		})
	})
}

func outerOfReals[T Value](out []T, entries []frontal.Entry, y, x []T, symmetric bool) {
	out, x = out[:len(entries)], x[:len(y)]
	for i, e := range entries {
		switch row, column := uint(e.Row), uint(e.Column); {
		case row >= uint(len(y)):
			out[i] = 0
		case symmetric:
			out[i] = (y[row]*x[column] + y[column]*x[row]) * 0.5
		default:
			out[i] = y[row] * x[column]
		}
	}
}

func outer[T Value](out []T, entries []frontal.Entry, y, x []T, k int, hermitian, conjugated bool) {
	dot := func(row, column int32) (sum T) {
		right := x[int(column)*k:][:k]
		for j, left := range y[int(row)*k:][:k] {
			sum += left * right[j]
		}
		return sum
	}
	for i, e := range entries {
		switch {
		case e.Row < 0:
			out[i] = 0
		case !hermitian:
			out[i] = dot(e.Row, e.Column)
		case conjugated:
			out[i] = (dot(e.Row, e.Column) + conjugate(dot(e.Column, e.Row))) * 0.5
		default:
			out[i] = (dot(e.Row, e.Column) + dot(e.Column, e.Row)) * 0.5
		}
	}
}

// conjugate is for complex numbers only.
func conjugate[T Value](x T) T {
	if unsafe.Sizeof(x) == 16 {
		(*[2]float64)(unsafe.Pointer(&x))[1] *= -1
	} else if unsafe.Sizeof(x) == 8 {
		(*[2]float32)(unsafe.Pointer(&x))[1] *= -1
	}
	return x
}

func (a *Matrices[T, I]) eachEntries(ctx context.Context, do func(entries []frontal.Entry, first, count int) error) error {
	return a.eachRun(ctx, func(p sparse.Pattern[I], first, count int) error {
		var mem scratch.Arena
		defer mem.Reset()
		entries, err := entriesOf(ctx, &mem, p)
		if err != nil {
			return err
		}
		return do(entries, first, count)
	})
}
