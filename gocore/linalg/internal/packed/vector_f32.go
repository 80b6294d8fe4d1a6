//go:build go1.27 && goexperiment.simd

package packed

import "simd"

// splat32 returns x in every lane.
func splat32(x float32) simd.Float32s { return simd.BroadcastFloat32s(x) }

// binade32 returns the greatest power of two that is at most |v|, or 0 if v is subnormal.
func binade32(v simd.Float32s) simd.Float32s {
	return v.ToBits().And(splat32(inf32).ToBits()).BitsToFloat32()
}
