package ops

import (
	"gophax/capi/internal/table"
	"gophax/gocore/sparse/solver"
	"gophax/internal/check"
)

// A matrix's indices have two columns or, if it has an indptr, one.
const (
	squarePattern = "indices:I(e,s) indptr:I(p) "
	squareMatrix  = "data:T(e) " + squarePattern
	squareParams  = "shape:ints definite:int"
	factorParams  = squareParams + " keep:int lenient:int"
)

// The values of the parameter "definite", which says what is assumed of a matrix.
const (
	assumeGeneral = iota
	assumeHermitianPart
	assumeDefinite
	assumeSymmetric
)

func init() {
	register("sparse_solve", squareMatrix+"b:T(n,k) -> x:T(n,k) status:i32()", factorParams+" transposed:int", sparseSolveKernels)
	register("sparse_slogdet", squareMatrix+"-> sign:T() log:T() status:i32()", factorParams, sparseSlogdetKernels)
	register("sparse_slogdet_gradient", squareMatrix+"first:T(e) second:T(e) -> out:T(e)", factorParams+" order:int", sparseSlogdetGradientKernels)
	// This op and the next are the products that the derivative of a solve needs: A x, and y xᵀ at the
	// entries of A.
	register("sparse_solve_apply", squareMatrix+"x:T(n,k) -> y:T(n,k)", squareParams+" transposed:int", sparseSolveApplyKernels)
	register("sparse_solve_outer", "y:T(n,k) "+squarePattern+"x:T(n,k) -> data:T(e)", squareParams, sparseSolveOuterKernels)
	register("sparse_draw", squareMatrix+"z:T(n,k) -> x:T(n,k) status:i32()", factorParams+" transposed:int", sparseDrawKernels)
	register("sparse_draw_jvp", squareMatrix+"x:T(n,k) tangent:T(e) -> y:T(n,k)", factorParams, sparseDrawJVPKernels)
	register("sparse_draw_vjp", squareMatrix+"x:T(n,k) cotangent:T(n,k) -> out:T(e)", factorParams, sparseDrawVJPKernels)
	register("sparse_inverse_diagonal", squareMatrix+"-> d:T(n) status:i32()", factorParams, sparseInverseDiagonalKernels)
	register("sparse_inverse_diagonal_jvp", squareMatrix+"tangent:T(e) -> d:T(n)", factorParams, sparseInverseDiagonalJVPKernels)
	register("sparse_inverse_diagonal_vjp", squareMatrix+"cotangent:T(n) -> out:T(e)", factorParams, sparseInverseDiagonalVJPKernels)
}

func sparseSolve[T scalar, I index](c *table.Call) error {
	a, err := factoredOf[T, I](c)
	if err != nil {
		return err
	}
	x, b := table.Data[T](c, "x"), table.Data[T](c, "b")
	return solver.Solve(c.Context, x, table.Data[int32](c, "status"), a, b, c.Dim("k"), c.Int("transposed") != 0)
}

func sparseSlogdet[T scalar, I index](c *table.Call) error {
	a, err := factoredOf[T, I](c)
	if err != nil {
		return err
	}
	return solver.LogDet(c.Context, table.Data[T](c, "sign"), table.Data[T](c, "log"), table.Data[int32](c, "status"), a)
}

func sparseSlogdetGradient[T scalar, I index](c *table.Call) error {
	a, err := factoredOf[T, I](c)
	if err != nil {
		return err
	}
	tangents, err := tangentsOf[T](c, "first", "second")
	if err != nil {
		return err
	}
	return solver.LogDetGradient(c.Context, table.Data[T](c, "out"), a, tangents...)
}

func sparseSolveApply[T scalar, I index](c *table.Call) error {
	a, err := squaresOf[T, I](c)
	if err != nil {
		return err
	}
	return solver.Apply(c.Context, table.Data[T](c, "y"), a, table.Data[T](c, "x"), c.Dim("k"), c.Int("transposed") != 0)
}

func sparseSolveOuter[T scalar, I index](c *table.Call) error {
	a, err := squaresOf[T, I](c)
	if err != nil {
		return err
	}
	// In this op the operand data is the result, so a.Data is written and not read.
	return solver.Outer(c.Context, a.Data, a, table.Data[T](c, "y"), table.Data[T](c, "x"), c.Dim("k"))
}

func sparseDraw[T float, I index](c *table.Call) error {
	a, err := factoredOf[T, I](c)
	if err != nil {
		return err
	}
	return solver.Sample(c.Context, table.Data[T](c, "x"), table.Data[int32](c, "status"), a, table.Data[T](c, "z"), c.Dim("k"), c.Int("transposed") != 0)
}

func sparseDrawJVP[T float, I index](c *table.Call) error {
	a, err := factoredOf[T, I](c)
	if err != nil {
		return err
	}
	return solver.SampleJVP(c.Context, table.Data[T](c, "y"), a, table.Data[T](c, "x"), c.Dim("k"), table.Data[T](c, "tangent"))
}

func sparseDrawVJP[T float, I index](c *table.Call) error {
	a, err := factoredOf[T, I](c)
	if err != nil {
		return err
	}
	return solver.SampleVJP(c.Context, table.Data[T](c, "out"), a, table.Data[T](c, "x"), c.Dim("k"), table.Data[T](c, "cotangent"))
}

func sparseInverseDiagonal[T scalar, I index](c *table.Call) error {
	a, err := factoredOf[T, I](c)
	if err != nil {
		return err
	}
	return solver.InverseDiagonal(c.Context, table.Data[T](c, "d"), table.Data[int32](c, "status"), a)
}

func sparseInverseDiagonalJVP[T scalar, I index](c *table.Call) error {
	a, err := factoredOf[T, I](c)
	if err != nil {
		return err
	}
	return solver.InverseDiagonalJVP(c.Context, table.Data[T](c, "d"), a, table.Data[T](c, "tangent"))
}

func sparseInverseDiagonalVJP[T scalar, I index](c *table.Call) error {
	a, err := factoredOf[T, I](c)
	if err != nil {
		return err
	}
	return solver.InverseDiagonalVJP(c.Context, table.Data[T](c, "out"), a, table.Data[T](c, "cotangent"))
}

func squaresOf[T scalar, I index](c *table.Call) (a solver.Matrices[T, I], err error) {
	shape := c.Ints("shape")
	if len(shape) != 2 || shape[0] != shape[1] {
		return a, check.Invalid("the shape is %v, but must be square", shape)
	}
	if columns, indptr := c.Dim("s"), c.Dim("p"); (columns != 2 || indptr != 0) && (columns != 1 || indptr-1 != shape[0]) {
		return a, check.Invalid("indices with %d columns and an indptr of %d elements do not fit the shape %v", columns, indptr, shape)
	}
	assume := c.Int("definite")
	return solver.Matrices[T, I]{
		N: shape[0], NSE: c.Dim("e"), Count: c.Count,
		HermitianPart: assume == assumeHermitianPart, Definite: assume == assumeDefinite, Symmetric: assume == assumeSymmetric,
		Data: table.Data[T](c, "data"), Indices: table.Data[I](c, "indices"), Indptr: table.Data[I](c, "indptr"),
	}, check.Between("definite", assume, assumeGeneral, assumeSymmetric)
}

// factoredOf is squaresOf for an op that has the factorParams. It only reads those options: the solver
// does the factoring. The last section of docs/solves.md lists the values of "keep" and "lenient".
func factoredOf[T scalar, I index](c *table.Call) (solver.Matrices[T, I], error) {
	a, err := squaresOf[T, I](c)
	a.Keep, a.Transient, a.Lenient = c.Int("keep") > 0, c.Int("keep") < 0, c.Int("lenient") > 0
	// Only the hook for spsolve is lenient in Python, and its pattern may never come again.
	a.Hasty, a.Bits, a.RoughDeterminant = a.Lenient, -c.Int("lenient"), c.Int("keep") == 2
	return a, err
}

// tangentsOf returns as many of these operands as the parameter "order" says. The rest are ignored.
func tangentsOf[T any](c *table.Call, names ...string) (tangents [][]T, err error) {
	if err := check.Between("the number of tangents", c.Int("order"), 0, len(names)); err != nil {
		return nil, err
	}
	for _, name := range names[:c.Int("order")] {
		tangents = append(tangents, table.Data[T](c, name))
	}
	return tangents, nil
}
