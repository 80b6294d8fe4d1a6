package solver

import (
	"cmp"
	"context"

	"gophax/gocore/sparse"
	"gophax/internal/check"
	"gophax/internal/frontal"
	"gophax/internal/frontal/solve"
	"gophax/internal/scratch"
)

// Solve overwrites x with the solution of each A X = B, or of Aᵀ X = B, where B is N×k. It gives each
// matrix a status.
//
// With LU, each column's backward error is checked, and reduced by iterative refinement. If the order of
// pivots that the batch shares does not suit a matrix, that matrix is factored again with pivoting.
//
// If Count is 1, and Lenient and Hasty are both set, an infinite entry holds its unknown at 0, as in SuperLU.
func Solve[T Value, I sparse.Index](ctx context.Context, x []T, status []int32, a Matrices[T, I], b []T, k int, transposed bool) error {
	if err := a.checkColumns(x, status, b, k); err != nil || a.N*k == 0 {
		clear(status)
		return err
	}
	if isComplex[T]() {
		return solveAs[complex128](ctx, x, status, &a, b, k, transposed)
	}
	return solveAs[float64](ctx, x, status, &a, b, k, transposed)
}

func (a *Matrices[T, I]) checkColumns(x []T, status []int32, b []T, k int) error {
	return cmp.Or(
		a.check(),
		check.Sharable("b", len(b), a.Count, a.N, k),
		check.Length("x", len(x), a.Count, a.N, k),
		check.Length("status", len(status), a.Count),
	)
}

func solveAs[W frontal.Scalar, T Value, I sparse.Index](ctx context.Context, x []T, status []int32, a *Matrices[T, I], b []T, k int, transposed bool) (err error) {
	do := func(g *solve.Group[W], columns int, load, store solve.Column[W]) error {
		return g.Solve(columns, transposed, load, store)
	}
	err = eachGroupOfColumns(ctx, x, status, a, b, k, do)
	if err != nil || !a.Lenient || !a.Hasty || a.Count > 1 || status[0] != NotFinite {
		return err
	}
	var mem scratch.Arena
	defer mem.Release(&err)
	entries, err := entriesOf(ctx, &mem, a.pattern(0))
	if err != nil {
		return err
	}
	a.Data, b = append(scratch.Make[T](&mem, a.NSE)[:0], a.Data...), append(scratch.Make[T](&mem, len(b))[:0], b...)
	if !removePenalties(&mem, entries, a.Data, b, k, transposed) {
		return nil
	}
	return eachGroupOfColumns(ctx, x, status, a, b, k, do)
}

// removePenalties rewrites a system whose infinite entries each hold an unknown at 0, as they do in SuperLU. Such
// an entry becomes 1, and the rest of its row, its column and its equation's right-hand side become 0. The result
// is false if the matrix has a NaN, if two infinities share just a row or a column, or if duplicates sum to NaN.
func removePenalties[T Value](mem *scratch.Arena, entries []frontal.Entry, data, b []T, k int, transposed bool) bool {
	// For each row and each column, 1 + the index of its infinite entry, or 0 if it has none.
	inRow, inColumn := scratch.Zeros[int](mem, len(b)/k), scratch.Zeros[int](mem, len(b)/k)
	for i, e := range entries {
		if e.Row < 0 || data[i]*0 == 0 {
			continue
		}
		earlier := inRow[e.Row]
		if sum := data[i] + data[cmp.Or(earlier, i+1)-1]; sum != sum || earlier != inColumn[e.Column] {
			return false
		}
		inRow[e.Row], inColumn[e.Column] = i+1, i+1
	}
	for i, e := range entries {
		if e.Row < 0 || inRow[e.Row] == 0 && inColumn[e.Column] == 0 {
			continue
		}
		if data[i] = 0; inRow[e.Row] == i+1 {
			equation := int(e.Row)
			if data[i] = 1; transposed {
				equation = int(e.Column)
			}
			for j := equation * k; j < (equation+1)*k; j++ {
				b[j] *= 0 // which leaves NaN if it is not finite
			}
		}
	}
	return true
}

// eachGroupOfColumns calls do on each [solve.Group], with functions that read a column of b and write one of x.
func eachGroupOfColumns[W frontal.Scalar, T Value, I sparse.Index](ctx context.Context, x []T, status []int32, a *Matrices[T, I], b []T, k int,
	do func(g *solve.Group[W], columns int, load, store solve.Column[W]) error,
) error {
	size := a.N * k
	return eachBatch(ctx, a, func(batch *solve.Batch[W], first int) error {
		// If the whole batch shares one matrix, all its right-hand sides are columns of one system.
		sharing := 1
		if batch.Columns = k; batch.Alike {
			sharing, batch.Count, batch.Columns = batch.Count, 1, a.Count*k
		}
		return batch.Each(ctx, func(*scratch.Arena) func(*solve.Group[W]) error {
			var at int
			load := func(system, column int, dst []W) {
				widen(dst, check.Element(b, size, at+system+column/k)[column%k:], k)
			}
			store := func(system, column int, src []W) { narrow(x[(at+system+column/k)*size+column%k:], src, k) }
			return func(g *solve.Group[W]) error {
				at = first + g.First
				err := do(g, sharing*k, load, store)
				for i := range g.Count * sharing {
					status[at+i] = int32(g.Outcome(i / sharing))
				}
				return err
			}
		})
	})
}

// LogDet overwrites sign and log so that each determinant is sign · exp(log), where log is real and sign
// has modulus 1. Under LU, a singular matrix has the sign 0 and the logarithm −∞.
func LogDet[T Value, I sparse.Index](ctx context.Context, sign, log []T, status []int32, a Matrices[T, I]) error {
	if err := cmp.Or(
		a.check(),
		check.Length("sign", len(sign), a.Count),
		check.Length("log", len(log), a.Count),
		check.Length("status", len(status), a.Count),
	); err != nil {
		return err
	}
	if isComplex[T]() {
		return logDet(ctx, sign, log, status, &a, func(x float64) complex128 { return complex(x, 0) })
	}
	return logDet(ctx, sign, log, status, &a, func(x float64) float64 { return x })
}

func logDet[W frontal.Scalar, T Value, I sparse.Index](ctx context.Context, sign, log []T, status []int32, a *Matrices[T, I], fromReal func(float64) W) error {
	return eachBatch(ctx, a, func(batch *solve.Batch[W], first int) error {
		return batch.Each(ctx, func(*scratch.Arena) func(*solve.Group[W]) error {
			return func(g *solve.Group[W]) error {
				return g.LogDet(a.RoughDeterminant, func(system int, s W, l float64) {
					i := first + g.First + system
					narrow(sign[i:], []W{s}, 1)
					narrow(log[i:], []W{fromReal(l)}, 1)
					status[i] = int32(g.Outcome(system))
				})
			}
		})
	})
}

// LogDetGradient overwrites z with the gradient of each log det A with respect to its data. That is the transposed
// inverse at the entries of the matrix, and takes a few times the work of factoring. Given one or two
// tangents of the data, it gives the derivative of that gradient along them.
func LogDetGradient[T Value, I sparse.Index](ctx context.Context, z []T, a Matrices[T, I], tangents ...[]T) error {
	err := cmp.Or(a.check(), check.Between("the number of tangents", len(tangents), 0, 2), check.Length("z", len(z), a.Count, a.NSE))
	for _, t := range tangents {
		err = cmp.Or(err, check.Sharable("a tangent", len(t), a.Count, a.NSE))
	}
	if err != nil {
		return err
	}
	// A tangent need not be Hermitian, so the derivatives along it are those of LU.
	a.Symmetric, a.Definite = a.Symmetric || a.Definite, a.Definite && len(tangents) == 0
	if isComplex[T]() {
		return logDetGradient[complex128](ctx, z, &a, tangents)
	}
	return logDetGradient[float64](ctx, z, &a, tangents)
}

func logDetGradient[W frontal.Scalar, T Value, I sparse.Index](ctx context.Context, z []T, a *Matrices[T, I], tangents [][]T) error {
	return eachBatch(ctx, a, func(batch *solve.Batch[W], first int) error {
		var along []solve.Values[W]
		for _, t := range tangents {
			along = append(along, valuesOf[W](t, a.NSE, first))
		}
		return batch.InvertAlong(ctx, along, func(system int, found []W, _ frontal.Outcome) { narrow(z[(first+system)*a.NSE:], found, 1) })
	})
}
