package graph

import (
	"cmp"
	"context"
	"fmt"

	"gophax/internal/check"
	"gophax/internal/scratch"
)

// Distances overwrites dist with the length of a shortest path from each source
// to each target, or +Inf where there is none. It fails if a source reaches a cycle
// that is negative by more than the rounding of its weights.
func Distances[T Float, I Index](ctx context.Context, dist []T, domain Domain[T], q Query[T, I]) error {
	plan, err := newPlan(domain, q)
	if err != nil {
		return err
	}
	if err := check.Length("dist", len(dist), plan.batch, plan.rows, plan.cols); err != nil {
		return err
	}
	if len(q.Trail.Data) > 0 && q.Trail.shared() && plan.batch > 1 {
		return check.Invalid("%d problems cannot all write one trail", plan.batch)
	}
	plan.anyOrder = len(q.Trail.Data) == 0
	return plan.run(ctx, nil, func(w *worker, p *problem[T], row int) error {
		trail := p.trail(row)
		if err := explore(ctx, w, p, row, len(trail) > 0 && float64(p.limit) == inf); err != nil {
			return err
		}
		readDistances(rowOf(plan, dist, p.index, row), w.dist, p.targetsOf(row), p.limit)
		if len(trail) == 0 {
			return nil
		}
		if p.paired {
			for other := range columns(p.targetsOf(row)) {
				fill(p.trail(other), -1)
			}
		}
		if w.tree.valid && w.widespread() {
			return w.saveTree(ctx, trail)
		}
		w.save(trail, p.places)
		return nil
	})
}

func readDistances[T Float](out []T, dist []float64, targets []run, limit T) {
	for _, r := range targets {
		line := out[r.column:][:r.size()]
		for i, d := range dist[r.first:][:len(line)] {
			if line[i] = T(d); T(d) > limit {
				line[i] = T(inf)
			}
		}
	}
}

// DistancesFrom is [Distances] from some sources to every place, with a row for each source.
func DistancesFrom[T Float, I Index](ctx context.Context, dist []T, domain Domain[T], sources []I) error {
	return Distances(ctx, dist, domain, Query[T, I]{Sources: One(sources)})
}

// DistancesJVP overwrites change with the derivative of [Distances] along a
// tangent, which has an entry for each weight or cost. An infinite distance has
// the derivative 0.
//
// A step is tight if it joins two distances to a relative 1e-12, and q.Ties shares
// the derivative among tight steps. Where they form cycles, only those that lead
// to more hops from the source count.
func DistancesJVP[T Float, I Index](ctx context.Context, change []T, domain Domain[T], q Query[T, I], tangent Stack[T]) error {
	plan, err := newPlan(domain, q, tangent.extent("tangent"))
	if err != nil {
		return err
	}
	if err := cmp.Or(
		check.Length("tangent", tangent.size(), plan.weights),
		check.Length("change", len(change), plan.batch, plan.rows, plan.cols),
	); err != nil {
		return err
	}
	plan.followTrails()
	return plan.run(ctx, nil, func(w *worker, p *problem[T], row int) error {
		if err := trace(ctx, w, p, row, q.Ties); err != nil {
			return err
		}
		w.change = resize(w.mem, w.change, len(w.dag.steps))
		p.space.gather(w.change, w.dag.steps, tangent.at(p.index))
		w.dag.push(w.change)
		out := rowOf(plan, change, p.index, row)
		for i, node := range columns(p.targetsOf(row)) {
			if out[i] = 0; w.dag.blind || p.within(w.dist[node]) {
				out[i] = T(w.dag.value[node])
			}
		}
		return nil
	})
}

// DistancesVJP is the transpose of [DistancesJVP]. It overwrites grad with the
// gradient, by each weight or cost, of the sum of cotangent times distance. It
// ignores the cotangent of an infinite distance, even if that is NaN.
func DistancesVJP[T Float, I Index](ctx context.Context, grad []T, domain Domain[T], q Query[T, I], cotangent Stack[T]) error {
	plan, err := newPlan(domain, q, cotangent.extent("cotangent"))
	if err != nil {
		return err
	}
	if err := cmp.Or(
		check.Length("cotangent", cotangent.size(), plan.rows, plan.cols),
		check.Length("grad", len(grad), plan.batch, plan.weights),
	); err != nil {
		return err
	}
	plan.followTrails()
	return plan.run(ctx, grad, func(w *worker, p *problem[T], row int) error {
		return send(ctx, w, p, row, q.Ties, rowOf(plan, cotangent.at(p.index), 0, row))
	})
}

// Assign sends a demand from each source to each target along shortest paths. It
// overwrites flows with the load on each edge, which is what [DistancesVJP] gives for
// that cotangent, and dist with the [Distances], in one search for each source.
//
// Demand between places that no path joins is an error, unless q.DropUnreachable is set.
// Under a finite q.Limit, demand beyond it is always dropped.
func Assign[T Float, I Index](ctx context.Context, flows, dist []T, domain Domain[T], q Query[T, I], demand Stack[T]) error {
	q.Trail = Stack[int32]{}
	plan, err := newPlan(domain, q, demand.extent("demand"))
	if err != nil {
		return err
	}
	if err := cmp.Or(
		check.Length("demand", demand.size(), plan.rows, plan.cols),
		check.Length("flows", len(flows), plan.batch, plan.weights),
		check.Length("dist", len(dist), plan.batch, plan.rows, plan.cols),
	); err != nil {
		return err
	}
	return plan.run(ctx, flows, func(w *worker, p *problem[T], row int) error {
		amounts := rowOf(plan, demand.at(p.index), 0, row)
		if err := send(ctx, w, p, row, q.Ties, amounts); err != nil {
			return err
		}
		readDistances(rowOf(plan, dist, p.index, row), w.dist, p.targetsOf(row), p.limit)
		if q.DropUnreachable || float64(p.limit) < inf {
			return nil
		}
		for i, node := range columns(p.targetsOf(row)) {
			if w.dist[node] == inf && amounts[i] != 0 {
				from := "any source"
				if !p.nearest {
					from = fmt.Sprintf("source %d (%s)", max(row, i*oneIf(p.paired)), plan.describe(p.sources[row]))
				}
				return check.Invalid("no path leads from %s to target %d (%s), so their demand of %v is unreachable. "+
					`Set that demand to 0, or pass unreachable="drop" to leave it out`, from, i, plan.describe(node), amounts[i])
			}
		}
		return nil
	})
}

// send emits the flows that carry an amount to each target of one row.
func send[T Float](ctx context.Context, w *worker, p *problem[T], row int, ties Ties, amounts []T) error {
	if err := traceLazily(ctx, w, p, row, ties); err != nil {
		return err
	}
	w.dag.clearValues()
	for _, r := range p.targetsOf(row) {
		value := w.dag.value[r.first:r.end]
		for i, amount := range amounts[r.column:][:len(value)] {
			if w.dag.blind || p.within(w.dist[int(r.first)+i]) {
				value[i] += float64(amount)
			}
		}
	}
	if w.tree.valid {
		w.emitTree()
		return nil
	}
	w.dag.pull()
	for lo, n := 0, len(w.dag.steps); lo < n; lo += flowBatch {
		w.emit(w.dag.appendFlows(w.flows, lo, min(lo+flowBatch, n)))
	}
	return nil
}

// explore searches for one row, and if asked, notes its tree where there is one.
func explore[T Float](ctx context.Context, w *worker, p *problem[T], row int, note bool) error {
	var g searchable = p.space
	network, noting := g.(planter)
	if noting = noting && note; noting {
		g = network.noting(w.mem, &w.tree, p.origins(row))
	}
	err := w.run(ctx, g, p.origins(row), p.goalOf(row))
	w.tree.valid = noting && !w.tree.tied.Load()
	return err
}

// trace searches for one row, or follows its trail, and builds its dag.
func trace[T Float](ctx context.Context, w *worker, p *problem[T], row int, ties Ties) error {
	err := traceLazily(ctx, w, p, row, ties)
	if err == nil && w.tree.valid {
		w.dag.steps = scratch.Grow(w.mem, w.dag.steps, len(w.dag.nodes))
		for _, node := range w.dag.nodes {
			if s := w.tree.stepInto(node); s.edge != nowhere {
				w.dag.steps = append(w.dag.steps, s)
			}
		}
	}
	return err
}

// traceLazily is trace, but leaves the steps of a valid tree unmade.
func traceLazily[T Float](ctx context.Context, w *worker, p *problem[T], row int, ties Ties) (err error) {
	w.tree.valid = false
	switch trail := p.trail(row); {
	case isBlank(trail):
		if err = explore(ctx, w, p, row, true); err == nil && w.tree.valid {
			w.dag.plant(w.settled(), w.nodes, false)
			return nil
		}
	case trail[0] == treeTrail:
		return w.restoreTree(trail, p.edges)
	default:
		err = w.restore(trail, p.places)
	}
	if err == nil {
		build(&w.dag, p.space, &w.search, p.origins(row), p.goalOf(row).targets, ties)
	}
	return err
}
