// Package storage lays out weighted graphs in memory: lists of edges, and grids with a cost for each
// cell or for each step. Each layout implements [Weighted], which is all that the searches and their
// derivatives know of it.
//
// An edge is a row of the caller's list, and an arc is one direction of an edge.
//
// The small helpers of the inner loops are generic even where one type would do, because in the shared
// library the compiler inlines a helper into another package's generic code only if it is generic too.
package storage

import (
	"math"
	"unsafe"

	"gophax/internal/scratch"
)

// Float is the type of weights.
type Float interface{ float32 | float64 }

// Index is the type of the caller's node numbers.
type Index interface{ int32 | int64 }

const (
	// None stands where there is no node, arc or edge.
	None = -1
	// BatchSize is the most nodes that [Graph.Relax] takes at once.
	BatchSize = 64
)

var inf = math.Inf(1)

// An Arc leads from its tail to its head. Edge is the number of its edge or, on a grid, that of its step in
// the [Stencil], which lists the steps from a cell to its neighbours.
type Arc struct{ Tail, Head, Edge int32 }

// A Flow is the derivative of a result with respect to the length of an arc.
type Flow struct {
	Arc
	Amount float64
}

// A NodeRange maps the nodes in [First, End) to consecutive columns of a result, starting at Column.
type NodeRange struct {
	First, End int32
	Column     int
}

// A Graph is what a search needs. Its methods take many nodes at once, to spread the cost of a call.
type Graph interface {
	// Relax lowers dist along every arc that leaves the nodes, which must be distinct. It returns the
	// head of each arc that lowered a distance, reusing the slice lowered if that is large enough.
	Relax(mem *scratch.Arena, lowered []int32, dist []float64, nodes []int32) []int32
	Degree(node int32) int
	// Bandwidth bounds the difference between the numbers of an arc's two ends.
	Bandwidth() int
	Widths() BucketWidths
	// Signed returns nil unless some arc is negative.
	Signed() *SignedGraph

	// TightFrom appends the tight arcs that leave the nodes, node by node. See [IsTight].
	TightFrom(mem *scratch.Arena, arcs []Arc, dist []float64, nodes []int32) []Arc
	// AllTight appends every tight arc, in whatever order is quickest to read.
	AllTight(mem *scratch.Arena, arcs []Arc, dist []float64) []Arc
	// AllArcs returns every arc and its length. Which arcs there are does not depend on the weights, so a
	// length may be +Inf. Parallel arcs are in the order of their edges.
	AllArcs(mem *scratch.Arena) ([]Arc, []float64)
}

// Weighted is a [Graph] with the linear map from the caller's weights to the lengths of its arcs.
type Weighted[T Float] interface {
	Graph
	// Gather applies that map: it sets change to the tangent of each arc's length, given that of the weights.
	Gather(change []float64, arcs []Arc, tangent []T)
	// Scatter is the transpose of Gather. It adds to grad.
	Scatter(grad []float64, flows []Flow)
}

// A Storer is a [Weighted] graph in which each arc's length is just one of the caller's weights.
type Storer[T Float] interface {
	// Store is Scatter for flows that use no weight twice. It overwrites their entries of grad.
	Store(grad []T, flows []Flow)
}

// Tolerance is the relative difference within which two lengths tie.
const Tolerance = 1e-12

// IsTight reports whether an arc of the given length lies on a shortest path, given the distances of
// its tail and its head. Anything infinite makes the difference +Inf or NaN, and so is never tight.
func IsTight[D float64](tail, length, head D) bool {
	return math.Abs(float64(tail+length-head))-(Tolerance*math.Abs(float64(tail))+Tolerance*math.Abs(float64(length))) <= 0
}

// nearULPs is somewhat more than Tolerance, in units in the last place.
const nearULPs = 1 << 14

// mayBeTight is a quicker test that every tight arc passes, unless its length or its tail's distance
// is negative.
func mayBeTight[D float64](tail, length, head D) bool {
	return math.Float64bits(float64(tail+length))-math.Float64bits(float64(head))+nearULPs < 2*nearULPs
}

// lower sets dist to d if that is less, and returns 1 if it did. It avoids a branch by taking the
// minimum of the bit patterns as integers, which have the same order as non-negative floats.
func lower[D float64](dist *D, d D) int {
	old := *(*int64)(unsafe.Pointer(dist))
	change := int64(math.Float64bits(float64(d))) - old
	taken := change >> 63
	*(*int64)(unsafe.Pointer(dist)) = old + change&taken
	return -int(taken)
}

// Fill sets every element of s to value.
func Fill[E any](s []E, value E) {
	for i := range s {
		s[i] = value
	}
}

// Unchecked is a slice without bounds checks, for the few loops where they would be a third of the
// work. It must be indexed only by numbers that have been checked and copied to private memory.
type Unchecked[E any] struct{ first *E }

// Uncheck returns s without its bounds.
func Uncheck[E any](s []E) Unchecked[E] { return Unchecked[E]{unsafe.SliceData(s)} }

// At returns the address of element i.
func (u Unchecked[E]) At(i int) *E {
	return (*E)(unsafe.Add(unsafe.Pointer(u.first), i*int(unsafe.Sizeof(*u.first))))
}
