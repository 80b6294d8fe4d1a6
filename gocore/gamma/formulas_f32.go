//go:build go1.27 && goexperiment.simd

package gamma

import (
	"math"
	"simd"

	"gophax/internal/vmath"
)

// This file computes each [Formula], in the notation of stirling_f32.go. The densities take the
// saddle-point forms of Loader, "Fast and accurate computation of binomial probabilities" (2000), which
// never subtract large logarithms. The entropies and divergences are rearranged in the same way.
//
// A formula that has slopes takes a last argument that says whether they are wanted. If not, they may be anything.

// formulaBlock32 fills s.out with the value and the slopes of s.formula.
func formulaBlock32(s *formulaWorkspace[float32]) {
	for i := 0; i < s.n; i += lanes32() {
		p, q, r, t := at32(&s.in[0], i), at32(&s.in[1], i), at32(&s.in[2], i), at32(&s.in[3], i)
		var value, first, second, third, fourth simd.Float32s
		switch s.formula {
		case GammaLogPDF:
			value, first = gammaLogPDF32(p, q, r, s.slopes)
		case BetaLogPDF:
			value, first, second = betaLogPDF32(p, q, r, s.slopes)
		case StudentLogPDF:
			value, first = studentLogPDF32(p, q, r, s.slopes)
		case PoissonLogPMF:
			poissonLogPMF32(p, q).Store(s.out[0].From(i))
			continue
		case BinomialLogPMF:
			value = binomialLogPMF32(p, q, r, t)
		case NegativeBinomialLogPMF:
			value, first = negativeBinomialLogPMF32(p, q, r, t, s.slopes)
		case BetaBinomialLogPMF:
			value, first, second = betaBinomialLogPMF32(p, q, r, t, s.slopes)
		case LogBeta:
			value, first, second = logBeta32(p, q, s.slopes)
		case GammaEntropy:
			value, first = gammaEntropy32(p, q, s.slopes)
		case StudentEntropy:
			value, first = studentEntropy32(p, s.slopes)
		case GammaKL:
			value, first, second, third = gammaKL32(p, q, r, t, s.slopes)
		case BetaKL:
			value, first, second, third, fourth = betaKL32(p, q, r, t, s.slopes)
		}
		value.Store(s.out[0].From(i))
		first.Store(s.out[1].From(i))
		second.Store(s.out[2].From(i))
		third.Store(s.out[3].From(i))
		fourth.Store(s.out[4].From(i))
	}
}

func gammaLogPDF32(x, a, rate simd.Float32s, _ bool) (value, byA simd.Float32s) {
	zero, half := splat32(0), splat32(0.5)
	excess := x.MulAdd(rate, a.Neg())
	d, log := deviance32(a, x, rate, excess)
	s, slope := stirlingRemainder32(a)
	value = logPower32(a, d, log, excess).Add(logQuotient32(rate, splat32(1/sqrtTau), a.Sqrt()).Sub(s))
	outside := x.Less(zero).Or(a.Equal(zero)).Or(rate.Equal(zero))
	return unlessOutside32(outside, value), zero.IfElse(outside, log.Add(half.Div(a).Sub(slope)))
}

func betaLogPDF32(x, a, b simd.Float32s, slopes bool) (value, byA, byB simd.Float32s) {
	// Shapes whose sum overflows are halved. That halves the deviances, and divides the greatest density by √2.
	halved := a.Add(b).Greater(splat32(maxFloat32))
	scale := splat32(0.5).IfElse(halved, splat32(1))
	a, b = a.Mul(scale), b.Mul(scale)
	zero, y, c := splat32(0), splat32(1).Sub(x), a.Add(b)
	excess := b.MulAdd(x, a.Mul(y).Neg())
	dA, logA := deviance32(a, x, c, excess)
	dB, logB := deviance32(b, y, c, excess.Neg())
	remainder, nu := betaRemainder32(a, b)
	value = logPower32(a, dA, logA, excess).Add(logPower32(b, dB, logB, excess.Neg()))
	value = value.MulAdd(splat32(2), splat32(math.Ln2/2)).IfElse(halved, value)
	value = value.Add(logQuotient32(c, splat32(1/sqrtTau), nu.Sqrt()).Sub(remainder))
	outside := x.Less(zero).Or(y.Less(zero))
	byA, byB = logA, logB
	if slopes {
		byA, byB = digammaGapDrop32(a, b).MulAdd(scale, logA), digammaGapDrop32(b, a).MulAdd(scale, logB)
	}
	return ifPositive32(a.Min(b), unlessOutside32(outside, value)), zero.IfElse(outside, byA), zero.IfElse(outside, byB)
}

// studentRemainder32 returns T = ln Γ(h + ½) − ln Γ(h) − ½ ln h and dT/dh, for h = df/2. By the
// duplication formula (DLMF 5.5.5), T is s(2h) − 2 s(h).
func studentRemainder32(df simd.Float32s) (t, slope simd.Float32s) {
	whole, wholeSlope := stirlingRemainder32(df)
	half, halfSlope := stirlingRemainder32(df.Mul(splat32(0.5)))
	return whole.Sub(half.Add(half)), wholeSlope.Sub(halfSlope).Mul(splat32(2))
}

func studentLogPDF32(x, df, scale simd.Float32s, _ bool) (value, byDF simd.Float32s) {
	one, half := splat32(1), splat32(0.5)
	normal, y := df.Greater(splat32(maxFloat32)), x.Div(scale)
	df = splat32(normalFreedom).IfElse(normal, df)
	// m = df/(df + y²). Both df and y² are divided by |y| if it is above 1, so that y² cannot overflow.
	unit := y.Abs().Max(one)
	top, square := df.Div(unit), y.Div(unit).Mul(y)
	reciprocal := one.Div(top.Add(square))
	excess := square.Mul(reciprocal).Neg()
	d, log := deviance32(one, top, reciprocal, excess)
	t, slope := studentRemainder32(df)
	value = y.Mul(half).Mul(y).Neg().IfElse(normal, df.MulAdd(half, half).MulAdd(log, t))
	value = unlessOutside32(unit.Greater(splat32(maxFloat32)), value.Sub(logQuotient32(scale, splat32(sqrtTau), one)))
	return ifPositive32(df, value), slope.Sub(d).Sub(excess.Div(df)).Mul(half)
}

func poissonLogPMF32(k, mean simd.Float32s) simd.Float32s {
	zero, one, value := splat32(0), splat32(1), mean.Neg()
	if counted := k.NotEqual(zero); vmath.Any32(counted) {
		k = k.IfElse(counted, one)
		d, _ := deviance32(k, mean, one, mean.Sub(k))
		s, _ := stirlingRemainder32(k)
		rest := vmath.Log32(k).MulAdd(splat32(0.5), s.Add(splat32(halfLogTau)))
		value = unlessOutside32(k.Less(zero), d.Add(rest).Neg()).IfElse(counted, value)
	}
	return value
}

// binomialDeviance32 returns D(k, n p) + D(m, n q) and ln(n p/k), for n = k + m and p : q = u : v.
func binomialDeviance32(k, m, u, v simd.Float32s) (d, log simd.Float32s) {
	n, total := k.Add(m), u.Add(v)
	p, q, excess := u.Div(total), v.Div(total), m.MulAdd(u, k.Mul(v).Neg()).Div(total)
	dK, logK := deviance32(k, p, n, excess)
	dM, _ := deviance32(m, q, n, excess.Neg())
	return dK.Add(dM), logK
}

// binomialRemainder32 returns −ln(binomial probability) less the two deviances. It is 0 if k or m is 0.
func binomialRemainder32(k, m simd.Float32s) simd.Float32s {
	zero, one := splat32(0), splat32(1)
	both := k.NotEqual(zero).And(m.NotEqual(zero))
	remainder, nu := betaRemainder32(k.IfElse(both, one), m.IfElse(both, one))
	return vmath.Log32(nu).MulAdd(splat32(0.5), remainder.Add(splat32(halfLogTau))).Masked(both)
}

func binomialLogPMF32(k, m, u, v simd.Float32s) simd.Float32s {
	zero := splat32(0)
	d, _ := binomialDeviance32(k, m, u, v)
	return unlessOutside32(k.Less(zero).Or(m.Less(zero)), zero.Sub(d).Sub(binomialRemainder32(k, m)))
}

func negativeBinomialLogPMF32(k, r, u, v simd.Float32s, _ bool) (value, byR simd.Float32s) {
	zero, half, c := splat32(0), splat32(0.5), r.Add(k)
	counted, outside := k.NotEqual(zero), k.Less(zero)
	d, log := binomialDeviance32(r, k, u, v)
	count := k.IfElse(counted, splat32(1))
	ofK, _ := stirlingRemainder32(count)
	ofR, slopeR := stirlingRemainder32(r)
	ofC, slopeC := stirlingRemainder32(c)
	rest := logQuotient32(count, c, r).MulAdd(half, ofR.Sub(ofC).Add(ofK).Add(splat32(halfLogTau)))
	value = zero.Sub(d).Sub(rest.Masked(counted)).IfElse(r.GreaterEqual(zero), splat32(float32(nan)))
	// This is g(r) − g(r + k). A count is never small enough to need digammaGapDrop32.
	drop := k.Div(c).MulAdd(half.Div(r), slopeC.Sub(slopeR))
	return unlessOutside32(outside, value), zero.IfElse(outside, log.Add(drop))
}

// By Bayes's rule, the probability is the binomial one at any p, times the prior density at p, over the
// posterior density. Here p is the posterior mean, at which the posterior's deviances are 0.
func betaBinomialLogPMF32(k, m, a, b simd.Float32s, slopes bool) (value, byA, byB simd.Float32s) {
	zero, n, c, postA, postB := splat32(0), k.Add(m), a.Add(b), a.Add(k), b.Add(m)
	total := postA.Add(postB)
	p, q, excess := postA.Div(total), postB.Div(total), k.MulAdd(b, m.Mul(a).Neg()).Div(total)
	dK, _ := deviance32(k, p, n, excess.Neg())
	dM, _ := deviance32(m, q, n, excess)
	dA, logA := deviance32(a, p, c, excess)
	dB, logB := deviance32(b, q, c, excess.Neg())
	prior, nu := betaRemainder32(a, b)
	posterior, postNu := betaRemainder32(postA, postB)
	value = logQuotient32(nu, splat32(1), postNu).MulAdd(splat32(0.5), posterior.Sub(prior))
	value = value.Sub(binomialRemainder32(k, m)).Sub(dK.Add(dM).Add(dA.Add(dB)))
	outside := k.Less(zero).Or(m.Less(zero))
	byA, byB = logA, logB
	if slopes {
		byA, byB = logA.Add(betaBinomialGaps32(k, m, a, b)), logB.Add(betaBinomialGaps32(m, k, b, a))
	}
	return ifPositive32(a.Min(b), unlessOutside32(outside, value)), zero.IfElse(outside, byA), zero.IfElse(outside, byB)
}

// betaBinomialGaps32 returns g(a) − g(a + k) − g(a + b) + g(a + b + k + m). That is symmetric in k and b,
// so it is a difference of two drops of g with either as the step. The lesser step cancels least.
func betaBinomialGaps32(k, m, a, b simd.Float32s) simd.Float32s {
	less := k.Less(b)
	step := k.IfElse(less, b)
	return digammaGapDrop32(a, step).Sub(digammaGapDrop32(a.Add(b.IfElse(less, k)), step.Add(m)))
}

func logBeta32(a, b simd.Float32s, slopes bool) (value, byA, byB simd.Float32s) {
	zero, one, c := splat32(0), splat32(1), a.Add(b)
	u, v := b.Div(a), a.Div(b)
	logA, logB := vmath.LogNear32(one.Add(u), u), vmath.LogNear32(one.Add(v), v)
	if lost := u.Add(v).Greater(splat32(maxFloat32)); vmath.Any32(lost) {
		log := vmath.LogAny32(c).Sub(vmath.LogAny32(a.Min(b)))
		logA, logB = log.IfElse(lost.And(a.Less(b)), logA), log.IfElse(lost.And(b.Less(a)), logB)
	}
	// XLA flushes a subnormal quotient to zero. There a ln(1 + b/a) is b, and b ln(1 + a/b) is a.
	least := splat32(minNormal32)
	terms := b.IfElse(u.Less(least), a.Mul(logA)).Add(a.IfElse(v.Less(least), b.Mul(logB)))
	remainder, nu := betaRemainder32(a, b)
	value = vmath.LogAny32(nu).MulAdd(splat32(-0.5), remainder.Add(splat32(halfLogTau))).Sub(terms)
	value = splat32(float32(inf)).IfElse(a.Min(b).Equal(zero).And(c.Greater(zero)), value)
	if slopes {
		return value, logA.Add(digammaGapDrop32(a, b)).Neg(), logB.Add(digammaGapDrop32(b, a)).Neg()
	}
	return value, zero, zero
}

func gammaEntropy32(a, n simd.Float32s, slopes bool) (value, byA simd.Float32s) {
	half := splat32(0.5)
	s, slope := stirlingRemainder32(a)
	value = a.Sub(n).MulAdd(half.Div(a).Sub(slope), s.Add(splat32(halfLogTau)))
	value = ifPositive32(a, n.Sub(half).MulAdd(vmath.Log32(a), value))
	if slopes {
		return value, n.Sub(a).MulAdd(trigammaGap32(a), n.Div(a))
	}
	return value, value
}

func studentEntropy32(df simd.Float32s, _ bool) (value, byDF simd.Float32s) {
	half := splat32(0.5)
	t, slope := studentRemainder32(df)
	power, r := df.MulAdd(half, half), splat32(1).Div(df)
	halfCurvature := remainderCurvature32(df).Mul(splat32(2)).Sub(remainderCurvature32(df.Mul(half)))
	value = power.MulAdd(slope.Add(r), splat32(halfLogTau).Sub(t))
	return ifPositive32(df, value), power.Mul(halfCurvature).Sub(r.Mul(half).Mul(r))
}

// With ρ = β/b, the divergence is a sum of three terms, of which none is negative:
//
//	D(α, a ρ) + D(a, α)/(2a) + (s(α) − s(a) − (α − a) s′(a)).
func gammaKL32(a, b, alpha, beta simd.Float32s, _ bool) (value, byA, byAlpha, byLogRate simd.Float32s) {
	zero, one, half, rho, rise := splat32(0), splat32(1), splat32(0.5), beta.Div(b), alpha.Sub(a)
	// The first form is exactly 0 for equal distributions, but cancels if ρ is small.
	excess := beta.Sub(b).Div(b).MulAdd(a, rise.Neg()).IfElse(rho.Greater(half), a.MulAdd(rho, alpha.Neg()))
	d, log := deviance32(alpha, a, rho, excess)
	ofShapes, _ := deviance32(a, alpha, one, rise)
	s, slope := stirlingRemainder32(a)
	otherS, otherSlope := stirlingRemainder32(alpha)
	value = ofShapes.MulAdd(half.Div(a), d).Add(otherS.Sub(s).Sub(rise.Mul(slope)).Max(zero))
	byAlpha = rise.Div(alpha).MulAdd(half.Div(a), otherSlope.Sub(slope)).Sub(log)
	return ifPositive32(a.Min(alpha).Min(b), value), excess.Div(a).Sub(rise.Mul(trigammaGap32(a))), byAlpha, excess
}

// With ρ = (α + β)/(a + b), and S and ν from betaRemainder32, the divergence is
//
//	D(α, a ρ) + D(β, b ρ) + (α − a)(g(a) − g(a + b)) + (β − b)(g(b) − g(a + b)) + [S − ½ ln ν],
//
// where the bracket stands for its value at (α, β) minus its value at (a, b).
func betaKL32(a, b, alpha, beta simd.Float32s, slopes bool) (value, byA, byB, byAlpha, byBeta simd.Float32s) {
	half, c, riseA, riseB := splat32(0.5), a.Add(b), alpha.Sub(a), beta.Sub(b)
	p, q, rho := a.Div(c), b.Div(c), alpha.Add(beta).Div(c)
	excess := riseB.MulAdd(p, riseA.Mul(q).Neg()).IfElse(rho.Greater(half), beta.MulAdd(p, alpha.Mul(q).Neg()))
	dA, logA := deviance32(alpha, a, rho, excess)
	dB, logB := deviance32(beta, b, rho, excess.Neg())
	remainder, nu := betaRemainder32(a, b)
	otherRemainder, otherNu := betaRemainder32(alpha, beta)
	dropA, dropB := digammaGapDrop32(a, b), digammaGapDrop32(b, a)
	value = logQuotient32(nu, splat32(1), otherNu).MulAdd(half, otherRemainder.Sub(remainder))
	value = riseA.MulAdd(dropA, riseB.MulAdd(dropB, value)).Add(dA.Add(dB))
	value = ifPositive32(a.Min(b).Min(alpha.Min(beta)), splat32(0).IfElse(value.Less(splat32(0)), value))
	if slopes {
		common := trigammaGap32(c)
		byA = riseB.MulAdd(common, excess.Div(a)).Sub(riseA.Mul(trigammaGapDrop32(a, b)))
		byB = riseA.MulAdd(common, excess.Div(b).Neg()).Sub(riseB.Mul(trigammaGapDrop32(b, a)))
		byAlpha, byBeta = dropA.Sub(digammaGapDrop32(alpha, beta)).Sub(logA), dropB.Sub(digammaGapDrop32(beta, alpha)).Sub(logB)
		return value, byA, byB, byAlpha, byBeta
	}
	return value, value, value, value, value
}
