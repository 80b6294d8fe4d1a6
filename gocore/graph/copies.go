package graph

import (
	"context"

	"gophax/internal/scratch"
)

// FirstCopies overwrites first with, for each edge, the number of the earliest
// edge that has the same tail and head, or -1 if an end is out of range.
func FirstCopies[I Index](ctx context.Context, first, edges []I, nodes int) (err error) {
	if err := checkSizes(nodes, len(first), len(edges), false); err != nil {
		return err
	}
	var mem scratch.Arena
	defer mem.Release(&err)
	adj, err := sortArcs(ctx, &mem, edges, nodes, false)
	if err != nil {
		return err
	}
	for _, e := range adj.strays {
		first[e] = -1
	}
	// One more than the place of the first arc into each node, from the latest tail to have one.
	place := scratch.Zeros[int32](&mem, nodes)
	for u, start := range adj.first[:nodes] {
		for i := start; i < adj.first[u+1]; i++ {
			head := edges[adj.origin[i]^1]
			if place[head] <= start {
				place[head] = i + 1
			}
			first[adj.origin[i]/2] = I(adj.origin[place[head]-1] / 2)
		}
	}
	return nil
}
