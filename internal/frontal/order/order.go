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
// goodEnough. Once the factor is sure to have more than maxEntries, it orders the remaining nodes cheaply.
func Best(ctx context.Context, mem *scratch.Arena, g digraph.Graph, maxEntries, goodEnough float64) (best Tree, err error) {
	n, edges := float64(len(g.First)-1), float64(len(g.Head)/2)
	profile, connected := envelope(g)
	// Fill stays within the envelope. If that is nearly full or is small, the given order will do.
	if band := profile <= 1.25*edges; band || profile*profile <= n*goodEnough/8 {
		if given := postordered(mem, g, digraph.UpTo(mem, int(n))); band || given.Work <= goodEnough {
			return given, nil
		}
	}
	methods := []func() ([]int32, error){
		func() ([]int32, error) { return dissect(ctx, mem, g, true) },
		func() ([]int32, error) { return minimumDegree(ctx, mem, g, maxEntries) },
	}
	if edges < 1.75*connected { // fewer than a grid has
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
		if tree := postordered(mem, g, nodes); tree.Work < best.Work {
			best = tree
		}
		// Minimum degree cannot improve on an order with no fill, nor on a good dissection of a large planar mesh.
		if best.Work <= goodEnough || best.Entries == edges+n || n > 1<<14 && best.Work < 8*n*math.Sqrt(n) {
			break
		}
	}
	return best, nil
}

// envelope returns the profile, which is the sum of the distances from each row's first entry to the
// diagonal. It also counts the nodes that have neighbours.
func envelope(g digraph.Graph) (profile, connected float64) {
	for node := range int32(len(g.First) - 1) {
		first := node
		for _, v := range g.Heads(node) {
			first = min(first, v)
		}
		profile, connected = profile+float64(node-first), connected+float64(min(len(g.Heads(node)), 1))
	}
	return profile, connected
}

// isHub reports whether a node has so many neighbours that it is ordered last, without a search.
func isHub(g digraph.Graph, node int32) bool {
	degree := len(g.Heads(node))
	return degree > 16 && degree*degree > 100*len(g.First)
}

// filled returns n copies of a number.
func filled(mem *scratch.Arena, n int, value int32) []int32 {
	s := scratch.Make[int32](mem, n)
	for i := range s {
		s[i] = value
	}
	return s
}

const none = -1
