package derivative

import (
	"context"
	"unsafe"

	"gophax/gocore/graph/internal/storage"
	"gophax/internal/check"
	"gophax/internal/parallel"
)

// A trail is a saved search (in JAX's terms, a residual), so a derivative need not search again. It has
// TrailWords numbers for each node of the caller's graph, in one of three forms:
//
//   - All -1, if the search was so small that it is cheap to repeat.
//   - A first third that is filled with distancesMark, and then the distance of each node, as a float64 in two words.
//   - If the shortest paths form a tree, with no ties, and the search had no limit on distance: the nodes
//     reached, in order and padded with -1, and then each node's parent and the edge from it. The first
//     node, which is a source, is replaced by treeMark.
//
// A GPU writes a form of its own, which starts with -1 and so counts as blank here. See capi/cuda/kernels/search.cuh.
const (
	TrailWords    = 3
	treeMark      = -2
	distancesMark = -3
)

var errForeignTrail = check.Invalid("the trail is not from a search of this graph")

// IsBlank reports whether a trail holds no search.
func IsBlank(trail []int32) bool { return len(trail) == 0 || trail[0] == -1 }

// parentsIn returns the second part of a tree's trail.
func parentsIn(trail []int32) []storage.Parent {
	nodes := len(trail) / TrailWords
	return unsafe.Slice((*storage.Parent)(unsafe.Pointer(&trail[nodes])), nodes)
}

// SaveTrail writes the trail of the last search. The ranges list the nodes of the caller's graph, which
// are all the nodes of the search except the border that pads a grid.
func (d *DAG) SaveTrail(ctx context.Context, trail []int32, ranges []storage.NodeRange) error {
	order, rest := trail[:len(trail)/TrailWords], trail[len(trail)/TrailWords:]
	switch {
	case !d.Widespread():
		storage.Fill(trail, -1)
		return nil
	case !d.isTree:
		storage.Fill(order, distancesMark)
		d.Save(rest, ranges)
		return nil
	}
	storage.Fill(order[copy(order, d.Settled()):], -1)
	trail[0] = treeMark
	parents := parentsIn(trail)
	return parallel.For(ctx, len(parents), parallel.Grain(2), func(lo, hi int) error {
		for node := int32(lo); int(node) < hi; node++ {
			if parents[node] = (storage.Parent{Tail: node, Arc: storage.None}); d.Reached(node) {
				a := d.parents.ArcInto(node)
				parents[node] = storage.Parent{Tail: a.Tail, Arc: a.Edge}
			}
		}
		return nil
	})
}

// RestoreTrail takes the place of [DAG.Explore], given a trail that is not blank. The trail comes from
// the caller, so a tree's nodes and edges are checked. Distances are not: wrong ones give a wrong derivative,
// but no access out of bounds. edges is the length of the graph's list of edges. It is 0 for a grid, which
// has no such list and never saves a tree.
func (d *DAG) RestoreTrail(trail []int32, ranges []storage.NodeRange, edges int) error {
	order, rest := trail[:len(trail)/TrailWords], trail[len(trail)/TrailWords:]
	d.isTree, d.treeTrail, d.restored = trail[0] == treeMark, trail[0] == treeMark, true
	if !d.isTree {
		if trail[0] != distancesMark {
			return errForeignTrail
		}
		d.Restore(rest, ranges)
		return nil
	}
	n, nodes := 1, uint(len(order))
	for n < len(order) && uint(order[n]) < nodes {
		n++
	}
	d.sorted, d.parents.Of, d.parents.Origin = order[1:n], parentsIn(trail), nil
	for _, p := range d.parents.Of {
		if uint(p.Tail) >= nodes || uint(p.Arc+1) > uint(edges) {
			return errForeignTrail
		}
	}
	return nil
}
