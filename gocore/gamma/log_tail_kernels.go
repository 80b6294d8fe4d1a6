//go:build go1.27 && goexperiment.simd

package gamma

import (
	"simd"

	"gophax/gocore/gamma/internal/block"
	"gophax/internal/vmath"
)

// The methods find one tail of each point, which is called direct here. The other is its complement.
// The argument upper is 1 if the upper tail is wanted, and 0 if the lower is.

func logTailValue(s *workspace[float64], upper float64) {
	tails(s)
	for i := 0; i < s.n; i += lanes64() {
		log, direct := at64(&s.out[0], i), at64(&s.out[1], i).Equal(splat64(upper))
		tail, minusOther := vmath.ExpBoth64(log)
		log.IfElse(direct, logComplement(tail, minusOther.Abs())).Store(s.out[0].From(i))
	}
	s.fillBoundary(func(a, x float64) [4]float64 { return [4]float64{logTailLimit(lowerLimits(a, x)[0], upper)} })
}

// logComplement returns ln(other), given tail = 1 − other.
func logComplement(tail, other simd.Float64s) simd.Float64s {
	return vmath.LogNear64(other, tail.Neg()).IfElse(other.Greater(splat64(0.5)), vmath.LogAny64(other))
}

// A tail is constant along a quantile, so its derivative by a is −W/a times its derivative by ln x, where W
// is the elasticity d(ln x)/d(ln a).
func logTailJacobian(s *workspace[float64], upper float64) {
	classify64(s, false)
	elasticity64(s)
	block.Convert(s.out[3][:s.n], s.out[0][:])
	tails(s)
	for i := 0; i < s.n; i += lanes64() {
		tail, minusOther := vmath.ExpBoth64(at64(&s.out[0], i))
		slope, direct := at64(&s.out[2], i).Mul(splat64(1-2*upper)), at64(&s.out[1], i).Equal(splat64(upper))
		slope = slope.IfElse(direct, slope.Mul(tail).Div(minusOther.Abs()))
		slope.Div(at64(&s.a, i)).Mul(at64(&s.out[3], i)).Neg().Store(s.out[0].From(i))
		slope.Div(at64(&s.x, i)).Store(s.out[1].From(i))
	}
	s.fillBoundary(flatLimits)
}

func betaLogTail(s *betaWorkspace, upper float64) {
	mirrorFromX(s)
	tailsPrimal(s, primal{}, primal{})
	for i := 0; i < s.n; i += lanes64() {
		exponent, factor := at64(&s.tail[exponentOf], i), at64(&s.tail[factorOf], i)
		direct := at64(&s.mirrored, i).Equal(splat64(upper))
		vmath.LogAny64(factor).Add(exponent.Div(at64(&s.scale, i))).IfElse(direct, logComplement(bothTails(exponent, factor))).Store(s.out[0].From(i))
	}
	s.fillBoundary(func(a, b, x float64) betaResults {
		return betaResults{logTailLimit(betaLowerLimits(a, b, x)[0], upper)}
	})
}

// overTail turns a derivative of the direct tail at element i, given as a multiple of its exponential,
// into that derivative of the wanted tail divided by the wanted tail.
func overTail(s *betaWorkspace, i int, part *column, upper float64) simd.Float64s {
	exponent, factor := at64(&s.tail[exponentOf], i), at64(&s.tail[factorOf], i)
	_, other := bothTails(exponent, factor)
	direct := at64(&s.mirrored, i).Equal(splat64(upper))
	return at64(part, i).Div(factor).IfElse(direct, timesExp(at64(part, i).Div(other), exponent).Neg())
}

func betaLogTailJacobian(s *betaWorkspace, upper float64) {
	mirrorFromX(s)
	da, db := shapeDirections()
	tailsDual(s, da, db)
	prefixesPrimal(s, primal{}, primal{})
	for i := 0; i < s.n; i += lanes64() {
		undoX, undo := unscaled(s, i)
		storePair(s, i, &s.out[0], &s.out[1], overTail(s, i, &s.tail[byP], upper).Mul(undo), overTail(s, i, &s.tail[byQ], upper).Mul(undo), false)

		// The density is D/(x y), where D = xᵃ yᵇ/B(a, b). The exponents of D and of the direct tail may be
		// huge. Except in the series, their difference is known without subtracting them.
		exponent, factor, ofD := at64(&s.tail[exponentOf], i), at64(&s.tail[factorOf], i), at64(&s.prefix[exponentOf], i)
		a, b, r := primal{at64(&s.a, i)}, primal{at64(&s.b, i)}, at64(&s.region, i)
		gap := stirlingDifferencePrimal(a.reciprocal(), b.reciprocal(), a.add(b).reciprocal()).v.Masked(r.Equal(tag64(transition)))
		gap = ofD.Sub(exponent).IfElse(r.Equal(tag64(nearZero)), gap)
		_, other := bothTails(exponent, factor)
		direct := at64(&s.mirrored, i).Equal(splat64(upper))
		ratio := at64(&s.prefix[factorOf], i).Mul(splat64(1 - 2*upper)).Div(factor.IfElse(direct, other))
		timesExp(ratio, gap.IfElse(direct, ofD).Sub(logXY(s, i))).Mul(undoX).Store(s.out[2].From(i))
	}
	s.fillBoundary(betaFlatLimits)
}

func betaLogTailHessian(s *betaWorkspace, upper float64) {
	mirrorFromX(s)
	tailHessians(s, &s.out[0], &s.out[2])
	for i := 0; i < s.n; i += lanes64() {
		byA, byB := overTail(s, i, &s.tail[byP], upper), overTail(s, i, &s.tail[byQ], upper)
		aa, bb := overTail(s, i, &s.out[0], upper).Sub(byA.Mul(byA)), overTail(s, i, &s.out[2], upper).Sub(byB.Mul(byB))
		// For huge shapes, these derivatives are inversely proportional to the shapes, at the mean and elsewhere.
		scale := at64(&s.scale, i)
		storePair(s, i, &s.out[0], &s.out[2], aa.Mul(scale), bb.Mul(scale), false)
		overTail(s, i, &s.tail[byPQ], upper).Sub(byA.Mul(byB)).Mul(scale).Store(s.out[1].From(i))
	}
	s.fillBoundary(betaFlatLimits)
}
