package keylist

import (
	"gophax/internal/scratch"
	"gophax/internal/vec"
)

// The merges advance by arithmetic, since a branch on random keys is mispredicted half of the time.

// A Match is the indices of one key in two lists.
type Match struct{ A, B int }

// NewMatches returns room for n matches, and one more, since a merge writes before it compares.
func NewMatches(mem *scratch.Arena, n int) []Match { return scratch.Make[Match](mem, n+1) }

// Intersect returns a Match for each key that two strictly ascending lists share. It stores them in found.
func Intersect(found []Match, a, b []int) []Match {
	i, j, n := intersectVector(found, a, b)
	for i < len(a) && j < len(b) {
		x, y := a[i], b[j]
		found[n] = Match{i, j}
		n += vec.OneIf(x == y)
		i += vec.OneIf(x <= y)
		j += vec.OneIf(y <= x)
	}
	return found[:n]
}

// MatchRepeated is Intersect where the keys of a may repeat.
func MatchRepeated(found []Match, a, b []int) []Match {
	n := 0
	for i, j := 0, 0; i < len(a) && j < len(b); {
		x, y := a[i], b[j]
		found[n] = Match{i, j}
		n += vec.OneIf(x == y)
		i += vec.OneIf(x <= y)
		j += vec.OneIf(y < x)
	}
	return found[:n]
}

// Interleave merges two ascending lists into keys. Of two equal keys, that of a comes first. Each key's
// element of sources is its index in a, or len(a) plus its index in b.
func Interleave(keys []int, sources []int32, a, b []int) {
	i, j := interleaveVector(keys, sources, a, b)
	for i < len(a) && j < len(b) {
		x, y := a[i], b[j]
		first := vec.OneIf(x <= y)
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

// A Search looks for a column among the N entries of a row from At on.
type Search struct{ At, N, Column int }
