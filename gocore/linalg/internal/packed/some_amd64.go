//go:build go1.27 && goexperiment.simd

package packed

import (
	"simd"
	"simd/archsimd"
)

// some32 says whether m is set in any lane. The compiler resolves the switch.
func some32(m simd.Mask32s) bool {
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

func some64(m simd.Mask64s) bool {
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
