package linalg

import (
	"context"

	"gophax/gocore/linalg/internal/packed"
)

// Exp overwrites x with the exponential of each n×n matrix in a. A matrix gets NaN unless its
// 1-norm is below limit, which may be infinite.
//
// Each matrix is halved until its norm is below 1/2, where 9 terms of Taylor's series, or 16 in
// double precision, give the function and two derivatives to rounding error. Their sum is then
// squared as often. The 1 in each diagonal entry is held apart until that entry falls below 1/2,
// so a slow mode beside a fast one keeps its digits however far the matrix was scaled. The rest is
// held divided by the scale, so that no small entry underflows beside a huge one.
func Exp[T Scalar](ctx context.Context, x, a []T, limit float64, count, n int) error {
	c := newCall[T](count, n, n, 16)
	job := &packed.Exp{A: input(&c, "a", a, n, n), X: result(&c, "x", x, n, n), Limit: limit}
	return run(ctx, &c, job, packed.ExpBody64Scalar, packed.ExpBody32, packed.ExpBody64)
}

// ExpFrechet overwrites x with the derivative of [Exp] at each matrix in a, in the direction of
// that in e. Either argument may hold one matrix for the whole batch.
func ExpFrechet[T Scalar](ctx context.Context, x, a, e []T, limit float64, count, n int) error {
	c := newCall[T](count, n, n, 48)
	job := &packed.Exp{A: sharable(&c, "a", a, n, n), E: sharable(&c, "e", e, n, n), X: result(&c, "x", x, n, n), Limit: limit}
	return run(ctx, &c, job, packed.ExpBody64Scalar, packed.ExpBody32, packed.ExpBody64)
}
