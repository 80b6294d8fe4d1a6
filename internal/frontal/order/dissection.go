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
func Dissection(ctx context.Context, mem *scratch.Arena, g digraph.Graph) (Tree, error) {
	var temporary scratch.Arena
	defer temporary.Reset()
	nodes, err := dissect(ctx, &temporary, g, false)
	if err != nil {
		return Tree{}, err
	}
	return postordered(mem, g, nodes), nil
}

var errNoSeparator = errors.New("the graph has no small separator")

// dissect returns the order. With mayGiveUp, it returns errNoSeparator if one level holds much of the graph.
func dissect(ctx context.Context, mem *scratch.Arena, g digraph.Graph, mayGiveUp bool) ([]int32, error) {
	var temporary scratch.Arena
	defer temporary.Reset()
	n := len(g.First) - 1
	d := dissector{ctx, g, scratch.Zeros[int32](&temporary, n), n}
	if mayGiveUp {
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
	return nodes, d.cutPieces(nodes[:rest], scratch.Make[int32](&temporary, rest), 0)
}

// Several threads may share a dissector, because no edge joins two pieces.
type dissector struct {
	ctx      context.Context
	graph    digraph.Graph
	level    []int32 // each node's level in the current search, from 1; or 0 if unvisited, or separated
	maxLevel int     // the most nodes that a level may have
}

const (
	separated = -1 // the level of a node that is in a separator

	smallPiece = 8       // a piece of at most this many nodes is not split
	largePiece = 1 << 12 // a piece of at least this many nodes gives each side a thread
	maxDepth   = 64      // bounds the time where the sides are very unequal
)

// search appends the nodes that start reaches without crossing a separator, level by level.
func (d *dissector) search(found []int32, start int32) []int32 {
	level, first, heads := d.level, d.graph.First, d.graph.Head
	level[start], found = 1, append(found, start)
	for i := len(found) - 1; i < len(found); i++ {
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
func (d *dissector) cutPieces(nodes, spare []int32, depth int) error {
	if len(nodes) <= smallPiece {
		return nil
	}
	d.setLevel(nodes, 0)
	found := spare[:0]
	for _, node := range nodes {
		if d.level[node] == 0 {
			found = d.search(found, node)
		}
	}
	copy(nodes, found)
	for len(nodes) > 0 {
		end := 1
		for end < len(nodes) && d.level[nodes[end]] > 1 {
			end++
		}
		if err := d.cutPiece(nodes[:end], spare[:end], depth); err != nil {
			return err
		}
		nodes = nodes[end:]
	}
	return nil
}

// cutPiece orders one connected piece, whose nodes must be in breadth-first order. It puts first the side
// that is near the start of its search, then the far side, and then the separator.
func (d *dissector) cutPiece(nodes, spare []int32, depth int) error {
	if len(nodes) <= smallPiece || depth == maxDepth {
		return nil
	}
	// The last node found is far from the rest, so a search from it has many small levels.
	d.setLevel(nodes, 0)
	d.search(nodes[:0], nodes[len(nodes)-1])
	near, to, widest := d.bestLevel(nodes)
	if widest > d.maxLevel {
		return errNoSeparator
	}
	if near == to {
		return nil
	}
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
	far := near + copy(nodes[near:], nodes[to:])
	copy(nodes[far:], level)
	d.setLevel(level, separated)

	if len(nodes) >= largePiece {
		return d.cutSidesAtOnce(nodes[:far], spare, near, depth+1)
	}
	if err := d.cutPiece(nodes[:near], spare[:near], depth+1); err != nil {
		return err
	}
	return d.cutPieces(nodes[near:far], spare[near:far], depth+1)
}

func (d *dissector) cutSidesAtOnce(nodes, spare []int32, near, depth int) error {
	return parallel.For(d.ctx, 2, 1, func(side, _ int) error {
		if side == 0 {
			return d.cutPiece(nodes[:near], spare[:near], depth)
		}
		return d.cutPieces(nodes[near:], spare[near:len(nodes)], depth)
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
