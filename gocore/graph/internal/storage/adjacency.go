package storage

import (
	"context"
	"sync"

	"gophax/internal/parallel"
	"gophax/internal/scratch"
)

// An Adjacency groups the arcs of a list of edges by their tails, as compressed sparse rows do. Each
// group is in the order of the edges.
type Adjacency struct {
	First []int32 // node u's arcs are those from First[u] up to First[u+1]
	// Origin is the position of each arc's tail in the list of ends, which has two entries for each edge.
	// So the arc's head is at Origin^1, and its edge is Origin/2.
	Origin     []uint32
	outOfRange []int32 // the edges with an end out of range, which have no arcs
	maxDegree  int
	bandwidth  int // the greatest difference between the ends of an arc
}

// NewAdjacency builds an adjacency by a counting sort. Each thread takes a part of the edges and keeps
// counts of its own. The result does not depend on the number of threads.
func NewAdjacency[I Index](ctx context.Context, mem *scratch.Arena, ends []I, nodes int, undirected bool) (adj Adjacency, err error) {
	const minEdgesPerPart = 1 << 15
	edges := len(ends) / 2
	// With more parts than the mean degree, the counts would cost more than the threads save.
	parts := max(min(parallel.Threads(), edges/minEdgesPerPart, edges/max(nodes, 1)), 1)
	next := scratch.Make[int32](mem, parts*nodes)
	eachPart := func(do func(next []int32, lo, hi int)) error {
		return parallel.For(ctx, parts, 1, func(part, _ int) error {
			do(next[part*nodes:][:nodes], part*edges/parts, (part+1)*edges/parts)
			return nil
		})
	}

	var mu sync.Mutex
	outOfRange := 0
	if err := eachPart(func(count []int32, lo, hi int) {
		clear(count)
		n, bandwidth := countArcs(count, ends[2*lo:2*hi], undirected)
		mu.Lock()
		defer mu.Unlock()
		outOfRange, adj.bandwidth = outOfRange+n, max(adj.bandwidth, bandwidth)
	}); err != nil {
		return adj, err
	}
	adj.First = scratch.Make[int32](mem, nodes+1)
	adj.maxDegree = int(countsToOffsets(adj.First, next))
	adj.Origin = scratch.Make[uint32](mem, int(adj.First[nodes]))
	if outOfRange > 0 {
		adj.outOfRange = scratch.Make[int32](mem, outOfRange)[:0]
		for e := range edges {
			if max(uint(ends[2*e]), uint(ends[2*e+1])) >= uint(nodes) {
				adj.outOfRange = append(adj.outOfRange, int32(e))
			}
		}
	}
	return adj, eachPart(func(next []int32, lo, hi int) {
		placeArcs(adj.Origin, next, ends[:2*hi], 2*lo, undirected)
	})
}

//go:noinline
func countArcs[I Index](count []int32, ends []I, undirected bool) (outOfRange, bandwidth int) {
	for i := 1; i < len(ends); i += 2 {
		tail, head := uint(ends[i-1]), uint(ends[i])
		if tail >= uint(len(count)) || head >= uint(len(count)) {
			outOfRange++
			continue
		}
		count[tail]++
		if difference := int(head - tail); uint(difference+bandwidth) > uint(2*bandwidth) {
			bandwidth = max(difference, -difference)
		}
		if undirected {
			count[head]++
		}
	}
	return outOfRange, bandwidth
}

// countsToOffsets turns each part's counts into the positions of its first arcs, and sets first.
func countsToOffsets(first, next []int32) (maxDegree int32) {
	nodes, total := len(first)-1, int32(0)
	for u := range nodes {
		start := total
		for i := u; uint(i) < uint(len(next)); i += nodes {
			next[i], total = total, total+next[i]
		}
		first[u], maxDegree = start, max(maxDegree, total-start)
	}
	first[nodes] = total
	return maxDegree
}

//go:noinline
func placeArcs[I Index](origin []uint32, next []int32, ends []I, from int, undirected bool) {
	for i := from; i+1 < len(ends); i += 2 {
		tail, head := uint(*Uncheck(ends).At(i)), uint(*Uncheck(ends).At(i + 1))
		if tail >= uint(len(next)) || head >= uint(len(next)) {
			continue
		}
		at := next[tail]
		next[tail], origin[at] = at+1, uint32(i)
		if undirected {
			at := next[head]
			next[head], origin[at] = at+1, uint32(i+1)
		}
	}
}

// FirstCopies sets first[e] to the earliest edge with e's tail and head, or to -1 if an end is out of range.
// The caller must check the sizes.
func FirstCopies[I Index](ctx context.Context, first, edges []I, nodes int) (err error) {
	var mem scratch.Arena
	defer mem.Release(&err)
	adj, err := NewAdjacency(ctx, &mem, edges, nodes, false)
	if err != nil {
		return err
	}
	for _, e := range adj.outOfRange {
		first[e] = -1
	}
	// For each head, this is 1 plus the position of the first arc into it from the current tail.
	// A value from an earlier tail is at most start, so it needs no clearing.
	firstInto := scratch.Zeros[int32](&mem, nodes)
	for u, start := range adj.First[:nodes] {
		for i := start; i < adj.First[u+1]; i++ {
			head := edges[adj.Origin[i]^1]
			if firstInto[head] <= start {
				firstInto[head] = i + 1
			}
			first[adj.Origin[i]/2] = I(adj.Origin[firstInto[head]-1] / 2)
		}
	}
	return nil
}
