package soft

import (
	"context"
	"math"
	"slices"

	"gophax/gocore/graph/internal/markov"
	"gophax/gocore/graph/internal/search"
	"gophax/gocore/graph/internal/storage"
	"gophax/internal/parallel"
	"gophax/internal/scratch"
)

// SharingMayPay reports whether [SolveTogether] is worth trying. Up to 256 nodes, the analysis would not be
// cached. With over 2¹⁴ nodes for each source, the factors cost more than Newton's method does for all the sources.
func SharingMayPay(nodes, sources int) bool {
	return sources >= 3 && nodes > 256 && nodes>>14 < sources
}

// SolveTogether finds soft distances from one factorisation of the [markov.Fundamental] matrix, whose weights are
// exp(−length / T). For each source that it can do accurately, it calls store with the source's index and its distances
// to every node. Those calls run on several threads. It does no source if the sum over all the graph's walks diverges,
// or if the factors are too large.
func SolveTogether[T storage.Float, I storage.Index](ctx context.Context, s *search.Search, g *storage.EdgeList[T, I], sources []int32, temperature float64, store func(row int, dist []float64)) (err error) {
	if g.Undirected || g.Signed() != nil {
		return nil
	}
	var mem scratch.Arena
	defer mem.Release(&err)
	// Rounding a weight changes its length by about ε T, which would swamp a distance far below T. A source has
	// such a distance only if an arc that leaves it is that short.
	isShort := func(a storage.OutArc[T]) bool { return float64(a.Weight) < temperature/64 }
	rows, lowest := scratch.Make[int](&mem, len(sources))[:0], int32(s.Nodes)
	for row, u := range sources {
		if !slices.ContainsFunc(g.Arcs[g.First[u]:g.First[u+1]], isShort) {
			rows, lowest = append(rows, row), min(lowest, u)
		}
	}
	if !SharingMayPay(s.Nodes, len(rows)) {
		return nil
	}
	// One search shows, for little cost, whether the sums are likely to underflow. It starts from the source with
	// the lowest number, so that the order of the sources does not decide the method.
	if err := s.Run(ctx, g, []int32{lowest}, search.Goal{Limit: math.Inf(1)}); err != nil {
		return err
	}
	if slices.ContainsFunc(s.Order, func(node int32) bool { return s.Dist[node] > 500*temperature }) {
		return nil
	}
	// The transitions number the nodes from 1, as package markov reserves 0.
	transitions, cost := scratch.Make[markov.Transition](&mem, len(g.Arcs))[:0], scratch.Make[float64](&mem, len(g.Arcs))[:0]
	for u := range int32(s.Nodes) {
		for _, a := range g.Arcs[g.First[u]:g.First[u+1]] {
			if length := float64(a.Weight); length <= math.MaxFloat64 {
				transitions, cost = append(transitions, markov.Transition{Tail: u + 1, Head: a.Head + 1}), append(cost, length/temperature)
			}
		}
	}
	weight := append(Padded(&mem, len(cost))[:0], cost...)
	Exp(weight, -1)
	// A large graph with a quarter of its nodes in one breadth-first level seldom has small separators.
	fundamental, err := markov.NewFundamental(ctx, &mem, s.Nodes+1, transitions, cost, weight, 0, max(s.Nodes/4, 2048))
	if fundamental == nil {
		return err
	}
	return parallel.For(ctx, len(rows), parallel.Grain(8*len(cost)), func(lo, hi int) error {
		var mem scratch.Arena
		defer mem.Reset()
		for _, row := range rows[lo:hi] {
			if sums := fundamental.Sums(&mem, sources[row]+1); sums != nil {
				dist := append(Padded(&mem, s.Nodes)[:0], sums[1:]...)
				Log(dist)
				for v, log := range dist {
					dist[v] = 0 - temperature*log // negating would give the source a distance of −0
				}
				store(row, dist)
			}
			mem.Reset()
		}
		return nil
	})
}
