package solve

import (
	"gophax/internal/frontal"
	"gophax/internal/frontal/kernel"
	"gophax/internal/frontal/numeric"
	"gophax/internal/scratch"
)

// The matrices here are real and Definite. If P is the order of elimination and P A Pᵀ = C Cᵀ, then
// M = Pᵀ C⁻ᵀ P has M Mᵀ = A⁻¹ (Rue, 2001). In terms of the factors L D Lᵀ, C is L √D.

// Sample multiplies some columns by each system's M, or by Mᵀ.
func (g *Group[T]) Sample(columns int, transposed bool, load, store Column[T]) error {
	return g.eachColumn(columns, load, store, func(w *workspace[T], f factorisation, columns []*rhs[T]) {
		width := w.Width
		w.terms = scratch.Resize(w.mem, w.terms, w.N)
		roots := w.terms
		if clear(w.X); transposed {
			for _, r := range columns {
				toLane(w.X[r.lane:], r.b, w.RowPosition, nil, width, width)
			}
			f.Substitute(&w.Vectors, w.Whole(), false, kernel.OnlyForward)
		}
		for i, r := range columns {
			if i == 0 || r.system != columns[i-1].system {
				f.RootsOfPivots(roots, r.lane)
				for j := 0; transposed && j < len(roots); j++ {
					roots[j] = 1 / roots[j]
				}
			}
			if transposed {
				fromLane(r.x, w.X[r.lane:], w.RowPosition, roots, width, width)
			} else {
				toLane(w.X[r.lane:], r.b, w.RowPosition, roots, width, width) // back substitution then divides by D
			}
		}
		if !transposed {
			f.Substitute(&w.Vectors, w.Whole(), false, kernel.OnlyBackward)
			for _, r := range columns {
				fromLane(r.x, w.Y[r.lane:], w.RowPosition, nil, width, width)
			}
		}
	})
}

// SampleTangent sets y to Pᵀ Ċᵀ P x, where Ċ is the derivative of C along a change of one system's values.
// If x = M z, the derivative of x is then −M y. Both x and y are N×k.
func (g *Group[T]) SampleTangent(system int, y, x []T, k int, change []T) error {
	return g.withOwnFactors(system, y, func(f *numeric.Factors[T], mem *scratch.Arena) error {
		found := scratch.Make[T](mem, len(y))
		err := f.CholeskyTangent(g.ctx, found, byPosition(mem, f, x, k), k, change)
		for row, position := range f.RowPosition {
			copy(y[row*k:][:k], found[int(position)*k:])
		}
		return err
	})
}

// SampleCotangent is the transpose of [Group.SampleTangent]: it sets z, which has a number for each entry, from y.
func (g *Group[T]) SampleCotangent(system int, z, x []T, k int, y []T) error {
	return g.withOwnFactors(system, z, func(f *numeric.Factors[T], mem *scratch.Arena) error {
		return f.CholeskyCotangent(g.ctx, z, byPosition(mem, f, y, k), byPosition(mem, f, x, k), k)
	})
}

// byPosition returns the rows of an N×k matrix in the order of elimination.
func byPosition[T frontal.Scalar](mem *scratch.Arena, f *numeric.Factors[T], x []T, k int) []T {
	permuted := scratch.Make[T](mem, len(x))
	for row, position := range f.RowPosition {
		copy(permuted[int(position)*k:], x[row*k:][:k])
	}
	return permuted
}
