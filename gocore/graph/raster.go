package graph

import (
	"cmp"
	"context"
	"slices"

	"gophax/gocore/graph/internal/search"
	"gophax/gocore/graph/internal/storage"
	"gophax/internal/check"
	"gophax/internal/scratch"
	"gophax/internal/vec"
)

// A Raster is a grid of cells. A step to a neighbouring cell costs the mean of
// the two cells' costs, times its length. A cell whose cost is +Inf or NaN is a
// barrier, and no cost may be negative.
type Raster[T Float] struct {
	Rows, Cols int
	Cost       Stack[T]
	// Spacing is the distance between rows, and that between columns. Both must be positive.
	Spacing [2]float64
	// Diagonal gives a cell 8 neighbours in place of 4.
	Diagonal bool
	// CutCorners allows a diagonal step with a barrier on either side of it.
	CutCorners bool
}

func (r Raster[T]) grid() Grid[T] {
	return Grid[T]{
		Shape: []int{r.Rows, r.Cols}, Neighbors: 4 << vec.OneIf(r.Diagonal),
		Cost: r.Cost, Spacing: r.Spacing[:], CutCorners: r.CutCorners,
	}
}

func (r Raster[T]) layout() (layout, error) { return r.grid().layout() }

func (r Raster[T]) loader(ctx context.Context, mem *scratch.Arena, forSearch bool) (loader[T], error) {
	return r.grid().loader(ctx, mem, forSearch)
}

// A Grid is a more general [Raster]. It has two or three axes, and more kinds of step.
type Grid[T Float] struct {
	Shape []int
	// Neighbors is 4, 8 or 16 on two axes, and 6, 18 or 26 on three. A knight's move costs the mean of
	// the four cells that it touches, times its length.
	Neighbors int
	Cost      Stack[T]
	// Spacing is the distance between cells along each axis.
	Spacing []float64
	// CutCorners allows a diagonal step with a barrier elsewhere in the square or
	// cube that it crosses.
	CutCorners bool
	// PerStep says that Cost has a raster for each of [Steps]: the whole cost of taking that step from
	// each cell, or +Inf or NaN if that is barred. Then Spacing, CutCorners, and the costs of steps off
	// the grid are ignored.
	PerStep bool
}

// Steps returns the steps from a cell of a [Grid] to its neighbours, shortest first and otherwise in
// lexical order, or nil if no grid has that number of neighbours.
func Steps(neighbors int) (steps [][]int) {
	stencil, axes := storage.Stencil(neighbors)
	for _, step := range stencil {
		steps = append(steps, slices.Clone(step[3-axes:]))
	}
	return steps
}

func (g Grid[T]) padded() storage.PaddedGrid {
	if len(g.Shape) == 2 {
		return storage.PaddedGrid{Layers: 1, Rows: g.Shape[0], Cols: g.Shape[1], Border: 1 + vec.OneIf(g.Neighbors == 16)}
	}
	return storage.PaddedGrid{Layers: g.Shape[0], Rows: g.Shape[1], Cols: g.Shape[2], Border: 1, BorderLayers: 1}
}

func (g Grid[T]) layout() (layout, error) {
	if _, axes := storage.Stencil(g.Neighbors); axes == 0 || axes != len(g.Shape) {
		return layout{}, check.Invalid("a grid has %d axes and %d neighbors, but must have 4, 8 or 16 on two, or 6, 18 or 26 on three",
			len(g.Shape), g.Neighbors)
	}
	padded, nodes := g.padded(), 1.0
	for _, size := range g.Shape {
		nodes *= float64(size) + float64(2*padded.Border)
	}
	if slices.Min(g.Shape) < 0 || nodes > maxGraphSize {
		return layout{}, check.Invalid("a raster of %s cells is not supported: with a border, at most %d fit",
			storage.Join(g.Shape, " by "), maxGraphSize)
	}
	l := layout{
		Size:  search.Size{Nodes: padded.Nodes(), Arcs: padded.Nodes() * g.Neighbors, Symmetric: !g.PerStep},
		shape: g.Shape, grid: padded, weights: check.Product(g.Shape...), stacks: []operand{g.Cost.as("cost", anySize)},
	}
	if g.PerStep {
		l.weights *= g.Neighbors
		return l, check.Length("cost", g.Cost.size(), g.Neighbors, l.places())
	}
	return l, cmp.Or(check.Length("cost", g.Cost.size(), g.Shape...), check.Length("spacing", len(g.Spacing), len(g.Shape)))
}

func (g Grid[T]) loader(ctx context.Context, _ *scratch.Arena, _ bool) (loader[T], error) {
	stencil, _ := storage.Stencil(g.Neighbors)
	if g.PerStep {
		return func(mem *scratch.Arena, b int) (storage.Weighted[T], error) {
			return storage.LoadStepCosts(ctx, mem, g.padded(), stencil, g.Cost.at(b))
		}, nil
	}
	moves, err := g.padded().Moves(stencil, g.Spacing, g.CutCorners)
	return func(mem *scratch.Arena, b int) (storage.Weighted[T], error) {
		return storage.LoadCellCosts(mem, g.padded(), moves, g.Spacing, g.Cost.at(b))
	}, err
}
