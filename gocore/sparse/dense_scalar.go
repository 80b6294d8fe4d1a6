//go:build !(go1.27 && goexperiment.simd)

package sparse

func segmentKernel[T Value]() func(sums, values []T, segments []segment) { return sumSegments[T] }

func rowsKernel[T Value](int) func(y, x, values []T, cols []int, segments []segment, k int) {
	return addScaledRows[T]
}

func dotKernel[T Value](int) func(out, y, x []T, rows, cols []int, k int) { return dotRows[T] }
