package order

import (
	"context"
	"errors"
	"math"

	"gophax/internal/digraph"
	"gophax/internal/parallel"
	"gophax/internal/scratch"
)

// Dissection is automatic nested dissection (George and Liu, 1978). It takes a level of a breadth-first search
// as a separator, orders that last, and repeats on each piece. Its time is near linear on any graph.
// It returns an empty tree as soon as a level has more than maxLevel nodes.
func Dissection(ctx context.Context, mem *scratch.Arena, g digraph.Graph, maxLevel int) (Tree, error) {
	return dissectedTree(ctx, mem, g, 0, maxLevel)
}

// Separators is like [Dissection], but takes longer to find smaller separators, for an order that will serve
// many times. It quickly returns an empty tree if the graph has no small separator.
func Separators(ctx context.Context, mem *scratch.Arena, g digraph.Graph) (Tree, error) {
	const effort = 12 // as if each node stood for this many unknowns
	return dissectedTree(ctx, mem, g, effort, math.MaxInt)
}

func dissectedTree(ctx context.Context, mem *scratch.Arena, g digraph.Graph, weight float64, maxLevel int) (Tree, error) {
	var temporary scratch.Arena
	defer temporary.Reset()
	nodes, err := dissect(ctx, &temporary, g, weight, smallPiece, maxLevel)
	if errors.Is(err, errNoSeparator) {
		return Tree{}, nil
	} else if err != nil {
		return Tree{}, err
	}
	return postordered(mem, g, digraph.Graph{}, nodes), nil
}

var errNoSeparator = errors.New("the graph has no small separator")

// dissect returns the order. It does not split a piece of at most leafSize nodes. If weight is positive, each node
// stands for about that many unknowns. Then the multilevel method is tried where it may pay, and the error is
// errNoSeparator if one level holds much of the graph. Otherwise it is so if a level has over maxLevel nodes.
func dissect(ctx context.Context, mem *scratch.Arena, g digraph.Graph, weight float64, leafSize, maxLevel int) ([]int32, error) {
	var temporary scratch.Arena
	defer temporary.Reset()
	n := len(g.First) - 1
	d := dissector{ctx, g, scratch.Zeros[int32](&temporary, n), maxLevel, leafSize, weight}
	if weight > 0 {
		d.maxLevel = max(n/4, 512)
	}
	nodes, rest, hubs := scratch.Make[int32](mem, n), 0, n
	for node := range int32(n) {
		if isHub(g, node) {
			hubs--
			nodes[hubs], d.level[node] = node, separated
		} else {
			nodes[rest] = node
			rest++
		}
	}
	return nodes, d.cutPieces(nodes[:rest], scratch.Make[int32](&temporary, rest), progress{})
}

// Several threads may share a dissector, because no edge joins two pieces.
type dissector struct {
	ctx      context.Context
	graph    digraph.Graph
	level    []int32 // each node's level in the current search, from 1; 0 if unvisited; or [separated]
	maxLevel int     // the most nodes that a level may have
	leafSize int
	weight   float64
}

// A progress describes the cuts that have led to a piece.
type progress struct {
	depth  int
	losses int // how many times in a row the multilevel method has found nothing better
}

const (
	separated = -1 // the level of a node that is in a separator

	smallPiece = 8       // the usual size of a piece that is not split
	largePiece = 1 << 12 // a piece of at least this many nodes gives each side a thread
	maxDepth   = 64      // bounds the time where the sides are very unequal
)

// search extends a breadth-first search, whose first level is found[from:], without crossing a separator.
func (d *dissector) search(found []int32, from int) []int32 {
	level, first, heads := d.level, d.graph.First, d.graph.Head
	d.setLevel(found[from:], 1)
	for i := from; i < len(found); i++ {
		u := found[i]
		next := level[u] + 1
		for _, v := range heads[first[u]:first[u+1]] {
			if level[v] == 0 {
				level[v], found = next, append(found, v)
			}
		}
	}
	return found
}

// cutPieces orders nodes that need not be connected. spare is scratch of the same length.
func (d *dissector) cutPieces(nodes, spare []int32, p progress) error {
	if len(nodes) <= d.leafSize {
		return nil
	}
	d.setLevel(nodes, 0)
	// The first search starts from a node that is unlikely to be a corner or the centre.
	found := d.search(append(spare[:0], nodes[len(nodes)*2/7]), 0)
	for i := 0; len(found) < len(nodes); i++ {
		if d.level[nodes[i]] == 0 {
			found = d.search(append(found, nodes[i]), len(found))
		}
	}
	copy(nodes, found)
	for len(nodes) > 0 {
		end := 1
		for end < len(nodes) && d.level[nodes[end]] > 1 {
			end++
		}
		if err := d.cutPiece(nodes[:end], spare[:end], p); err != nil {
			return err
		}
		nodes = nodes[end:]
	}
	return nil
}

// cutPiece orders one connected piece, whose nodes must have the order and the levels of a breadth-first
// search. It puts the two sides first, and then the separator.
func (d *dissector) cutPiece(nodes, spare []int32, p progress) error {
	if p.depth++; len(nodes) <= d.leafSize || p.depth > maxDepth {
		return nil
	}
	// The last level is far from the rest, so a search from it has many small levels. In a hexahedral mesh the
	// last level is a face, so the new levels are planes, whereas a search from one node would give shells.
	start := d.farEnd(nodes, spare)
	d.setLevel(nodes, 0)
	d.search(append(nodes[:0], start...), 0)
	near, to, widest := d.bestLevel(nodes)
	if widest > d.maxLevel {
		return errNoSeparator
	}
	// No level has nodes on both sides of it.
	if near == to {
		return nil
	}
	var far int
	// Factoring costs about the cube of the separator's size. The multilevel method's cost is linear in the arcs.
	unknowns, arcs := d.weight*float64(to-near), float64(len(nodes))*float64(len(d.graph.Head))/float64(len(d.level))
	if p.losses < 2 && unknowns*unknowns*unknowns > 300*arcs+1e6 {
		near, far = d.cutByBestMethod(nodes, spare, near, to, &p)
	} else {
		near, far = d.cutAtLevel(nodes, spare, near, to)
	}
	d.setLevel(nodes[far:], separated)
	if len(nodes) >= largePiece {
		return d.cutSidesAtOnce(nodes[:far], spare, near, p)
	}
	if err := d.cutPieces(nodes[:near], spare[:near], p); err != nil {
		return err
	}
	return d.cutPieces(nodes[near:far], spare[near:far], p)
}

// farEnd returns, in spare, the nodes of a search's last level that are connected to its last node within that
// level. If they are over half of the piece, it returns the last node alone.
func (d *dissector) farEnd(nodes, spare []int32) []int32 {
	end := append(spare[:0], nodes[len(nodes)-1])
	last := d.level[end[0]]
	d.level[end[0]] = 0
	for i := 0; i < len(end); i++ {
		for _, v := range d.graph.Heads(end[i]) {
			if d.level[v] == last {
				d.level[v], end = 0, append(end, v)
			}
		}
	}
	if 2*len(end) > len(nodes) {
		return end[:1]
	}
	return end
}

// cutAtLevel takes the level nodes[near:to] as the separator. It rearranges the nodes as one side, the other
// side and the separator, and returns where the sides end.
func (d *dissector) cutAtLevel(nodes, spare []int32, near, to int) (_, far int) {
	// A node of the level that has no neighbour in the next one is not needed in the separator.
	level := spare[:0]
	for _, node := range nodes[near:to] {
		if d.reachesNextLevel(node) {
			level = append(level, node)
		} else {
			nodes[near] = node
			near++
		}
	}
	far = near + copy(nodes[near:], nodes[to:])
	copy(nodes[far:], level)
	return near, far
}

// cutByBestMethod is like cutAtLevel, but refines the level, and takes a multilevel separator if that is better.
func (d *dissector) cutByBestMethod(nodes, spare []int32, near, to int, p *progress) (_, far int) {
	var mem scratch.Arena
	defer mem.Reset()
	// The piece is copied to a graph of its own. Meanwhile d.level holds each node's index in that graph.
	sides, arcs := scratch.Zeros[uint8](&mem, len(nodes)), 0
	for i, node := range nodes {
		if d.level[node], arcs = int32(i), arcs+len(d.graph.Heads(node)); i >= to {
			sides[i] = 1
		} else if i >= near {
			sides[i] = inSeparator
		}
	}
	ones := filled(&mem, max(arcs, len(nodes)), 1)
	g := weightedGraph{digraph.Graph{First: scratch.Zeros[int32](&mem, len(nodes)+1), Head: scratch.Make[int32](&mem, arcs)[:0]}, ones[:len(nodes)], ones}
	for i, node := range nodes {
		for _, v := range d.graph.Heads(node) {
			if d.level[v] != separated {
				g.Head = append(g.Head, d.level[v])
			}
		}
		g.First[i+1] = int32(len(g.Head))
	}
	best := g.refine(sides)
	p.losses++
	if b := g.bisect(&mem); b.cost() < best.cost() {
		best, p.losses = b, 0
	}
	copy(spare, nodes)
	next := [3]int{0, best.weight[0], best.weight[0] + best.weight[1]}
	for i, side := range best.side {
		nodes[next[side]] = spare[i]
		next[side]++
	}
	return next[0], next[1]
}

func (d *dissector) cutSidesAtOnce(nodes, spare []int32, near int, p progress) error {
	return parallel.For(d.ctx, 2, 1, func(side, _ int) error {
		if side == 0 {
			return d.cutPieces(nodes[:near], spare[:near], p)
		}
		return d.cutPieces(nodes[near:], spare[near:len(nodes)], p)
	})
}

func (d *dissector) reachesNextLevel(node int32) bool {
	for _, v := range d.graph.Heads(node) {
		if d.level[v] > d.level[node] {
			return true
		}
	}
	return false
}

func (d *dissector) setLevel(nodes []int32, level int32) {
	for _, node := range nodes {
		d.level[node] = level
	}
}

// bestLevel returns the range of the level that is smallest relative to the product of its two sides'
// sizes. It also returns the size of the widest level.
func (d *dissector) bestLevel(nodes []int32) (from, to, widest int) {
	best := math.Inf(1)
	for lo, hi := 0, 0; lo < len(nodes); lo = hi {
		for level := d.level[nodes[lo]]; hi < len(nodes) && d.level[nodes[hi]] == level; {
			hi++
		}
		widest = max(widest, hi-lo)
		if ratio := float64(hi-lo) / float64(lo*(len(nodes)-hi)); ratio < best {
			best, from, to = ratio, lo, hi
		}
	}
	return from, to, widest
}
