package graph

import (
	"context"
	"errors"
	"slices"

	"gophax/gocore/graph/internal/soft"
	"gophax/gocore/graph/internal/storage"
	"gophax/internal/check"
	"gophax/internal/scratch"
)

// A SoftQuery asks for soft distances on a graph. At temperature T, the soft distance from s to v is −T
// log Σ exp(−cost / T), over the walks from s to v that never return to s. On an undirected graph that
// lists every edge in both directions, an edge and its mirror of equal weight count as one. The results
// are laid out as those of a [Query].
type SoftQuery[T Float, I Index] struct {
	Sources Stack[I]
	// Targets may be nil, for every node in order.
	Targets *Stack[I]
	// Temperature is one positive number.
	Temperature Stack[T]
}

// SoftDistances overwrites dist with soft distances. It fails if the sum over the
// walks to a target diverges, or cannot be found. The error names the source, and says which of the two happened.
func SoftDistances[T Float, I, J Index](ctx context.Context, dist []T, g Graph[T, I], q SoftQuery[T, J]) error {
	return runSoft(ctx, g, q, dist, nil, nil, []operand{asResult("dist", dist, perDistance)}, func(_ *scratch.Arena, _ *worker, d *soft.Distances, p *problem[T], row int) error {
		readTargets(rowOf(p, dist, p.index, row), d, p.targets, d.Dist, inf)
		return nil
	})
}

// SoftDistancesJVP overwrites change with the first derivative of [SoftDistances]
// along one tangent of the weights, or with the second along two.
func SoftDistancesJVP[T Float, I, J Index](ctx context.Context, change []T, g Graph[T, I], q SoftQuery[T, J], tangents ...Stack[T]) error {
	if len(tangents) < 1 || len(tangents) > 2 {
		return check.Invalid("there are %d tangents, but must be one or two", len(tangents))
	}
	return runSoft(ctx, g, q, nil, tangents, nil, []operand{asResult("change", change, perDistance)}, func(mem *scratch.Arena, _ *worker, d *soft.Distances, p *problem[T], row int) error {
		value, err := d.JVP(ctx, onArcs(mem, p, d.Arcs, tangents))
		if err == nil {
			readTargets(rowOf(p, change, p.index, row), d, p.targets, value, 0)
		}
		return err
	})
}

// SoftDistancesVJP overwrites grad with the gradient of Σ cotangent · soft distance with respect to the
// weights. For a cotangent of 1, it is how often a walk is expected to use each edge. Given a tangent,
// it is that gradient's derivative along the tangent.
func SoftDistancesVJP[T Float, I, J Index](ctx context.Context, grad []T, g Graph[T, I], q SoftQuery[T, J], cotangent Stack[T], tangent ...Stack[T]) error {
	if len(tangent) > 1 {
		return check.Invalid("there are %d tangents, but must be one or none", len(tangent))
	}
	operands := []operand{cotangent.as("cotangent", perDistance), asResult("grad", grad, perWeight)}
	return runSoft(ctx, g, q, nil, tangent, grad, operands, func(mem *scratch.Arena, w *worker, d *soft.Distances, p *problem[T], row int) error {
		value := scratch.Zeros[float64](mem, len(d.Dist))
		given := rowOf(p, cotangent.at(p.index), 0, row)
		for i, node := range columns(p.targets) {
			if v := d.Number(node); v != storage.None {
				value[v] += float64(given[i])
			}
		}
		use, err := d.VJP(ctx, value, onArcs(mem, p, d.Arcs, tangent))
		w.flows.Add(d.Arcs, use)
		return err
	})
}

// planWalks is newPlan for a sum over walks. It also checks the stacks in byEdge, which must have a number
// for each edge. Errors refer to them by the given name.
func planWalks[T Float, I Index](domain Domain[T], q Query[T, I], name string, byEdge []Stack[T], others ...operand) (*plan[T, I], error) {
	for _, s := range byEdge {
		others = append(others, s.as(name, perWeight))
	}
	p, err := newPlan(domain, q, others...)
	if err == nil {
		p.rowCost, p.reusesEdges = 80, p.Symmetric
	}
	return p, err
}

// A softTask does one row of one problem, given the soft distances from its source.
type softTask[T Float] func(mem *scratch.Arena, w *worker, d *soft.Distances, p *problem[T], row int) error

// runSoft checks a call, and does a softTask for each row as [plan.run] does. If dist is not nil, it first writes
// there the rows that one factorisation can give.
func runSoft[T Float, I, J Index](ctx context.Context, g Graph[T, I], q SoftQuery[T, J], dist []T, tangents []Stack[T], grad []T, operands []operand, do softTask[T]) error {
	// Soft distances have no ties. Paths makes the plan look for mirrors, so that an edge listed both ways counts once.
	query := Query[T, J]{Sources: q.Sources, Targets: q.Targets, Ties: Paths}
	plan, err := planWalks(g, query, "tangent", tangents, append(operands, q.Temperature.as("temperature", single))...)
	if err != nil {
		return err
	}
	for _, t := range q.Temperature.Data {
		if !(t > 0 && float64(t) < inf) {
			return check.Invalid("the temperature is %v, but must be positive and finite", t)
		}
	}
	if dist != nil && soft.SharingMayPay(plan.Nodes, plan.rows) {
		plan.bulk = func(mem *scratch.Arena, w *worker, p *problem[T]) error {
			done, temperature := scratch.Zeros[bool](mem, p.rows), float64(q.Temperature.at(p.index)[0])
			err := soft.SolveTogether(ctx, w.Search, p.graph.(*storage.EdgeList[T, I]), p.sources, temperature, func(row int, found []float64) {
				done[row] = true
				readDistances(rowOf(p, dist, p.index, row), found, p.targets, T(inf))
			})
			p.pending = slices.DeleteFunc(p.pending, func(row int32) bool { return done[row] })
			return err
		}
	}
	return plan.run(ctx, grad, func(w *worker, p *problem[T], row int) (err error) {
		var mem scratch.Arena
		defer mem.Release(&err)
		source, temperature := p.sources[row], float64(q.Temperature.at(p.index)[0])
		d, err := soft.Solve(ctx, &mem, w.Search, p.graph.(*storage.EdgeList[T, I]), source, p.goal.Targets, temperature, softTolerance[T]())
		if err == nil {
			err = do(&mem, w, d, p, row)
		}
		switch {
		case errors.Is(err, soft.ErrDiverges):
			return check.Invalid("the sum over the walks from node %d diverges at temperature %.7g. "+
				"Lower the temperature, and see that no cycle has zero weight", source, temperature)
		case soft.Unsolved(err):
			return check.Invalid("the sum over the walks from node %d could not be found at temperature %.7g: "+
				"the walks are too long, and may be endless. Lower the temperature", source, temperature)
		}
		return err
	})
}

// softTolerance is the relative error to which soft distances of type T are found.
func softTolerance[T Float]() float64 {
	if _, isSingle := any(T(0)).(float32); isSingle {
		return 1e-9
	}
	return 1e-14
}

// onArcs takes some arrays that are indexed by edge, and returns them indexed by arc.
func onArcs[T Float](mem *scratch.Arena, p *problem[T], arcs []storage.Arc, byEdge []Stack[T]) [][]float64 {
	byArc := make([][]float64, len(byEdge))
	for i, s := range byEdge {
		byArc[i] = scratch.Make[float64](mem, len(arcs))
		p.graph.Gather(byArc[i], arcs, s.at(p.index))
	}
	return byArc
}

// readTargets sets out to the value at each target.
func readTargets[T Float](out []T, d *soft.Distances, targets []storage.NodeRange, value []float64, unreached float64) {
	for i, node := range columns(targets) {
		out[i] = T(unreached)
		if v := d.Number(node); v != storage.None {
			out[i] = T(value[v])
		}
	}
}
