package graph

import (
	"cmp"
	"context"
	"errors"

	"gophax/gocore/graph/internal/soft"
	"gophax/gocore/graph/internal/storage"
	"gophax/internal/check"
	"gophax/internal/scratch"
)

// A SoftQuery asks for soft distances on a graph. At temperature T, that from s
// to v is −T log Σ exp(−cost / T), over the walks from s to v that never return
// to s. On an undirected graph that lists every edge in both directions, an edge
// and its mirror of equal weight count as one. The results are laid out as those of a [Query].
type SoftQuery[T Float, I Index] struct {
	Sources Stack[I]
	// Targets may be nil, for every node in order.
	Targets *Stack[I]
	// Temperature is one positive number.
	Temperature Stack[T]
}

// SoftDistances overwrites dist with soft distances. It fails if the sum over the
// walks to a target diverges, or cannot be found, and says which.
func SoftDistances[T Float, I, J Index](ctx context.Context, dist []T, g Graph[T, I], q SoftQuery[T, J]) error {
	plan, err := q.plan(g, nil)
	if err != nil {
		return err
	}
	if err := check.Length("dist", len(dist), plan.batch, plan.rows, plan.cols); err != nil {
		return err
	}
	return runSoft[T, I](ctx, q, plan, nil, func(_ *scratch.Arena, _ *worker, d *soft.Distances, p *problem[T], row int) error {
		readTargets(rowOf(plan, dist, p.index, row), d, p.targets, d.Dist, inf)
		return nil
	})
}

// SoftDistancesJVP overwrites change with the first derivative of [SoftDistances]
// along one tangent of the weights, or with the second along two.
func SoftDistancesJVP[T Float, I, J Index](ctx context.Context, change []T, g Graph[T, I], q SoftQuery[T, J], tangents ...Stack[T]) error {
	if len(tangents) < 1 || len(tangents) > 2 {
		return check.Invalid("there are %d tangents, but must be one or two", len(tangents))
	}
	plan, err := q.plan(g, tangents)
	if err != nil {
		return err
	}
	if err := check.Length("change", len(change), plan.batch, plan.rows, plan.cols); err != nil {
		return err
	}
	return runSoft[T, I](ctx, q, plan, nil, func(mem *scratch.Arena, _ *worker, d *soft.Distances, p *problem[T], row int) error {
		value, err := d.JVP(ctx, onArcs(mem, p, d.Arcs, tangents))
		if err == nil {
			readTargets(rowOf(plan, change, p.index, row), d, p.targets, value, 0)
		}
		return err
	})
}

// SoftDistancesVJP overwrites grad with the gradient, by the weights, of the sum
// of cotangent times soft distance. For a cotangent of 1, it is how often a walk
// is expected to use each edge. Given a tangent, it is that gradient's derivative
// along the tangent.
func SoftDistancesVJP[T Float, I, J Index](ctx context.Context, grad []T, g Graph[T, I], q SoftQuery[T, J], cotangent Stack[T], tangent ...Stack[T]) error {
	if len(tangent) > 1 {
		return check.Invalid("there are %d tangents, but must be one or none", len(tangent))
	}
	plan, err := q.plan(g, tangent, cotangent.sizeAs("cotangent"))
	if err != nil {
		return err
	}
	if err := cmp.Or(
		check.Length("cotangent", cotangent.size(), plan.rows, plan.cols),
		check.Length("grad", len(grad), plan.batch, plan.weights),
	); err != nil {
		return err
	}
	return runSoft[T, I](ctx, q, plan, grad, func(mem *scratch.Arena, w *worker, d *soft.Distances, p *problem[T], row int) error {
		value := scratch.Zeros[float64](mem, len(d.Dist))
		given := rowOf(plan, cotangent.at(p.index), 0, row)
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

func (q SoftQuery[T, I]) plan(g Domain[T], tangents []Stack[T], others ...stackSize) (*plan[T, I], error) {
	// Like the rule Paths, soft distances count walks, so a mirrored edge must count once.
	query := Query[T, I]{Sources: q.Sources, Targets: q.Targets, Ties: Paths}
	p, err := planWalks(g, query, "tangent", tangents, append(others, q.Temperature.sizeAs("temperature")))
	return p, cmp.Or(err, check.Length("temperature", q.Temperature.size(), 1))
}

// planWalks is newPlan for a sum over walks. It also checks some arguments that have a number for each edge.
func planWalks[T Float, I Index](domain Domain[T], q Query[T, I], name string, byEdge []Stack[T], others []stackSize) (*plan[T, I], error) {
	for _, s := range byEdge {
		others = append(others, s.sizeAs(name))
	}
	p, err := newPlan(domain, q, others...)
	if err != nil {
		return nil, err
	}
	for _, s := range byEdge {
		err = cmp.Or(err, check.Length(name, s.size(), p.weights))
	}
	p.rowCost, p.reusesEdges = 20, p.Symmetric
	return p, err
}

// A softTask does one row of one problem, given the soft distances from its source.
type softTask[T Float] func(mem *scratch.Arena, w *worker, d *soft.Distances, p *problem[T], row int) error

// runSoft is [plan.run] for a softTask.
func runSoft[T Float, I, J Index](ctx context.Context, q SoftQuery[T, J], plan *plan[T, J], grad []T, do softTask[T]) error {
	for _, t := range q.Temperature.Data {
		if !(t > 0 && float64(t) < inf) {
			return check.Invalid("the temperature is %v, but must be positive and finite", t)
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
	if _, single := any(T(0)).(float32); single {
		return 1e-9
	}
	return 1e-14
}

// onArcs returns each arc's entry of some arguments that have a number for each edge.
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
