//go:build go1.27 && goexperiment.simd && amd64

package vmath

import (
	"simd/archsimd"

	"gophax/internal/lanes"
)

// Leave clears the upper bits of the vector registers. While those are in use, Go's scalar
// floats and small copies, which are SSE instructions, can take 100 ns.
func Leave() {
	if lanes.Bits() > 128 {
		archsimd.ClearAVXUpperBits()
	}
}
