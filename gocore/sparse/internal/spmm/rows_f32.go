//go:build go1.27 && goexperiment.simd

package spmm

import (
	"simd"
	"unsafe"

	"gophax/gocore/sparse/internal/elem"
	"gophax/internal/vec"
)

// A job is one of the kernels for segments: that of [RowsKernel], [SpreadKernel] or [DotKernel].
type job int

const (
	adding job = iota
	spreading
	dotting
)

// Slices are cut with three indices here, so that their length is a constant and their
// vectors need no further checks.

// addScaledRows32 is addScaledRows. A segment is summed in registers, some columns at a time.
func addScaledRows32(y, x, values []float32, cols []int, segments []Segment, k int) {
	if vec.AVX2() {
		runsAVX2(adding, y, x, values, cols, segments, k)
		return
	}
	var zero simd.Float32s
	n, j := zero.Len(), 0
	for ; j+4*n <= k; j += 4 * n {
		addFourVectors32(y[j:], x[j:], values, cols, segments, k)
	}
	for ; j+n <= k; j += n {
		addOneVector32(y[j:], x[j:], values, cols, segments, k)
	}
	if j < k {
		addPartVector32(y[j:], x[j:], values, cols, segments, k, k-j)
	}
	vec.Leave()
}

// addFourVectors32 does the first four vectors of each row. Its one unsigned comparison skips padding.
func addFourVectors32(y, x, values []float32, cols []int, segments []Segment, k int) {
	var zero simd.Float32s
	n := zero.Len()
	last := uint(len(x) - 4*n)
	for _, s := range segments {
		s0, s1, s2, s3 := zero, zero, zero, zero
		scales := values[s.Lo:s.Hi]
		for i, col := range cols[s.Lo:s.Hi][:len(scales)] {
			at := col * k
			if uint(at) > last {
				continue
			}
			src, scale := (*[4 * MaxLanes]float32)(unsafe.Pointer(&x[at]))[:4*n:4*n], simd.BroadcastFloat32s(scales[i])
			// Not fused: the compiler would copy each sum to another register and back.
			s0 = s0.Add(scale.Mul(simd.LoadFloat32s(src)))
			s1 = s1.Add(scale.Mul(simd.LoadFloat32s(src[n:])))
			s2 = s2.Add(scale.Mul(simd.LoadFloat32s(src[2*n:])))
			s3 = s3.Add(scale.Mul(simd.LoadFloat32s(src[3*n:])))
		}
		at := s.Row * k
		dst := y[at : at+4*n : at+4*n]
		s0.Add(simd.LoadFloat32s(dst)).Store(dst)
		s1.Add(simd.LoadFloat32s(dst[n:])).Store(dst[n:])
		s2.Add(simd.LoadFloat32s(dst[2*n:])).Store(dst[2*n:])
		s3.Add(simd.LoadFloat32s(dst[3*n:])).Store(dst[3*n:])
	}
}

func addOneVector32(y, x, values []float32, cols []int, segments []Segment, k int) {
	var zero simd.Float32s
	n := zero.Len()
	for _, s := range segments {
		sum, scales := zero, values[s.Lo:s.Hi]
		for i, col := range cols[s.Lo:s.Hi][:len(scales)] {
			if at := col * k; at >= 0 {
				sum = simd.LoadFloat32s(x[at:at+n:at+n]).MulAdd(simd.BroadcastFloat32s(scales[i]), sum)
			}
		}
		dst := y[s.Row*k:]
		sum.Add(simd.LoadFloat32s(dst)).Store(dst)
	}
}

func addPartVector32(y, x, values []float32, cols []int, segments []Segment, k, width int) {
	var spare vec.Spare
	for _, s := range segments {
		var sum simd.Float32s
		for i := s.Lo; i < s.Hi; i++ {
			if cols[i] != elem.Padding {
				// The lanes past width hold the next row, and are never stored.
				src, _ := simd.LoadFloat32sPart(vec.Readable(x[cols[i]*k:], &spare))
				sum = src.MulAdd(simd.BroadcastFloat32s(values[i]), sum)
			}
		}
		dst := y[s.Row*k:][:width]
		old, _ := simd.LoadFloat32sPart(vec.Readable(dst, &spare))
		sum.Add(old).StorePart(dst)
	}
}

// addScaledEntries32 is addScaledEntries.
func addScaledEntries32(y, x, values []float32, rows, cols []int, entries []int32, k int) {
	if vec.AVX2() {
		addEachAVX2(y, x, values, rows, cols, entries, k)
		return
	}
	var spare vec.Spare
	var zero simd.Float32s
	n := zero.Len()
	for _, i := range entries {
		to, from, scale := rows[i]*k, cols[i]*k, simd.BroadcastFloat32s(values[i])
		end := to + k
		for ; to+2*n <= end; to, from = to+2*n, from+2*n {
			dst, src := y[to:to+2*n:to+2*n], x[from:from+2*n:from+2*n]
			scale.Mul(simd.LoadFloat32s(src)).Add(simd.LoadFloat32s(dst)).Store(dst)
			scale.Mul(simd.LoadFloat32s(src[n:])).Add(simd.LoadFloat32s(dst[n:])).Store(dst[n:])
		}
		for ; to < end; to, from = to+n, from+n {
			src, _ := simd.LoadFloat32sPart(vec.Readable(x[from:], &spare))
			old, _ := simd.LoadFloat32sPart(vec.Readable(y[to:end], &spare))
			scale.Mul(src).Add(old).StorePart(y[to:end])
		}
	}
	vec.Leave()
}

// spreadRows32 is the kernel that [SpreadKernel] describes.
func spreadRows32(y, x, values []float32, cols []int, segments []Segment, k int) {
	runsAVX2(spreading, y, x, values, cols, segments, k)
}

// addDots32 is addDotProducts.
func addDots32(y, x, values []float32, cols []int, segments []Segment, k int) {
	if vec.AVX2() {
		runsAVX2(dotting, y, x, values, cols, segments, k)
		return
	}
	var lanes [MaxLanes]float32
	var zero simd.Float32s
	n := zero.Len()
	for _, s := range segments {
		left := y[s.Row*k:][:k]
		for i := s.Lo; i < s.Hi; i++ {
			if cols[i] == elem.Padding {
				continue
			}
			right, sum, j := x[cols[i]*k:][:k], zero, 0
			for ; j+n <= k; j += n {
				sum = simd.LoadFloat32s(left[j:j+n:j+n]).MulAdd(simd.LoadFloat32s(right[j:j+n:j+n]), sum)
			}
			sum.Store(lanes[:])
			total := values[i]
			for _, lane := range lanes[:n] {
				total += lane
			}
			for ; j < k; j++ {
				total += left[j] * right[j]
			}
			values[i] = total
		}
	}
}
