//go:build go1.27 && goexperiment.simd

package spmm

import (
	"unsafe"

	"gophax/internal/vec"
)

// These are the AVX2 forms of the kernels for runs. Each returns how many runs it did.

func sumRunsVector[T any](sums, values []T, bounds []int32) int {
	n := runsWithRoom(bounds, len(values))
	if n == 0 || !isFloat[T]() {
		return 0
	}
	sumRunsOf(unsafe.Pointer(&sums[:n][0]), unsafe.Pointer(&values[0]), &bounds[0], n, int(unsafe.Sizeof(sums[0])))
	return n
}

// maxRunsVector leaves all the runs to the scalar code if it reads a NaN.
func maxRunsVector[T any](tops, values []T, bounds []int32, start T) int {
	n := runsWithRoom(bounds, len(values))
	if n == 0 || !isFloat[T]() {
		return 0
	}
	nans := maxRunsOf(unsafe.Pointer(&tops[:n][0]), unsafe.Pointer(&values[0]), &bounds[0], n, int(unsafe.Sizeof(start)), unsafe.Pointer(&start))
	return n * vec.OneIf(nans == 0)
}

func repeatVector[T any](dst, values []T, bounds []int32) int {
	n := runsWithRoom(bounds, len(dst))
	if n == 0 || !isFloat[T]() {
		return 0
	}
	repeatOver(unsafe.Pointer(&values[:n][0]), unsafe.Pointer(&dst[0]), &bounds[0], n, int(unsafe.Sizeof(dst[0])))
	return n
}

// runsWithRoom returns how many of the runs the assembly can take, in a slice of the given length.
func runsWithRoom(bounds []int32, length int) int {
	n := (len(bounds) - 1) * vec.OneIf(vec.AVX2())
	for n > 0 && int(bounds[n])+Overrun > length {
		n--
	}
	return n
}

func isFloat[T any]() bool {
	switch any((*T)(nil)).(type) {
	case *float32, *float64:
		return true
	}
	return false
}

// firstLanes[32-n:] is a mask of n lanes of 32 bits.
var firstLanes = func() (mask [64]int32) {
	for i := range 32 {
		mask[i] = -1
	}
	return mask
}()

// The assembly takes the values of the runs and of the entries, the number of runs, and the bytes in a value.

//go:noescape
func sumRunsOf(runs, entries unsafe.Pointer, bounds *int32, count, size int)

//go:noescape
func maxRunsOf(runs, entries unsafe.Pointer, bounds *int32, count, size int, start unsafe.Pointer) (nans int)

//go:noescape
func repeatOver(runs, entries unsafe.Pointer, bounds *int32, count, size int)
