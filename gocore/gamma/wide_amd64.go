//go:build go1.27 && goexperiment.simd && amd64

package gamma

import (
	"math/bits"
	"simd/archsimd"
	"unsafe"

	"gophax/internal/lanes"
)

// The functions named Wide use instructions that package simd lacks. Each reports
// false, and does nothing, on a CPU without them.

// Both names of what widen renames.
type (
	zmm32   = archsimd.Uint32x16
	zmm64   = archsimd.Uint64x8
	ymm32   = archsimd.Uint32x8
	ymm64   = archsimd.Uint64x4
	kmask32 = uint16
	kmask64 = uint8
)

func loadZmm32(s []uint32) zmm32             { return archsimd.LoadUint32x16(s) }
func loadZmm64(s []uint64) zmm64             { return archsimd.LoadUint64x8(s) }
func loadYmm32(s []uint32) archsimd.Uint32x8 { return archsimd.LoadUint32x8(s) }
func loadYmm64(s []uint64) archsimd.Uint64x4 { return archsimd.LoadUint64x4(s) }

func splatZmm32(w uint32) zmm32             { return archsimd.BroadcastUint32x16(w) }
func splatZmm64(w uint64) zmm64             { return archsimd.BroadcastUint64x8(w) }
func splatYmm32(w uint32) archsimd.Uint32x8 { return archsimd.BroadcastUint32x8(w) }
func splatYmm64(w uint64) archsimd.Uint64x4 { return archsimd.BroadcastUint64x4(w) }

func maskZmm32(bits uint16) archsimd.Mask32x16 { return archsimd.Mask32x16FromBits(bits) }
func maskZmm64(bits uint8) archsimd.Mask64x8   { return archsimd.Mask64x8FromBits(bits) }

// countOnes uses a table, since package bits would ask the CPU for POPCNT at every call.
func countOnes(mask uint16) int { return int(onesInByte[mask&0xff] + onesInByte[mask>>8]) }

var onesInByte = func() (ones [256]uint8) {
	for b := range ones {
		ones[b] = uint8(bits.OnesCount(uint(b)))
	}
	return ones
}()

// as views a value as another type of the same size.
func as[To, From any](p *From) *To { return (*To)(unsafe.Pointer(p)) }

func markWide[W Float](words []uint64, tags *column[W], tag W) bool {
	switch {
	case lanes.Bits() < 256:
		return false
	case unsafe.Sizeof(tag) == 4:
		mark32(words, as[column[uint32]](tags), *as[uint32](&tag))
	default:
		mark64(words, as[column[uint64]](tags), *as[uint64](&tag))
	}
	return true
}

func packWide[T number](dst, src *column[T], words []uint64) bool {
	switch {
	case lanes.Bits() < 256:
		return false
	case lanes.Bits() == 256:
		compressYmm(dst, src, words)
	case unsafe.Sizeof(src[0]) == 4:
		compress32(as[column[uint32]](dst), as[column[uint32]](src), words)
	default:
		compress64(as[column[uint64]](dst), as[column[uint64]](src), words)
	}
	return true
}

func unpackWide[T number](dst, src *column[T], words []uint64) bool {
	switch {
	case lanes.Bits() < 256:
		return false
	case lanes.Bits() == 256:
		expandYmm(dst, src, words)
	case unsafe.Sizeof(src[0]) == 4:
		expand32(as[column[uint32]](dst), as[column[uint32]](src), words)
	default:
		expand64(as[column[uint64]](dst), as[column[uint64]](src), words)
	}
	return true
}
