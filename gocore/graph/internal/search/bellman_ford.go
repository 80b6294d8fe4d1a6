package search

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"gophax/gocore/graph/internal/storage"
	"gophax/internal/check"
	"gophax/internal/scratch"
)

// A forest holds the current shortest paths of Bellman–Ford. Its nodes form a doubly linked list in
// preorder, which begins and ends at a sentinel that is numbered after the graph's nodes.
type forest struct {
	nodes []treeNode
	ring  []int32 // a circular queue of the nodes that wait for a scan, in the current strong component
}

type treeNode struct {
	parent, arc int32
	prev, next  int32
	depth       int32 // 1 for a root, and 0 outside the forest
	waiting     bool
}

// BellmanFord is [Search.Run] for a graph with negative arcs. It explores all that the sources reach, and
// ignores the arcs that enter the excluded node, which may be storage.None.
//
// If it meets a negative cycle, it tries again with every weight and sum rounded up. A cycle that is
// still negative then is not due to rounding, and is an error.
func (s *Search) BellmanFord(ctx context.Context, g *storage.SignedGraph, sources []int32, excluded int32) error {
	cycle, err := s.scanFIFO(ctx, g, sources, excluded, 0)
	if cycle != nil {
		cycle, err = s.scanFIFO(ctx, g, sources, excluded, g.Rounding)
	}
	if err != nil {
		return err
	}
	tree := s.forest.nodes
	if cycle != nil {
		return cycleError(g, tree, *cycle)
	}
	s.Order = s.Order[:0]
	for v := tree[s.Nodes].next; int(v) != s.Nodes; v = tree[v].next {
		s.Order = append(s.Order, v)
		if t := tree[v]; t.depth > 1 {
			s.Dist[v] = s.Dist[t.parent] + g.Arcs[t.arc].Weight
		}
	}
	return nil
}

// scanFIFO scans nodes first in, first out, with Tarjan's subtree disassembly (Cherkassky and Goldberg,
// 1999): when a node's distance falls, its descendants leave the forest until their own distances fall.
// If the node that lowered it is one of those, there is a negative cycle, and scanFIFO returns the arc
// that closes it. If the argument rounding is positive, each weight is raised by that fraction of its
// magnitude, and each sum is rounded up.
//
// The strongly connected components are finished one by one, while the nodes of later ones wait in the
// heap. So a node is scanned again only if it lies on a cycle.
func (s *Search) scanFIFO(ctx context.Context, g *storage.SignedGraph, sources []int32, excluded int32, rounding float64) (*storage.Arc, error) {
	s.reset()
	f, dist := &s.forest, s.Dist
	f.reset(s.mem, s.Nodes)
	s.priority = g.Component
	s.setWidth(0)
	defer s.drain(func([]int32) {})
	front, waiting, component := 0, 0, -1.0
	wait := func(v int32) {
		f.ring[(front+waiting)&(len(f.ring)-1)] = v
		waiting++
	}
	discover := func(v int32) {
		if !s.Reached(v) {
			s.state[v], s.Order, f.nodes[v] = scanned, append(s.Order, v), treeNode{}
		}
	}
	attach := func(v, parent, arc int32, d float64) {
		dist[v] = d
		f.link(v, parent, arc)
		if !f.nodes[v].waiting {
			if f.nodes[v].waiting = true; g.Component[v] == component {
				wait(v)
			} else {
				s.push([]int32{v})
			}
		}
	}
	for _, source := range sources {
		if !s.Reached(source) {
			discover(source)
			attach(source, int32(s.Nodes), storage.None, 0)
		}
	}
	for round := 1; waiting > 0 || s.entries > 0; round++ {
		if waiting == 0 {
			key := s.peek()
			for component = math.Float64frombits(key); s.holds(key); {
				for _, v := range s.pop(key) {
					s.state[v] = scanned
					wait(v)
				}
			}
		}
		u := f.ring[front&(len(f.ring)-1)]
		front, waiting = front+1, waiting-1
		if f.nodes[u].waiting = false; f.nodes[u].depth == 0 || f.nodes[u].depth > 1 && s.isNoThrough(u) {
			continue
		}
		for i := g.First[u]; i < g.First[u+1]; i++ {
			v, w := g.Arcs[i].Head, g.Arcs[i].Weight
			d := dist[u] + w
			if d == -inf {
				return nil, check.Invalid("the distance to node %d overflows float64. Scale the weights down", v)
			}
			if rounding > 0 {
				d += rounding*math.Abs(w) + 0x1p-51*math.Abs(d)
			}
			// A node that was cut from the forest comes back on a tie too, since rounding can hide
			// the fall in its distance.
			if d > dist[v] || d == inf || v == excluded || d == dist[v] && f.nodes[v].depth > 0 {
				continue
			}
			if discover(v); f.nodes[v].depth == 1 && s.isNoThrough(v) {
				continue
			}
			if f.nodes[v].depth > 0 && f.cut(v, u) {
				return &storage.Arc{Tail: u, Head: v, Edge: i}, nil
			}
			attach(v, u, i, d)
		}
		if round%1024 == 0 && ctx.Err() != nil {
			return nil, ctx.Err()
		}
	}
	return nil, nil
}

// reset clears only the sentinel. Each node is cleared when it is discovered.
func (f *forest) reset(mem *scratch.Arena, n int) {
	f.nodes = scratch.Resize(mem, f.nodes, n+1)
	f.nodes[n] = treeNode{prev: int32(n), next: int32(n)}
	f.ring = scratch.Resize(mem, f.ring, 2<<math.Ilogb(float64(n+1)))
}

// link makes v the first child of parent.
func (f *forest) link(v, parent, arc int32) {
	t, p := &f.nodes[v], &f.nodes[parent]
	t.parent, t.arc, t.depth = parent, arc, p.depth+1
	t.prev, t.next = parent, p.next
	f.nodes[p.next].prev = v
	p.next = v
}

// cut removes v's subtree, and reports whether u was in it.
func (f *forest) cut(v, u int32) (found bool) {
	depth, before := f.nodes[v].depth, f.nodes[v].prev
	for {
		found = found || v == u
		f.nodes[v].depth = 0
		if v = f.nodes[v].next; f.nodes[v].depth <= depth {
			break
		}
	}
	f.nodes[before].next, f.nodes[v].prev = v, before
	return found
}

// cycleError describes the cycle that an arc closes.
func cycleError(g *storage.SignedGraph, tree []treeNode, closing storage.Arc) error {
	const shown = 8
	total, length := g.Arcs[closing.Edge].Weight, 1
	names := []string{fmt.Sprint(closing.Head)}
	for v := closing.Tail; v != closing.Head; v = tree[v].parent {
		total += g.Arcs[tree[v].arc].Weight
		if length++; length <= shown {
			names = append(names, fmt.Sprint(v))
		}
	}
	if length > shown {
		names = append(names, "...")
	}
	names = append(names, names[0])
	slices.Reverse(names)
	return check.Invalid("a source reaches the negative cycle %s, of %d edges and total weight %.6g, so no path is shortest. "+
		"Raise a weight on it (an undirected edge is a cycle by itself)", strings.Join(names, " > "), length, total)
}
