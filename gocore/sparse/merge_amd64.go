//go:build go1.27 && goexperiment.simd

package sparse

import (
	"math/bits"
	"simd/archsimd"
	"unsafe"
)

// intersectVector is intersect, eight keys against eight at a time. It returns the
// places that it reached, and the number of matches before them.
func intersectVector(found []match, a, b []int) (i, j, n int) {
	if !avx512 {
		return 0, 0, 0
	}
	for i+8 <= len(a) && j+8 <= len(b) {
		p, q := (*[8]int64)(unsafe.Pointer(&a[i])), (*[8]int64)(unsafe.Pointer(&b[j]))
		x := archsimd.LoadInt64x8Array(p)
		equal := func(k int) archsimd.Mask64x8 { return x.Equal(archsimd.BroadcastInt64x8(q[k])) }
		hits := equal(0).Or(equal(1)).Or(equal(2).Or(equal(3))).Or(equal(4).Or(equal(5)).Or(equal(6).Or(equal(7)))).ToBits()
		for y := archsimd.LoadInt64x8Array(q); hits != 0; hits &= hits - 1 {
			k := bits.TrailingZeros8(hits)
			found[n] = match{i + k, j + bits.TrailingZeros8(y.Equal(archsimd.BroadcastInt64x8(p[k&7])).ToBits())}
			n++
		}
		i, j = i+8*one(p[7] <= q[7]), j+8*one(q[7] <= p[7])
	}
	archsimd.ClearAVXUpperBits()
	return i, j, n
}

// interleaveVector is interleave, eight keys at a time, by Batcher's bitonic merge. It
// returns the places that it reached.
//
// A lane holds a key, counted from the least, above its source. The lesser of each lane
// of a and its mirror image in b are the next eight, in an order that three exchanges sort.
func interleaveVector(keys []int, sources []int32, a, b []int) (i, j int) {
	const sourceBits = 16
	if !avx512 || len(a) < 8 || len(b) < 8 || len(a)+len(b) > 1<<sourceBits {
		return 0, 0
	}
	least := min(a[0], b[0])
	if max(a[len(a)-1], b[len(b)-1])-least >= 1<<(63-sourceBits) {
		return 0, 0
	}
	lanes := archsimd.LoadUint64x8Array(&[8]uint64{0, 1, 2, 3, 4, 5, 6, 7})
	across := func(distance uint64) archsimd.Uint64x8 { return lanes.Xor(archsimd.BroadcastUint64x8(distance)) }
	mirror, by4, by2, by1 := across(7), across(4), across(2), across(1)
	base := archsimd.BroadcastUint64x8(uint64(least))
	fromA := lanes.Sub(base.ShiftAllLeft(sourceBits))
	fromB := fromA.Add(archsimd.BroadcastUint64x8(uint64(len(a))))
	low := archsimd.BroadcastUint64x8(1<<sourceBits - 1)
	left, right, out := as[uint64](a), as[uint64](b), as[uint64](keys)
	for i+8 <= len(left) && j+8 <= len(right) {
		x, y := archsimd.LoadUint64x8(left[i:i+8:i+8]), archsimd.LoadUint64x8(right[j:j+8:j+8]).Permute(mirror)
		first := x.LessEqual(y)
		x = x.ShiftAllLeft(sourceBits).Add(fromA).Add(archsimd.BroadcastUint64x8(uint64(i)))
		y = y.ShiftAllLeft(sourceBits).Add(fromB.Permute(mirror)).Add(archsimd.BroadcastUint64x8(uint64(j)))
		v := exchange(exchange(exchange(x.Min(y), by4, 0xf0), by2, 0xcc), by1, 0xaa)
		n := i + j
		v.ShiftAllRight(sourceBits).Add(base).Store(out[n : n+8 : n+8])
		v.And(low).TruncToUint32().AsInt32x8().Store(sources[n : n+8 : n+8])
		taken := bits.OnesCount8(first.ToBits())
		i, j = i+taken, j+8-taken
	}
	archsimd.ClearAVXUpperBits()
	return i, j
}

// exchange orders each lane with its partner. The upper lanes get the greater.
func exchange(v, partners archsimd.Uint64x8, upper uint8) archsimd.Uint64x8 {
	other := v.Permute(partners)
	return v.Max(other).IfElse(archsimd.Mask64x8FromBits(upper), v.Min(other))
}
