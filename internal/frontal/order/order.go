// Package order finds fill-reducing orders for a sparse matrix, and matchings that put large entries on
// its diagonal.
//
// A graph to be ordered is undirected: it has each edge once in each direction, and no loops.
package order

import (
	"context"
	"errors"
	"math"
	"slices"

	"gophax/internal/digraph"
	"gophax/internal/scratch"
)

// Best returns the cheaper of two orders: nested dissection, which suits grids and meshes, and minimum
// degree, which suits small and irregular graphs. It stops at the first order whose work is at most
// goodEnough, in multiplications. It keeps the graph's own order if that makes little fill or is good enough.
// Once minimum degree finds that the factor will have more than maxEntries, it orders the remaining nodes cheaply.
func Best(ctx context.Context, mem *scratch.Arena, g digraph.Graph, maxEntries, goodEnough float64) (best Tree, err error) {
	n, edges := float64(len(g.First)-1), float64(len(g.Head)/2)
	// Fill stays within the envelope. If the envelope is nearly full or is small, the graph's own order will do.
	if profile := envelope(g); profile <= 1.25*edges || profile*profile <= n*goodEnough/8 {
		if given := postordered(mem, g, digraph.Graph{}, digraph.UpTo(mem, int(n))); profile <= 1.25*edges || given.Work <= goodEnough {
			return given, nil
		}
	}
	g, members := compress(mem, g)
	groups := float64(len(g.First) - 1)
	weight := n / groups // the mean number of original nodes in a group, which is a node of the compressed g
	// A dissected square grid's work is about 11 n√n. If more is good enough, the last cuts do not pay.
	leafSize := smallPiece
	if goodEnough > 11*n*math.Sqrt(n) {
		leafSize *= 4
	}
	methods := []func() ([]int32, error){
		func() ([]int32, error) { return dissect(ctx, mem, g, weight, leafSize, math.MaxInt) },
		func() ([]int32, error) { return minimumDegree(ctx, mem, g, maxEntries/(weight*weight)) },
	}
	if !isMeshLike(g) {
		slices.Reverse(methods)
	}
	best.Work = math.Inf(1)
	for _, method := range methods {
		nodes, err := method()
		if errors.Is(err, errNoSeparator) {
			continue
		} else if err != nil {
			return best, err
		}
		if tree := postordered(mem, g, members, nodes); tree.Work < best.Work {
			best = tree
		}
		// Nothing improves on an order with no fill. Minimum degree does not improve on a good dissection of a
		// large planar mesh.
		if best.Work <= goodEnough || best.Entries == edges+n || groups > 1<<14 && best.Work < 11*n*math.Sqrt(groups)*weight*weight {
			break
		}
	}
	return best.expand(mem, members), nil
}

// envelope returns the profile, which is the sum of the distances from each row's first entry to the diagonal.
func envelope(g digraph.Graph) (profile float64) {
	for node := range int32(len(g.First) - 1) {
		first := node
		for _, v := range g.Heads(node) {
			first = min(first, v)
		}
		profile += float64(node - first)
	}
	return profile
}

// isMeshLike reports whether the mean degree, without hubs and isolated nodes, is at least 3.5. A square grid has 4.
func isMeshLike(g digraph.Graph) bool {
	arcs, nodes := len(g.Head), 0
	for node := range int32(len(g.First) - 1) {
		if nodes += min(len(g.Heads(node)), 1); isHub(g, node) {
			arcs -= 2 * len(g.Heads(node))
		}
	}
	return 2*arcs >= 7*nodes
}

// isHub reports whether a node has so many neighbours that it is ordered last, without a search.
func isHub(g digraph.Graph, node int32) bool { return IsDense(len(g.Heads(node)), len(g.First)) }

// IsDense reports whether a row or a column with so many entries counts as dense, in a matrix of order n.
func IsDense(entries, n int) bool { return entries > 16 && entries*entries > 100*n }

// filled returns n copies of a number.
func filled(mem *scratch.Arena, n int, value int32) []int32 {
	s := scratch.Make[int32](mem, n)
	for i := range s {
		s[i] = value
	}
	return s
}

const none = -1
