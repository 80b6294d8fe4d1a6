package dense

import (
	"math"

	"gonum.org/v1/gonum/blas"
	jobs "gonum.org/v1/gonum/lapack"

	"gophax/gocore/linalg/internal/batch"
	"gophax/internal/parallel"
	"gophax/internal/scratch"
)

// Eigh does an Eigh job.
func Eigh(job *batch.Eigh, mem *scratch.Arena) parallel.Body {
	a, w, want := matrixFor(mem, &job.A), matrixFor(mem, &job.W), jobs.EVNone
	if job.V.Wanted() {
		want = jobs.EVCompute
	}
	work := scratch.Make[float64](mem, (blockSize+3)*a.rows)
	return each(func(i int) {
		a.load(&job.A, i)
		a.keep(job.Read)
		scale := a.makeRoom()
		a.symmetrise(job.Read)
		if !lapack.Dsyev(want, blas.Lower, a.rows, a.data, a.stride(), w.data, work, len(work)) {
			scale = math.NaN()
		}
		w.store(&job.W, i, scale)
		a.store(&job.V, i, valid(scale))
	})
}

// An svd is the decomposition of one matrix.
type svd struct {
	a, u, s, vt matrix
	scale       float64 // of the singular values; NaN on failure
	want        jobs.SVDJob
	work        []float64
}

// newSVD makes room for a's decomposition, with that many columns of U and of V.
func newSVD(mem *scratch.Arena, a *batch.Stack, uCols, vCols int) *svd {
	k := min(a.Rows, a.Cols)
	f := &svd{
		a: matrixFor(mem, a), s: newMatrix(mem, 1, k, 1),
		u: newMatrix(mem, a.Rows, uCols, 1), vt: newMatrix(mem, vCols, a.Cols, 1),
		want: jobs.SVDStore,
	}
	if max(uCols, vCols) > k {
		f.want = jobs.SVDAll
	} else if uCols == 0 {
		f.want = jobs.SVDNone
	}
	f.work = workspace(mem, func(size []float64) { f.call(size, -1) })
	return f
}

func (f *svd) call(work []float64, size int) bool {
	return lapack.Dgesvd(f.want, f.want, f.a.rows, f.a.cols, f.a.data, f.a.stride(),
		f.s.data, f.u.data, f.u.stride(), f.vt.data, f.vt.stride(), work, size)
}

// decompose factors the matrix of element i.
func (f *svd) decompose(a *batch.Stack, i int) {
	f.a.load(a, i)
	f.scale = f.a.makeRoom()
	if len(f.a.data) == 0 {
		for _, factor := range []matrix{f.u, f.vt} {
			clear(factor.data)
			factor.setDiagonal(1)
		}
	} else if !f.call(f.work, len(f.work)) {
		f.scale = math.NaN()
	}
}

// SVD does an SVD job.
func SVD(job *batch.SVD, mem *scratch.Arena) parallel.Body {
	f := newSVD(mem, &job.A, job.U.Cols, job.Vt.Rows)
	return each(func(i int) {
		f.decompose(&job.A, i)
		f.u.store(&job.U, i, valid(f.scale))
		f.s.store(&job.S, i, f.scale)
		f.vt.store(&job.Vt, i, valid(f.scale))
	})
}

// Polar does a Polar job. The factors are U Vᵀ, and V Σ Vᵀ or U Σ Uᵀ.
func Polar(job *batch.Polar, mem *scratch.Arena) parallel.Body {
	k := min(job.A.Rows, job.A.Cols)
	f, p := newSVD(mem, &job.A, k, k), matrixFor(mem, &job.P)
	return each(func(i int) {
		f.decompose(&job.A, i)
		f.a.addProduct(1, f.u, blas.NoTrans, f.vt, blas.NoTrans, k, 0)
		f.a.store(&job.U, i, valid(f.scale))
		if job.Left {
			f.u.scaleColumns(func(j int) float64 { return math.Sqrt(f.s.data[j]) })
			p.addProduct(1, f.u, blas.NoTrans, f.u, blas.Trans, k, 0)
		} else {
			for j, sigma := range f.s.data {
				kernels.Dscal(f.vt.cols, math.Sqrt(sigma), f.vt.row(j), 1)
			}
			p.addProduct(1, f.vt, blas.Trans, f.vt, blas.NoTrans, k, 0)
		}
		p.symmetrise(batch.Both)
		p.store(&job.P, i, f.scale)
	})
}

// LeastSquares does a LeastSquares job, as x = V Σ⁺ Uᵀ b.
func LeastSquares(job *batch.LeastSquares, mem *scratch.Arena) parallel.Body {
	k, eps := min(job.A.Rows, job.A.Cols), 0x1p-52
	if job.A.Single {
		eps = 0x1p-23
	}
	f, rcond := newSVD(mem, &job.A, k, k), matrixFor(mem, &job.RCond)
	b, x, residuals := matrixFor(mem, &job.B), matrixFor(mem, &job.X), matrixFor(mem, &job.Residuals)
	weights, scales, factored := newMatrix(mem, k, b.cols, 1), scratch.Make[float64](mem, b.cols), false
	return each(func(i int) {
		if !factored {
			f.decompose(&job.A, i)
			factored = job.A.Count == 1
		}
		if rcond.load(&job.RCond, i); rcond.data[0] < 0 {
			rcond.data[0] = eps
		}
		rank, sigma := 0, f.s.data
		for rank < k && sigma[rank] > 0 && sigma[rank] >= rcond.data[0]*sigma[0] {
			rank++
		}
		job.Rank[i] = int32(rank)
		f.s.store(&job.S, i, f.scale)
		if b.cols == 0 {
			return
		}

		b.load(&job.B, i)
		b.nudgeColumns(scales)
		weights.addProduct(1, f.u, blas.Trans, b, blas.NoTrans, b.rows, 0)
		b.addProduct(-1, f.u, blas.NoTrans, weights, blas.NoTrans, rank, 1)
		for j, scale := range scales {
			length := 0.0
			if b.rows > 0 {
				length = kernels.Dnrm2(b.rows, b.data[j:], b.cols) / scale
			}
			residuals.data[j] = length * length
		}
		for j := range rank {
			lapack.Drscl(b.cols, sigma[j], weights.row(j), 1)
		}
		x.addProduct(1, f.vt, blas.Trans, weights, blas.NoTrans, rank, 0)
		x.scaleColumns(func(j int) float64 { return f.scale / scales[j] })
		x.store(&job.X, i, valid(f.scale))
		residuals.store(&job.Residuals, i, valid(f.scale))
	})
}
