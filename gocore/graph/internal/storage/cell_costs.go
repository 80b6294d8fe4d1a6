package storage

import (
	"math"
	"slices"

	"gophax/internal/check"
	"gophax/internal/scratch"
	"gophax/internal/vec"
)

// A Move is a step of a stencil, on a grid with a cost for each cell. It gives each cell that it
// touches as an offset from the node that it leaves.
type Move struct {
	offset int32   // the cell that it enters
	cells  int     // the same offset in the caller's array, which has no border
	share  float64 // its length, divided by the number of cells whose costs it averages
	knight bool
	via    [2]int32 // the two cells between the ends of a knight's step
	sides  []int32  // the cells beside a diagonal move, if a barrier on any of them forbids the move
}

// Moves returns the moves of a [Stencil], or an error if a length is not positive and finite. Unless
// cutCorners is set, a barrier beside a diagonal move forbids it.
func (p PaddedGrid) Moves(stencil [][3]int, spacing []float64, cutCorners bool) ([]Move, error) {
	moves := make([]Move, len(stencil))
	for k, step := range stencil {
		m := Move{offset: p.offset(step), cells: (step[0]*p.Rows+step[1])*p.Cols + step[2], knight: squaredLength(step) == knightStep}
		for axis, size := range spacing {
			m.share = math.Hypot(m.share, float64(step[3-len(spacing)+axis])*(size/2))
		}
		if m.knight {
			near := p.offset([3]int{0, step[1] / 2, step[2] / 2})
			m.share, m.via = m.share/2, [2]int32{near, m.offset - near}
		} else if !cutCorners {
			for corner := range 8 {
				side := p.offset([3]int{step[0] * (corner >> 2), step[1] * (corner >> 1 & 1), step[2] * (corner & 1)})
				if side != 0 && side != m.offset && !slices.Contains(m.sides, side) {
					m.sides = append(m.sides, side)
				}
			}
		}
		if moves[k] = m; !(slices.Min(spacing) > 0 && m.share > 0 && 2*m.share < inf) {
			return nil, check.Invalid("the spacing is (%s), but must be positive and finite", Join(spacing, ", "))
		}
	}
	return moves, nil
}

// cellCosts is a [Grid] with a cost for each cell.
type cellCosts[T Float] struct {
	PaddedGrid
	cost    []T // by node; +Inf at every barrier
	moves   []Move
	spacing []float64
	BucketWidths
}

// LoadCellCosts checks the cost of each cell, and copies it into the padded grid.
func LoadCellCosts[T Float](mem *scratch.Arena, p PaddedGrid, moves []Move, spacing []float64, cost []T) (Weighted[T], error) {
	shortest := slices.Min(spacing)
	widths := estimateWidths(len(cost), float64(len(moves)), func(i int) float64 { return shortest * float64(cost[i]) })
	g := &cellCosts[T]{p, scratch.Make[T](mem, p.Nodes()), moves, spacing, widths}
	barrier, done := T(inf), 0
	for i := range p.Layers * p.Rows {
		start := p.RowStart(i)
		Fill(g.cost[done:start], barrier)
		cells := g.cost[start:][:p.Cols]
		for col, c := range cost[i*p.Cols:][:len(cells)] {
			if !(c >= 0) {
				if c < 0 {
					return nil, check.Invalid("the cost of cell %s is %v, but must not be negative. Use inf for a barrier", p.Format(start+col), c)
				}
				c = barrier
			}
			cells[col] = c
		}
		done = start + p.Cols
	}
	Fill(g.cost[done:], barrier)
	return g, nil
}

func (g *cellCosts[T]) Degree(int32) int { return len(g.moves) }
func (g *cellCosts[T]) Metric() Metric {
	return metricOf(g.PaddedGrid, g.spacing, g.cost, []float64{1})
}

// blocked reports whether a barrier beside a move from u forbids it.
func (g *cellCosts[T]) blocked(u int32, m *Move) bool {
	for _, side := range m.sides {
		if float64(g.cost[u+side]) == inf {
			return true
		}
	}
	return false
}

// stepLength returns the length of an arc, given the costs of its two cells and half the distance between
// them. The outer conversion forbids a fused multiply-add, so that every caller rounds alike.
func stepLength[T Float](from, to T, half float64) float64 {
	return float64((float64(from) + float64(to)) * half)
}

// knightLength is stepLength for a knight's step, which also touches two cells of costs a and b. It takes a
// quarter of the distance.
func knightLength[T Float](from, to, a, b T, quarter float64) float64 {
	return float64((float64(from) + float64(to) + (float64(a) + float64(b))) * quarter)
}

func (g *cellCosts[T]) Relax(mem *scratch.Arena, lowered []int32, dist []float64, nodes []int32) []int32 {
	out, n := scratch.Resize(mem, lowered, len(g.moves)*BatchSize), 0
	var open [BatchSize]int32
	for k := range g.moves {
		m, from := &g.moves[k], nodes
		if m.knight {
			n += relaxKnight(Uncheck(out[n:]), Uncheck(dist), Uncheck(g.cost), from, m)
			continue
		}
		if len(m.sides) > 0 {
			from = open[:0]
			for _, u := range nodes {
				if !g.blocked(u, m) {
					from = append(from, u)
				}
			}
		}
		n += relaxMove(Uncheck(out[n:]), Uncheck(dist), Uncheck(g.cost), from, int(m.offset), m.share)
	}
	return out[:n]
}

//go:noinline
func relaxMove[T Float](lowered Unchecked[int32], dist Unchecked[float64], cost Unchecked[T], nodes []int32, offset int, half float64) (n int) {
	for _, node := range nodes {
		u, v := int(node), int(node)+offset
		through := *dist.At(u) + stepLength(*cost.At(u), *cost.At(v), half)
		*lowered.At(n) = int32(v)
		n += lower(dist.At(v), through)
	}
	return n
}

//go:noinline
func relaxKnight[T Float](lowered Unchecked[int32], dist Unchecked[float64], cost Unchecked[T], nodes []int32, m *Move) (n int) {
	offset, a, b, quarter := int(m.offset), int(m.via[0]), int(m.via[1]), m.share
	for _, node := range nodes {
		u, v := int(node), int(node)+offset
		through := *dist.At(u) + knightLength(*cost.At(u), *cost.At(v), *cost.At(u + a), *cost.At(u + b), quarter)
		*lowered.At(n) = int32(v)
		n += lower(dist.At(v), through)
	}
	return n
}

func (g *cellCosts[T]) TightFrom(mem *scratch.Arena, arcs []Arc, dist []float64, nodes []int32) []Arc {
	for batch := range slices.Chunk(nodes, BatchSize) {
		// The candidates are written where the arcs will go, and are overwritten by them.
		arcs = scratch.Grow(mem, arcs, len(batch)*len(g.moves))
		found := arcs[len(arcs):cap(arcs)]
		for _, a := range found[:filterNodes(Uncheck(found), Uncheck(dist), Uncheck(g.cost), batch, g.moves)] {
			arcs = g.appendIfTight(arcs, dist, a.Tail, int(a.Edge))
		}
	}
	return arcs
}

// filterNodes writes the tail and the number of each of the n moves from some nodes that may be tight. It
// passes every knight's step.
//
//go:noinline
func filterNodes[T Float](found Unchecked[Arc], dist Unchecked[float64], cost Unchecked[T], nodes []int32, moves []Move) (n int) {
	for _, u := range nodes {
		tailDist, tailCost := *dist.At(int(u)), *cost.At(int(u))
		for k := range moves {
			m, a := &moves[k], found.At(n)
			a.Tail, a.Edge = u, int32(k)
			v := int(u + m.offset)
			n += vec.OneIf(m.knight) | vec.OneIf(mayBeTight(tailDist, stepLength(tailCost, *cost.At(v), m.share), *dist.At(v)))
		}
	}
	return n
}

func (g *cellCosts[T]) TightInto(mem *scratch.Arena, arcs []Arc, dist []float64, v int32) []Arc {
	arcs = scratch.Grow(mem, arcs, len(g.moves))
	for k := range g.moves {
		// A tail that was reached is not in the border, so every cell that its move touches is in range.
		if u := v - g.moves[k].offset; dist[u] < inf {
			arcs = g.appendIfTight(arcs, dist, u, k)
		}
	}
	return arcs
}

// length returns the length of a move from u. It does not check whether the move is blocked.
func (g *cellCosts[T]) length(u int32, m *Move) float64 {
	if m.knight {
		return knightLength(g.cost[u], g.cost[u+m.offset], g.cost[u+m.via[0]], g.cost[u+m.via[1]], m.share)
	}
	return stepLength(g.cost[u], g.cost[u+m.offset], m.share)
}

func (g *cellCosts[T]) AllArcs(mem *scratch.Arena) ([]Arc, []float64) {
	return g.allArcs(mem, len(g.moves), func(u int32, k int) float64 {
		if g.blocked(u, &g.moves[k]) {
			return inf
		}
		return g.length(u, &g.moves[k])
	})
}

func (g *cellCosts[T]) appendIfTight(arcs []Arc, dist []float64, u int32, k int) []Arc {
	m := &g.moves[k]
	v, length := u+m.offset, g.length(u, m)
	if mayBeTight(dist[u], length, dist[v]) && IsTight(dist[u], length, dist[v]) && !g.blocked(u, m) {
		arcs = append(arcs, Arc{u, v, int32(k)})
	}
	return arcs
}

func (g *cellCosts[T]) AllTight(mem *scratch.Arena, arcs []Arc, dist []float64) []Arc {
	return g.inChunks(arcs, func(arcs []Arc, start, count int) []Arc { return g.tightInRange(mem, arcs, dist, start, count) })
}

func (g *cellCosts[T]) tightInRange(mem *scratch.Arena, arcs []Arc, dist []float64, start, count int) []Arc {
	arcs = scratch.Grow(mem, arcs, count*len(g.moves))
	for k := range g.moves {
		m := &g.moves[k]
		if m.knight {
			for u := int32(start); int(u) < start+count; u++ {
				arcs = g.appendIfTight(arcs, dist, u, k)
			}
			continue
		}
		// The candidates are written where the arcs will go, and are overwritten by them.
		found := arcs[len(arcs):cap(arcs)]
		for _, a := range found[:filterMove(Uncheck(found), Uncheck(dist), Uncheck(g.cost), start, count, int(m.offset), m.share)] {
			u, v := a.Tail, a.Tail+m.offset
			if IsTight(dist[u], stepLength(g.cost[u], g.cost[v], m.share), dist[v]) && !g.blocked(u, m) {
				arcs = append(arcs, Arc{u, v, int32(k)})
			}
		}
	}
	return arcs
}

// filterMove finds the n nodes in [start, start+count) whose move may be tight, and writes them as tails.
//
//go:noinline
func filterMove[T Float](found Unchecked[Arc], dist Unchecked[float64], cost Unchecked[T], start, count, offset int, half float64) (n int) {
	for u := start; u < start+count; u++ {
		found.At(n).Tail = int32(u)
		n += vec.OneIf(mayBeTight(*dist.At(u), stepLength(*cost.At(u), *cost.At(u + offset), half), *dist.At(u + offset)))
	}
	return n
}

func (g *cellCosts[T]) Gather(change []float64, arcs []Arc, tangent []T) {
	grid := &g.PaddedGrid
	for i, a := range arcs {
		m := &g.moves[a.Edge]
		tail := cellOf(grid, a.Tail)
		sum := float64(tangent[tail]) + float64(tangent[tail+m.cells])
		if m.knight {
			sum += float64(tangent[cellOf(grid, a.Tail+m.via[0])]) + float64(tangent[cellOf(grid, a.Tail+m.via[1])])
		}
		change[i] = sum * m.share
	}
}

func (g *cellCosts[T]) Scatter(grad []float64, flows []Flow) {
	grid := &g.PaddedGrid
	for _, f := range flows {
		m := &g.moves[f.Edge]
		amount, tail := f.Amount*m.share, cellOf(grid, f.Tail)
		grad[tail] += amount
		grad[tail+m.cells] += amount
		if m.knight {
			grad[cellOf(grid, f.Tail+m.via[0])] += amount
			grad[cellOf(grid, f.Tail+m.via[1])] += amount
		}
	}
}
