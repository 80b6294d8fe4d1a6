package graph

import (
	"context"

	"gophax/gocore/graph/internal/markov"
	"gophax/gocore/graph/internal/soft"
	"gophax/gocore/graph/internal/storage"
	"gophax/internal/check"
	"gophax/internal/scratch"
)

// A walkDomain is a [RandomWalk] as a [Domain]. It is a type of its own so that callers cannot search it.
type walkDomain[T Float, I Index] struct {
	RandomWalk[T, I]
	mayInvert bool // an [inversionTask] may do every row, so [reversedGraph.factor] is put off
	oneGoal   bool // the call has one problem and one goal, so [reversedGraph.factor] is put off until that is read
}

// A reversedGraph has the edges of a random walk reversed, so that a goal becomes a source. Their weights
// are θ · cost − log(probability), in float64: at a small θ, float32 would round the costs away.
type reversedGraph[T Float] struct {
	*storage.EdgeList[float64, int32]
	nodes       int
	arcs        []storage.Arc       // of the edges that are not padding
	transitions []markov.Transition // by arc; they number the nodes from 1, as package markov reserves 0
	weight      []float64           // by arc: the probability, times exp(−θ · cost)
	fundamental *markov.Fundamental // or nil
}

// factor loads the graph and factors its fundamental matrix, to prepare for [reversedGraph.walksTo]. onlyGoal is
// storage.None, or the one goal that the factors must serve.
func (g *reversedGraph[T]) factor(ctx context.Context, mem *scratch.Arena, onlyGoal int32) (err error) {
	adjacency, err := storage.NewAdjacency(ctx, mem, g.Ends, g.nodes, false)
	if err == nil {
		err = g.Load(ctx, mem, adjacency)
	}
	if err == nil {
		cost := scratch.Make[float64](mem, len(g.arcs))
		for i, a := range g.arcs {
			cost[i] = g.Weights[a.Edge]
		}
		g.fundamental, err = markov.NewFundamental(ctx, mem, g.nodes+1, g.transitions, cost, g.weight, onlyGoal+1, g.nodes+1)
	}
	return err
}

// Gather replaces the embedded list's method, which takes float64 and not T. It reads nothing of the graph.
func (g *reversedGraph[T]) Gather(change []float64, arcs []storage.Arc, tangent []T) {
	(&storage.EdgeList[T, int32]{}).Gather(change, arcs, tangent)
}

// walksTo returns the walks to a goal, from the factors that all goals share. If those cannot give them
// accurately, it instead finds the soft distances to this goal.
func (g *reversedGraph[T]) walksTo(ctx context.Context, mem *scratch.Arena, w *worker, goal int32) (*goalWalks, error) {
	if g.fundamental != nil {
		walks, sums, err := g.fundamental.WalksTo(ctx, mem, goal+1)
		if err != nil {
			return nil, err
		}
		if walks != nil {
			return &goalWalks{Walks: walks, arcs: g.arcs, number: func(node int32) int32 {
				if sums[node+1] == 0 {
					return storage.None
				}
				return node + 1
			}}, nil
		}
	}
	d, err := soft.Solve(ctx, mem, w.Search, g.EdgeList, goal, nil, 1, softTolerance[T]())
	if err != nil {
		return nil, err
	}
	return &goalWalks{Walks: d.Chain.Walks(ctx, 1e-14), arcs: d.Arcs, number: d.Number}, nil
}

func (d walkDomain[T, I]) layout() (layout, error) {
	l, err := Graph[T, I]{Nodes: d.Nodes, Edges: d.Edges, Weights: d.Costs}.layout()
	l.stacks = append(l.stacks, d.Affinities.as("affinities", perWeight), d.Theta.as("theta", single))
	return l, err
}

func (d walkDomain[T, I]) loader(ctx context.Context, _ *scratch.Arena, _ bool) (loader[T], error) {
	return func(mem *scratch.Arena, b int) (_ storage.Weighted[T], err error) {
		g := &reversedGraph[T]{nodes: d.Nodes}
		if g.arcs, err = d.reversedArcs(mem, b); err != nil {
			return nil, err
		}
		g.EdgeList = d.edgeList(mem, b, g.arcs)
		g.transitions, g.weight = scratch.Make[markov.Transition](mem, len(g.arcs)), soft.Padded(mem, len(g.arcs))
		for i, a := range g.arcs {
			g.transitions[i], g.weight[i] = markov.Transition{Tail: a.Tail + 1, Head: a.Head + 1}, g.Weights[a.Edge]
		}
		soft.Exp(g.weight, -1)
		if !d.mayInvert && !d.oneGoal {
			err = g.factor(ctx, mem, storage.None)
		}
		return g, err
	}, nil
}

// reversedArcs checks problem b, and returns the reverse of each edge that is not padding.
func (d walkDomain[T, I]) reversedArcs(mem *scratch.Arena, b int) ([]storage.Arc, error) {
	if theta := d.Theta.at(b)[0]; !(theta >= 0 && float64(theta) < inf) {
		return nil, check.Invalid("theta is %v, but must be finite and at least 0", theta)
	}
	ends, affinities := d.Edges.at(b), d.Affinities.at(b)
	arcs := scratch.Make[storage.Arc](mem, len(affinities))[:0]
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
			arcs = append(arcs, storage.Arc{Tail: int32(head), Head: int32(tail), Edge: int32(e)})
		}
	}
	return arcs, nil
}

// edgeList returns the ends and the weights of a [reversedGraph].
func (d walkDomain[T, I]) edgeList(mem *scratch.Arena, b int, arcs []storage.Arc) *storage.EdgeList[float64, int32] {
	costs, affinities, theta := d.Costs.at(b), d.Affinities.at(b), float64(d.Theta.at(b)[0])
	g := &storage.EdgeList[float64, int32]{Ends: scratch.Make[int32](mem, 2*len(costs)), Weights: scratch.Make[float64](mem, len(costs))}
	storage.Fill(g.Ends, storage.None)
	storage.Fill(g.Weights, inf)
	// A node's affinities are summed in units of the largest, so that the sum cannot overflow.
	largest, sum := scratch.Zeros[float64](mem, d.Nodes), scratch.Zeros[float64](mem, d.Nodes)
	for _, a := range arcs {
		largest[a.Head] = max(largest[a.Head], float64(affinities[a.Edge]))
	}
	for _, a := range arcs {
		sum[a.Head] += float64(affinities[a.Edge]) / largest[a.Head]
	}
	logs := soft.Padded(mem, len(arcs))
	for i, a := range arcs {
		logs[i] = float64(affinities[a.Edge]) / largest[a.Head] / sum[a.Head]
	}
	soft.Log(logs)
	for i, a := range arcs {
		e := int(a.Edge)
		g.Ends[2*e], g.Ends[2*e+1] = a.Tail, a.Head
		g.Weights[e] = theta*float64(costs[e]) - logs[i]
	}
	return g
}
