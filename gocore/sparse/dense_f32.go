//go:build go1.27 && goexperiment.simd

package sparse

import (
	"math"
	"simd"
	"unsafe"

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
	last := uint(len(x) - 4*n)
	for _, s := range segments {
		s0, s1, s2, s3 := zero, zero, zero, zero
		scales := values[s.lo:s.hi]
		for i, col := range cols[s.lo:s.hi][:len(scales)] {
			at := col * k
			if uint(at) > last {
				continue
			}
			src, scale := (*[4 * maxLanes]float32)(unsafe.Pointer(&x[at]))[:4*n:4*n], simd.BroadcastFloat32s(scales[i])
			// Not fused: the compiler would copy each sum to another register and back.
			s0 = s0.Add(scale.Mul(simd.LoadFloat32s(src)))
			s1 = s1.Add(scale.Mul(simd.LoadFloat32s(src[n:])))
			s2 = s2.Add(scale.Mul(simd.LoadFloat32s(src[2*n:])))
			s3 = s3.Add(scale.Mul(simd.LoadFloat32s(src[3*n:])))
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
			if at := col * k; at >= 0 {
				sum = simd.LoadFloat32s(x[at:at+n:at+n]).MulAdd(simd.BroadcastFloat32s(scales[i]), sum)
			}
		}
		dst := y[s.row*k:]
		sum.Add(simd.LoadFloat32s(dst)).Store(dst)
	}
}

func addPartVector32(y, x, values []float32, cols []int, segments []segment, k, width int) {
	for _, s := range segments {
		var sum simd.Float32s
		for i := s.lo; i < s.hi; i++ {
			if cols[i] != padding {
				// The lanes past width hold the next row, and are never stored.
				src, _ := simd.LoadFloat32sPart(x[cols[i]*k:])
				sum = src.MulAdd(simd.BroadcastFloat32s(values[i]), sum)
			}
		}
		dst := y[s.row*k:][:width]
		old, _ := simd.LoadFloat32sPart(dst)
		sum.Add(old).StorePart(dst)
	}
}

// window32 has every bit set in its first half, and none in its second.
var window32 = func() (w [2 * overrun]float32) {
	for i := range overrun {
		w[i] = math.Float32frombits(math.MaxUint32)
	}
	return w
}()

func masked32(values, mask []float32) simd.Float32s {
	return simd.LoadFloat32s(values).ToBits().And(simd.LoadFloat32s(mask).ToBits()).BitsToFloat32()
}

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
		for i, s := range batch {
			sum := zero
			for at := int(s.lo); at < int(s.hi); at += 4 * n {
				skip := max(overrun+at-int(s.hi), 0) & (overrun - 1)
				v, m := values[at:at+4*n:at+4*n], window32[skip:skip+4*n:skip+4*n]
				front, back := masked32(v, m).Add(masked32(v[n:], m[n:])), masked32(v[2*n:], m[2*n:]).Add(masked32(v[3*n:], m[3*n:]))
				sum = sum.Add(front.Add(back))
			}
			sum.Store(partial[i&(sumBatch-1)*n:])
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
