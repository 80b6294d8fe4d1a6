package linalg

import (
	"context"

	"gophax/gocore"
	"gophax/gocore/linalg/internal/batch"
	"gophax/gocore/linalg/internal/dense"
	"gophax/gocore/linalg/internal/packed"
	"gophax/internal/parallel"
)

// A Structure says what the matrices of a system hold.
type Structure int

// The structures. Those that name a triangle read only that one.
const (
	General             Structure = iota // any matrix, for LU with partial pivoting
	PositiveDefinite                     // (A + Aᴴ)/2 is positive definite, for Cholesky
	LowerTriangular                      // A is its lower triangle
	UpperTriangular                      // A is its upper triangle
	UnitLowerTriangular                  // the same, with ones on the diagonal
	UnitUpperTriangular                  // likewise
	LowerCholesky                        // the lower triangle holds L, and A = L Lᴴ
	UpperCholesky                        // the upper triangle holds U, and A = Uᴴ U
)

// Systems describes Count linear systems, each of N equations with K right-hand sides.
type Systems struct {
	Count, N, K int
	Transpose   bool // solve with Aᵀ, not conjugated, in place of A
}

// Solve overwrites x with the solution of A X = B for each system. The matrices of a are
// N×N, and those of b and x are N×K. Either argument may hold one matrix for the whole
// batch; such an a is factored once by each thread.
//
// A system whose matrix has a zero pivot, or is not positive definite as claimed, gets NaN.
// So does each column of X whose column of B is not finite.
func Solve[T Scalar](ctx context.Context, x, a, b []T, structure Structure, s Systems) error {
	c := begin[T](s.Count, s.N, s.N, 1)
	if structure < General || structure > UpperCholesky {
		c.fail("the structure is %d, but must be from %d to %d", structure, General, UpperCholesky)
	}
	return solve(ctx, &c, x, a, b, batch.System{Structure: batch.Structure(structure)}, s)
}

// SolveLU is [Solve] with matrices that [LU] has factored. Each system has N pivots, or all
// share one set. A pivot that is not a row gives [gocore.ErrRange].
func SolveLU[T Scalar](ctx context.Context, x, lu []T, pivots []int32, b []T, s Systems) error {
	c := begin[T](s.Count, s.N, s.N, 1)
	if len(pivots) != s.N {
		c.checkLength("pivots", len(pivots), s.Count, 1, s.N)
	}
	if c.err == nil {
		c.err = checkPivots(ctx, pivots, s.N)
	}
	return solve(ctx, &c, x, lu, b, batch.System{Structure: batch.FactoredLU, Pivots: pivots}, s)
}

func checkPivots(ctx context.Context, pivots []int32, n int) error {
	return parallel.For(ctx, len(pivots), parallel.Grain(1), func(lo, hi int) error {
		for i, row := range pivots[lo:hi] {
			if row < 0 || int(row) >= n {
				return &gocore.BatchError{Index: (lo + i) / n, Err: gocore.Errorf(gocore.ErrRange,
					"pivot %d is %d, but must be a row from 0 to %d. Pass the pivots that came with the factors",
					(lo+i)%n, row, n-1)}
			}
		}
		return nil
	})
}

func solve[T Scalar](ctx context.Context, c *call, x, a, b []T, system batch.System, s Systems) error {
	system.A, system.Transpose = sharable(c, "a", a, s.N, s.N), s.Transpose
	job := &batch.Solve{System: system, B: sharable(c, "b", b, s.N, s.K), X: result(c, "x", x, s.N, s.K)}
	if c.packable() && s.K > packed.MaxOrder {
		tiles, grain := s.Count*packed.Tiles(s.K), parallel.Grain(100+4*s.N*(s.N+8))
		return c.spread(ctx, tiles, grain, c.packed((*batch.WideSolve)(job)))
	}
	c.addWork(s.N, s.N, s.K)
	return run(ctx, c, job, dense.Solve)
}

// Inverse overwrites x with the inverse of each n×n matrix in a. A singular one gets NaN.
func Inverse[T Scalar](ctx context.Context, x, a []T, count, n int) error {
	c := begin[T](count, n, n, 2)
	job := &batch.Solve{System: batch.System{A: input(&c, "a", a, n, n)}, X: result(&c, "x", x, n, n)}
	return run(ctx, &c, job, dense.Solve)
}

// Condition rates each n×n matrix in a, as [Solve] would factor it. The structure must be
// General, PositiveDefinite, LowerTriangular or UpperTriangular.
//
// It sets rcond to 1/(‖A‖₁ ‖A⁻¹‖₁), and info to 0. Where the factorisation fails, rcond is 0
// and info is LAPACK's: the number of the first zero pivot, counted from 1, or the order of the
// first minor that is not positive. A matrix that is not finite has info 0 and rcond NaN.
func Condition[T Scalar, R Real](ctx context.Context, rcond []R, info []int32, a []T, structure Structure, count, n int) error {
	c := begin[T](count, n, n, 2)
	job := &batch.Condition{RCond: result(&c, "rcond", rcond, 1, 1), Info: info}
	job.A, job.Structure = input(&c, "a", a, n, n), batch.Structure(structure)
	c.checkLength("info", len(info), count, 1, 1)
	if structure < General || structure > UpperTriangular {
		c.fail("the structure is %d, but must be from %d to %d", structure, General, UpperTriangular)
	}
	if job.RCond.Single != c.single {
		c.fail("rcond must have the precision of a")
	}
	return run(ctx, &c, job, dense.Condition)
}
