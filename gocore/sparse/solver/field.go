package solver

import (
	"cmp"
	"context"
	"math"

	"gophax/gocore/sparse"
	"gophax/internal/check"
	"gophax/internal/frontal"
	"gophax/internal/frontal/solve"
	"gophax/internal/scratch"
)

// Real is the type of an entry of a precision matrix.
type Real interface{ float32 | float64 }

// Sample overwrites x with M Z for each matrix A, or with Mᵀ Z if transposed is set. Z is N×k, and M Mᵀ = A⁻¹.
// If Z is standard normal, the columns of M Z are draws from the Gaussian field whose precision is A. M is
// the inverse of a transposed Cholesky factor, whose elimination order follows from the pattern alone.
//
// A matrix that is not symmetric and positive definite gets the status Singular.
func Sample[T Real, I sparse.Index](ctx context.Context, x []T, status []int32, a Matrices[T, I], z []T, k int, transposed bool) error {
	if err := a.checkColumns(x, status, z, k); err != nil || a.N*k == 0 {
		clear(status)
		return err
	}
	a.onlyCholesky = true
	return eachGroupOfColumns(ctx, x, status, &a, z, k, func(g *solve.Group[float64], columns int, load, store solve.Column[float64]) error {
		return g.Sample(columns, transposed, load, store)
	})
}

// SampleJVP is the derivative of [Sample] along a tangent of the data. Given X = M Z, it overwrites y with the
// N×k matrix Y for which X changes by −M Y.
func SampleJVP[T Real, I sparse.Index](ctx context.Context, y []T, a Matrices[T, I], x []T, k int, tangent []T) error {
	if err := cmp.Or(
		a.check(),
		check.Length("y", len(y), a.Count, a.N, k),
		check.Sharable("x", len(x), a.Count, a.N, k),
		check.Sharable("the tangent", len(tangent), a.Count, a.NSE),
	); err != nil {
		return err
	}
	return eachSampled(ctx, y, a.N*k, &a, x, k, tangent, a.NSE, (*solve.Group[float64]).SampleTangent)
}

// SampleVJP is the transpose of [SampleJVP]. It overwrites data with the cotangent of the data, given that of Y.
func SampleVJP[T Real, I sparse.Index](ctx context.Context, data []T, a Matrices[T, I], x []T, k int, cotangent []T) error {
	if err := cmp.Or(
		a.check(),
		check.Length("the result", len(data), a.Count, a.NSE),
		check.Sharable("x", len(x), a.Count, a.N, k),
		check.Sharable("the cotangent", len(cotangent), a.Count, a.N, k),
	); err != nil {
		return err
	}
	return eachSampled(ctx, data, a.NSE, &a, x, k, cotangent, a.N*k, (*solve.Group[float64]).SampleCotangent)
}

// eachSampled applies a derivative of [Sample] to each matrix, in double precision.
func eachSampled[T Real, I sparse.Index](ctx context.Context, out []T, outSize int, a *Matrices[T, I], x []T, k int, in []T, inSize int,
	derivative func(g *solve.Group[float64], system int, out, x []float64, k int, in []float64) error,
) error {
	if a.onlyCholesky = true; a.N*k == 0 {
		clear(out)
		return nil
	}
	return eachBatch(ctx, a, func(batch *solve.Batch[float64], first int) error {
		return batch.Unpacked().Each(ctx, func(mem *scratch.Arena) func(*solve.Group[float64]) error {
			found, wideX, wideIn := scratch.Make[float64](mem, outSize), scratch.Make[float64](mem, a.N*k), scratch.Make[float64](mem, inSize)
			return func(g *solve.Group[float64]) error {
				for system := range g.Count {
					i := first + g.First + system
					widen(wideX, check.Element(x, len(wideX), i), 1)
					widen(wideIn, check.Element(in, inSize, i), 1)
					if err := derivative(g, system, found, wideX, k, wideIn); err != nil {
						return err
					}
					narrow(out[i*outSize:], found, 1)
				}
				return nil
			}
		})
	})
}

// InverseDiagonal overwrites d with the diagonal of each inverse, and gives each matrix a status. It takes a
// few times the work of factoring.
func InverseDiagonal[T Value, I sparse.Index](ctx context.Context, d []T, status []int32, a Matrices[T, I]) error {
	if err := cmp.Or(a.check(), check.Length("d", len(d), a.Count, a.N), check.Length("status", len(status), a.Count)); err != nil {
		return err
	}
	return invertOnDiagonal(ctx, diagonalJob[T]{diagonal: d, status: status}, &a)
}

// InverseDiagonalJVP overwrites d with the derivative of [InverseDiagonal] along a tangent of the data.
func InverseDiagonalJVP[T Value, I sparse.Index](ctx context.Context, d []T, a Matrices[T, I], tangent []T) error {
	if err := cmp.Or(a.check(), check.Length("d", len(d), a.Count, a.N), check.Sharable("the tangent", len(tangent), a.Count, a.NSE)); err != nil {
		return err
	}
	return invertOnDiagonal(ctx, diagonalJob[T]{diagonal: d, tangent: tangent}, &a)
}

// InverseDiagonalVJP is the transpose of [InverseDiagonalJVP]. It overwrites data with the cotangent of the data.
func InverseDiagonalVJP[T Value, I sparse.Index](ctx context.Context, data []T, a Matrices[T, I], cotangent []T) error {
	if err := cmp.Or(a.check(), check.Length("the result", len(data), a.Count, a.NSE), check.Sharable("the cotangent", len(cotangent), a.Count, a.N)); err != nil {
		return err
	}
	return invertOnDiagonal(ctx, diagonalJob[T]{entries: data, cotangent: cotangent}, &a)
}

// A diagonalJob reads a selected inverse, or its derivative, on the diagonal or at the entries. The fields that
// it does not need are empty. The inverse changes by −A⁻¹ Ȧ A⁻¹, so a VJP uses the cotangent as a diagonal Ȧ.
type diagonalJob[T Value] struct {
	diagonal, entries  []T
	tangent, cotangent []T
	status             []int32
}

func runDiagonalJob[W frontal.Scalar, T Value, I sparse.Index](ctx context.Context, job diagonalJob[T], a *Matrices[T, I]) error {
	// A matrix with no entries is singular, unless its order is 0.
	if a.N == 0 || a.NSE == 0 {
		for i := range job.diagonal {
			narrow(job.diagonal[i:], []W{frontal.Scaled(W(1), math.NaN())}, 1)
		}
		for i := range job.status {
			job.status[i] = Singular * int32(min(a.N, 1))
		}
		clear(job.entries)
		return nil
	}
	return eachBatch(ctx, a, func(batch *solve.Batch[W], first int) error {
		return batch.WithDiagonal(ctx, func(batch *solve.Batch[W], diagonal []int32) error {
			var along []solve.Values[W]
			if job.tangent != nil {
				along = append(along, valuesOf[W](job.tangent, a.NSE, first).Padded(a.NSE))
			} else if job.cotangent != nil {
				along = append(along, func(system int, buffer func() []W) []W {
					change, cotangent := buffer(), check.Element(job.cotangent, a.N, first+system)
					clear(change)
					for i, k := range diagonal {
						widen(change[k:k+1], cotangent[i:], 1)
					}
					return change
				})
			}
			return batch.InvertAlong(ctx, along, func(system int, z []W, outcome frontal.Outcome) {
				i := first + system
				if job.entries != nil {
					narrow(job.entries[i*a.NSE:], z[:a.NSE], 1)
					return
				}
				var mem scratch.Arena
				defer mem.Reset()
				found := scratch.Make[W](&mem, a.N)
				for j, k := range diagonal {
					if found[j] = z[k]; outcome != frontal.Solved {
						found[j] = frontal.Scaled(W(1), math.NaN())
					}
				}
				if narrow(job.diagonal[i*a.N:], found, 1); job.status != nil {
					job.status[i] = int32(outcome)
				}
			})
		})
	})
}

func invertOnDiagonal[T Value, I sparse.Index](ctx context.Context, job diagonalJob[T], a *Matrices[T, I]) error {
	if isComplex[T]() {
		// A tangent need not be Hermitian, so derivatives use LU and not Cholesky's method.
		a.Symmetric, a.Definite = a.Symmetric || a.Definite, a.Definite && job.tangent == nil && job.cotangent == nil
		return runDiagonalJob[complex128](ctx, job, a)
	}
	return runDiagonalJob[float64](ctx, job, a)
}
