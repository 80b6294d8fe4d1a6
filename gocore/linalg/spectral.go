package linalg

import (
	"context"

	"gophax/gocore/linalg/internal/batch"
	"gophax/gocore/linalg/internal/dense"
)

// Eigh decomposes each symmetric n×n matrix in a as A = V diag(w) Vᵀ, with w ascending and V
// orthogonal. If v is empty, only w is found, with the same bits.
func Eigh[T Real](ctx context.Context, w, v, a []T, read Triangle, count, n int) error {
	c := begin[T](count, n, n, 20)
	job := &batch.Eigh{A: input(&c, "a", a, n, n), W: result(&c, "w", w, 1, n), Read: c.triangle(read)}
	if len(v) > 0 {
		job.V = result(&c, "v", v, n, n)
	}
	return run(ctx, &c, job, dense.Eigh)
}

// SVD decomposes each m×n matrix in a as A = U diag(s) Vᵀ, with its k = min(m,n) singular values
// descending. U is m×k and Vᵀ is k×n or, if full is set, both are square. They are orthonormal
// at any rank. If u and vt are empty, only s is found.
func SVD[T Real](ctx context.Context, u, s, vt, a []T, full bool, count, m, n int) error {
	c := begin[T](count, m, n, 40)
	k := min(m, n)
	job := &batch.SVD{A: input(&c, "a", a, m, n), S: result(&c, "s", s, 1, k)}
	if len(u)+len(vt) > 0 {
		uCols, vCols := k, k
		if full {
			uCols, vCols = m, n
		}
		job.U, job.Vt = result(&c, "u", u, m, uCols), result(&c, "vt", vt, vCols, n)
	}
	return run(ctx, &c, job, dense.SVD)
}

// Polar decomposes each m×n matrix in a as A = U P or, if left is set, as A = P U. U is m×n
// with orthonormal columns or rows, and P is symmetric and positive semidefinite.
func Polar[T Real](ctx context.Context, u, p, a []T, left bool, count, m, n int) error {
	c := begin[T](count, m, n, 40)
	order := n
	if left {
		order = m
	}
	job := &batch.Polar{A: input(&c, "a", a, m, n), U: result(&c, "u", u, m, n), P: result(&c, "p", p, order, order), Left: left}
	return run(ctx, &c, job, dense.Polar)
}

// A Fit holds the results of [LeastSquares].
type Fit[T Real] struct {
	X         []T     // n×k for each problem
	Residuals []T     // k: the squared length of each column of B - A X
	Rank      []int32 // 1: how many singular values were kept
	S         []T     // min(m,n): the singular values of A
}

// LeastSquares finds, for each m×n matrix in a and m×k matrix in b, the shortest X that makes
// ‖B - A X‖ least. Singular values below rcond times the greatest count as zero; a negative
// rcond stands for the machine epsilon. Each of a, b and rcond may hold one value for the
// whole batch.
func LeastSquares[T Real](ctx context.Context, fit Fit[T], a, b, rcond []T, count, m, n, k int) error {
	c := begin[T](count, m, n, 40)
	job := &batch.LeastSquares{
		A: sharable(&c, "a", a, m, n), B: sharable(&c, "b", b, m, k), RCond: sharable(&c, "rcond", rcond, 1, 1),
		X: result(&c, "x", fit.X, n, k), Residuals: result(&c, "residuals", fit.Residuals, 1, k),
		S: result(&c, "s", fit.S, 1, min(m, n)), Rank: fit.Rank,
	}
	c.checkLength("rank", len(fit.Rank), count, 1, 1)
	c.order, c.wanted = max(c.order, k), true
	c.addWork(m+1, n+1, k)
	return run(ctx, &c, job, dense.LeastSquares)
}
