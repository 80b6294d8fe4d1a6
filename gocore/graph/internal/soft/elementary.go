//go:build go1.27 && goexperiment.simd

package soft

import (
	"simd"

	"gophax/internal/vec"
	"gophax/internal/vmath"
)

func lanes() int { return simd.Float64s{}.Len() }

// These take whole vectors, so the capacity of x must have room for a [vec.Spare] after its end.

func exponentials(x []float64, divisor float64) {
	by := simd.BroadcastFloat64s(divisor)
	for i := 0; i < len(x); i += lanes() {
		vmath.Exp64(simd.LoadFloat64s(x[i:cap(x)]).Div(by)).Store(x[i:cap(x)])
	}
	vec.Leave()
}

func logarithms(x []float64) {
	for i := 0; i < len(x); i += lanes() {
		vmath.LogAny64(simd.LoadFloat64s(x[i:cap(x)])).Store(x[i:cap(x)])
	}
	vec.Leave()
}
