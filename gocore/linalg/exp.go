package linalg

import (
	"context"
	"math"

	"gonum.org/v1/gonum/blas"

	"gophax/gocore/linalg/internal/packed"
	"gophax/internal/parallel"
	"gophax/internal/scratch"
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
	c := begin[T](count, n, n, 16)
	job := &packed.Exp{A: input(&c, "a", a, n, n), X: result(&c, "x", x, n, n), Limit: limit}
	return run(ctx, &c, job, plainExp, packed.ExpBody32, packed.ExpBody64)
}

// ExpFrechet overwrites x with the derivative of [Exp] at each matrix in a, in the direction of
// that in e. Either argument may hold one matrix for the whole batch.
func ExpFrechet[T Scalar](ctx context.Context, x, a, e []T, limit float64, count, n int) error {
	c := begin[T](count, n, n, 48)
	job := &packed.Exp{A: sharable(&c, "a", a, n, n), E: sharable(&c, "e", e, n, n), X: result(&c, "x", x, n, n), Limit: limit}
	return run(ctx, &c, job, plainExp, packed.ExpBody32, packed.ExpBody64)
}

// plainExp does an Exp job. Throughout, exp(t A) = D + t T, and L is its derivative divided by t.
func plainExp(job *packed.Exp, mem *scratch.Arena) parallel.Body {
	n, terms := job.A.Rows, 16
	if job.A.Single {
		terms = 9
	}
	a, s, sum, spare := matrixFor(mem, &job.A), matrixFor(mem, &job.A), matrixFor(mem, &job.A), matrixFor(mem, &job.A)
	e, l, ones := matrixFor(mem, &job.E), matrixFor(mem, &job.E), scratch.Make[float64](mem, n)
	// update sets c to (w ∘ Y + S C + Y X) / divisor, where w weighs each entry. Without x, it leaves out Y X.
	update := func(c, y matrix, w func(i, j int) float64, x *matrix, divisor float64) {
		for i := range n {
			for j, entry := range y.row(i) {
				spare.row(i)[j] = entry * w(i, j/a.parts)
			}
		}
		spare.addProduct(1, s, blas.NoTrans, c, blas.NoTrans, n, 1)
		if x != nil {
			spare.addProduct(1, y, blas.NoTrans, *x, blas.NoTrans, n, 1)
		}
		convert(c.data, spare.data, divisor)
	}
	scaled := matrixFor(mem, &job.E)
	return each(func(element int) {
		a.load(&job.A, element)
		end := 1.0
		if a.oneNorm() > 0x1p1000 {
			end = 0x1p24
			convert(a.data, a.data, end)
		}
		norm := a.oneNorm()
		if !(norm < job.Limit/end) {
			a.store(&job.X, element, math.NaN())
			return
		}
		if job.E.Wanted() {
			e.load(&job.E, element)
		}
		_, exponent := math.Frexp(max(norm, 0.25))
		t := math.Ldexp(0.5, -exponent)

		// By Horner's rule, T = A + t A (A + t A (…)/3)/2.
		convert(s.data, a.data, 1/t)
		clear(sum.data)
		clear(l.data)
		one := func(int, int) float64 { return 1 }
		for k := terms; k > 0; k-- {
			if job.E.Wanted() {
				convert(scaled.data, sum.data, 1/t)
				update(l, e, one, &scaled, float64(k))
			}
			update(sum, a, one, nil, float64(k))
		}

		for i := range ones {
			ones[i] = 1
		}
		both := func(i, j int) float64 { return ones[i] + ones[j] }
		for ; t < end; t *= 2 {
			for i, one := range ones {
				if entry := sum.at(i, i); t*real(entry) < -0.5 {
					sum.set(i, i, entry+complex(one/t, 0))
					ones[i] = 0
				}
			}
			convert(s.data, sum.data, 1/t)
			if job.E.Wanted() {
				update(l, l, both, &s, 2)
			}
			update(sum, sum, both, nil, 2)
		}
		if job.E.Wanted() {
			l.store(&job.X, element, 1)
			return
		}
		convert(sum.data, sum.data, 1/end)
		for i, one := range ones {
			sum.set(i, i, sum.at(i, i)+complex(one, 0))
		}
		sum.store(&job.X, element, 1)
	})
}
