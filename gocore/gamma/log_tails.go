package gamma

import (
	"context"
	"math"

	"gophax/internal/vec"
)

// LogTail fills dst with ln P(a, x), or with ln Q(a, x) if upper is set. It stays finite where the tail
// itself underflows.
func LogTail[T Float](ctx context.Context, dst, a, x []T, upper bool) error {
	return evaluate(ctx, forTail(vec.Pick(logTailValue, logTailValueScalar), upper), Value, a, x, dst)
}

// LogTailJacobian fills da and dx with the derivatives of [LogTail]. Both are 0 where x is 0 or infinite.
func LogTailJacobian[T Float](ctx context.Context, da, dx, a, x []T, upper bool) error {
	return evaluate(ctx, forTail(vec.Pick(logTailJacobian, logTailJacobianScalar), upper), Value, a, x, da, dx)
}

// BetaLogTail is [LogTail] for the regularised incomplete beta function I(a, b, x), and for 1 − I(a, b, x).
func BetaLogTail[T Float](ctx context.Context, dst, a, b, x []T, upper bool) error {
	return evaluateBeta(ctx, forTail(vec.Pick(betaLogTail, betaLogTailScalar), upper), a, b, x, dst)
}

// BetaLogTailJacobian fills da, db and dx with the derivatives of [BetaLogTail]. All are 0 where x is 0 or 1.
func BetaLogTailJacobian[T Float](ctx context.Context, da, db, dx, a, b, x []T, upper bool) error {
	return evaluateBeta(ctx, forTail(vec.Pick(betaLogTailJacobian, betaLogTailJacobianScalar), upper), a, b, x, da, db, dx)
}

// BetaLogTailHessian fills daa, dab and dbb with the second derivatives of [BetaLogTail] by the shapes.
func BetaLogTailHessian[T Float](ctx context.Context, daa, dab, dbb, a, b, x []T, upper bool) error {
	return evaluateBeta(ctx, forTail(vec.Pick(betaLogTailHessian, betaLogTailHessianScalar), upper), a, b, x, daa, dab, dbb)
}

// forTail gives a kernel its second argument, which is 1 for the upper tail and 0 for the lower.
func forTail[S any](kernel func(s S, upper float64), upper bool) func(S) {
	if upper {
		return func(s S) { kernel(s, 1) }
	}
	return func(s S) { kernel(s, 0) }
}

// logTailLimit returns the logarithm of either tail, given a lower tail of 0, 1 or NaN.
func logTailLimit(lower, upper float64) float64 { return math.Log(math.Abs(upper - lower)) }
