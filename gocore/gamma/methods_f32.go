//go:build go1.27 && goexperiment.simd

package gamma

import (
	"math"
	"simd"

	"gophax/internal/vmath"
)

// classify32 sorts a block by region. Given y, it fills in x first.
func classify32(s *sheet[float32]) {
	zero, largest := simd.Float32s{}, splat32(maxFloat32)
	floor := zero
	if s.form == Log {
		floor = splat32(-1) // an x of 0 has only underflowed
		for i := 0; i < s.n; i += lanes32() {
			x := vmath.Exp32(at32(&s.y, i))
			largest.IfElse(x.Greater(largest), x).Store(s.x.from(i))
		}
	}
	for i := 0; i < s.n; i += lanes32() {
		a, x := at32(&s.a, i), at32(&s.x, i)
		onRidge := a.GreaterEqual(splat32(largeShape)).
			And(x.GreaterEqual(a.Mul(splat32(1 / math.E)))).And(x.LessEqual(a.Mul(splat32(math.E))))
		inside := a.GreaterEqual(zero).And(a.LessEqual(largest)).And(x.Greater(floor)).And(x.LessEqual(largest))
		r := splat32(float32(corner)).IfElse(x.Less(splat32(cornerEnd)), splat32(float32(above)))
		r = splat32(float32(below)).IfElse(x.Less(a), r)
		r = splat32(float32(nearZero)).IfElse(x.LessEqual(splat32(1)), r)
		r = splat32(float32(ridge)).IfElse(onRidge, r)
		r.IfElse(inside, splat32(float32(edge))).Store(s.region.from(i))
	}
}

// series32 returns S = Σ xᵏ/((a + 1)…(a + k)) and T = −∂S/∂a (DLMF 8.7.1).
// P(a, x) is S xᵃ e⁻ˣ/Γ(a + 1).
func series32(a, x simd.Float32s, terms int) (s, t simd.Float32s) {
	one := wholeNumbers32[1]
	s = one
	for k := terms; k > 0; k-- {
		r := one.Div(a.Add(wholeNumbers32[k&63]))
		q := x.Mul(r)
		t = t.MulAdd(q, q.Mul(r).Mul(s))
		s = s.MulAdd(q, one)
	}
	return s, t
}

// fraction32 fills f with Legendre's continued fraction (DLMF 8.9.2, contracted), and fa
// with ∂f/∂a. Q(a, x) is xᵃ e⁻ˣ/(Γ(a) f), where f = f₀ and
//
//	fₖ₋₁ = x − a + 2k − 1 + k (a − k)/fₖ.
//
// Each step waits for a division, so the loop over the elements is the inner one.
func fraction32(f, fa *column[float32], p *points[float32], depth int) {
	one, half, k := splat32(1), splat32(0.5), splat32(float32(depth))
	for i := 0; i < p.n; i += lanes32() {
		// For large k, fₖ − ¼ nears the greater root of f² − b f + k (k − a).
		// To start there halves the depth that is needed.
		a := at32(&p.a, i)
		b := at32(&p.x, i).Sub(a).Add(k).Add(k)
		r := splat32(2).Div(b)
		root := k.Mul(r).MulAdd(a.Sub(k).Mul(r), one).Sqrt()
		tail := root.MulAdd(half, half).Mul(b)
		tail.Add(splat32(0.25)).Store(f.from(i))
		k.Sub(tail).Div(b.Mul(root)).Store(fa.from(i))
	}
	minusOne := one.Neg()
	for n := depth; n > 0; n-- {
		odd := k.Add(k).Sub(one)
		for i := 0; i < p.n; i += lanes32() {
			a, r := at32(&p.a, i), one.Div(at32(f, i))
			q := k.Sub(a).Mul(r).Mul(k)
			at32(&p.x, i).Sub(a).Add(odd).Sub(q).Store(f.from(i))
			q.MulAdd(at32(fa, i), k).MulAdd(r, minusOne).Store(fa.from(i))
		}
		k = k.Sub(one)
	}
}

// expansion32 fills sum with Σ rows[k](ln(x/a))/aᵏ.
func expansion32(sum *column[float32], p *points[float32], rows [][]float32) {
	lanes := lanes32()
	for i := 0; i < p.n; i += lanes {
		vmath.Log32(at32(&p.x, i).Div(at32(&p.a, i))).Store(sum.from(i))
	}
	// Four vectors at a time share each coefficient, and hide each other's latency.
	one := splat32(1)
	for i := 0; i < p.n; i += 4 * lanes {
		u0, u1, u2, u3 := fourAt32(sum, i)
		r0, r1, r2, r3 := fourAt32(&p.a, i)
		r0, r1, r2, r3 = one.Div(r0), one.Div(r1), one.Div(r2), one.Div(r3)
		var s0, s1, s2, s3 simd.Float32s
		for k := len(rows) - 1; k >= 0; k-- {
			row := rows[k]
			c := splat32(row[len(row)-1])
			h0, h1, h2, h3 := c, c, c, c
			for j := len(row) - 2; j >= 0; j-- {
				c = splat32(row[j])
				h0, h1, h2, h3 = h0.MulAdd(u0, c), h1.MulAdd(u1, c), h2.MulAdd(u2, c), h3.MulAdd(u3, c)
			}
			s0, s1, s2, s3 = s0.MulAdd(r0, h0), s1.MulAdd(r1, h1), s2.MulAdd(r2, h2), s3.MulAdd(r3, h3)
		}
		to := sum.from(i)
		s0.Store(to)
		s1.Store(to[lanes:])
		s2.Store(to[2*lanes:])
		s3.Store(to[3*lanes:])
	}
}

// gap32 returns ψ(a + 1) − ln x, for x ≥ 1. It takes one logarithm of a ratio,
// since the two terms can be large and close.
func gap32(a, x simd.Float32s) simd.Float32s {
	one := wholeNumbers32[1]
	z := a.Add(splat32(digammaShift32 + 0.5))
	r := one.Div(z.Mul(z))
	sum := r.Mul(vmath.Poly32(r, digammaSeries32))
	for k := digammaShift32; k > 0; k-- {
		sum = sum.Sub(one.Div(a.Add(wholeNumbers32[k])))
	}
	return vmath.Log32(z.Div(x)).Add(sum)
}
