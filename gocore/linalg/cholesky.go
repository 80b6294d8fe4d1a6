package linalg

import (
	"context"

	"gophax/gocore/linalg/internal/batch"
	"gophax/gocore/linalg/internal/packed"
	"gophax/internal/check"
)

// A Triangle says which entries of a matrix are read when it is taken to be Hermitian.
type Triangle int

// The triangles.
const (
	Both  = Triangle(batch.Both)  // the matrix is (A + Aᴴ)/2
	Lower = Triangle(batch.Lower) // only the lower triangle is read
	Upper = Triangle(batch.Upper) // only the upper triangle is read
)

func (c *call) triangle(read Triangle) batch.Triangle {
	c.require(check.Between("the triangle", read, Both, Upper))
	return batch.Triangle(read)
}

// Cholesky overwrites l with the lower factor of each n×n matrix in a, so that A = L Lᴴ, or
// with Lᴴ if upper is set. The other triangle is zero. A matrix that is not positive definite
// gets NaN in the factor's triangle. But a NaN in A spoils only that row of L and the later ones.
func Cholesky[T Scalar](ctx context.Context, l, a []T, read Triangle, upper bool, count, n int) error {
	c := newElimination[T](count, n, n, 1)
	job := packed.Cholesky{A: input(&c, "a", a, n, n), L: result(&c, "l", l, n, n), Read: c.triangle(read), Upper: upper}
	c.packIfMany()
	if c.blocked() {
		return runBlocked(ctx, &c, new(job), count, packed.BlockedCholeskyBody32, packed.BlockedCholeskyBody64)
	}
	if tryUnblocked(ctx, &c, &job, packed.UnblockedCholesky32, packed.UnblockedCholesky64) {
		return nil
	}
	return run(ctx, &c, new(job), packed.CholeskyBody64Scalar, packed.CholeskyBody32, packed.CholeskyBody64)
}
