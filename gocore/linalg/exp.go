package linalg

import (
	"context"

	"gophax/gocore/linalg/internal/packed"
)

// Exp overwrites x with the exponential of each n×n matrix in a. A matrix gets NaN unless its
// 1-norm is below limit, which may be infinite.
//
// The method is scaling and squaring (Moler and Van Loan, 2003). Each matrix is halved until its norm is
// below 1/2, where 9 Taylor terms, or 16 in double precision, give exp and two derivatives to rounding
// error. The sum is squared once for each halving. The series' leading 1 is kept apart from each diagonal
// entry until that entry falls below 1/2, so a slow mode keeps its digits however many halvings a fast one
// forced. The sum without those 1s is stored doubled once for each squaring still to come, so that the
// halvings that a huge entry forces make no small entry underflow.
func Exp[T Scalar](ctx context.Context, x, a []T, limit float64, count, n int) error {
	c := newCall[T](count, n, n, 16)
	job := &packed.Exp{A: input(&c, "a", a, n, n), X: result(&c, "x", x, n, n), Limit: limit}
	return runExp(ctx, &c, job)
}

// ExpFrechet overwrites x with the derivative of [Exp] at each matrix in a, in the direction of the
// matching matrix in e. Either argument may hold one matrix for the whole batch.
func ExpFrechet[T Scalar](ctx context.Context, x, a, e []T, limit float64, count, n int) error {
	c := newCall[T](count, n, n, 48)
	job := &packed.Exp{A: sharable(&c, "a", a, n, n), E: sharable(&c, "e", e, n, n), X: result(&c, "x", x, n, n), Limit: limit}
	return runExp(ctx, &c, job)
}

// runExp chooses the kernel. The packed one and the blocked one give the same bits.
func runExp(ctx context.Context, c *call, job *packed.Exp) error {
	if c.real && c.count <= packed.MaxUnblocked(c.single) {
		c.maxOrder = packed.MaxLoneExp
	} else if c.real {
		c.maxOrder = packed.MaxPackedExp
	}
	if c.blocked() {
		return runBlocked(ctx, c, job, c.count, packed.BlockedExpBody32, packed.BlockedExpBody64)
	}
	return run(ctx, c, job, packed.ExpBody64Scalar, packed.ExpBody32, packed.ExpBody64)
}
