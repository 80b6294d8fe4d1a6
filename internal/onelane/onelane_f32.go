package onelane

import (
	"math"
	"math/bits"
)

// Float32s is one float32.
type Float32s struct{ v float32 }

// Uint32s is one unsigned word of the same width.
type Uint32s struct{ v word32 }

// Mask32s is the result of one comparison.
type Mask32s struct{ v bool }

func BroadcastFloat32s(x float32) Float32s { return Float32s{x} }
func LoadFloat32s(s []float32) Float32s    { return Float32s{s[0]} }

func (x Float32s) Len() int          { return 1 }
func (x Float32s) Store(s []float32) { s[0] = x.v }
func (x Float32s) ToBits() Uint32s   { return Uint32s{math.Float32bits(x.v)} }

func (x Float32s) Neg() Float32s           { return Float32s{-x.v} }
func (x Float32s) Abs() Float32s           { return Float32s{float32(math.Abs(float64(x.v)))} }
func (x Float32s) Sqrt() Float32s          { return Float32s{float32(math.Sqrt(float64(x.v)))} }
func (x Float32s) Add(y Float32s) Float32s { return Float32s{x.v + y.v} }
func (x Float32s) Sub(y Float32s) Float32s { return Float32s{x.v - y.v} }
func (x Float32s) Div(y Float32s) Float32s { return Float32s{x.v / y.v} }
func (x Float32s) Min(y Float32s) Float32s { return Float32s{min(x.v, y.v)} }
func (x Float32s) Max(y Float32s) Float32s { return Float32s{max(x.v, y.v)} }

// Mul converts the product explicitly, which stops the compiler from fusing it with a sum.
func (x Float32s) Mul(y Float32s) Float32s { return Float32s{float32(x.v * y.v)} }

func (x Float32s) MulAdd(y, z Float32s) Float32s {
	return Float32s{float32(math.FMA(float64(x.v), float64(y.v), float64(z.v)))}
}

func (x Float32s) Equal(y Float32s) Mask32s        { return Mask32s{x.v == y.v} }
func (x Float32s) NotEqual(y Float32s) Mask32s     { return Mask32s{x.v != y.v} }
func (x Float32s) Less(y Float32s) Mask32s         { return Mask32s{x.v < y.v} }
func (x Float32s) LessEqual(y Float32s) Mask32s    { return Mask32s{x.v <= y.v} }
func (x Float32s) Greater(y Float32s) Mask32s      { return Mask32s{x.v > y.v} }
func (x Float32s) GreaterEqual(y Float32s) Mask32s { return Mask32s{x.v >= y.v} }

func (x Float32s) Masked(m Mask32s) Float32s { return x.IfElse(m, Float32s{}) }

func (x Float32s) IfElse(m Mask32s, y Float32s) Float32s {
	if m.v {
		return x
	}
	return y
}

func BroadcastUint32s(x word32) Uint32s { return Uint32s{x} }
func LoadUint32s(s []word32) Uint32s    { return Uint32s{s[0]} }

func (x Uint32s) Store(s []word32)        { s[0] = x.v }
func (x Uint32s) BitsToFloat32() Float32s { return Float32s{math.Float32frombits(x.v)} }

func (x Uint32s) Add(y Uint32s) Uint32s          { return Uint32s{x.v + y.v} }
func (x Uint32s) And(y Uint32s) Uint32s          { return Uint32s{x.v & y.v} }
func (x Uint32s) Or(y Uint32s) Uint32s           { return Uint32s{x.v | y.v} }
func (x Uint32s) Xor(y Uint32s) Uint32s          { return Uint32s{x.v ^ y.v} }
func (x Uint32s) ShiftAllLeft(n uint64) Uint32s  { return Uint32s{x.v << n} }
func (x Uint32s) ShiftAllRight(n uint64) Uint32s { return Uint32s{x.v >> n} }

func (x Uint32s) RotateAllLeft(n uint64) Uint32s { return Uint32s{bits.RotateLeft32(x.v, int(n))} }

func (x Mask32s) And(y Mask32s) Mask32s { return Mask32s{x.v && y.v} }
func (x Mask32s) Or(y Mask32s) Mask32s  { return Mask32s{x.v || y.v} }

func (x Uint32s) Len() int { return 1 }
