//go:build go1.27 && goexperiment.simd

package gamma

import (
	"simd"

	"gophax/gocore/gamma/internal/block"
	"gophax/gocore/gamma/internal/tables"
	"gophax/internal/vmath"
)

// mirrorFromX fills in y = 1 − x, and then mirrors the block.
func mirrorFromX(s *betaWorkspace) {
	for i := 0; i < s.n; i += lanes64() {
		splat64(1).Sub(at64(&s.x, i)).Store(s.y.From(i))
	}
	mirror(s)
}

// mirror calls the function mirrored on every point of a block, and stores the results in s.
func mirror(s *betaWorkspace) {
	for i := 0; i < s.n; i += lanes64() {
		a, b, x, y, deficit, r, scale, flip := mirrored(shapeAt64(&s.a, i), shapeAt64(&s.b, i), at64(&s.x, i), at64(&s.y, i))
		a.Store(s.a.From(i))
		b.Store(s.b.From(i))
		x.Store(s.x.From(i))
		y.Store(s.y.From(i))
		deficit.Store(s.deficit.From(i))
		r.Store(s.region.From(i))
		scale.Store(s.scale.From(i))
		splat64(1).Masked(flip).Store(s.mirrored.From(i))
	}
	s.beginRegions(s.n)
}

// mirrored replaces (a, b, x, y) by (b, a, y, x) if x is above the mean in the transition region, or above
// (a + 1)/(a + b + 2) elsewhere. It returns the new a, b, x and y, their deficit λ = a y − b x, their region,
// a scale, and whether they were replaced. λ is corrected for the rounding error of a + b. A point on the edge of
// the domain or outside it is never replaced, and gets the region 0, which is [boundary].
//
// The returned shapes have been multiplied by the scale. It is 1, unless they are finite but their sum overflows.
// Then it is 1/16, which also keeps their reciprocals normal, as XLA needs. For such huge shapes I is a step at the
// mean, which scaling does not change. Its derivatives and its logarithm do change, and [unscaled] corrects them.
func mirrored(a, b, x, y simd.Float64s) (_, _, _, _, _, _, _ simd.Float64s, _ simd.Mask64s) {
	zero, one := simd.Float64s{}, splat64(1)
	scale := splat64(1.0/16).IfElse(a.Add(b).Greater(splat64(maxFloat64)).And(a.Min(b).Greater(splat64(0x1p900))), one)
	a, b = a.Mul(scale), b.Mul(scale)
	c, least := a.Add(b), a.Min(b)
	lost, low := least.Sub(c.Sub(a.Max(b))), x.Less(y)
	t := x.Neg().IfElse(low, y)
	deficit := lost.MulAdd(t, fusedMulAdd(c, t, a.IfElse(low, b.Neg())))

	nu := a.Max(b).Div(c).Mul(least)
	inTransition := nu.GreaterEqual(splat64(tables.BetaTransition)).And(deficit.Abs().LessEqual(nu.Mul(splat64(tables.BetaWidth))))
	inside := a.GreaterEqual(zero).And(b.GreaterEqual(zero)).And(c.Greater(zero)).And(c.LessEqual(splat64(maxFloat64))).
		And(x.Greater(zero)).And(y.Greater(zero))
	flip := deficit.Less(zero.IfElse(inTransition, x.Sub(y))).And(inside)
	a, b = b.IfElse(flip, a), a.IfElse(flip, b)
	r := tag64(nearZero).IfElse(a.Less(b.Min(splat64(0.5))), tag64(below))
	return a, b, y.IfElse(flip, x), x.IfElse(flip, y), deficit.Neg().IfElse(flip, deficit), tag64(transition).IfElse(inTransition, r).Masked(inside), scale, flip
}

// unscaled returns the factors that undo the scale of element i in a derivative by x, and in one by a shape.
// Both are 1 if the shapes were not scaled. For shapes that were, the density at the mean grows as their square
// root, which gives the factor 4. Anywhere else the density underflows, and the logarithm of the lesser tail is
// proportional to the shapes, which gives the factor 16.
func unscaled(s *betaWorkspace, i int) (byX, byShape simd.Float64s) {
	zero, one := simd.Float64s{}, splat64(1)
	scale := at64(&s.scale, i)
	byX = splat64(4).IfElse(at64(&s.deficit, i).Equal(zero), splat64(16)).IfElse(scale.Less(one), one)
	return byX, byX.Mul(scale)
}

// fusedMulAdd is MulAdd. The name tells command translate that the product must not be rounded.
func fusedMulAdd(x, y, z simd.Float64s) simd.Float64s { return x.MulAdd(y, z) }

func mirroredAt(s *betaWorkspace, i int) simd.Mask64s {
	return at64(&s.mirrored, i).Greater(simd.Float64s{})
}

// bothTails returns tail = factor · exp(exponent), and its complement. A tail next to 1 comes only
// from the series, whose factor is 1, so its complement is found accurately as −expm1(exponent).
func bothTails(exponent, factor simd.Float64s) (tail, other simd.Float64s) {
	one := splat64(1)
	exp, minusOne := vmath.ExpBoth64(exponent)
	tail = factor.Mul(exp).Masked(exp.Greater(simd.Float64s{}))
	return tail, minusOne.Abs().IfElse(factor.Equal(one), one.Sub(tail))
}

func betaLower(s *betaWorkspace) {
	pickBetaTail(s, simd.Float64s{})
	s.fillBoundary(betaLowerLimits)
}

func betaUpper(s *betaWorkspace) {
	pickBetaTail(s, splat64(1))
	s.fillBoundary(betaUpperLimits)
}

// pickBetaTail fills s.out[0] with I if upper is 0, and with 1 − I if it is 1.
func pickBetaTail(s *betaWorkspace, upper simd.Float64s) {
	mirrorFromX(s)
	tailsPrimal(s, primal{}, primal{})
	for i := 0; i < s.n; i += lanes64() {
		tail, other := bothTails(at64(&s.tail[exponentOf], i), at64(&s.tail[factorOf], i))
		tail.IfElse(at64(&s.mirrored, i).Equal(upper), other).Store(s.out[0].From(i))
	}
}

// shapeDirections returns the tangents for which a dual's p is its derivative by a, and its q that by b.
func shapeDirections() (da, db dual) { return dual{p: splat64(1)}, dual{q: splat64(1)} }

// tailHessians fills s.tail with I, its derivatives by a and b, and the mixed one. It fills daa and dbb
// with the other second derivatives, as multiples of the same exponential.
func tailHessians(s *betaWorkspace, daa, dbb *column) {
	twice := dual{p: splat64(1), q: splat64(1)}
	tailsDual(s, twice, dual{})
	block.Convert(daa[:s.n], s.tail[byPQ][:])
	tailsDual(s, dual{}, twice)
	block.Convert(dbb[:s.n], s.tail[byPQ][:])
	da, db := shapeDirections()
	tailsDual(s, da, db)
}

// storePair stores the derivatives by a and by b, and exchanges them where the point was mirrored.
// If negate is set, it negates them there too, as the derivatives of I or of a quantile need.
func storePair(s *betaWorkspace, i int, byA, byB *column, a, b simd.Float64s, negate bool) {
	flip, fromA, fromB := mirroredAt(s, i), a, b
	if negate {
		fromA, fromB = a.Neg(), b.Neg()
	}
	fromB.IfElse(flip, a).Store(byA.From(i))
	fromA.IfElse(flip, b).Store(byB.From(i))
}

// storeNegated stores a derivative that mirroring negates.
func storeNegated(s *betaWorkspace, i int, out *column, value simd.Float64s) {
	value.Neg().IfElse(mirroredAt(s, i), value).Store(out.From(i))
}

func betaJacobian(s *betaWorkspace) {
	mirrorFromX(s)
	da, db := shapeDirections()
	tailsDual(s, da, db)
	for i := 0; i < s.n; i += lanes64() {
		exponent := at64(&s.tail[exponentOf], i)
		_, undo := unscaled(s, i)
		storePair(s, i, &s.out[0], &s.out[1], timesExp(at64(&s.tail[byP], i), exponent).Mul(undo), timesExp(at64(&s.tail[byQ], i), exponent).Mul(undo), true)
	}
	s.fillBoundary(betaFlatLimits)
}

func betaHessian(s *betaWorkspace) {
	mirrorFromX(s)
	tailHessians(s, &s.out[0], &s.out[2])
	for i := 0; i < s.n; i += lanes64() {
		exponent := at64(&s.tail[exponentOf], i)
		storePair(s, i, &s.out[0], &s.out[2], timesExp(at64(&s.out[0], i), exponent), timesExp(at64(&s.out[2], i), exponent), true)
		storeNegated(s, i, &s.out[1], timesExp(at64(&s.tail[byPQ], i), exponent))
	}
	s.fillBoundary(betaFlatLimits)
}

// logXY returns ln(x y) at element i. The density is D/(x y).
func logXY(s *betaWorkspace, i int) simd.Float64s {
	return vmath.Log64(at64(&s.x, i).Mul(at64(&s.y, i)))
}

// logOddsScore returns (a − 1) y − (b − 1) x at element i, the slope of ln density by the log-odds.
func logOddsScore(s *betaWorkspace, i int) simd.Float64s {
	one, x, y := splat64(1), at64(&s.x, i), at64(&s.y, i)
	direct := at64(&s.a, i).Sub(one).Mul(y).Sub(at64(&s.b, i).Sub(one).Mul(x))
	return at64(&s.deficit, i).Add(x.Sub(y)).IfElse(at64(&s.region, i).Equal(tag64(transition)), direct)
}

func betaDensity(s *betaWorkspace) {
	mirrorFromX(s)
	prefixesPrimal(s, primal{}, primal{})
	for i := 0; i < s.n; i += lanes64() {
		undo, _ := unscaled(s, i)
		timesExp(at64(&s.prefix[factorOf], i), at64(&s.prefix[exponentOf], i).Sub(logXY(s, i))).Mul(undo).Store(s.out[0].From(i))
	}
	s.fillBoundary(betaDensityLimits)
}

func betaDensityJacobian(s *betaWorkspace) {
	mirrorFromX(s)
	da, db := shapeDirections()
	prefixesDual(s, da, db)
	for i := 0; i < s.n; i += lanes64() {
		log := logXY(s, i)
		exponent := at64(&s.prefix[exponentOf], i).Sub(log)
		undoX, undo := unscaled(s, i)
		storePair(s, i, &s.out[0], &s.out[1], timesExp(at64(&s.prefix[byP], i), exponent).Mul(undo), timesExp(at64(&s.prefix[byQ], i), exponent).Mul(undo), false)
		storeNegated(s, i, &s.out[2], timesExp(at64(&s.prefix[factorOf], i).Mul(logOddsScore(s, i)), exponent.Sub(log)).Mul(undoX))
	}
	s.fillBoundary(betaDensityJacobianLimits)
}
