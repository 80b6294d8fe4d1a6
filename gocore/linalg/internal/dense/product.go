package dense

import (
	"gonum.org/v1/gonum/blas"

	"gophax/gocore/linalg/internal/batch"
	"gophax/internal/parallel"
	"gophax/internal/scratch"
)

// addProduct sets c to alpha op(A) op(B) + beta C, where k is the inner dimension.
func (c matrix) addProduct(alpha float64, a matrix, opA blas.Transpose, b matrix, opB blas.Transpose, k int, beta float64) {
	if beta == 0 {
		clear(c.data)
	}
	if k > 0 {
		kernels.Dgemm(opA, opB, c.rows, c.cols, k, alpha, a.data, a.stride(), b.data, b.stride(), 1, c.data, c.stride())
	}
}

// Multiply does a Multiply job.
func Multiply(job *batch.Multiply, mem *scratch.Arena) parallel.Body {
	a, b, c := matrixFor(mem, &job.A), matrixFor(mem, &job.B), matrixFor(mem, &job.C)
	return each(func(i int) {
		a.load(&job.A, i)
		b.load(&job.B, i)
		c.addProduct(1, a, blas.NoTrans, b, blas.NoTrans, a.cols, 0)
		c.store(&job.C, i, 1)
	})
}
