package graph

import (
	"context"
	"errors"

	"gophax/gocore/graph/internal/markov"
	"gophax/gocore/graph/internal/soft"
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
	return cumulants(ctx, costs, walk, goals, []Stack[T]{walk.Costs}, 0, inf)
}

// WalkCumulants generalises [ExpectedCosts]. It takes one to four amounts. An amount gives each edge a
// number, and so gives each walk a total. The result is the joint cumulant of those totals: a mean for
// one amount, and a covariance for two. It is 0 where there is no walk.
//
// Cumulants are also derivatives. If each edge's Theta · cost − log(probability) moves along an amount,
// the derivative of a cumulant is minus the joint cumulant of its own amounts and that one.
func WalkCumulants[T Float, I, J Index](ctx context.Context, out []T, walk RandomWalk[T, I], goals Stack[J], amounts ...Stack[T]) error {
	return cumulants(ctx, out, walk, goals, amounts, -inf, 0)
}

// cumulants computes [WalkCumulants]. It raises any result that rounding has put below lowerBound, and
// gives noWalkValue to a node that has no walk to the goal.
func cumulants[T Float, I, J Index](ctx context.Context, out []T, walk RandomWalk[T, I], goals Stack[J], amounts []Stack[T], lowerBound, noWalkValue float64) error {
	if err := check.Between("the number of amounts", len(amounts), 1, maxAmounts); err != nil {
		return err
	}
	operands := []operand{asResult("the result", out, perDistance)}
	return runWalks(ctx, walk, goals, amounts, nil, operands, func(_ *worker, walks *goalWalks, p *problem[T], row int) error {
		value, err := walks.Cumulant(walks.amounts)
		line := rowOf(p, out, p.index, row)
		for node := range line {
			line[node] = T(noWalkValue)
			if v := walks.number(int32(node)); v != storage.None {
				line[node] = T(max(value[v], lowerBound))
			}
		}
		return err
	})
}

// WalkCumulantsVJP is the transpose of [WalkCumulants] as a linear map of one amount, with up to three
// others fixed. With none, and a cotangent of 1, grad is how often a walk is expected to use each edge.
func WalkCumulantsVJP[T Float, I, J Index](ctx context.Context, grad []T, walk RandomWalk[T, I], goals Stack[J], cotangent Stack[T], others ...Stack[T]) error {
	if err := check.Between("the number of other amounts", len(others), 0, maxAmounts-1); err != nil {
		return err
	}
	operands := []operand{cotangent.as("cotangent", perDistance), asResult("grad", grad, perWeight)}
	return runWalks(ctx, walk, goals, others, grad, operands, func(w *worker, walks *goalWalks, p *problem[T], row int) error {
		given := scratch.Zeros[float64](walks.Mem, walks.Nodes)
		for node, c := range rowOf(p, cotangent.at(p.index), 0, row) {
			if v := walks.number(int32(node)); v != storage.None {
				given[v] = float64(c)
			}
		}
		use, err := walks.Transpose(walks.amounts, given)
		w.flows.Add(walks.arcs, use)
		return err
	})
}

// goalWalks is the Markov chain of the walks to one goal.
type goalWalks struct {
	*markov.Walks
	arcs    []storage.Arc          // the arc of each transition, which names its edge
	amounts [][]float64            // by transition
	number  func(node int32) int32 // a node's number in the chain, or storage.None if it has no walk to the goal
}

// A walkTask does one row of one problem, given the walks to its goal.
type walkTask[T Float] func(w *worker, walks *goalWalks, p *problem[T], row int) error

// runWalks checks a call, and does a walkTask for each row as [plan.run] does.
func runWalks[T Float, I, J Index](ctx context.Context, walk RandomWalk[T, I], goals Stack[J], amounts []Stack[T], grad []T, operands []operand, do walkTask[T]) error {
	plan, err := planWalks(walkDomain[T, I](walk), Query[T, J]{Sources: goals}, "amount", amounts, operands...)
	if err != nil {
		return err
	}
	plan.sourceRole = "goal"
	return plan.run(ctx, grad, func(w *worker, p *problem[T], row int) (err error) {
		var mem scratch.Arena
		defer mem.Release(&err)
		walks, err := p.graph.(*reversedGraph[T]).walksTo(ctx, &mem, w, p.sources[row])
		if err == nil {
			walks.amounts, walks.Enough = onArcs(&mem, p, walks.arcs, amounts), 10*softTolerance[T]()
			err = do(w, walks, p, row)
		}
		// The sum over these walks is at most 1, so any divergence is due to rounding.
		if soft.Unsolved(err) || errors.Is(err, soft.ErrDiverges) {
			return check.Invalid("the expected costs to node %d could not be found: the walks are too long. "+
				"Raise theta, and see that no cycle is free", p.sources[row])
		}
		return err
	})
}
