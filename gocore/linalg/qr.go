package linalg

import (
	"context"

	"gophax/gocore/linalg/internal/packed"
	"gophax/internal/check"
)

// QR factors each m×n matrix in a as A = Q R, by Householder reflections with LAPACK's signs.
// Q is m×k with orthonormal columns, whatever the rank of A, and R is k×n and upper triangular; k is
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

// RawQR is [QR] with Q left as k = min(m,n) reflectors, as in LAPACK's geqrf. Each m×n matrix of h gets R
// on and above its diagonal. Q is the product of the matrices I - tau[i] v vᴴ, where v has i zeros, then
// a one, and then column i of h below the diagonal.
func RawQR[T Scalar](ctx context.Context, h, tau, a []T, count, m, n int) error {
	c := newCall[T](count, m, n, 2)
	job := &packed.RawQR{A: input(&c, "a", a, m, n), H: result(&c, "h", h, m, n), Tau: result(&c, "tau", tau, 1, min(m, n))}
	c.packIfFewEntries(m, n)
	return run(ctx, &c, job, packed.RawQRBody64Scalar, packed.RawQRBody32, packed.RawQRBody64)
}

// Reflections describes Count products of an M×M matrix Q and an M×Columns matrix. Q is given by the first
// K reflectors in an M×N matrix from [RawQR].
type Reflections struct {
	Count, M, N, K, Columns int
	Adjoint                 bool // multiply by Qᴴ in place of Q
}

// Reflect overwrites x with each product Q B, as LAPACK's ormqr does. Any argument may hold one matrix,
// or for tau one set of K values, for the whole batch.
func Reflect[T Scalar](ctx context.Context, x, h, tau, b []T, r Reflections) error {
	c := newCall[T](r.Count, r.M, r.N, 0)
	c.require(check.Between("the number of reflectors", r.K, 0, min(r.M, r.N)))
	job := &packed.Reflect{
		H: sharable(&c, "h", h, r.M, r.N), Tau: sharable(&c, "tau", tau, 1, r.K), Adjoint: r.Adjoint,
		C: sharable(&c, "b", b, r.M, r.Columns), X: result(&c, "x", x, r.M, r.Columns),
	}
	c.addWork(r.M, 2*r.K+4, r.Columns)
	// With no reflectors, the call counts as empty, which sends it to the scalar kernel.
	c.order, c.empty = max(c.order, r.Columns), r.K == 0
	c.packIfFewEntries(r.M, max(r.N, r.Columns))
	return run(ctx, &c, job, packed.ReflectBody64Scalar, packed.ReflectBody32, packed.ReflectBody64)
}

// packIfFewEntries gives m×n matrices of any shape to the packed kernel, if a pack of them fits the cache.
func (c *call) packIfFewEntries(m, n int) {
	if n > 0 && m <= packed.MaxEntries/n {
		c.maxOrder = c.order
	}
}
