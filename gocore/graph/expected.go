package graph

import (
	"cmp"
	"context"
	"errors"
	"math"

	"gophax/gocore/graph/internal/markov"
	"gophax/internal/check"
	"gophax/internal/scratch"
)

// A RandomWalk draws randomized shortest paths. Left alone, it would leave each node by an edge
// in proportion to its affinity. Of its walks that stop when they first reach a goal, it draws
// each in proportion to that chance times exp(−Theta · cost).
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

// mostAmounts bounds the order of a cumulant, each of which doubles its work and memory.
const mostAmounts = 4

// ExpectedCosts overwrites costs with a row for each goal, which holds the mean cost of the walk
// to it from each node, or +Inf where there is none.
func ExpectedCosts[T Float, I, J Index](ctx context.Context, costs []T, walk RandomWalk[T, I], goals Stack[J]) error {
	return cumulants(ctx, costs, walk, goals, []Stack[T]{walk.Costs}, 0, inf)
}

// WalkCumulants is [ExpectedCosts] in general. Each of one to four amounts has a number for each
// edge, and so a total along a walk. The result is the joint cumulant of those totals: a mean for
// one amount, and a covariance for two. It is 0 where there is no walk.
//
// These are also the derivatives. If each edge's Theta · cost − log(chance) changes by an amount,
// then a cumulant changes by minus the cumulant that has that amount too.
func WalkCumulants[T Float, I, J Index](ctx context.Context, out []T, walk RandomWalk[T, I], goals Stack[J], amounts ...Stack[T]) error {
	return cumulants(ctx, out, walk, goals, amounts, -inf, 0)
}

// cumulants keeps the results from rounding to less than the least that they can be.
func cumulants[T Float, I, J Index](ctx context.Context, out []T, walk RandomWalk[T, I], goals Stack[J], amounts []Stack[T], least, unreached float64) error {
	plan, err := planWalks(walk, goals, amounts)
	if err != nil {
		return err
	}
	if err := cmp.Or(
		check.Between("the number of amounts", len(amounts), 1, mostAmounts),
		check.Length("the result", len(out), plan.batch, plan.rows, plan.cols),
	); err != nil {
		return err
	}
	return runWalks(ctx, plan, nil, amounts, func(_ *worker, k *goalWalks, p *problem[T], row int) error {
		value, err := k.Cumulant(k.amounts)
		line := rowOf(plan, out, p.index, row)
		for node := range line {
			line[node] = T(unreached)
			if v := k.number(int32(node)); v != nowhere {
				line[node] = T(max(value[v], least))
			}
		}
		return err
	})
}

// WalkCumulantsVJP is the transpose of [WalkCumulants] in one amount, given up to three others.
// With none, and a cotangent of 1, grad is how often a walk is expected to use each edge.
func WalkCumulantsVJP[T Float, I, J Index](ctx context.Context, grad []T, walk RandomWalk[T, I], goals Stack[J], cotangent Stack[T], others ...Stack[T]) error {
	plan, err := planWalks(walk, goals, others, cotangent.extent("cotangent"))
	if err != nil {
		return err
	}
	if err := cmp.Or(
		check.Between("the number of other amounts", len(others), 0, mostAmounts-1),
		check.Length("cotangent", cotangent.size(), plan.rows, plan.cols),
		check.Length("grad", len(grad), plan.batch, plan.weights),
	); err != nil {
		return err
	}
	return runWalks(ctx, plan, grad, others, func(w *worker, k *goalWalks, p *problem[T], row int) error {
		given := scratch.Zeros[float64](k.Mem, k.Nodes)
		for node, c := range rowOf(plan, cotangent.at(p.index), 0, row) {
			if v := k.number(int32(node)); v != nowhere {
				given[v] = float64(c)
			}
		}
		use, err := k.Transpose(k.amounts, given)
		w.emitUse(k.steps, use)
		return err
	})
}

func planWalks[T Float, I, J Index](walk RandomWalk[T, I], goals Stack[J], amounts []Stack[T], others ...extent) (*plan[T, J], error) {
	for _, a := range amounts {
		others = append(others, a.extent("amount"))
	}
	p, err := newPlan(walkDomain[T, I](walk), Query[T, J]{Sources: goals}, others...)
	if err != nil {
		return nil, err
	}
	for _, a := range amounts {
		err = cmp.Or(err, check.Length("amount", a.size(), p.weights))
	}
	p.effort, p.role = 20, "goal"
	return p, err
}

// goalWalks is the walks to one goal.
type goalWalks struct {
	*markov.Walks
	steps   []step // by link, for their edges
	amounts [][]float64
	number  func(node int32) int32 // in the chain, or nowhere if the node has no walk
}

// runWalks is plan.run for a task that needs the walks to its row's goal.
func runWalks[T Float, J Index](ctx context.Context, plan *plan[T, J], grad []T, amounts []Stack[T], do func(*worker, *goalWalks, *problem[T], int) error) error {
	return plan.run(ctx, grad, func(w *worker, p *problem[T], row int) (err error) {
		var mem scratch.Arena
		defer mem.Release(&err)
		k, err := p.space.(*walkSpace[T]).walksTo(ctx, &mem, w, p.sources[row])
		if err == nil {
			for _, a := range amounts {
				k.amounts = append(k.amounts, scratch.Make[float64](&mem, len(k.steps)))
				p.space.gather(k.amounts[len(k.amounts)-1], k.steps, a.at(p.index))
			}
			err = do(w, k, p, row)
		}
		// The sum over these walks is at most 1, so it can only seem to diverge.
		if unsolved(err) || errors.Is(err, errDiverges) {
			return check.Invalid("the expected costs to node %d could not be found: the walks are too long. "+
				"Raise theta, and see that no cycle is free", p.sources[row])
		}
		return err
	})
}

// A walkDomain is a [RandomWalk] as a [Domain], which it is to no caller.
type walkDomain[T Float, I Index] RandomWalk[T, I]

// A walkSpace has the edges of a walk reversed, so that a goal is a source. Their weights are
// θ · cost − log(chance), in float64: at a small θ, float32 would round the costs away.
type walkSpace[T Float] struct {
	*network[float64, int32]
	steps []step        // of the edges that are there
	goals *markov.Goals // whose nodes are numbered from 1; or nil
}

func (g *walkSpace[T]) gather(change []float64, steps []step, tangent []T) {
	for i, s := range steps {
		change[i] = float64(tangent[s.edge])
	}
}

// walksTo uses the factors that all goals share. Where sums underflow, or walks are too long
// for that, it finds the soft distances to this goal alone.
func (g *walkSpace[T]) walksTo(ctx context.Context, mem *scratch.Arena, w *worker, goal int32) (*goalWalks, error) {
	if g.goals != nil {
		if walks, sums := g.goals.To(mem, goal+1); walks != nil {
			return &goalWalks{Walks: walks, steps: g.steps, number: func(node int32) int32 {
				if sums[node+1] == 0 {
					return nowhere
				}
				return node + 1
			}}, nil
		}
	}
	k := newWalks[T](mem, goal, 1)
	if err := link(ctx, k, w, g.network, nil); err != nil {
		return nil, err
	}
	err := k.settle(ctx)
	return &goalWalks{Walks: k.chain.Walks(ctx, 1e-14), steps: k.links, number: k.number}, err
}

func (d walkDomain[T, I]) layout() (layout, error) {
	l, err := Graph[T, I]{Nodes: d.Nodes, Edges: d.Edges, Weights: d.Costs}.layout()
	l.stacks = append(l.stacks, d.Affinities.extent("affinities"), d.Theta.extent("theta"))
	return l, cmp.Or(err, check.Length("affinities", d.Affinities.size(), l.weights), check.Length("theta", d.Theta.size(), 1))
}

func (d walkDomain[T, I]) loader(ctx context.Context, _ *scratch.Arena, _ bool) (loader[T], error) {
	return func(mem *scratch.Arena, b int) (_ space[T], err error) {
		g := new(walkSpace[T])
		if g.steps, err = d.present(mem, b); err != nil {
			return nil, err
		}
		g.network = d.reversed(mem, b, g.steps)
		if g.adjacency, err = sortArcs(ctx, mem, g.ends, d.Nodes, false); err != nil {
			return nil, err
		}
		if err := g.weigh(ctx, mem); err != nil {
			return nil, err
		}
		links, weight := scratch.Make[markov.Link](mem, len(g.steps)), scratch.Make[float64](mem, len(g.steps))
		for i, s := range g.steps {
			links[i], weight[i] = markov.Link{Tail: s.tail + 1, Head: s.head + 1}, math.Exp(-g.weights[s.edge])
		}
		g.goals, err = markov.NewGoals(ctx, mem, d.Nodes+1, links, weight)
		return g, err
	}, nil
}

// present checks problem b, and returns the edges that are there, reversed.
func (d walkDomain[T, I]) present(mem *scratch.Arena, b int) ([]step, error) {
	if theta := d.Theta.at(b)[0]; !(theta >= 0 && float64(theta) < inf) {
		return nil, check.Invalid("theta is %v, but must be finite and at least 0", theta)
	}
	ends, affinities := d.Edges.at(b), d.Affinities.at(b)
	steps := scratch.Make[step](mem, len(affinities))[:0]
	for e, cost := range d.Costs.at(b) {
		tail, head, affinity := ends[2*e], ends[2*e+1], affinities[e]
		switch {
		case affinity == 0 || float64(cost) == inf:
		case !(cost >= 0 && affinity > 0 && float64(affinity) < inf):
			return nil, check.Invalid("edge %d, from node %d to node %d, has the cost %v and the affinity %v, "+
				"but both must be finite and at least 0. Use an affinity of 0 for an edge that is absent", e, tail, head, cost, affinity)
		case max(uint(tail), uint(head)) >= uint(d.Nodes):
			return nil, check.OutOfRange("edge %d, from node %d to node %d, is out of range for %d nodes. "+
				"If it is padding, give it the affinity 0", e, tail, head, d.Nodes)
		default:
			steps = append(steps, step{int32(head), int32(tail), int32(e)})
		}
	}
	return steps, nil
}

// reversed returns the ends and the weights of a [walkSpace].
func (d walkDomain[T, I]) reversed(mem *scratch.Arena, b int, steps []step) *network[float64, int32] {
	costs, affinities, theta := d.Costs.at(b), d.Affinities.at(b), float64(d.Theta.at(b)[0])
	g := &network[float64, int32]{ends: scratch.Make[int32](mem, 2*len(costs)), weights: scratch.Make[float64](mem, len(costs))}
	fill(g.ends, nowhere)
	fill(g.weights, inf)
	// In units of a node's largest affinity, their sum cannot overflow.
	unit, sum := scratch.Zeros[float64](mem, d.Nodes), scratch.Zeros[float64](mem, d.Nodes)
	for _, s := range steps {
		unit[s.head] = max(unit[s.head], float64(affinities[s.edge]))
	}
	for _, s := range steps {
		sum[s.head] += float64(affinities[s.edge]) / unit[s.head]
	}
	for _, s := range steps {
		e := int(s.edge)
		g.ends[2*e], g.ends[2*e+1] = s.tail, s.head
		g.weights[e] = theta*float64(costs[e]) - math.Log(float64(affinities[e])/unit[s.head]/sum[s.head])
	}
	return g
}
