//go:build go1.27 && goexperiment.simd

package spmm

import (
	"math"
	"simd/archsimd"

	"gophax/gocore/sparse/internal/elem"
	"gophax/internal/vec"
)

// inRangeVector returns an index up to which [InRange] holds.
func inRangeVector[I elem.Index](coordinates []I, stride, size int) int {
	if !vec.AVX2() || !elem.Is32Bit(coordinates) || size == 0 {
		return 0
	}
	// With a stride of 2, every second index is on another axis, and may be anything.
	second := [3]uint64{1: uint64(size - 1), 2: math.MaxUint32}[stride]
	return inRangeAVX2(elem.As[uint32](coordinates), uint64(size-1)|second<<32)
}

// inRangeAVX2 compares each pair of indices with the two halves of limits.
func inRangeAVX2(s []uint32, limits uint64) (i int) {
	last := archsimd.BroadcastUint64x4(limits).AsUint32x8()
	for ; i+16 <= len(s); i += 16 {
		w := (*[16]uint32)(s[i : i+16])
		if archsimd.LoadUint32x8(w[:]).Max(archsimd.LoadUint32x8(w[8:])).Max(last).Equal(last).ToBits() != 0xff {
			break
		}
	}
	vec.Leave()
	return i
}
