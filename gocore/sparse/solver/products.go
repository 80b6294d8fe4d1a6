package solver

import (
	"cmp"
	"context"

	"gophax/gocore/sparse"
	"gophax/internal/check"
	"gophax/internal/frontal"
	"gophax/internal/parallel"
	"gophax/internal/scratch"
)

// The derivative of a solution needs these two products. Unlike those of package sparse, they read a
// pattern once for all the matrices that have it, and can take the Hermitian part.

// Apply overwrites y with each A X, or Aᵀ X, where X is N×k. With HermitianPart, it uses (A + Aᴴ)/2 for A.
func Apply[T Value, I sparse.Index](ctx context.Context, y []T, a Matrices[T, I], x []T, k int, transposed bool) error {
	if err := cmp.Or(a.check(), check.Sharable("x", len(x), a.Count, a.N, k), check.Length("y", len(y), a.Count, a.N, k)); err != nil {
		return err
	}
	size := a.N * k
	return a.eachEntries(ctx, func(entries []frontal.Entry, first, count int) error {
		return parallel.For(ctx, count, parallel.Grain(a.NSE*k+size), func(lo, hi int) error {
			for i := first + lo; i < first+hi; i++ {
				out, data, in := y[i*size:][:size], check.Element(a.Data, a.NSE, i), check.Element(x, size, i)
				clear(out)
				if addProduct(out, entries, data, in, k, transposed, false); a.HermitianPart {
					addProduct(out, entries, data, in, k, !transposed, true)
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
// With HermitianPart, it uses the Hermitian part of Y Xᵀ. The result is the gradient, with respect to a.Data,
// of the sum of the elementwise product of Y and the A X of [Apply].
func Outer[T Value, I sparse.Index](ctx context.Context, data []T, a Matrices[T, I], y, x []T, k int) error {
	if err := cmp.Or(
		a.checkPattern(),
		check.Sharable("y", len(y), a.Count, a.N, k),
		check.Sharable("x", len(x), a.Count, a.N, k),
		check.Length("data", len(data), a.Count, a.NSE),
	); err != nil {
		return err
	}
	size := a.N * k
	return a.eachEntries(ctx, func(entries []frontal.Entry, first, count int) error {
		// When k is 1, faulting in the result's pages is most of the cost, so a chunk is as long as a huge page
		// of float64s. A larger k means more work for each entry, so the chunks are shorter in proportion.
		return parallel.For(ctx, count*a.NSE, max(1<<18/max(k, 1), 1), func(lo, hi int) error {
			for lo < hi {
				i, from := first+lo/a.NSE, lo%a.NSE
				part := entries[from:min(from+hi-lo, a.NSE)]
				out, left, right := data[i*a.NSE+from:], check.Element(y, size, i), check.Element(x, size, i)
				if k == 1 && !a.HermitianPart {
					outerOfVectors(out, part, left, right)
				} else {
					outer(out, part, left, right, k, a.HermitianPart)
				}
				lo += len(part)
			}
			return nil
		})
	})
}

func outerOfVectors[T Value](out []T, entries []frontal.Entry, y, x []T) {
	out = out[:len(entries)]
	for i, e := range entries {
		if row := uint(e.Row); row < uint(len(y)) {
			out[i] = y[row] * x[e.Column]
		} else {
			out[i] = 0
		}
	}
}

func outer[T Value](out []T, entries []frontal.Entry, y, x []T, k int, hermitian bool) {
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
		default:
			out[i] = (dot(e.Row, e.Column) + conjugate(dot(e.Column, e.Row))) * 0.5
		}
	}
}

func conjugate[T Value](x T) T {
	switch z := any(&x).(type) {
	case *complex64:
		*z = complex(real(*z), -imag(*z))
	case *complex128:
		*z = complex(real(*z), -imag(*z))
	}
	return x
}

// eachEntries is eachRun with the entries of each pattern.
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
