package graph

import (
	"cmp"
	"context"

	"gophax/gocore/graph/internal/search"
	"gophax/gocore/graph/internal/storage"
	"gophax/internal/check"
	"gophax/internal/scratch"
	"gophax/internal/vec"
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
		Size:  search.Size{Nodes: g.Nodes, Arcs: edges << vec.OneIf(g.Undirected), Symmetric: g.Undirected},
		shape: []int{g.Nodes}, weights: edges, stacks: []operand{g.Edges.as("edges", anySize), g.Weights.as("weights", anySize)},
		ownEdges: !g.Edges.shared(),
	}, checkSizes(g.Nodes, edges, g.Edges.size(), g.Undirected)
}

func checkSizes(nodes, edges, ends int, undirected bool) error {
	return cmp.Or(
		check.Length("the list of ends", ends, edges, 2),
		check.Between("the number of nodes", nodes, 0, maxGraphSize),
		check.Between("the number of directed edges", edges<<vec.OneIf(undirected), 0, maxGraphSize),
	)
}

func (g Graph[T, I]) loader(ctx context.Context, mem *scratch.Arena, forSearch bool) (_ loader[T], err error) {
	var shared storage.Adjacency
	if forSearch && g.Edges.shared() {
		shared, err = storage.NewAdjacency(ctx, mem, g.Edges.Data, g.Nodes, g.Undirected)
	}
	return func(mem *scratch.Arena, b int) (_ storage.Weighted[T], err error) {
		list, adjacency := &storage.EdgeList[T, I]{Ends: g.Edges.at(b), Weights: g.Weights.at(b), Undirected: g.Undirected}, shared
		if !forSearch {
			return list, nil
		}
		if !g.Edges.shared() {
			if adjacency, err = storage.NewAdjacency(ctx, mem, list.Ends, g.Nodes, g.Undirected); err != nil {
				return nil, err
			}
		}
		return list, list.Load(ctx, mem, adjacency)
	}, err
}

// FirstCopies overwrites first with the number of the earliest edge that has the same tail and head as
// each edge, or with -1 if an end is out of range.
func FirstCopies[I Index](ctx context.Context, first, edges []I, nodes int) error {
	if err := checkSizes(nodes, len(first), len(edges), false); err != nil {
		return err
	}
	return storage.FirstCopies(ctx, first, edges, nodes)
}

// TailSums sets each edge's entry of sums to the total of values over all the edges with the same tail,
// or to 0 if its tail is out of range. The slice ends holds the tail and the head of each edge.
func TailSums[T Float, I Index](sums, values []T, ends []I, nodes int) (err error) {
	if err := cmp.Or(checkSizes(nodes, len(values), len(ends), false), check.Length("sums", len(sums), len(values))); err != nil {
		return err
	}
	var mem scratch.Arena
	defer mem.Release(&err)
	byNode := scratch.Zeros[float64](&mem, nodes+1)
	for e, x := range values {
		byNode[min(uint(ends[2*e]), uint(nodes))] += float64(x)
	}
	byNode[nodes] = 0
	for e := range sums {
		sums[e] = T(byNode[min(uint(ends[2*e]), uint(nodes))])
	}
	return nil
}
