//go:build go1.27 && goexperiment.simd

package vec

import (
	"simd"
	"simd/archsimd"
)

const amd64 = true

var (
	bits  = usableBits()
	vbmi2 = archsimd.X86.AVX512VBMI2()
)

// usableBits returns 0 unless the CPU has AVX2 and FMA. Package simd offers 128 bits on any CPU
// with AVX, but it compiles broadcasts to AVX2 and MulAdd to FMA. The result is also 0 where simd
// would emulate vectors, since emulation is no faster than JAX.
func usableBits() int {
	if simd.Emulated() || !archsimd.X86.AVX2() || !archsimd.X86.FMA() {
		return 0
	}
	return simd.VectorBitSize()
}

// Leave clears the upper bits of the vector registers. Call it after vector code: Go's scalar
// floats and small copies are SSE instructions, which can take 100 ns while those bits are in use.
func Leave() {
	if AVX2() {
		archsimd.ClearAVXUpperBits()
	}
}
