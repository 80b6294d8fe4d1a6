//go:build go1.27 && goexperiment.simd

package gamma

import (
	"simd"

	"gophax/gocore/gamma/internal/block"
	"gophax/gocore/gamma/internal/tables"
	"gophax/internal/vmath"
)

// grad32 fills s.out[0] with dx/da, or with d(ln x)/da if it is given ln x.
func grad32(s *workspace[float32]) {
	classify32(s, true)
	elasticity32(s)
	for i := 0; i < s.n; i += lanes32() {
		gradFromElasticity32(at32(&s.out[0], i), shapeAt32(&s.a, i), at32(&s.x, i), s.form).Store(s.out[0].From(i))
	}
	s.fillBoundary(gradLimits)
}

func gradFromElasticity32(w, a, x simd.Float32s, form Form) simd.Float32s {
	if form == Log {
		return w.Div(a)
	}
	return timesRatio32(w, x, a).Masked(x.Greater(simd.Float32s{}))
}

// timesRatio32 returns w x/a, with no underflow or overflow on the way to a normal result.
func timesRatio32(w, x, a simd.Float32s) simd.Float32s {
	small := x.Less(splat32(minNormal32 * 0x1p24))
	up, down := splat32(0x1p60).IfElse(small, splat32(0.5)), splat32(0x1p-60).IfElse(small, splat32(2))
	return x.Mul(up).Mul(w).Div(a).Mul(down)
}

// elasticity32 fills s.out[0], for a classified block, with the elasticity W = d(ln x)/d(ln a) at a
// fixed quantile. Unlike dx/da it is smooth at a = 0. In W = −(a/x) (∂P/∂a)/(∂P/∂x) the density cancels,
// and with it all risk of overflow. With gap = ψ(a + 1) − ln x, what is left is
//
//	W = S gap + T                          with the S and T of series32,
//	W = (1 − a (gap + (∂f/∂a)/f))/f        with the continued fraction f of fraction32,
//	W ~ Σ Hₖ(ln(x/a))/aᵏ                   in the transition region, with the H of gammatab.Gradient.
func elasticity32(s *workspace[float32]) {
	// The rarest regions come last, since the search for members stops once all elements are found.
	for _, r := range [...]region{nearZero, transition, corner, below, above} {
		if !s.packRegion(r) {
			continue
		}
		switch r {
		case nearZero, below:
			seriesElasticity32(s, r)
		case corner, above:
			fractionElasticity32(s, r)
		case transition:
			expansion32(s, tables.GradientRows32)
		}
		s.unpackRegion(s.out[:1])
	}
}

func seriesElasticity32(s *workspace[float32], r region) {
	p, w, gap, t := &s.part, &s.partOut[0], &s.partOut[1], &s.partOut[2]
	digammaGaps32(gap, p, r, s.form)
	series32(w, t, p, s.terms[r])
	for i := 0; i < p.n; i += lanes32() {
		at32(w, i).MulAdd(at32(gap, i), at32(t, i)).Store(w.From(i))
	}
}

func fractionElasticity32(s *workspace[float32], r region) {
	p, w, gap, fa := &s.part, &s.partOut[0], &s.partOut[1], &s.partOut[2]
	digammaGaps32(gap, p, r, s.form)
	fraction32(w, fa, p, s.terms[r])
	for i := 0; i < p.n; i += lanes32() {
		elasticityFromFraction32(at32(&p.a, i), at32(w, i), at32(fa, i), at32(gap, i)).Store(w.From(i))
	}
}

func elasticityFromFraction32(a, f, fa, gap simd.Float32s) simd.Float32s {
	return a.MulAdd(fa.Div(f).Add(gap).Neg(), splat32(1)).Div(f)
}

// digammaGaps32 fills gap with ψ(a + 1) − ln x, for the members of a region. It may use p.y as scratch.
func digammaGaps32(gap *block.Column[float32], p *points[float32], r region, form Form) {
	if r != nearZero {
		for i := 0; i < p.n; i += lanes32() {
			digammaGap32(at32(&p.a, i), at32(&p.x, i)).Store(gap.From(i))
		}
		return
	}
	if form == Log {
		for i := 0; i < p.n; i += lanes32() {
			digammaGap32(at32(&p.a, i), splat32(1)).Sub(at32(&p.y, i)).Store(gap.From(i))
		}
		return
	}
	for i := 0; i < p.n; i += lanes32() {
		z, rest := digamma32(at32(&p.a, i))
		z.Store(p.y.From(i))
		rest.Store(gap.From(i))
	}
	for i := 0; i < p.n; i += lanes32() {
		vmath.LogRatio32(at32(&p.y, i), at32(&p.x, i)).Add(at32(gap, i)).Store(gap.From(i))
	}
}
