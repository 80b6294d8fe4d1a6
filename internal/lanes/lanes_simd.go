//go:build go1.27 && goexperiment.simd

package lanes

import "simd"

var bits = hardwareBits()

func hardwareBits() int {
	if simd.Emulated() {
		return 0
	}
	return simd.VectorBitSize()
}
