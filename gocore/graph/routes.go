package graph

import (
	"cmp"
	"context"

	"gophax/gocore/graph/internal/storage"
	"gophax/internal/check"
	"gophax/internal/scratch"
)

// Predecessors overwrites edges with a row for each source, which holds for each
// node the edge by which a shortest path enters it: the lowest-numbered, if several tie. On a cycle of tied
// edges, only those that [DistancesJVP] counts are candidates. The source, and a node that it does not
// reach, get -1.
func Predecessors[T Float, I, J Index](ctx context.Context, edges []I, g Graph[T, I], sources Stack[J]) error {
	return PredecessorsOf(ctx, edges, g, Query[T, J]{Sources: sources})
}

// PredecessorsOf is [Predecessors] with the options of a query, which must have no targets. A node beyond the
// limit gets -1. With q.Nearest, so does each source whose distance is 0.
func PredecessorsOf[T Float, I, J Index](ctx context.Context, edges []I, g Graph[T, I], q Query[T, J]) error {
	if q.Trail = (Stack[int32]{}); q.Targets != nil {
		return check.Invalid("predecessors are of every node, so the query must have no targets")
	}
	plan, err := newPlan(g, q, asResult("edges", edges, perDistance))
	if err != nil {
		return err
	}
	return plan.run(ctx, nil, func(w *worker, p *problem[T], row int) error {
		if err := findPaths(ctx, w, p, row, Tree); err != nil {
			return err
		}
		out := rowOf(p, edges, p.index, row)
		storage.Fill(out, -1)
		for _, a := range w.Arcs() {
			if p.withinLimit(w.Dist[a.Head]) {
				out[a.Head] = I(a.Edge)
			}
		}
		return nil
	})
}

// Routes overwrites routes with a shortest path from source i to target i: the one that [Tree] follows,
// whatever q.Paired and q.Ties say. On a [Graph] a route lists its edges. On a raster it lists the
// coordinates of its cells, including both ends. Each route has room for maxLength edges or cells, and
// is padded with -1. Where there is no path, it is all padding.
//
// If lengths is empty, a route that does not fit is an error. Otherwise lengths gets the
// number of edges or cells in every route, and one that does not fit is left as padding.
func Routes[T Float, I Index](ctx context.Context, routes, lengths []I, domain Domain[T], q Query[T, I], maxLength int) error {
	q.Paired, q.Trail = true, Stack[int32]{}
	plan, err := newPlan(domain, q)
	if err != nil {
		return err
	}
	axes := len(plan.shape)
	plan.query.Ties = Tree
	if len(lengths) > 0 {
		err = check.Length("lengths", len(lengths), plan.batch, plan.rows)
	}
	if err := cmp.Or(
		err, check.Between("the greatest length", maxLength, 0, maxGraphSize),
		check.Length("routes", len(routes), plan.batch, plan.rows, maxLength, axes),
	); err != nil {
		return err
	}
	// store writes pair i's route, given from target to source. It returns false if the route does not fit, and
	// lengths is empty.
	store := func(p *problem[T], i int, back []int32) bool {
		pair := p.index*plan.rows + i
		out := routes[pair*maxLength*axes:][:maxLength*axes]
		if storage.Fill(out, -1); len(back) <= maxLength {
			writeRoute(out, back, plan.layout)
		}
		if len(lengths) > 0 {
			lengths[pair] = I(len(back))
		}
		return len(back) <= maxLength || len(lengths) > 0
	}
	plan.offerHierarchy(ctx, sweepTask[T]{load: (*pack[T]).markAll, alone: true, read: func(k *pack[T]) { k.findRoutes(axes > 1, store) }})
	return plan.run(ctx, nil, func(w *worker, p *problem[T], row int) error {
		if err := findPaths(ctx, w, p, row, Tree); err != nil {
			return err
		}
		for i, target := range columns(p.targetsOf(row)) {
			if w.route = w.route[:0]; p.withinLimit(w.Dist[target]) {
				w.route = w.AppendRoute(w.route, target, axes > 1)
			}
			if !store(p, i, w.route) {
				return check.Invalid("route %d has the length %d, but max_length=%d. Pass a larger max_length", i, len(w.route), maxLength)
			}
		}
		return nil
	})
}

// writeRoute takes a route from target to source, and writes it reversed. A grid's cells become coordinates.
func writeRoute[I Index](out []I, back []int32, l layout) {
	axes := len(l.shape)
	for i := range back {
		at := [3]int{2: int(back[len(back)-1-i])}
		if axes > 1 {
			at = l.grid.Coordinates(int32(at[2]))
		}
		for axis, x := range at[3-axes:] {
			out[i*axes+axis] = I(x)
		}
	}
}

// NearestSources sets which[i] to the index of the source that is nearest to target i: the first of
// those that tie, or -1 if none reaches it. It acts as if q.Nearest were set.
func NearestSources[T Float, I Index](ctx context.Context, which []I, domain Domain[T], q Query[T, I]) error {
	q.Nearest, q.Trail = true, Stack[int32]{}
	plan, err := newPlan(domain, q, asResult("which", which, perDistance))
	if err != nil {
		return err
	}
	if err := check.Between("the number of sources", q.Sources.size()/len(plan.shape), 0, maxGraphSize); err != nil {
		return err
	}
	return plan.run(ctx, nil, func(w *worker, p *problem[T], row int) error {
		if err := w.Run(ctx, p.graph, p.sources, p.goal); err != nil {
			return err
		}
		var mem scratch.Arena
		defer mem.Reset()
		owner := w.Voronoi(&mem, p.graph, p.sources)
		out := rowOf(p, which, p.index, row)
		for i, node := range columns(p.targets) {
			if out[i] = -1; p.withinLimit(w.Dist[node]) {
				out[i] = I(owner[node])
			}
		}
		return nil
	})
}
