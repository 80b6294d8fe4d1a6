// Package graph finds shortest paths on edge lists and on cost rasters, and
// differentiates their lengths, in memory proportional to the size of the graph.
//
// A [Domain] is what is searched, and a [Query] says from where to where. Sums
// are in float64 whatever the type of the weights. A derivative needs nothing
// from an earlier call: it can search again.
package graph

import (
	"context"
	"math"
	"unsafe"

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

// An extent is what the checks need to know of a Stack.
type extent struct {
	name          string
	length, count int
}

func (s Stack[E]) extent(name string) extent { return extent{name, len(s.Data), s.Count} }

// Ties says how a derivative is shared among shortest paths of equal length.
type Ties int

const (
	// Split shares equally among the tight edges that enter a node.
	Split Ties = iota
	// Paths shares equally among whole paths, as edge betweenness does.
	Paths
	// Tree follows the one path that [Predecessors] gives.
	Tree
)

// A Query asks for a matrix of distances, with a row for each source and a
// column for each target. A place on a [Graph] is one number, and a place on a
// [Raster] or a [Grid] is one for each axis.
type Query[T Float, I Index] struct {
	Sources Stack[I]
	// Targets may be nil, for every place in order.
	Targets *Stack[I]
	// Limit is one number, or none. Greater distances come out as +Inf.
	Limit Stack[T]
	// Nearest asks for one row: the distance from the nearest source.
	Nearest bool
	Ties    Ties
	// Trail may be empty. If not, it has three numbers for each place in each row.
	// [Distances] overwrites it, and spares the same query's derivatives their search.
	Trail Stack[int32]
	// Paired matches each source with the target in its own position alone, so that a
	// row has one column. Pairs that share a source share a search.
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
	// layout checks the sizes, and reads no contents.
	layout() (layout, error)
	// loader does the work that the problems of a batch share. Unless search is
	// set, its spaces need have only allTight, gather and scatter.
	loader(ctx context.Context, mem *scratch.Arena, search bool) (loader[T], error)
}

// A layout is what every problem of a batch has in common.
type layout struct {
	shape   []int // of the places: the number of nodes, or of cells along each axis
	frame   frame // of a raster
	nodes   int   // of the search, which gives a raster a border
	arcs    int   // at most
	weights int   // what distances are differentiated by
	stacks  []extent

	symmetric bool // every arc has a twin that runs the other way
}

// A loader makes problem b of a batch ready to search.
type loader[T Float] func(mem *scratch.Arena, b int) (space[T], error)

// A space is a weighted graph as the searches see it. An arc is one direction
// of an edge. Its methods take many nodes at once, to spread the cost of a call.
type space[T Float] interface {
	searchable
	// tightFrom appends, node by node, the arcs that lie on a shortest path.
	tightFrom(mem *scratch.Arena, steps []step, dist []float64, nodes []int32) []step
	// allTight does the same for every node, in whatever order memory favours.
	allTight(mem *scratch.Arena, steps []step, dist []float64) []step
	// gather sets the change in each step's length, given that of the weights.
	gather(change []float64, steps []step, tangent []T)
	// scatter is the transpose of gather, and adds to grad.
	scatter(grad []float64, flows []flow)
}

// A step is an arc between two nodes, and the edge that it came from.
type step struct{ tail, head, edge int32 }

// A flow is the derivative of a result by the length of a step.
type flow struct {
	step
	amount float64
}

// maxGraphSize bounds the nodes and the arcs of one problem, which 32 bits number.
const maxGraphSize = math.MaxInt32 - 1

var inf = math.Inf(1)

func isSingle[T Float]() bool {
	_, single := any(T(0)).(float32)
	return single
}

func fill[E any](s []E, value E) {
	for i := range s {
		s[i] = value
	}
}

// resize returns n elements with arbitrary contents, in s's storage if they fit.
func resize[E any](mem *scratch.Arena, s []E, n int) []E {
	return scratch.Grow(mem, s[:0], n)[:n]
}

// oneIf compiles to a flag read, which keeps coin-toss branches out of hot loops.
func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

// A raw is a slice without bounds checks, for the few loops where they would be a
// third of the work. It is indexed only by node and arc numbers that this package
// has checked, and holds in its own memory.
type raw[E any] struct{ first *E }

func rawOf[E any](s []E) raw[E] { return raw[E]{unsafe.SliceData(s)} }

func (r raw[E]) at(i int) *E {
	return (*E)(unsafe.Add(unsafe.Pointer(r.first), i*int(unsafe.Sizeof(*r.first))))
}
