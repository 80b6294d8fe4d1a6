package dense

import (
	"math"
	"math/cmplx"

	"gonum.org/v1/gonum/blas"

	"gophax/gocore/linalg/internal/batch"
	"gophax/internal/parallel"
	"gophax/internal/scratch"
)

// factorLU overwrites a with L and U, where P A = L U. A complex matrix must be square.
func (a matrix) factorLU(pivots []int) {
	if a.parts == 1 {
		lapack.Dgetrf(a.rows, a.cols, a.data, a.stride(), pivots)
		return
	}
	n, z := a.rows, a.complexes()
	for k := range n {
		pivots[k] = k + kernels.Izamax(n-k, z[k*n+k:], n)
		a.swapRows(k, pivots[k])
		for i := k + 1; i < n && z[k*n+k] != 0; i++ {
			z[i*n+k] /= z[k*n+k]
			kernels.Zaxpy(n-k-1, -z[i*n+k], z[k*n+k+1:], 1, z[i*n+k+1:], 1)
		}
	}
}

// factorCholesky overwrites the lower triangle with L, where A = L Lᴴ. It returns 0, or
// the order of the first minor that is not positive.
func (a matrix) factorCholesky() (info int) {
	n := a.rows
	if a.parts == 1 {
		lapack.Dpotrf(blas.Lower, n, a.data, a.stride()) // leaves a failed pivot in place
	}
	for k := range n {
		if a.parts == 2 {
			z := a.complexes()
			for i := k; i < n; i++ {
				z[i*n+k] -= kernels.Zdotc(k, z[k*n:], 1, z[i*n:], 1)
			}
			root := math.Sqrt(real(z[k*n+k]))
			kernels.Zdscal(n-k, 1/root, z[k*n+k:], n)
			z[k*n+k] = complex(root, 0)
		}
		if !(real(a.at(k, k)) > 0) {
			return k + 1
		}
	}
	return 0
}

// LU does an LU job.
func LU(job *batch.LU, mem *scratch.Arena) parallel.Body {
	a := matrixFor(mem, &job.A)
	pivots := scratch.Make[int](mem, min(a.rows, a.cols))
	return each(func(i int) {
		a.load(&job.A, i)
		scale := a.makeRoom()
		a.factorLU(pivots)
		for k, row := range pivots {
			kernels.Dscal(a.cols-k, 1/scale, a.row(k)[k:], 1)
			job.Pivots[i*len(pivots)+k] = int32(row)
		}
		a.store(&job.LU, i, valid(scale))
	})
}

// parity returns the determinant of the permutation that pivots make.
func parity(pivots []int) float64 {
	sign := 1.0
	for k, row := range pivots {
		if row != k {
			sign = -sign
		}
	}
	return sign
}

// Det does a Det job.
func Det(job *batch.Det, mem *scratch.Arena) parallel.Body {
	a, pivots := matrixFor(mem, &job.A), scratch.Make[int](mem, job.A.Rows)
	return each(func(i int) {
		a.load(&job.A, i)
		scale := a.makeRoom()
		a.factorLU(pivots)
		det := batch.Product{Fraction: parity(pivots)}
		for k := range a.rows {
			det = det.Times(a.row(k)[k]).Times(1 / scale)
		}
		job.Store(i, det)
	})
}

// Cofactor does a Cofactor job. P A = L U, so cof(A) = ± Pᵀ L⁻ᵀ cof(U), and cof(U) grows
// by one row at a time without a division.
func Cofactor(job *batch.Cofactor, mem *scratch.Arena) parallel.Body {
	n := job.A.Rows
	a, c, pivots := matrixFor(mem, &job.A), matrixFor(mem, &job.C), scratch.Make[int](mem, n)
	return each(func(i int) {
		a.load(&job.A, i)
		scale := a.makeRoom()
		a.factorLU(pivots)
		clear(c.data)
		det := parity(pivots)
		for k := range n {
			corner := a.row(k)[k] / scale
			for j := range k {
				kernels.Daxpy(k, -a.row(j)[k]/scale, c.row(j), 1, c.row(k), 1)
				kernels.Dscal(k, corner, c.row(j), 1)
			}
			c.row(k)[k], det = det, det*corner
		}
		c.substitute(a, blas.Lower, blas.Trans, blas.Unit)
		for k := n - 1; k >= 0; k-- {
			c.swapRows(k, pivots[k])
		}
		c.store(&job.C, i, valid(scale))
	})
}

// Cholesky does a Cholesky job.
func Cholesky(job *batch.Cholesky, mem *scratch.Arena) parallel.Body {
	a := matrixFor(mem, &job.A)
	return each(func(i int) {
		a.load(&job.A, i)
		a.keep(job.Read)
		scale := a.makeRoom()
		a.symmetrise(job.Read)
		if a.factorCholesky() != 0 {
			for k := range a.rows * a.cols {
				a.set(k/a.cols, k%a.cols, cmplx.NaN())
			}
			scale = 1
		}
		a.keep(batch.Lower)
		if job.Upper {
			a.symmetrise(batch.Lower)
			a.keep(batch.Upper)
		}
		a.store(&job.L, i, math.Sqrt(scale))
	})
}

// QR does a QR job.
func QR(job *batch.QR, mem *scratch.Arena) parallel.Body {
	a, q := matrixFor(mem, &job.A), matrixFor(mem, &job.Q)
	taus := scratch.Make[float64](mem, min(a.rows, a.cols))
	work := scratch.Make[float64](mem, blockSize*max(a.cols, q.cols, 1))
	return each(func(i int) {
		a.load(&job.A, i)
		scale := a.makeRoom()
		lapack.Dgeqrf(a.rows, a.cols, a.data, a.stride(), taus, work, len(work))
		if job.Q.Wanted() {
			for k := range a.rows {
				copy(q.row(k), a.row(k))
			}
			lapack.Dorgqr(q.rows, q.cols, len(taus), q.data, q.stride(), taus, work, len(work))
			q.store(&job.Q, i, valid(scale))
		}
		a.keep(batch.Upper)
		a.store(&job.R, i, scale)
	})
}

// blockSize is how many reflectors gonum applies at once.
const blockSize = 32
