package gamma

import (
	"context"
	"math"

	"gophax/internal/vec"
)

// BetaLower fills dst with the regularised incomplete beta function I(a, b, x), which is the
// distribution function of a beta variate. A small result keeps its relative accuracy.
//
// A shape of 0 or infinity puts all the mass at one end. The result is NaN where both shapes are 0 or
// both are infinite, where one is negative, and where x is outside [0, 1].
func BetaLower[T Float](ctx context.Context, dst, a, b, x []T) error {
	return evaluateBeta(ctx, vec.Pick(betaLower, betaLowerScalar), a, b, x, dst)
}

// BetaUpper is [BetaLower] for 1 − I(a, b, x).
func BetaUpper[T Float](ctx context.Context, dst, a, b, x []T) error {
	return evaluateBeta(ctx, vec.Pick(betaUpper, betaUpperScalar), a, b, x, dst)
}

// BetaLowerJacobian fills da and db with the derivatives of I by the shapes. The derivative by x is
// [BetaDensity].
func BetaLowerJacobian[T Float](ctx context.Context, da, db, a, b, x []T) error {
	return evaluateBeta(ctx, vec.Pick(betaJacobian, betaJacobianScalar), a, b, x, da, db)
}

// BetaLowerHessian is [BetaLowerJacobian] for the second derivatives.
func BetaLowerHessian[T Float](ctx context.Context, daa, dab, dbb, a, b, x []T) error {
	return evaluateBeta(ctx, vec.Pick(betaHessian, betaHessianScalar), a, b, x, daa, dab, dbb)
}

// BetaDensity fills dst with ∂I/∂x, the density of a beta variate.
func BetaDensity[T Float](ctx context.Context, dst, a, b, x []T) error {
	return evaluateBeta(ctx, vec.Pick(betaDensity, betaDensityScalar), a, b, x, dst)
}

// BetaDensityJacobian fills da, db and dx with the derivatives of [BetaDensity].
func BetaDensityJacobian[T Float](ctx context.Context, da, db, dx, a, b, x []T) error {
	return evaluateBeta(ctx, vec.Pick(betaDensityJacobian, betaDensityJacobianScalar), a, b, x, da, db, dx)
}

// BetaInverse fills dst with the x at which I(a, b, x) = p. It is NaN for the shapes at which [BetaLower]
// is NaN, and where p is outside [0, 1].
func BetaInverse[T Float](ctx context.Context, dst, a, b, p []T) error {
	return evaluateBeta(ctx, vec.Pick(betaInverse, betaInverseScalar), a, b, p, dst)
}

// BetaInverseBoth fills x as [BetaInverse] does, and y with 1 − x, which keeps its relative
// accuracy when it is small. So y is the point at which 1 − I(b, a, y) = p.
func BetaInverseBoth[T Float](ctx context.Context, x, y, a, b, p []T) error {
	return evaluateBeta(ctx, vec.Pick(betaInverse, betaInverseScalar), a, b, p, x, y)
}

// BetaInverseJacobian fills x as [BetaInverse] does, and da, db and dp with its derivatives.
// They keep their relative accuracy where x rounds to 1.
func BetaInverseJacobian[T Float](ctx context.Context, x, da, db, dp, a, b, p []T) error {
	return evaluateBeta(ctx, vec.Pick(betaInverseJacobian, betaInverseJacobianScalar), a, b, p, x, da, db, dp)
}

// BetaInverseHessian fills its six results with the second derivatives of [BetaInverse].
func BetaInverseHessian[T Float](ctx context.Context, daa, dab, dap, dbb, dbp, dpp, a, b, p []T) error {
	return evaluateBeta(ctx, vec.Pick(betaInverseHessian, betaInverseHessianScalar), a, b, p, daa, dab, dap, dbb, dbp, dpp)
}

// betaLimits gives a function's results on the boundary of its domain: where x is 0 or 1, or a shape
// is infinite.
type betaLimits func(a, b, x float64) betaResults

type betaResults = [6]float64

// inBetaDomain reports whether the shapes make a distribution, and x is from 0 to 1.
func inBetaDomain(a, b, x float64) bool {
	return a >= 0 && b >= 0 && x >= 0 && x <= 1 && max(a, b) > 0 && min(a, b) < inf
}

func betaLimitsOrNaN(at betaLimits, a, b, x float64) betaResults {
	if inBetaDomain(a, b, x) {
		return at(a, b, x)
	}
	return betaResults{nan, nan, nan, nan, nan, nan}
}

func betaLowerLimits(_, b, x float64) betaResults {
	if x == 1 || x > 0 && b == inf {
		return betaResults{1}
	}
	return betaResults{0}
}

func betaUpperLimits(a, b, x float64) betaResults {
	return betaResults{1 - betaLowerLimits(a, b, x)[0]}
}

func betaFlatLimits(_, _, _ float64) betaResults { return betaResults{} }

// isPointMass reports whether all the mass is at one end.
func isPointMass(a, b float64) bool { return min(a, b) == 0 || max(a, b) == inf }

// As x → 0 the density is xᵃ⁻¹ (1 − (b − 1) x)/B(a, b), and 1/B is b at a = 1.
func betaDensityLimits(a, b, x float64) betaResults {
	switch {
	case isPointMass(a, b):
		return betaResults{}
	case x == 1:
		return betaResults{a * math.Pow(0, b-1)}
	}
	return betaResults{b * math.Pow(0, a-1)}
}

func betaDensityJacobianLimits(a, b, x float64) betaResults {
	switch {
	case isPointMass(a, b):
		return betaResults{}
	case x == 1:
		mirrored := betaDensityJacobianLimits(b, a, 0)
		return betaResults{mirrored[1], mirrored[0], -mirrored[2]}
	case a < 1:
		return betaResults{-inf, inf, -inf}
	case a == 1:
		return betaResults{-inf, 1, b * (1 - b)}
	case a <= 2:
		return betaResults{0, 0, b * (b + 1) * math.Pow(0, a-2)}
	}
	return betaResults{}
}

func betaInverseJacobianLimits(a, b, x float64) betaResults {
	if isPointMass(a, b) {
		return betaResults{x}
	}
	return betaResults{x, 0, 0, 1 / betaDensityLimits(a, b, x)[0]}
}

// begin sets x and y for those of the first n elements whose quantile is known, and marks the others as
// unconverged. If both shapes are huge, it accepts the first guess.
func (s *betaSearch) begin(n int) {
	vec.Leave()
	clear(s.unconverged[:n])
	for i := range n {
		x := nan
		switch a, b, p := s.a[i], s.b[i], s.p[i]; {
		case !inBetaDomain(a, b, p):
		case p == 0 || p == 1 || p == 0.5 && a == b:
			x = p
		case a == 0 || b == inf:
			x = 0
		case b == 0 || a == inf:
			x = 1
		case min(a, b) < hugeShape:
			s.unconverged[i] = 1
			continue
		default:
			continue
		}
		s.x[i], s.y[i] = x, 1-x
	}
}
