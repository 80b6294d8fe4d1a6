//go:build go1.27 && goexperiment.simd

package keylist

import (
	"math/bits"
	"simd/archsimd"
	"unsafe"

	"gophax/gocore/sparse/internal/elem"
	"gophax/internal/vec"
)

// intersectVector is the start of Intersect, eight keys against eight at a time. It returns the indices
// that it reached, and the number of matches so far. It compares the low 32 bits of the keys, which fit
// one vector, and then checks each hit.
func intersectVector(found []Match, a, b []int) (i, j, n int) {
	if !vec.AVX2() {
		return 0, 0, 0
	}
	for i+8 <= len(a) && j+8 <= len(b) {
		p, q := (*[8]int)(a[i:i+8]), (*[8]int)(b[j:j+8])
		x, y := lowHalves(p), lowHalves(q)
		// Each rotation of y within its halves is compared with x, and with x with its halves swapped.
		z := x.ConcatPermute128Scalars(1, 0, x)
		y1, y2, y3 := y.PermuteScalarsGrouped(1, 2, 3, 0), y.PermuteScalarsGrouped(2, 3, 0, 1), y.PermuteScalarsGrouped(3, 0, 1, 2)
		near := x.Equal(y).Or(x.Equal(y1)).Or(x.Equal(y2).Or(x.Equal(y3))).ToBits()
		far := z.Equal(y).Or(z.Equal(y1)).Or(z.Equal(y2).Or(z.Equal(y3))).ToBits()
		for hits := near | bits.RotateLeft8(far, 4); hits != 0; hits &= hits - 1 {
			k := bits.TrailingZeros8(hits) & 7
			key, whole := archsimd.BroadcastInt64x4(int64(p[k])), (*[8]int64)(unsafe.Pointer(q))
			same := archsimd.LoadInt64x4(whole[:]).Equal(key).ToBits() | archsimd.LoadInt64x4(whole[4:]).Equal(key).ToBits()<<4
			found[n] = Match{i + k, j + bits.TrailingZeros8(same)}
			n += vec.OneIf(same != 0)
		}
		i, j = i+8*vec.OneIf(p[7] <= q[7]), j+8*vec.OneIf(q[7] <= p[7])
	}
	vec.Leave()
	return i, j, n
}

func lowHalves(keys *[8]int) archsimd.Int32x8 {
	halves := (*[16]int32)(unsafe.Pointer(keys))
	u, v := archsimd.LoadInt32x8(halves[:]), archsimd.LoadInt32x8(halves[8:])
	return u.ConcatPermute128Scalars(0, 2, v).ConcatPermuteScalarsGrouped(0, 2, 4, 6, u.ConcatPermute128Scalars(1, 3, v))
}

const sourceBits = 16

// interleaveVector is the start of Interleave, eight keys at a time, by Batcher's bitonic merge. It
// returns the indices that it reached.
//
// The low sourceBits of a lane hold a key's source, and the bits above hold the key's distance from the
// smallest key. The lanewise minimum of eight keys of a, and eight of b in reverse, gives the next eight
// keys. They form a bitonic sequence, which three rounds of exchanges sort.
func interleaveVector(keys []int, sources []int32, a, b []int) (i, j int) {
	if !vec.AVX2() || len(a) < 8 || len(b) < 8 || len(a)+len(b) > 1<<sourceBits {
		return 0, 0
	}
	least := min(a[0], b[0])
	if max(a[len(a)-1], b[len(b)-1])-least >= 1<<(61-sourceBits) {
		return 0, 0
	}
	return interleaveAVX2(keys, sources, a, b, least)
}

// interleaveAVX2 holds the eight keys in two vectors. AVX2 has a 64-bit minimum only for floats. Positive
// floats are ordered as their bits are, so one high bit is set to make each lane a normal float.
func interleaveAVX2(keys []int, sources []int32, a, b []int, least int) (i, j int) {
	const normal = 1 << 61
	base, low := archsimd.BroadcastUint64x4(uint64(least-normal>>sourceBits)), archsimd.BroadcastUint64x4(1<<sourceBits-1)
	fromA := archsimd.LoadUint64x4Array(&[4]uint64{0, 1, 2, 3}).Sub(base.ShiftAllLeft(sourceBits))
	fromB := archsimd.LoadUint64x4Array(&[4]uint64{3, 2, 1, 0}).Sub(base.ShiftAllLeft(sourceBits)).Add(archsimd.BroadcastUint64x4(uint64(len(a))))
	mirror, four := archsimd.LoadUint32x8Array(&[8]uint32{6, 7, 4, 5, 2, 3, 0, 1}), archsimd.BroadcastUint64x4(4)
	left, right, out := elem.As[uint64](a), elem.As[uint64](b), elem.As[uint64](keys)
	for i+8 <= len(left) && j+8 <= len(right) {
		p, q := (*[8]uint64)(left[i:i+8]), (*[8]uint64)(right[j:j+8])
		x0, x1 := archsimd.LoadUint64x4(p[:]), archsimd.LoadUint64x4(p[4:])
		y0, y1 := archsimd.LoadUint64x4(q[4:]).AsUint32x8().Permute(mirror).AsUint64x4(), archsimd.LoadUint64x4(q[:]).AsUint32x8().Permute(mirror).AsUint64x4()
		countB := bits.OnesCount8(x0.AsInt64x4().Greater(y0.AsInt64x4()).ToBits() | x1.AsInt64x4().Greater(y1.AsInt64x4()).ToBits()<<4)
		atA, atB := fromA.Add(archsimd.BroadcastUint64x4(uint64(i))), fromB.Add(archsimd.BroadcastUint64x4(uint64(j)))
		u, _ := ordered(x0.ShiftAllLeft(sourceBits).Add(atA), y0.ShiftAllLeft(sourceBits).Add(atB).Add(four))
		v, _ := ordered(x1.ShiftAllLeft(sourceBits).Add(atA).Add(four), y1.ShiftAllLeft(sourceBits).Add(atB))
		u, v = ordered(u, v)
		u, v = ordered(u.ConcatPermute128Scalars(0, 2, v), u.ConcatPermute128Scalars(1, 3, v))
		u, v = ordered(u.InterleaveLoGrouped(v), u.InterleaveHiGrouped(v)) // the even positions, and the odd
		n := i + j
		u.And(low).Or(v.And(low).ShiftAllLeft(32)).AsInt32x8().Store(sources[n : n+8 : n+8])
		u, v = u.ShiftAllRight(sourceBits).Add(base), v.ShiftAllRight(sourceBits).Add(base)
		u, v = u.InterleaveLoGrouped(v), u.InterleaveHiGrouped(v)
		to := (*[8]uint64)(out[n : n+8])
		u.ConcatPermute128Scalars(0, 2, v).Store(to[:])
		u.ConcatPermute128Scalars(1, 3, v).Store(to[4:])
		i, j = i+8-countB, j+countB
	}
	vec.Leave()
	return i, j
}

func ordered(u, v archsimd.Uint64x4) (lesser, greater archsimd.Uint64x4) {
	x, y := u.AsFloat64x4(), v.AsFloat64x4()
	return x.Min(y).AsUint64x4(), x.Max(y).AsUint64x4()
}
