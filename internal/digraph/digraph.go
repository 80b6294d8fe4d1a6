// Package digraph has a directed graph in compressed rows, its strongly connected components, and the
// counting sorts that go with them.
package digraph

import (
	"math"

	"gophax/internal/scratch"
)

// A Graph has no weights. Node u's arcs are those from First[u] up to First[u+1].
type Graph struct{ First, Head []int32 }

// Heads returns the nodes that the arcs from u lead to.
func (g Graph) Heads(u int32) []int32 { return g.Head[g.First[u]:g.First[u+1]] }

// FromArcs builds a graph of n nodes by a counting sort. It calls list twice, which must give the same
// arcs each time. The arcs that leave one node keep their order. A head may be any number, so the result can
// also serve as n lists of numbers.
func FromArcs(mem *scratch.Arena, n int, list func(arc func(tail, head int32))) Graph {
	next := scratch.Zeros[int32](mem, n+2)
	list(func(tail, _ int32) { next[tail+2]++ })
	g := Graph{next[:n+1], scratch.Make[int32](mem, int(RunningSum(next)))}
	list(func(tail, head int32) {
		g.Head[next[tail+1]] = head
		next[tail+1]++
	})
	return g
}

// Components returns each node's strongly connected component, as a number below the number of nodes.
// No arc leads to a lower number. The method is Tarjan's (1972), without recursion; open is his stack.
func (g Graph) Components(mem *scratch.Arena) []int32 {
	type frame struct{ node, arc, index int32 }
	const finished = math.MaxInt32
	n := len(g.First) - 1
	var (
		component = scratch.Make[int32](mem, n)
		low       = scratch.Zeros[int32](mem, n) // 0 until the node is visited
		open      = scratch.Make[int32](mem, n)[:0]
		path      = scratch.Make[frame](mem, n)[:0]
		visited   int32
		number    = int32(n)
	)
	visit := func(v int32) {
		visited++
		low[v], open, path = visited, append(open, v), append(path, frame{v, g.First[v], visited})
	}
	for root := range int32(n) {
		if low[root] == 0 {
			visit(root)
		}
		for len(path) > 0 {
			top := &path[len(path)-1]
			u, end := top.node, g.First[top.node+1]
			for ; top.arc < end && low[g.Head[top.arc]] != 0; top.arc++ {
				low[u] = min(low[u], low[g.Head[top.arc]])
			}
			if top.arc < end {
				visit(g.Head[top.arc])
				continue
			}
			if path = path[:len(path)-1]; low[u] == top.index {
				number--
				for low[u] != finished {
					v := open[len(open)-1]
					open, low[v], component[v] = open[:len(open)-1], finished, number
				}
			}
		}
	}
	return component
}

// SortByGroup returns the nodes, sorted stably by group[node]. Each group's number must be below len(group).
func SortByGroup(mem *scratch.Arena, nodes, group []int32) []int32 {
	next := scratch.Zeros[int32](mem, len(group)+1)
	for _, u := range nodes {
		next[group[u]+1]++
	}
	RunningSum(next)
	sorted := scratch.Make[int32](mem, len(nodes))
	for _, u := range nodes {
		sorted[next[group[u]]] = u
		next[group[u]]++
	}
	return sorted
}

// UpTo returns the numbers below n.
func UpTo(mem *scratch.Arena, n int) []int32 {
	numbers := scratch.Make[int32](mem, n)
	for i := range numbers {
		numbers[i] = int32(i)
	}
	return numbers
}

// RunningSum replaces each count by the sum of those up to and including it.
func RunningSum(counts []int32) (total int32) {
	for i, n := range counts {
		total += n
		counts[i] = total
	}
	return total
}
