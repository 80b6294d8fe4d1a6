//go:build go1.27 && goexperiment.simd

package gamma

import (
	"simd"

	"gophax/gocore/gamma/internal/block"
	"gophax/internal/vmath"
)

// In this file, I(a, b, x) is the regularised incomplete beta function, and y = 1 − x. The prefix
// D = xᵃ yᵇ/B(a, b) is the derivative of I by the log-odds t = ln(x/y). A point is mirrored if (a, b, x, y)
// has been replaced by (b, a, y, x), for the reason that [betaWorkspace] gives.

const (
	// maxBetaSteps bounds the search. It usually takes two to four steps, and bisection needs fewer than
	// this.
	maxBetaSteps = 100
	// Where the log-odds ln(x/y) is beyond ±oddsLimit, the lesser of x and y is subnormal.
	oddsLimit = 708
)

// The columns of betaSearch.iterate: ln p, ln(1 − p), the current log-odds, and a bracket of the root.
const logLower, logUpper, logOdds, floor, ceiling = 0, 1, 2, 3, 4

// betaInverse fills s.out[0] with the x at which I(a, b, x) = p, where s.x holds p, and
// s.out[1] with y. It leaves (a, b, x, y) in s.search.
//
// It searches in the log-odds, in which the logarithm of either tail is concave. Elements leave
// the search as they converge.
func betaInverse(s *betaWorkspace) {
	n, state := s.n, &s.search
	block.Convert(state.a[:n], s.a[:])
	block.Convert(state.b[:n], s.b[:])
	block.Convert(state.p[:n], s.x[:])
	guessBetaQuantiles(state, n)
	state.begin(n)
	active, iterate := &state.active, s.out[:len(state.iterate)]
	for step := 0; step < maxBetaSteps && block.Choose(active, &state.unconverged, 1, n) > 0; step++ {
		s.n = active.Count
		block.Pack(&s.a, &state.a, active)
		block.Pack(&s.b, &state.b, active)
		block.Pack(&s.x, &state.x, active)
		block.Pack(&s.y, &state.y, active)
		for k := range iterate {
			block.Pack(&iterate[k], &state.iterate[k], active)
		}
		mirror(s)
		tailsPrimal(s, primal{}, primal{})
		prefixesPrimal(s, primal{}, primal{})
		takeBetaStep(s, &s.out[len(iterate)])
		block.Unpack(&state.x, &s.x, active)
		block.Unpack(&state.y, &s.y, active)
		block.Unpack(&state.unconverged, &s.out[len(iterate)], active)
		for k := logOdds; k <= ceiling; k++ {
			block.Unpack(&state.iterate[k], &iterate[k], active)
		}
	}
	s.n = n
	block.Convert(s.out[0][:n], state.x[:])
	block.Convert(s.out[1][:n], state.y[:])
}

// guessBetaQuantiles starts from Cornish and Fisher's expansion of the log-odds, limited to within 2 of
// ln(a/b). It treats a shape below 1 as 1.
func guessBetaQuantiles(state *betaSearch, n int) {
	one, limit := splat64(1), splat64(2)
	for i := 0; i < n; i += lanes64() {
		p := at64(&state.p, i)
		q := one.Sub(p)
		upper := p.Greater(q)
		lesser := q.IfElse(upper, p)
		logLesser, logGreater := vmath.Log64(lesser), vmath.LogNear64(one.Sub(lesser), lesser.Neg())
		logGreater.IfElse(upper, logLesser).Store(state.iterate[logLower].From(i))
		logLesser.IfElse(upper, logGreater).Store(state.iterate[logUpper].From(i))

		a, b, z := at64(&state.a, i).Max(one), at64(&state.b, i).Max(one), normalQuantile(logLesser, upper)
		rA, rB := one.Div(a), one.Div(b)
		skew := z.MulAdd(z, limit).Mul(splat64(1.0 / 6)).Mul(rB.Sub(rA))
		// Only the ratio of a to b matters here. Dividing both by 8 keeps the sum in shiftLogOdds finite.
		x, y := shiftLogOdds(a.Mul(splat64(0.125)), b.Mul(splat64(0.125)), rA.Add(rB).Sqrt().MulAdd(z, skew).Min(limit).Max(limit.Neg()))
		x.Store(state.x.From(i))
		y.Store(state.y.From(i))
		vmath.Log64(x).Sub(vmath.Log64(y)).Store(state.iterate[logOdds].From(i))
		splat64(-maxFloat64).Store(state.iterate[floor].From(i))
		splat64(maxFloat64).Store(state.iterate[ceiling].From(i))
	}
}

// shiftLogOdds adds a step, of at most twice oddsLimit, to ln(x/y). The new x and y sum to 1.
func shiftLogOdds(x, y, step simd.Float64s) (_, _ simd.Float64s) {
	root := vmath.Exp64(step.Mul(splat64(0.5)))
	x, y = x.Mul(root), y.Div(root)
	return x.Div(x.Add(y)), y.Div(x.Add(y))
}

// takeBetaStep updates s.x, s.y and the iterate, which is in s.out, and undoes the mirroring of x and y.
// It fills unconverged with 1 where another step is needed, and else with 0.
func takeBetaStep(s *betaWorkspace, unconverged *column) {
	zero, one, limit := simd.Float64s{}, splat64(1), splat64(oddsLimit)
	for i := 0; i < s.n; i += lanes64() {
		step, scale := betaStep(s, i)
		flip := mirroredAt(s, i)
		step = step.Neg().IfElse(flip, step)
		open := step.Abs().Mul(scale).Greater(splat64(s.step)).And(step.Abs().Greater(splat64(0x1p-50)))

		// A step that would leave the bracket is replaced by bisection.
		t, up := at64(&s.out[logOdds], i), step.Greater(zero)
		low, high := t.IfElse(up, at64(&s.out[floor], i)), at64(&s.out[ceiling], i).IfElse(up, t)
		middle := low.Max(limit.Neg()).Add(high.Min(limit)).Mul(splat64(0.5)).Sub(t)
		outside := step.LessEqual(low.Sub(t)).Or(step.GreaterEqual(high.Sub(t))).And(open)
		step = middle.IfElse(outside, step)
		open = open.And(step.Abs().Greater(splat64(0x1p-50)))

		// A step past ±oddsLimit stops there, and the next step is the last.
		bound := limit.IfElse(up, limit.Neg())
		room := bound.Sub(t).Mul(bound).Div(limit)
		open = open.And(room.Greater(splat64(1e-6)))
		step = bound.Sub(t).IfElse(step.Abs().Greater(room).And(open), step)

		x, y := at64(&s.x, i), at64(&s.y, i)
		x, y = shiftLogOdds(y.IfElse(flip, x), x.IfElse(flip, y), step)
		x.Store(s.x.From(i))
		y.Store(s.y.From(i))
		t.Add(step).Store(s.out[logOdds].From(i))
		low.Store(s.out[floor].From(i))
		high.Store(s.out[ceiling].From(i))
		one.Masked(open).Store(unconverged.From(i))
	}
}

// betaStep returns a step in the log-odds towards the root, for element i of a mirrored block. It also
// returns a scale: the model below is accurate for steps that are much shorter than 1/scale.
//
// The step solves a model of g, the logarithm of a tail, as a function of the log-odds t: a constant
// plus a multiple of exp(κ t), with κ = g″/g′. Its error is of third order, and it is exact far out in
// either tail. The model is sure to have a root if the tail is above its target. So the step uses whichever
// tail is above its target, except that it always uses the lower tail if that is at most 1e-3.
func betaStep(s *betaWorkspace, i int) (step, scale simd.Float64s) {
	zero, one, flip := simd.Float64s{}, splat64(1), mirroredAt(s, i)
	lower, upper := at64(&s.out[logLower], i), at64(&s.out[logUpper], i)
	exponent, factor := at64(&s.tail[exponentOf], i), at64(&s.tail[factorOf], i)
	tail, other := bothTails(at64(&s.tail[exponentOf], i), at64(&s.tail[factorOf], i))
	residual := upper.IfElse(flip, lower).Sub(vmath.Log64(factor).Add(exponent))
	up := residual.Greater(zero)
	byOther := up.And(tail.Greater(splat64(1e-3)))
	residual = lower.IfElse(flip, upper).Sub(vmath.Log64(other)).IfElse(byOther, residual)
	slope := timesExp(at64(&s.prefix[factorOf], i).Div(other.Neg().IfElse(byOther, factor)),
		at64(&s.prefix[exponentOf], i).Sub(zero.IfElse(byOther, exponent)))

	newton, kappa := atMost(residual.Div(slope).Abs(), 1e100), at64(&s.deficit, i).Sub(slope)
	u := atMost(kappa.Abs().Mul(newton), 1e300)
	u = atMost(u, 0.5).Neg().IfElse(up.And(tail.LessEqual(splat64(1e-3))), u)
	step = newton.Mul(vmath.LogNear64(one.Add(u), u).Div(u).IfElse(u.Abs().Greater(splat64(1e-100)), one))
	step = atMost(step, 2*oddsLimit).Masked(residual.Abs().Greater(zero))

	c := at64(&s.a, i).Add(at64(&s.b, i))
	scale = atMost(c.Mul(at64(&s.x, i)).MulAdd(at64(&s.y, i), slope.Mul(kappa).Abs()), 1e300).Add(one).Sqrt()
	return step.IfElse(up, step.Neg()), scale.Add(scale)
}

// atMost returns the lesser of x and the limit, or the limit if x is NaN.
func atMost(x simd.Float64s, limit float64) simd.Float64s {
	return x.IfElse(x.Less(splat64(limit)), splat64(limit))
}

// moveToQuantiles runs betaInverse, and then loads the quantiles that it found as the block's points.
func moveToQuantiles(s *betaWorkspace) {
	betaInverse(s)
	block.Convert(s.a[:s.n], s.search.a[:])
	block.Convert(s.b[:s.n], s.search.b[:])
	block.Convert(s.x[:s.n], s.search.x[:])
	block.Convert(s.y[:s.n], s.search.y[:])
	mirror(s)
}

// overPrefix returns −exp(the exponent of s.tail − that of s.prefix) at element i. Multiplying by it turns
// a ratio of their factors into a derivative of I divided by −D.
func overPrefix(s *betaWorkspace, i int) simd.Float64s {
	return vmath.Exp64(at64(&s.tail[exponentOf], i).Sub(at64(&s.prefix[exponentOf], i))).Neg()
}

// betaInverseJacobian fills s.out with the quantile x, and its derivatives by a, b and p.
//
// With t the log-odds, I(a, b, t) = p gives tₐ = −Iₐ/D and tₚ = 1/D, and dx = x y dt.
func betaInverseJacobian(s *betaWorkspace) {
	moveToQuantiles(s)
	da, db := shapeDirections()
	tailsDual(s, da, db)
	prefixesPrimal(s, primal{}, primal{})
	for i := 0; i < s.n; i += lanes64() {
		xy, prefix, scale := at64(&s.x, i).Mul(at64(&s.y, i)), at64(&s.prefix[factorOf], i), overPrefix(s, i)
		ta, tb := at64(&s.tail[byP], i).Div(prefix).Mul(scale), at64(&s.tail[byQ], i).Div(prefix).Mul(scale)
		undo := at64(&s.scale, i)
		storePair(s, i, &s.out[1], &s.out[2], ta.Mul(xy).Mul(undo), tb.Mul(xy).Mul(undo), true)
		timesExp(undo.Sqrt().Div(prefix), logXY(s, i).Sub(at64(&s.prefix[exponentOf], i))).Store(s.out[3].From(i))
	}
	s.fillBoundary(betaInverseJacobianLimits)
}

// betaInverseHessian fills s.out with the quantile's second derivatives by aa, ab, ap, bb, bp and pp.
//
// Differentiating again gives, for i and j among a, b and p, and with m the logOddsScore,
//
//	xᵢⱼ = −x y ((Iᵢⱼ + Dᵢ tⱼ + Dⱼ tᵢ)/D + m tᵢ tⱼ).
func betaInverseHessian(s *betaWorkspace) {
	moveToQuantiles(s)
	tailHessians(s, &s.out[0], &s.out[3])
	da, db := shapeDirections()
	prefixesDual(s, da, db)
	for i := 0; i < s.n; i += lanes64() {
		xy, prefix, scale := at64(&s.x, i).Mul(at64(&s.y, i)), at64(&s.prefix[factorOf], i), overPrefix(s, i)
		ta, tb := at64(&s.tail[byP], i).Div(prefix).Mul(scale), at64(&s.tail[byQ], i).Div(prefix).Mul(scale)
		scoreA, scoreB, m := at64(&s.prefix[byP], i).Div(prefix), at64(&s.prefix[byQ], i).Div(prefix), logOddsScore(s, i)
		// These are the total derivatives of ln density by each shape, as the quantile moves with it.
		alongA, alongB := m.MulAdd(ta, scoreA), m.MulAdd(tb, scoreB)
		aa := at64(&s.out[0], i).Div(prefix).Mul(scale).Sub(ta.Mul(alongA.Add(scoreA)))
		bb := at64(&s.out[3], i).Div(prefix).Mul(scale).Sub(tb.Mul(alongB.Add(scoreB)))
		ab := at64(&s.tail[byPQ], i).Div(prefix).Mul(scale).Sub(ta.MulAdd(alongB, tb.Mul(scoreA)))
		storePair(s, i, &s.out[0], &s.out[3], aa.Mul(xy), bb.Mul(xy), true)
		storeNegated(s, i, &s.out[1], ab.Mul(xy))

		exponent := at64(&s.prefix[exponentOf], i)
		log := logXY(s, i).Sub(exponent)
		storePair(s, i, &s.out[2], &s.out[4], timesExp(alongA.Div(prefix).Neg(), log), timesExp(alongB.Div(prefix).Neg(), log), false)
		storeNegated(s, i, &s.out[5], timesExp(m.Mul(at64(&s.scale, i)).Div(prefix).Div(prefix).Neg(), log.Sub(exponent)))
	}
	s.fillBoundary(betaFlatLimits)
}
