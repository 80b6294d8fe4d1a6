//go:build !(go1.27 && goexperiment.simd && amd64)

package kernel

import "unsafe"

const useAssembly = false

func factorReals(_, _, _, _, _, _, _, _ unsafe.Pointer, _, _, _, _, _ *int32, _ *Tail, _, _ int, _ float64) {
}

func substitute(_, _, _, _, _ unsafe.Pointer, _, _ *int32, _, _ int32) {}

func addSquares(_ *float64, _ []int32, _, _, _, _ *float64) {}

// ForwardOne needs AVX2, so it is never called in this build.
func ForwardOne(_, _ *float64, _ *int32, _, _ int) {}

// BackwardOne needs AVX2, so it is never called in this build.
func BackwardOne(_, _, _ *float64, _, _ *int32, _, _ int) {}

// SubtractProduct needs AVX2, so it is never called in this build.
func SubtractProduct(_, _, _, _ []float64, _ *int32, _ int) {}

// Prefetch does nothing in this build.
func Prefetch([]float64) {}
