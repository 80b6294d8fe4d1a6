//go:build go1.27 && goexperiment.simd

package sparse

import "gophax/internal/lanes"

const (
	narrowRow = 4  // rows of fewer values are not worth a vector
	maxLanes  = 16 // in the widest vector
	sumBatch  = 64 // sums whose lanes are added at once
)

func segmentKernel[T Value]() func(sums, values []T, segments []segment) {
	return kernelFor(blockSize, sumSegments[T], sumSegments32, sumSegments64)
}

func rowsKernel[T Value](k int) func(y, x, values []T, cols []int, segments []segment, k int) {
	return kernelFor(k, addScaledRows[T], addScaledRows32, addScaledRows64)
}

func dotKernel[T Value](k int) func(out, y, x []T, rows, cols []int, k int) {
	return kernelFor(k, dotRows[T], dotRows32, dotRows64)
}

// kernelFor returns the vector kernel that has the scalar one's type, if there is one to use.
func kernelFor[F any](k int, scalar F, vector ...any) F {
	for _, kernel := range vector {
		if kernel, ok := kernel.(F); ok && lanes.Bits() > 0 && k >= narrowRow {
			return kernel
		}
	}
	return scalar
}
