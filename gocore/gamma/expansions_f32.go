//go:build go1.27 && goexperiment.simd

package gamma

import (
	"math"
	"simd"

	"gophax/gocore/gamma/internal/block"
	"gophax/gocore/gamma/internal/tables"
	"gophax/internal/vec"
	"gophax/internal/vmath"
)

// classify32 finds the region of each element. If the form is [Log], it first fills in x = exp(y). An x
// of 0 counts as the boundary, unless it is an underflowed exp(y) or takeZeros is set.
func classify32(s *workspace[float32], takeZeros bool) {
	vec.Leave()
	cornerEnd := splat32(float32(s.cornerEnd))
	var floor simd.Float32s
	if takeZeros || s.form == Log {
		floor = splat32(-leastFloat32)
	}
	if s.form == Log {
		for i := 0; i < s.n; i += lanes32() {
			finiteExp32(at32(&s.y, i)).Store(s.x.From(i))
		}
	}
	e, largest := splat32(math.E), splat32(maxFloat32)
	for i, n := 0, s.n; i < n; i += lanes32() {
		a, x := at32(&s.a, i), at32(&s.x, i)
		interiorRegion32(a, x, e, cornerEnd).Masked(isInterior32(a, x, floor, largest)).Store(s.region.From(i))
	}
	s.beginRegions(s.n)
}

// finiteExp32 returns exp(y), or the largest float if that overflows.
func finiteExp32(y simd.Float32s) simd.Float32s {
	x, largest := vmath.Exp32(y), splat32(maxFloat32)
	return largest.IfElse(x.Greater(largest), x)
}

// interiorRegion32 returns the tag of the region of a point that is not on the boundary. The
// argument e holds Euler's number.
func interiorRegion32(a, x, e, cornerEnd simd.Float32s) simd.Float32s {
	r := tag32(corner).IfElse(x.Less(cornerEnd), tag32(above))
	r = tag32(nearZero).IfElse(x.LessEqual(integer32(1)), tag32(below).IfElse(x.Less(a), r))
	return tag32(transition).IfElse(a.GreaterEqual(integer32(tables.LargeShape)).And(a.Max(x).LessEqual(a.Min(x).Mul(e))), r)
}

// isInterior32 is false on the boundary, whose tag is 0. That includes any x that is not above floor.
func isInterior32(a, x, floor, largest simd.Float32s) simd.Mask32s {
	return a.GreaterEqual(simd.Float32s{}).And(x.Greater(floor)).And(a.Max(x).LessEqual(largest))
}

// tag32 returns the tag of a region, which is its number as a float, in every lane.
func tag32(r region) simd.Float32s { return integers32[r] }

// series32 fills sum with S = Σ xᵏ/((a + 1)…(a + k)), and slope with T = −∂S/∂a (DLMF 8.7.1).
// P(a, x) is S xᵃ e⁻ˣ/Γ(a + 1). It works on two vectors at a time, to hide the latency of each.
func series32(sum, slope *block.Column[float32], p *points[float32], terms int) {
	one, lanes := integer32(1), lanes32()
	for i := 0; i < p.n; i += 2 * lanes {
		a0, a1, x0, x1 := at32(&p.a, i), at32(&p.a, i+lanes), at32(&p.x, i), at32(&p.x, i+lanes)
		s0, s1, t0, t1 := one, one, simd.Float32s{}, simd.Float32s{}
		for n := terms; n > 0; n-- {
			s0, t0 = seriesStep32(a0, x0, integer32(n&63), s0, t0, one)
			s1, t1 = seriesStep32(a1, x1, integer32(n&63), s1, t1, one)
		}
		s0.Store(sum.From(i))
		s1.Store(sum.From(i + lanes))
		t0.Store(slope.From(i))
		t1.Store(slope.From(i + lanes))
	}
}

// seriesStep32 puts term k in front of S and T, as Horner's rule does.
func seriesStep32(a, x, k, sum, slope, one simd.Float32s) (_, _ simd.Float32s) {
	r := one.Div(a.Add(k))
	q := x.Mul(r)
	return sum.MulAdd(q, one), r.MulAdd(sum, slope).Mul(q)
}

// fraction32 fills f with Legendre's continued fraction (DLMF 8.9.2, contracted), and fa
// with ∂f/∂a. Q(a, x) is xᵃ e⁻ˣ/(Γ(a) f), where f = f₀ and
//
//	fₖ₋₁ = x − a + 2k − 1 + k (a − k)/fₖ.
//
// Each step waits for a division, so the loop over the elements is the inner one.
func fraction32(f, fa *block.Column[float32], p *points[float32], depth int) {
	one := splat32(1)
	for i := 0; i < p.n; i += lanes32() {
		value, slope := fractionTail32(at32(&p.a, i), at32(&p.x, i), integer32(depth))
		value.Store(f.From(i))
		slope.Store(fa.From(i))
	}
	for n := depth; n > 0; n-- {
		for i, k := 0, integer32(n); i < p.n; i += lanes32() {
			value, slope := fractionStep32(at32(&p.a, i), at32(&p.x, i), k, at32(f, i), at32(fa, i), one)
			value.Store(f.From(i))
			slope.Store(fa.From(i))
		}
	}
}

// fractionTail32 estimates fₖ and its derivative. For large k, fₖ − ¼ nears the greater root of
// f² − b f + k (k − a), where b = x − a + 2k. Starting there halves the depth that is needed.
func fractionTail32(a, x, k simd.Float32s) (f, fa simd.Float32s) {
	b, half := x.Sub(a).Add(k).Add(k), splat32(0.5)
	r := integer32(2).Div(b)
	root := k.Mul(r).MulAdd(a.Sub(k).Mul(r), integer32(1)).Sqrt()
	tail := root.MulAdd(half, half).Mul(b)
	return tail.Add(splat32(0.25)), k.Sub(tail).Div(b.Mul(root))
}

// fractionStep32 returns fₖ₋₁ and its derivative, given fₖ and its derivative.
func fractionStep32(a, x, k, f, fa, one simd.Float32s) (_, _ simd.Float32s) {
	r := one.Div(f)
	q := k.Sub(a).Mul(r).Mul(k)
	return x.Sub(a).Add(k.Add(k).Sub(one)).Sub(q), q.MulAdd(fa, k).MulAdd(r, one.Neg())
}

// expansion32 fills s.partOut[0] with Σ rows[k](ln(x/a))/aᵏ, for the members of the transition region.
func expansion32(s *workspace[float32], rows [][]float32) {
	p, sum, u, r, lanes := &s.part, &s.partOut[0], &s.partOut[1], &s.partOut[2], lanes32()
	for i := 0; i < p.n; i += lanes {
		a := at32(&p.a, i)
		simd.Float32s{}.Store(sum.From(i))
		splat32(1).Div(a).Store(r.From(i))
		vmath.LogNormal32(at32(&p.x, i).Div(a)).Store(u.From(i))
	}
	for k := len(rows) - 1; k >= 0; k-- {
		addRow32(sum, r, u, rows[k], p.n)
	}
}

// addRow32 sets sum to sum r + row(u). Four vectors at a time share each coefficient, and
// hide each other's latency.
func addRow32(sum, r, u *block.Column[float32], row []float32, n int) {
	lanes := lanes32()
	for i := 0; i < n; i += 4 * lanes {
		u0, u1, u2, u3 := fourAt32(u, i)
		var h0, h1, h2, h3 simd.Float32s
		for j := len(row) - 1; j >= 0; j-- {
			c := splat32(row[j])
			h0, h1, h2, h3 = h0.MulAdd(u0, c), h1.MulAdd(u1, c), h2.MulAdd(u2, c), h3.MulAdd(u3, c)
		}
		to := sum.From(i)
		s0, s1, s2, s3 := fourAt32(sum, i)
		r0, r1, r2, r3 := fourAt32(r, i)
		s0.MulAdd(r0, h0).Store(to)
		s1.MulAdd(r1, h1).Store(to[lanes:])
		s2.MulAdd(r2, h2).Store(to[2*lanes:])
		s3.MulAdd(r3, h3).Store(to[3*lanes:])
	}
}

// digammaGap32 returns ψ(a + 1) − ln x, for x ≥ 1. It takes one logarithm of a ratio,
// since the two terms can be large and close.
func digammaGap32(a, x simd.Float32s) simd.Float32s {
	z, rest := digamma32(a)
	return vmath.Log32(z.Div(x)).Add(rest)
}

// digammaGapAnywhere32 is digammaGap32 for any x, given its logarithm too.
func digammaGapAnywhere32(a, x, logX simd.Float32s) simd.Float32s {
	return digammaGap32(a, x.Max(integer32(1))).Sub(logX.Masked(x.Less(integer32(1))))
}

// digamma32 writes ψ(a + 1) as ln z + rest.
func digamma32(a simd.Float32s) (z, rest simd.Float32s) {
	one := integer32(1)
	z = a.Add(splat32(tables.DigammaShift32 + 0.5))
	r := one.Div(z.Mul(z))
	rest = r.Mul(vmath.Poly32(r, tables.DigammaSeries32))
	for k := tables.DigammaShift32; k > 0; k-- {
		rest = rest.Sub(one.Div(a.Add(integer32(k))))
	}
	return z, rest
}
