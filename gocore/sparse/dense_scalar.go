//go:build !(go1.27 && goexperiment.simd)

package sparse

func rowsKernel[T Value](int) func(y, x, values []T, cols []int, segments []segment, k int) {
	return addScaledRows[T]
}

func entriesKernel[T Value](int) func(y, x, values []T, rows, cols []int, entries []int32, k int) {
	return addScaledEntries[T]
}

func dotKernel[T Value](int) func(out, partial, y, x []T, cols []int, segments []segment, k int) {
	return dotRows[T]
}
