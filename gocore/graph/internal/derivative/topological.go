package derivative

import (
	"slices"

	"gophax/gocore/graph/internal/storage"
	"gophax/internal/digraph"
	"gophax/internal/scratch"
	"gophax/internal/vec"
)

// sortTopologically moves each node after the tails of the arcs that enter it, by Kahn's method (1962), last
// node first. If the arcs form a cycle, it reports false and leaves the order as it was.
//
// A node gets a visit for each arc that leaves it, once that arc's head is in the queue, and one more from a pass through
// the old order. At its last visit it joins the queue, which in the end is the new order reversed. The pass takes a window
// of nodes at a time, from both ends of the old order toward a source. A window is small enough to stay in the cache, and
// large enough that many nodes wait in the queue, so that their cache misses overlap.
func (d *DAG) sortTopologically() bool {
	const window = 1 << 12
	d.buffers[1] = scratch.Resize(d.mem, d.buffers[1], len(d.sorted)+1)
	queue, info, end := d.buffers[1], d.info, 0
	source := max(slices.IndexFunc(d.sorted, func(node int32) bool { return d.Dist[node] == 0 }), 0)
	for below, above := d.sorted[:source], d.sorted[source:]; len(below)+len(above) > 0; {
		lo, hi, start := min(window, len(below)), max(len(above)-window, 0), end
		for _, nodes := range [...][]int32{below[:lo], above[hi:]} {
			for _, node := range nodes {
				end = visit(queue, end, info, node)
			}
		}
		end, below, above = drain(queue, start, end, info, d.overflow), below[lo:], above[:hi]
	}
	if end < len(d.sorted) {
		return false
	}
	d.sorted = d.buffers[1][:end]
	slices.Reverse(d.sorted)
	return true
}

// visit counts a visit to a node, appends it to the queue if that was its last, and returns the queue's new end. It
// has no branch, and so always writes queue[end]. A visit after the last, as when a node stands in for its own tail, does
// no harm.
func visit(queue []int32, end int, info []nodeInfo, node int32) int {
	x := &info[node]
	waiting := x.scratch
	x.scratch, queue[end] = waiting-1, node
	return end + vec.OneIf(waiting == 0)
}

// drain visits the tails of the arcs into each node of the queue, and returns the queue's final end.
//
//go:noinline
func drain(queue []int32, start, end int, info []nodeInfo, overflow []inArc) int {
	for ; start < end; start++ {
		x := &info[queue[start]]
		end = visit(queue, end, info, x.tails[0])
		end = visit(queue, end, info, x.tails[1])
		for i := x.more; i >= 0; i = overflow[i].previous {
			end = visit(queue, end, info, overflow[i].tail)
		}
	}
	return end
}

// breakCycles makes the tight arcs acyclic. Within a strongly connected component,
// it keeps only the arcs whose head is more hops from a root than their tail.
func (d *DAG) breakCycles() {
	var mem scratch.Arena
	defer mem.Reset()
	// Nodes are numbered here by their positions, so that the cost is that of the part explored.
	n, position := len(d.sorted), func(node int32) int32 { return d.info[node].scratch }
	for i, node := range d.sorted {
		d.info[node].scratch = int32(i)
	}
	g := digraph.FromArcs(&mem, n, func(add func(tail, head int32)) {
		for _, a := range d.arcs {
			add(position(a.Tail), position(a.Head))
		}
	})
	hops, byHops := scratch.Zeros[int32](&mem, n), scratch.Make[int32](&mem, n)[:0]
	for u, node := range d.sorted {
		if d.info[node].inDegree == root {
			hops[u], byHops = 1, append(byHops, int32(u))
		}
	}
	for i := 0; i < len(byHops); i++ {
		for _, v := range g.Heads(byHops[i]) {
			if hops[v] == 0 {
				hops[v], byHops = hops[byHops[i]]+1, append(byHops, v)
			}
		}
	}
	component := g.Components(&mem)
	d.arcs = slices.DeleteFunc(d.arcs, func(a storage.Arc) bool {
		u, v := position(a.Tail), position(a.Head)
		return hops[u] == 0 || component[u] == component[v] && hops[u] >= hops[v]
	})
}
