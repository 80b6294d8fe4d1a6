package linalg

import (
	"context"

	"gophax/gocore/linalg/internal/packed"
	"gophax/internal/check"
)

// LU factors each m×n matrix in a as P A = L U, with partial pivoting. It overwrites lu with
// U and the part of L below its unit diagonal. Each matrix has min(m,n) pivots: step k swapped
// row k with row pivots[k], counted from 0. A singular matrix has a zero on U's diagonal.
// As in LAPACK, a complex pivot is the entry with the greatest |re| + |im|.
func LU[T Scalar](ctx context.Context, lu []T, pivots []int32, a []T, count, m, n int) error {
	c := newElimination[T](count, m, n, 1)
	job := packed.LU{A: input(&c, "a", a, m, n), LU: result(&c, "lu", lu, m, n), Pivots: pivots}
	c.require(check.Length("pivots", len(pivots), count, min(m, n)))
	if c.blocked() && m == n {
		return runBlocked(ctx, &c, new(job), count, packed.BlockedLUBody32, packed.BlockedLUBody64)
	}
	if tryUnblocked(ctx, &c, &job, packed.UnblockedLU32, packed.UnblockedLU64) {
		return nil
	}
	return run(ctx, &c, new(job), packed.LUBody64Scalar, packed.LUBody32, packed.LUBody64)
}

// Det overwrites det with the determinant of each n×n matrix in a. It overflows or
// underflows only if the result does.
func Det[T Scalar](ctx context.Context, det, a []T, count, n int) error {
	c := newElimination[T](count, n, n, 1)
	var job packed.Det
	job.A, job.Det = input(&c, "a", a, n, n), result(&c, "det", det, 1, 1)
	return runDet(ctx, &c, job)
}

// LogDet gives each determinant as a sign and the logarithm of its absolute value. They are 0 and -∞
// for a singular matrix. Any other sign has modulus 1.
func LogDet[T Scalar, R Real](ctx context.Context, sign []T, log []R, a []T, count, n int) error {
	c := newElimination[T](count, n, n, 1)
	var job packed.Det
	job.A, job.Sign, job.Log = input(&c, "a", a, n, n), result(&c, "sign", sign, 1, 1), result(&c, "log", log, 1, 1)
	return runDet(ctx, &c, job)
}

func runDet(ctx context.Context, c *call, job packed.Det) error {
	c.packIfMany()
	if c.blocked() {
		return runBlocked(ctx, c, new(job), c.count, packed.BlockedDetBody32, packed.BlockedDetBody64)
	}
	if tryUnblocked(ctx, c, &job, packed.UnblockedDet32, packed.UnblockedDet64) {
		return nil
	}
	return run(ctx, c, new(job), packed.DetBody64Scalar, packed.DetBody32, packed.DetBody64)
}

// Cofactors overwrites cofactors with the gradient of the determinant of each n×n matrix in a.
// That is det(A) A⁻ᵀ, with nothing conjugated, and it is right for a singular matrix too.
func Cofactors[T Scalar](ctx context.Context, cofactors, a []T, count, n int) error {
	c := newElimination[T](count, n, n, 2)
	job := &packed.Cofactor{A: input(&c, "a", a, n, n), C: result(&c, "cofactors", cofactors, n, n)}
	return run(ctx, &c, job, packed.CofactorBody64Scalar, packed.CofactorBody32, packed.CofactorBody64)
}
