package linalg

import (
	"context"

	"gophax/gocore/linalg/internal/packed"
)

// Eigh decomposes each Hermitian n×n matrix in a as A = V diag(w) Vᴴ, with w ascending and V
// unitary. If v is empty, only w is found, with the same bits.
func Eigh[T Scalar, R Real](ctx context.Context, w []R, v, a []T, read Triangle, count, n int) error {
	c := newCall[T](count, n, n, 20)
	job := &packed.Eigh{A: input(&c, "a", a, n, n), W: result(&c, "w", w, 1, n), Read: c.triangle(read)}
	if len(v) > 0 {
		job.V = result(&c, "v", v, n, n)
	}
	if c.real {
		c.maxOrder = packed.SpectralUpTo(count)
	}
	if c.blocked() {
		return runBlocked(ctx, &c, job, count, packed.BlockedEighBody32, packed.BlockedEighBody64)
	}
	return run(ctx, &c, job, packed.EighBody64Scalar, packed.EighBody32, packed.EighBody64)
}
