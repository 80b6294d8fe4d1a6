//go:build go1.27 && goexperiment.simd

package keylist

import (
	"math"
	"simd"
	"slices"

	"gophax/gocore/sparse/internal/elem"
	"gophax/internal/vec"
)

// placeByRank sorts src into dst, stably. No key may be out of order with one that is more than reach places
// away, and reach is at most maxReach.
//
// A key moves forward by the number of smaller keys after it, and back by the number of greater keys before
// it. Counting those needs no branch on a key, as an insertion sort would.
func placeByRank(dst, src Ordering, reach int) {
	const block, widest = 256, 16
	var zero simd.Uint64s
	var window [maxReach + block + maxReach + widest]uint64
	var moves [block + widest]uint64
	keys, n := elem.As[uint64](src.Keys), zero.Len()
	for lo := 0; lo < len(keys); lo += block {
		// The window has zeros before the first key, and the greatest number after the last.
		size, before := min(block, len(keys)-lo), min(lo, reach)
		filled := maxReach - before + copy(window[maxReach-before:maxReach+size+reach], keys[lo-before:])
		for i := filled; i < maxReach+size+reach; i++ {
			window[i] = math.MaxInt
		}
		for i := 0; i < size; i += 2 * n {
			near := (*[2*maxReach + widest]uint64)(window[i : i+2*maxReach+widest])
			u, v, moveU, moveV := simd.LoadUint64s(near[maxReach:]), simd.LoadUint64s(near[maxReach+n:]), zero, zero
			for d := min(reach, maxReach); d > 0; d-- {
				earlier, later := near[maxReach-d:], near[maxReach+d:]
				moveU = moveU.Add(simd.LoadUint64s(later).Sub(u).ShiftAllRight(63).Sub(u.Sub(simd.LoadUint64s(earlier)).ShiftAllRight(63)))
				moveV = moveV.Add(simd.LoadUint64s(later[n:]).Sub(v).ShiftAllRight(63).Sub(v.Sub(simd.LoadUint64s(earlier[n:])).ShiftAllRight(63)))
			}
			moveU.Store(moves[i:])
			moveV.Store(moves[i+n:])
		}
		vec.Leave()
		own, entries, toKeys, toOrder := src.Keys[lo:][:size], src.Order[lo:][:size], dst.Keys, dst.Order[:len(dst.Keys)]
		for i, move := range moves[:size] {
			to := lo + i + int(move)
			toKeys[to], toOrder[to] = own[i], entries[i]
		}
	}
}

// keyRangeVector is keyRange for a multiple of 16 keys.
func keyRangeVector(keys []int64) (least, greatest int) {
	var high simd.Int64s
	top, n := simd.BroadcastInt64s(math.MaxInt), high.Len()
	low := top
	for i := 0; i < len(keys); i += 2 * n {
		pair := keys[i : i+2*n : i+2*n]
		u, v := simd.LoadInt64s(pair), simd.LoadInt64s(pair[n:])
		above := u.IfElse(u.Greater(v), v)
		u, v = u.And(top), v.And(top) // padding becomes the greatest number
		below := v.IfElse(u.Greater(v), u)
		low, high = below.IfElse(low.Greater(below), low), above.IfElse(above.Greater(high), high)
	}
	var lows, highs [8]int64
	low.Store(lows[:])
	high.Store(highs[:])
	vec.Leave()
	return int(slices.Min(lows[:n])), int(slices.Max(highs[:n]))
}
