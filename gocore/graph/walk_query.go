package graph

import (
	"context"
	"errors"
	"slices"

	"gophax/gocore/graph/internal/markov"
	"gophax/gocore/graph/internal/soft"
	"gophax/gocore/graph/internal/storage"
	"gophax/internal/check"
	"gophax/internal/scratch"
)

// A walkQuery asks about the totals along a walk of some amounts, each of which has a number for every edge.
// The result has a row for each goal and a column for each source. The edges are reversed to solve it, so the
// plan's sources are the goals, and its targets are the walk's sources.
type walkQuery[T Float, I, J Index] struct {
	walk    RandomWalk[T, I]
	goals   Stack[J]
	sources *Stack[J] // or nil, for every node
	amounts []Stack[T]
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

// An inversionTask computes the rows that it can, all by one selected inversion. The amounts are by transition.
type inversionTask[T Float] func(mem *scratch.Arena, w *worker, pairs *markov.Pairs, amounts [][]float64, p *problem[T]) error

// run checks a call, and does an inversionTask where that pays. It does a walkTask for each row that remains.
func (q walkQuery[T, I, J]) run(ctx context.Context, grad []T, operands []operand, invert inversionTask[T], do walkTask[T]) error {
	domain := walkDomain[T, I]{RandomWalk: q.walk, mayInvert: q.sources != nil && len(q.amounts) <= 1 && markov.MayPay(q.sources.size(), q.goals.size())}
	plan, err := planWalks(domain, Query[T, J]{Sources: q.goals, Targets: q.sources}, "amount", q.amounts, operands...)
	if err != nil {
		return err
	}
	domain.oneGoal = plan.batch*plan.rows == 1
	plan.domain = domain
	if plan.roles = [2]string{"goal", "source"}; domain.mayInvert {
		plan.bulk = func(mem *scratch.Arena, w *worker, p *problem[T]) error { return invert.run(ctx, mem, w, p, q.amounts) }
	}
	return plan.run(ctx, grad, func(w *worker, p *problem[T], row int) (err error) {
		var mem scratch.Arena
		defer mem.Release(&err)
		g := p.graph.(*reversedGraph[T])
		if domain.oneGoal {
			if err := g.factor(ctx, &mem, p.sources[row]); err != nil {
				return err
			}
		}
		walks, err := g.walksTo(ctx, &mem, w, p.sources[row])
		if err == nil {
			walks.amounts, walks.Enough = onArcs(&mem, p, walks.arcs, q.amounts), 10*softTolerance[T]()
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

// run does the task. If any goals are still pending, it then factors the graph for them.
func (do inversionTask[T]) run(ctx context.Context, mem *scratch.Arena, w *worker, p *problem[T], amounts []Stack[T]) error {
	fromOne := func(nodes []int32) []int32 {
		numbers := scratch.Make[int32](mem, len(nodes))
		for i, node := range nodes {
			numbers[i] = node + 1
		}
		return numbers
	}
	g := *p.graph.(*reversedGraph[T])
	pairs := markov.Pairs{
		Nodes: g.nodes + 1, Transitions: g.transitions, Weight: g.weight,
		Starts: fromOne(p.goal.Targets), Goals: fromOne(p.sources), Done: scratch.Zeros[bool](mem, p.rows),
	}
	err := do(mem, w, &pairs, onArcs(mem, p, g.arcs, amounts), p)
	if p.pending = slices.DeleteFunc(p.pending, func(row int32) bool { return pairs.Done[row] }); err != nil || len(p.pending) == 0 {
		return err
	}
	// Other problems may share the graph, so this one factors a copy.
	list := *g.EdgeList
	g.EdgeList, p.graph = &list, &g
	return g.factor(ctx, mem, storage.None)
}
