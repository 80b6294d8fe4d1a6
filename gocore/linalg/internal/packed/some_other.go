//go:build go1.27 && goexperiment.simd && !amd64

package packed

import (
	"simd"
	"slices"
)

// some32 says whether m is set in any lane.
func some32(m simd.Mask32s) bool {
	set := splat32(1).Masked(m)
	return slices.Contains(numbers32(&set), 1)
}

func some64(m simd.Mask64s) bool {
	set := splat64(1).Masked(m)
	return slices.Contains(numbers64(&set), 1)
}
