package markov

import (
	"context"
	"math"

	"gophax/internal/scratch"
)

// maxStages bounds the number of solves in a rescaling. Each finds sums up to 1/minSum times smaller than the last.
const maxStages = 32

// WalksTo returns the walks to a goal, and a vector that is positive at each node that has a walk. The walks are nil
// if they cannot be found accurately this way. cost(i) is −log of the weight of transition i.
//
// If the sums z to the goal underflow, it factors again with the weights W(u, v) z(v) / z(u), for an estimate of z.
// Those give the same walks, and sums near 1. If isLast is set, the new factors may overwrite those of g.
func (g *Fundamental) WalksTo(ctx context.Context, mem *scratch.Arena, goal int32, cost func(i int) float64, isLast bool) (*Walks, []float64, error) {
	factors, solve := g.factors, g.factors.Solver(mem)
	walks, z := g.walksTo(mem, solve, goal)
	if walks != nil || z == nil {
		return walks, z, nil
	}
	logSum := g.estimateLogSums(ctx, mem, solve, z, cost)
	if logSum == nil {
		return nil, nil, ctx.Err()
	}
	weight := scratch.Zeros[float64](mem, len(g.transitions))
	for i, t := range g.transitions {
		if from, to := logSum[t.Head], logSum[t.Tail]; min(from, to) > math.Inf(-1) {
			weight[i] = math.Exp(to - from - cost(i))
		}
	}
	if !isLast || !g.cached.Take() {
		factors = allocate(mem, factors.factors.Analysis, len(weight))
		solve = factors.Solver(mem)
	}
	if err := factors.Compute(ctx, func(i int32) float64 { return weight[i] }); err != nil {
		return nil, nil, unlessDivergent(err)
	}
	rescaled := Fundamental{g.nodes, g.transitions, weight, factors, nil}
	walks, z = rescaled.walksTo(mem, solve, goal)
	return walks, z, nil
}

// estimateLogSums returns an estimate of log z, with −Inf where there is no walk, or nil if it would take too many
// stages. It starts from the entries of z that did not underflow, and overwrites z. Each stage solves for the nodes
// that have no estimate yet, from their transitions to nodes that have one, scaled into range. A walk is counted
// once for each time that it crosses that frontier, so the estimate errs by only a small factor.
func (g *Fundamental) estimateLogSums(ctx context.Context, mem *scratch.Arena, solve solver, z []float64, cost func(i int) float64) []float64 {
	logSum, unknown := scratch.Make[float64](mem, g.nodes), math.Inf(-1)
	for v := range logSum {
		logSum[v] = unknown
	}
	scale, known := 0.0, 0
	for stage := 1; ctx.Err() == nil; stage++ {
		for v, sum := range z {
			if logSum[v] == unknown && sum > minSum {
				logSum[v], known = scale+math.Log(sum), known+1
			}
		}
		crossings := func(visit func(head int32, logTerm float64)) {
			for i, t := range g.transitions {
				if logSum[t.Head] == unknown && logSum[t.Tail] != unknown {
					visit(t.Head, logSum[t.Tail]-cost(i))
				}
			}
		}
		scale = unknown
		if crossings(func(_ int32, logTerm float64) { scale = max(scale, logTerm) }); scale == unknown {
			return logSum
		}
		// Give up early if maxStages would be too few. In a plane, the number of known nodes grows as stage².
		if known*maxStages*maxStages < stage*stage*g.nodes || scale < maxStages*math.Log(minSum) {
			break
		}
		clear(z)
		crossings(func(head int32, logTerm float64) { z[head] += math.Exp(logTerm - scale) })
		solve(z, false)
	}
	return nil
}
