package order

import (
	"context"

	"gophax/internal/digraph"
	"gophax/internal/scratch"
)

// A quotientGraph is a graph part of the way through its elimination. An eliminated node stands for the
// clique of its neighbours, which the literature calls an element. Nodes with the same neighbours are merged
// into one supervariable, whose weight is their number.
type quotientGraph struct {
	nodes []vertex
	lists []int32 // for each node, its cliques and then its other neighbours
	pool  []int32 // the members of the cliques
	live  []int32 // the cliques in the pool, in order

	byDegree, byHash []int32 // the heads of linked lists
	least            int32   // a lower bound on the degrees
	remaining        int32   // the weight that is yet to be eliminated
	clock            int     // a vertex v is marked if v.seen equals this, so adding 1 clears all marks
	work             int     // about how many entries of lists have been visited
}

type vertex struct {
	start           int   // in lists or, for a clique, in pool
	length, cliques int32 // the length of its list, and how many of the first items are cliques
	// weight is negative while the node is in the newest clique, and 0 once it is gone.
	weight int32
	// degree is an upper bound on the weight of the neighbours. For a clique it is the weight of the members,
	// or the constant none once another clique has absorbed it.
	degree         int32
	outside        int32 // for a clique, the weight of its members that are not in the newest clique
	next, previous int32 // links in byDegree; during an elimination, the link in byHash and the hash
	follower, last int32 // the next node in the list of those merged with it, and the end of that list
	seen           int
}

// minimumDegree is the approximate minimum degree order (Amestoy, Davis and Duff, 1996). If the factor
// outgrows maxEntries, or the search takes too long, the remaining nodes are ordered by their current degrees.
// Hubs, the nodes with very many neighbours, stay out of the search and come last.
func minimumDegree(ctx context.Context, mem *scratch.Arena, g digraph.Graph, maxEntries float64) ([]int32, error) {
	var temporary scratch.Arena
	defer temporary.Reset()
	order, degrees := orderLeaves(mem, g)
	if len(order) == len(degrees) {
		return order, nil
	}
	q, size := newQuotientGraph(&temporary, g, degrees), len(g.First)+len(g.Head)
	take := func(node int32) {
		for v := node; v != none; v = q.nodes[v].follower {
			order = append(order, v)
		}
	}
	const checkEvery = 1 << 21 // units of work
	for checked, remainingThen, entries := 0, q.remaining, 0.0; q.remaining > 0 && q.work < 1<<24+400*size; {
		for q.byDegree[q.least] == none {
			q.least++
		}
		pivot, before := q.byDegree[q.least], q.remaining
		q.eliminate(pivot)
		take(pivot)
		members := float64(q.nodes[pivot].degree)
		if entries += members * float64(before-q.remaining); entries+members*members/2 > maxEntries {
			break
		}
		if q.work < checked+checkEvery {
			continue
		}
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		// A mesh takes a few units of work per arc. A graph that would take many more at its current rate has a
		// core that will fill in. If that core's factor would be far too large, there is no use in going on.
		remaining := float64(q.remaining)
		workLeft := checkEvery * remaining / float64(remainingThen-q.remaining)
		if remaining*remaining > 16*maxEntries && workLeft > float64(1<<24+16*size) {
			break
		}
		checked, remainingThen = q.work, q.remaining
	}
	for _, node := range q.byDegree {
		for ; node != none; node = q.nodes[node].next {
			take(node)
		}
	}
	for node := range int32(len(degrees)) {
		if degrees[node] != none && isHub(g, node) {
			order = append(order, node)
		}
	}
	return order, nil
}

// orderLeaves begins an order by removing leaves repeatedly, which makes no fill. It returns the degrees
// that remain, with the constant none for the nodes that it has ordered.
func orderLeaves(mem *scratch.Arena, g digraph.Graph) (order, degrees []int32) {
	n := len(g.First) - 1
	order, degrees = scratch.Make[int32](mem, n)[:0], scratch.Make[int32](mem, n)
	for node := range int32(n) {
		if degrees[node] = int32(len(g.Heads(node))); degrees[node] <= 1 {
			order = append(order, node)
		}
	}
	for i := 0; i < len(order); i++ {
		degrees[order[i]] = none
		for _, v := range g.Heads(order[i]) {
			if degrees[v] > 1 {
				if degrees[v]--; degrees[v] == 1 {
					order = append(order, v)
				}
			}
		}
	}
	return order, degrees
}

func newQuotientGraph(mem *scratch.Arena, g digraph.Graph, degrees []int32) *quotientGraph {
	n := len(degrees)
	q := &quotientGraph{
		nodes: scratch.Make[vertex](mem, n), lists: append(scratch.Make[int32](mem, len(g.Head))[:0], g.Head...),
		// The live cliques never have more members than the graph has arcs.
		pool: scratch.Make[int32](mem, 2*(len(g.Head)+n))[:0], live: scratch.Make[int32](mem, n)[:0],
		byDegree: filled(mem, n+1, none), byHash: filled(mem, n, none),
	}
	for node := range int32(n) {
		q.nodes[node] = vertex{start: int(g.First[node]), length: int32(len(g.Heads(node))), degree: degrees[node], follower: none, last: node}
		if degrees[node] != none && !isHub(g, node) {
			q.nodes[node].weight = 1
			q.remaining++
			q.link(node)
		}
	}
	return q
}

func (q *quotientGraph) list(v *vertex) []int32    { return q.lists[v.start:][:v.length] }
func (q *quotientGraph) members(v *vertex) []int32 { return q.pool[v.start:][:v.length] }

// link puts a node in the list of byDegree for its degree.
func (q *quotientGraph) link(node int32) {
	v := &q.nodes[node]
	v.next, v.previous = q.byDegree[v.degree], none
	if v.next != none {
		q.nodes[v.next].previous = node
	}
	q.byDegree[v.degree], q.least = node, min(q.least, v.degree)
}

func (q *quotientGraph) unlink(v *vertex) {
	if v.next != none {
		q.nodes[v.next].previous = v.previous
	}
	if v.previous != none {
		q.nodes[v.previous].next = v.next
	} else {
		q.byDegree[v.degree] = v.next
	}
}

// merge makes a node follow another in the order.
func (q *quotientGraph) merge(into *vertex, node int32) {
	q.nodes[into.last].follower, into.last = node, q.nodes[node].last
	q.nodes[node].weight = 0
}

// eliminate turns a pivot into a clique, and updates the lists and the degrees of its members. The members'
// weights are negative until the last loop, so adding one of those weights subtracts it.
func (q *quotientGraph) eliminate(pivot int32) {
	p := &q.nodes[pivot]
	q.unlink(p)
	q.remaining, p.weight = q.remaining-p.weight, 0
	q.formClique(p)
	q.live = append(q.live, pivot)
	members := q.members(p)
	q.weighOutsides(members)
	for _, node := range members {
		q.prune(node, pivot)
	}
	for _, node := range members {
		if v := &q.nodes[node]; v.weight != 0 {
			q.mergeIndistinguishable(v.previous)
		}
	}
	p.length = 0
	for _, node := range members {
		if v := &q.nodes[node]; v.weight != 0 {
			v.weight = -v.weight
			v.degree = int32(min(int(v.degree)+int(p.degree), int(q.remaining))) - v.weight
			q.link(node)
			members[p.length] = node
			p.length++
		}
	}
	q.pool = q.pool[:p.start+int(p.length)]
}

// formClique turns a pivot into the clique of its neighbours, which absorbs the cliques that held the pivot.
func (q *quotientGraph) formClique(p *vertex) {
	if cap(q.pool)-len(q.pool) < len(q.nodes) {
		q.compact()
	}
	start, weight := len(q.pool), int32(0)
	add := func(nodes []int32) {
		for _, node := range nodes {
			if v := &q.nodes[node]; v.weight > 0 {
				q.unlink(v)
				weight, v.weight, q.pool = weight+v.weight, -v.weight, append(q.pool, node)
			}
		}
	}
	for _, clique := range q.list(p)[:p.cliques] {
		if c := &q.nodes[clique]; c.degree != none {
			add(q.members(c))
			c.degree = none
		}
	}
	add(q.list(p)[p.cliques:])
	p.start, p.length, p.degree = start, int32(len(q.pool)-start), weight
}

func (q *quotientGraph) compact() {
	end, live := 0, q.live[:0]
	for _, clique := range q.live {
		if c := &q.nodes[clique]; c.degree != none {
			copy(q.pool[end:], q.members(c))
			c.start, end, live = end, end+int(c.length), append(live, clique)
		}
	}
	q.pool, q.live = q.pool[:end], live
}

// weighOutsides sets c.outside for each clique c that shares a member with the newest clique.
func (q *quotientGraph) weighOutsides(members []int32) {
	q.clock++
	for _, node := range members {
		v := &q.nodes[node]
		q.work += int(v.length)
		for _, clique := range q.list(v)[:v.cliques] {
			c := &q.nodes[clique]
			if c.seen != q.clock {
				c.seen, c.outside = q.clock, c.degree
			}
			c.outside += v.weight
		}
	}
}

// prune drops from a member's list what the pivot's clique covers, and bounds the member's degree. If nothing
// is left, the member is eliminated together with the pivot. Otherwise it joins the list of byHash for the
// hash of its neighbours. A clique that lies wholly within the pivot's is absorbed.
func (q *quotientGraph) prune(node, pivot int32) {
	v, p := &q.nodes[node], &q.nodes[pivot]
	list, kept, degree, hash := q.list(v), int32(0), 0, uint32(0)
	for _, clique := range list[:v.cliques] {
		if c := &q.nodes[clique]; c.degree == none || c.outside == 0 {
			c.degree = none
		} else {
			list[kept], kept, degree, hash = clique, kept+1, degree+int(c.outside), hash+uint32(clique)
		}
	}
	cliques := kept
	for _, other := range list[v.cliques:] {
		if weight := q.nodes[other].weight; weight > 0 {
			list[kept], kept, degree, hash = other, kept+1, degree+int(weight), hash+uint32(other)
		}
	}
	if kept == 0 {
		p.degree, q.remaining = p.degree+v.weight, q.remaining+v.weight
		q.merge(p, node)
		return
	}
	// There is room, since the list has lost the pivot or a clique that had it.
	list[kept] = list[cliques]
	list[cliques] = pivot
	v.length, v.cliques, v.degree = kept+1, cliques+1, int32(min(int(v.degree), degree))
	v.previous = int32(hash % uint32(len(q.byHash)))
	v.next, q.byHash[v.previous] = q.byHash[v.previous], node
}

// mergeIndistinguishable empties one list of byHash, and merges those of its nodes that have the same neighbours.
func (q *quotientGraph) mergeIndistinguishable(hash int32) {
	node := q.byHash[hash]
	for q.byHash[hash] = none; node != none && q.nodes[node].next != none; node = q.nodes[node].next {
		v := &q.nodes[node]
		q.clock++
		for _, x := range q.list(v) {
			q.nodes[x].seen = q.clock
		}
		for before := v; before.next != none; q.work++ {
			other := before.next
			if o := &q.nodes[other]; o.length == v.length && q.allSeen(q.list(o)) {
				v.weight, before.next = v.weight+o.weight, o.next
				q.merge(v, other)
			} else {
				before = o
			}
		}
	}
}

func (q *quotientGraph) allSeen(nodes []int32) bool {
	for _, node := range nodes {
		if q.nodes[node].seen != q.clock {
			return false
		}
	}
	return true
}
