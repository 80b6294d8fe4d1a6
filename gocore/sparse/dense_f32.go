//go:build go1.27 && goexperiment.simd

package sparse

import (
	"simd"

	"gophax/internal/vmath"
)

// Slices are cut with three indices here, so that their length is a constant and their
// vectors need no further checks.

// addScaledRows32 is addScaledRows. A segment is summed in registers, some columns at a time.
func addScaledRows32(y, x, values []float32, cols []int, segments []segment, k int) {
	var zero simd.Float32s
	n := zero.Len()
	j := 0
	for ; j+4*n <= k; j += 4 * n {
		addFourVectors32(y[j:], x[j:], values, cols, segments, k)
	}
	for ; j+n <= k; j += n {
		addOneVector32(y[j:], x[j:], values, cols, segments, k)
	}
	if j < k {
		addPartVector32(y[j:], x[j:], values, cols, segments, k, k-j)
	}
	vmath.Leave()
}

func addFourVectors32(y, x, values []float32, cols []int, segments []segment, k int) {
	var zero simd.Float32s
	n := zero.Len()
	for _, s := range segments {
		s0, s1, s2, s3 := zero, zero, zero, zero
		scales := values[s.lo:s.hi]
		for i, col := range cols[s.lo:s.hi][:len(scales)] {
			at, scale := col*k, simd.BroadcastFloat32s(scales[i])
			src := x[at : at+4*n : at+4*n]
			s0 = simd.LoadFloat32s(src).MulAdd(scale, s0)
			s1 = simd.LoadFloat32s(src[n:]).MulAdd(scale, s1)
			s2 = simd.LoadFloat32s(src[2*n:]).MulAdd(scale, s2)
			s3 = simd.LoadFloat32s(src[3*n:]).MulAdd(scale, s3)
		}
		at := s.row * k
		dst := y[at : at+4*n : at+4*n]
		s0.Add(simd.LoadFloat32s(dst)).Store(dst)
		s1.Add(simd.LoadFloat32s(dst[n:])).Store(dst[n:])
		s2.Add(simd.LoadFloat32s(dst[2*n:])).Store(dst[2*n:])
		s3.Add(simd.LoadFloat32s(dst[3*n:])).Store(dst[3*n:])
	}
}

func addOneVector32(y, x, values []float32, cols []int, segments []segment, k int) {
	var zero simd.Float32s
	n := zero.Len()
	for _, s := range segments {
		sum, scales := zero, values[s.lo:s.hi]
		for i, col := range cols[s.lo:s.hi][:len(scales)] {
			at := col * k
			sum = simd.LoadFloat32s(x[at:at+n:at+n]).MulAdd(simd.BroadcastFloat32s(scales[i]), sum)
		}
		dst := y[s.row*k:]
		sum.Add(simd.LoadFloat32s(dst)).Store(dst)
	}
}

func addPartVector32(y, x, values []float32, cols []int, segments []segment, k, width int) {
	for _, s := range segments {
		var sum simd.Float32s
		for i := s.lo; i < s.hi; i++ {
			// The lanes past width hold the next row, and are never stored.
			src, _ := simd.LoadFloat32sPart(x[cols[i]*k:])
			sum = src.MulAdd(simd.BroadcastFloat32s(values[i]), sum)
		}
		dst := y[s.row*k:][:width]
		old, _ := simd.LoadFloat32sPart(dst)
		sum.Add(old).StorePart(dst)
	}
}

var countUp32 = [maxLanes]float32{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15}

// sumSegments32 is sumSegments. It reads up to overrun values past a segment, and masks
// them, so that segments of about one length all take the same branches.
func sumSegments32(sums, values []float32, segments []segment) {
	var (
		zero    simd.Float32s
		partial [sumBatch * maxLanes]float32
	)
	n := zero.Len()
	for lo := 0; lo < len(segments); lo += sumBatch {
		batch := segments[lo:min(lo+sumBatch, len(segments))]
		step, lane0 := simd.BroadcastFloat32s(float32(n)), simd.LoadFloat32s(countUp32[:])
		lane1 := lane0.Add(step)
		lane2 := lane1.Add(step)
		lane3 := lane2.Add(step)
		for i, s := range batch {
			sum := zero
			for at := int(s.lo); at < int(s.hi); at += 4 * n {
				left, v := simd.BroadcastFloat32s(float32(int(s.hi)-at)), values[at:at+4*n:at+4*n]
				front := simd.LoadFloat32s(v).Masked(lane0.Less(left)).Add(simd.LoadFloat32s(v[n:]).Masked(lane1.Less(left)))
				back := simd.LoadFloat32s(v[2*n:]).Masked(lane2.Less(left)).Add(simd.LoadFloat32s(v[3*n:]).Masked(lane3.Less(left)))
				sum = sum.Add(front.Add(back))
			}
			sum.Store(partial[i*n:])
		}
		sumAcross32(sums[lo:][:len(batch)], partial[:], n)
	}
}

// dotRows32 is dotRows. It leaves a vector of partial sums for each of some entries, and
// then adds across those in a loop of its own, so that the loads from x overlap.
func dotRows32(out, y, x []float32, rows, cols []int, k int) {
	var (
		zero    simd.Float32s
		partial [sumBatch * maxLanes]float32
	)
	n := zero.Len()
	for lo := 0; lo < len(rows); lo += sumBatch {
		batch := rows[lo:min(lo+sumBatch, len(rows))]
		clear(partial[:len(batch)*n])
		j := 0
		for ; j+4*n <= k; j += 4 * n {
			dotFourVectors32(partial[:], y[j:], x[j:], batch, cols[lo:], k)
		}
		for ; j < k; j += n {
			dotPartVector32(partial[:], y[j:], x[j:], batch, cols[lo:], k, min(n, k-j))
		}
		sumAcross32(out[lo:][:len(batch)], partial[:], n)
	}
}

func dotFourVectors32(partial, y, x []float32, rows, cols []int, k int) {
	var zero simd.Float32s
	n := zero.Len()
	cols = cols[:len(rows)]
	for i, row := range rows {
		if row == padding {
			continue
		}
		p, q, r := row*k, cols[i]*k, i*n
		a, b, dst := y[p:p+4*n:p+4*n], x[q:q+4*n:q+4*n], partial[r:r+n:r+n]
		sum := simd.LoadFloat32s(a).MulAdd(simd.LoadFloat32s(b), simd.LoadFloat32s(dst))
		sum = simd.LoadFloat32s(a[n:]).MulAdd(simd.LoadFloat32s(b[n:]), sum)
		sum = simd.LoadFloat32s(a[2*n:]).MulAdd(simd.LoadFloat32s(b[2*n:]), sum)
		simd.LoadFloat32s(a[3*n:]).MulAdd(simd.LoadFloat32s(b[3*n:]), sum).Store(dst)
	}
}

func dotPartVector32(partial, y, x []float32, rows, cols []int, k, width int) {
	var zero simd.Float32s
	for i, row := range rows {
		if row != padding {
			a, _ := simd.LoadFloat32sPart(y[row*k:][:width])
			b, _ := simd.LoadFloat32sPart(x[cols[i]*k:][:width])
			dst := partial[i*zero.Len():]
			a.MulAdd(b, simd.LoadFloat32s(dst)).Store(dst)
		}
	}
}

// sumAcross32 sets each value of out to the sum of the next n of partial.
func sumAcross32(out, partial []float32, n int) {
	done := sumAcrossVector(out, partial)
	vmath.Leave()
	for i := done; i < len(out); i++ {
		var even, odd float32
		for j := i * n; j < (i+1)*n; j += 2 {
			even, odd = even+partial[j], odd+partial[j+1]
		}
		out[i] = even + odd
	}
}
