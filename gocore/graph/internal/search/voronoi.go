package search

import (
	"gophax/gocore/graph/internal/storage"
	"gophax/internal/scratch"
	"gophax/internal/vec"
)

// Voronoi must be called after a search from all the sources at once. It returns, for each node that was
// reached, the index in sources of the nearest one, or of the first if several tie. The result is allocated in mem.
//
// Each source in turn takes the nodes that tight arcs lead to and that no earlier source has taken.
func (s *Search) Voronoi(mem *scratch.Arena, g storage.Graph, sources []int32) []int32 {
	var tight []storage.Arc
	if s.Widespread() {
		tight = g.AllTight(mem, scratch.Grow(mem, tight, 5*s.Nodes/4), s.Dist)
	} else {
		tight = g.TightFrom(mem, tight, s.Dist, s.Settled())
	}
	// The tight arcs that leave a node form a list, which begins at first[node] and goes on at next[arc].
	owner, first := scratch.Make[int32](mem, s.Nodes), scratch.Make[int32](mem, s.Nodes)
	next, queue := scratch.Make[int32](mem, len(tight)), scratch.Make[int32](mem, len(tight)+1)
	for _, node := range s.Order {
		owner[node], first[node] = storage.None, storage.None
	}
	for i, a := range tight {
		next[i], first[a.Tail] = first[a.Tail], int32(i)
	}
	// No path enters a source that is marked NoThrough, so it belongs to itself.
	for i, source := range sources {
		if s.isNoThrough(source) && owner[source] == storage.None {
			owner[source] = int32(i)
		}
	}
	for i, source := range sources {
		if owner[source] == storage.None && s.Dist[source] == 0 {
			owner[source] = int32(i)
		}
		if owner[source] != int32(i) {
			continue
		}
		// The queue holds arcs, so that no branch depends on how many leave a node.
		queue[0] = first[source]
		for done, end := 0, vec.OneIf(queue[0] != storage.None); done < end; done++ {
			arc := queue[done]
			queue[end] = next[arc]
			end += vec.OneIf(next[arc] != storage.None)
			if head := tight[arc].Head; owner[head] == storage.None {
				if owner[head] = int32(i); !s.isNoThrough(head) {
					queue[end] = first[head]
					end += vec.OneIf(first[head] != storage.None)
				}
			}
		}
	}
	return owner
}
