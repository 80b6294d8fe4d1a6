package graph

import (
	"context"

	"gophax/gocore"
	"gophax/gocore/graph/internal/derivative"
	"gophax/gocore/graph/internal/storage"
	"gophax/internal/parallel"
	"gophax/internal/scratch"
)

// A worker is the workspace of one thread, which it keeps from one search to the next.
type worker struct {
	*derivative.DAG
	mem    *scratch.Arena
	flows  derivative.Flows
	change []float64 // by arc
	route  []int32
}

func (l layout) newWorker(mem *scratch.Arena) *worker {
	return &worker{DAG: derivative.New(mem, l.Size), mem: mem, flows: derivative.Flows{Mem: mem}}
}

// A task computes one row of one problem's result. For a gradient, it emits flows by adding them to w.flows.
type task[T Float] func(w *worker, p *problem[T], row int) error

// rows does the pending rows from lo up to hi.
func (do task[T]) rows(ctx context.Context, w *worker, p *problem[T], lo, hi int) error {
	w.NoThrough = p.noThrough
	for _, row := range p.pending[lo:hi] {
		if err := do(w, p, int(row)); err != nil {
			return err
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	return nil
}

// grain is how many rows are worth handing to another thread.
func (p *plan[T, I]) grain() int { return parallel.Grain(p.rowCost * (p.Nodes + p.Arcs) / 4) }

// splitsRows reports whether threads share a problem's rows. If not, each takes whole problems.
func (p *plan[T, I]) splitsRows() bool {
	return p.rows > p.grain() && parallel.Threads() > 1 && p.batch < 4*parallel.Threads()
}

// run does the task for every row of every problem. If grad is not empty, it is set
// to the sum, over each problem's rows, of the flows that the task emits.
func (p *plan[T, I]) run(ctx context.Context, grad []T, do task[T]) (err error) {
	var mem scratch.Arena
	defer mem.Release(&err)
	newProblem, err := p.prepare(ctx, &mem)
	if err != nil {
		return err
	}
	solve := func(w *worker, b int) (err error) {
		var mem scratch.Arena
		defer mem.Release(&err)
		problem, err := newProblem(&mem, b)
		switch {
		case err != nil:
			return err
		case len(grad) > 0:
			return p.sumRows(ctx, &mem, grad[b*p.weights:][:p.weights], w, problem, do)
		}
		if err := p.speedUp(ctx, &mem, w, problem); err != nil {
			return err
		}
		if !p.splitsRows() {
			return do.rows(ctx, w, problem, 0, len(problem.pending))
		}
		return parallel.ForWith(ctx, len(problem.pending), p.grain(), func(mem *scratch.Arena) parallel.Body {
			w := p.newWorker(mem)
			return func(lo, hi int) error { return do.rows(ctx, w, problem, lo, hi) }
		})
	}
	return parallel.ForWith(ctx, p.batch, p.grain()/max(16*p.rows, 1), func(mem *scratch.Arena) parallel.Body {
		w := p.newWorker(mem)
		return func(lo, hi int) error {
			for b := lo; b < hi; b++ {
				if err := solve(w, b); err != nil {
					return p.batchError(b, err)
				}
			}
			return nil
		}
	})
}

func (p *plan[T, I]) batchError(b int, err error) error {
	if p.batch == 1 {
		return err
	}
	return &gocore.BatchError{Index: b, Err: err}
}

// sumRows sets grad to the sum of the rows' flows, which it adds in float64 in a fixed order.
// If there is one row, and it uses no weight twice, its flows are stored directly.
func (p *plan[T, I]) sumRows(ctx context.Context, mem *scratch.Arena, grad []T, w *worker, problem *problem[T], do task[T]) (err error) {
	if g, ok := problem.graph.(storage.Storer[T]); ok && p.rows == 1 && !p.reusesEdges {
		if err := parallel.For(ctx, len(grad), 1<<17, func(lo, hi int) error { clear(grad[lo:hi]); return nil }); err != nil {
			return err
		}
		w.flows.Sink = func(flows []storage.Flow) { g.Store(grad, flows) }
		return do.rows(ctx, w, problem, 0, 1)
	}
	sum, isDouble := any(grad).([]float64)
	if !isDouble {
		sum = scratch.Make[float64](mem, len(grad))
	}
	clear(sum)
	w.flows.Sink = func(flows []storage.Flow) { problem.graph.Scatter(sum, flows) }
	switch err = p.speedUp(ctx, mem, w, problem); {
	case err != nil:
	case p.splitsRows():
		err = p.sumInParallel(ctx, w, problem, do)
	default:
		err = do.rows(ctx, w, problem, 0, len(problem.pending))
	}
	if !isDouble {
		for i, x := range sum {
			grad[i] = T(x)
		}
	}
	return err
}

// sumInParallel has each of several workers do the next few rows, and then passes their flows to the
// leader's sink in the order of the rows. So the sum has the same bits with any number of workers.
func (p *plan[T, I]) sumInParallel(ctx context.Context, leader *worker, problem *problem[T], do task[T]) error {
	// With several rows each, the workers wait less for one another, and their flows still take little memory.
	rows := len(problem.pending)
	grain, workers := max(p.grain(), min(1<<19/max(p.Nodes, 1), rows/(4*parallel.Threads()))), []*worker{leader}
	for len(workers) < parallel.Threads() && len(workers)*grain < rows {
		mem := new(scratch.Arena)
		defer mem.Reset()
		workers = append(workers, p.newWorker(mem))
	}
	for start := 0; start < rows; start += grain * len(workers) {
		err := parallel.For(ctx, min(grain*len(workers), rows-start), grain, func(lo, hi int) error {
			return do.rows(ctx, workers[lo/grain], problem, start+lo, start+hi)
		})
		if err != nil {
			return err
		}
		// The other workers have no sink, so their flows have collected in Pending.
		for _, w := range workers {
			leader.flows.Sink(w.flows.Pending)
			w.flows.Pending = w.flows.Pending[:0]
		}
	}
	return nil
}
