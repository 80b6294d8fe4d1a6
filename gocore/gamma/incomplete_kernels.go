//go:build go1.27 && goexperiment.simd

package gamma

import (
	"math"
	"simd"

	"gophax/gocore/gamma/internal/block"
	"gophax/gocore/gamma/internal/tables"
	"gophax/internal/vmath"
)

// tails finds whichever of P(a, x) and Q(a, x) is safe from cancellation. Except on the boundary, it fills
// s.out[0] with the logarithm of that tail, s.out[1] with 1 for Q and 0 for P, and
// s.out[2] with the tail's slope, |d(ln tail)/d(ln x)|.
func tails(s *workspace[float64]) {
	classify64(s, false)
	for r := nearZero; r <= transition; r++ {
		if !s.packRegion(r) {
			continue
		}
		p, sum := &s.part, &s.partOut[0]
		switch r {
		case nearZero, below:
			series64(sum, &s.partOut[1], p, s.terms[r])
		case corner, above:
			fraction64(sum, &s.partOut[1], p, s.terms[r])
		case transition:
			expansion64(s, s.temme)
		}
		for i := 0; i < p.n; i += lanes64() {
			log, isUpper, slope := logTail(shapeAt64(&p.a, i), at64(&p.x, i), at64(sum, i), r, s.accuracy)
			log.Store(s.partOut[0].From(i))
			isUpper.Store(s.partOut[1].From(i))
			slope.Store(s.partOut[2].From(i))
		}
		s.unpackRegion(s.out[:3])
	}
}

// logTail returns the three results of tails, given the sum that a region's method has found.
func logTail(a, x, sum simd.Float64s, r region, acc *accuracy) (log, isUpper, slope simd.Float64s) {
	exponent, factor := prefactor(a, x, r)
	var tail simd.Float64s // divided by exp(exponent)
	if r == transition {
		tail, isUpper = temme(a, x, exponent, sum), splat64(1).Masked(x.GreaterEqual(a))
	} else if r >= corner {
		tail, isUpper = factor.Mul(a).Div(sum), splat64(1)
	} else {
		tail, isUpper = factor.Mul(sum), splat64(0)
	}
	log = vmath.Log64(tail).Add(exponent)
	if r == nearZero {
		log = logLowerSmallShape(a, x, acc.terms[r]).IfElse(a.LessEqual(splat64(0.5)), log)
	}
	return log, isUpper, factor.Mul(a).Div(tail)
}

func lowerTail(s *workspace[float64]) {
	pickTail(s, simd.Float64s{})
	s.fillBoundary(lowerLimits)
}

func upperTail(s *workspace[float64]) {
	pickTail(s, splat64(1))
	s.fillBoundary(upperLimits)
}

// pickTail fills s.out[0] with Q if upper is 1, and with P if it is 0.
func pickTail(s *workspace[float64], upper simd.Float64s) {
	tails(s)
	for i := 0; i < s.n; i += lanes64() {
		tailOrOther(at64(&s.out[0], i), at64(&s.out[1], i).Equal(upper)).Store(s.out[0].From(i))
	}
}

// tailOrOther returns the tail with this logarithm where direct is set, and its complement elsewhere.
func tailOrOther(log simd.Float64s, direct simd.Mask64s) simd.Float64s {
	tail, minusOther := vmath.ExpBoth64(log)
	return tail.IfElse(direct, minusOther.Abs())
}

// anywhere is passed to prefactor in place of a region, when the lanes may lie in different regions.
const anywhere region = -1

// prefactor writes xᵃ e⁻ˣ/Γ(a + 1) as factor · exp(exponent). For a large shape the
// exponent is −a (λ − 1 − ln λ) with λ = x/a, which is free of cancellation.
func prefactor(a, x simd.Float64s, r region) (exponent, factor simd.Float64s) {
	large, ratio, excess := a.GreaterEqual(splat64(tables.LargeShape)), x.Div(a), x.Sub(a).Div(a)
	log := vmath.Log64(ratio.IfElse(large, x))
	phi := excess.Sub(log)
	if r == transition || r == anywhere {
		u := excess.Sub(ratio.Sub(splat64(1))).Div(ratio).Add(log) // ln λ, corrected for the rounding of λ
		phi = u.Mul(u).Mul(vmath.Poly64(u, tables.ExpTail)).IfElse(log.Abs().LessEqual(splat64(1)), phi)
	}
	if factor = stirling(a); r != transition {
		factor = factor.IfElse(large, reciprocalFactorial(a))
	}
	return a.Mul(phi).Neg().IfElse(large, a.MulAdd(log, x.Neg())), factor
}

// stirling returns aᵃ e⁻ᵃ/Γ(a + 1), for a ≥ tables.LargeShape.
func stirling(a simd.Float64s) simd.Float64s {
	return vmath.Poly64(splat64(1).Div(a), tables.StirlingSeries).Div(sqrtTwoPi(a))
}

func sqrtTwoPi(a simd.Float64s) simd.Float64s { return a.Sqrt().Mul(splat64(math.Sqrt2 * math.SqrtPi)) }

// reciprocalFactorial returns 1/Γ(a + 1), for a < tables.LargeShape.
func reciprocalFactorial(a simd.Float64s) simd.Float64s {
	one, half := splat64(1), splat64(0.5)
	product := one
	for n := tables.LargeShape; n > 0; n-- {
		reduce := a.Greater(half)
		product, a = product.Mul(a.IfElse(reduce, one)), a.Sub(one.Masked(reduce))
	}
	return a.MulAdd(vmath.Poly64(a, tables.ReciprocalGammaSeries), one).Div(product)
}

// logLowerSmallShape returns ln P(a, x) for a ≤ ½ and x ≤ 1, to full relative accuracy
// although P may be next to 1. It follows DLMF 8.7.3:
//
//	P = xᵃ (1 + a Σ (−x)ᵏ/(k! (a + k)))/Γ(a + 1), with k from 1.
func logLowerSmallShape(a, x simd.Float64s, terms int) simd.Float64s {
	one := splat64(1)
	var sum simd.Float64s
	for n := terms; n > 0; n-- {
		k := integer64(n)
		sum = sum.Add(one.Div(a.Add(k))).Mul(x.Neg().Div(k))
	}
	e := a.Mul(vmath.Poly64(a, tables.ReciprocalGammaSeries))
	change := a.Mul(sum).MulAdd(one.Add(e), e)
	return a.MulAdd(vmath.Log64(x), vmath.LogNear64(one.Add(change), change))
}

// temme returns Q(a, x) for x ≥ a, and else P(a, x), in the transition region and divided by
// exp(exponent). It is Temme's uniform expansion (DLMF 8.12).
func temme(a, x, exponent, expansion simd.Float64s) simd.Float64s {
	correction := expansion.Div(sqrtTwoPi(a))
	return scaledErfc(exponent.Abs().Sqrt()).MulAdd(splat64(0.5), correction.IfElse(x.GreaterEqual(a), correction.Neg()))
}

// scaledErfc returns exp(w²) erfc(w), for w ≥ 0.
func scaledErfc(w simd.Float64s) simd.Float64s {
	centre := splat64(tables.ErfcCentre)
	r := splat64(1).Div(w.Add(centre))
	value := vmath.Poly64(w.Sub(centre).Mul(r), tables.ScaledErfcSeries).Mul(r)
	if far := w.Greater(splat64(tables.ErfcLimit)); vmath.Any64(far) { // DLMF 7.12.1
		series := vmath.Poly64(splat64(0.5).Div(w).Div(w), []float64{1, -1, 3, -15, 105, -945, 10395})
		value = series.Div(w.Mul(splat64(math.SqrtPi))).IfElse(far, value)
	}
	return value
}

// density fills s.out[0] with ∂P/∂x.
func density(s *workspace[float64]) {
	classify64(s, false)
	for i := 0; i < s.n; i += lanes64() {
		densityAt(at64(&s.a, i), at64(&s.x, i)).Store(s.out[0].From(i))
	}
	s.fillBoundary(densityLimits)
}

func densityAt(a, x simd.Float64s) simd.Float64s {
	exponent, factor := prefactor(a, x, anywhere)
	return timesExp(a.Mul(factor), exponent.Sub(vmath.Log64(x)))
}

func densityJacobian(s *workspace[float64]) {
	classify64(s, false)
	densitySlopes(s, s.out[:3])
	s.fillBoundary(densityJacobianLimits)
}

// densitySlopes fills out with the derivatives of the density by a and by x, and with the score
// ∂(ln density)/∂a = 1/a − gap, where gap = ψ(a + 1) − ln x. It leaves the prefactor's exponent and factor,
// and the gap, in s.partOut.
func densitySlopes(s *workspace[float64], out []block.Column[float64]) {
	one := splat64(1)
	for i := 0; i < s.n; i += lanes64() {
		a, x := at64(&s.a, i), at64(&s.x, i)
		exponent, factor := prefactor(a, x, anywhere)
		da, dx, gap := densitySlopesAt(a, x, exponent, factor)
		da.Store(out[0].From(i))
		dx.Store(out[1].From(i))
		one.Div(a).Sub(gap).Store(out[2].From(i))
		exponent.Store(s.partOut[0].From(i))
		factor.Store(s.partOut[1].From(i))
		gap.Store(s.partOut[2].From(i))
	}
}

// densitySlopesAt returns the derivatives of the density, and the gap, given the prefactor.
func densitySlopesAt(a, x, exponent, factor simd.Float64s) (da, dx, gap simd.Float64s) {
	one, log := splat64(1), vmath.Log64(x)
	gap, overX := digammaGapAnywhere64(a, x, log), exponent.Sub(log)
	return timesExp(one.Sub(a.Mul(gap)).Mul(factor), overX), timesExp(a.Sub(one).Sub(x).Mul(a.Mul(factor)), overX.Sub(log)), gap
}

// lowerJacobian fills s.out with ∂P/∂a and ∂P/∂x.
func lowerJacobian(s *workspace[float64]) {
	classify64(s, false)
	elasticity64(s)
	for i := 0; i < s.n; i += lanes64() {
		da, dx := lowerSlopes(at64(&s.a, i), at64(&s.x, i), at64(&s.out[0], i))
		da.Store(s.out[0].From(i))
		dx.Store(s.out[1].From(i))
	}
	s.fillBoundary(jacobianLimits)
}

// lowerSlopes returns ∂P/∂a = −D W and ∂P/∂x = D a/x, where D is the prefactor and W = d(ln x)/d(ln a).
func lowerSlopes(a, x, w simd.Float64s) (da, dx simd.Float64s) {
	exponent, factor := prefactor(a, x, anywhere)
	return timesExp(w.Mul(factor), exponent).Neg(), timesExp(a.Mul(factor), exponent.Sub(vmath.Log64(x)))
}

// lowerHessian fills s.out with the second derivatives of P, and then with the score ∂(ln density)/∂a.
// They follow from the formulas of lowerSlopes, since ∂D/∂a = −D gap.
func lowerHessian(s *workspace[float64]) {
	elasticityDuals(s, byShape, byShape, s.out[:2], func(w dual, _, _ simd.Float64s) (_, _ simd.Float64s) { return w.v, w.p })
	slope := &s.part.a // a column that is now free, to keep ∂W/∂a while s.out is overwritten
	block.Convert(slope[:s.n], s.out[1][:])
	densitySlopes(s, s.out[1:])
	for i := 0; i < s.n; i += lanes64() {
		second := at64(&s.partOut[2], i).MulAdd(at64(&s.out[0], i), at64(slope, i).Neg())
		timesExp(second.Mul(at64(&s.partOut[1], i)), at64(&s.partOut[0], i)).Store(s.out[0].From(i))
	}
	s.fillBoundary(hessianLimits)
}

// timesExp returns c exp(exponent), even where the exponential alone is out of range.
func timesExp(c, exponent simd.Float64s) simd.Float64s {
	root := vmath.Exp64(exponent.Mul(splat64(0.5)))
	return c.Mul(root).Mul(root).Masked(root.Min(c.Abs()).Greater(simd.Float64s{}))
}
