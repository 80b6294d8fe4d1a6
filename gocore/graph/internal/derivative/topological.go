package derivative

import (
	"slices"

	"gophax/gocore/graph/internal/storage"
	"gophax/internal/digraph"
	"gophax/internal/scratch"
)

// sortTopologically moves each node after the tails of the arcs that enter it, by a depth-first search.
// If the arcs form a cycle, it reports false and leaves the order as it was.
//
// If over an eighth of the nodes were reached, it takes them by number and not by distance. On a raster or a
// mesh, the passes that follow then go through memory nearly in order.
func (d *DAG) sortTopologically() bool {
	const skipped, unvisited, onStack = 0, 1, 2 // a node is skipped if it is not in the DAG, or has been placed
	var mem scratch.Arena
	defer mem.Reset()
	info, inArcs, starts, sorted := d.info, d.inArcs, d.sorted, scratch.Grow(d.mem, d.buffers[1][:0], len(d.sorted))
	d.visits = scratch.Resize(d.mem, d.visits, d.Nodes)
	state := d.visits
	if d.mostlyReached() {
		clear(state)
		starts = digraph.UpTo(&mem, d.Nodes)
	}
	for _, node := range d.sorted {
		state[node] = unvisited
	}
	type frame struct{ node, nextArc int32 }
	stack := scratch.Make[frame](&mem, len(d.sorted))[:0]
	for _, node := range starts {
		if state[node] == skipped {
			continue
		}
		for arc := info[node].last; ; {
			for arc >= 0 && state[inArcs[arc].tail] == skipped {
				arc = inArcs[arc].previous
			}
			if arc >= 0 {
				state[node], stack = onStack, append(stack, frame{node, arc})
				if node = inArcs[arc].tail; state[node] == onStack {
					return false
				}
				arc = info[node].last
				continue
			}
			if state[node], sorted = skipped, append(sorted, node); len(stack) == 0 {
				break
			}
			node, arc, stack = stack[len(stack)-1].node, stack[len(stack)-1].nextArc, stack[:len(stack)-1]
		}
	}
	d.sorted, d.buffers[1] = sorted, sorted
	return true
}

// breakCycles makes the tight arcs acyclic, and sorts the nodes. Within a strongly connected component,
// it keeps only the arcs whose head is more hops from a root than their tail.
func (d *DAG) breakCycles() {
	var mem scratch.Arena
	defer mem.Reset()
	// Nodes are numbered here by their positions, so that the cost is that of the part explored.
	n, info := len(d.sorted), d.info
	g := digraph.FromArcs(&mem, n, func(add func(tail, head int32)) {
		for _, a := range d.arcs {
			add(info[a.Tail].position, info[a.Head].position)
		}
	})
	hops, byHops := scratch.Zeros[int32](&mem, n), scratch.Make[int32](&mem, n)[:0]
	for u, node := range d.sorted {
		if info[node].last == root {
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
		u, v := info[a.Tail].position, info[a.Head].position
		return hops[u] == 0 || component[u] == component[v] && hops[u] >= hops[v]
	})
	sorted := digraph.SortByGroup(&mem, byHops, component)
	for i, u := range sorted {
		sorted[i] = d.sorted[u]
	}
	d.buffers[1] = append(scratch.Grow(d.mem, d.buffers[1][:0], n), sorted...)
	d.sorted = d.buffers[1]
}
