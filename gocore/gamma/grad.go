package gamma

import (
	"context"

	"gophax/internal/vec"
)

// Grad fills dst with the implicit gradient of a gamma variate x of shape a: dx/da at a fixed quantile
// (Figurnov, Mohamed and Mnih, "Implicit reparameterization gradients", 2018). If the form is [Log], x
// holds ln x, and dst gets d(ln x)/da.
//
// Wherever the result is a normal number, its relative error is at most 2e-6 in float32
// and 1e-13 in float64. It is NaN where a is negative. In the form [Value], it is 0 at
// x = 0 and NaN for x < 0.
func Grad[T Float](ctx context.Context, dst, a, x []T, form Form) error {
	if _, ok := any(dst).([]float32); ok {
		return evaluate(ctx, vec.Pick(grad32, grad32Scalar), form, a, x, dst)
	}
	return evaluate(ctx, vec.Pick(grad64, grad64Scalar), form, a, x, dst)
}

// GradJacobian fills da and dx with the derivatives of [Grad] by its two arguments.
// In the form [Value], both are 0 at x = 0, which stands for a variate that has underflowed.
func GradJacobian[T Float](ctx context.Context, da, dx, a, x []T, form Form) error {
	return evaluate(ctx, vec.Pick(gradJacobian, gradJacobianScalar), form, a, x, da, dx)
}

// GradHessian is [GradJacobian] for the second derivatives.
func GradHessian[T Float](ctx context.Context, daa, dax, dxx, a, x []T, form Form) error {
	return evaluate(ctx, vec.Pick(gradHessian, gradHessianScalar), form, a, x, daa, dax, dxx)
}

// gradLimits gives the [limits] of Grad, which are its results on the boundary of the domain.
func gradLimits(_, x float64) [4]float64 {
	if x == inf {
		return [4]float64{inf}
	}
	return [4]float64{}
}

func flatLimits(_, _ float64) [4]float64 { return [4]float64{} }
