package order

import (
	"gophax/internal/digraph"
	"gophax/internal/scratch"
)

// A Tree is an order of elimination with its elimination tree. Each subtree has consecutive positions.
type Tree struct {
	Node, Position []int32 // the node at each position, and the position of each node
	Parent         []int32 // by position; for a root, the number of nodes
	Below          []int32 // by position: how many entries Cholesky's factor has under the diagonal

	Entries float64 // in that factor
	Work    float64 // the multiplications that make it
}

// postordered rearranges an order into a postorder of its elimination tree, which has the same fill.
// If g is compressed, members lists the original nodes in each group, and the tree's counts are of original nodes.
func postordered(mem *scratch.Arena, g, members digraph.Graph, nodes []int32) Tree {
	var temporary scratch.Arena
	defer temporary.Reset()
	n := len(nodes)
	t := Tree{Node: scratch.Make[int32](mem, n), Position: scratch.Make[int32](mem, n), Parent: scratch.Make[int32](mem, n)}
	for i, node := range nodes {
		t.Position[node] = int32(i)
	}
	parent := eliminationTree(&temporary, g, nodes, t.Position)

	size, moved := filled(&temporary, n+1, 1), scratch.Make[int32](&temporary, n+1)
	for i, p := range parent {
		size[p] += size[i]
	}
	// Positions are handed out from the end, so that siblings keep their order.
	end, first := scratch.Make[int32](&temporary, n+1), scratch.Make[int32](&temporary, n)
	end[n], moved[n] = int32(n), int32(n)
	for i := n - 1; i >= 0; i-- {
		position := end[parent[i]] - 1
		end[parent[i]] -= size[i]
		moved[i], end[i], first[position] = position, position, position+1-size[i]
		t.Node[position], t.Position[nodes[i]], t.Parent[position] = nodes[i], position, moved[parent[i]]
	}
	weight := filled(&temporary, n, 1)
	for j := 0; members.First != nil && j < n; j++ {
		weight[j] = int32(len(members.Heads(t.Node[j])))
	}
	t.countColumns(mem, &temporary, g, first, weight)
	return t
}

// eliminationTree returns the parent of each position (Liu, 1990).
func eliminationTree(mem *scratch.Arena, g digraph.Graph, nodes, position []int32) []int32 {
	root := int32(len(nodes))
	parent, ancestor := filled(mem, len(nodes), root), filled(mem, len(nodes), root)
	for i := range root {
		for _, v := range g.Heads(nodes[i]) {
			for j := position[v]; j < i; {
				next := ancestor[j]
				if ancestor[j] = i; next == root {
					parent[j] = i
				}
				j = next
			}
		}
	}
	return parent
}

// countColumns counts the entries in each column of the factor without forming it (Gilbert, Ng and Peyton,
// 1994). first[j] is the first descendant of position j, and weight[j] is how many rows j stands for.
//
// The entries in a row of the factor form a subtree of the elimination tree. Put +1 at each of its leaves, and
// −1 above its root and wherever the paths from two consecutive leaves meet. The sum over a node and its
// descendants is then 1 if the node is in that subtree, and else 0. Adding up all rows gives the counts.
func (t *Tree) countColumns(mem, temporary *scratch.Arena, g digraph.Graph, first, weight []int32) {
	n := len(t.Node)
	sum, leaf, set := scratch.Zeros[int32](mem, n+1), filled(temporary, n, none), digraph.UpTo(temporary, n+1)
	for j := range int32(n) {
		if first[j] == j {
			sum[j] += weight[j]
		}
		for _, v := range g.Heads(t.Node[j]) {
			i := t.Position[v]
			if i < j || leaf[i] >= first[j] {
				continue
			}
			if sum[j] += weight[i]; leaf[i] != none {
				meeting := leaf[i]
				for set[meeting] != meeting {
					set[meeting] = set[set[meeting]]
					meeting = set[meeting]
				}
				sum[meeting] -= weight[i]
			}
			leaf[i] = j
		}
		set[j] = t.Parent[j]
	}
	for j, p := range t.Parent {
		sum[j] -= weight[j]
		sum[p] += sum[j]
		for k := range weight[j] {
			below := float64(sum[j] + k)
			t.Entries, t.Work = t.Entries+below+1, t.Work+below*(below+3)/2
		}
	}
	t.Below = sum[:n]
}
