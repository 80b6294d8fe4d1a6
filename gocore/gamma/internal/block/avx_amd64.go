//go:build go1.27 && goexperiment.simd && amd64

package block

import (
	"math/bits"
	"simd/archsimd"
	"unsafe"

	"gophax/internal/vec"
)

// markAVX, packAVX and unpackAVX do the work of [Choose], [Pack] and [Unpack] with instructions that
// package simd lacks. Each reports false, and does nothing, on a CPU without them. The argument words
// has a bit for each element, which is set for a member of the subset.

// Command derive makes the 64-bit code by turning word32 into word64, and so on. It leaves uint32 alone.
type (
	word32  = uint32
	word64  = uint64
	kmask32 = uint16
	kmask64 = uint8
)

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

func markAVX[W float](words []uint64, tags *Column[W], tag W) bool {
	switch {
	case !vec.AVX2():
		return false
	case unsafe.Sizeof(tag) == 4:
		mark32(words, as[Column[uint32]](tags), *as[uint32](&tag))
	default:
		mark64(words, as[Column[uint64]](tags), *as[uint64](&tag))
	}
	return true
}

func packAVX[T number](dst, src *Column[T], words []uint64) bool {
	switch {
	case !vec.AVX2():
		return false
	case !vec.AVX512():
		compressYmm(dst, src, words)
	case unsafe.Sizeof(src[0]) == 4:
		compress32(as[Column[uint32]](dst), as[Column[uint32]](src), words)
	default:
		compress64(as[Column[uint64]](dst), as[Column[uint64]](src), words)
	}
	return true
}

func unpackAVX[T number](dst, src *Column[T], words []uint64) bool {
	switch {
	case !vec.AVX2():
		return false
	case !vec.AVX512():
		expandYmm(dst, src, words)
	case unsafe.Sizeof(src[0]) == 4:
		expand32(as[Column[uint32]](dst), as[Column[uint32]](src), words)
	default:
		expand64(as[Column[uint64]](dst), as[Column[uint64]](src), words)
	}
	return true
}
