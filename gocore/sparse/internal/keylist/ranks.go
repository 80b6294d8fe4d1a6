//go:build go1.27 && goexperiment.simd

package keylist

import (
	"simd"

	"gophax/internal/vec"
)

// Ranks cuts the keys into groups, which end at the given indices. It sets ranks[i] to the number of keys that are in
// earlier groups, or are in the same group and less than keys[i]. No key is negative, and both slices need a capacity
// of [RankOverrun] more than the number of keys.
//
// It compares every pair of keys in a group. For a short group that is faster than a sort, since it never branches on
// a key.
func Ranks(ranks, keys, ends []int32) {
	var zero simd.Int32s
	n, lo := zero.Len(), 0
	for _, end := range ends {
		group, first := keys[lo:end], simd.BroadcastInt32s(int32(lo))
		for ; int(end)-lo > 2*n; lo += 4 * n {
			from, to := keys[lo:lo+4*n], ranks[lo:lo+4*n]
			k0, k1, k2, k3 := simd.LoadInt32s(from), simd.LoadInt32s(from[n:]), simd.LoadInt32s(from[2*n:]), simd.LoadInt32s(from[3*n:])
			r0, r1, r2, r3 := first, first, first, first
			for _, key := range group {
				other := simd.BroadcastInt32s(key)
				r0 = r0.Sub(other.Sub(k0).ShiftAllRight(31))
				r1 = r1.Sub(other.Sub(k1).ShiftAllRight(31))
				r2 = r2.Sub(other.Sub(k2).ShiftAllRight(31))
				r3 = r3.Sub(other.Sub(k3).ShiftAllRight(31))
			}
			r0.Store(to)
			r1.Store(to[n:])
			r2.Store(to[2*n:])
			r3.Store(to[3*n:])
		}
		if lo < int(end) {
			from, to := keys[lo:lo+2*n], ranks[lo:lo+2*n]
			k0, k1, r0, r1 := simd.LoadInt32s(from), simd.LoadInt32s(from[n:]), first, first
			for _, key := range group {
				other := simd.BroadcastInt32s(key)
				r0 = r0.Sub(other.Sub(k0).ShiftAllRight(31))
				r1 = r1.Sub(other.Sub(k1).ShiftAllRight(31))
			}
			r0.Store(to)
			r1.Store(to[n:])
		}
		lo = int(end)
	}
	vec.Leave()
}
