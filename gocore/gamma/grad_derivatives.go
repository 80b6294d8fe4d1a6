//go:build go1.27 && goexperiment.simd

package gamma

import (
	"simd"

	"gophax/gocore/gamma/internal/block"
	"gophax/gocore/gamma/internal/tables"
	"gophax/internal/vmath"
)

// A direction is a variable by which a dual is differentiated.
type direction int

const (
	byShape   direction = iota // δ, in a + δ
	byVariate                  // ε, in x (1 + ε) or in ln x + ε
)

func gradJacobian(s *workspace[float64]) {
	elasticityDuals(s, byShape, byVariate, s.out[:2], func(w dual, a, x simd.Float64s) (da, dx simd.Float64s) {
		g := gradDual(w, a, byShape, byVariate, s.form)
		return unscale(g.p, a, x, 0, s.form), unscale(g.q, a, x, 1, s.form)
	})
	s.fillBoundary(flatLimits)
}

func gradHessian(s *workspace[float64]) {
	for times, by := range [][2]direction{{byShape, byShape}, {byShape, byVariate}, {byVariate, byVariate}} {
		elasticityDuals(s, by[0], by[1], s.out[times:times+1], func(w dual, a, x simd.Float64s) (_, _ simd.Float64s) {
			return unscale(gradDual(w, a, by[0], by[1], s.form).pq, a, x, times, s.form), a
		})
	}
	s.fillBoundary(flatLimits)
}

// gradDual turns the elasticity W = d(ln x)/d(ln a) into the gradient, which is W/a in the form Log and W x/a
// in the form Value. It differentiates the factor 1/a or x/a, but leaves unscale to apply the factor's value.
func gradDual(w dual, a simd.Float64s, p, q direction, form Form) dual {
	if form == Value {
		w = w.mul(unitChange(byVariate, p, q).shift(splat64(1)))
	}
	// This divides by 1 + δ/a one part at a time, since 1/a may overflow where no part does.
	if q == byShape {
		w.q = w.q.Sub(w.v.Div(a))
	}
	if p == byShape {
		w.p, w.pq = w.p.Sub(w.v.Div(a)), w.pq.Sub(w.q.Div(a))
	}
	if q == byShape {
		w.pq = w.pq.Sub(w.p.Div(a))
	}
	return w
}

// unscale turns a part of gradDual's result into a derivative of the gradient. The part has been
// differentiated by the variate the given number of times.
func unscale(part, a, x simd.Float64s, times int, form Form) simd.Float64s {
	switch {
	case form == Log || times == 1:
		return part.Div(a)
	case times == 0:
		return timesRatio64(part, x, a)
	}
	return part.Div(a).Div(x)
}

// unitChange returns δ or ε, as a dual in the directions p and q.
func unitChange(change, p, q direction) (d dual) {
	if p == change {
		d.p = splat64(1)
	}
	if q == change {
		d.q = splat64(1)
	}
	return d
}

// elasticityDuals is elasticity64 on duals in the directions p and q. It fills one or two
// columns with the results of pick for each elasticity W.
func elasticityDuals(
	s *workspace[float64], p, q direction, out []block.Column[float64], pick func(w dual, a, x simd.Float64s) (_, _ simd.Float64s),
) {
	delta, logGrowth := unitChange(byShape, p, q), unitChange(byVariate, p, q)
	growth := logGrowth.shift(splat64(1))
	if s.form == Log {
		growth.pq = growth.p.Mul(growth.q)
	} else {
		logGrowth = growth.logChange()
	}
	classify64(s, false)
	for r := nearZero; r <= transition; r++ {
		if !s.packRegion(r) {
			continue
		}
		part, gaps := &s.part, &s.partOut[2]
		digammaGaps64(gaps, part, r, s.form)
		for i := 0; i < part.n; i += lanes64() {
			a, x := delta.shift(shapeAt64(&part.a, i)), growth.scale(at64(&part.x, i))
			var w dual
			if r == transition {
				w = expansionDual(a, logGrowth.sub(a.logChange()).shift(vmath.Log64(x.v.Div(a.v))))
			} else if gap := digammaChange(a).sub(logGrowth).shift(at64(gaps, i)); r <= below {
				w = seriesDual(a, x, gap, s.terms[r]*5/4) // a derivative converges more slowly than a value
			} else {
				w = fractionDual(a, x, gap, s.terms[r]*2)
			}
			first, second := pick(w, a.v, x.v)
			first.Store(s.partOut[0].From(i))
			second.Store(s.partOut[1].From(i))
		}
		s.unpackRegion(out)
	}
}

// digammaChange returns the derivatives of ψ(a + 1), with a value of 0, by the formula of digamma64.
func digammaChange(a dual) dual {
	z := a.shift(splat64(tables.DigammaShift64 + 0.5))
	r := z.reciprocal()
	r = r.mul(r)
	sum := r.mul(r.poly(tables.DigammaSeries64))
	for k := tables.DigammaShift64; k > 0; k-- {
		sum = sum.sub(a.shift(integer64(k)).reciprocal())
	}
	sum.v = simd.Float64s{}
	return sum.add(z.logChange())
}

// seriesDual, fractionDual and expansionDual are the three formulas for W that [elasticity32] gives.
func seriesDual(a, x, gap dual, terms int) dual {
	one := splat64(1)
	s, t := dual{v: one}, dual{}
	for k := terms; k > 0; k-- {
		r := a.shift(integer64(k)).reciprocal()
		q := x.mul(r)
		t = q.mul(t.add(r.mul(s)))
		s = q.mul(s).shift(one)
	}
	return s.mul(gap).add(t)
}

func fractionDual(a, x, gap dual, depth int) dual {
	one, k, excess := splat64(1), splat64(float64(depth)), x.sub(a)
	f, fa := excess.shift(k.Add(k).Add(one)), dual{v: one.Neg()}
	for n := depth; n > 0; n-- {
		q := a.shift(k.Neg()).div(f).scale(k)
		fa = dual{v: k}.sub(q.mul(fa)).div(f).shift(one.Neg())
		f = excess.add(q).shift(k.Add(k).Sub(one))
		k = k.Sub(one)
	}
	return dual{v: one}.sub(a.mul(gap.add(fa.div(f)))).div(f)
}

func expansionDual(a, u dual) (sum dual) {
	r := a.reciprocal()
	for k := len(tables.GradientRows64) - 1; k >= 0; k-- {
		sum = sum.mul(r).add(u.poly(tables.GradientRows64[k]))
	}
	return sum
}
