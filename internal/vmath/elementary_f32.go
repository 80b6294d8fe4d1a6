//go:build go1.27 && goexperiment.simd

package vmath

import (
	"math"
	"simd"

	"gophax/internal/vec"
)

// Multiplying by 2^subnormalLift32 makes any subnormal number normal.
const subnormalLift32 = mantissaBits32 + 2

// c32 holds constants as whole vectors: loading one is cheaper than broadcasting it.
var c32 struct {
	one, two, ln2, minNormal, lift, liftFactor         simd.Float32s
	toSqrtHalf, sqrtHalf, mantissa, unitPlace          simd.Uint32s
	unbias, shifter, low, high, log2, halfLog2, hi, lo simd.Float32s
	atanh                                              [atanhTerms32]simd.Float32s
	exp                                                [expTerms32]simd.Float32s
	sin                                                [sinTerms32]simd.Float32s
}

func init() {
	if vec.On() {
		broadcastConstants32()
	}
}

func broadcastConstants32() {
	c, splat, word := &c32, simd.BroadcastFloat32s, simd.BroadcastUint32s
	c.one, c.two, c.ln2, c.minNormal = splat(1), splat(2), splat(math.Ln2), splat(minNormal32)
	c.lift, c.liftFactor = splat(subnormalLift32), splat(1<<subnormalLift32)
	c.toSqrtHalf, c.sqrtHalf = word(bias32<<mantissaBits32-sqrtHalfBits32), word(sqrtHalfBits32)
	c.mantissa = word(1<<mantissaBits32 - 1)
	// The last place of 2^mantissaBits is 1, so an integer can be written into it.
	c.unitPlace, c.unbias = splat(1<<mantissaBits32).ToBits(), splat(1<<mantissaBits32+bias32)
	// A sum with the shifter is rounded to an integer, and has a biased exponent in its last bits.
	c.shifter = splat(3<<(mantissaBits32-1) + bias32)
	c.low, c.high = splat(-ExpLimit32), splat(ExpLimit32)
	c.log2, c.halfLog2 = splat(math.Log2E), splat(math.Log2E/2)
	c.hi, c.lo = splat(-Ln2High32), splat(Ln2High32-math.Ln2) // their sum is −ln 2
	for k := range c.atanh {
		c.atanh[k] = splat(float32(AtanhTerm(k)))
	}
	for k := range c.exp {
		c.exp[k] = splat(float32(ExpTerm(k)))
	}
	for k := range c.sin {
		c.sin[k] = splat(float32(SinTerm(k)))
	}
}

// Poly32 returns Σ c[k] xᵏ.
func Poly32(x simd.Float32s, c []float32) simd.Float32s {
	sum := simd.BroadcastFloat32s(c[len(c)-1])
	for k := len(c) - 2; k >= 0; k-- {
		sum = sum.MulAdd(x, simd.BroadcastFloat32s(c[k]))
	}
	return sum
}

// horner32 is Poly32 for at least four coefficients, which are vectors already. The last steps are
// unrolled.
func horner32(x simd.Float32s, c []simd.Float32s) simd.Float32s {
	sum := c[len(c)-1]
	for k := len(c) - 2; k > 2; k-- {
		sum = sum.MulAdd(x, c[k])
	}
	return sum.MulAdd(x, c[2]).MulAdd(x, c[1]).MulAdd(x, c[0])
}

// Log32 returns ln x for a positive, finite x. For 0 it returns a finite number
// whose exponential underflows to 0.
func Log32(x simd.Float32s) simd.Float32s {
	subnormal := x.Less(c32.minNormal)
	k, f := split32(x.Mul(c32.liftFactor).IfElse(subnormal, x))
	return logSplit32(k.Sub(c32.lift.Masked(subnormal)), f)
}

// LogAny32 returns ln x for any x, with the infinities and NaN of [math.Log].
func LogAny32(x simd.Float32s) simd.Float32s {
	// The root is infinite or NaN where the logarithm is.
	root, zero := x.Sqrt(), simd.Float32s{}
	special := c32.one.Neg().Div(zero).IfElse(x.Equal(zero), root)
	return Log32(x).IfElse(root.Sub(root).Equal(zero).And(x.Greater(zero)), special)
}

// LogNormal32 returns ln x for a positive, normal x.
func LogNormal32(x simd.Float32s) simd.Float32s { return logSplit32(split32(x)) }

// LogRatio32 returns ln(x/y), for x ≥ 1 and a positive, finite y, though the ratio may overflow.
func LogRatio32(x, y simd.Float32s) simd.Float32s {
	subnormal := y.Less(c32.minNormal)
	j, g := split32(y.Mul(c32.liftFactor).IfElse(subnormal, y))
	k, f := split32(x.Div(g.MulAdd(c32.two, c32.two)))
	return logSplit32(k.Sub(j.Sub(c32.lift.Masked(subnormal)).Sub(c32.one)), f)
}

// LogNear32 returns ln x for a positive, normal x. Near 1 it uses d = x − 1, which the caller knows to
// more digits.
func LogNear32(x, d simd.Float32s) simd.Float32s {
	k, f := split32(x)
	return logSplit32(k, d.IfElse(k.Equal(simd.Float32s{}), f))
}

// split32 writes x as 2ᵏ (1 + f), with 1 + f from √½ to √2.
func split32(x simd.Float32s) (k, f simd.Float32s) {
	bits := x.ToBits().Add(c32.toSqrtHalf)
	return bits.ShiftAllRight(mantissaBits32).Or(c32.unitPlace).BitsToFloat32().Sub(c32.unbias),
		bits.And(c32.mantissa).Add(c32.sqrtHalf).BitsToFloat32().Sub(c32.one)
}

func logSplit32(k, f simd.Float32s) simd.Float32s {
	// ln(1 + f) = 2 atanh s with s = f/(2 + f), and 2s = f − sf.
	s := f.Div(f.Add(c32.two))
	s2 := s.Mul(s)
	return k.MulAdd(c32.ln2, f.Sub(s.Mul(s2.MulAdd(horner32(s2, c32.atanh[:]), f))))
}

// Exp32 returns eˣ.
func Exp32(x simd.Float32s) simd.Float32s {
	p, scale1, scale2 := reduce32(x)
	return p.MulAdd(scale1, scale1).Mul(scale2)
}

// ExpMinusOne32 returns eˣ − 1, for x up to 88, or up to 709 in float64. A larger x may give NaN.
func ExpMinusOne32(x simd.Float32s) simd.Float32s {
	p, scale1, scale2 := reduce32(x)
	scale := scale1.Mul(scale2)
	return p.MulAdd(scale, scale.Sub(c32.one))
}

// ExpBoth32 returns [Exp32] and [ExpMinusOne32], for the price of one.
func ExpBoth32(x simd.Float32s) (exp, minusOne simd.Float32s) {
	p, scale1, scale2 := reduce32(x)
	scale := scale1.Mul(scale2)
	return p.MulAdd(scale1, scale1).Mul(scale2), p.MulAdd(scale, scale.Sub(c32.one))
}

// reduce32 writes eˣ as (1 + p) 2ⁿ. It gives 2ⁿ as two factors, which stay normal
// where the result does not.
func reduce32(x simd.Float32s) (p, scale1, scale2 simd.Float32s) {
	x = c32.low.IfElse(x.Less(c32.low), c32.high.IfElse(x.Greater(c32.high), x))
	whole, half := x.MulAdd(c32.log2, c32.shifter), x.MulAdd(c32.halfLog2, c32.shifter)
	n := whole.Sub(c32.shifter)
	r := n.MulAdd(c32.lo, n.MulAdd(c32.hi, x))
	return r.Mul(r).MulAdd(horner32(r, c32.exp[:]), r),
		half.ToBits().ShiftAllLeft(mantissaBits32).BitsToFloat32(),
		whole.Sub(half).Add(c32.shifter).ToBits().ShiftAllLeft(mantissaBits32).BitsToFloat32()
}

// Sin32 returns sin θ, for |θ| ≤ π/2.
func Sin32(theta simd.Float32s) simd.Float32s {
	square := theta.Mul(theta)
	return theta.Mul(square).MulAdd(horner32(square, c32.sin[:]), theta)
}
