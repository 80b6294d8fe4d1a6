// Package graph finds shortest paths on lists of edges and on cost rasters, and differentiates their
// lengths. The memory for its searches does not grow with the number of sources.
//
// A [Domain] is what is searched, and a [Query] says from where to where. Sums are in float64 whatever
// the type of the weights. A derivative needs nothing from an earlier call, since it can search again.
//
// This package checks the arguments and shares the work among threads. The algorithms are in its
// internal packages: storage lays out the graphs, search finds distances, derivative differentiates
// them, hierarchy does both for many sources at once, soft finds soft distances, and markov solves the
// linear systems of random walks.
package graph

import (
	"context"
	"math"

	"gophax/gocore/graph/internal/storage"
	"gophax/internal/scratch"
)

// Float is the type of weights and of distances.
type Float interface{ float32 | float64 }

// Index is the type of node numbers and of cell coordinates.
type Index interface{ int32 | int64 }

// A Stack is one argument of a batch of problems: Count arrays of equal length,
// end to end. If Count is 0 or 1, Data is one array that every problem shares.
// Results hold one array for each problem.
type Stack[E any] struct {
	Data  []E
	Count int
}

// One returns the Stack of a single array.
func One[E any](data []E) Stack[E] { return Stack[E]{Data: data} }

func (s Stack[E]) shared() bool { return s.Count <= 1 }

// size is the length of each array.
func (s Stack[E]) size() int { return len(s.Data) / max(s.Count, 1) }

func (s Stack[E]) at(b int) []E {
	if s.shared() {
		return s.Data
	}
	return s.Data[b*s.size():][:s.size()]
}

// Ties says how a derivative is shared among shortest paths of equal length.
type Ties int

const (
	// Split shares equally among the edges by which shortest paths enter a node.
	Split Ties = iota
	// Paths shares equally among whole paths, as edge betweenness does.
	Paths
	// Tree follows the one path that [Predecessors] gives.
	Tree
)

// A Query asks for a matrix of distances, with a row for each source and a column for each target.
// Sources and targets are places: a node of a [Graph], given by its number, or a cell of a [Raster] or
// a [Grid], given by its coordinates.
type Query[T Float, I Index] struct {
	Sources Stack[I]
	// Targets may be nil, for every place in order.
	Targets *Stack[I]
	// Limit is one number, or none. Greater distances come out as +Inf.
	Limit Stack[T]
	// Nearest asks for one row: the distance from the nearest source.
	Nearest bool
	Ties    Ties
	// Trail may be empty. If not, it has three numbers for each place in each row. [Distances]
	// saves its searches there, so that [DistancesJVP] and [DistancesVJP] of the same query need not
	// repeat them. The other functions ignore it.
	Trail Stack[int32]
	// Paired matches source i with target i only, so that a row has one column. Pairs that share a
	// source share a search.
	Paired bool
	// NoThrough may be empty. If not, it marks the places where a path may start or
	// end, but which it may not pass. No path enters a source that is so marked.
	NoThrough Stack[bool]
	// SourceMask may be empty. If not, the places that it marks are the sources, in
	// order. Then Sources must be empty, and Nearest set.
	SourceMask Stack[bool]
	// DropUnreachable lets [Assign] leave out the demand between places that no path joins.
	DropUnreachable bool
	// ParallelMirrors matters to [Paths] on an undirected [Graph] that lists every edge in both
	// directions. Unless it is set, an edge and its mirror of equal weight count as one edge.
	ParallelMirrors bool
}

// A Domain is a [Graph], a [Raster] or a [Grid].
type Domain[T Float] interface {
	// layout checks the sizes. It reads no contents.
	layout() (layout, error)
	// loader does the work that the problems of a batch share. Unless forSearch is set, the graphs that
	// it loads need support only AllTight, Gather and Scatter.
	loader(ctx context.Context, mem *scratch.Arena, forSearch bool) (loader[T], error)
}

// A loader checks the weights of problem b of a batch, and returns its graph.
type loader[T Float] func(mem *scratch.Arena, b int) (storage.Weighted[T], error)

// maxGraphSize bounds the nodes and the arcs (directed edges) of one problem, which are numbered in 32 bits.
const maxGraphSize = math.MaxInt32 - 1

var inf = math.Inf(1)
