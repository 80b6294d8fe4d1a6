package graph

import (
	"context"
	"fmt"

	"gophax/gocore/graph/internal/derivative"
	"gophax/gocore/graph/internal/storage"
	"gophax/internal/check"
	"gophax/internal/scratch"
)

// Distances overwrites dist with the length of a shortest path from each source
// to each target, or +Inf where there is none. It fails if a source reaches a cycle
// that is negative by more than the rounding of its weights.
func Distances[T Float, I Index](ctx context.Context, dist []T, domain Domain[T], q Query[T, I]) error {
	plan, err := newPlan(domain, q, asResult("dist", dist, perDistance))
	if err != nil {
		return err
	}
	if len(q.Trail.Data) > 0 && q.Trail.shared() && plan.batch > 1 {
		return check.Invalid("%d problems cannot all write one trail", plan.batch)
	}
	plan.anyOrder = len(q.Trail.Data) == 0
	plan.offerHierarchy(ctx, sweepTask[T]{read: func(k *pack[T]) { k.readDistances(dist) }})
	return plan.run(ctx, nil, func(w *worker, p *problem[T], row int) error {
		trail := p.trail(row)
		// Under a limit, do not record parents. If they were recorded, the trail could hold a tree in
		// place of the distances, and a derivative needs the distances to apply the limit.
		if err := w.Explore(ctx, p.graph, p.sourcesOf(row), p.goalOf(row), len(trail) > 0 && float64(p.limit) == inf); err != nil {
			return err
		}
		readDistances(rowOf(p, dist, p.index, row), w.Dist, p.targetsOf(row), p.limit)
		if len(trail) == 0 {
			return nil
		}
		if p.paired { // blank the trails of all the pairs that share this search
			for other := range columns(p.targetsOf(row)) {
				storage.Fill(p.trail(other), -1)
			}
		}
		return w.SaveTrail(ctx, trail, p.places)
	})
}

func readDistances[T Float](out []T, dist []float64, targets []storage.NodeRange, limit T) {
	for _, r := range targets {
		line := out[r.Column:][:r.End-r.First]
		for i, d := range dist[r.First:][:len(line)] {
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
// An edge is tight if its length is the difference between its ends' distances, to a relative 1e-12,
// and q.Ties shares the derivative among tight edges. On a cycle of tight edges, an edge counts only if
// its head is more hops from the source than its tail.
func DistancesJVP[T Float, I Index](ctx context.Context, change []T, domain Domain[T], q Query[T, I], tangent Stack[T]) error {
	plan, err := newPlan(domain, q, tangent.as("tangent", perWeight), asResult("change", change, perDistance))
	if err != nil {
		return err
	}
	plan.findTrails()
	plan.offerHierarchy(ctx, sweepTask[T]{load: (*pack[T]).markAll, tangent: tangent, read: func(k *pack[T]) { k.differentiate(change) }})
	return plan.run(ctx, nil, func(w *worker, p *problem[T], row int) error {
		if err := findPaths(ctx, w, p, row, q.Ties); err != nil {
			return err
		}
		arcs := w.Arcs()
		w.change = scratch.Resize(w.mem, w.change, len(arcs))
		p.graph.Gather(w.change, arcs, tangent.at(p.index))
		w.Forward(w.change)
		out, unlimited := rowOf(p, change, p.index, row), !w.HasDistances()
		for i, node := range columns(p.targetsOf(row)) {
			if out[i] = 0; unlimited || p.withinLimit(w.Dist[node]) {
				out[i] = T(w.Value[node])
			}
		}
		return nil
	})
}

// DistancesVJP is the transpose of [DistancesJVP]. It overwrites grad with the gradient of Σ cotangent
// · distance with respect to the weights or costs. It ignores the cotangent of an infinite distance,
// even if that is NaN.
func DistancesVJP[T Float, I Index](ctx context.Context, grad []T, domain Domain[T], q Query[T, I], cotangent Stack[T]) error {
	plan, err := newPlan(domain, q, cotangent.as("cotangent", perDistance), asResult("grad", grad, perWeight))
	if err != nil {
		return err
	}
	plan.findTrails()
	plan.offerHierarchy(ctx, sweepTask[T]{load: func(k *pack[T]) { k.send(cotangent) }})
	return plan.run(ctx, grad, func(w *worker, p *problem[T], row int) error {
		return send(ctx, w, p, row, q.Ties, rowOf(p, cotangent.at(p.index), 0, row))
	})
}

// Assign does all-or-nothing traffic assignment: it sends a demand from each source to each target
// along shortest paths. It overwrites flows with the load on each edge, which is what [DistancesVJP]
// gives for that cotangent, and dist with the [Distances], in at most one search for each source.
//
// Demand between places that no path joins is an error, unless q.DropUnreachable is set.
// Under a finite q.Limit, demand beyond it is always dropped.
func Assign[T Float, I Index](ctx context.Context, flows, dist []T, domain Domain[T], q Query[T, I], demand Stack[T]) error {
	q.Trail = Stack[int32]{}
	plan, err := newPlan(domain, q, demand.as("demand", perDistance), asResult("flows", flows, perWeight), asResult("dist", dist, perDistance))
	if err != nil {
		return err
	}
	mustArrive := func(p *problem[T]) bool { return !q.DropUnreachable && float64(p.limit) == inf }
	plan.offerHierarchy(ctx, sweepTask[T]{alone: true, load: func(k *pack[T]) {
		if k.readDistances(dist); mustArrive(k.problem) {
			k.leaveStranded(demand)
		}
		k.send(demand)
	}})
	return plan.run(ctx, flows, func(w *worker, p *problem[T], row int) error {
		amounts := rowOf(p, demand.at(p.index), 0, row)
		if err := send(ctx, w, p, row, q.Ties, amounts); err != nil {
			return err
		}
		readDistances(rowOf(p, dist, p.index, row), w.Dist, p.targetsOf(row), p.limit)
		if !mustArrive(p) {
			return nil
		}
		return checkReachable(plan.layout, p, row, w.Dist, amounts)
	})
}

// checkReachable returns an error if a row has demand at an infinite distance.
func checkReachable[T Float](l layout, p *problem[T], row int, dist []float64, demand []T) error {
	for i, node := range columns(p.targetsOf(row)) {
		if dist[node] < inf || demand[i] == 0 {
			continue
		}
		from := "any source"
		if p.paired {
			row = i
		}
		if !p.nearest {
			from = fmt.Sprintf("source %d (%s)", row, l.describe(p.sources[row]))
		}
		return check.Invalid("no path leads from %s to target %d (%s), so their demand of %v is unreachable. "+
			`Set that demand to 0, or pass unreachable="drop" to leave it out`, from, i, l.describe(node), demand[i])
	}
	return nil
}

// send loads an amount for each target of one row on the shortest paths, and emits the flows.
func send[T Float](ctx context.Context, w *worker, p *problem[T], row int, ties Ties, amounts []T) error {
	if err := findPaths(ctx, w, p, row, ties); err != nil {
		return err
	}
	w.ClearValues()
	dist, unlimited := w.Dist, !w.HasDistances()
	for _, r := range p.targetsOf(row) {
		value := w.Value[r.First:r.End]
		for i, amount := range amounts[r.Column:][:len(value)] {
			if unlimited || p.withinLimit(dist[int(r.First)+i]) {
				value[i] += float64(amount)
			}
		}
	}
	w.Backward(&w.flows)
	return nil
}

// findPaths searches for one row, or restores its trail, and builds the DAG of its shortest paths.
func findPaths[T Float](ctx context.Context, w *worker, p *problem[T], row int, ties Ties) (err error) {
	sources, goal := p.sourcesOf(row), p.goalOf(row)
	if trail := p.trail(row); derivative.IsBlank(trail) {
		err = w.Explore(ctx, p.graph, sources, goal, true)
	} else {
		err = w.RestoreTrail(trail, p.places, p.edges)
	}
	if err != nil {
		return err
	}
	w.Build(p.graph, sources, goal.Targets)
	switch ties {
	case Paths:
		w.ShareByPaths(p.graph)
	case Tree:
		w.KeepFirstEdges()
	}
	return nil
}
