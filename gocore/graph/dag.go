package graph

import (
	"math"
	"slices"

	"gophax/internal/scratch"
)

// tolerance is the relative difference within which two lengths tie.
const tolerance = 1e-12

// isTight reports whether an arc joins the distances from and to. Whatever is
// infinite makes the difference +Inf or NaN, and so is never tight.
func isTight(from, length, to float64) bool {
	return math.Abs(from+length-to)-(tolerance*math.Abs(from)+tolerance*math.Abs(length)) <= 0
}

// A dag holds the shortest paths of one search, as the linear map that is their
// derivative: a node's change is the mean, weighted by shares, over the steps that
// enter it, of the tail's change plus the step's own.
type dag struct {
	mem   *scratch.Arena
	nodes []int32 // those reached
	// Every step that enters a node comes before every step that leaves it.
	steps []step
	share []float64 // empty if each is 1

	// These have an entry for each node of the graph, and mean nothing outside nodes.
	mark  []mark
	count []pathCount
	value []float64
}

// A mark is what is known of a node while steps are sorted out.
type mark struct {
	entering int32 // how many steps; or, for Tree, the least edge among them
	root     bool
	left     bool // by an earlier step
}

// build finds the dag of the search that has just run from the sources.
func build[T Float](d *dag, g space[T], s *search, sources []int32, ties Ties) {
	d.nodes = s.order
	d.mark = resize(d.mem, d.mark, s.nodes)
	d.value = resize(d.mem, d.value, s.nodes)
	d.steps = g.tight(d.mem, scratch.Grow(d.mem, d.steps[:0], 2*len(d.nodes)), s.dist, d.nodes)
	sorted, merges := d.tally(s.dist, sources)
	if !sorted {
		d.untangle(sources)
		_, merges = d.tally(s.dist, sources)
	}
	d.share = d.share[:0]
	switch {
	case !merges:
	case ties == Split:
		d.shareBySteps()
	case ties == Paths:
		d.shareByPaths(sources)
	default:
		d.keepLeastEdges()
	}
}

// clearAt zeroes the entries of the nodes, and perhaps others.
func clearAt[E any](entries []E, nodes []int32) {
	if len(nodes) > len(entries)/8 {
		clear(entries)
		return
	}
	var zero E
	for _, node := range nodes {
		entries[node] = zero
	}
}

// tally drops loops and steps into a root, and counts those that enter each node.
// It reports whether the steps are in order, and whether any node has several.
func (d *dag) tally(dist []float64, sources []int32) (sorted, merges bool) {
	clearAt(d.mark, d.nodes)
	for _, source := range sources {
		// Negative arcs can bring one source nearer to another than to itself.
		d.mark[source].root = dist[source] == 0
	}
	marks, kept, most := d.mark, d.steps[:0], int32(0)
	sorted = true
	for _, s := range d.steps {
		head := &marks[s.head]
		if head.root || s.head == s.tail {
			continue
		}
		if head.left {
			sorted = false
		}
		head.entering++
		most = max(most, head.entering)
		marks[s.tail].left = true
		kept = append(kept, s)
	}
	d.steps = kept
	return sorted, most > 1
}

// untangle puts the steps in order. Among nodes that a cycle of steps joins, it
// keeps only the steps that lead to more hops from a root.
func (d *dag) untangle(sources []int32) {
	var mem scratch.Arena
	defer mem.Reset()
	// Numbering the nodes afresh keeps the cost to that of the part explored.
	n := len(d.nodes)
	local := func(node int32) int32 { return d.mark[node].entering }
	for i, node := range d.nodes {
		d.mark[node].entering = int32(i)
	}
	steps := append(scratch.Make[step](&mem, len(d.steps))[:0], d.steps...)
	g := digraph{first: scratch.Zeros[int32](&mem, n+1), head: scratch.Make[int32](&mem, len(steps))}
	for i, s := range steps { // which are grouped by tail, in the order of d.nodes
		g.first[local(s.tail)+1]++
		g.head[i] = local(s.head)
	}
	runningSum(g.first)

	hops, byHops := scratch.Zeros[int32](&mem, n), scratch.Make[int32](&mem, n)[:0]
	for _, source := range sources {
		if u := local(source); d.mark[source].root && hops[u] == 0 {
			hops[u], byHops = 1, append(byHops, u)
		}
	}
	for i := 0; i < len(byHops); i++ {
		for _, v := range g.heads(byHops[i]) {
			if hops[v] == 0 {
				hops[v], byHops = hops[byHops[i]]+1, append(byHops, v)
			}
		}
	}
	component := g.components(&mem)
	d.steps = d.steps[:0]
	for _, u := range sortByComponent(&mem, byHops, component) {
		for i := g.first[u]; i < g.first[u+1]; i++ {
			if v := g.head[i]; component[u] != component[v] || hops[u] < hops[v] {
				d.steps = append(d.steps, steps[i])
			}
		}
	}
}

func (d *dag) shareBySteps() {
	d.share = resize(d.mem, d.share, len(d.steps))
	for i, s := range d.steps {
		d.share[i] = 1 / float64(d.mark[s.head].entering)
	}
}

func (d *dag) shareByPaths(sources []int32) {
	d.count = resize(d.mem, d.count, len(d.mark))
	clearAt(d.count, d.nodes)
	for _, source := range sources {
		if d.mark[source].root {
			d.count[source].digits = 1
		}
	}
	for _, s := range d.steps {
		d.count[s.head].add(d.count[s.tail])
	}
	d.share = resize(d.mem, d.share, len(d.steps))
	for i, s := range d.steps {
		whole := d.count[s.head]
		d.share[i] = d.count[s.tail].inUnits(whole.exponent) / whole.digits
	}
}

// A pathCount is digits · 2^exponent: a 520 by 520 grid has more paths than a
// float64 can count.
type pathCount struct {
	digits   float64
	exponent int
}

func (c pathCount) inUnits(exponent int) float64 {
	if c.exponent == exponent {
		return c.digits
	}
	return math.Ldexp(c.digits, c.exponent-exponent)
}

func (c *pathCount) add(other pathCount) {
	exponent := max(c.exponent, other.exponent)
	*c = pathCount{c.inUnits(exponent) + other.inUnits(exponent), exponent}
	if c.digits > 0x1p256 {
		*c = pathCount{c.digits * 0x1p-256, exponent + 256}
	}
}

// keepLeastEdges leaves each node the one step whose edge comes first.
func (d *dag) keepLeastEdges() {
	for _, s := range d.steps {
		d.mark[s.head].entering = maxSize
	}
	for _, s := range d.steps {
		least := &d.mark[s.head].entering
		*least = min(*least, s.edge)
	}
	d.steps = slices.DeleteFunc(d.steps, func(s step) bool { return s.edge != d.mark[s.head].entering })
}

// push sets value to the change in each distance, given that of each step.
func (d *dag) push(change []float64) {
	value := d.value
	clearAt(value, d.nodes)
	for i, s := range d.steps {
		arriving := value[s.tail] + change[i]
		if len(d.share) > 0 {
			arriving *= d.share[i]
		}
		value[s.head] += arriving
	}
}

// pull is the transpose of push. It takes each distance's cotangent in value,
// which it overwrites, and appends the flows that are not zero.
func (d *dag) pull(flows []flow) []flow {
	flows = scratch.Grow(d.mem, flows, len(d.steps))
	value, out, n := d.value, flows[:cap(flows)], len(flows)
	for i, s := range slices.Backward(d.steps) {
		amount := value[s.head]
		if len(d.share) > 0 {
			amount *= d.share[i]
		}
		value[s.tail] += amount
		out[n] = flow{s, amount}
		n += oneIf(amount != 0)
	}
	return out[:n]
}
