package spmm

import (
	"cmp"

	"gophax/gocore/sparse/internal/elem"
)

// These kernels map between one value for each entry and one for each run of entries. Run i has the
// entries from bounds[i] up to bounds[i+1], and may be empty.
//
// Their vector forms take [MaxLanes] entries at a time, so runs of up to that length cost no mispredicted
// branch. They leave to the scalar code any run that ends within [Overrun] of the end of the entries' slice.

// SumRuns sets sums[i] to the sum of the values in run i.
func SumRuns[T elem.Value](sums, values []T, bounds []int32) {
	for i := sumRunsVector(sums, values, bounds); i+1 < len(bounds); i++ {
		var even, odd T
		run := values[bounds[i]:bounds[i+1]]
		for ; len(run) > 1; run = run[2:] {
			even, odd = elem.Plus(even, run[0]), elem.Plus(odd, run[1])
		}
		if len(run) > 0 {
			even = elem.Plus(even, run[0])
		}
		sums[i] = elem.Plus(even, odd)
	}
}

// MaxRuns sets tops[i] to the greatest of start and the values in run i, or to NaN if any is NaN.
func MaxRuns[T cmp.Ordered](tops, values []T, bounds []int32, start T) {
	for i := maxRunsVector(tops, values, bounds, start); i+1 < len(bounds); i++ {
		top := start
		for _, v := range values[bounds[i]:bounds[i+1]] {
			top = max(top, v)
		}
		tops[i] = top
	}
}

// Repeat sets each element of dst in run i to values[i]. It may overwrite any elements after the last run.
func Repeat[T any](dst, values []T, bounds []int32) {
	for i := repeatVector(dst, values, bounds); i+1 < len(bounds); i++ {
		run, v := dst[bounds[i]:bounds[i+1]], values[i]
		for j := range run {
			run[j] = v
		}
	}
}
