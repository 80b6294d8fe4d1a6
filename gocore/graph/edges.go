package graph

import (
	"context"
	"math"
	"sync/atomic"

	"gophax/gocore"
	"gophax/internal/parallel"
	"gophax/internal/scratch"
)

// A Graph is a list of weighted edges between the nodes 0 to Nodes-1.
//
// A weight may be 0 or negative, but not NaN or -Inf. An edge of weight +Inf is
// padding, whatever its ends. If Edges is shared, a batch builds its adjacency once.
type Graph[T Float, I Index] struct {
	Nodes      int
	Edges      Stack[I] // the tail and then the head of each edge
	Weights    Stack[T]
	Undirected bool
}

func (g Graph[T, I]) layout() (layout, error) {
	edges := g.Weights.size()
	return layout{
		shape: []int{g.Nodes}, nodes: g.Nodes, arcs: edges << oneIf(g.Undirected), weights: edges,
		stacks: []extent{g.Edges.extent("edges"), g.Weights.extent("weights")},
	}, checkSizes(g.Nodes, edges, g.Edges.size(), g.Undirected)
}

func checkSizes(nodes, edges, ends int, undirected bool) error {
	switch arcs := edges << oneIf(undirected); {
	case ends != 2*edges:
		return invalid("%d edges need %d ends, but got %d", edges, 2*edges, ends)
	case nodes < 0 || nodes > maxSize:
		return invalid("the number of nodes is %d, but must be from 0 to %d", nodes, maxSize)
	case arcs > maxSize:
		return invalid("the graph has %d directed edges, but at most %d are supported", arcs, maxSize)
	}
	return nil
}

func (g Graph[T, I]) loader(ctx context.Context, mem *scratch.Arena) (loader[T], error) {
	var shared adjacency
	if g.Edges.shared() {
		shared = sortArcs(mem, g.Edges.Data, g.Nodes, g.Undirected)
	}
	return func(mem *scratch.Arena, b int) (space[T], error) {
		adj, ends := shared, g.Edges.at(b)
		if !g.Edges.shared() {
			adj = sortArcs(mem, ends, g.Nodes, g.Undirected)
		}
		return weigh(ctx, mem, adj, ends, g.Weights.at(b))
	}, ctx.Err()
}

// An adjacency groups the arcs by tail, each group in the order of the edges.
type adjacency struct {
	first []int32 // node u's arcs are those from first[u] up to first[u+1]
	// origin is where an arc's tail stands in the list of ends. Its head is at
	// origin^1, and its edge is origin/2.
	origin []uint32
	strays []int32 // edges with an end out of range, which have no arcs
}

// sortArcs builds the adjacency by a counting sort.
func sortArcs[I Index](mem *scratch.Arena, ends []I, nodes int, undirected bool) adjacency {
	var adj adjacency
	// Counts stand two places up, so that filling leaves each start in its place.
	next := scratch.Zeros[int32](mem, nodes+2)
	count := next[2:]
	for i := 1; i < len(ends); i += 2 {
		tail, head := uint(ends[i-1]), uint(ends[i])
		if tail >= uint(len(count)) || head >= uint(len(count)) {
			adj.strays = append(scratch.Grow(mem, adj.strays, 1), int32(i/2))
			continue
		}
		count[tail]++
		if undirected {
			count[head]++
		}
	}
	origin, at := scratch.Make[uint32](mem, int(runningSum(count))), next[1:nodes+1]
	for i := 1; i < len(ends); i += 2 {
		tail, head := uint(ends[i-1]), uint(ends[i])
		if tail >= uint(len(at)) || head >= uint(len(at)) {
			continue
		}
		origin[at[tail]] = uint32(i - 1)
		at[tail]++
		if undirected {
			origin[at[head]] = uint32(i)
			at[head]++
		}
	}
	adj.first, adj.origin = next[:nodes+1], origin
	return adj
}

// weigh checks the weights and lays them along the adjacency.
func weigh[T Float, I Index](ctx context.Context, mem *scratch.Arena, adj adjacency, ends []I, weights []T) (space[T], error) {
	nodes := len(adj.first) - 1
	g := &network[T]{adjacency: adj, arcs: scratch.Make[arc[T]](mem, len(adj.origin))}
	var unusual atomic.Bool
	err := parallel.For(ctx, len(g.arcs), parallel.Grain(1), func(lo, hi int) error {
		if !layArcs(g.arcs[lo:hi], adj.origin[lo:hi], ends, weights) {
			unusual.Store(true)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	for _, e := range adj.strays {
		if w := float64(weights[e]); w != inf {
			return nil, gocore.Errorf(gocore.ErrRange,
				"edge %d, from node %d to node %d, is out of range for %d nodes. If it is padding, give it the weight inf, not %v",
				e, ends[2*int(e)], ends[2*int(e)+1], nodes, weights[e])
		}
	}
	if !unusual.Load() {
		g.bucket = widthFor(len(g.arcs), float64(len(g.arcs))/float64(nodes), func(i int) float64 {
			return float64(g.arcs[i].weight)
		})
		return g, nil
	}
	for e, w := range weights {
		if math.IsNaN(float64(w)) || float64(w) == -inf {
			return nil, invalid("the weight of edge %d, from node %d to node %d, is %v. Use inf for an edge that is absent",
				e, ends[2*e], ends[2*e+1], w)
		}
	}
	g.negative = &signedArcs{first: adj.first, arcs: scratch.Make[arc[float64]](mem, len(g.arcs)), rounding: tolerance}
	if isSingle[T]() {
		g.negative.rounding = 0x1p-23
	}
	layWide(g.negative.arcs, g.arcs)
	return g, nil
}

// layArcs fills arcs, and reports whether every weight is at least 0.
func layArcs[T Float, I Index](arcs []arc[T], origin []uint32, ends []I, weights []T) (usual bool) {
	usual = true
	for i, o := range origin[:len(arcs)] {
		w := weights[o/2]
		arcs[i] = arc[T]{int32(ends[o^1]), w}
		if !(w >= 0) {
			usual = false
		}
	}
	return usual
}

func layWide[T Float](wide []arc[float64], arcs []arc[T]) {
	for i, a := range arcs {
		wide[i] = arc[float64]{a.head, float64(a.weight)}
	}
}
