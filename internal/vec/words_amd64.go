//go:build go1.27 && goexperiment.simd

package vec

import "simd/archsimd"

// Vectors of unsigned words, named so that command derive can turn 32-bit code into 64-bit code. A
// Ymm needs [AVX2], and a Zmm needs [AVX512].
type (
	Ymm32 = archsimd.Uint32x8
	Ymm64 = archsimd.Uint64x4
	Zmm32 = archsimd.Uint32x16
	Zmm64 = archsimd.Uint64x8
)

// The number of words in a Zmm.
const ZmmLanes32, ZmmLanes64 = 16, 8

func LoadYmm32(s []uint32) Ymm32 { return archsimd.LoadUint32x8(s) }
func LoadYmm64(s []uint64) Ymm64 { return archsimd.LoadUint64x4(s) }
func LoadZmm32(s []uint32) Zmm32 { return archsimd.LoadUint32x16(s) }
func LoadZmm64(s []uint64) Zmm64 { return archsimd.LoadUint64x8(s) }

func SplatYmm32(w uint32) Ymm32 { return archsimd.BroadcastUint32x8(w) }
func SplatYmm64(w uint64) Ymm64 { return archsimd.BroadcastUint64x4(w) }
func SplatZmm32(w uint32) Zmm32 { return archsimd.BroadcastUint32x16(w) }
func SplatZmm64(w uint64) Zmm64 { return archsimd.BroadcastUint64x8(w) }
