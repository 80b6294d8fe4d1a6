//go:build go1.27 && goexperiment.simd

package vmath

import (
	"math"
	"simd"
)

func splat32(c float32) simd.Float32s { return simd.BroadcastFloat32s(c) }

// Poly32 returns Σ c[k] xᵏ.
func Poly32(x simd.Float32s, c []float32) simd.Float32s {
	sum := simd.BroadcastFloat32s(c[len(c)-1])
	for k := len(c) - 2; k >= 0; k-- {
		sum = sum.MulAdd(x, simd.BroadcastFloat32s(c[k]))
	}
	return sum
}

// Log32 returns ln x for a positive, finite x. For 0 it returns a finite number
// whose exponential is 0.
func Log32(x simd.Float32s) simd.Float32s {
	const lift = mantissaBits32 + 2
	subnormal := x.Less(splat32(minNormal32))
	k, f := split32(x.Mul(splat32(1<<lift)).IfElse(subnormal, x))
	return logSplit32(k.Sub(splat32(lift).Masked(subnormal)), f)
}

// LogNear32 returns ln x for a positive, normal x. Near 1 it goes by d = x − 1,
// which the caller knows to more digits.
func LogNear32(x, d simd.Float32s) simd.Float32s {
	k, f := split32(x)
	return logSplit32(k, d.IfElse(k.Equal(splat32(0)), f))
}

// split32 writes x as 2ᵏ (1 + f), with 1 + f from √½ to √2.
func split32(x simd.Float32s) (k, f simd.Float32s) {
	const shifter = 1 << mantissaBits32 // a float whose last place is 1
	bits := x.ToBits().Add(simd.BroadcastUint32s(bias32<<mantissaBits32 - sqrtHalfBits32))
	k = bits.ShiftAllRight(mantissaBits32).Or(splat32(shifter).ToBits()).BitsToFloat32()
	f = bits.And(simd.BroadcastUint32s(shifter - 1)).Add(simd.BroadcastUint32s(sqrtHalfBits32)).BitsToFloat32()
	return k.Sub(splat32(shifter + bias32)), f.Sub(splat32(1))
}

func logSplit32(k, f simd.Float32s) simd.Float32s {
	// ln(1 + f) = 2 atanh(s) with s = f / (2 + f), and 2s = f − sf.
	s := f.Div(f.Add(splat32(2)))
	s2 := s.Mul(s)
	rest := s2.MulAdd(Poly32(s2, atanhSeries32), f.Neg())
	return k.MulAdd(splat32(math.Ln2), s.MulAdd(rest, f))
}

// Exp32 returns eˣ.
func Exp32(x simd.Float32s) simd.Float32s {
	p, scale1, scale2 := reduce32(x)
	return p.MulAdd(scale1, scale1).Mul(scale2)
}

// ExpMinusOne32 returns eˣ − 1, where that is finite.
func ExpMinusOne32(x simd.Float32s) simd.Float32s {
	p, scale1, scale2 := reduce32(x)
	scale := scale1.Mul(scale2)
	return p.MulAdd(scale, scale.Sub(splat32(1)))
}

// reduce32 writes eˣ as (1 + p) 2ⁿ. It gives 2ⁿ as two factors, which stay normal
// where the result does not.
func reduce32(x simd.Float32s) (p, scale1, scale2 simd.Float32s) {
	// A sum with the shifter is rounded to an integer, and has a biased exponent in its last bits.
	shifter := splat32(3<<(mantissaBits32-1) + bias32)
	low, high := splat32(-expLimit32), splat32(expLimit32)
	x = low.IfElse(x.Less(low), high.IfElse(x.Greater(high), x))
	whole, half := x.MulAdd(splat32(math.Log2E), shifter), x.MulAdd(splat32(math.Log2E/2), shifter)
	n := whole.Sub(shifter)
	r := n.MulAdd(splat32(ln2High32-math.Ln2), n.MulAdd(splat32(-ln2High32), x))
	return r.Mul(r).MulAdd(Poly32(r, expSeries32), r),
		half.ToBits().ShiftAllLeft(mantissaBits32).BitsToFloat32(),
		whole.Sub(half).Add(shifter).ToBits().ShiftAllLeft(mantissaBits32).BitsToFloat32()
}

// Sin32 returns sin θ, for |θ| ≤ π/2.
func Sin32(theta simd.Float32s) simd.Float32s {
	square := theta.Mul(theta)
	return theta.Mul(square).MulAdd(Poly32(square, sinSeries32), theta)
}
