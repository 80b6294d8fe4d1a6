package search

import (
	"gophax/gocore/graph/internal/storage"
	"gophax/internal/scratch"
)

// Voronoi must be called after a search from all the sources at once. It returns, for each node that was
// reached, the index in sources of the nearest one, or of the first if several tie. The result is allocated in mem.
//
// Each source in turn takes the nodes that tight arcs lead to and that no earlier source has taken.
func (s *Search) Voronoi(mem *scratch.Arena, g storage.Graph, sources []int32) []int32 {
	const batchSize = 1024
	owner, queue := scratch.Make[int32](mem, s.Nodes), scratch.Make[int32](mem, s.Nodes+1)
	for _, node := range s.Order {
		owner[node] = storage.None
	}
	// No path enters a source that is marked NoThrough, so it belongs to itself.
	for i, source := range sources {
		if s.isNoThrough(source) && owner[source] == storage.None {
			owner[source] = int32(i)
		}
	}
	var tight []storage.Arc
	for i, source := range sources {
		if owner[source] == storage.None && s.Dist[source] == 0 {
			owner[source] = int32(i)
		}
		if owner[source] != int32(i) {
			continue
		}
		queue = append(queue[:0], source)
		for done := 0; done < len(queue); {
			batch := queue[done:min(done+batchSize, len(queue))]
			tight, done = g.TightFrom(mem, tight[:0], s.Dist, batch), done+len(batch)
			for _, a := range tight {
				if owner[a.Head] == storage.None {
					if owner[a.Head] = int32(i); !s.isNoThrough(a.Head) {
						queue = append(queue, a.Head)
					}
				}
			}
		}
	}
	return owner
}
