package linalg

import (
	"context"

	"gophax/gocore"
	"gophax/gocore/linalg/internal/batch"
	"gophax/gocore/linalg/internal/packed"
	"gophax/internal/check"
	"gophax/internal/parallel"
)

// A Structure says what the matrices of a system hold.
type Structure int

// The structures. Those that name a triangle read only that one.
const (
	General             = Structure(batch.General)             // any matrix, for LU with partial pivoting
	PositiveDefinite    = Structure(batch.PositiveDefinite)    // (A + Aᴴ)/2 is positive definite, for Cholesky
	LowerTriangular     = Structure(batch.LowerTriangular)     // A is its lower triangle
	UpperTriangular     = Structure(batch.UpperTriangular)     // A is its upper triangle
	UnitLowerTriangular = Structure(batch.UnitLowerTriangular) // the lower triangle, with ones on the diagonal
	UnitUpperTriangular = Structure(batch.UnitUpperTriangular) // the upper triangle, with ones on the diagonal
	LowerCholesky       = Structure(batch.LowerCholesky)       // the lower triangle holds L, and A = L Lᴴ
	UpperCholesky       = Structure(batch.UpperCholesky)       // the upper triangle holds U, and A = Uᴴ U
	PositiveLower       = Structure(batch.PositiveLower)       // the lower triangle of a positive definite matrix
	PositiveUpper       = Structure(batch.PositiveUpper)       // the upper triangle of a positive definite matrix
)

// system describes matrices of this structure to the kernels.
func (s Structure) system() batch.System {
	switch s {
	case PositiveLower:
		return batch.System{Structure: batch.PositiveDefinite, Read: batch.Lower}
	case PositiveUpper:
		return batch.System{Structure: batch.PositiveDefinite, Read: batch.Upper}
	}
	return batch.System{Structure: batch.Structure(s)}
}

// Systems describes Count linear systems, each of N equations with K right-hand sides.
type Systems struct {
	Count, N, K int
	Transpose   bool // solve with Aᵀ, not conjugated, in place of A
}

// Solve overwrites x with the solution of A X = B for each system. The matrices of a are N×N, and those
// of b and x are N×K. Either argument may hold one matrix for the whole batch; each thread factors a
// shared A only once.
//
// A system whose matrix has a zero pivot, or is not positive definite as claimed, gets NaN.
func Solve[T Scalar](ctx context.Context, x, a, b []T, structure Structure, s Systems) error {
	c := newElimination[T](s.Count, s.N, s.N, 1)
	c.require(check.Between("the structure", structure, General, PositiveUpper))
	return solve(ctx, &c, x, a, b, structure.system(), s)
}

// SolveLU is [Solve] with matrices that [LU] has factored. Each system has N pivots, or all share one
// set. A pivot that is not a valid row index gives [gocore.ErrRange].
func SolveLU[T Scalar](ctx context.Context, x, lu []T, pivots []int32, b []T, s Systems) error {
	c := newElimination[T](s.Count, s.N, s.N, 1)
	c.require(check.Sharable("pivots", len(pivots), s.Count, s.N))
	if c.err == nil {
		c.err = checkPivots(ctx, pivots, s.N)
	}
	return solve(ctx, &c, x, lu, b, batch.System{Structure: batch.FactoredLU, Pivots: pivots}, s)
}

func checkPivots(ctx context.Context, pivots []int32, n int) error {
	grain := parallel.Grain(1)
	if len(pivots) <= grain { // spares a small call the closure's allocation
		return checkSomePivots(pivots, 0, len(pivots), n)
	}
	return parallel.For(ctx, len(pivots), grain, func(lo, hi int) error { return checkSomePivots(pivots, lo, hi, n) })
}

func checkSomePivots(pivots []int32, lo, hi, n int) error {
	for i, row := range pivots[lo:hi] {
		if row < 0 || int(row) >= n {
			return &gocore.BatchError{Index: (lo + i) / n, Err: check.OutOfRange(
				"pivot %d is %d, but must be a row from 0 to %d. Pass the pivots that came with the factors",
				(lo+i)%n, row, n-1)}
		}
	}
	return nil
}

func solve[T Scalar](ctx context.Context, c *call, x, a, b []T, system batch.System, s Systems) error {
	system.A, system.Transpose = sharable(c, "a", a, s.N, s.N), s.Transpose
	job := packed.Solve{System: system, B: sharable(c, "b", b, s.N, s.K), X: result(c, "x", x, s.N, s.K)}
	// With many right-hand sides, the wide kernel gives the lanes different columns of one system. It spends a whole
	// pack on factoring each matrix, so it is faster only if the columns are very many or the matrices few.
	if c.packable() && s.K > packed.MaxOrder && (s.K > 2*s.N || system.A.Count < 4) {
		tiles, grain := s.Count*packed.Tiles(s.K), parallel.Grain(25+s.N*(s.N+8))
		return c.runParallel(ctx, tiles, grain, workerFor(new(job), c.single, packed.WideSolveBody32, packed.WideSolveBody64))
	}
	// A pack may replace the blocked kernel only where the two round alike. For a transposed general matrix they do
	// not, since they pivot differently. With many columns or a shared matrix, a pack is no faster.
	alike := system.Structure == batch.PositiveDefinite || system.Structure == batch.General && !s.Transpose
	if alike && s.K <= packed.FewColumns && system.A.Count > 1 {
		c.packIfMany()
	}
	c.addWork(s.N, s.N, s.K)
	return runSolve(ctx, c, job)
}

func runSolve(ctx context.Context, c *call, job packed.Solve) error {
	if c.blocked() {
		systems, columns := packed.BlockedSystems(&job.System, &job.X)
		return runBlocked(ctx, c, new(job), systems*packed.Tiles(columns), packed.BlockedSolveBody32, packed.BlockedSolveBody64)
	}
	if tryUnblocked(ctx, c, &job, packed.UnblockedSolve32, packed.UnblockedSolve64) {
		return nil
	}
	return run(ctx, c, new(job), packed.SolveBody64Scalar, packed.SolveBody32, packed.SolveBody64)
}

// Inverse overwrites x with the inverse of each n×n matrix in a. A singular one gets NaN.
func Inverse[T Scalar](ctx context.Context, x, a []T, count, n int) error {
	c := newElimination[T](count, n, n, 2)
	job := packed.Solve{System: batch.System{A: input(&c, "a", a, n, n)}, X: result(&c, "x", x, n, n)}
	return runSolve(ctx, &c, job)
}

// Condition measures how well conditioned each n×n matrix in a is, as [Solve] would factor it. The
// structure must be General, LowerTriangular, UpperTriangular or one of the three positive definite
// ones.
//
// It sets rcond to 1/(‖A‖₁ ‖A⁻¹‖₁), and info to 0. Where the factorisation fails, rcond is 0
// and info is LAPACK's: the number of the first zero pivot, counted from 1, or the order of the
// first leading minor that is not positive. A matrix that is not finite has info 0 and rcond NaN.
func Condition[T Scalar, R Real](ctx context.Context, rcond []R, info []int32, a []T, structure Structure, count, n int) error {
	c := newElimination[T](count, n, n, 2)
	job := &packed.Condition{System: structure.system(), RCond: result(&c, "rcond", rcond, 1, 1), Info: info}
	job.A = input(&c, "a", a, n, n)
	c.require(check.Length("info", len(info), count))
	c.require(check.Between("the structure", Structure(job.Structure), General, UpperTriangular))
	if c.blocked() && job.Structure <= batch.PositiveDefinite {
		return runBlocked(ctx, &c, job, count, packed.BlockedConditionBody32, packed.BlockedConditionBody64)
	}
	return run(ctx, &c, job, packed.ConditionBody64Scalar, packed.ConditionBody32, packed.ConditionBody64)
}
