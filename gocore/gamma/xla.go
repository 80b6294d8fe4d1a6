//go:build go1.27 && goexperiment.simd

//lint:file-ignore U1000 Only command translate uses these functions.

package gamma

import (
	"simd"

	"gophax/internal/vmath"
)

// A name that ends in One works on one element: see xla_f32.go. Below, # stands for both 32 and 64.

//go:generate go run gophax/internal/cmd/translate ../../python/gophax/_install/xla/gamma.py single double drawOne# gradOne# lowerOne upperOne lowerJacobianOne densityOne densityJacobianOne betaLowerOne betaUpperOne betaDensityOne
//go:generate go run gophax/internal/cmd/translate ../../python/gophax/_gamma/_formulas.py gammaLogPDF# betaLogPDF# studentLogPDF# poissonLogPMF# binomialLogPMF# negativeBinomialLogPMF# betaBinomialLogPMF# logBeta# gammaEntropy# studentEntropy# gammaKL# betaKL# dirichletTerms# dirichletRatio#

func regionOne(a, x simd.Float64s, acc *accuracy) simd.Float64s {
	return regionOf64(a, x, splat64(0), splat64(acc.cornerEnd))
}

func lowerOne(a, x simd.Float64s, acc *accuracy) simd.Float64s {
	return tailOne(a, x, splat64(0), lowerLimits, acc)
}

func upperOne(a, x simd.Float64s, acc *accuracy) simd.Float64s {
	return tailOne(a, x, splat64(1), upperLimits, acc)
}

// tailOne returns Q(a, x) if upper is 1, and P(a, x) if it is 0. Its last case serves both corner and above,
// which differ only in their numbers of terms. Abs is there to turn a shape of −0 into 0.
func tailOne(a, x, upper simd.Float64s, at limits, acc *accuracy) simd.Float64s {
	r := regionOne(a, x, acc)
	switch {
	case isIn64(r, boundary):
		return limitOne64(at, 0, a, x)
	case isIn64(r, nearZero):
		return regionTailOne(a.Abs(), x, upper, termsOne64(r, acc), nearZero, acc)
	case isIn64(r, below):
		return regionTailOne(a, x, upper, termsOne64(r, acc), below, acc)
	case isIn64(r, transition):
		return regionTailOne(a, x, upper, termsOne64(r, acc), transition, acc)
	}
	return regionTailOne(a.Abs(), x, upper, termsOne64(r, acc), above, acc)
}

func regionTailOne(a, x, upper, terms simd.Float64s, r region, acc *accuracy) simd.Float64s {
	var sum simd.Float64s
	if r == transition {
		sum = expansionOne64(a, x, acc.temme)
	} else if r == above {
		sum, _ = fractionOne64(a, x, terms)
	} else {
		sum, _ = seriesOne64(a, x, terms)
	}
	log, isUpper, _ := logTail(a, x, sum, r, acc)
	return tailOrOther(log, isUpper.Equal(upper))
}

func lowerJacobianOne(a, x simd.Float64s, acc *accuracy) (da, dx simd.Float64s) {
	r := regionOne(a, x, acc)
	if isIn64(r, boundary) {
		return limitOne64(jacobianLimits, 0, a, x), limitOne64(jacobianLimits, 1, a, x)
	}
	return lowerSlopes(a, x, elasticityOne64(a, x, vmath.Log64(x), r, acc))
}

func densityOne(a, x simd.Float64s, acc *accuracy) simd.Float64s {
	if isIn64(regionOne(a, x, acc), boundary) {
		return limitOne64(densityLimits, 0, a, x)
	}
	return densityAt(a, x)
}

func densityJacobianOne(a, x simd.Float64s, acc *accuracy) (da, dx simd.Float64s) {
	exponent, factor := prefactor(a, x, anywhere)
	da, dx, _ = densitySlopesAt(a, x, exponent, factor)
	if isIn64(regionOne(a, x, acc), boundary) {
		return limitOne64(hessianLimits, 1, a, x), limitOne64(hessianLimits, 2, a, x)
	}
	return da, dx
}

func betaLowerOne(a, b, x simd.Float64s, s *betaWorkspace) simd.Float64s {
	return pickBetaTailOne(a, b, x, splat64(0), betaLowerLimits, s)
}

func betaUpperOne(a, b, x simd.Float64s, s *betaWorkspace) simd.Float64s {
	return pickBetaTailOne(a, b, x, splat64(1), betaUpperLimits, s)
}

// pickBetaTailOne is pickBetaTail for one element. It reads nothing of s but its accuracy.
func pickBetaTailOne(a, b, x, upper simd.Float64s, at betaLimits, s *betaWorkspace) simd.Float64s {
	p, q, t, u, deficit, r, _, flip := mirrored(a, b, x, splat64(1).Sub(x))
	if isIn64(r, boundary) {
		return betaLimitOne(at, a, b, x)
	}
	return betaTailOne(s, primal{p.Abs()}, primal{q.Abs()}, primal{deficit}, t, u, r, splat64(1).Masked(flip).Equal(upper))
}

func betaLimitOne(at betaLimits, a, b, x simd.Float64s) simd.Float64s {
	return splat64(betaLimitsOrNaN(at, firstLane64(a), firstLane64(b), firstLane64(x))[0])
}

func betaTailOne(s *betaWorkspace, a, b, deficit primal, x, y, r simd.Float64s, direct simd.Mask64s) simd.Float64s {
	exponent, factor := betaMethodOne(s, a, b, deficit, x, y, r)
	tail, other := bothTails(exponent.v, factor.v)
	return tail.IfElse(direct, other)
}

func betaMethodOne(s *betaWorkspace, a, b, deficit primal, x, y, r simd.Float64s) (exponent, factor primal) {
	switch {
	case isIn64(r, nearZero):
		return logFromSeriesPrimal(a, b, betaSeriesPrimal(s, a, b, x), x), primal{splat64(1)}
	case isIn64(r, below):
		return tailFromFractionPrimal(a, b, betaFractionPrimal(s, a, b, deficit, x, y), deficit.v, x, y)
	}
	return betaTemmePrimal(a, b, deficit, s.beta)
}

func betaDensityOne(a, b, x simd.Float64s, _ *betaWorkspace) simd.Float64s {
	p, q, t, u, deficit, r, scale, _ := mirrored(a, b, x, splat64(1).Sub(x))
	if isIn64(r, boundary) {
		return betaLimitOne(betaDensityLimits, a, b, x)
	}
	return betaDensityInsideOne(primal{p.Abs()}, primal{q.Abs()}, primal{deficit}, t, u, r).Div(scale.Sqrt())
}

func betaDensityInsideOne(a, b, deficit primal, x, y, r simd.Float64s) simd.Float64s {
	exponent, factor := powersPrimal(a, b, deficit.v, x, y)
	nu := reducedShapePrimal(a, b)
	exponent = transitionExponentPrimal(a, b, deficit, nu).ifElse(r.Equal(tag64(transition)), exponent)
	return timesExp(factor.mul(nu).v, exponent.v.Sub(vmath.Log64(x.Mul(y))))
}
