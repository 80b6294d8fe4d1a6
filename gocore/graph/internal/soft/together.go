package soft

import (
	"context"
	"math"

	"gophax/gocore/graph/internal/markov"
	"gophax/gocore/graph/internal/search"
	"gophax/gocore/graph/internal/storage"
	"gophax/internal/parallel"
	"gophax/internal/scratch"
)

// SharingMayPay reports whether [SolveTogether] is worth trying. The analysis of a smaller graph is not cached,
// and the factors of a larger one cost more than Newton's method does for all the sources.
func SharingMayPay(nodes, sources int) bool {
	return sources >= 3 && nodes > 256 && nodes>>14 < sources
}

// SolveTogether finds soft distances from one factorisation of the [markov.Fundamental] matrix, whose weights are
// exp(−length / T). It passes to store, on several threads, the distances to every node from each source that it
// can do accurately. It does none if the sum over all the graph's walks diverges, or the factors are too large.
func SolveTogether[T storage.Float, I storage.Index](ctx context.Context, s *search.Search, g *storage.EdgeList[T, I], sources []int32, temperature float64, store func(source int, dist []float64)) (err error) {
	if g.Undirected || g.Signed() != nil {
		return nil
	}
	// One search shows, for little cost, whether the sums are likely to underflow, or to round the lengths away.
	if err := s.Run(ctx, g, sources[:1], search.Goal{Limit: math.Inf(1)}); err != nil {
		return err
	}
	farthest := 0.0
	for _, node := range s.Order {
		farthest = max(farthest, s.Dist[node])
	}
	if farthest > 500*temperature || farthest < temperature {
		return nil
	}
	var mem scratch.Arena
	defer mem.Release(&err)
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
	fundamental, err := markov.NewFundamental(ctx, &mem, s.Nodes+1, transitions, cost, weight, 0)
	if fundamental == nil {
		return err
	}
	return parallel.For(ctx, len(sources), parallel.Grain(8*len(cost)), func(lo, hi int) error {
		var mem scratch.Arena
		defer mem.Reset()
		for i := lo; i < hi; i++ {
			if sums := fundamental.Sums(&mem, sources[i]+1); sums != nil {
				dist := append(Padded(&mem, s.Nodes)[:0], sums[1:]...)
				Log(dist)
				for v, log := range dist {
					dist[v] = 0 - temperature*log
				}
				store(i, dist)
			}
			mem.Reset()
		}
		return nil
	})
}
