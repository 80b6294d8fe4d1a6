package order

import (
	"gophax/internal/digraph"
	"gophax/internal/scratch"
)

// maxGroup is the most nodes that are merged into one group, because the orderings treat all groups as equally heavy.
const maxGroup = 8

// compress merges adjacent nodes that have the same neighbours, as the unknowns at one point of a mesh do
// (Ashcraft, 1995). It returns the graph of the groups, and the members of each. If the graph is small or has
// few arcs for each node, or if too few nodes would merge, it returns g and no members.
func compress(mem *scratch.Arena, g digraph.Graph) (groups, members digraph.Graph) {
	n := len(g.First) - 1
	if len(g.Head) < 8*n || n < 64 {
		return g, members
	}
	var temporary scratch.Arena
	defer temporary.Reset()
	// The sum of a node and its neighbours is a checksum: only nodes with equal sums can merge.
	sums := scratch.Make[uint32](&temporary, n)
	for u := range int32(n) {
		sum := uint32(u)
		for _, v := range g.Heads(u) {
			sum += uint32(v)
		}
		sums[u] = sum
	}
	groupOf, seenBy := filled(&temporary, n, none), filled(&temporary, n, none)
	members = digraph.Graph{First: scratch.Zeros[int32](mem, n+1)[:1], Head: scratch.Make[int32](mem, n)[:0]}
	arcs := 0
	for u := range int32(n) {
		if groupOf[u] != none {
			continue
		}
		heads, group, tries := g.Heads(u), int32(len(members.First)-1), 1
		groupOf[u], members.Head, arcs = group, append(members.Head, u), arcs+len(heads)
		for _, v := range heads {
			if sums[v] != sums[u] || groupOf[v] != none || len(g.Heads(v)) != len(heads) || tries == maxGroup {
				continue
			}
			if tries++; seenBy[u] != u {
				seenBy[u] = u
				for _, x := range heads {
					seenBy[x] = u
				}
			}
			if allEqual(seenBy, g.Heads(v), u) {
				groupOf[v], members.Head = group, append(members.Head, v)
			}
		}
		members.First = append(members.First, int32(len(members.Head)))
	}
	count := len(members.First) - 1
	if 4*count > 3*n {
		return g, digraph.Graph{}
	}
	// A neighbour of a group is a neighbour of all its members, so the first member can stand for the others.
	groups = digraph.Graph{First: scratch.Zeros[int32](mem, count+1), Head: scratch.Make[int32](mem, arcs)[:0]}
	for _, u := range members.Head {
		if u != members.Head[members.First[groupOf[u]]] {
			groupOf[u] = none
		}
	}
	for group := range count {
		for _, v := range g.Heads(members.Head[members.First[group]]) {
			if groupOf[v] != none {
				groups.Head = append(groups.Head, groupOf[v])
			}
		}
		groups.First[group+1] = int32(len(groups.Head))
	}
	return groups, members
}

func allEqual(values, at []int32, value int32) bool {
	for _, i := range at {
		if values[i] != value {
			return false
		}
	}
	return true
}

// expand turns the tree of the groups into the tree of their members.
func (t Tree) expand(mem *scratch.Arena, members digraph.Graph) Tree {
	if members.First == nil {
		return t
	}
	n, start := len(members.Head), scratch.Zeros[int32](mem, len(t.Node)+1)
	for j, group := range t.Node {
		start[j+1] = start[j] + int32(len(members.Heads(group)))
	}
	whole := t
	whole.Node, whole.Position = scratch.Make[int32](mem, n), scratch.Make[int32](mem, n)
	whole.Parent, whole.Below = scratch.Make[int32](mem, n), scratch.Make[int32](mem, n)
	for j, group := range t.Node {
		for k, node := range members.Heads(group) {
			i := start[j] + int32(k)
			whole.Node[i], whole.Position[node], whole.Parent[i], whole.Below[i] = node, i, i+1, t.Below[j]+start[j+1]-1-i
		}
		whole.Parent[start[j+1]-1] = start[t.Parent[j]]
	}
	return whole
}
