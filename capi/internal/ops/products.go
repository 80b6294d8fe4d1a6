package ops

import (
	"gophax/capi/internal/table"
	"gophax/gocore/linalg"
	"gophax/internal/check"
)

func init() {
	register("matmul", "a:T(i,j) b:T(k,l) -> c:T(m,n)", "transpose_a:int transpose_b:int", denseProductKernels)
	// A matrix whose 1-norm is not below limit gets NaN.
	register("expm", "a:T(n,n) -> x:T(n,n)", "limit:float", exponentialKernels)
	register("expm_frechet", "a:T(n,n) e:T(n,n) -> x:T(n,n)", "limit:float", exponentialSlopeKernels)
}

func denseProduct[T scalar](c *table.Call) error {
	p := linalg.Products{
		Count: c.Count, M: c.Dim("i"), K: c.Dim("j"), N: c.Dim("l"),
		TransposeA: c.Int("transpose_a") != 0, TransposeB: c.Int("transpose_b") != 0,
	}
	rowsOfB := c.Dim("k")
	if p.TransposeA {
		p.M, p.K = p.K, p.M
	}
	if p.TransposeB {
		rowsOfB, p.N = p.N, rowsOfB
	}
	if rowsOfB != p.K || p.M != c.Dim("m") || p.N != c.Dim("n") {
		return check.Invalid("matrices of %d×%d and %d×%d have no product of %d×%d", p.M, p.K, rowsOfB, p.N, c.Dim("m"), c.Dim("n"))
	}
	return linalg.Matmul(c.Context, table.Data[T](c, "c"), table.Data[T](c, "a"), table.Data[T](c, "b"), p)
}

func exponential[T scalar](c *table.Call) error {
	return linalg.Exp(c.Context, table.Data[T](c, "x"), table.Data[T](c, "a"), c.Float("limit"), c.Count, c.Dim("n"))
}

func exponentialSlope[T scalar](c *table.Call) error {
	x, a, e := table.Data[T](c, "x"), table.Data[T](c, "a"), table.Data[T](c, "e")
	return linalg.ExpFrechet(c.Context, x, a, e, c.Float("limit"), c.Count, c.Dim("n"))
}
