//go:build go1.27 && goexperiment.simd

package packed

import (
	"simd"
	"unsafe"

	"gonum.org/v1/gonum/floats"

	"gophax/internal/dense"
	"gophax/internal/parallel"
	"gophax/internal/scratch"
	"gophax/internal/vec"
)

// factor factors the matrix by Gaussian elimination with partial pivoting (Golub and Van Loan, Matrix
// Computations, §3.4). Step k swaps row k with the one pivots[k] further down, and leaves its multipliers,
// negated, in column k. As in LINPACK, later swaps do not move them. Each strip of columns first goes through
// the steps of the strips before it, and then through its own.
func (p *pack32) factor(pivots view32) {
	a, m, n := p.whole(), p.rows, p.cols
	for first, width := 0, stripWidth32(m*p.parts); first < n; first += width {
		end := min(first+width, n)
		for k := range min(m, end) {
			column, row, j := a.from(k, k), pivots.at(k, 0), max(k+1, first)
			if k >= first && p.parts == 2 {
				*row = column.pivotComplex(m - k)
			} else if k >= first {
				*row = column.pivot(m - k)
			}
			if k+1 < m {
				a.from(k, j).eliminate(column, row, m-k, end-j, p.parts)
			}
		}
	}
}

// pivot swaps the largest of a column's m entries to the top, and returns the index of the row that it came
// from, for each lane. It overwrites the other entries with their negated multipliers.
func (column view32) pivot(m int) (row simd.Float32s) {
	var zero simd.Float32s
	one, top := splat32(1), *column.first
	pivot, largest := top, top.Abs()
	index, p := one, column.first
	for rest := m - 1; rest > 0; rest-- {
		p = step32(p, column.down)
		size := p.Abs()
		larger := size.Greater(largest)
		pivot, row, largest = p.IfElse(larger, pivot), index.IfElse(larger, row), size.IfElse(larger, largest) // unlike Max, this ignores a NaN
		index = index.Add(one)
	}
	*column.first = pivot

	// Divide rather than multiply by a reciprocal, so that a repeated row cancels exactly.
	divisor := one.IfElse(pivot.Equal(zero), zero.Sub(pivot))
	index, p = one, column.first
	for rest := m - 1; rest > 0; rest-- {
		p = step32(p, column.down)
		*p = top.IfElse(index.Equal(row), *p).Div(divisor)
		index = index.Add(one)
	}
	return row
}

// eliminate does one step of [pack32.factor] on an m×n matrix whose columns are adjacent, with m > 1. It swaps
// the first row with the one whose index is in each lane of row. It then adds to each later row i the
// new first row times entry i of the column multipliers. Vectors of 32 or 64 bytes go to the assembly for
// AVX2 or AVX-512.
func (a view32) eliminate(multipliers view32, row *simd.Float32s, m, n, parts int) {
	switch first, l := unsafe.Pointer(a.first), unsafe.Pointer(multipliers.first); {
	case unsafe.Sizeof(*row) == 64 && vec.AVX512():
		dense.Eliminate32AVX512(first, l, unsafe.Pointer(row), a.down, multipliers.down, m, n, parts)
	case unsafe.Sizeof(*row) == 32 && vec.AVX2():
		dense.Eliminate32(first, l, unsafe.Pointer(row), a.down, multipliers.down, m, n, parts)
	case parts == 2:
		a.eliminateComplex(multipliers, *row, m, n)
	default:
		a.eliminateReal(multipliers, *row, m, n)
	}
}

// eliminateReal is eliminate for real matrices, in Go.
func (a view32) eliminateReal(multipliers view32, row simd.Float32s, m, n int) {
	if lanes32() == 1 && n >= longRow {
		a.exchange(row, m, n)
		for i := 1; i < m; i++ {
			floats.AddScaled(a.doubles(i, n), multipliers.doubles(i, 1)[0], a.doubles(0, n))
		}
		return
	}
	one, d := splat32(1), a.across
	j := 0
	for ; j+4 <= n; j += 4 {
		first := a.at(0, j)
		t0, t1, t2, t3 := *first, *step32(first, d), *step32(first, 2*d), *step32(first, 3*d)
		u0, u1, u2, u3 := t0, t1, t2, t3
		index, p := one, first
		for rest := m - 1; rest > 0; rest-- {
			p = step32(p, a.down)
			chosen := index.Equal(row)
			u0, u1 = p.IfElse(chosen, u0), step32(p, d).IfElse(chosen, u1)
			u2, u3 = step32(p, 2*d).IfElse(chosen, u2), step32(p, 3*d).IfElse(chosen, u3)
			index = index.Add(one)
		}
		*first, *step32(first, d), *step32(first, 2*d), *step32(first, 3*d) = u0, u1, u2, u3
		index, p = one, first
		l := multipliers.first
		for rest := m - 1; rest > 0; rest-- {
			p, l = step32(p, a.down), step32(l, multipliers.down)
			chosen, c := index.Equal(row), *l
			p1, p2, p3 := step32(p, d), step32(p, 2*d), step32(p, 3*d)
			*p = c.MulAdd(u0, t0.IfElse(chosen, *p))
			*p1 = c.MulAdd(u1, t1.IfElse(chosen, *p1))
			*p2 = c.MulAdd(u2, t2.IfElse(chosen, *p2))
			*p3 = c.MulAdd(u3, t3.IfElse(chosen, *p3))
			index = index.Add(one)
		}
	}
	for ; j < n; j++ {
		first := a.at(0, j)
		t := *first
		u, index, p := t, one, first
		for rest := m - 1; rest > 0; rest-- {
			p = step32(p, a.down)
			u = p.IfElse(index.Equal(row), u)
			index = index.Add(one)
		}
		*first = u
		index, p = one, first
		l := multipliers.first
		for rest := m - 1; rest > 0; rest-- {
			p, l = step32(p, a.down), step32(l, multipliers.down)
			*p = l.MulAdd(u, t.IfElse(index.Equal(row), *p))
			index = index.Add(one)
		}
	}
}

// isolateInfinities zeroes the finite numbers in each row of an n×n matrix that holds an infinity. That
// does not change the limit of any solution or determinant. It keeps the row from being chosen as a
// pivot row too early, which would spread the infinity.
func (a view32) isolateInfinities(n, parts int) {
	var zero simd.Float32s
	inf := splat32(inf32)
	for i := range n {
		row := a.from(i, 0).t().partsAsColumns() // each entry of row i, as a row of its parts
		var found simd.Float32s
		for j := range n {
			for part := range parts {
				found = inf.IfElse(row.at(j, part).Abs().Equal(inf), found)
			}
		}
		for j := range n {
			for part := range parts {
				p := row.at(j, part)
				*p = zero.IfElse(p.Abs().Less(found), *p)
			}
		}
	}
}

// LUBody32 does an LU job.
func LUBody32(job *LU, mem *scratch.Arena) parallel.Body {
	m, n := job.A.Rows, job.A.Cols
	steps := min(m, n)
	a, pivots := packFor32(mem, &job.A), newColumn32(mem, steps)
	return eachPack32(func(first int) {
		a.load(&job.A, first)
		scale, _ := a.scaleIntoRange()
		undo := splat32(1).Div(scale)
		a.factor(pivots)
		for k := range steps { // convert the factors and pivots to LAPACK's form, and undo U's scale
			row := pivots.at(k, 0)
			a.from(k, 0).partsAsColumns().exchange(*row, m-k, k*a.parts)
			a.from(k+1, k).partsAsColumns().t().scale(a.parts, m-k-1, splat32(-1))
			a.from(k, k).partsAsColumns().rescale(1, (n-k)*a.parts, undo)
			*row = row.Add(count32(k))
		}
		a.store(&job.LU, first)
		pivots.storeInts(job.Pivots[first*steps:], steps)
	})
}
