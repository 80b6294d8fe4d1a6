package graph

import (
	"context"
	"math"

	"gophax/gocore"
	"gophax/internal/parallel"
	"gophax/internal/scratch"
)

// A plan is a batch of queries whose sizes have been checked.
type plan[T Float, I Index] struct {
	layout
	domain            Domain[T]
	query             Query[T, I]
	batch, rows, cols int
	effort            int // of a row, in searches
}

// newPlan checks a query, and the other stacks of the call, against the domain.
func newPlan[T Float, I Index](domain Domain[T], q Query[T, I], others ...extent) (*plan[T, I], error) {
	l, err := domain.layout()
	if err != nil {
		return nil, err
	}
	rank := len(l.shape)
	p := &plan[T, I]{layout: l, domain: domain, query: q, batch: 1, rows: q.Sources.size() / rank, cols: l.places(), effort: 1}
	stacks := append([]extent{q.Sources.extent("sources"), q.Limit.extent("limit")}, l.stacks...)
	uneven := q.Sources.size()%rank != 0
	if q.Targets != nil {
		stacks = append(stacks, q.Targets.extent("targets"))
		p.cols, uneven = q.Targets.size()/rank, uneven || q.Targets.size()%rank != 0
	}
	if q.Nearest {
		p.rows = 1
	}
	for _, s := range append(stacks, others...) {
		switch {
		case s.count < 0 || s.length%max(s.count, 1) != 0:
			return nil, invalid("%s has %d elements, which do not make %d equal arrays", s.name, s.length, s.count)
		case s.count > 1 && p.batch > 1 && s.count != p.batch:
			return nil, invalid("%s is a stack of %d, but the batch has %d problems", s.name, s.count, p.batch)
		}
		p.batch = max(p.batch, s.count)
	}
	switch {
	case uneven:
		return nil, invalid("each source and target must be a row and a column")
	case q.Limit.size() > 1:
		return nil, invalid("the limit is %d numbers, but must be one or none", q.Limit.size())
	case q.Ties < Split || q.Ties > Tree:
		return nil, invalid("%d is not a rule for ties", q.Ties)
	}
	return p, nil
}

// checkLength compares a length with a product that might overflow.
func checkLength(name string, length int, shape ...int) error {
	want := 1.0
	for _, n := range shape {
		want *= float64(n)
	}
	if float64(length) != want {
		return invalid("%s has %d elements, but needs %.0f", name, length, want)
	}
	return nil
}

// A problem is one element of a batch, ready to search.
type problem[T Float] struct {
	space            space[T]
	index            int
	sources, targets []int32
	nearest          bool
	limit            T
	goal             goal
}

// origins returns the sources of one row.
func (p *problem[T]) origins(row int) []int32 {
	if p.nearest {
		return p.sources
	}
	return p.sources[row : row+1]
}

// within reports whether a distance is finite and, once rounded, not past the limit.
func (p *problem[T]) within(dist float64) bool { return dist < inf && T(dist) <= p.limit }

// A worker is the scratch of one thread, kept from one search to the next.
type worker struct {
	search
	dag     dag
	change  []float64
	numbers []int32 // for walks
	flows   []flow  // those not yet added to a gradient
}

func (l layout) newWorker(mem *scratch.Arena) *worker {
	return &worker{search: search{mem: mem, nodes: l.nodes, arcs: l.arcs}, dag: dag{mem: mem}}
}

// A task does one row of one problem.
type task[T Float] func(w *worker, p *problem[T], row int) error

// rowOf returns one row of a result.
func rowOf[E any, T Float, I Index](p *plan[T, I], result []E, b, row int) []E {
	return result[(b*p.rows+row)*p.cols:][:p.cols]
}

// run does the task for every row of every problem. If grad is not nil, it is set
// to the sum, over each problem's rows, of the flows that the task appends.
func (p *plan[T, I]) run(ctx context.Context, grad []T, do task[T]) (err error) {
	var mem scratch.Arena
	defer mem.Release(&err)
	open, err := p.opener(ctx, &mem)
	if err != nil {
		return err
	}
	// Threads take whole problems if there are enough to go round, and rows if not.
	rowGrain := parallel.Grain(p.effort * (p.nodes + p.arcs) / 4)
	whole := p.rows <= rowGrain || p.batch >= 4*parallel.Threads()
	solve := func(w *worker, b int) (err error) {
		var mem scratch.Arena
		defer mem.Release(&err)
		problem, err := open(&mem, b)
		if err != nil {
			return err
		}
		crew := []*worker{w}
		switch {
		case grad != nil:
			if !whole {
				crew = make([]*worker, min(parallel.Threads(), p.rows))
				for i := range crew {
					own := new(scratch.Arena)
					defer own.Reset()
					crew[i] = p.newWorker(own)
				}
			}
			return p.sumRows(ctx, &mem, grad[b*p.weights:][:p.weights], crew, rowGrain, problem, do)
		case whole:
			return doRows(ctx, w, problem, 0, p.rows, do)
		}
		return parallel.ForWith(ctx, p.rows, rowGrain, func(mem *scratch.Arena) parallel.Body {
			w := p.newWorker(mem)
			return func(lo, hi int) error { return doRows(ctx, w, problem, lo, hi, do) }
		})
	}
	return parallel.ForWith(ctx, p.batch, rowGrain/max(4*p.rows, 1), func(mem *scratch.Arena) parallel.Body {
		w := p.newWorker(mem)
		return func(lo, hi int) error {
			for b := lo; b < hi; b++ {
				if err := solve(w, b); err != nil && p.batch > 1 {
					return &gocore.BatchError{Index: b, Err: err}
				} else if err != nil {
					return err
				}
			}
			return nil
		}
	})
}

func doRows[T Float](ctx context.Context, w *worker, p *problem[T], lo, hi int, do task[T]) error {
	for row := lo; row < hi; row++ {
		if err := do(w, p, row); err != nil {
			return err
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	return nil
}

// sumRows has each of the crew do a run of rows, adds their flows in the order of
// the rows, and repeats. So the sum has the same bits whatever the size of the crew.
func (p *plan[T, I]) sumRows(ctx context.Context, mem *scratch.Arena, grad []T, crew []*worker, grain int, problem *problem[T], do task[T]) error {
	sum, direct := any(grad).([]float64)
	if !direct {
		sum = scratch.Make[float64](mem, len(grad))
	}
	clear(sum)
	for start := 0; start < p.rows; start += grain * len(crew) {
		err := parallel.For(ctx, min(grain*len(crew), p.rows-start), grain, func(lo, hi int) error {
			return doRows(ctx, crew[lo/grain], problem, start+lo, start+hi, do)
		})
		if err != nil {
			return err
		}
		for _, w := range crew {
			problem.space.scatter(sum, w.flows)
			w.flows = w.flows[:0]
		}
	}
	if !direct {
		for i, x := range sum {
			grad[i] = T(x)
		}
	}
	return nil
}

// opener returns a function that makes a problem ready. What all share is made once.
func (p *plan[T, I]) opener(ctx context.Context, mem *scratch.Arena) (func(*scratch.Arena, int) (*problem[T], error), error) {
	q := p.query
	load, err := p.domain.loader(ctx, mem)
	if err != nil {
		return nil, err
	}
	var common problem[T]
	shared := true
	for _, s := range p.stacks {
		shared = shared && s.count <= 1
	}
	if shared {
		if common.space, err = load(mem, 0); err != nil {
			return nil, err
		}
	}
	if q.Targets == nil {
		common.targets = p.everyPlace(mem)
	}
	return func(mem *scratch.Arena, b int) (_ *problem[T], err error) {
		one := common
		one.index, one.nearest, one.limit = b, q.Nearest, T(inf)
		if limit := q.Limit.at(b); len(limit) > 0 {
			one.limit = limit[0]
		}
		if one.goal.bound = float64(one.limit); math.IsNaN(one.goal.bound) {
			return nil, invalid("the limit is NaN. Use inf for no limit")
		}
		if one.sources, err = locate(mem, p.shape, q.Sources.at(b), "source"); err != nil {
			return nil, err
		}
		if q.Targets != nil {
			if one.targets, err = locate(mem, p.shape, q.Targets.at(b), "target"); err != nil {
				return nil, err
			}
			one.goal.targets = one.targets
		}
		if !shared {
			one.space, err = load(mem, b)
		}
		return &one, err
	}, nil
}
