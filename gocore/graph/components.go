package graph

import "gophax/internal/scratch"

// A digraph has no weights. Node u's arcs are those from first[u] up to first[u+1].
type digraph struct{ first, head []int32 }

func (g digraph) heads(u int32) []int32 { return g.head[g.first[u]:g.first[u+1]] }

// components numbers the strongly connected components, each below the number of
// nodes, so that no arc leads to a lower one. It is Tarjan's algorithm (1972),
// without recursion.
func (g digraph) components(mem *scratch.Arena) []int32 {
	type frame struct{ node, arc, index int32 }
	const finished = maxSize + 1
	n := len(g.first) - 1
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
		low[v], open, path = visited, append(open, v), append(path, frame{v, g.first[v], visited})
	}
	for root := range int32(n) {
		if low[root] == 0 {
			visit(root)
		}
		for len(path) > 0 {
			top := &path[len(path)-1]
			u, end := top.node, g.first[top.node+1]
			for ; top.arc < end && low[g.head[top.arc]] != 0; top.arc++ {
				low[u] = min(low[u], low[g.head[top.arc]])
			}
			if top.arc < end {
				visit(g.head[top.arc])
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

// sortByGroup returns the nodes by group, and within one as they came. Groups are
// numbered below the number of nodes.
func sortByGroup(mem *scratch.Arena, nodes, group []int32) []int32 {
	next := scratch.Zeros[int32](mem, len(group)+1)
	for _, u := range nodes {
		next[group[u]+1]++
	}
	runningSum(next)
	sorted := scratch.Make[int32](mem, len(nodes))
	for _, u := range nodes {
		sorted[next[group[u]]] = u
		next[group[u]]++
	}
	return sorted
}

// upTo returns the numbers below n.
func upTo(mem *scratch.Arena, n int) []int32 {
	numbers := scratch.Make[int32](mem, n)
	for i := range numbers {
		numbers[i] = int32(i)
	}
	return numbers
}

// runningSum replaces each count by the sum of those up to and including it.
func runningSum(counts []int32) (total int32) {
	for i, n := range counts {
		total += n
		counts[i] = total
	}
	return total
}
