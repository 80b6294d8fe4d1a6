package storage

import (
	"math"
	"sync/atomic"
	"unsafe"

	"gophax/internal/scratch"
)

// Parents records, during a search, the arc that last lowered each node's distance. Unless two paths
// came close to a tie, those are exactly the arcs on shortest paths, so a derivative need not look for them.
type Parents struct {
	Tied atomic.Bool // set after a near tie, or if an arc is negative; the search then leaves Of invalid
	Of   []Parent    // indexed by node
	// Origin is [Adjacency.Origin], which maps arcs to edges. It is nil if Of already holds edge numbers.
	Origin []uint32
	buffer []Parent
}

// A Parent is the tail and the number of the arc by which a node is entered. A source has the arc None.
type Parent struct{ Tail, Arc int32 }

// Reset makes room for a number of nodes, sets Origin, and marks each of the roots as having no parent. The other
// entries of Of are left undefined.
func (p *Parents) Reset(mem *scratch.Arena, nodes int, roots []int32, origin []uint32) {
	p.buffer = scratch.Resize(mem, p.buffer, nodes)
	p.Of, p.Origin = p.buffer, origin
	for _, root := range roots {
		p.Of[root] = Parent{root, None}
	}
}

// ArcInto returns the arc by which the search reached a node. For a source, its edge is None.
func (p *Parents) ArcInto(node int32) Arc {
	in := p.Of[node]
	if in.Arc != None && p.Origin != nil {
		in.Arc = int32(p.Origin[in.Arc] / 2)
	}
	return Arc{in.Tail, node, in.Arc}
}

// A Recorder is a [Graph] that can record [Parents].
type Recorder interface {
	// Recording returns a view of the graph that fills in parents during the next search from the sources.
	Recording(mem *scratch.Arena, parents *Parents, sources []int32) Graph
}

func (g *EdgeList[T, I]) Recording(mem *scratch.Arena, parents *Parents, sources []int32) Graph {
	parents.Tied.Store(g.signed != nil)
	parents.Reset(mem, len(g.First), sources, g.Origin)
	return recordingEdgeList[T, I]{g, parents}
}

type recordingEdgeList[T Float, I Index] struct {
	*EdgeList[T, I]
	parents *Parents
}

func (g recordingEdgeList[T, I]) Relax(mem *scratch.Arena, lowered []int32, dist []float64, nodes []int32) []int32 {
	if g.parents.Tied.Load() {
		return g.EdgeList.Relax(mem, lowered, dist, nodes)
	}
	var tailDist [BatchSize]float64
	lowered, candidates := g.candidates(mem, lowered, &tailDist, dist, nodes)
	n, tied := relaxAndKeep(candidates, &tailDist, Uncheck(dist), Uncheck(g.Arcs))
	if lowered = lowered[:n]; tied {
		g.parents.Tied.Store(true)
	}
	parents, arcs := Uncheck(g.parents.Of), Uncheck(g.Arcs)
	for i, c := range candidates[:n] {
		head := arcs.At(arcOf(c)).Head
		lowered[i], *parents.At(int(head)) = head, Parent{*Uncheck(nodes).At(tailOf(c)), int32(c)}
	}
	g.prefetchArcs(lowered)
	return lowered
}

// relaxAndKeep relaxes the candidates, and moves the n that lowered a distance to the front. It also
// reports whether any came close to a tie with its head's finite distance.
//
//go:noinline
func relaxAndKeep[T Float](candidates []candidate, tailDist *[BatchSize]float64, dist Unchecked[float64], arcs Unchecked[OutArc[T]]) (n int, tied bool) {
	for _, c := range candidates {
		a := arcs.At(arcOf(c))
		old := (*int64)(unsafe.Pointer(dist.At(int(a.Head))))
		change := int64(math.Float64bits(tailDist[tailOf(c)]+float64(a.Weight))) - *old
		*Uncheck(candidates).At(n) = c
		*old += change & (change >> 63) // a minimum without a branch, as in lower
		n -= int(change >> 63)
		if uint64(change+nearULPs) <= 2*nearULPs && *(*float64)(unsafe.Pointer(old)) < inf {
			tied = true
		}
	}
	return n, tied
}
