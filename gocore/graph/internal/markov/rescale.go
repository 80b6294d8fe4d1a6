package markov

import (
	"context"
	"math"

	"gophax/internal/scratch"
)

// maxStages bounds the number of solves in a rescaling. Each finds sums up to 1/minSum times smaller than the last.
const maxStages = 32

// WalksTo returns the walks to a goal, and a vector that is positive at each node that has a walk. The walks are nil
// if they cannot be found accurately this way. If the sums to the goal underflow, it factors a rescaled copy of the
// matrix, unless g was made for this goal alone: then [NewFundamental] has tried that already.
func (g *Fundamental) WalksTo(ctx context.Context, mem *scratch.Arena, goal int32) (*Walks, []float64, error) {
	if g.found != nil {
		return g.found, g.sums, nil
	}
	solve := g.factors.Solver(mem)
	walks, z := g.walksTo(mem, solve, goal)
	if walks != nil || z == nil || g.forOneGoal {
		return walks, z, nil
	}
	rescaled := *g
	if rescaled.weight = g.rescaledWeights(ctx, mem, solve, z); rescaled.weight == nil {
		return nil, nil, ctx.Err()
	}
	rescaled.factors = allocate(mem, g.factors.factors.Analysis, len(g.weight))
	if err := rescaled.compute(ctx); err != nil {
		return nil, nil, unlessDivergent(err)
	}
	walks, z = rescaled.walksTo(mem, rescaled.factors.Solver(mem), goal)
	return walks, z, nil
}

// rescaleInPlace overwrites the weights and the factors with rescaled ones, if the sums to a goal underflow.
// If they do not, it keeps the walks that it has found, until owner is released. It may be called only before the
// factors enter the cache.
func (g *Fundamental) rescaleInPlace(ctx context.Context, owner *scratch.Arena, goal int32) error {
	mem := new(scratch.Arena)
	owner.Defer(mem.Reset)
	solve := g.factors.Solver(mem)
	if g.found, g.sums = g.walksTo(mem, solve, goal); g.found != nil {
		return nil
	}
	defer mem.Reset()
	if g.sums == nil {
		return nil
	}
	weight := g.rescaledWeights(ctx, mem, solve, g.sums)
	if weight == nil {
		return ctx.Err()
	}
	copy(g.weight, weight)
	return g.compute(ctx)
}

// rescaledWeights returns W(u, v) z(v) / z(u), for an estimate of the sums z that have underflowed, or nil if it finds
// no estimate. Those weights give the same walks, and sums near 1. It overwrites z.
func (g *Fundamental) rescaledWeights(ctx context.Context, mem *scratch.Arena, solve solver, z []float64) []float64 {
	logSum := g.estimateLogSums(ctx, mem, solve, z)
	if logSum == nil {
		return nil
	}
	weight := scratch.Zeros[float64](mem, len(g.transitions))
	for i, t := range g.transitions {
		if from, to := logSum[t.Head], logSum[t.Tail]; min(from, to) > math.Inf(-1) {
			weight[i] = math.Exp(to - from - g.cost[i])
		}
	}
	return weight
}

// estimateLogSums returns an estimate of log z, with −Inf where there is no walk, or nil if it would take too many
// stages. It starts from the entries of z that did not underflow, and overwrites z. Each stage solves for the nodes
// that have no estimate yet, from their transitions to nodes that have one, scaled into range. A walk is counted
// once for each time that it crosses that frontier, so the estimate errs by only a small factor.
func (g *Fundamental) estimateLogSums(ctx context.Context, mem *scratch.Arena, solve solver, z []float64) []float64 {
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
					visit(t.Head, logSum[t.Tail]-g.cost[i])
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
