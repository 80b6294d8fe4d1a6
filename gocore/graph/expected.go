package graph

import (
	"context"
	"math"

	"gophax/gocore/graph/internal/markov"
	"gophax/gocore/graph/internal/storage"
	"gophax/internal/check"
	"gophax/internal/scratch"
)

// A RandomWalk defines randomized shortest paths (Kivimäki, Shimbo and Saerens, 2014). The reference
// walk leaves each node by an edge drawn in proportion to its affinity, and stops when it first reaches
// a goal. A path is drawn in proportion to its probability under that walk, times exp(−Theta · cost).
//
// Costs and affinities must not be negative. An edge whose cost is +Inf, or whose affinity is 0,
// is padding, whatever its ends.
type RandomWalk[T Float, I Index] struct {
	Nodes             int
	Edges             Stack[I] // the tail and then the head of each edge
	Costs, Affinities Stack[T]
	// Theta is one finite number, at least 0.
	Theta Stack[T]
}

// maxAmounts bounds the order of a cumulant. Each order doubles the work and the memory.
const maxAmounts = 4

// ExpectedCosts overwrites costs with a row for each goal, which holds the mean cost of the walk
// to it from each node, or +Inf where there is none.
func ExpectedCosts[T Float, I, J Index](ctx context.Context, costs []T, walk RandomWalk[T, I], goals Stack[J]) error {
	return ExpectedCostsFrom(ctx, costs, walk, goals, nil)
}

// ExpectedCostsFrom is [ExpectedCosts] with a column for each of some sources, or for every node if sources is nil.
// Where the goals far outnumber the sources, it takes little more time than one goal.
func ExpectedCostsFrom[T Float, I, J Index](ctx context.Context, costs []T, walk RandomWalk[T, I], goals Stack[J], sources *Stack[J]) error {
	return cumulants(ctx, costs, walkQuery[T, I, J]{walk, goals, sources, []Stack[T]{walk.Costs}}, 0, inf)
}

// WalkCumulants generalises [ExpectedCosts]. It takes one to four amounts. An amount gives each edge a
// number, and so gives each walk a total. The result is the joint cumulant of those totals: a mean for
// one amount, and a covariance for two. It is 0 where there is no walk.
//
// Cumulants are also derivatives. If each edge's Theta · cost − log(probability) moves along an amount,
// the derivative of a cumulant is minus the joint cumulant of its own amounts and that one.
func WalkCumulants[T Float, I, J Index](ctx context.Context, out []T, walk RandomWalk[T, I], goals Stack[J], amounts ...Stack[T]) error {
	return WalkCumulantsFrom(ctx, out, walk, goals, nil, amounts...)
}

// WalkCumulantsFrom is [WalkCumulants] with a choice of sources, as in [ExpectedCostsFrom].
func WalkCumulantsFrom[T Float, I, J Index](ctx context.Context, out []T, walk RandomWalk[T, I], goals Stack[J], sources *Stack[J], amounts ...Stack[T]) error {
	return cumulants(ctx, out, walkQuery[T, I, J]{walk, goals, sources, amounts}, -inf, 0)
}

// cumulants computes [WalkCumulants]. It clamps any result that rounding has put below lowerBound, and
// gives noWalkValue to a node that has no walk to the goal.
func cumulants[T Float, I, J Index](ctx context.Context, out []T, q walkQuery[T, I, J], lowerBound, noWalkValue float64) error {
	if err := check.Between("the number of amounts", len(q.amounts), 1, maxAmounts); err != nil {
		return err
	}
	invert := func(_ *scratch.Arena, _ *worker, pairs *markov.Pairs, amounts [][]float64, p *problem[T]) error {
		return pairs.Means(ctx, amounts[0], func(row, column int, mean float64) {
			if mean = max(mean, lowerBound); math.IsNaN(mean) {
				mean = noWalkValue
			}
			rowOf(p, out, p.index, row)[column] = T(mean)
		})
	}
	operands := []operand{asResult("the result", out, perDistance)}
	return q.run(ctx, nil, operands, invert, func(_ *worker, walks *goalWalks, p *problem[T], row int) error {
		value, err := walks.Cumulant(walks.amounts)
		line := rowOf(p, out, p.index, row)
		for i, node := range columns(p.targets) {
			line[i] = T(noWalkValue)
			if v := walks.number(node); v != storage.None {
				line[i] = T(max(value[v], lowerBound))
			}
		}
		return err
	})
}

// WalkCumulantsVJP is the transpose of [WalkCumulants] as a linear map of one amount, with up to three
// others fixed. With none, and a cotangent of 1, grad is how often a walk is expected to use each edge.
func WalkCumulantsVJP[T Float, I, J Index](ctx context.Context, grad []T, walk RandomWalk[T, I], goals Stack[J], cotangent Stack[T], others ...Stack[T]) error {
	return WalkCumulantsFromVJP(ctx, grad, walk, goals, nil, cotangent, others...)
}

// WalkCumulantsFromVJP is [WalkCumulantsVJP] with a choice of sources, as in [ExpectedCostsFrom].
func WalkCumulantsFromVJP[T Float, I, J Index](ctx context.Context, grad []T, walk RandomWalk[T, I], goals Stack[J], sources *Stack[J], cotangent Stack[T], others ...Stack[T]) error {
	if err := check.Between("the number of other amounts", len(others), 0, maxAmounts-1); err != nil {
		return err
	}
	invert := func(mem *scratch.Arena, w *worker, pairs *markov.Pairs, amounts [][]float64, p *problem[T]) error {
		use, given := scratch.Make[float64](mem, len(pairs.Transitions)), cotangent.at(p.index)
		err := pairs.Transpose(ctx, use, amounts, func(row, column int) float64 { return float64(given[row*p.cols+column]) })
		if len(grad) > 0 {
			w.flows.Add(p.graph.(*reversedGraph[T]).arcs, use)
		}
		return err
	}
	operands := []operand{cotangent.as("cotangent", perDistance), asResult("grad", grad, perWeight)}
	return walkQuery[T, I, J]{walk, goals, sources, others}.run(ctx, grad, operands, invert, func(w *worker, walks *goalWalks, p *problem[T], row int) error {
		given, line := scratch.Zeros[float64](walks.Mem, walks.Nodes), rowOf(p, cotangent.at(p.index), 0, row)
		for i, node := range columns(p.targets) {
			if v := walks.number(node); v != storage.None {
				given[v] += float64(line[i])
			}
		}
		use, err := walks.Transpose(walks.amounts, given)
		w.flows.Add(walks.arcs, use)
		return err
	})
}
