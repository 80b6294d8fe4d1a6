//go:build go1.27 && goexperiment.simd

package keylist

import (
	"math"
	"math/bits"
	"simd/archsimd"
	"unsafe"

	"gophax/gocore/sparse/internal/elem"
	"gophax/internal/vec"
)

// Each kernel here does as much of its work as it can with AVX2, and returns how far it got. The scalar
// code that called it does the rest, and all of it on other machines. AVX-512 is no faster.
//
// AVX2 multiplies only 32 bits by 32. It has no unsigned comparison, so x < n is max(x, n-1) == n-1.

// offsets2DVector is Offsets2D for as many entries as fill whole vectors.
func offsets2DVector[I elem.Index](dst []int, pairs []I, shape, strides []int) int {
	if !vec.AVX2() || !elem.Is32Bit(pairs) || len(dst) < 8 {
		return 0
	}
	return offsets2DAVX2(elem.As[uint64](dst), elem.As[uint32](pairs[:2*len(dst)]), shape, strides)
}

// offsets1DVector is Offsets1D up to the first coordinate that is negative or too large.
func offsets1DVector[I elem.Index](dst []int, coordinates []I, size, stride int) int {
	if !vec.AVX2() || !elem.Is32Bit(coordinates) {
		return 0
	}
	return offsets1DAVX2(elem.As[uint64](dst), elem.As[uint32](coordinates[:len(dst)]), size, stride)
}

// withinVector returns an index up to which the keys are from least to greatest.
func withinVector(keys []int, least, greatest int) int {
	if !vec.AVX2() {
		return 0
	}
	return withinAVX2(elem.As[int64](keys), int64(least), int64(greatest))
}

// AscendingVector returns an index up to which s does not descend, or 0 if s starts with padding. It also
// reports whether a key repeats in that part.
func AscendingVector(s []int) (i int, repeats bool) {
	if !vec.AVX2() || len(s) == 0 || s[0] < 0 {
		return 0, false
	}
	return ascendingAVX2(elem.As[int64](s))
}

// RunEndsVector lists in ends each i at which rows[i*stride] differs from rows[(i-1)*stride]. It
// returns the i up to which it looked, and the length of the list.
func RunEndsVector[I elem.Index | int](ends []int32, rows []I, stride int) (i, n int) {
	size := int(unsafe.Sizeof(rows[0]))
	if !vec.AVX2() || stride*size > 8 || len(rows) < 9*stride {
		return 0, 0
	}
	i = (len(rows)/stride - 1) &^ 7
	return i, runEndsAVX2(&ends[:i][0], unsafe.Pointer(&rows[0]), i, size, stride)
}

// DescentsVector counts in n the elements of s[:i] that are greater than the next element. If orEqual is
// set, it counts those that equal the next too.
func DescentsVector[I elem.Index](s []I, orEqual bool) (i, n int) {
	if !vec.AVX2() || !elem.Is32Bit(s) {
		return 0, 0
	}
	all := elem.As[int32](s)
	if len(all) < 2 {
		return 0, 0
	} else if !orEqual {
		return countGreaterAVX2(all[:len(all)-1], all[1:])
	}
	i, rises := countGreaterAVX2(all[1:], all)
	return i, i - rises
}

// UnpackVector splits each key into a pair of coordinates: key >> shift, and the bits below those. Each coordinate
// is clamped to the size of its axis. Padding has all its bits set, so with a shift of 31 its coordinates equal the shape.
func UnpackVector[I elem.Index](pairs []I, keys []int, shift int, shape []int) int {
	if !vec.AVX2() || !elem.Is32Bit(pairs) {
		return 0
	}
	return unpackAVX2(elem.As[uint32](pairs[:2*len(keys)]), elem.As[uint64](keys), uint64(shift), shape)
}

// CanonicalPairsVector reports true only if the pairs of coordinates ascend strictly, and are from 0 to below
// the shape.
func CanonicalPairsVector[I elem.Index](pairs []I, shape []int) bool {
	return vec.AVX2() && elem.Is32Bit(pairs) && len(pairs) >= 18 && min(shape[0], shape[1]) > 0 &&
		canonicalPairsAVX2(elem.As[uint32](pairs), shape)
}

func offsets2DAVX2(dst []uint64, pairs []uint32, shape, strides []int) (i int) {
	if max(strides[0], strides[1]) > math.MaxUint32 || min(shape[0], shape[1]) == 0 {
		return 0
	}
	last := archsimd.BroadcastUint64x4(uint64((shape[0] - 1) | (shape[1]-1)<<32)).AsUint32x8()
	rowStride, colStride := archsimd.BroadcastUint32x8(uint32(strides[0])), archsimd.BroadcastUint32x8(uint32(strides[1]))
	sizes := last.Add(archsimd.BroadcastUint32x8(1))
	for ; i+8 <= len(dst); i += 8 {
		from, to := (*[16]uint32)(pairs[2*i:2*i+16]), (*[8]uint64)(dst[i:i+8])
		u, v := archsimd.LoadUint32x8(from[:]), archsimd.LoadUint32x8(from[8:])
		if u.Max(v).Max(last).Equal(last).ToBits() == 0xff {
			dotPairs(u, rowStride, colStride).Store(to[:])
			dotPairs(v, rowStride, colStride).Store(to[4:])
			continue
		}
		// Wrap the negative coordinates. A pair that is still out of range becomes padding.
		u, v = u.Add(sizes.And(u.AsInt32x8().ShiftAllRight(31).AsUint32x8())), v.Add(sizes.And(v.AsInt32x8().ShiftAllRight(31).AsUint32x8()))
		dotPairs(u, rowStride, colStride).Or(outside(u, last)).Store(to[:])
		dotPairs(v, rowStride, colStride).Or(outside(v, last)).Store(to[4:])
	}
	vec.Leave()
	return i
}

func dotPairs(pairs, rowStride, colStride archsimd.Uint32x8) archsimd.Uint64x4 {
	return pairs.MulWidenEven(rowStride).Add(pairs.PermuteScalarsGrouped(1, 1, 3, 3).MulWidenEven(colStride))
}

// outside returns -1 for each pair that has a coordinate beyond those of last, and 0 for the others.
func outside(pairs, last archsimd.Uint32x8) archsimd.Uint64x4 {
	return pairs.Max(last).AsUint64x4().Equal(last.AsUint64x4()).ToInt64x4().Not().AsUint64x4()
}

func offsets1DAVX2(dst []uint64, coordinates []uint32, size, stride int) (i int) {
	if stride > math.MaxUint32 || size == 0 || len(dst) < 8 {
		return 0
	}
	last, step := archsimd.BroadcastUint32x8(uint32(size-1)), archsimd.BroadcastUint32x8(uint32(stride))
	all, room := elem.As[[8]uint32](coordinates), elem.As[[8]uint64](dst)
	for ; i < len(room) && archsimd.LoadUint32x8Array(&all[i]).Max(last).Equal(last).ToBits() == 0xff; i++ {
		archsimd.LoadUint32x4(all[i][:]).ExtendToUint64().AsUint32x8().MulWidenEven(step).Store(room[i][:])
		archsimd.LoadUint32x4(all[i][4:]).ExtendToUint64().AsUint32x8().MulWidenEven(step).Store(room[i][4:])
	}
	vec.Leave()
	return 8 * i
}

func withinAVX2(s []int64, least, greatest int64) (i int) {
	low, high := archsimd.BroadcastInt64x4(least), archsimd.BroadcastInt64x4(greatest)
	for ; i+8 <= len(s); i += 8 {
		w := (*[8]int64)(s[i : i+8])
		u, v := archsimd.LoadInt64x4(w[:]), archsimd.LoadInt64x4(w[4:])
		if low.Greater(u).Or(u.Greater(high)).Or(low.Greater(v)).Or(v.Greater(high)).ToBits() != 0 {
			break
		}
	}
	vec.Leave()
	return i
}

func ascendingAVX2(s []int64) (i int, repeats bool) {
	for ; i+9 <= len(s); i += 8 {
		w := (*[9]int64)(s[i : i+9])
		u, v, nextU, nextV := archsimd.LoadInt64x4(w[:]), archsimd.LoadInt64x4(w[4:]), archsimd.LoadInt64x4(w[1:]), archsimd.LoadInt64x4(w[5:])
		if !repeats && nextU.Greater(u).And(nextV.Greater(v)).ToBits() == 0xf {
			continue
		}
		if u.Greater(nextU).Or(v.Greater(nextV)).ToBits() != 0 {
			break
		}
		repeats = true
	}
	vec.Leave()
	return i, repeats
}

// setBits has, for each mask of eight bits, the positions of those that are set, counted from 1.
//
//lint:ignore U1000 the assembly reads it
var setBits = func() (table [256][8]int32) {
	for mask := range uint(256) {
		for n, rest := 0, mask; rest != 0; n, rest = n+1, rest&(rest-1) {
			table[mask][n] = int32(bits.TrailingZeros(rest) + 1)
		}
	}
	return table
}()

//go:noescape
func runEndsAVX2(ends *int32, rows unsafe.Pointer, count, size, stride int) int

// countGreaterAVX2 counts in n the elements of a[:i] that are greater than those of b.
func countGreaterAVX2(a, b []int32) (i, n int) {
	var counts archsimd.Int32x8
	for b = b[:len(a)]; i+8 <= len(a); i += 8 {
		counts = counts.Sub(archsimd.LoadInt32x8(a[i : i+8 : i+8]).Greater(archsimd.LoadInt32x8(b[i : i+8 : i+8])).ToInt32x8())
	}
	four := counts.GetLo().Add(counts.GetHi())
	n = int(four.GetElem(0) + four.GetElem(1) + four.GetElem(2) + four.GetElem(3))
	vec.Leave()
	return i, n
}

func unpackAVX2(pairs []uint32, keys []uint64, shift uint64, shape []int) (i int) {
	// ShiftAllRight would load its count by an SSE instruction, which stalls among AVX ones.
	low, shifts := archsimd.BroadcastUint64x4(1<<shift-1), archsimd.BroadcastUint64x4(shift)
	corner := archsimd.BroadcastUint64x4(uint64(shape[0] | shape[1]<<32)).AsUint32x8()
	for ; i+4 <= len(keys); i += 4 {
		v := archsimd.LoadUint64x4(keys[i : i+4 : i+4])
		v.ShiftRight(shifts).Or(v.And(low).ShiftAllLeft(32)).AsUint32x8().Min(corner).Store(pairs[2*i : 2*i+8 : 2*i+8])
	}
	vec.Leave()
	return i
}

func canonicalPairsAVX2(pairs []uint32, shape []int) bool {
	last := archsimd.BroadcastUint64x4(uint64((shape[0] - 1) | (shape[1]-1)<<32)).AsUint32x8()
	greatest, good := last.Max(archsimd.LoadUint32x8(pairs)), uint8(0xf)
	for i := 0; i+2 < len(pairs); i += 16 {
		at := min(i, len(pairs)-18) // the last step overlaps the one before
		w := (*[18]uint32)(pairs[at : at+18])
		u, v := archsimd.LoadUint32x8(w[2:]), archsimd.LoadUint32x8(w[10:])
		good &= rowFirst(u).Greater(rowFirst(archsimd.LoadUint32x8(w[:]))).And(rowFirst(v).Greater(rowFirst(archsimd.LoadUint32x8(w[8:])))).ToBits()
		greatest = greatest.Max(u.Max(v))
	}
	inRange := greatest.Equal(last).ToBits() == 0xff
	vec.Leave()
	return inRange && good == 0xf
}

// rowFirst makes each pair one number, with the row as its high half.
func rowFirst(pairs archsimd.Uint32x8) archsimd.Int64x4 {
	return pairs.PermuteScalarsGrouped(1, 0, 3, 2).AsInt64x4()
}
