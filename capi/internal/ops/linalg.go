package ops

import (
	"gophax/capi/internal/table"
	"gophax/gocore/linalg"
)

// The sizes of a result's own axes select the form of a factorisation. In qr, k is min(m, n) or m, and j is k,
// or 0 to leave out Q. In eigh, j is n, or 0 to leave out the vectors. In svd, i and j are min(m, n) for the
// thin factors, m and n for the full ones, or 0 for the singular values alone.
func init() {
	register("solve", "a:T(n,n) b:T(n,k) -> x:T(n,k)", "structure:int transpose:int", solveKernels)
	register("lu_solve", "lu:T(n,n) pivots:i32(n) b:T(n,k) -> x:T(n,k)", "transpose:int", solveLUKernels)
	register("inv", "a:T(n,n) -> x:T(n,n)", "", inverseKernels)
	register("condition", "a:T(n,n) -> info:i32() rcond:R()", "structure:int", table.Kernels{
		{table.F32, table.F32}: condition[float32, float32], {table.C64, table.F32}: condition[complex64, float32],
		{table.F64, table.F64}: condition[float64, float64], {table.C128, table.F64}: condition[complex128, float64],
	})
	register("cholesky", "a:T(n,n) -> l:T(n,n)", "triangle:int upper:int", choleskyKernels)
	register("lu", "a:T(m,n) -> lu:T(m,n) pivots:i32(k)", "", factorLUKernels)
	register("det", "a:T(n,n) -> det:T()", "", detKernels)
	register("slogdet", "a:T(n,n) -> sign:T() log:T()", "",
		realKernels(logDet[float32, float32], logDet[float64, float64]))
	register("complex_slogdet", "a:T(n,n) -> sign:T() log:R()", "",
		complexKernels(logDet[complex64, float32], logDet[complex128, float64]))
	register("cofactors", "a:T(n,n) -> c:T(n,n)", "", cofactorsKernels)
	register("qr", "a:T(m,n) -> q:T(m,j) r:T(k,n)", "", factorQRKernels)
	register("raw_qr", "a:T(m,n) -> h:T(m,n) tau:T(k)", "", rawQRKernels)
	register("reflect", "h:T(m,n) tau:T(k) b:T(m,j) -> x:T(m,j)", "adjoint:int", applyReflectorsKernels)
	register("eigh", "a:T(n,n) -> w:T(n) v:T(n,j)", "triangle:int",
		realKernels(eigh[float32, float32], eigh[float64, float64]))
	register("complex_eigh", "a:T(n,n) -> w:R(n) v:T(n,j)", "triangle:int",
		complexKernels(eigh[complex64, float32], eigh[complex128, float64]))
	register("svd", "a:T(m,n) -> u:T(m,i) s:T(k) vt:T(j,n)", "",
		realKernels(svd[float32, float32], svd[float64, float64]))
	register("cond", "a:T(n,n) -> c:T()", "", condKernels)
	register("complex_svd", "a:T(m,n) -> u:T(m,i) s:R(k) vh:T(j,n)", "",
		complexKernels(svd[complex64, float32], svd[complex128, float64]))
	register("polar", "a:T(m,n) -> u:T(m,n) p:T(k,k)", "left:int", polarKernels)
	register("lstsq", "a:T(m,n) b:T(m,k) rcond:T() -> x:T(n,k) residuals:T(k) rank:i32() s:T(j)", "",
		realKernels(leastSquares[float32, float32], leastSquares[float64, float64]))
	register("complex_lstsq", "a:T(m,n) b:T(m,k) rcond:R() -> x:T(n,k) residuals:R(k) rank:i32() s:R(j)", "",
		complexKernels(leastSquares[complex64, float32], leastSquares[complex128, float64]))
}

func solve[T scalar](c *table.Call) error {
	x, a, b := table.Data[T](c, "x"), table.Data[T](c, "a"), table.Data[T](c, "b")
	return linalg.Solve(c.Context, x, a, b, linalg.Structure(c.Int("structure")), systems(c))
}

func solveLU[T scalar](c *table.Call) error {
	x, lu, b := table.Data[T](c, "x"), table.Data[T](c, "lu"), table.Data[T](c, "b")
	return linalg.SolveLU(c.Context, x, lu, table.Data[int32](c, "pivots"), b, systems(c))
}

func inverse[T scalar](c *table.Call) error {
	return linalg.Inverse(c.Context, table.Data[T](c, "x"), table.Data[T](c, "a"), c.Count, c.Dim("n"))
}

func condition[T scalar, R float](c *table.Call) error {
	rcond, info, a := table.Data[R](c, "rcond"), table.Data[int32](c, "info"), table.Data[T](c, "a")
	return linalg.Condition(c.Context, rcond, info, a, linalg.Structure(c.Int("structure")), c.Count, c.Dim("n"))
}

func cholesky[T scalar](c *table.Call) error {
	l, a := table.Data[T](c, "l"), table.Data[T](c, "a")
	return linalg.Cholesky(c.Context, l, a, linalg.Triangle(c.Int("triangle")), c.Int("upper") != 0, c.Count, c.Dim("n"))
}

func factorLU[T scalar](c *table.Call) error {
	lu, pivots, a := table.Data[T](c, "lu"), table.Data[int32](c, "pivots"), table.Data[T](c, "a")
	return linalg.LU(c.Context, lu, pivots, a, c.Count, c.Dim("m"), c.Dim("n"))
}

func det[T scalar](c *table.Call) error {
	return linalg.Det(c.Context, table.Data[T](c, "det"), table.Data[T](c, "a"), c.Count, c.Dim("n"))
}

func logDet[T scalar, R float](c *table.Call) error {
	sign, log, a := table.Data[T](c, "sign"), table.Data[R](c, "log"), table.Data[T](c, "a")
	return linalg.LogDet(c.Context, sign, log, a, c.Count, c.Dim("n"))
}

func cofactors[T scalar](c *table.Call) error {
	return linalg.Cofactors(c.Context, table.Data[T](c, "c"), table.Data[T](c, "a"), c.Count, c.Dim("n"))
}

func factorQR[T scalar](c *table.Call) error {
	q, r, a := table.Data[T](c, "q"), table.Data[T](c, "r"), table.Data[T](c, "a")
	return linalg.QR(c.Context, q, r, a, c.Count, c.Dim("m"), c.Dim("n"), c.Dim("k"))
}

func rawQR[T scalar](c *table.Call) error {
	h, tau, a := table.Data[T](c, "h"), table.Data[T](c, "tau"), table.Data[T](c, "a")
	return linalg.RawQR(c.Context, h, tau, a, c.Count, c.Dim("m"), c.Dim("n"))
}

func applyReflectors[T scalar](c *table.Call) error {
	x, h, tau, b := table.Data[T](c, "x"), table.Data[T](c, "h"), table.Data[T](c, "tau"), table.Data[T](c, "b")
	r := linalg.Reflections{Count: c.Count, M: c.Dim("m"), N: c.Dim("n"), K: c.Dim("k"), Columns: c.Dim("j"), Adjoint: c.Int("adjoint") != 0}
	return linalg.Reflect(c.Context, x, h, tau, b, r)
}

func eigh[T scalar, R float](c *table.Call) error {
	w, v, a := table.Data[R](c, "w"), table.Data[T](c, "v"), table.Data[T](c, "a")
	return linalg.Eigh(c.Context, w, v, a, linalg.Triangle(c.Int("triangle")), c.Count, c.Dim("n"))
}

func cond[T float](c *table.Call) error {
	return linalg.Cond(c.Context, table.Data[T](c, "c"), table.Data[T](c, "a"), c.Count, c.Dim("n"))
}

func svd[T scalar, R float](c *table.Call) error {
	right := "vh"
	if _, isReal := any(T(0)).(R); isReal {
		right = "vt"
	}
	u, s, vt, a := table.Data[T](c, "u"), table.Data[R](c, "s"), table.Data[T](c, right), table.Data[T](c, "a")
	m, n := c.Dim("m"), c.Dim("n")
	return linalg.SVD(c.Context, u, s, vt, a, c.Dim("i") == m && c.Dim("j") == n, c.Count, m, n)
}

func polar[T scalar](c *table.Call) error {
	u, p, a := table.Data[T](c, "u"), table.Data[T](c, "p"), table.Data[T](c, "a")
	return linalg.Polar(c.Context, u, p, a, c.Int("left") != 0, c.Count, c.Dim("m"), c.Dim("n"))
}

func leastSquares[T scalar, R float](c *table.Call) error {
	fit := linalg.Fit[T, R]{
		X: table.Data[T](c, "x"), Residuals: table.Data[R](c, "residuals"),
		Rank: table.Data[int32](c, "rank"), S: table.Data[R](c, "s"),
	}
	a, b, rcond := table.Data[T](c, "a"), table.Data[T](c, "b"), table.Data[R](c, "rcond")
	return linalg.LeastSquares(c.Context, fit, a, b, rcond, c.Count, c.Dim("m"), c.Dim("n"), c.Dim("k"))
}

func systems(c *table.Call) linalg.Systems {
	return linalg.Systems{Count: c.Count, N: c.Dim("n"), K: c.Dim("k"), Transpose: c.Int("transpose") != 0}
}

// The signatures of slogdet, eigh, svd and lstsq have only one type variable, so they cannot give a real
// result for a complex matrix. The complex form of each is therefore an op of its own.

func realKernels(single, double func(*table.Call) error) table.Kernels {
	return table.Kernels{{table.F32}: single, {table.F64}: double}
}

func complexKernels(single, double func(*table.Call) error) table.Kernels {
	return table.Kernels{{table.C64, table.F32}: single, {table.C128, table.F64}: double}
}
