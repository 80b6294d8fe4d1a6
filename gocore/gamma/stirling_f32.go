//go:build go1.27 && goexperiment.simd

package gamma

import (
	"simd"

	"gophax/gocore/gamma/internal/tables"
	"gophax/internal/vmath"
)

// The parts from which the formulas of formulas_f32.go are made. They use this notation:
//
//	s(a)    = ln Γ(a) − (a − ½) ln a + a − ½ ln 2π    the remainder of Stirling's formula,
//	g(a)    = ln a − ψ(a) = 1/(2a) − s′(a)            the gap of the digamma function,
//	D(a, m) = a ln(a/m) + m − a                       the deviance of a from m.
//
// All three are positive, and keep their relative accuracy for large arguments. A branch on
// vmath.Any32 only skips work that no lane needs, so it never changes a result. A drop is a difference such
// as g(a) − g(a + h). The gap g is not that of digammaGap32, which is ψ(a + 1) − ln x.

// stirlingRemainder32 returns s(a) and s′(a), for a > 0. The tables hold for a ≥ 1, so a smaller a
// takes one step of Γ(a + 1) = a Γ(a).
func stirlingRemainder32(a simd.Float32s) (s, slope simd.Float32s) {
	one, half := splat32(1), splat32(0.5)
	small := a.Less(one)
	z := a.Add(one.Masked(small))
	r := one.Div(z)
	s, slope = polyPair32(r.Sub(half), tables.Remainder32[0], tables.Remainder32[1])
	s, slope = s.Mul(r), slope.Mul(r).Mul(r)
	if vmath.Any32(small) {
		log := vmath.LogRatio32(z, a)
		s = s.Add(a.Add(half).MulAdd(log, splat32(-1)).Masked(small))
		slope = slope.Add(log.Sub(half.MulAdd(r, half.Div(a))).Masked(small))
	}
	return s, slope
}

// polyPair32 evaluates two polynomials of one degree together, so that each hides the other's latency.
func polyPair32(t simd.Float32s, p, q []float32) (first, second simd.Float32s) {
	first, second = splat32(p[len(p)-1]), splat32(q[len(p)-1])
	for k := len(p) - 2; k >= 0; k-- {
		first, second = first.MulAdd(t, splat32(p[k])), second.MulAdd(t, splat32(q[k]))
	}
	return first, second
}

// trigammaGap32 returns −g′(a) = ψ′(a) − 1/a.
func trigammaGap32(a simd.Float32s) simd.Float32s {
	half := splat32(0.5)
	return half.Div(a).Mul(splat32(1).Div(a)).Add(remainderCurvature32(a))
}

// remainderCurvature32 returns s″(a).
func remainderCurvature32(a simd.Float32s) simd.Float32s {
	one, half := splat32(1), splat32(0.5)
	small := a.Less(one)
	r := one.Div(a.Add(one.Masked(small)))
	step := r.Div(a).Masked(small)
	return step.Mul(half).MulAdd(step, r.Mul(r).Mul(r).Mul(vmath.Poly32(r.Sub(half), tables.Remainder32[2])))
}

// digammaGapDrop32 returns g(a) − g(a + h), to full relative accuracy however small h ≥ 0 is.
func digammaGapDrop32(a, h simd.Float32s) simd.Float32s {
	one, half := splat32(1), splat32(0.5)
	small := a.Less(one)
	z := a.Add(one.Masked(small))
	r, next := one.Div(z), one.Div(z.Add(h))
	value, slope := dividedDifference32(r.Sub(half), next.Sub(half), tables.Remainder32[1])
	drop := h.Mul(next).Mul(r).Mul(half.Sub(r.Add(next).MulAdd(value, r.Mul(r).Mul(slope))))
	if vmath.Any32(small) {
		u := h.Mul(next).Div(a)
		drop = drop.Add(h.Div(a.Add(h)).Div(a).Sub(vmath.LogNear32(one.Add(u), u)).Masked(small))
	}
	return drop
}

// trigammaGapDrop32 is digammaGapDrop32 for −g′.
func trigammaGapDrop32(a, h simd.Float32s) simd.Float32s {
	one, half := splat32(1), splat32(0.5)
	small, c := a.Less(one), a.Add(h)
	z := a.Add(one.Masked(small))
	r, next := one.Div(z), one.Div(z.Add(h))
	value, slope := dividedDifference32(r.Sub(half), next.Sub(half), tables.Remainder32[2])
	sum, share := r.Add(next), a.Div(c)
	drop := sum.MulAdd(half, sum.MulAdd(next, r.Mul(r)).MulAdd(value, r.Mul(r).Mul(r).Mul(slope))).Mul(h.Mul(next))
	// The step from a to a + 1 adds 1/(a² (a + 1)), whose drop is written as a sum of positive terms.
	step := h.Div(c).MulAdd(one.Add(share), share.Mul(share).Mul(h.Mul(next)))
	return drop.Add(step.Div(a).Mul(one.Div(a)).Masked(small)).Mul(r)
}

// dividedDifference32 returns p(u) and (p(t) − p(u))/(t − u), for the polynomial with coefficients c.
func dividedDifference32(t, u simd.Float32s, c []float32) (value, slope simd.Float32s) {
	value, slope = splat32(c[len(c)-1]), splat32(0)
	for k := len(c) - 2; k >= 0; k-- {
		value, slope = value.MulAdd(u, splat32(c[k])), slope.MulAdd(t, value)
	}
	return value, slope
}

// deviance32 returns D(a, m) and ln(m/a) for m = x y, given the excess m − a. D(0, m) is m, and the
// logarithm is then meaningless. Near m = a both come from the series of atanh((m − a)/(m + a)).
func deviance32(a, x, y, excess simd.Float32s) (d, log simd.Float32s) {
	half := excess.Mul(splat32(0.5))
	v := half.Div(a.Add(half))
	twice, square := v.Add(v), v.Mul(v)
	tail := twice.Mul(square).Mul(vmath.Poly32(square, tables.AtanhTail32))
	near, zero := square.Less(splat32(1.0/9)), a.Equal(splat32(0))
	log = logQuotient32(x, y, splat32(1).IfElse(zero, a))
	d = excess.IfElse(zero.Or(excess.Greater(splat32(maxFloat32))), excess.Sub(a.Mul(log)))
	return excess.Mul(v).Sub(a.Mul(tail)).IfElse(near, d), twice.Add(tail).IfElse(near, log)
}

// logQuotient32 returns ln(x y/a), even where the quotient is out of range.
func logQuotient32(x, y, a simd.Float32s) simd.Float32s {
	product := x.Mul(y)
	quotient, least := product.Div(a), splat32(minNormal32)
	lost := product.Less(least).Or(quotient.Less(least)).Or(quotient.Greater(splat32(maxFloat32))).Or(quotient.NotEqual(quotient))
	log := vmath.LogNormal32(quotient)
	if vmath.Any32(lost) {
		// This form is for the translation into XLA's operations, which always takes this branch. Often y and a
		// are the same for all elements, and then it needs only one logarithm for each element.
		log = vmath.LogAny32(x.IfElse(lost, quotient)).Add(vmath.LogAny32(y).Sub(vmath.LogAny32(a)).Masked(lost))
	}
	return log
}

// logPower32 returns (a − 1) ln(m/a) − (m − a), given the results of deviance32. It is finite at m = 0
// if a is 1.
func logPower32(a, d, log, excess simd.Float32s) simd.Float32s {
	one := splat32(1)
	direct := a.Sub(one).Mul(log).Masked(a.NotEqual(one)).Sub(excess)
	return direct.IfElse(log.Less(splat32(-1)), d.Add(log).Neg())
}

// betaRemainder32 returns s(a) + s(b) − s(a + b), and ab/(a + b). With those as S and ν,
//
//	ln B(a, b) = a ln(a/(a + b)) + b ln(b/(a + b)) + S − ½ ln ν + ½ ln 2π.
func betaRemainder32(a, b simd.Float32s) (remainder, nu simd.Float32s) {
	c, less := a.Add(b), a.Less(b)
	ofA, _ := stirlingRemainder32(a)
	ofB, _ := stirlingRemainder32(b)
	ofC, _ := stirlingRemainder32(c)
	return ofA.Add(ofB).Sub(ofC), b.IfElse(less, a).Div(c).Mul(a.IfElse(less, b))
}

// ifPositive32 returns y where x > 0, and NaN elsewhere.
func ifPositive32(x, y simd.Float32s) simd.Float32s {
	return y.IfElse(x.Greater(splat32(0)), splat32(float32(nan)))
}

// unlessOutside32 returns a log density, or −∞ where its point is outside the support.
func unlessOutside32(outside simd.Mask32s, log simd.Float32s) simd.Float32s {
	return splat32(float32(-inf)).IfElse(outside, log)
}
