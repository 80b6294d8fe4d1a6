//go:build go1.27 && goexperiment.simd

package spmm

import (
	"simd"

	"gophax/internal/vec"
	"gophax/internal/vmath"
)

// ExpVector replaces each element of s by its exponential. s needs a capacity of [Overrun] more.
func ExpVector(s []float64) {
	var zero simd.Float64s
	for i, n := 0, zero.Len(); i < len(s); i += n {
		vmath.Exp64(simd.LoadFloat64s(s[i : i+n])).Store(s[i : i+n])
	}
	vec.Leave()
}
