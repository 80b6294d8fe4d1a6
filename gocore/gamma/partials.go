//go:build go1.27 && goexperiment.simd

package gamma

import (
	"simd"

	"gophax/internal/vmath"
)

func gradJacobian(s *sheet[float64]) {
	elasticityJets(s, func(w jet, a, x simd.Float64s) (da, dx, _ simd.Float64s) {
		g := gradJet(w, a, s.form)
		if s.form == Log {
			return g.d.Div(a), g.e.Div(a), a
		}
		return scaled64(g.d, x, a), g.e.Div(a), a
	})
	s.finish(flatLimits)
}

func gradHessian(s *sheet[float64]) {
	elasticityJets(s, func(w jet, a, x simd.Float64s) (daa, dax, dxx simd.Float64s) {
		g := gradJet(w, a, s.form)
		daa, dxx = g.dd.Add(g.dd), g.ee.Add(g.ee).Div(a)
		if s.form == Log {
			return daa.Div(a), g.de.Div(a), dxx
		}
		return scaled64(daa, x, a), g.de.Div(a), dxx.Div(x)
	})
	s.finish(flatLimits)
}

// gradJet turns W into the gradient, less a constant factor: 1/a for a Log, and x/a for a Value.
func gradJet(w jet, a simd.Float64s, form Form) jet {
	one := splat64(1)
	if form == Value {
		w = w.mul(jet{v: one, e: one})
	}
	// Divided by 1 + δ/a term by term, as 1/a may overflow where a term does not.
	w.d = w.d.Sub(w.v.Div(a))
	w.dd, w.de = w.dd.Sub(w.d.Div(a)), w.de.Sub(w.e.Div(a))
	return w
}

// elasticityJets is elasticity64 on jets, at a + δ and either x (1 + ε) or ln x + ε.
// It fills s.out with what pick makes of each W.
func elasticityJets(s *sheet[float64], pick func(w jet, a, x simd.Float64s) (_, _, _ simd.Float64s)) {
	one, half := splat64(1), splat64(0.5)
	growth, logGrowth := jet{v: one, e: one}, jet{e: one, ee: half.Neg()}
	if s.form == Log {
		growth.ee, logGrowth.ee = half, splat64(0)
	}
	classify64(s, false)
	for r := nearZero; r <= ridge; r++ {
		if !s.visit(r) {
			continue
		}
		p, gaps := &s.part, &s.found[0]
		gaps64(gaps, p, r, s.form)
		for i := 0; i < p.n; i += lanes64() {
			a, x := shapeAt64(&p.a, i), at64(&p.x, i)
			gap := digammaChange(a).sub(logGrowth).shift(at64(gaps, i))
			// A derivative converges more slowly than a value.
			var w jet
			switch r {
			case nearZero, below:
				w = seriesJet(a, growth.scale(x), gap, s.terms[r]*5/4)
			case corner, above:
				w = fractionJet(a, growth.scale(x), gap, s.terms[r]*2)
			case ridge:
				w = ridgeJet(a, logGrowth.sub(logChange(a)).shift(vmath.Log64(x.Div(a))))
			}
			first, second, third := pick(w, a, x)
			first.Store(s.found[0].from(i))
			second.Store(s.found[1].from(i))
			third.Store(s.found[2].from(i))
		}
		s.collect(3)
	}
}

// digammaChange returns ψ(a + δ + 1) − ψ(a + 1), by the formula of gap64.
func digammaChange(a simd.Float64s) jet {
	z := a.Add(splat64(digammaShift64 + 0.5))
	r := reciprocal(z).mul(reciprocal(z))
	sum := r.mul(r.poly(digammaSeries64))
	for k := digammaShift64; k > 0; k-- {
		sum = sum.sub(reciprocal(a.Add(splat64(float64(k)))))
	}
	sum.v = splat64(0)
	return sum.add(logChange(z))
}

func seriesJet(a simd.Float64s, x, gap jet, terms int) jet {
	one := splat64(1)
	s, t := jet{v: one}, jet{}
	for k := terms; k > 0; k-- {
		r := reciprocal(a.Add(splat64(float64(k))))
		q := x.mul(r)
		t = q.mul(t.add(r.mul(s)))
		s = q.mul(s).shift(one)
	}
	return s.mul(gap).add(t)
}

func fractionJet(a simd.Float64s, x, gap jet, depth int) jet {
	one := splat64(1)
	shape := jet{v: a, d: one}
	excess := x.sub(shape)
	f, fa := excess.shift(splat64(float64(2*depth+1))), jet{v: one.Neg()}
	for n := depth; n > 0; n-- {
		k := splat64(float64(n))
		q := shape.shift(k.Neg()).div(f).scale(k)
		fa = jet{v: k}.sub(q.mul(fa)).div(f).shift(one.Neg())
		f = excess.add(q).shift(k.Add(k).Sub(one))
	}
	return jet{v: one}.sub(shape.mul(gap.add(fa.div(f)))).div(f)
}

func ridgeJet(a simd.Float64s, u jet) (sum jet) {
	r := reciprocal(a)
	for k := len(gradientRows64) - 1; k >= 0; k-- {
		sum = sum.mul(r).add(u.poly(gradientRows64[k]))
	}
	return sum
}
