//go:build go1.27 && goexperiment.simd

package spmm

import (
	"simd"

	"gophax/internal/vec"
	"gophax/internal/vmath"
)

// ExpVector sets each s[i] to exp(s[i] - shifts[i]). Both slices need a capacity of [Overrun] more.
func ExpVector(s, shifts []float64) {
	var zero simd.Float64s
	for i, n := 0, zero.Len(); i < len(s); i += n {
		vmath.Exp64(simd.LoadFloat64s(s[i : i+n]).Sub(simd.LoadFloat64s(shifts[i : i+n]))).Store(s[i : i+n])
	}
	vec.Leave()
}
