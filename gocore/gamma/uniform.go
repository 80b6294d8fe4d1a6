//go:build go1.27 && goexperiment.simd

package gamma

import "simd"

// centred32 maps a word to [−½, ½]: it is made odd, read as signed, rounded and scaled.
// So it is never 0, and keeps all its bits near 0.
func centred32(w simd.Uint32s) simd.Float32s {
	return w.Or(simd.BroadcastUint32s(1)).BitsToInt32().ConvertToFloat32().Mul(splat32(0x1p-32))
}

// centred64 is centred32 for 64 bits. Most vector units cannot convert those, so each
// half of the word becomes the last bits of a float: of 2²⁰, whose last place is 2⁻³², and of 2⁻¹², whose
// last place is 2⁻⁶⁴. The ½ flips the word's sign bit, and the 2⁻⁶⁴ makes it odd.
func centred64(w simd.Uint64s) simd.Float64s {
	high := w.ShiftAllRight(32).Xor(splat64(0x1p20 + 0.5).ToBits()).BitsToFloat64()
	low := w.And(simd.BroadcastUint64s(1<<32 - 1)).Or(splat64(0x1p-12 + 0x1p-64).ToBits()).BitsToFloat64()
	return high.Sub(splat64(0x1p20 + 0.5 + 0x1p-12)).Add(low)
}
