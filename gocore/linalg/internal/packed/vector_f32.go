//go:build go1.27 && goexperiment.simd

package packed

import "simd"

// splat32 returns x in every lane.
func splat32(x float32) simd.Float32s { return simd.BroadcastFloat32s(x) }

// count32 returns k, from 0 to MaxOrder, in every lane. A conversion would be an SSE
// instruction, which among AVX ones takes some CPUs 100 ns.
func count32(k int) simd.Float32s { return simd.LoadFloat32s(counts32[k][:]) }

var counts32 = func() (table [MaxOrder + 1][MaxLanes]float32) {
	for k := range table {
		for lane := range table[k] {
			table[k][lane] = float32(k)
		}
	}
	return table
}()

// binade32 returns the greatest power of two that is at most |v|, or 0 if v is subnormal.
func binade32(v simd.Float32s) simd.Float32s {
	return v.ToBits().And(splat32(inf32).ToBits()).BitsToFloat32()
}
