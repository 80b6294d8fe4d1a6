//go:build !(go1.27 && goexperiment.simd && amd64)

package spmm

import "gophax/gocore/sparse/internal/elem"

// Without AVX2, the scalar code does all the work.

func DotRowsVector[T elem.Value, I elem.Index](_, _ []T, _, _ []I, _ []T, row, _ int) int { return row }

func SpreadRowsVector[T elem.Value, I elem.Index](_, _ []T, _, starts []I, _ []T, row, _ int) (int, int) {
	return row, int(starts[row])
}

func dotRunsVector[T elem.Value, I elem.Index](_, _ []T, _ [][2]I, _ []int32, _ []T) int { return 0 }

func AddRunsVector[T elem.Value, I elem.Index](_ []T, _, _ int, _, _ []T, _ []I, _ int, _ func(int, T) bool) int {
	return 0
}

func AddsLongRuns[T elem.Value, I elem.Index]([]T, []I) bool { return false }

func DirectRowsKernel[T elem.Value, I elem.Index](int) DirectKernel[T, I] { return nil }

func DirectSpreadKernel[T elem.Value, I elem.Index](int) DirectKernel[T, I] { return nil }

func inRangeVector[I elem.Index](_ []I, _, _ int) int { return 0 }

func sumRunsVector[T any](_, _ []T, _ []int32) int { return 0 }

func maxRunsVector[T any](_, _ []T, _ []int32, _ T) int { return 0 }

func repeatVector[T any](_, _ []T, _ []int32) int { return 0 }
