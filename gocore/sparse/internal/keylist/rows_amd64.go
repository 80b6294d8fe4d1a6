//go:build go1.27 && goexperiment.simd

package keylist

import (
	"math"
	"math/bits"
	"simd/archsimd"

	"gophax/gocore/sparse/internal/elem"
	"gophax/internal/vec"
)

// addScaledVector adds stride times rows[i] to each dst[i] that is not padding, for as many as fill whole vectors.
func addScaledVector[I elem.Index](dst []int, rows []I, stride int) int {
	if !vec.AVX2() || !elem.Is32Bit(rows) || stride > math.MaxUint32 {
		return 0
	}
	return addScaledAVX2(elem.As[[8]int64](dst), elem.As[[8]int32](rows), uint32(stride))
}

func addScaledAVX2(dst [][8]int64, rows [][8]int32, stride uint32) int {
	var zero archsimd.Int64x4
	step := archsimd.BroadcastUint32x8(stride)
	for i := range rows[:len(dst)] {
		from, to := &rows[i], &dst[i]
		u, v := archsimd.LoadInt64x4(to[:]), archsimd.LoadInt64x4(to[4:])
		u.Add(archsimd.LoadInt32x4(from[:]).ExtendToInt64().AsUint32x8().MulWidenEven(step).AsInt64x4()).Or(zero.Greater(u).ToInt64x4()).Store(to[:])
		v.Add(archsimd.LoadInt32x4(from[4:]).ExtendToInt64().AsUint32x8().MulWidenEven(step).AsInt64x4()).Or(zero.Greater(v).ToInt64x4()).Store(to[4:])
	}
	vec.Leave()
	return 8 * len(dst)
}

// betweenVector is Between for s[:i], of which it chooses n.
func betweenVector[I elem.Index](chosen []int32, s []I, lo, hi I) (i, n int) {
	if !vec.AVX2() || !elem.Is32Bit(s) {
		return 0, 0
	}
	return len(s) &^ 7, betweenAVX2(chosen, elem.As[[8]int32](s), int32(lo), int32(hi))
}

func betweenAVX2(chosen []int32, s [][8]int32, lo, hi int32) (n int) {
	before, end := archsimd.BroadcastInt32x8(lo-1), archsimd.BroadcastInt32x8(hi)
	// first is the index of a vector's first element, less 1, because setBits counts lanes from 1.
	first, step := archsimd.BroadcastInt32x8(-1), archsimd.BroadcastInt32x8(8)
	for i := range s {
		v := archsimd.LoadInt32x8Array(&s[i])
		inside := v.Greater(before).And(end.Greater(v)).ToBits()
		archsimd.LoadInt32x8Array(&setBits[inside]).Add(first).Store(chosen[n : n+8 : n+8])
		n, first = n+bits.OnesCount8(inside), first.Add(step)
	}
	vec.Leave()
	return n
}

// runningMaxVector is RunningMax for as many elements as fill whole vectors.
func runningMaxVector[I elem.Index](s []I) int {
	if !vec.AVX2() || !elem.Is32Bit(s) {
		return 0
	}
	return runningMaxAVX2(elem.As[[8]int32](s))
}

// earlierLanes gives each lane the one that is 1, 2 or 4 before it, and then the last lane.
var earlierLanes = [4][8]uint32{{0, 0, 1, 2, 3, 4, 5, 6}, {0, 0, 0, 1, 2, 3, 4, 5}, {0, 0, 0, 0, 0, 1, 2, 3}, {7, 7, 7, 7, 7, 7, 7, 7}}

func runningMaxAVX2(s [][8]int32) int {
	one, two := archsimd.LoadUint32x8Array(&earlierLanes[0]), archsimd.LoadUint32x8Array(&earlierLanes[1])
	four, last := archsimd.LoadUint32x8Array(&earlierLanes[2]), archsimd.LoadUint32x8Array(&earlierLanes[3])
	var before archsimd.Int32x8
	for i := range s {
		v := archsimd.LoadInt32x8Array(&s[i])
		v = v.Max(v.Permute(one))
		v = v.Max(v.Permute(two))
		v = v.Max(v.Permute(four))
		v.Max(before).StoreArray(&s[i])
		before = before.Max(v.Permute(last))
	}
	vec.Leave()
	return 8 * len(s)
}

// CanonicalRowsVector reports whether the columns of each row ascend strictly, from 0 to below size. It has an
// answer only if known is set. The indptr must ascend. Each row first marks its start, so that the pass over
// the columns need not branch at the end of a row.
func CanonicalRowsVector[I elem.Index](columns, indptr []I, size int) (canonical, known bool) {
	if !vec.AVX2() || !elem.Is32Bit(columns) || indptr[len(indptr)-1]-indptr[0] <= 32 {
		return false, false
	}
	return canonicalRowsAVX2(elem.As[int32](columns), elem.As[int32](indptr), size), true
}

func canonicalRowsAVX2(columns, indptr []int32, size int) bool {
	const step, block = 32, 2 * elem.BlockSize
	lo, end := int(indptr[0])+1, int(indptr[len(indptr)-1])
	for int(indptr[0]) < lo {
		indptr = indptr[1:]
	}
	// Each entry from lo on must start a row, or be greater than the one before it.
	for lo < end {
		var buffer [block + step]int8
		starts := buffer[:min(len(buffer), end-lo)]
		if len(starts) < end-lo {
			starts = starts[:block] // so that the last block is at least one step
		}
		rows := 0
		for ; rows < len(indptr) && uint(int(indptr[rows])-lo) < uint(len(starts)); rows++ {
			starts[int(indptr[rows])-lo] = -1
		}
		var zero archsimd.Int8x32
		last := archsimd.BroadcastUint32x8(uint32(size - 1))
		own, good, greatest := columns[lo-1:lo+len(starts)], uint32(math.MaxUint32), last.Max(archsimd.BroadcastUint32x8(uint32(columns[lo-1])))
		for i := 0; i < len(starts); i += step {
			at := min(i, len(starts)-step) // the last step overlaps the one before
			w := (*[step + 1]int32)(own[at : at+step+1])
			a, b, c, d := archsimd.LoadInt32x8(w[1:]), archsimd.LoadInt32x8(w[9:]), archsimd.LoadInt32x8(w[17:]), archsimd.LoadInt32x8(w[25:])
			good &= zero.Greater(archsimd.LoadInt8x32(starts[at:at+step])).ToBits() |
				uint32(a.Greater(archsimd.LoadInt32x8(w[:])).ToBits()) | uint32(b.Greater(archsimd.LoadInt32x8(w[8:])).ToBits())<<8 |
				uint32(c.Greater(archsimd.LoadInt32x8(w[16:])).ToBits())<<16 | uint32(d.Greater(archsimd.LoadInt32x8(w[24:])).ToBits())<<24
			greatest = greatest.Max(a.AsUint32x8().Max(b.AsUint32x8()).Max(c.AsUint32x8().Max(d.AsUint32x8())))
		}
		inRange := greatest.Equal(last).ToBits() == 0xff
		vec.Leave()
		if good != math.MaxUint32 || !inRange {
			return false
		}
		lo, indptr = lo+len(starts), indptr[rows:]
	}
	return size > 0
}
