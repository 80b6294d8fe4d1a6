package sparse

import (
	"sort"

	"gophax/internal/scratch"
)

// The merges advance by arithmetic: a branch on random keys is wrong half of the time.

// A match is the places of one key in two lists.
type match struct{ a, b int }

// newMatches returns room for n matches, and for the one that a merge writes ahead.
func newMatches(mem *scratch.Arena, n int) []match { return scratch.Make[match](mem, n+1) }

// cut splits the merge of two strictly ascending lists after about n keys, but not
// between two that are equal. It returns how many of each come before the cut.
func cut(a, b []int, n int) (i, j int) {
	n = min(n, len(a)+len(b))
	least := max(n-len(b), 0)
	i = least + sort.Search(min(n, len(a))-least, func(k int) bool { return a[least+k] > b[n-least-k-1] })
	j = n - i
	if i > 0 && j < len(b) && a[i-1] == b[j] {
		j++
	}
	return i, j
}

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

// unite merges two strictly ascending lists into keys, and returns how many there
// are. The slots get the place of each key of a and of b.
func unite(keys, a, b []int, slotsA, slotsB []int32) int {
	slotsA, slotsB = slotsA[:len(a)], slotsB[:len(b)]
	i, j, n := 0, 0, 0
	for ; i < len(a) && j < len(b); n++ {
		x, y := a[i], b[j]
		keys[n] = min(x, y)
		slotsA[i], slotsB[j] = int32(n), int32(n) // the last write to each is the right one
		i += one(x <= y)
		j += one(y <= x)
	}
	for ; i < len(a); i, n = i+1, n+1 {
		keys[n], slotsA[i] = a[i], int32(n)
	}
	for ; j < len(b); j, n = j+1, n+1 {
		keys[n], slotsB[j] = b[j], int32(n)
	}
	return n
}
