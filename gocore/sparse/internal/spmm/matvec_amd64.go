//go:build go1.27 && goexperiment.simd

package spmm

import (
	"sort"
	"unsafe"

	"gophax/gocore/sparse/internal/elem"
	"gophax/internal/vec"
)

// These are the AVX2 kernels of sparse matrix-vector products. They read eight entries at a time, and
// stop before a column index that is negative or too large. Each returns how far it got, and the
// caller's scalar code does the rest.

// isVectorisable reports whether the float32 kernels apply: they need AVX2 and 32-bit indices.
func isVectorisable[T elem.Value, I elem.Index](x []T, indices []I) bool {
	_, single := any(x).([]float32)
	return vec.AVX2() && single && elem.Is32Bit(indices)
}

// DotRowsVector computes y = A x for a CSR matrix with the row pointers starts. It begins at the given
// row, takes only rows that end at or before entry hi, and returns the first row that it did not compute.
func DotRowsVector[T elem.Value, I elem.Index](y, values []T, cols, starts []I, x []T, row, hi int) int {
	row, _ = overRows(dotRowsAVX2, dotRows64AVX2, y, values, cols, starts, x, row, hi)
	return row
}

// SpreadRowsVector is the transpose of [DotRowsVector]: it adds Aᵀ y to x, over the same rows. It may
// stop within a row, so it returns both the row and the entry that it reached.
func SpreadRowsVector[T elem.Value, I elem.Index](y, values []T, cols, starts []I, x []T, row, hi int) (int, int) {
	return overRows(spreadRowsAVX2, spreadRows64AVX2, y, values, cols, starts, x, row, hi)
}

// A rowsKernel is the assembly for compressed rows. x has size elements.
type rowsKernel = func(y unsafe.Pointer, indptr []int32, values unsafe.Pointer, cols *int32, x unsafe.Pointer, size int) (rows, entry int)

// overRows runs the kernel for float32 or for float64 on the rows from the given one that end at or before
// entry hi, and returns the row and the entry that it reached. It leaves out the rows that end among the
// last eight entries, since the kernels read whole vectors.
func overRows[T elem.Value, I elem.Index](single, double rowsKernel, y, values []T, cols, starts []I, x []T, row, hi int) (int, int) {
	kernel := single
	if _, ok := any(x).([]float64); ok && vec.AVX2() && elem.Is32Bit(cols) {
		kernel = double
	} else if !isVectorisable(x, cols) {
		return row, int(starts[row])
	}
	indptr, hi := elem.As[int32](starts[row:len(y)+1]), min(hi, len(values)-8)
	n := sort.Search(len(indptr), func(i int) bool { return int(indptr[i]) > hi })
	if n < 2 {
		return row, int(starts[row])
	}
	rows, entry := kernel(unsafe.Pointer(&y[row]), indptr[:n], unsafe.Pointer(&values[0]), &elem.As[int32](cols)[0], unsafe.Pointer(&x[0]), len(x))
	return row + rows, entry
}

// dotRunsVector is [DotRuns], and returns how many runs it did.
func dotRunsVector[T elem.Value, I elem.Index](sums, values []T, pairs [][2]I, bounds []int32, x []T) int {
	n, kernel := runsWithRoom(bounds, len(values)), dotPairsAVX2
	if n == 0 || !isFloat[T]() || !elem.Is32Bit([]I{}) {
		return 0
	} else if unsafe.Sizeof(x[0]) == 8 {
		kernel = dotPairs64AVX2
	}
	n, _ = kernel(unsafe.Pointer(&sums[:n][0]), bounds[:n+1], unsafe.Pointer(&values[0]), &elem.As[int32](pairs[:len(values)])[1], unsafe.Pointer(&x[0]), len(x))
	return n
}

//go:noescape
func dotRowsAVX2(y unsafe.Pointer, indptr []int32, values unsafe.Pointer, cols *int32, x unsafe.Pointer, size int) (rows, entry int)

//go:noescape
func spreadRowsAVX2(y unsafe.Pointer, indptr []int32, values unsafe.Pointer, cols *int32, x unsafe.Pointer, size int) (rows, entry int)

//go:noescape
func dotRows64AVX2(y unsafe.Pointer, indptr []int32, values unsafe.Pointer, cols *int32, x unsafe.Pointer, size int) (rows, entry int)

//go:noescape
func spreadRows64AVX2(y unsafe.Pointer, indptr []int32, values unsafe.Pointer, cols *int32, x unsafe.Pointer, size int) (rows, entry int)

//go:noescape
func dotPairsAVX2(y unsafe.Pointer, indptr []int32, values unsafe.Pointer, cols *int32, x unsafe.Pointer, size int) (rows, entry int)

//go:noescape
func dotPairs64AVX2(y unsafe.Pointer, indptr []int32, values unsafe.Pointer, cols *int32, x unsafe.Pointer, size int) (rows, entry int)
