package sparse

import "gophax/internal/scratch"

// The merges advance by arithmetic: a branch on random keys is wrong half of the time.

// A match is the places of one key in two lists.
type match struct{ a, b int }

// newMatches returns room for n matches, and for the one that a merge writes ahead.
func newMatches(mem *scratch.Arena, n int) []match { return scratch.Make[match](mem, n+1) }

// intersect returns the keys that two strictly ascending lists share.
func intersect(found []match, a, b []int) []match {
	i, j, n := intersectVector(found, a, b)
	for i < len(a) && j < len(b) {
		x, y := a[i], b[j]
		found[n] = match{i, j}
		n += one(x == y)
		i += one(x <= y)
		j += one(y <= x)
	}
	return found[:n]
}

// matchRepeated is intersect for an a in which keys may repeat.
func matchRepeated(found []match, a, b []int) []match {
	n := 0
	for i, j := 0, 0; i < len(a) && j < len(b); {
		x, y := a[i], b[j]
		found[n] = match{i, j}
		n += one(x == y)
		i += one(x <= y)
		j += one(y < x)
	}
	return found[:n]
}

// interleave merges two ascending lists into keys, those of a first where they are equal.
// The sources get the place of each in a, or len(a) plus its place in b.
func interleave(keys []int, sources []int32, a, b []int) {
	i, j := interleaveVector(keys, sources, a, b)
	for i < len(a) && j < len(b) {
		x, y := a[i], b[j]
		first := one(x <= y)
		keys[i+j], sources[i+j] = min(x, y), int32(i&-first|(len(a)+j)&(first-1))
		i, j = i+first, j+1-first
	}
	for ; i < len(a); i++ {
		keys[i+j], sources[i+j] = a[i], int32(i)
	}
	for ; j < len(b); j++ {
		keys[i+j], sources[i+j] = b[j], int32(len(a)+j)
	}
}
