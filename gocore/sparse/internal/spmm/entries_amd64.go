//go:build go1.27 && goexperiment.simd

package spmm

import (
	"simd/archsimd"

	"gophax/gocore/sparse/internal/elem"
	"gophax/internal/vec"
)

// AddsLongRuns reports whether [AddRunsVector] is the quickest kernel for long runs too.
func AddsLongRuns[T elem.Value, I elem.Index](x []T, indices []I) bool {
	return vec.AVX512() && isVectorisable(x, indices)
}

// AddRunsVector is [AddProducts], or [Scatter1D] if x is nil, for as many entries as fill whole
// vectors. It sums each run of entries with the same index in y, without a branch, and adds only
// those sums to y. It calls the function stray with any sum whose index is outside this part of y, and
// returns -1 if stray reports false. Otherwise it returns the number of entries done. Without AVX-512 it
// stops at the start of the first step of 512 entries in which an index into x is negative or padding.
func AddRunsVector[T elem.Value, I elem.Index](
	y []T, low, size int, x, values []T, indices []I, axis int, stray func(place int, sum T) bool,
) int {
	const lanes, step = 16, 512
	n := len(values) &^ (lanes - 1)
	if n == 0 || !isVectorisable(values, indices) {
		return 0
	}
	var places [step + lanes]int32
	var sums [step + lanes]float32
	for lo := 0; lo < n; lo += step {
		part, runs := elem.As[float32](values[lo:min(lo+step, n)]), 0
		switch wide := vec.AVX512(); {
		case x == nil && wide:
			runs = sumRunsAVX512(&places[0], &sums[0], part, &elem.As[int32](indices[lo:n])[0])
		case x == nil:
			runs = sumRunsAVX2(&places[0], &sums[0], part, &elem.As[int32](indices[lo:n])[0])
		case wide:
			runs = dotRunsAVX512(&places[0], &sums[0], part, &elem.As[int32](indices[2*lo : 2*n])[0], elem.As[float32](x), axis)
		default:
			runs = dotShortRunsAVX2(&places[0], &sums[0], part, &elem.As[int32](indices[2*lo : 2*n])[0], elem.As[float32](x), axis)
		}
		if runs < 0 {
			return lo
		}
		found := elem.As[T](sums[:runs])
		for i := addConsecutive(elem.As[float32](y), low, sums[:runs], places[:runs]); i < runs; i++ {
			if i += Scatter1D(y, low, size, found[i:], places[i:]); i == runs {
				break
			}
			if place, ok := elem.Wrap(int(places[i]), size); ok && !stray(place, found[i]) {
				return -1
			}
		}
	}
	return n
}

// addConsecutive adds sums to y for as long as their places are consecutive, as in a sorted matrix with no
// empty rows. It returns how many it added. y begins at the place low.
func addConsecutive(y []float32, low int, sums []float32, places []int32) (i int) {
	lanes := archsimd.LoadInt32x8Array(&[8]int32{0, 1, 2, 3, 4, 5, 6, 7})
	for ; i+8 <= len(sums); i += 8 {
		at, wanted := int(places[i])-low, archsimd.BroadcastInt32x8(places[i]).Add(lanes)
		if at < 0 || at+8 > len(y) || archsimd.LoadInt32x8(places[i:i+8]).Equal(wanted).ToBits() != 0xff {
			break
		}
		archsimd.LoadFloat32x8(y[at : at+8]).Add(archsimd.LoadFloat32x8(sums[i : i+8])).Store(y[at : at+8])
	}
	vec.Leave()
	return i
}

//lint:ignore U1000 the assembly reads it
var evenLanes = [16]int32{0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30}

//go:noescape
func sumRunsAVX512(places *int32, sums *float32, values []float32, indices *int32) int

//go:noescape
func dotRunsAVX512(places *int32, sums *float32, values []float32, indices *int32, x []float32, axis int) int

// runShapes has four vectors for each way to split eight lanes into runs, and bit i of its index says
// that lanes i and i+1 are in one run. The first three vectors are the masks of a segmented prefix sum:
// they mark each lane i that is in one run with lane i-1, with lane i-2, and (if i > 3) with lane 3. The
// fourth lists the last lane of each run.
//
//lint:ignore U1000 the assembly reads it
var runShapes = func() (table [128][4][8]int32) {
	for joined := range table {
		shape, start, runs := &table[joined], 0, 0
		for lane := range 8 {
			for step, in := range []bool{start < lane, start < lane-1, start < 4 && lane >= 4} {
				shape[step][lane] = -int32(vec.OneIf(in))
			}
			if joined>>lane&1 == 0 {
				shape[3][runs], start, runs = int32(lane), lane+1, runs+1
			}
		}
	}
	return table
}()

//go:noescape
func sumRunsAVX2(places *int32, sums *float32, values []float32, indices *int32) int

//go:noescape
func dotShortRunsAVX2(places *int32, sums *float32, values []float32, indices *int32, x []float32, axis int) int
