//go:build go1.27 && goexperiment.simd

package gamma

import "simd"

// Go 1.27.3 cannot compile a range loop without a variable in vector code, so there are none.

func lanes32() int { return simd.Float32s{}.Len() }

func splat32(c float32) simd.Float32s { return simd.BroadcastFloat32s(c) }

// at32 returns the vector that begins at element i.
func at32(c *column[float32], i int) simd.Float32s { return simd.LoadFloat32s(c.from(i)) }
