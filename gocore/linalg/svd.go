package linalg

import (
	"context"

	"gophax/gocore/linalg/internal/packed"
	"gophax/internal/check"
	"gophax/internal/vec"
)

// SVD decomposes each m×n matrix in a as A = U diag(s) Vᴴ, with its k = min(m,n) singular values
// descending. U is m×k and Vᴴ is k×n or, if full is set, both are square. U and V have
// orthonormal columns, whatever the rank of A. If u and vt are empty, only s is found.
func SVD[T Scalar, R Real](ctx context.Context, u []T, s []R, vt, a []T, full bool, count, m, n int) error {
	c := newCall[T](count, m, n, 40)
	k := min(m, n)
	job := &packed.SVD{A: input(&c, "a", a, m, n), S: result(&c, "s", s, 1, k)}
	if len(u)+len(vt) > 0 {
		uCols, vCols := k, k
		if full {
			uCols, vCols = m, n
		}
		job.U, job.Vt = result(&c, "u", u, m, uCols), result(&c, "vt", vt, vCols, n)
	}
	// Up to MaxOrder, the tall kernels are faster on long matrices, and the extra columns of a full SVD, which
	// differ between kernels, must not depend on the batch.
	stays := k <= packed.MaxOrder && (max(m, n) > packed.MaxHeight || full && m != n && job.U.Wanted())
	if k > packed.SpectralUpTo(count) && k <= packed.MaxBlocked && max(m, n) <= packed.MaxBlockedHeight && !stays && c.real && vec.On() {
		return runBlocked(ctx, &c, job, count, packed.BlockedSVDBody32, packed.BlockedSVDBody64)
	}
	return runTall(ctx, &c, job, &job.A, 0, packed.SVDBody64Scalar, packed.SVDBody32, packed.SVDBody64, packed.TallSVDBody32, packed.TallSVDBody64)
}

// Cond sets cond to the condition number in the 2-norm of each n×n matrix in a, faster than [SVD] could.
// It is NaN if the matrix holds a NaN, and +∞ if the matrix is zero or holds an infinity.
func Cond[T Real](ctx context.Context, cond, a []T, count, n int) error {
	c := newCall[T](count, n, n, 8)
	job := &packed.Cond{A: input(&c, "a", a, n, n), Cond: result(&c, "cond", cond, 1, 1)}
	return run(ctx, &c, job, packed.CondBody64Scalar, packed.CondBody32, packed.CondBody64)
}

// Polar decomposes each m×n matrix in a as A = U P or, if left is set, as A = P U. U is m×n
// with orthonormal columns or rows, and P is n×n or m×m, Hermitian and positive semidefinite.
func Polar[T Scalar](ctx context.Context, u, p, a []T, left bool, count, m, n int) error {
	c := newCall[T](count, m, n, 40)
	order := n
	if left {
		order = m
	}
	job := &packed.Polar{A: input(&c, "a", a, m, n), U: result(&c, "u", u, m, n), P: result(&c, "p", p, order, order), Left: left}
	return run(ctx, &c, job, packed.PolarBody64Scalar, packed.PolarBody32, packed.PolarBody64)
}

// A Fit holds the results of [LeastSquares].
type Fit[T Scalar, R Real] struct {
	X         []T     // n×k for each problem
	Residuals []R     // k for each: the squared length of each column of B - A X
	Rank      []int32 // one for each: how many singular values were kept
	S         []R     // min(m,n) for each: the singular values of A
}

// LeastSquares finds, for each m×n matrix in a and m×k matrix in b, the X of least norm that minimises
// ‖B - A X‖. Singular values below rcond times the greatest count as zero; a negative rcond stands for
// the machine epsilon. Each of a, b and rcond may hold one value for the whole batch.
func LeastSquares[T Scalar, R Real](ctx context.Context, fit Fit[T, R], a, b []T, rcond []R, count, m, n, k int) error {
	c := newCall[T](count, m, n, 40)
	job := &packed.LeastSquares{
		A: sharable(&c, "a", a, m, n), B: sharable(&c, "b", b, m, k), RCond: sharable(&c, "rcond", rcond, 1, 1),
		X: result(&c, "x", fit.X, n, k), Residuals: result(&c, "residuals", fit.Residuals, 1, k),
		S: result(&c, "s", fit.S, 1, min(m, n)), Rank: fit.Rank,
	}
	c.require(check.Length("rank", len(fit.Rank), count))
	// The rank has an element for each problem, even if all the other results are empty.
	c.wanted = true
	c.addWork(m+1, n+1, k)
	return runTall(ctx, &c, job, &job.A, k, packed.LeastSquaresBody64Scalar,
		packed.LeastSquaresBody32, packed.LeastSquaresBody64, packed.TallLeastSquaresBody32, packed.TallLeastSquaresBody64)
}
