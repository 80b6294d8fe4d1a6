package linalg

import (
	"context"

	"gophax/gocore/linalg/internal/packed"
	"gophax/internal/check"
)

// QR factors each m×n matrix in a as A = Q R, by Householder reflections with LAPACK's signs.
// Q is m×k with orthonormal columns, at any rank, and R is k×n and upper triangular; k is
// min(m,n) or m. If q is empty, only R is found. The diagonal of R is real.
func QR[T Scalar](ctx context.Context, q, r, a []T, count, m, n, k int) error {
	c := newCall[T](count, m, n, 3)
	job := &packed.QR{A: input(&c, "a", a, m, n), R: result(&c, "r", r, k, n)}
	if len(q) > 0 {
		job.Q = result(&c, "q", q, m, k)
	}
	if k != min(m, n) && k != m {
		c.require(check.Invalid("r has %d rows, but must have %d or %d", k, min(m, n), m))
	}
	return runTall(ctx, &c, job, &job.A, 0, packed.QRBody64Scalar, packed.QRBody32, packed.QRBody64, packed.TallQRBody32, packed.TallQRBody64)
}
