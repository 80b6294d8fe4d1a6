package storage

import (
	"cmp"
	"slices"

	"gophax/internal/digraph"
	"gophax/internal/scratch"
)

// The mirror of an edge from u to v is an edge from v to u. An edge with no mirror gets one of these
// instead.
const (
	NoMirror = -1 // no edge runs the other way
	Surplus  = -2 // some do, but fewer than run this way
)

// Mirrors overwrites mirror with the number of each edge's mirror. Parallel edges are paired in the
// order of the list. A loop, or an edge with an end out of range, is its own mirror.
func Mirrors[I Index](mirror []int32, ends []I, nodes int) {
	var mem scratch.Arena
	defer mem.Reset()
	byLowerEnd := digraph.FromArcs(&mem, nodes, func(add func(lowerEnd, edge int32)) {
		for e := range mirror {
			if mirror[e] = int32(e); joinsTwoNodes(ends, e, nodes) {
				add(int32(min(ends[2*e], ends[2*e+1])), int32(e))
			}
		}
	})
	// The key of an edge is twice its higher end, plus 1 if that is its tail.
	key := func(e int32) int {
		tail, head := int(ends[2*int(e)]), int(ends[2*int(e)+1])
		return max(2*head, 2*tail+1)
	}
	// split returns the leading edges that have the key k, and the rest.
	split := func(edges []int32, k int) (same, rest []int32) {
		n := 0
		for n < len(edges) && key(edges[n]) == k {
			n++
		}
		return edges[:n], edges[n:]
	}
	pair := func(edges, opposite []int32) {
		for i, e := range edges {
			switch {
			case i < len(opposite):
				mirror[e] = opposite[i]
			case len(opposite) > 0:
				mirror[e] = Surplus
			default:
				mirror[e] = NoMirror
			}
		}
	}
	for u := range int32(nodes) {
		edges := byLowerEnd.Heads(u)
		slices.SortFunc(edges, func(a, b int32) int { return cmp.Or(key(a)-key(b), int(a-b)) })
		for len(edges) > 0 {
			var up, down []int32
			k := key(edges[0])
			up, edges = split(edges, k&^1)
			down, edges = split(edges, k|1)
			pair(up, down)
			pair(down, up)
		}
	}
}

// MirrorsIfAll returns the [Mirrors] of a list, or nil if that would mark some edge NoMirror. An edge whose
// weight equals the argument absent needs no mirror. It also returns nil if every edge either has that
// weight or fails to join two distinct nodes.
func MirrorsIfAll[T Float, I Index](mem *scratch.Arena, ends []I, nodes int, weights []T, absent T) []int32 {
	// Most lists fail at their first edge, which takes one pass and no sorting to find out.
	first := 0
	for first < len(weights) && (weights[first] == absent || !joinsTwoNodes(ends, first, nodes)) {
		first++
	}
	if first == len(weights) || !hasEdge(ends, ends[2*first+1], ends[2*first]) {
		return nil
	}
	mirror := scratch.Make[int32](mem, len(weights))
	Mirrors(mirror, ends, nodes)
	for e, m := range mirror {
		if m == NoMirror && weights[e] != absent {
			return nil
		}
	}
	return mirror
}

func joinsTwoNodes[I Index](ends []I, e, nodes int) bool {
	tail, head := uint(ends[2*e]), uint(ends[2*e+1])
	return tail != head && max(tail, head) < uint(nodes)
}

func hasEdge[I Index](ends []I, tail, head I) bool {
	for i := 1; i < len(ends); i += 2 {
		if ends[i-1] == tail && ends[i] == head {
			return true
		}
	}
	return false
}

// A Mirrorable graph may list each of its undirected edges in both directions.
type Mirrorable interface {
	// FindMirrors finds out whether the graph does, and keeps the answer for Multiplicity.
	FindMirrors(mem *scratch.Arena, nodes int)
	// Multiplicity is what an edge counts for in a number of paths: a half if FindMirrors found that
	// it and its mirror are one edge, and else 1.
	Multiplicity(edge int32) float64
}

func (g *EdgeList[T, I]) FindMirrors(mem *scratch.Arena, nodes int) {
	if g.Undirected {
		g.mirror = MirrorsIfAll(mem, g.Ends, nodes, g.Weights, T(inf))
	}
}

func (g *EdgeList[T, I]) Multiplicity(edge int32) float64 {
	if g.mirror != nil && g.mirror[edge] >= 0 && IsTight(0, float64(g.Weights[edge]), float64(g.Weights[g.mirror[edge]])) {
		return 0.5
	}
	return 1
}
