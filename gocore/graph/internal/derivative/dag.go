// Package derivative differentiates the distances of a search with respect to the lengths of the arcs.
//
// The tight arcs, which lie on shortest paths, form a directed acyclic graph. The change in a node's
// distance is a weighted mean, over the tight arcs that enter it, of the change in the tail's distance
// plus the change in the arc's length. One pass in topological order applies that linear map, and one
// pass backward applies its transpose, as in Brandes's algorithm for betweenness (2001).
package derivative

import (
	"context"
	"math"
	"slices"

	"gophax/gocore/graph/internal/search"
	"gophax/gocore/graph/internal/storage"
	"gophax/internal/scratch"
)

// A DAG holds the shortest paths of a search, and is reused for the next. To fill it, call
// [DAG.Explore] or [DAG.RestoreTrail], and then [DAG.Build].
type DAG struct {
	*search.Search
	// Value holds the tangent of each node's distance after [DAG.Forward], and its cotangent before
	// [DAG.Backward]. It has an entry for each node of the graph, which is valid only if the node was reached.
	Value []float64

	mem      *scratch.Arena
	sorted   []int32 // the nodes that were reached, which Build puts in topological order
	restored bool    // the search came from a trail

	// The DAG is a tree of parents if the search recorded them and met no ties, or after [DAG.KeepFirstEdges]. Of
	// the fields after these three, only arcs is then used.
	isTree    bool
	treeTrail bool // the tree came from a trail, and so there are no distances
	parents   storage.Parents

	// The arcs stay in the order in which they were read, so only one pass has to jump about in memory.
	arcs     []storage.Arc
	info     []nodeInfo  // by node
	overflow []inArc     // the tails of the arcs into each node, after its first two
	slots    []int       // by arc: its index in share, which [DAG.arcsInto] explains; empty if share is
	share    []float64   // by slot: the arc's weight in the mean at its head; empty for equal weights
	paths    []pathCount // by node
	buffers  [2][]int32  // storage for sorted: one for when it is pruned, one for when it is reordered
}

// New returns a DAG, with a search of its own, that takes its memory from mem.
func New(mem *scratch.Arena, size search.Size) *DAG {
	return &DAG{Search: search.New(mem, size), mem: mem}
}

// Explore runs the search. If record is set and the graph is a [storage.Recorder], it records parents, which
// spares Build its work if nothing ties.
func (d *DAG) Explore(ctx context.Context, g storage.Graph, sources []int32, goal search.Goal, record bool) error {
	recorder, recording := g.(storage.Recorder)
	if recording = recording && record; recording {
		g = recorder.Recording(d.mem, &d.parents, sources)
	}
	err := d.Run(ctx, g, sources, goal)
	d.isTree, d.treeTrail, d.restored = recording && !d.parents.Tied.Load(), false, false
	return err
}

// Build finds the DAG, or at least the part that leads to the targets if those are not nil. The arcs
// that enter a node get equal shares.
func (d *DAG) Build(g storage.Graph, sources, targets []int32) {
	d.Value, d.arcs, d.share, d.slots = scratch.Resize(d.mem, d.Value, d.Nodes), d.arcs[:0], d.share[:0], d.slots[:0]
	// The nodes of a widespread search are sorted by number, so that on a raster or a mesh the later passes go through
	// memory nearly in order. Restoring distances from a trail has done that already. A tree keeps the order of the
	// scans, which is topological.
	widespread := d.restored || d.Widespread()
	if widespread && !d.restored && !d.isTree {
		d.SortByNumber()
	}
	if !d.treeTrail {
		d.sorted = d.Settled()
	}
	if d.isTree {
		return
	}
	d.info = scratch.Resize(d.mem, d.info, d.Nodes)
	if grid, ok := g.(storage.Grid); ok && targets != nil && len(targets) <= 1+d.Nodes/1024 {
		d.traceBack(grid, targets)
	} else if widespread {
		d.arcs = g.AllTight(d.mem, scratch.Grow(d.mem, d.arcs, 5*len(d.sorted)/2), d.Dist)
	} else {
		d.arcs = g.TightFrom(d.mem, d.arcs, d.Dist, d.sorted)
	}
	if d.NoThrough != nil {
		d.dropNoThrough(sources)
	}
	if d.link(sources); !d.sortTopologically() {
		d.breakCycles()
		d.link(sources)
		d.sortTopologically()
	}
}

// traceBack follows tight arcs backward from the targets, and keeps only the nodes and arcs that it meets.
func (d *DAG) traceBack(g storage.Grid, targets []int32) {
	for _, node := range d.sorted {
		d.info[node].scratch = 0
	}
	kept := scratch.Grow(d.mem, d.buffers[0][:0], len(d.sorted))
	visit := func(node int32) {
		if d.Dist[node] < math.Inf(1) && d.info[node].scratch == 0 {
			d.info[node].scratch, kept, d.arcs = 1, append(kept, node), g.TightInto(d.mem, d.arcs, d.Dist, node)
		}
	}
	for _, target := range targets {
		visit(target)
	}
	for i := 0; i < len(d.arcs); i++ {
		visit(d.arcs[i].Tail)
	}
	d.sorted, d.buffers[0] = kept, kept
}

// dropNoThrough drops the arcs that leave a node which is marked NoThrough and is not a source.
func (d *DAG) dropNoThrough(sources []int32) {
	for _, node := range d.sorted {
		d.info[node].scratch = 0
	}
	for _, source := range sources {
		d.info[source].scratch = 1
	}
	noThrough := d.NoThrough
	d.arcs = slices.DeleteFunc(d.arcs, func(a storage.Arc) bool { return noThrough[a.Tail] && d.info[a.Tail].scratch == 0 })
}

// HasDistances reports whether Dist is valid, which it is not after a tree's trail is restored. The caller
// does not need it then: only a search with no limit on distance saves a tree, and the value of a node that
// was not reached is 0 in [DAG.Forward] and ignored by [DAG.Backward].
func (d *DAG) HasDistances() bool { return !d.treeTrail }

// Arcs returns the arcs of the DAG.
func (d *DAG) Arcs() []storage.Arc {
	if d.isTree && len(d.arcs) == 0 {
		d.arcs = scratch.Grow(d.mem, d.arcs, len(d.sorted))
		for _, node := range d.sorted {
			if a := d.parents.ArcInto(node); a.Edge != storage.None {
				d.arcs = append(d.arcs, a)
			}
		}
	}
	return d.arcs
}

// AppendRoute appends the path from a node back to its source: its edges or, if nodes is set, its
// nodes, including both ends. [DAG.KeepFirstEdges] must have been called.
func (d *DAG) AppendRoute(route []int32, node int32, nodes bool) []int32 {
	for route = scratch.Grow(d.mem, route, len(d.sorted)); ; {
		a := d.parents.ArcInto(node)
		if nodes {
			route = append(route, node)
		}
		if a.Edge == storage.None {
			return route
		}
		if node = a.Tail; !nodes {
			route = append(route, a.Edge)
		}
	}
}
