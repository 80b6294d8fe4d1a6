package symbolic

import (
	"slices"

	"gophax/internal/digraph"
	"gophax/internal/frontal"
	"gophax/internal/scratch"
)

// adjacency returns the undirected graph of A + Aᵀ within the blocks, with no loops and no repeated edges.
// Each row is numbered as the column that it meets on the diagonal. Unless sorted is set, a node's neighbours
// may come in the order of the entries.
func (p *partition) adjacency(mem *scratch.Arena, entries []frontal.Entry, sorted bool) digraph.Graph {
	if g, ok := p.sortedAdjacency(mem, entries); ok {
		return g
	}
	column, n := p.column, len(p.column)
	isEdge := func(e frontal.Entry) bool { return e.Row >= 0 && column[e.Row] != e.Column && !p.couples(e) }
	// Node u is counted in next[u+2], so that next[u+1] moves from the start of its list to the end.
	next := scratch.Zeros[int32](mem, n+2)
	for _, e := range entries {
		if isEdge(e) {
			next[column[e.Row]+2]++
			next[e.Column+2]++
		}
	}
	first, heads := next[:n+1], frontal.MakeTouched[int32](mem, int(digraph.RunningSum(next)))
	for _, e := range entries {
		if isEdge(e) {
			u, v := column[e.Row], e.Column
			heads[next[u+1]], heads[next[v+1]] = v, u
			next[u+1]++
			next[v+1]++
		}
	}
	seenBy, kept, from := scratch.Zeros[int32](mem, n), int32(0), int32(0)
	for u := range int32(n) {
		for _, v := range heads[from:first[u+1]] {
			if seenBy[v] != u+1 {
				seenBy[v], heads[kept] = u+1, v
				kept++
			}
		}
		if from, first[u+1] = first[u+1], kept; sorted {
			slices.Sort(heads[first[u]:kept])
		}
	}
	return digraph.Graph{First: first, Head: heads[:kept]}
}

// sortedAdjacency is a quicker adjacency for the usual input: a symmetric pattern with sorted rows, no duplicates
// and nothing to permute. It reports false for any other.
func (p *partition) sortedAdjacency(mem *scratch.Arena, entries []frontal.Entry) (g digraph.Graph, ok bool) {
	if p.block != nil || !slices.IsSorted(p.column) {
		return g, false
	}
	n := len(p.column)
	first, heads := scratch.Zeros[int32](mem, n+1), frontal.MakeTouched[int32](mem, len(entries))[:0]
	// In a symmetric pattern, the mirror images of row j's entries to the right of the diagonal come in the same
	// order as those entries. unmet[j] is the index in heads of the first whose mirror image is yet to come.
	unmet, unmatched, before := scratch.Make[int32](mem, n), 0, frontal.Entry{Row: -1}
	padding := 0
	for _, e := range entries {
		if e.Row < 0 {
			padding++
			continue
		}
		if e.Row != before.Row || e.Column <= before.Column {
			if e.Row != before.Row+1 {
				return g, false
			}
			first[e.Row], unmet[e.Row] = int32(len(heads)), int32(len(heads))
		}
		if before = e; e.Column < e.Row {
			mirror := unmet[e.Column]
			if mirror == first[e.Column+1] || heads[mirror] != e.Row {
				return g, false
			}
			unmet[e.Column], unmet[e.Row], unmatched, heads = mirror+1, unmet[e.Row]+1, unmatched-1, append(heads, e.Column)
		} else if e.Column > e.Row {
			unmatched, heads = unmatched+1, append(heads, e.Column)
		}
	}
	first[n] = int32(len(heads))
	ok = unmatched == 0 && int(before.Row) == n-1
	p.isExact = ok && padding == 0 && len(entries) == n+len(heads)
	return digraph.Graph{First: first, Head: heads}, ok
}
