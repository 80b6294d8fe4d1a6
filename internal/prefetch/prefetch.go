// Package prefetch loads memory into the cache ahead of its use. The hardware prefetcher loses
// track of a sequential stream when random loads are mixed into it, which halves the speed.
package prefetch

import "unsafe"

// Range prefetches n elements of s from lo on, or as many as there are.
func Range[T any](s []T, lo, n int) {
	if lo < len(s) {
		lines(unsafe.Pointer(&s[lo]), min(n, len(s)-lo)*int(unsafe.Sizeof(s[lo])))
	}
}

// Groups prefetches the first few elements of the groups g = which[0], which[1], ... Group g begins
// at s[first[g]]. Every g must be in range, and neither s nor first may be empty.
func Groups[T any](s []T, first, which []int32) {
	groups(which, &first[0], unsafe.Pointer(&s[0]), int(unsafe.Sizeof(s[0])))
}
