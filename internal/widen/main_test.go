package main

import "testing"

func TestWiden(t *testing.T) {
	const narrow = "func lu32(a []simd.Float32s, x float32, info []int32, m Mask32s) { _ = eps32 * 32 }"
	const wide = "func lu64(a []simd.Float64s, x float64, info []int32, m Mask64s) { _ = eps64 * 32 }"
	if got := widen(narrow); got != wide {
		t.Errorf("got %s", got)
	}
}
