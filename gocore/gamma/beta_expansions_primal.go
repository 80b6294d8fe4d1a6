//go:build go1.27 && goexperiment.simd

package gamma

import (
	"math"
	"simd"

	"gophax/gocore/gamma/internal/block"
	"gophax/gocore/gamma/internal/tables"
	"gophax/internal/vmath"
)

// The methods for the incomplete beta function. Each is arranged so that no digits are lost to
// cancellation, in its value or in its derivatives by a and b, however small, large or unequal those
// are. I, D and mirroring are defined at [betaWorkspace]. The deficit is λ = a y − b x, and ν = ab/(a + b).
// The type [primal] is a vector of values. Command derive repeats this file on duals, which add derivatives.

// maxBetaTerms bounds the series and the continued fraction, which take at most about 100 terms. Both test
// for convergence only after every second term.
const maxBetaTerms = 256

// tailsPrimal fills s.tail with I, for a block that has been mirrored. On duals, da and db are the
// tangents of the shapes.
func tailsPrimal(s *betaWorkspace, da, db primal) {
	s.beginRegions(s.n)
	for _, r := range [...]region{nearZero, below, transition} {
		if !s.packRegion(r) {
			continue
		}
		p := &s.part
		// The lanes past the last element get NaN, so that no loop waits for them to converge.
		simd.Float64s{}.Div(simd.Float64s{}).Store(p.x[p.n:])
		// The sums get a loop of their own. The CPU often mispredicts where a sum ends, and would then
		// discard the work that it had begun on the long formulas below.
		for i := 0; i < p.n && r != transition; i += lanes64() {
			a, b, deficit := pointPrimal(p, i, da, db)
			if x := at64(&p.x, i); r == nearZero {
				storePrimal(&s.partOut, i, primal{}, betaSeriesPrimal(s, a, b, x))
			} else {
				storePrimal(&s.partOut, i, primal{}, betaFractionPrimal(s, a, b, deficit, x, at64(&p.y, i)))
			}
		}
		for i := 0; i < p.n; i += lanes64() {
			a, b, deficit := pointPrimal(p, i, da, db)
			x, y, sum := at64(&p.x, i), at64(&p.y, i), factorPrimal(&s.partOut, i)
			var exponent, factor primal
			switch r {
			case nearZero:
				exponent, factor = logFromSeriesPrimal(a, b, sum, x), primal{v: splat64(1)}
			case below:
				exponent, factor = tailFromFractionPrimal(a, b, sum, deficit.v, x, y)
			case transition:
				exponent, factor = betaTemmePrimal(a, b, deficit, s.beta)
			}
			storePrimal(&s.partOut, i, exponent, factor)
		}
		for k := range columnsPrimal {
			block.Unpack(&s.tail[k], &s.partOut[k], &s.members)
		}
	}
}

// tailFromFractionPrimal writes I as factor · exp(exponent), given the f of betaFractionPrimal.
func tailFromFractionPrimal(a, b, f primal, deficit, x, y simd.Float64s) (exponent, factor primal) {
	exponent, factor = powersPrimal(a, b, deficit, x, y)
	// b (a + 1)/(a + b) is formed as ab/(a + b) + b/(a + b), so that nothing underflows early.
	return exponent, factor.mul(reducedShapePrimal(a, b).add(fractionOfSumPrimal(b, a))).div(f)
}

// prefixesPrimal fills s.prefix with D, for a block that has been mirrored.
func prefixesPrimal(s *betaWorkspace, da, db primal) {
	for i := 0; i < s.n; i += lanes64() {
		a, b, deficit := pointPrimal(&s.betaPoints, i, da, db)
		exponent, factor := powersPrimal(a, b, deficit.v, at64(&s.x, i), at64(&s.y, i))
		inTransition := at64(&s.region, i).Equal(tag64(transition))
		nu := reducedShapePrimal(a, b)
		if anyLane(splat64(1).Masked(inTransition), &s.spare) {
			exponent = transitionExponentPrimal(a, b, deficit, nu).ifElse(inTransition, exponent)
		}
		storePrimal(&s.prefix, i, exponent, factor.mul(nu))
	}
}

// transitionExponentPrimal replaces the exponent of powersPrimal in the transition region, where that
// exponent's two logarithms would cancel.
func transitionExponentPrimal(a, b, deficit, nu primal) primal {
	peak := deficit.div(nu).mul(deficit).mul(curvaturePrimal(a, b, deficit))
	return stirlingDifferencePrimal(a.reciprocal(), b.reciprocal(), a.add(b).reciprocal()).sub(peak)
}

// pointPrimal loads the shapes and the deficit at element i, with the derivatives that the tangents da and db give.
func pointPrimal(p *betaPoints, i int, da, db primal) (a, b, deficit primal) {
	deficit = da.scale(at64(&p.y, i)).sub(db.scale(at64(&p.x, i))).withValue(at64(&p.deficit, i))
	return da.withValue(at64(&p.a, i)), db.withValue(at64(&p.b, i)), deficit
}

// fractionOfSumPrimal returns a/(a + b). Where a > b it differentiates −b/(a + b), to avoid cancellation.
func fractionOfSumPrimal(a, b primal) primal {
	c := a.add(b)
	return b.div(c).neg().ifElse(a.v.Greater(b.v), a.div(c)).withValue(a.v.Div(c.v))
}

// reducedShapePrimal returns ν = ab/(a + b).
func reducedShapePrimal(a, b primal) primal {
	less := a.v.Less(b.v)
	least := a.ifElse(less, b)
	return least.div(least.div(b.ifElse(less, a)).shift(splat64(1)))
}

// powersPrimal writes xᵃ yᵇ Γ(a + b + 1)/(Γ(a + 1) Γ(b + 1)) as factor · exp(exponent). The exponent is
// accurate only outside the transition region. A and B are a and b, each with 10 added if it is below 10, so
// that Stirling's series holds for all three Γ.
func powersPrimal(a, b primal, deficit, x, y simd.Float64s) (exponent, factor primal) {
	ten, one := splat64(tables.LargeShape), primal{v: splat64(1)}
	smallA, smallB := a.v.Less(ten), b.v.Less(ten)
	m, n := ten.Masked(smallA), ten.Masked(smallB)
	A, B, c := a.shift(m), b.shift(n), a.add(b)
	rA, rB, rC := A.reciprocal(), B.reciprocal(), A.add(B).reciprocal()

	over := risingPrimal(a, rA).ifElse(smallA, one).mul(risingPrimal(b, rB).ifElse(smallB, one))
	under := risingPrimal(c, rC).ifElse(smallA.Or(smallB), one).mul(risingPrimal(c.shift(ten), rC).ifElse(smallA.And(smallB), one))
	factor = over.div(under).mul(rA.add(rB).scale(splat64(0.5 / math.Pi)).sqrt())

	deficit = m.MulAdd(y, deficit).Sub(n.Mul(x))
	logX := logProductPrimal(x, B.mulAdd(rA, one), deficit.Mul(rA.v).Neg())
	logY := logProductPrimal(y, A.mulAdd(rB, one), deficit.Mul(rB.v))
	return a.mulAdd(logX, b.mul(logY)).add(stirlingDifferencePrimal(rA, rB, rC)), factor
}

// risingPrimal returns (t + 1)(t + 2)…(t + 10) r¹⁰, from pairs of factors.
func risingPrimal(t, r primal) primal {
	scaled, square := t.mul(r), r.mul(r)
	u := r.scaleAdd(splat64(11), scaled).mul(scaled)
	outer := square.scaleAdd(splat64(1*10), u).mul(square.scaleAdd(splat64(2*9), u))
	inner := square.scaleAdd(splat64(3*8), u).mul(square.scaleAdd(splat64(4*7), u))
	return square.scaleAdd(splat64(5*6), u).mul(outer).mul(inner)
}

// stirlingDifferencePrimal returns s(C) − s(A) − s(B), for Stirling's series s, given 1/A, 1/B and 1/C.
func stirlingDifferencePrimal(rA, rB, rC primal) primal {
	uA, uB, uC := rA.mul(rA), rB.mul(rB), rC.mul(rC)
	var sA, sB, sC primal
	for k := len(tables.LogStirlingSeries) - 1; k >= 0; k-- {
		c := primal{v: splat64(tables.LogStirlingSeries[k])}
		sA, sB, sC = sA.mulAdd(uA, c), sB.mulAdd(uB, c), sC.mulAdd(uC, c)
	}
	return sC.mul(rC).sub(sA.mulAdd(rA, sB.mul(rB)))
}

// logProductPrimal returns ln(x scale), given excess = x scale − 1. The scale is at least 1.
func logProductPrimal(x simd.Float64s, scale primal, excess simd.Float64s) primal {
	// A subnormal product would lose digits, so it is lifted by 2⁶⁴. That leaves it far from 1, where
	// LogNear64 would use the excess.
	lifted := x.Mul(scale.v).Less(splat64(minNormal64))
	product := x.Mul(splat64(0x1p64).IfElse(lifted, splat64(1))).Mul(scale.v)
	return scale.logChange().withValue(vmath.LogNear64(product, excess).Sub(splat64(64 * math.Ln2).Masked(lifted)))
}

// betaFractionPrimal returns the f with I = D (a + 1)/(a f). It is the even part of the continued
// fraction of DLMF 8.17.22, written in λ as by DiDonato and Morris, "Significant digit computation
// of the incomplete beta function ratios" (1992), and summed by Steed's method:
//
//	f = λ + 1 + α₁/(β₁ + α₂/(β₂ + …)),   uₙ = n (b − n) x/(a + 2n − 1),
//	αₙ = gₙ (a + b + n − 1) x uₙ,         g₁ = 1, and else gₙ = (a + n − 1)/(a + 2n − 1),
//	βₙ = n + uₙ + gₙ₊₁ (λ + 1 + n (1 + y)).
func betaFractionPrimal(s *betaWorkspace, a, b, deficit primal, x, y simd.Float64s) primal {
	one := splat64(1)
	f, cx, rise := deficit.shift(one), a.add(b).scale(x), one.Add(y)
	// With both shapes small, I is nearly flat, and its inverse needs more of its digits.
	last := a.v.Add(b.v).Max(splat64(1e-8)).Min(one).Mul(splat64(s.lastTerm))
	n, r, g, linear := one, a.shift(one).reciprocal(), primal{v: one}, f
	d, carry, open := primal{}, primal{v: one}, one.Equal(one)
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

// betaSeriesPrimal returns the sum in
//
//	I = xᵃ (1 + a Σ (1 − b)ₖ xᵏ/(k! (a + k))) Γ(a + b)/(Γ(a + 1) Γ(b)), with k from 1 (DLMF 8.17.7).
func betaSeriesPrimal(s *betaWorkspace, a, b primal, x simd.Float64s) primal {
	one := splat64(1)
	k, t, sum, last := one, primal{v: one}, primal{}, splat64(s.lastTerm).Mul(splat64(0.25))
	for n, open := 0, one.Equal(one); n < maxBetaTerms && (n%2 == 1 || anyLane(one.Masked(open), &s.spare)); n++ {
		t = b.neg().shift(k).scale(x.Div(k)).mul(t)
		part := t.div(a.shift(k))
		open = part.size().Greater(last)
		sum, t, k = sum.add(part), t.masked(open), k.Add(one)
	}
	return sum
}

// logFromSeriesPrimal returns ln I for a ≤ ½, given the sum of betaSeriesPrimal. It has full relative
// accuracy although I may be next to 1.
func logFromSeriesPrimal(a, b, sum primal, x simd.Float64s) primal {
	one := splat64(1)
	g := a.mul(a.poly(tables.ReciprocalGammaSeries)) // 1/Γ(1 + a) − 1
	change := a.mul(sum).mulAdd(g.shift(one), g)

	// With B = b + 10, Γ(a + b)/Γ(b) is Γ(a + B)/Γ(B) over 1 + e = Π (1 + a/(b + k)), for k < 10.
	B := b.shift(splat64(tables.LargeShape))
	r, rC := B.reciprocal(), B.add(a).reciprocal()
	ratio, near, far := a.mul(r), b.mul(r), b.shift(splat64(9)).mul(r)
	top, u, square := near.add(far).add(ratio), near.mul(far), r.mul(r)
	e := a.div(b).mul(top.div(far))
	top = top.mul(ratio)
	for k := 1; k <= 4; k++ {
		t := top.div(square.scaleAdd(integer64(k*(9-k)), u))
		e = e.mulAdd(t, e.add(t))
	}
	change = change.sub(e).div(e.shift(one))
	log := change.shift(one).logChange().withValue(vmath.LogNear64(change.v.Add(one), change.v))

	// ln(Γ(a + B)/Γ(B)) = a ln(a + B) + (B − ½) ln(1 + a/B) − a + s(a + B) − s(B). The terms that cancel
	// are left out.
	half := splat64(0.5)
	rest := r.scale(half).neg().shift(one).mul(a).mul(log1pRemainderPrimal(ratio, shortRemainder)).shift(half).add(stirlingSlopePrimal(r, rC).mul(rC))
	C := B.add(a)
	return a.mulAdd(logProductPrimal(x, C, fusedMulAdd(x, C.v, one.Neg())), log.sub(ratio.mul(rest)))
}

// stirlingSlopePrimal returns the divided difference between r and s of Stirling's series in 1/a.
func stirlingSlopePrimal(r, s primal) primal {
	u, v := r.mul(r), s.mul(s)
	var value, slope primal
	for k := len(tables.LogStirlingSeries) - 1; k >= 0; k-- {
		slope = slope.mulAdd(u, value)
		value = value.mulAdd(v, primal{v: splat64(tables.LogStirlingSeries[k])})
	}
	return r.add(s).mul(r).mulAdd(slope, value)
}

// shortRemainder is the number of terms that log1pRemainderPrimal needs for |u| ≤ 1/20.
const shortRemainder = 5

// log1pRemainderPrimal returns (u − ln(1 + u))/u², for |u| ≤ tables.BetaWidth.
func log1pRemainderPrimal(u primal, terms int) primal {
	r := u.shift(splat64(2)).reciprocal()
	s := u.mul(r)
	return r.sub(s.add(s).mul(r).mul(r).mul(s.mul(s).poly(tables.AtanhTail64[:terms])))
}

// curvaturePrimal returns the H for which (x/x₀)ᵃ (y/y₀)ᵇ = exp(−H λ²/ν) in the transition region, where
// x₀ is the mean and y₀ = 1 − x₀.
func curvaturePrimal(a, b, deficit primal) primal {
	ofX, ofY := log1pRemainderPrimal(deficit.div(a).neg(), len(tables.AtanhTail64)), log1pRemainderPrimal(deficit.div(b), len(tables.AtanhTail64))
	return fractionOfSumPrimal(b, a).mulAdd(ofX, fractionOfSumPrimal(a, b).mul(ofY))
}

// betaTemmePrimal writes I as factor · exp(exponent), by Temme's uniform expansion (DLMF 8.18(ii)).
// In the notation of Beta in internal/gammatab, integration by parts gives, for η ≤ 0,
//
//	I = ½ erfc(−η √(ν/2)) − exp(−νη²/2) Σ gₖ ηᵏ/((1 + g₁/ν) √(2πν)),   gₖ₋₁ = fₖ + (k + 1) gₖ₊₁/ν.
//
// Below, r is 1/ν, and w is −η √(ν/2), which is not the w of gammatab.
func betaTemmePrimal(a, b, deficit primal, rows [][]float64) (exponent, factor primal) {
	r, delta := a.reciprocal().add(b.reciprocal()), fractionOfSumPrimal(b, a).sub(fractionOfSumPrimal(a, b))
	root := r.sqrt()
	w := curvaturePrimal(a, b, deficit).sqrt().mul(root).mul(deficit)
	eta, square := w.mul(root).scale(splat64(-math.Sqrt2)), delta.mul(delta)
	var g, next, sum primal
	for k := len(rows); k > 0; k-- {
		f := square.poly(rows[k-1])
		if k%2 == 1 {
			f = f.mul(delta)
		}
		g, next = r.scale(integer64((k+1)&63)).mulAdd(next, f), g // &63 only avoids a bounds check
		sum = sum.mulAdd(eta, g)
	}
	correction := sum.mul(root).div(next.mul(r).shift(splat64(1)).scale(splat64(math.Sqrt2 * math.SqrtPi)))
	return w.mul(w).neg(), w.scaledErfc().scale(splat64(0.5)).sub(correction)
}
