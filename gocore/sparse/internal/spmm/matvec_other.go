//go:build !(go1.27 && goexperiment.simd && amd64)

package spmm

import "gophax/gocore/sparse/internal/elem"

// Without AVX2, the scalar code does all the work.

func DotRowsVector[T elem.Value, I elem.Index](_, _ []T, _, _ []I, _ []T, row, _ int) int { return row }

func SpreadRowsVector[T elem.Value, I elem.Index](_, _ []T, _, starts []I, _ []T, row, _ int) (int, int) {
	return row, int(starts[row])
}

func DotRunsVector[T elem.Value, I elem.Index]([]RowSum, []T, []I, []T) (int, []RowSum) {
	return 0, nil
}

func AddRunsVector[T elem.Value, I elem.Index](_ []T, _, _ int, _, _ []T, _ []I, _ int, _ func(int, T) bool) int {
	return 0
}

func AddsLongRuns[T elem.Value, I elem.Index]([]T, []I) bool { return false }

func DirectRowsKernel[T elem.Value, I elem.Index](int) DirectKernel[T, I] { return nil }

func maxOf32(start float32, values []float32) float32 { return maxOf(start, values) }
func maxOf64(start float64, values []float64) float64 { return maxOf(start, values) }
