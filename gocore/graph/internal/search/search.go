// Package search finds the distances from a set of sources in a [storage.Graph]. It uses Δ-stepping,
// which A* can direct at one target, or Bellman–Ford if some arc is negative.
//
// To scan a node is to relax all the arcs that leave it. A node is pending while it waits for a scan.
package search

import (
	"math"
	"slices"
	"unsafe"

	"gophax/gocore/graph/internal/storage"
	"gophax/internal/scratch"
	"gophax/internal/vec"
)

var inf = math.Inf(1)

// A Size describes a graph before it is loaded.
type Size struct {
	Nodes     int
	Arcs      int  // an upper bound
	Symmetric bool // each arc has one of the same length that runs the other way
}

// A Search holds the state of a search, and is reused for the next. Each search costs time in
// proportion to the part of the graph that it explores.
type Search struct {
	Size
	// Dist is +Inf, and the state in the heap is 0, for every node that is not in Order.
	Dist []float64
	// Order lists the nodes as they were scanned, perhaps with repeats. [Search.Settled] drops the repeats, and
	// [Search.SortByNumber] also changes the order.
	Order []int32
	// NoThrough is nil, or marks the nodes that a path may leave only if it starts there.
	NoThrough []bool

	radixHeap
	repeats   bool    // Order may hold a node twice, or one that [Search.stop] forgot
	rescanned []int32 // the nodes of the current batch that had been scanned before
	passable  [storage.BatchSize]int32
	lowered   []int32
	forest    forest

	heuristic Heuristic // or nil
	target    int32
	estimates []float64 // the priorities, if there is a heuristic
}

// New returns a search that takes its memory from mem.
func New(mem *scratch.Arena, size Size) *Search {
	return &Search{Size: size, radixHeap: radixHeap{mem: mem}}
}

// A Goal says when a search may stop, and how it may get there.
type Goal struct {
	Limit     float64   // no greater distance is wanted
	Targets   []int32   // or nil, if every node is wanted
	Heuristic Heuristic // or nil; it is used only if there is one target
	Parallel  bool      // the search may take several threads
	MaxScans  int       // if positive, the search gives up after about so many scans, and reaches nothing
}

// Reached reports whether the search has scanned a node.
func (s *Search) Reached(node int32) bool { return s.state[node]&scanned != 0 }

func (s *Search) isNoThrough(node int32) bool { return s.NoThrough != nil && s.NoThrough[node] }

// reset forgets the last search.
func (s *Search) reset() {
	switch {
	case s.Dist == nil:
		s.Dist = scratch.Make[float64](s.mem, s.Nodes)
		s.state = scratch.Make[uint8](s.mem, s.Nodes)
		s.Order = scratch.Make[int32](s.mem, s.Nodes+s.Nodes/4+storage.BatchSize)
		s.rescanned = scratch.Make[int32](s.mem, storage.BatchSize)
		fallthrough
	case len(s.Order) > s.Nodes/8:
		storage.Fill(s.Dist, inf)
		clear(s.state)
	default:
		for _, node := range s.Order {
			s.Dist[node], s.state[node] = inf, 0
		}
	}
	s.Order, s.repeats = s.Order[:0], false
}

// Settled returns the nodes that the search reached, without repeats, in the order of their last scans.
func (s *Search) Settled() []int32 {
	if !s.repeats {
		return s.Order
	}
	order, state, kept := s.Order, s.state, len(s.Order)
	for _, node := range slices.Backward(order) {
		order[kept-1] = node
		kept -= vec.OneIf(state[node] != 0)
		state[node] = 0
	}
	s.Order, s.repeats = order[:copy(order, order[kept:])], false
	for _, node := range s.Order {
		state[node] = scanned
	}
	return s.Order
}

// Widespread reports whether the search scanned so much of the graph that it is faster to stream
// through all the arcs than to visit only those of the nodes reached. It counts any repeats that are in Order.
func (s *Search) Widespread() bool { return len(s.Order) > s.Nodes/4 }

// SortByNumber sets Order to the nodes that the search reached, in the order of their numbers.
func (s *Search) SortByNumber() {
	order, n := s.Order[:len(s.Dist)], 0
	for node, d := range s.Dist {
		order[n] = int32(node)
		n += vec.OneIf(d != inf)
	}
	s.Order, s.repeats = order[:n], false
}

// Save writes the distance of each node in the ranges, as a float64 in two words.
func (s *Search) Save(words []int32, ranges []storage.NodeRange) {
	for _, r := range ranges {
		words = words[copy(words, wordsOf(s.Dist[r.First:r.End])):]
	}
}

// Restore is the inverse of Save. It sets Dist, and Order as SortByNumber does. [Search.Reached] is then false
// for every node.
func (s *Search) Restore(words []int32, ranges []storage.NodeRange) {
	s.reset()
	for _, r := range ranges {
		words = words[copy(wordsOf(s.Dist[r.First:r.End]), words):]
	}
	s.SortByNumber()
}

func wordsOf(dist []float64) []int32 {
	return unsafe.Slice((*int32)(unsafe.Pointer(unsafe.SliceData(dist))), 2*len(dist))
}
