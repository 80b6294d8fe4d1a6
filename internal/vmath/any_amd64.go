//go:build go1.27 && goexperiment.simd

package vmath

import (
	"simd"
	"simd/archsimd"
)

// Any32 reports whether m is set in any lane. The compiler resolves the switch. A mask of any
// other type counts as set.
func Any32(m simd.Mask32s) bool {
	switch m := m.ToArch().(type) {
	case archsimd.Mask32x16:
		return m.ToBits() != 0
	case archsimd.Mask32x8:
		return m.ToBits() != 0
	case archsimd.Mask32x4:
		return m.ToBits() != 0
	}
	return true
}

// Any64 is [Any32] for float64.
func Any64(m simd.Mask64s) bool {
	switch m := m.ToArch().(type) {
	case archsimd.Mask64x8:
		return m.ToBits() != 0
	case archsimd.Mask64x4:
		return m.ToBits() != 0
	case archsimd.Mask64x2:
		return m.ToBits() != 0
	}
	return true
}
