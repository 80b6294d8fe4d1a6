package graph

import (
	"context"
	"math/bits"
	"slices"

	"gophax/gocore/graph/internal/hierarchy"
	"gophax/gocore/graph/internal/storage"
	"gophax/internal/scratch"
)

// A sweepTask is the counterpart of a [task] for the rows of a pack. It has two passes, one of which may be nil.
// The terms for a contraction hierarchy, such as sweep, shortcut and metric, are those of package hierarchy.
type sweepTask[T Float] struct {
	// load sends flows along the paths. Then their shortcuts are unpacked, and the flows on the arcs are emitted.
	load func(k *pack[T])
	// read writes results. If there is a load, it can use the unpacked shortcuts.
	read    func(k *pack[T])
	tangent Stack[T] // for a forward derivative
	alone   bool     // no other call is likely to have the same weights, so the metric is not cached
}

// offerHierarchy lets the plan compute its rows on a contraction hierarchy, by the given task, where that is faster.
func (p *plan[T, I]) offerHierarchy(ctx context.Context, task sweepTask[T]) {
	if p.rows >= minSweptRows && p.cols > 0 && len(p.query.Trail.Data) == 0 {
		p.bulk = func(_ *scratch.Arena, w *worker, one *problem[T]) error { return p.sweepRows(ctx, w, one, task) }
	}
}

// sweepRows answers pending rows from a hierarchy, if that pays, and emits their flows through the worker.
// The rows that it cannot answer stay pending.
func (p *plan[T, I]) sweepRows(ctx context.Context, w *worker, one *problem[T], task sweepTask[T]) error {
	if one.graph.Signed() != nil {
		return nil
	}
	var sample trial
	if pays, err := p.pays(ctx, w, one, &sample, p.guessCost(one)); !pays {
		return err
	}
	var mem scratch.Arena
	defer mem.Reset()
	arcs, lengths := one.graph.AllArcs(&mem)
	h, analysis, err := hierarchy.Analyse(ctx, p.Nodes, arcs, one.noThrough)
	defer analysis.Release()
	if h == nil {
		return err
	}
	rows := one.rowsToSweep(&mem, h)
	actual, labels := p.countCost(&mem, h, one, rows)
	if pays, err := p.pays(ctx, w, one, &sample, actual); !pays {
		return err
	}
	metric, customization, err := h.Customize(ctx, lengths, p.batch == 1 && !task.alone)
	defer customization.Release()
	if err != nil {
		return err
	}
	c := team[T]{workers: make([]pack[T], p.countWorkers(h, labels, len(rows))), rows: rows}
	if task.load != nil {
		c.shortcuts = metric.NewShortcuts(&mem, p.shareOf(one, arcs))
	}
	for i := range c.workers {
		k := &c.workers[i]
		defer k.mem.Reset()
		k.Trace, k.problem, k.arcs = metric.NewSweep(&k.mem).NewTrace(c.shortcuts), one, arcs
	}
	one.pending = one.pending[:0]
	defer func() { slices.Sort(one.pending) }()
	if task.load == nil {
		return c.pass(ctx, task.read)
	}
	hasTies, err := c.load(ctx, task.load)
	switch {
	case err != nil:
		return err
	case task.read != nil:
		if tangent := task.tangent.at(one.index); len(tangent) > 0 {
			one.graph.Gather(c.shortcuts.Flows, arcs, tangent) // the flows are not needed, so their array is reused
			c.shortcuts.Differentiate(c.shortcuts.Flows)
		}
		return c.pass(ctx, task.read)
	case hasTies: // load again, without the rows that use a tied shortcut
		c.shortcuts.Unload()
		_, err = c.load(ctx, task.load)
	}
	if len(arcs) > 0 {
		w.flows.Add(arcs, c.shortcuts.Flows)
	}
	return err
}

// rowsToSweep sorts the pending rows so that consecutive ones share most of their work. Pairs are in Morton's order,
// by the ranks of both their ends.
func (p *problem[T]) rowsToSweep(mem *scratch.Arena, h *hierarchy.Hierarchy) []int32 {
	// spread puts the leading 16 bits of a node's rank in the even bits of a word.
	spread := func(node int32) uint32 {
		x := uint32(h.Rank(node)) >> max(bits.Len(uint(h.N))-16, 0)
		x = (x | x<<8) & 0x00ff00ff
		x = (x | x<<4) & 0x0f0f0f0f
		x = (x | x<<2) & 0x33333333
		return (x | x<<1) & 0x55555555
	}
	return sortedBy(mem, p.pending, func(row int32) uint32 {
		if p.paired {
			return spread(p.sources[row])<<1 | spread(p.targetsOf(int(row))[0].First)
		}
		return uint32(h.Rank(p.sources[row]))
	})
}

// shareOf says how parallel arcs of equal length share a derivative. See [hierarchy.Metric.NewShortcuts].
func (p *plan[T, I]) shareOf(one *problem[T], arcs []storage.Arc) func(arc int32) float64 {
	if list, ok := one.graph.(storage.Mirrorable); ok && p.query.Ties != Tree {
		return func(arc int32) float64 { return list.Multiplicity(arcs[arc].Edge) }
	}
	return nil
}
