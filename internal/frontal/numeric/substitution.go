package numeric

import (
	"gophax/internal/frontal"
	"gophax/internal/frontal/kernel"
	"gophax/internal/frontal/symbolic"
	"gophax/internal/scratch"
)

// Vectors holds a right-hand side in each lane of X, and its solution in Y. For each position (an index
// into the reordered matrix), X and Y each have a pair: the two SIMD vectors that package kernel works on.
type Vectors struct {
	X, Y  []float64
	panel kernel.Panel // here so that it is not allocated for each call
}

// NewVectors allocates X and Y for the matrices of an analysis.
func NewVectors(mem *scratch.Arena, a *symbolic.Analysis) Vectors {
	x := makePairs(mem, a.N)
	if a.Kind != frontal.General {
		return Vectors{X: x, Y: x} // without pivoting, a row and its unknown have one position
	}
	return Vectors{X: x, Y: makePairs(mem, a.N)}
}

func makePairs(mem *scratch.Arena, n int) []float64 {
	return scratch.Make[float64](mem, n*kernel.Width())
}

// Substitute solves with one diagonal block, or its transpose, by forward and back substitution. It
// overwrites that block's part of both X and Y.
func (f *Factors[T]) Substitute(v *Vectors, b *symbolic.Block, transposed bool) {
	panel := &v.panel
	panel.Complex = f.Complex
	// choose makes the panel one of a front's two, and returns the positions of the other.
	choose := func(number int32, upper bool) []int32 {
		l, u := f.panelsOf(number)
		rows, columns := f.positionsOf(number)
		if upper {
			l, rows, columns = u, columns, rows
		}
		panel.Values, panel.Positions, panel.Pivots = frontal.Floats(l.data), rows, int(f.records[number].pivots)
		return columns
	}
	for number := b.Fronts.Lo; number < b.Fronts.Hi; number++ {
		choose(number, transposed)
		kernel.Forward(v.X, panel)
	}
	for number := b.Fronts.Hi - 1; number >= b.Fronts.Lo; number-- {
		kernel.Backward(v.Y, v.X, panel, choose(number, !transposed))
	}
}

// Substitute is [Factors.Substitute] with a different matrix in each lane.
func (p *Pack[T]) Substitute(v *Vectors, b *symbolic.Block, transposed bool) {
	kernel.Solve(v.Y, v.X, &p.factors, b.Positions.Lo, b.Positions.Hi, transposed)
}
