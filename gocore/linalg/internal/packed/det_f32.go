//go:build go1.27 && goexperiment.simd

package packed

import (
	"simd"

	"gophax/gocore/linalg/internal/batch"
	"gophax/internal/parallel"
	"gophax/internal/scratch"
	"gophax/internal/vec"
	"gophax/internal/vmath"
)

// parity returns the determinant of the permutation that the first n pivots make. Each says how far down its
// step found the pivot row, so 0 means no swap.
func (pivots view32) parity(n int) simd.Float32s {
	var zero simd.Float32s
	sign := splat32(1)
	for k := range n {
		sign = sign.IfElse(pivots.at(k, 0).Equal(zero), zero.Sub(sign))
	}
	return sign
}

// outOfRange32 reports where a product has underflowed or overflowed, or is NaN.
func outOfRange32(x simd.Float32s) simd.Mask32s {
	return x.Abs().Less(splat32(minNormal32)).Or(x.Abs().Greater(splat32(maxFinite32))).Or(x.NotEqual(x))
}

// sign32 returns 1 where x is positive, and else -1.
func sign32(x simd.Float32s) simd.Float32s {
	var zero simd.Float32s
	return splat32(1).IfElse(x.Greater(zero), splat32(-1))
}

// DetBody32 does a Det job.
func DetBody32(job *Det, mem *scratch.Arena) parallel.Body {
	n := job.A.Rows
	a, pivots := packFor32(mem, &job.A), newColumn32(mem, n)
	result, spare := newPack32(mem, 1, 1, a.parts), newColumn32(mem, 3)
	log := newPack32(mem, 1, 1, 1)
	store := func(first int) {
		result.store(&job.Det, first)
		if job.Log.Wanted() {
			*log.first = vmath.Log32(result.takeModulus())
			result.store(&job.Sign, first)
			log.store(&job.Log, first)
		}
	}
	return eachPack32(func(first int) {
		one := splat32(1)
		a.load(&job.A, first)
		if a.parts == 1 && detUnrolled32(result.first, a.first, n) {
			store(first)
			return
		}
		scale, nonFinite := a.scaleIntoRange()
		if vmath.Any32(nonFinite) {
			a.isolateInfinities(n, a.parts)
		}
		a.factor(pivots)

		sign := pivots.parity(n)
		outOfRange := result.setDiagonalProduct(sign, a.diagonal(), n).Or(scale.NotEqual(one))
		if n > MaxOrder { // always use ScaledProduct, to match the bits of the blocked kernel
			outOfRange = one.Equal(one)
		}
		store(first)
		if !vmath.Any32(outOfRange) {
			return
		}

		// Where the product overflowed or underflowed, compute it again with a separate exponent.
		*spare.at(0, 0), *spare.at(1, 0), *spare.at(2, 0) = one.Masked(outOfRange), sign, one.Div(scale)
		vec.Leave()
		number := func(v *simd.Float32s, lane int) float64 { return float64(numbers32(v)[lane]) }
		for lane := range min(lanes32(), job.A.Count-first) {
			if number(spare.at(0, 0), lane) == 0 {
				continue
			}
			det := batch.ScaledProduct{Fraction: number(spare.at(1, 0), lane)}
			for k := range n {
				if re := number(a.at(k, k), lane); a.parts == 2 {
					det = det.TimesComplex(complex(re, number(a.imag().at(k, k), lane)))
				} else {
					det = det.Times(re)
				}
				det = det.Times(number(spare.at(2, 0), lane))
			}
			job.Store(first+lane, det)
		}
	})
}

// setDiagonalProduct sets a 1×1 matrix to sign times the product of the n entries of a column. It reports
// the lanes in which a partial product overflowed or underflowed.
func (p *pack32) setDiagonalProduct(sign simd.Float32s, column view32, n int) (outOfRange simd.Mask32s) {
	re := sign
	if p.parts == 1 {
		for k := range n {
			re = re.Mul(*column.at(k, 0))
			outOfRange = outOfRange.Or(outOfRange32(re))
		}
		*p.first = re
		return outOfRange
	}
	var im simd.Float32s
	for k := range n {
		re, im = times32(re, im, *column.at(k, 0), *column.imag().at(k, 0))
		outOfRange = outOfRange.Or(outOfRange32(re.Abs().Add(im.Abs())))
	}
	*p.first, *p.imag().first = re, im
	return outOfRange
}

// takeModulus divides a 1×1 matrix by its modulus, which it returns.
func (p *pack32) takeModulus() simd.Float32s {
	re := *p.first
	if p.parts == 1 {
		*p.first = sign32(re)
		return re.Abs()
	}
	z := newDivisor32(re, *p.imag().first)
	root := z.square.Sqrt()
	*p.first, *p.imag().first = z.re.Div(root), z.im.Div(root)
	return root.Div(z.scale)
}

// CofactorBody32 does a Cofactor job. With M the product of the steps of elimination,
// M A = U, so adj(A) = ± adj(U) M. Neither factor needs a division.
func CofactorBody32(job *Cofactor, mem *scratch.Arena) parallel.Body {
	n := job.A.Rows
	a, c, pivots := packFor32(mem, &job.A), packFor32(mem, &job.C), newColumn32(mem, n)
	return eachPack32(func(first int) {
		var zero simd.Float32s
		a.load(&job.A, first)
		undo := splat32(1).Div(nanWhere32(a.scaleIntoRange()))
		a.factor(pivots)

		// Bordering U by a column u and a corner d takes adj(U) to
		// [d adj(U), -adj(U) u; 0, det(U)].
		adjugate, det, detIm := c.t(), pivots.parity(n), zero
		c.reals().fill(n, n*a.parts, zero)
		for k := range n {
			corner := a.at(k, k).Mul(undo)
			adjugate.from(0, k).addProductOf(a.parts, false, undo.Neg(), adjugate, a.from(0, k), k, k)
			*adjugate.at(k, k) = det
			if a.parts == 1 {
				adjugate.scale(k, k, corner)
				det = det.Mul(corner)
				continue
			}
			cornerIm := a.imag().at(k, k).Mul(undo)
			adjugate.scaleComplex(k, k, corner, cornerIm)
			*adjugate.imag().at(k, k) = detIm
			det, detIm = times32(det, detIm, corner, cornerIm)
		}
		for k := n - 2; k >= 0; k-- {
			adjugate.from(0, k).addProductOf(a.parts, false, splat32(1), adjugate.from(0, k+1), a.from(k+1, k), n, n-k-1)
			c.from(k, 0).partsAsColumns().exchange(*pivots.at(k, 0), n-k, n*a.parts)
		}
		c.rescale(undo.Div(undo)) // 1, or NaN where A is not finite
		c.store(&job.C, first)
	})
}
