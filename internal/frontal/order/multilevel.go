package order

import (
	"math"

	"gophax/internal/digraph"
	"gophax/internal/scratch"
)

// A weightedGraph is a connected piece of a graph, or a coarsening of one.
type weightedGraph struct {
	digraph.Graph
	nodeWeight, arcWeight []int32
}

// A bisection puts each node on side 0, on side 1 or in the separator. No edge joins the two sides.
type bisection struct {
	side   []uint8
	weight [3]int
}

const inSeparator = 2

// cost is the weight of the separator relative to the product of the sides' weights.
func (b *bisection) cost() float64 {
	if b.weight[0] == 0 || b.weight[1] == 0 {
		return math.Inf(1)
	}
	return float64(b.weight[inSeparator]) / (float64(b.weight[0]) * float64(b.weight[1]))
}

// bisect is the multilevel method (Karypis and Kumar, 1998). It finds a separator of a much coarser graph,
// and refines that on each finer one.
func (g *weightedGraph) bisect(mem *scratch.Arena) bisection {
	n := len(g.nodeWeight)
	if n > 100 {
		if coarse, parent := g.coarsen(mem); 10*len(coarse.nodeWeight) < 9*n {
			b, sides := coarse.bisect(mem), scratch.Make[uint8](mem, n)
			for v := range sides {
				sides[v] = b.side[parent[v]]
			}
			return g.refine(sides)
		}
	}
	const tries = 8
	best := g.refine(g.grow(mem, 0))
	for try := 1; try < tries; try++ {
		if b := g.refine(g.grow(mem, int32(try*n/tries))); b.cost() < best.cost() {
			best = b
		}
	}
	return best
}

// coarsen merges each node with the unmerged neighbour that has the largest ratio of arc weight to node weight.
// parent[v] is the coarse node that holds the fine node v.
func (g *weightedGraph) coarsen(mem *scratch.Arena) (coarse weightedGraph, parent []int32) {
	n := len(g.nodeWeight)
	parent = filled(mem, n, none)
	pairs := scratch.Make[[2]int32](mem, n)[:0]
	for u := range int32(n) {
		if parent[u] != none {
			continue
		}
		mate, tie, weight := u, 0, 1 // tie is the weight of the arc to the mate, and weight is the mate's own
		for arc := g.First[u]; arc < g.First[u+1]; arc++ {
			if v := g.Head[arc]; parent[v] == none && int(g.arcWeight[arc])*weight > tie*int(g.nodeWeight[v]) {
				mate, tie, weight = v, int(g.arcWeight[arc]), int(g.nodeWeight[v])
			}
		}
		parent[u], parent[mate], pairs = int32(len(pairs)), int32(len(pairs)), append(pairs, [2]int32{u, mate})
	}
	first, nodeWeight := scratch.Zeros[int32](mem, len(pairs)+1), scratch.Zeros[int32](mem, len(pairs))
	heads, arcWeight := scratch.Make[int32](mem, len(g.Head))[:0], scratch.Make[int32](mem, len(g.Head))[:0]
	latestArc := filled(mem, len(pairs), none) // for each coarse node, the latest arc that leads to it
	for c, pair := range pairs {
		for _, u := range pair[:1+min(pair[1]-pair[0], 1)] { // a node with no mate is paired with itself, and counts once
			nodeWeight[c] += g.nodeWeight[u]
			for arc := g.First[u]; arc < g.First[u+1]; arc++ {
				if v := parent[g.Head[arc]]; latestArc[v] >= first[c] {
					arcWeight[latestArc[v]] += g.arcWeight[arc]
				} else if int(v) != c {
					latestArc[v], heads, arcWeight = int32(len(heads)), append(heads, v), append(arcWeight, g.arcWeight[arc])
				}
			}
		}
		first[c+1] = int32(len(heads))
	}
	return weightedGraph{digraph.Graph{First: first, Head: heads}, nodeWeight, arcWeight}, parent
}

// grow makes side 0 by a breadth-first search, whose frontier is the separator.
func (g *weightedGraph) grow(mem *scratch.Arena, start int32) []uint8 {
	sides, lead := scratch.Make[uint8](mem, len(g.nodeWeight)), -int(g.nodeWeight[start]) // lead: side 1's weight less side 0's
	for v, weight := range g.nodeWeight {
		sides[v], lead = 1, lead+int(weight)
	}
	queue := append(scratch.Make[int32](mem, len(sides))[:0], start)
	for i := 0; i < len(queue) && (i == 0 || lead > 0); i++ {
		sides[queue[i]], lead = 0, lead-int(g.nodeWeight[queue[i]])
		for _, v := range g.Heads(queue[i]) {
			if sides[v] == 1 {
				sides[v], lead, queue = inSeparator, lead-int(g.nodeWeight[v]), append(queue, v)
			}
		}
	}
	return sides
}

// refine improves a bisection in place, by pushing its separator towards each side in turn.
func (g *weightedGraph) refine(sides []uint8) bisection {
	var mem scratch.Arena
	defer mem.Reset()
	n := len(sides)
	r := refiner{weightedGraph: g, bisection: bisection{side: sides}, mem: &mem, loss: scratch.Make[int32](&mem, n), moves: scratch.Make[int32](&mem, 2*n+1)}
	for v, side := range sides {
		r.weight[side] += int(g.nodeWeight[v])
	}
	to := uint8(0)
	if r.weight[1] < r.weight[0] {
		to = 1
	}
	for pass, failures := 0, 0; pass < 12 && failures < 2; pass, to = pass+1, 1-to {
		if failures++; r.push(to) {
			failures = 0
		}
	}
	return r.bisection
}

type refiner struct {
	*weightedGraph
	bisection
	mem   *scratch.Arena
	loss  []int32 // for a node of the separator, how much weight the separator gains if the node is moved
	moves []int32 // the nodes that this pass has moved into the separator or out of it
	queue heap
}

// push is a pass of Fiduccia and Mattheyses (1982). It moves nodes of the separator to one side, best first,
// and their neighbours on the other side join the separator. It goes on through some moves that do not help,
// then returns to the best bisection that it saw, and reports whether that beats the one it began with.
func (r *refiner) push(to uint8) bool {
	r.queue, r.moves = r.queue[:0], r.moves[:0]
	for v, side := range r.side {
		if side == inSeparator {
			r.enqueue(int32(v), 1-to, 0)
		}
	}
	best, kept, patience := r.cost(), 0, min(3*len(r.queue), 400)
	for left := patience; left > 0 && len(r.queue) > 0; {
		v := r.queue.pop()
		if r.side[v] != inSeparator {
			continue
		}
		r.move(v, to)
		for _, u := range r.Heads(v) {
			if r.side[u] == 1-to {
				r.move(u, inSeparator)
				r.enqueue(u, 1-to, r.nodeWeight[u])
			}
		}
		if left--; r.cost() < best {
			best, kept, left = r.cost(), len(r.moves), patience
		}
	}
	for i := len(r.moves) - 1; i >= kept; i-- {
		v, before := r.moves[i], uint8(inSeparator)
		if r.side[v] == inSeparator {
			before = 1 - to
		}
		r.move(v, before)
		r.moves = r.moves[:i]
	}
	return kept > 0
}

func (r *refiner) move(v int32, to uint8) {
	r.weight[r.side[v]] -= int(r.nodeWeight[v])
	r.weight[to] += int(r.nodeWeight[v])
	r.side[v], r.moves = to, append(r.moves, v)
}

// enqueue finds the loss of v, a node of the separator, and queues v. If v has just come from the other side,
// relief is its weight, and is subtracted from the losses of its neighbours in the separator. Otherwise relief is 0.
func (r *refiner) enqueue(v int32, other uint8, relief int32) {
	heads, loss := r.Heads(v), -r.nodeWeight[v]
	r.queue = scratch.Grow(r.mem, r.queue, len(heads)+1)
	// Among equal losses the latest goes first, so that a pass works on one place at a time.
	key := func(loss int32) int { return int(loss)<<32 - len(r.moves) }
	for _, u := range heads {
		if r.side[u] == other {
			loss += r.nodeWeight[u]
		} else if r.side[u] == inSeparator && relief > 0 {
			r.loss[u] -= relief
			r.queue.push(candidate{key(r.loss[u]), u})
		}
	}
	r.loss[v] = loss
	r.queue.push(candidate{key(loss), v})
}
