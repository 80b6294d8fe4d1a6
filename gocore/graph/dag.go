package graph

import (
	"math"
	"slices"

	"gophax/internal/digraph"
	"gophax/internal/scratch"
)

// tolerance is the relative difference within which two lengths tie.
const tolerance = 1e-12

// isTight reports whether an arc joins the distances from and to. Whatever is
// infinite makes the difference +Inf or NaN, and so is never tight.
func isTight(from, length, to float64) bool {
	return math.Abs(from+length-to)-(tolerance*math.Abs(from)+tolerance*math.Abs(length)) <= 0
}

// nearBits is more than the tolerance, in units in the last place.
const nearBits = 1 << 14

// mayBeTight is a quick test that every tight arc passes, unless it or its tail's
// distance is negative.
func mayBeTight(from, length, to float64) bool {
	return math.Float64bits(from+length)-math.Float64bits(to)+nearBits < 2*nearBits
}

// A dag holds the shortest paths of one search, as the linear map that is their
// derivative: a node's change is the mean, weighted by shares, over the steps that
// enter it, of the tail's change plus the step's own.
//
// The steps stay in the order in which memory gave them, so that only one pass of a
// derivative has to jump about.
type dag struct {
	mem    *scratch.Arena
	nodes  []int32 // those reached, every step's tail before its head
	kept   []int32 // the storage of nodes, if only some are wanted
	sorted []int32 // the storage of nodes, if a search's order will not do

	// isTree says that steps enter each node once and are in order. Then marks and chain
	// mean nothing.
	isTree bool
	// blind says that the tree came from a trail, with no distances. A node that it lacks has no step.
	blind bool

	steps []step
	chain []entrance // by step
	share []float64  // by step; or empty, for equal shares

	// These have an entry for each node of the graph, and mean nothing outside nodes.
	marks []mark
	count []pathCount
	value []float64
}

type mark struct {
	rank   int32 // the place in nodes, when they were joined
	latest int32 // the last step that enters the node; or nowhere; or root
}

// root marks a node that is nearest to itself, and takes no step.
const root = -2

// An entrance joins a step to the one before it that enters the same node.
type entrance struct{ tail, earlier int32 }

// A reversible space can list the tight steps that enter a node which was reached.
type reversible interface {
	tightInto(mem *scratch.Arena, steps []step, dist []float64, node int32) []step
}

// build finds the dag of a search from the sources, or at least its part that leads to the
// targets, if those are not nil.
func build[T Float](d *dag, g space[T], s *search, sources, targets []int32, ties Ties) {
	d.nodes, d.isTree, d.blind = s.settled(), false, false
	d.marks = resize(d.mem, d.marks, s.nodes)
	d.value = resize(d.mem, d.value, s.nodes)
	if back, ok := g.(reversible); ok && targets != nil && len(targets) <= 1+s.nodes/1024 {
		d.leadingTo(back, s.dist, targets)
	} else if s.widespread() {
		d.steps = g.allTight(d.mem, scratch.Grow(d.mem, d.steps[:0], 5*len(d.nodes)/2), s.dist)
	} else {
		d.steps = g.tightFrom(d.mem, d.steps[:0], s.dist, d.nodes)
	}
	if s.barred != nil {
		d.dropBarred(s.barred, sources)
	}
	if !d.join(s.dist, sources) && !d.reorder() {
		d.untangle()
		d.join(s.dist, sources)
	}
	d.share = d.share[:0]
	switch ties {
	case Paths:
		mirrors, _ := g.(mirrorable)
		d.shareByPaths(mirrors)
	case Tree:
		d.keepFirstEdges()
		d.join(s.dist, sources)
	}
}

// leadingTo keeps the nodes from which tight steps lead to a target, and finds those steps.
func (d *dag) leadingTo(g reversible, dist []float64, targets []int32) {
	for _, node := range d.nodes {
		d.marks[node].rank = 0
	}
	d.steps = d.steps[:0]
	visit := func(node int32) {
		if dist[node] < inf && d.marks[node].rank == 0 {
			d.marks[node].rank, d.steps = 1, g.tightInto(d.mem, d.steps, dist, node)
		}
	}
	for _, target := range targets {
		visit(target)
	}
	for i := 0; i < len(d.steps); i++ {
		visit(d.steps[i].tail)
	}
	kept := scratch.Grow(d.mem, d.kept[:0], len(d.nodes))
	for _, node := range d.nodes {
		if d.marks[node].rank != 0 {
			kept = append(kept, node)
		}
	}
	d.nodes, d.kept = kept, kept
}

// plant makes room for the values of a tree on the given nodes.
func (d *dag) plant(nodes []int32, places int, blind bool) {
	d.nodes, d.isTree, d.blind = nodes, true, blind
	d.value, d.steps = resize(d.mem, d.value, places), d.steps[:0]
}

// dropBarred drops the steps that leave a barred node other than a source.
func (d *dag) dropBarred(barred []bool, sources []int32) {
	for _, node := range d.nodes {
		d.marks[node].latest = nowhere
	}
	for _, source := range sources {
		d.marks[source].latest = root
	}
	d.steps = slices.DeleteFunc(d.steps, func(s step) bool { return barred[s.tail] && d.marks[s.tail].latest != root })
}

// join drops loops and steps into a root, and chains those that enter each node.
// It reports whether nodes is in order, as a search leaves it unless arcs tie.
func (d *dag) join(dist []float64, sources []int32) (sorted bool) {
	marks, steps, chain := d.marks, d.steps, resize(d.mem, d.chain, len(d.steps))
	for i, node := range d.nodes {
		marks[node] = mark{int32(i), nowhere}
	}
	for _, source := range sources {
		// Negative arcs can bring one source nearer to another than to itself.
		if dist[source] == 0 {
			marks[source].latest = root
		}
	}
	n, backward := 0, 0
	for _, s := range steps {
		if head := &marks[s.head]; head.latest != root && s.head != s.tail {
			backward += oneIf(marks[s.tail].rank > head.rank)
			steps[n], chain[n], head.latest = s, entrance{s.tail, head.latest}, int32(n)
			n++
		}
	}
	d.steps, d.chain = steps[:n], chain[:n]
	return backward == 0
}

// reorder moves each node behind the tails of its steps, and reports whether it could: if steps
// form a cycle, nodes stays as it was.
func (d *dag) reorder() bool {
	const waiting, begun, placed = 0, 1, 2
	var mem scratch.Arena
	defer mem.Reset()
	marks, n := d.marks, len(d.nodes)
	state, sorted := scratch.Zeros[uint8](&mem, n), scratch.Grow(d.mem, d.sorted[:0], n)
	// A visit is a node, and the next of its steps to look at.
	type visit struct{ node, step int32 }
	stack := scratch.Make[visit](&mem, n)[:0]
	for i, node := range d.nodes {
		if state[i] == waiting {
			state[i], stack = begun, append(stack, visit{node, marks[node].latest})
		}
		for len(stack) > 0 {
			top := &stack[len(stack)-1]
			for top.step >= 0 && state[marks[d.chain[top.step].tail].rank] == placed {
				top.step = d.chain[top.step].earlier
			}
			if top.step < 0 {
				state[marks[top.node].rank], sorted, stack = placed, append(sorted, top.node), stack[:len(stack)-1]
				continue
			}
			tail := d.chain[top.step].tail
			if state[marks[tail].rank] == begun {
				return false
			}
			state[marks[tail].rank], stack = begun, append(stack, visit{tail, marks[tail].latest})
		}
	}
	d.nodes, d.sorted = sorted, sorted
	return true
}

// untangle puts nodes in order. Among nodes that a cycle of steps joins, it keeps
// only the steps that lead to more hops from a root.
func (d *dag) untangle() {
	var mem scratch.Arena
	defer mem.Reset()
	// Numbering the nodes by rank keeps the cost to that of the part explored.
	n, marks := len(d.nodes), d.marks
	next := scratch.Zeros[int32](&mem, n+2)
	for _, s := range d.steps {
		next[marks[s.tail].rank+2]++
	}
	g := digraph.Graph{First: next[:n+1], Head: scratch.Make[int32](&mem, int(digraph.RunningSum(next)))}
	for _, s := range d.steps {
		at := &next[marks[s.tail].rank+1]
		g.Head[*at] = marks[s.head].rank
		*at++
	}

	hops, byHops := scratch.Zeros[int32](&mem, n), scratch.Make[int32](&mem, n)[:0]
	for u, node := range d.nodes {
		if marks[node].latest == root {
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
	d.steps = slices.DeleteFunc(d.steps, func(s step) bool {
		u, v := marks[s.tail].rank, marks[s.head].rank
		return hops[u] == 0 || component[u] == component[v] && hops[u] >= hops[v]
	})
	sorted := digraph.SortByGroup(&mem, byHops, component)
	for i, u := range sorted {
		sorted[i] = d.nodes[u]
	}
	d.sorted = append(scratch.Grow(d.mem, d.sorted[:0], n), sorted...)
	d.nodes = d.sorted
}

// large reports whether it is as well to go through all the values as through those of the nodes.
func (d *dag) large() bool { return d.blind || len(d.nodes) > len(d.value)/8 }

// clearValues zeroes the values of the nodes, or all if the dag is large.
func (d *dag) clearValues() {
	if d.large() {
		clear(d.value)
		return
	}
	for _, node := range d.nodes {
		d.value[node] = 0
	}
}

// push sets value to the change in each distance, given that of each step.
func (d *dag) push(change []float64) {
	if d.isTree {
		d.clearValues()
		pushTree(d.value, d.steps, change)
		return
	}
	marks, chain, share, value := d.marks, d.chain, d.share, d.value
	for _, node := range d.nodes {
		var sum, entering float64
		for i := marks[node].latest; i >= 0; i = chain[i].earlier {
			sum += shareOf(share, i) * (value[chain[i].tail] + change[i])
			entering++
		}
		if entering > 1 && len(share) == 0 {
			sum /= entering
		}
		value[node] = sum
	}
}

func shareOf(share []float64, step int32) float64 {
	if len(share) == 0 {
		return 1
	}
	return share[step]
}

// pull is the transpose of push, for any dag but a tree. It takes each distance's cotangent
// in value, and leaves there what appendFlows needs.
func (d *dag) pull() {
	marks, chain, share, value := d.marks, d.chain, d.share, d.value
	for _, node := range slices.Backward(d.nodes) {
		latest, amount := marks[node].latest, value[node]
		if latest >= 0 && chain[latest].earlier >= 0 && len(share) == 0 {
			var entering float64
			for i := latest; i >= 0; i = chain[i].earlier {
				entering++
			}
			amount /= entering
			value[node] = amount
		}
		for i := latest; i >= 0; i = chain[i].earlier {
			value[chain[i].tail] += shareOf(share, i) * amount
		}
	}
}

// appendFlows appends those flows of the steps from lo up to hi that are not zero.
func (d *dag) appendFlows(flows []flow, lo, hi int) []flow {
	flows = scratch.Grow(d.mem, flows, hi-lo)
	share, value, out, n := d.share, d.value, flows[:cap(flows)], len(flows)
	for i, s := range d.steps[lo:hi] {
		amount := shareOf(share, int32(lo+i)) * value[s.head]
		f := &out[n]
		f.tail, f.head, f.edge, f.amount = s.tail, s.head, s.edge, amount
		n += oneIf(amount != 0)
	}
	return out[:n]
}
