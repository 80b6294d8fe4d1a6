package linalg

import (
	"context"

	"gophax/gocore/linalg/internal/batch"
	"gophax/gocore/linalg/internal/dense"
)

// A Triangle says which entries of a matrix define a Hermitian one.
type Triangle int

// The triangles.
const (
	Both  Triangle = iota // the matrix is (A + Aᴴ)/2
	Lower                 // only the lower triangle is read
	Upper                 // only the upper triangle is read
)

func (c *call) triangle(read Triangle) batch.Triangle {
	if read < Both || read > Upper {
		c.fail("the triangle is %d, but must be from %d to %d", read, Both, Upper)
	}
	return batch.Triangle(read)
}

// LU factors each m×n matrix in a as P A = L U, with partial pivoting. It overwrites lu with
// U and the part of L below its unit diagonal. Each matrix has min(m,n) pivots: step k swapped
// row k with row pivots[k], counted from 0. A singular matrix has a zero on U's diagonal.
func LU[T Real](ctx context.Context, lu []T, pivots []int32, a []T, count, m, n int) error {
	c := begin[T](count, m, n, 1)
	job := &batch.LU{A: input(&c, "a", a, m, n), LU: result(&c, "lu", lu, m, n), Pivots: pivots}
	c.checkLength("pivots", len(pivots), count, 1, min(m, n))
	return run(ctx, &c, job, dense.LU)
}

// Det overwrites det with the determinant of each n×n matrix in a. It overflows or
// underflows only if the result does.
func Det[T Real](ctx context.Context, det, a []T, count, n int) error {
	c := begin[T](count, n, n, 1)
	job := &batch.Det{A: input(&c, "a", a, n, n), Det: result(&c, "det", det, 1, 1)}
	return run(ctx, &c, job, dense.Det)
}

// LogDet is [Det] as a sign and the logarithm of an absolute value. They are 0 and -∞ for a
// singular matrix.
func LogDet[T Real](ctx context.Context, sign, log, a []T, count, n int) error {
	c := begin[T](count, n, n, 1)
	job := &batch.Det{A: input(&c, "a", a, n, n), Sign: result(&c, "sign", sign, 1, 1), Log: result(&c, "log", log, 1, 1)}
	return run(ctx, &c, job, dense.Det)
}

// Cofactors overwrites cofactors with the gradient of the determinant of each n×n matrix in a.
// That is det(A) A⁻ᵀ, and it is right for a singular matrix too.
func Cofactors[T Real](ctx context.Context, cofactors, a []T, count, n int) error {
	c := begin[T](count, n, n, 2)
	job := &batch.Cofactor{A: input(&c, "a", a, n, n), C: result(&c, "cofactors", cofactors, n, n)}
	return run(ctx, &c, job, dense.Cofactor)
}

// Cholesky overwrites l with the lower factor of each n×n matrix in a, so that A = L Lᴴ, or
// with Lᴴ if upper is set. The other triangle is zero. A matrix that is not positive definite
// gets NaN in the factor's triangle.
func Cholesky[T Scalar](ctx context.Context, l, a []T, read Triangle, upper bool, count, n int) error {
	c := begin[T](count, n, n, 1)
	job := &batch.Cholesky{A: input(&c, "a", a, n, n), L: result(&c, "l", l, n, n), Read: c.triangle(read), Upper: upper}
	return run(ctx, &c, job, dense.Cholesky)
}

// QR factors each m×n matrix in a as A = Q R, by Householder reflections with LAPACK's signs.
// Q is m×k with orthonormal columns, at any rank, and R is k×n and upper triangular; k is
// min(m,n) or m. If q is empty, only R is found.
func QR[T Real](ctx context.Context, q, r, a []T, count, m, n, k int) error {
	c := begin[T](count, m, n, 3)
	job := &batch.QR{A: input(&c, "a", a, m, n), R: result(&c, "r", r, k, n)}
	if len(q) > 0 {
		job.Q = result(&c, "q", q, m, k)
	}
	if k != min(m, n) && k != m {
		c.fail("r has %d rows, but must have %d or %d", k, min(m, n), m)
	}
	return run(ctx, &c, job, dense.QR)
}
