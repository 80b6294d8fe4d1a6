//go:build go1.27 && goexperiment.simd && !amd64

package vmath

import (
	"simd"
	"slices"
	"unsafe"
)

// Any32 reports whether m is set in any lane.
func Any32(m simd.Mask32s) bool {
	set := simd.BroadcastFloat32s(1).Masked(m)
	return slices.Contains(unsafe.Slice((*float32)(unsafe.Pointer(&set)), set.Len()), 1)
}

// Any64 is [Any32] for float64.
func Any64(m simd.Mask64s) bool {
	set := simd.BroadcastFloat64s(1).Masked(m)
	return slices.Contains(unsafe.Slice((*float64)(unsafe.Pointer(&set)), set.Len()), 1)
}
