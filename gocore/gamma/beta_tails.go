//go:build go1.27 && goexperiment.simd

package gamma

import (
	"simd"

	"gophax/gocore/gamma/internal/block"
	"gophax/gocore/gamma/internal/tables"
	"gophax/internal/vmath"
)

// prepare is mirror for a block that lacks y.
func prepare(s *betaSheet) {
	for i := 0; i < s.n; i += lanes64() {
		splat64(1).Sub(at64(&s.x, i)).Store(s.y.From(i))
	}
	mirror(s)
}

// mirror applies mirrored to a block.
func mirror(s *betaSheet) {
	for i := 0; i < s.n; i += lanes64() {
		a, b, x, y, deficit, r, flip := mirrored(shapeAt64(&s.a, i), shapeAt64(&s.b, i), at64(&s.x, i), at64(&s.y, i))
		a.Store(s.a.From(i))
		b.Store(s.b.From(i))
		x.Store(s.x.From(i))
		y.Store(s.y.From(i))
		deficit.Store(s.deficit.From(i))
		r.Store(s.region.From(i))
		splat64(1).Masked(flip).Store(s.mirrored.From(i))
	}
	s.restart(s.n)
}

// mirrored returns a, b, x, y, λ and the region of a point or of its mirror image, and which it chose.
// It mirrors a point above the mean on the ridge, and elsewhere one above (a + 1)/(a + b + 2).
func mirrored(a, b, x, y simd.Float64s) (_, _, _, _, _, _ simd.Float64s, _ simd.Mask64s) {
	zero, one := simd.Float64s{}, splat64(1)
	// Shapes whose sum might overflow make a step, which their halves make too.
	scale := splat64(0x1p-30).IfElse(a.Greater(splat64(0x1p900)).And(b.Greater(splat64(0x1p900))), one)
	a, b = a.Mul(scale), b.Mul(scale)
	c, least := a.Add(b), a.Min(b)
	lost, low := least.Sub(c.Sub(a.Max(b))), x.Less(y)
	t := x.Neg().IfElse(low, y)
	deficit := lost.MulAdd(t, fusedMulAdd(c, t, a.IfElse(low, b.Neg())))

	nu := a.Max(b).Div(c).Mul(least)
	onRidge := nu.GreaterEqual(splat64(tables.BetaRidge)).And(deficit.Abs().LessEqual(nu.Mul(splat64(tables.BetaWidth))))
	inside := a.GreaterEqual(zero).And(b.GreaterEqual(zero)).And(c.Greater(zero)).And(c.LessEqual(splat64(maxFloat64))).
		And(x.Greater(zero)).And(y.Greater(zero))
	flip := deficit.Less(zero.IfElse(onRidge, x.Sub(y))).And(inside)
	a, b = b.IfElse(flip, a), a.IfElse(flip, b)
	r := tag64(nearZero).IfElse(a.Less(b.Min(splat64(0.5))), tag64(below))
	return a, b, y.IfElse(flip, x), x.IfElse(flip, y), deficit.Neg().IfElse(flip, deficit), tag64(ridge).IfElse(onRidge, r).Masked(inside), flip
}

// fusedMulAdd is MulAdd where the product must not be rounded, which command translate has to know.
func fusedMulAdd(x, y, z simd.Float64s) simd.Float64s { return x.MulAdd(y, z) }

func mirroredAt(s *betaSheet, i int) simd.Mask64s {
	return at64(&s.mirrored, i).Greater(simd.Float64s{})
}

// bothTails returns the tail factor · exp(exponent), and 1 less that. Only the series gives a tail next to 1.
func bothTails(exponent, factor simd.Float64s) (tail, other simd.Float64s) {
	one := splat64(1)
	exp, minusOne := vmath.ExpBoth64(exponent)
	tail = factor.Mul(exp).Masked(exp.Greater(simd.Float64s{}))
	return tail, minusOne.Abs().IfElse(factor.Equal(one), one.Sub(tail))
}

func betaLower(s *betaSheet) {
	pickBetaTail(s, simd.Float64s{})
	s.finish(betaLowerLimits)
}

func betaUpper(s *betaSheet) {
	pickBetaTail(s, splat64(1))
	s.finish(betaUpperLimits)
}

func pickBetaTail(s *betaSheet, upper simd.Float64s) {
	prepare(s)
	tailsPlain(s, plain{}, plain{})
	for i := 0; i < s.n; i += lanes64() {
		tail, other := bothTails(at64(&s.tail[exponentOf], i), at64(&s.tail[factorOf], i))
		tail.IfElse(at64(&s.mirrored, i).Equal(upper), other).Store(s.out[0].From(i))
	}
}

// byBoth returns the changes of a and b that make p the direction of a, and q that of b.
func byBoth() (da, db dual) { return dual{p: splat64(1)}, dual{q: splat64(1)} }

// tailHessians is tailsDual by both shapes. It also fills daa and dbb, as that does the column byPQ.
func tailHessians(s *betaSheet, daa, dbb *column) {
	twice := dual{p: splat64(1), q: splat64(1)}
	tailsDual(s, twice, dual{})
	block.Convert(daa[:s.n], s.tail[byPQ][:])
	tailsDual(s, dual{}, twice)
	block.Convert(dbb[:s.n], s.tail[byPQ][:])
	da, db := byBoth()
	tailsDual(s, da, db)
}

// storePair stores two derivatives that mirroring exchanges. It also negates them, unless they
// are of odd order in x.
func storePair(s *betaSheet, i int, byA, byB *column, a, b simd.Float64s, negate bool) {
	flip, fromA, fromB := mirroredAt(s, i), a, b
	if negate {
		fromA, fromB = a.Neg(), b.Neg()
	}
	fromB.IfElse(flip, a).Store(byA.From(i))
	fromA.IfElse(flip, b).Store(byB.From(i))
}

// storeNegated stores a derivative that mirroring negates.
func storeNegated(s *betaSheet, i int, out *column, value simd.Float64s) {
	value.Neg().IfElse(mirroredAt(s, i), value).Store(out.From(i))
}

func betaJacobian(s *betaSheet) {
	prepare(s)
	da, db := byBoth()
	tailsDual(s, da, db)
	for i := 0; i < s.n; i += lanes64() {
		exponent := at64(&s.tail[exponentOf], i)
		storePair(s, i, &s.out[0], &s.out[1], timesExp(at64(&s.tail[byP], i), exponent), timesExp(at64(&s.tail[byQ], i), exponent), true)
	}
	s.finish(betaFlatLimits)
}

func betaHessian(s *betaSheet) {
	prepare(s)
	tailHessians(s, &s.out[0], &s.out[2])
	for i := 0; i < s.n; i += lanes64() {
		exponent := at64(&s.tail[exponentOf], i)
		storePair(s, i, &s.out[0], &s.out[2], timesExp(at64(&s.out[0], i), exponent), timesExp(at64(&s.out[2], i), exponent), true)
		storeNegated(s, i, &s.out[1], timesExp(at64(&s.tail[byPQ], i), exponent))
	}
	s.finish(betaFlatLimits)
}

// logSpread returns ln(x y) at element i. The density is D/(x y).
func logSpread(s *betaSheet, i int) simd.Float64s {
	return vmath.Log64(at64(&s.x, i).Mul(at64(&s.y, i)))
}

// tilt returns (a − 1) y − (b − 1) x at element i, the slope of ln density by the log-odds.
func tilt(s *betaSheet, i int) simd.Float64s {
	one, x, y := splat64(1), at64(&s.x, i), at64(&s.y, i)
	direct := at64(&s.a, i).Sub(one).Mul(y).Sub(at64(&s.b, i).Sub(one).Mul(x))
	return at64(&s.deficit, i).Add(x.Sub(y)).IfElse(at64(&s.region, i).Equal(tag64(ridge)), direct)
}

func betaDensity(s *betaSheet) {
	prepare(s)
	frontsPlain(s, plain{}, plain{})
	for i := 0; i < s.n; i += lanes64() {
		timesExp(at64(&s.front[factorOf], i), at64(&s.front[exponentOf], i).Sub(logSpread(s, i))).Store(s.out[0].From(i))
	}
	s.finish(betaDensityLimits)
}

func betaDensityJacobian(s *betaSheet) {
	prepare(s)
	da, db := byBoth()
	frontsDual(s, da, db)
	for i := 0; i < s.n; i += lanes64() {
		log := logSpread(s, i)
		exponent := at64(&s.front[exponentOf], i).Sub(log)
		storePair(s, i, &s.out[0], &s.out[1], timesExp(at64(&s.front[byP], i), exponent), timesExp(at64(&s.front[byQ], i), exponent), false)
		storeNegated(s, i, &s.out[2], timesExp(at64(&s.front[factorOf], i).Mul(tilt(s, i)), exponent.Sub(log)))
	}
	s.finish(betaDensityJacobianLimits)
}
