// Package onelane mimics the part of package simd that the kernels use, with
// vectors of a single lane. Command derive builds scalar kernels on it.
//
// Every operation rounds as the vector instruction does, so scalar and vector code agree. The exception
// is the float32 MulAdd, which rounds to float64 first, and so on rare occasions differs in the last bit.
package onelane

//go:generate go run gophax/internal/cmd/derive

// Command derive turns word32 into word64, whereas it leaves uint32 as it is.
type (
	word32 = uint32
	word64 = uint64
)

// Int32s is one int32.
type Int32s struct{ v int32 }

func (x Uint32s) BitsToInt32() Int32s       { return Int32s{int32(x.v)} }
func (x Int32s) ConvertToFloat32() Float32s { return Float32s{float32(x.v)} }
