//go:build go1.27 && goexperiment.simd

package packed

import (
	"simd"

	"gophax/internal/scratch"
	"gophax/internal/vmath"
)

// A graded matrix has rows or columns of very different sizes. Its small eigenvalues and singular
// values survive only if no reflection moves a large row into a small one. So in a graded lane each
// reflection first swaps the largest entry of its column to the top, as Powell and Reid (1969) do for
// least squares. The tridiagonal or bidiagonal matrix then has its large entries first, which is the
// order in which the QR iteration finds the small values accurately.

// A rowPivots32 holds the row swaps of one reduction.
type rowPivots32 struct {
	graded simd.Mask32s // the lanes that swap
	swaps  view32       // step k swapped row k with row k + swaps[k]
	steps  int          // how many swaps have been recorded
}

func newRowPivots32(mem *scratch.Arena, steps int) rowPivots32 {
	return rowPivots32{swaps: newColumn32(mem, steps)}
}

// largestRow returns which row of an m×n matrix has the greatest sum of moduli, and that sum. It
// also returns the least sum among the first n rows, which would be the pivot rows if none were swapped.
func (a view32) largestRow(m, n, parts int) (row, greatest, least simd.Float32s) {
	var index simd.Float32s
	one := splat32(1)
	least = splat32(inf32)
	for i := range m {
		var sum simd.Float32s
		for part := range parts {
			p := a.part(part).at(i, 0)
			for rest := n; rest > 0; rest-- {
				sum, p = sum.Add(p.Abs()), step32(p, a.across)
			}
		}
		row, greatest, index = index.IfElse(sum.Greater(greatest), row), greatest.Max(sum), index.Add(one)
		if i < n {
			least = least.Min(sum)
		}
	}
	return row, greatest, least
}

// gradedRows reports the lanes in which the largest row of an m×n matrix exceeds one of its first n rows
// by more than the given ratio.
func (a view32) gradedRows(m, n, parts int, ratio float32) simd.Mask32s {
	_, greatest, least := a.largestRow(m, n, parts)
	return greatest.Greater(least.Mul(splat32(ratio)))
}

// pivot swaps row k of an m×n matrix with the row, from k on, that has the largest entry in column j.
// If j is -1, or those entries are all zero, it takes the row that is largest in the columns after j.
func (p *rowPivots32) pivot(a view32, k, j, m, n, parts int) {
	var zero, row, greatest simd.Float32s
	if j >= 0 {
		row, greatest, _ = a.from(k, j).largestRow(m-k, 1, parts)
	}
	if vanishes := greatest.Equal(zero); vmath.Any32(vanishes.And(p.graded)) {
		largest, _, _ := a.from(k, j+1).largestRow(m-k, n-j-1, parts)
		row = largest.IfElse(vanishes, row)
	}
	*p.swaps.at(k, 0), p.steps = row.Masked(p.graded), k+1
	p.swap(a, k, m, n, parts)
}

// swap applies the swap of step k to an m×n matrix.
func (p *rowPivots32) swap(a view32, k, m, n, parts int) {
	var zero simd.Float32s
	if row := *p.swaps.at(k, 0); vmath.Any32(row.Greater(zero)) {
		for part := range parts {
			a.part(part).from(k, 0).exchange(row, m-k, n)
		}
	}
}

// undo puts the rows of an m×n matrix of eigenvectors or singular vectors back in the input's order.
func (p *rowPivots32) undo(v view32, m, n, parts int) {
	for k := p.steps - 1; k >= 0; k-- {
		p.swap(v, k, m, n, parts)
	}
}
