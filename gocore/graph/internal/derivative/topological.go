package derivative

import (
	"slices"

	"gophax/gocore/graph/internal/storage"
	"gophax/internal/digraph"
	"gophax/internal/scratch"
)

// sortTopologically moves each node after the tails of the arcs that enter it, by a depth-first search.
// If the arcs form a cycle, it reports false and leaves the order as it was.
func (d *DAG) sortTopologically() bool {
	const unvisited, onStack, placed = 0, 1, 2
	var mem scratch.Arena
	defer mem.Reset()
	info, n := d.info, len(d.sorted)
	state, sorted := scratch.Zeros[uint8](&mem, n), scratch.Grow(d.mem, d.buffers[1][:0], n)
	type frame struct{ node, nextArc int32 }
	stack := scratch.Make[frame](&mem, n)[:0]
	for i, node := range d.sorted {
		if state[i] == unvisited {
			state[i], stack = onStack, append(stack, frame{node, info[node].last})
		}
		for len(stack) > 0 {
			top := &stack[len(stack)-1]
			for top.nextArc >= 0 && state[info[d.inArcs[top.nextArc].tail].position] == placed {
				top.nextArc = d.inArcs[top.nextArc].previous
			}
			if top.nextArc < 0 {
				state[info[top.node].position], sorted, stack = placed, append(sorted, top.node), stack[:len(stack)-1]
				continue
			}
			tail := d.inArcs[top.nextArc].tail
			if state[info[tail].position] == onStack {
				return false
			}
			state[info[tail].position], stack = onStack, append(stack, frame{tail, info[tail].last})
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
