//go:build go1.27 && goexperiment.simd

package gamma

import (
	"math"
	"simd"

	"gophax/gocore/gamma/internal/block"
	"gophax/gocore/gamma/internal/tables"
	"gophax/internal/vmath"
)

// The methods for the incomplete beta function. Each is arranged so that neither it nor its
// derivatives by a and b cancel, however small, large or unequal the two are.

// maxBetaTerms bounds the series and the fraction, which take at most about 100.
const maxBetaTerms = 256

// tailsPlain fills s.tail, for a block that has been mirrored. The shapes change by da and db.
func tailsPlain(s *betaSheet, da, db plain) {
	s.restart(s.n)
	for _, r := range [...]region{nearZero, below, ridge} {
		if !s.visit(r) {
			continue
		}
		p := &s.part
		// NaN in the lanes past the last, so that no loop waits for them.
		simd.Float64s{}.Div(simd.Float64s{}).Store(p.x[p.n:])
		// The sums have a loop to themselves: their ends cannot be foreseen, and a wrong guess would
		// throw away the CPU's head start on the long formulas.
		for i := 0; i < p.n && r != ridge; i += lanes64() {
			a, b, deficit := pointPlain(p, i, da, db)
			if x := at64(&p.x, i); r == nearZero {
				storePlain(&s.found, i, plain{}, betaSeriesPlain(s, a, b, x))
			} else {
				storePlain(&s.found, i, plain{}, betaFractionPlain(s, a, b, deficit, x, at64(&p.y, i)))
			}
		}
		for i := 0; i < p.n; i += lanes64() {
			a, b, deficit := pointPlain(p, i, da, db)
			x, y, sum := at64(&p.x, i), at64(&p.y, i), factorPlain(&s.found, i)
			var exponent, factor plain
			switch r {
			case nearZero:
				exponent, factor = logFromSeriesPlain(a, b, sum, x), plain{v: splat64(1)}
			case below:
				exponent, factor = tailFromFractionPlain(a, b, sum, deficit.v, x, y)
			case ridge:
				exponent, factor = betaRidgePlain(a, b, deficit, s.beta)
			}
			storePlain(&s.found, i, exponent, factor)
		}
		for k := range columnsPlain {
			block.Unpack(&s.tail[k], &s.found[k], &s.members)
		}
	}
}

// tailFromFractionPlain writes I as factor · exp(exponent), given the f of betaFractionPlain.
func tailFromFractionPlain(a, b, f plain, deficit, x, y simd.Float64s) (exponent, factor plain) {
	exponent, factor = powersPlain(a, b, deficit, x, y)
	// The sum is b (a + 1)/(a + b), in parts that underflow only if it does.
	return exponent, factor.mul(reducedPlain(a, b).add(sharePlain(b, a))).div(f)
}

// frontsPlain fills s.front, as tailsPlain does s.tail.
func frontsPlain(s *betaSheet, da, db plain) {
	for i := 0; i < s.n; i += lanes64() {
		a, b, deficit := pointPlain(&s.betaPoints, i, da, db)
		exponent, factor := powersPlain(a, b, deficit.v, at64(&s.x, i), at64(&s.y, i))
		onRidge := at64(&s.region, i).Equal(tag64(ridge))
		nu := reducedPlain(a, b)
		if anyLane(splat64(1).Masked(onRidge), &s.spare) {
			exponent = ridgeExponentPlain(a, b, deficit, nu).ifElse(onRidge, exponent)
		}
		storePlain(&s.front, i, exponent, factor.mul(nu))
	}
}

// ridgeExponentPlain is the exponent of powersPlain on the ridge, where its two logarithms cancel.
func ridgeExponentPlain(a, b, deficit, nu plain) plain {
	peak := deficit.div(nu).mul(deficit).mul(curvaturePlain(a, b, deficit))
	return stirlingsPlain(a.reciprocal(), b.reciprocal(), a.add(b).reciprocal()).sub(peak)
}

func pointPlain(p *betaPoints, i int, da, db plain) (a, b, deficit plain) {
	deficit = da.scale(at64(&p.y, i)).sub(db.scale(at64(&p.x, i))).withValue(at64(&p.deficit, i))
	return da.withValue(at64(&p.a, i)), db.withValue(at64(&p.b, i)), deficit
}

// sharePlain returns a/(a + b).
func sharePlain(a, b plain) plain {
	c := a.add(b)
	return b.div(c).neg().ifElse(a.v.Greater(b.v), a.div(c)).withValue(a.v.Div(c.v))
}

// reducedPlain returns ν = ab/(a + b).
func reducedPlain(a, b plain) plain {
	less := a.v.Less(b.v)
	least := a.ifElse(less, b)
	return least.div(least.div(b.ifElse(less, a)).shift(splat64(1)))
}

// powersPlain writes xᵃ yᵇ Γ(a + b + 1)/(Γ(a + 1) Γ(b + 1)) as factor · exp(exponent), off the
// ridge. A small shape is raised by 10, to A or B, and then Stirling's series serves all three Γ.
func powersPlain(a, b plain, deficit, x, y simd.Float64s) (exponent, factor plain) {
	ten, one := splat64(tables.LargeShape), plain{v: splat64(1)}
	smallA, smallB := a.v.Less(ten), b.v.Less(ten)
	m, n := ten.Masked(smallA), ten.Masked(smallB)
	A, B, c := a.shift(m), b.shift(n), a.add(b)
	rA, rB, rC := A.reciprocal(), B.reciprocal(), A.add(B).reciprocal()

	over := risingPlain(a, rA).ifElse(smallA, one).mul(risingPlain(b, rB).ifElse(smallB, one))
	under := risingPlain(c, rC).ifElse(smallA.Or(smallB), one).mul(risingPlain(c.shift(ten), rC).ifElse(smallA.And(smallB), one))
	factor = over.div(under).mul(rA.add(rB).scale(splat64(0.5 / math.Pi)).sqrt())

	deficit = m.MulAdd(y, deficit).Sub(n.Mul(x))
	logX := logProductPlain(x, B.mulAdd(rA, one), deficit.Mul(rA.v).Neg())
	logY := logProductPlain(y, A.mulAdd(rB, one), deficit.Mul(rB.v))
	return a.mulAdd(logX, b.mul(logY)).add(stirlingsPlain(rA, rB, rC)), factor
}

// risingPlain returns (t + 1)(t + 2)…(t + 10) r¹⁰, from pairs of factors.
func risingPlain(t, r plain) plain {
	scaled, square := t.mul(r), r.mul(r)
	u := r.scaleAdd(splat64(11), scaled).mul(scaled)
	outer := square.scaleAdd(splat64(1*10), u).mul(square.scaleAdd(splat64(2*9), u))
	inner := square.scaleAdd(splat64(3*8), u).mul(square.scaleAdd(splat64(4*7), u))
	return square.scaleAdd(splat64(5*6), u).mul(outer).mul(inner)
}

// stirlingsPlain returns s(C) − s(A) − s(B), given their reciprocals, for Stirling's series s.
func stirlingsPlain(rA, rB, rC plain) plain {
	uA, uB, uC := rA.mul(rA), rB.mul(rB), rC.mul(rC)
	var sA, sB, sC plain
	for k := len(tables.LogStirlingSeries) - 1; k >= 0; k-- {
		c := plain{v: splat64(tables.LogStirlingSeries[k])}
		sA, sB, sC = sA.mulAdd(uA, c), sB.mulAdd(uB, c), sC.mulAdd(uC, c)
	}
	return sC.mul(rC).sub(sA.mulAdd(rA, sB.mul(rB)))
}

// logProductPlain returns ln(x scale), given that product less 1. The scale is at least 1.
func logProductPlain(x simd.Float64s, scale plain, excess simd.Float64s) plain {
	// A subnormal product would have lost digits. A lifted one is not near 1, but must not seem so.
	lifted := x.Mul(scale.v).Less(splat64(minNormal64))
	product := x.Mul(splat64(0x1p64).IfElse(lifted, splat64(1))).Mul(scale.v)
	return scale.logChange().withValue(vmath.LogNear64(product, excess).Sub(splat64(64 * math.Ln2).Masked(lifted)))
}

// betaFractionPlain returns the f with I = D (a + 1)/(a f). It is the even part of the continued
// fraction of DLMF 8.17.22, written in λ as by DiDonato and Morris, "Significant digit computation
// of the incomplete beta function ratios" (1992), and summed by Steed's method:
//
//	f = λ + 1 + α₁/(β₁ + α₂/(β₂ + …)),   uₙ = n (b − n) x/(a + 2n − 1),
//	αₙ = gₙ (a + b + n − 1) x uₙ,         g₁ = 1, and else gₙ = (a + n − 1)/(a + 2n − 1),
//	βₙ = n + uₙ + gₙ₊₁ (λ + 1 + n (1 + y)).
func betaFractionPlain(s *betaSheet, a, b, deficit plain, x, y simd.Float64s) plain {
	one := splat64(1)
	f, cx, rise := deficit.shift(one), a.add(b).scale(x), one.Add(y)
	// With both shapes small, I is nearly flat, and its inverse needs more of its digits.
	last := a.v.Add(b.v).Max(splat64(1e-8)).Min(one).Mul(splat64(s.lastTerm))
	n, r, g, linear := one, a.shift(one).reciprocal(), plain{v: one}, f
	d, carry, open := plain{}, plain{v: one}, one.Equal(one)
	for k := 0; k < maxBetaTerms && (k%2 == 1 || anyLane(one.Masked(open), &s.spare)); k++ {
		u := b.shift(n.Neg()).scale(x).mul(r).scale(n)
		alpha, an := g.mul(cx).mul(u), a.shift(n)
		r = an.shift(n.Add(one)).reciprocal()
		g, cx, linear = an.mul(r), cx.shift(x), linear.shift(rise)
		d = alpha.mulAdd(d, g.mulAdd(linear, u.shift(n))).reciprocal()
		change := carry.mul(alpha.mul(d))
		f, n = f.add(change), n.Add(one)
		// A lane that has converged gets no more terms, whatever the others need.
		open = change.size().Greater(last.Mul(f.v))
		carry = change.mul(d).neg().masked(open)
	}
	return f
}

// betaSeriesPlain returns the sum in
//
//	I = xᵃ (1 + a Σ (1 − b)ₖ xᵏ/(k! (a + k))) Γ(a + b)/(Γ(a + 1) Γ(b)), with k from 1 (DLMF 8.17.7).
func betaSeriesPlain(s *betaSheet, a, b plain, x simd.Float64s) plain {
	one := splat64(1)
	k, t, sum, last := one, plain{v: one}, plain{}, splat64(s.lastTerm).Mul(splat64(0.25))
	for n, open := 0, one.Equal(one); n < maxBetaTerms && (n%2 == 1 || anyLane(one.Masked(open), &s.spare)); n++ {
		t = b.neg().shift(k).scale(x.Div(k)).mul(t)
		part := t.div(a.shift(k))
		open = part.size().Greater(last)
		sum, t, k = sum.add(part), t.masked(open), k.Add(one)
	}
	return sum
}

// logFromSeriesPlain returns ln I for a ≤ ½, to full relative accuracy although I may be next to 1.
func logFromSeriesPlain(a, b, sum plain, x simd.Float64s) plain {
	one := splat64(1)
	g := a.mul(a.poly(tables.ReciprocalGammaSeries))
	change := a.mul(sum).mulAdd(g.shift(one), g)

	// With B = b + 10, Γ(a + b)/Γ(b) is Γ(a + B)/Γ(B) over 1 + e = Π (1 + a/(b + k)), for k < 10.
	B := b.shift(splat64(tables.LargeShape))
	r, rC := B.reciprocal(), B.add(a).reciprocal()
	ratio, near, far := a.mul(r), b.mul(r), b.shift(splat64(9)).mul(r)
	top, u, square := near.add(far).add(ratio), near.mul(far), r.mul(r)
	e := a.div(b).mul(top.div(far))
	top = top.mul(ratio)
	for k := 1; k <= 4; k++ {
		t := top.div(square.scaleAdd(whole64(k*(9-k)), u))
		e = e.mulAdd(t, e.add(t))
	}
	change = change.sub(e).div(e.shift(one))
	log := change.shift(one).logChange().withValue(vmath.LogNear64(change.v.Add(one), change.v))

	// ln(Γ(a + B)/Γ(B)) = a ln(a + B) + (B − ½) ln(1 + a/B) − a + s(a + B) − s(B), less what cancels.
	half := splat64(0.5)
	rest := r.scale(half).neg().shift(one).mul(a).mul(logBendPlain(ratio, shortBend)).shift(half).add(stirlingSlopePlain(r, rC).mul(rC))
	C := B.add(a)
	return a.mulAdd(logProductPlain(x, C, fusedMulAdd(x, C.v, one.Neg())), log.sub(ratio.mul(rest)))
}

// stirlingSlopePlain returns the divided difference of Stirling's series, as a function of 1/a.
func stirlingSlopePlain(r, s plain) plain {
	u, v := r.mul(r), s.mul(s)
	var value, slope plain
	for k := len(tables.LogStirlingSeries) - 1; k >= 0; k-- {
		slope = slope.mulAdd(u, value)
		value = value.mulAdd(v, plain{v: splat64(tables.LogStirlingSeries[k])})
	}
	return r.add(s).mul(r).mulAdd(slope, value)
}

// shortBend terms of logBendPlain are enough for |u| ≤ 1/20.
const shortBend = 5

// logBendPlain returns (u − ln(1 + u))/u², for |u| ≤ tables.BetaWidth.
func logBendPlain(u plain, terms int) plain {
	r := u.shift(splat64(2)).reciprocal()
	s := u.mul(r)
	return r.sub(s.add(s).mul(r).mul(r).mul(s.mul(s).poly(tables.AtanhTail[:terms])))
}

// curvaturePlain returns the H with (x/x₀)ᵃ (y/y₀)ᵇ = exp(−H λ²/ν) on the ridge, where x₀ is the mean.
func curvaturePlain(a, b, deficit plain) plain {
	ofX, ofY := logBendPlain(deficit.div(a).neg(), len(tables.AtanhTail)), logBendPlain(deficit.div(b), len(tables.AtanhTail))
	return sharePlain(b, a).mulAdd(ofX, sharePlain(a, b).mul(ofY))
}

// betaRidgePlain writes I as factor · exp(exponent), by Temme's uniform expansion (DLMF 8.18(ii)).
// In the terms of gammatab.Beta, integration by parts gives, for η ≤ 0,
//
//	I = ½ erfc(−η √(ν/2)) − exp(−νη²/2) Σ gₖ ηᵏ/((1 + g₁/ν) √(2πν)),   gₖ₋₁ = fₖ + (k + 1) gₖ₊₁/ν.
func betaRidgePlain(a, b, deficit plain, rows [][]float64) (exponent, factor plain) {
	r, delta := a.reciprocal().add(b.reciprocal()), sharePlain(b, a).sub(sharePlain(a, b))
	root := r.sqrt()
	w := curvaturePlain(a, b, deficit).sqrt().mul(root).mul(deficit)
	eta, square := w.mul(root).scale(splat64(-math.Sqrt2)), delta.mul(delta)
	var g, next, sum plain
	for k := len(rows); k > 0; k-- {
		f := square.poly(rows[k-1])
		if k%2 == 1 {
			f = f.mul(delta)
		}
		g, next = r.scale(whole64((k+1)&63)).mulAdd(next, f), g
		sum = sum.mulAdd(eta, g)
	}
	correction := sum.mul(root).div(next.mul(r).shift(splat64(1)).scale(splat64(math.Sqrt2 * math.SqrtPi)))
	return w.mul(w).neg(), w.scaledErfc().scale(splat64(0.5)).sub(correction)
}
