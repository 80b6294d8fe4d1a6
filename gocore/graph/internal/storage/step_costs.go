package storage

import (
	"context"
	"math"

	"gophax/internal/check"
	"gophax/internal/parallel"
	"gophax/internal/scratch"
	"gophax/internal/vec"
)

// stepCosts is a [Grid] with a cost for each step from each cell.
type stepCosts[T Float] struct {
	PaddedGrid
	offsets []int32 // what each step adds to a node's number
	cost    []T     // by node and then by step; +Inf for a step that is barred
	cells   int
	BucketWidths
}

// LoadStepCosts checks the costs, which are an array of cells for each step of the stencil, and copies
// them into the padded grid.
func LoadStepCosts[T Float](ctx context.Context, mem *scratch.Arena, p PaddedGrid, stencil [][3]int, cost []T) (Weighted[T], error) {
	steps, rows := len(stencil), p.Layers*p.Rows
	g := &stepCosts[T]{PaddedGrid: p, offsets: make([]int32, steps), cost: scratch.Make[T](mem, p.Nodes()*steps), cells: len(cost) / steps}
	for k, step := range stencil {
		g.offsets[k] = p.offset(step)
	}
	err := parallel.For(ctx, rows, parallel.Grain(1+p.Cols*steps), func(lo, hi int) error {
		for i := lo; i < hi; i++ {
			// Each row also fills the border before it, and the last row the border after it.
			from, to := 0, p.Nodes()
			if i > 0 {
				from = p.RowStart(i-1) + p.Cols
			}
			if i < rows-1 {
				to = p.RowStart(i) + p.Cols
			}
			Fill(g.cost[from*steps:to*steps], T(inf))
			if err := g.loadRow(i, stencil, cost); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil || g.cells == 0 {
		Fill(g.cost, T(inf))
	}
	g.BucketWidths = estimateWidths(len(g.cost), float64(steps), func(i int) float64 { return float64(g.cost[i]) })
	return g, err
}

// loadRow copies the costs of those steps from row i that stay on the grid.
func (g *stepCosts[T]) loadRow(i int, stencil [][3]int, cost []T) error {
	layer, row, start := i/g.Rows, i%g.Rows, g.RowStart(i)
	for k, step := range stencil {
		lo, hi := max(-step[2], 0), g.Cols-max(step[2], 0)
		if lo >= hi || uint(layer+step[0]) >= uint(g.Layers) || uint(row+step[1]) >= uint(g.Rows) {
			continue
		}
		out, stride := g.cost[(start+lo)*len(stencil)+k:], len(stencil)
		for j, c := range cost[k*g.cells+i*g.Cols:][lo:hi] {
			if c >= 0 {
				out[j*stride] = c
			} else if c < 0 {
				return check.Invalid("the cost of step %d from cell %s is %v, but must not be negative. Use inf to bar it",
					k, g.Format(start+lo+j), c)
			}
		}
	}
	return nil
}

func (g *stepCosts[T]) Degree(int32) int { return len(g.offsets) }

func (g *stepCosts[T]) Metric() Metric {
	stencil, _ := Stencil(len(g.offsets))
	lengths := make([]float64, len(stencil))
	for k, step := range stencil {
		lengths[k] = math.Sqrt(float64(squaredLength(step)))
	}
	return metricOf(g.PaddedGrid, []float64{1, 1, 1}, g.cost, lengths)
}

func (g *stepCosts[T]) Relax(mem *scratch.Arena, lowered []int32, dist []float64, nodes []int32) []int32 {
	out, n := scratch.Resize(mem, lowered, len(g.offsets)*BatchSize), 0
	// With the nodes in the inner loop, their cache misses overlap.
	for k, offset := range g.offsets {
		n += relaxStep(Uncheck(out[n:]), Uncheck(dist), Uncheck(g.cost[k:]), nodes, int(offset), len(g.offsets))
	}
	return out[:n]
}

//go:noinline
func relaxStep[T Float](lowered Unchecked[int32], dist Unchecked[float64], cost Unchecked[T], nodes []int32, offset, stride int) (n int) {
	for _, node := range nodes {
		u, v := int(node), int(node)+offset
		through := *dist.At(u) + float64(*cost.At(u * stride))
		*lowered.At(n) = int32(v)
		n += lower(dist.At(v), through)
	}
	return n
}

func (g *stepCosts[T]) TightFrom(mem *scratch.Arena, arcs []Arc, dist []float64, nodes []int32) []Arc {
	for _, u := range nodes {
		arcs = g.tightInRange(mem, arcs, dist, int(u), 1)
	}
	return arcs
}

func (g *stepCosts[T]) TightInto(mem *scratch.Arena, arcs []Arc, dist []float64, v int32) []Arc {
	arcs = scratch.Grow(mem, arcs, len(g.offsets))
	for k, offset := range g.offsets {
		if u := v - offset; IsTight(dist[u], float64(g.cost[int(u)*len(g.offsets)+k]), dist[v]) {
			arcs = append(arcs, Arc{u, v, int32(k)})
		}
	}
	return arcs
}

func (g *stepCosts[T]) AllTight(mem *scratch.Arena, arcs []Arc, dist []float64) []Arc {
	return g.inChunks(arcs, func(arcs []Arc, start, count int) []Arc { return g.tightInRange(mem, arcs, dist, start, count) })
}

func (g *stepCosts[T]) tightInRange(mem *scratch.Arena, arcs []Arc, dist []float64, start, count int) []Arc {
	steps := len(g.offsets)
	arcs = scratch.Grow(mem, arcs, count*steps)
	out, n := arcs[:cap(arcs)], len(arcs)
	for u := start; u < start+count; u++ {
		from := dist[u]
		for k, c := range g.cost[u*steps:][:steps] {
			v := int32(u) + g.offsets[k]
			out[n] = Arc{int32(u), v, int32(k)}
			n += vec.OneIf(IsTight(from, float64(c), dist[v]))
		}
	}
	return out[:n]
}

func (g *stepCosts[T]) AllArcs(mem *scratch.Arena) ([]Arc, []float64) {
	return g.allArcs(mem, len(g.offsets), func(u int32, k int) float64 { return float64(g.cost[int(u)*len(g.offsets)+k]) })
}

// entry returns the position of an arc's cost in the caller's array.
func (g *stepCosts[T]) entry(a Arc) int { return int(a.Edge)*g.cells + cellOf(&g.PaddedGrid, a.Tail) }

func (g *stepCosts[T]) Gather(change []float64, arcs []Arc, tangent []T) {
	for i, a := range arcs {
		change[i] = float64(tangent[g.entry(a)])
	}
}

func (g *stepCosts[T]) Scatter(grad []float64, flows []Flow) {
	for _, f := range flows {
		grad[g.entry(f.Arc)] += f.Amount
	}
}

func (g *stepCosts[T]) Store(grad []T, flows []Flow) {
	for _, f := range flows {
		grad[g.entry(f.Arc)] = T(f.Amount)
	}
}
