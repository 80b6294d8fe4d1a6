//go:build go1.27 && goexperiment.simd

package packed

import (
	"simd"

	"gophax/internal/parallel"
	"gophax/internal/scratch"
)

// LAPACK writes a reflector as I - τ v vᴴ, so its τ is the negative of householder's.

// RawQRBody32 does a RawQR job.
func RawQRBody32(job *RawQR, mem *scratch.Arena) parallel.Body {
	m, n, parts := job.A.Rows, job.A.Cols, job.A.Parts
	a, taus := packFor32(mem, &job.A), packFor32(mem, &job.Tau)
	return eachPack32(func(first int) {
		var zero simd.Float32s
		a.load(&job.A, first)
		undo := splat32(1).Div(nanWhere32(a.scaleIntoRange()))
		valid := undo.Div(undo) // 1, or NaN where A is not finite
		taus.reals().fill(1, taus.cols*parts, zero)
		a.factorQR(taus.t(), m, n, parts)
		for k := range taus.cols {
			a.from(k, k).partsAsColumns().rescale(1, (n-k)*parts, undo)
		}
		a.rescale(valid)
		a.store(&job.H, first)
		taus.scaleAll(valid.Neg())
		taus.store(&job.Tau, first)
	})
}

// ReflectBody32 does a Reflect job.
func ReflectBody32(job *Reflect, mem *scratch.Arena) parallel.Body {
	m, parts := job.H.Rows, job.H.Parts
	h, taus, c := packFor32(mem, &job.H), packFor32(mem, &job.Tau), packFor32(mem, &job.C)
	return eachPack32(func(first int) {
		h.load(&job.H, first)
		taus.load(&job.Tau, first)
		taus.scaleAll(splat32(-1))
		c.load(&job.C, first)
		if job.Adjoint {
			c.applyAdjoint(h.whole(), taus.t(), m, c.cols, taus.cols, parts)
		} else {
			c.accumulate(h.whole(), taus.t(), m, c.cols, taus.cols, parts, false)
		}
		c.store(&job.X, first)
	})
}
