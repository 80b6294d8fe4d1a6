//go:build go1.27 && goexperiment.simd && amd64

package vmath

import (
	"simd/archsimd"

	"gophax/internal/lanes"
)

// Leave clears the upper bits of the vector registers, which slow scalar code on Intel CPUs.
func Leave() {
	if lanes.Bits() > 128 {
		archsimd.ClearAVXUpperBits()
	}
}
