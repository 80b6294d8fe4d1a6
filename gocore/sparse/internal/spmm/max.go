package spmm

import (
	"cmp"

	"gophax/internal/vec"
)

// MaxKernel returns the quickest form of maxOf.
func MaxKernel[T cmp.Ordered]() func(start T, values []T) T {
	for _, kernel := range []any{maxOf32, maxOf64} {
		if kernel, ok := kernel.(func(T, []T) T); ok && vec.AVX2() {
			return kernel
		}
	}
	return maxOf[T]
}

// maxOf returns the greatest of start and the values, or NaN if any is NaN.
func maxOf[T cmp.Ordered](start T, values []T) T {
	even, odd := start, start
	for ; len(values) > 1; values = values[2:] {
		even, odd = max(even, values[0]), max(odd, values[1])
	}
	if len(values) > 0 {
		even = max(even, values[0])
	}
	return max(even, odd)
}
