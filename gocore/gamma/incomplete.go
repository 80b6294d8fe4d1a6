package gamma

import (
	"context"
	"math"

	"gophax/internal/vec"
)

// Lower fills dst with the regularised lower incomplete gamma function P(a, x), which is
// the distribution function of a gamma variate. A small result keeps its relative
// accuracy. It is NaN where a or x is negative, and where both are 0 or both are infinite.
func Lower[T Float](ctx context.Context, dst, a, x []T) error {
	return evaluate(ctx, vec.Pick(lowerTail, lowerTailScalar), Value, a, x, dst)
}

// Upper is [Lower] for Q(a, x) = 1 − P(a, x).
func Upper[T Float](ctx context.Context, dst, a, x []T) error {
	return evaluate(ctx, vec.Pick(upperTail, upperTailScalar), Value, a, x, dst)
}

// LowerJacobian fills da with ∂P/∂a, and dx with ∂P/∂x, the density.
func LowerJacobian[T Float](ctx context.Context, da, dx, a, x []T) error {
	return evaluate(ctx, vec.Pick(lowerJacobian, lowerJacobianScalar), Value, a, x, da, dx)
}

// LowerHessian fills daa, dax and dxx with the second derivatives of P. It fills score
// with ∂(ln density)/∂a = ln x − ψ(a), which stays in range where the density does not.
func LowerHessian[T Float](ctx context.Context, daa, dax, dxx, score, a, x []T) error {
	return evaluate(ctx, vec.Pick(lowerHessian, lowerHessianScalar), Value, a, x, daa, dax, dxx, score)
}

// Density fills dst with ∂P/∂x, the density of a gamma variate.
func Density[T Float](ctx context.Context, dst, a, x []T) error {
	return evaluate(ctx, vec.Pick(density, densityScalar), Value, a, x, dst)
}

// DensityJacobian fills da and dx with the derivatives of [Density].
func DensityJacobian[T Float](ctx context.Context, da, dx, a, x []T) error {
	return evaluate(ctx, vec.Pick(densityJacobian, densityJacobianScalar), Value, a, x, da, dx)
}

// LowerInverse fills dst with the x at which P(a, x) = p. It is NaN where a is negative,
// or p is outside [0, 1].
func LowerInverse[T Float](ctx context.Context, dst, a, p []T) error {
	return evaluate(ctx, vec.Pick(lowerInverse, lowerInverseScalar), Value, a, p, dst)
}

// UpperInverse fills dst with the x at which Q(a, x) = q. It reaches the far upper tail, where
// 1 − q would round to 1.
func UpperInverse[T Float](ctx context.Context, dst, a, q []T) error {
	return evaluate(ctx, vec.Pick(upperInverse, upperInverseScalar), Value, a, q, dst)
}

// The functions named ...Limits give results on the boundary of the domain: see [limits]. There, either
// x is 0, or one of a and x is infinite.

func lowerLimits(a, x float64) [4]float64 {
	switch {
	case x == inf:
		return [4]float64{1}
	case a == 0:
		return [4]float64{nan}
	}
	return [4]float64{0}
}

func upperLimits(a, x float64) [4]float64 { return [4]float64{1 - lowerLimits(a, x)[0]} }

// As x → 0 the density is xᵃ⁻¹ (1 − x)/Γ(a).
func jacobianLimits(a, x float64) [4]float64 {
	switch {
	case x > 0 || a > 1:
		return [4]float64{}
	case a == 0:
		return [4]float64{nan, nan}
	}
	return [4]float64{0, math.Pow(0, a-1)}
}

func densityLimits(a, x float64) [4]float64 { return [4]float64{jacobianLimits(a, x)[1]} }

func densityJacobianLimits(a, x float64) [4]float64 {
	all := hessianLimits(a, x)
	return [4]float64{all[1], all[2]}
}

func hessianLimits(a, x float64) [4]float64 {
	switch {
	case x == inf:
		return [4]float64{0, 0, 0, inf}
	case x > 0 || a > 2:
		return [4]float64{0, 0, 0, -inf}
	case a > 1:
		return [4]float64{0, 0, math.Pow(0, a-2), -inf}
	case a > 0:
		return [4]float64{0, -inf, -math.Pow(0, a-1), -inf}
	}
	return [4]float64{nan, nan, nan, nan}
}

// begin starts the search of [inverse], whose first guesses are in s.x. It sets x for those of the first n
// elements whose quantile is known, and marks the others as unconverged. If the shape is huge or the
// first guess is tiny, it accepts that guess. If ofUpper is set, s.p holds Q and not P.
func (s *search[W]) begin(n int, ofUpper bool) {
	vec.Leave()
	atZero, atInf := W(0), W(1)
	if ofUpper {
		atZero, atInf = 1, 0
	}
	clear(s.unconverged[:n])
	for i := range n {
		switch a, p := float64(s.a[i]), s.p[i]; {
		case !(a >= 0 && p >= 0 && p <= 1):
			s.x[i] = W(nan)
		case p == atZero || a == 0 && p != atInf:
			s.x[i] = 0
		case p == atInf || a == inf:
			s.x[i] = W(inf)
		case a < hugeShape && s.x[i] > tinyQuantile:
			s.unconverged[i] = 1
		}
	}
}
