//go:build go1.27 && goexperiment.simd

package packed

import (
	"simd"
	"unsafe"
)

// splat32 returns x in every lane.
func splat32(x float32) simd.Float32s { return simd.BroadcastFloat32s(x) }

// some32 says whether m is set in any lane.
func some32(m simd.Mask32s) bool {
	set := m.ToInt32s()
	var union uint64
	for _, word := range unsafe.Slice((*uint64)(unsafe.Pointer(&set)), unsafe.Sizeof(set)/8) {
		union |= word
	}
	return union != 0
}

// binade32 returns the greatest power of two that is at most |v|, or 0 if v is subnormal.
func binade32(v simd.Float32s) simd.Float32s {
	return v.ToBits().And(splat32(float32(inf)).ToBits()).BitsToFloat32()
}
