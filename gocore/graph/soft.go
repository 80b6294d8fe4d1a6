package graph

import (
	"cmp"
	"context"
	"errors"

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
	return runSoft[T, I](ctx, q, plan, nil, func(_ *worker, k *walks, p *problem[T], row int) error {
		readOut(rowOf(plan, dist, p.index, row), k, p.targets, k.dist, inf)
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
	return runSoft[T, I](ctx, q, plan, nil, func(_ *worker, k *walks, p *problem[T], row int) error {
		along := onLinks(k, p.space, tangents[0].at(p.index))
		if len(tangents) == 2 {
			// The second derivative is the first along −a·b/T, where a and b are the
			// changes in slack that the two tangents cause.
			other := onLinks(k, p.space, tangents[1].at(p.index))
			if err := cmp.Or(k.toSlack(ctx, along), k.toSlack(ctx, other)); err != nil {
				return err
			}
			for i := range along {
				along[i] *= -other[i] / k.temperature
			}
		}
		value, err := k.push(ctx, along)
		readOut(rowOf(plan, change, p.index, row), k, p.targets, value, 0)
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
	plan, err := q.plan(g, tangent, cotangent.extent("cotangent"))
	if err != nil {
		return err
	}
	if err := cmp.Or(
		check.Length("cotangent", cotangent.size(), plan.rows, plan.cols),
		check.Length("grad", len(grad), plan.batch, plan.weights),
	); err != nil {
		return err
	}
	return runSoft[T, I](ctx, q, plan, grad, func(w *worker, k *walks, p *problem[T], row int) error {
		value := scratch.Zeros[float64](k.mem, len(k.dist))
		given := rowOf(plan, cotangent.at(p.index), 0, row)
		for i, node := range columns(p.targets) {
			if v := k.number(node); v != nowhere {
				value[v] += float64(given[i])
			}
		}
		use := scratch.Zeros[float64](k.mem, len(k.links))
		if err := k.pull(ctx, use, value); err != nil {
			return err
		}
		if len(tangent) == 1 {
			// A link's use changes by −use·a/T as its slack changes by a. That change
			// reaches the link's tail as a cotangent; at its head, such changes cancel.
			slack := onLinks(k, p.space, tangent[0].at(p.index))
			if err := k.toSlack(ctx, slack); err != nil {
				return err
			}
			clear(value)
			for i, l := range k.links {
				use[i] *= -slack[i] / k.temperature
				value[l.tail] += use[i]
			}
			if err := k.pull(ctx, use, value); err != nil {
				return err
			}
		}
		w.emitUse(k.links, use)
		return nil
	})
}

func (q SoftQuery[T, I]) plan(g Domain[T], tangents []Stack[T], others ...extent) (*plan[T, I], error) {
	for _, t := range tangents {
		others = append(others, t.extent("tangent"))
	}
	p, err := newPlan(g, Query[T, I]{Sources: q.Sources, Targets: q.Targets, Ties: Paths}, append(others, q.Temperature.extent("temperature"))...)
	if err != nil {
		return nil, err
	}
	for _, t := range tangents {
		err = cmp.Or(err, check.Length("tangent", t.size(), p.weights))
	}
	p.effort, p.bothWays = 20, p.symmetric
	return p, cmp.Or(err, check.Length("temperature", q.Temperature.size(), 1))
}

// runSoft is plan.run for a task that needs the walks from its row's source.
func runSoft[T Float, I, J Index](ctx context.Context, q SoftQuery[T, J], plan *plan[T, J], grad []T, do func(*worker, *walks, *problem[T], int) error) error {
	for _, t := range q.Temperature.Data {
		if !(t > 0 && float64(t) < inf) {
			return check.Invalid("the temperature is %v, but must be positive and finite", t)
		}
	}
	return plan.run(ctx, grad, func(w *worker, p *problem[T], row int) (err error) {
		var mem scratch.Arena
		defer mem.Release(&err)
		k := newWalks[T](&mem, p.sources[row], float64(q.Temperature.at(p.index)[0]))
		if err = link(ctx, k, w, p.space.(*network[T, I]), p.goal.targets); err == nil {
			err = k.settle(ctx)
		}
		if err == nil {
			err = do(w, k, p, row)
		}
		switch {
		case errors.Is(err, errDiverges):
			return check.Invalid("the sum over the walks from node %d diverges at temperature %.7g. "+
				"Lower the temperature, and see that no cycle has zero weight", k.source, k.temperature)
		case unsolved(err):
			return check.Invalid("the sum over the walks from node %d could not be found at temperature %.7g: "+
				"the walks are too long, and may be endless. Lower the temperature", k.source, k.temperature)
		}
		return err
	})
}

func newWalks[T Float](mem *scratch.Arena, source int32, temperature float64) *walks {
	k := &walks{mem: mem, source: source, temperature: temperature, precision: 1e-14}
	if isSingle[T]() {
		k.precision = 1e-9
	}
	return k
}

// emitUse emits a flow for each link.
func (w *worker) emitUse(links []step, use []float64) {
	for lo := 0; lo < len(use); lo += flowBatch {
		flows := scratch.Grow(w.mem, w.flows, flowBatch)
		for i, amount := range use[lo:min(lo+flowBatch, len(use))] {
			flows = append(flows, flow{links[lo+i], amount})
		}
		w.emit(flows)
	}
}

// onLinks returns each link's entry of a tangent.
func onLinks[T Float](k *walks, g space[T], tangent []T) []float64 {
	change := scratch.Make[float64](k.mem, len(k.links))
	g.gather(change, k.links, tangent)
	return change
}

// readOut sets out to the value at each target.
func readOut[T Float](out []T, k *walks, targets []run, value []float64, unreached float64) {
	for i, node := range columns(targets) {
		out[i] = T(unreached)
		if v := k.number(node); v != nowhere {
			out[i] = T(value[v])
		}
	}
}
