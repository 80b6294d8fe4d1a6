//go:build go1.27 && goexperiment.simd

package packed

import (
	"simd"
	"unsafe"

	"gophax/gocore/linalg/internal/batch"
	"gophax/internal/dense"
	"gophax/internal/parallel"
	"gophax/internal/scratch"
	"gophax/internal/vec"
)

// factorLU eliminates below the diagonal of an m×n matrix, with partial pivoting. Step k
// swaps row k with the one pivots[k] further down, and leaves its multipliers, negated,
// in column k. As in LINPACK, later swaps do not move them.
func (a view32) factorLU(pivots view32, m, n int) {
	var zero simd.Float32s
	one := splat32(1)
	for k := range min(m, n) {
		column := a.from(k, k)
		top := *column.first
		pivot, largest, row := top, top.Abs(), zero
		index, p := one, column.first
		for rest := m - k - 1; rest > 0; rest-- {
			p = step32(p, a.down)
			size := p.Abs()
			larger := size.Greater(largest)
			pivot, row, largest = p.IfElse(larger, pivot), index.IfElse(larger, row), size.IfElse(larger, largest) // Max might take a NaN
			index = index.Add(one)
		}
		*column.first, *pivots.at(k, 0) = pivot, row

		// A true division, so that a repeated row cancels exactly.
		divisor := one.IfElse(pivot.Equal(zero), zero.Sub(pivot))
		index, p = one, column.first
		for rest := m - k - 1; rest > 0; rest-- {
			p = step32(p, a.down)
			*p = top.IfElse(index.Equal(row), *p).Div(divisor)
			index = index.Add(one)
		}
		if k+1 < m {
			a.from(k, k+1).eliminate(column, row, m-k, n-k-1)
		}
	}
}

// factor is factorLU for the whole matrix, real or complex.
func (p *pack32) factor(pivots view32) {
	if p.parts == 2 {
		p.factorComplexLU(pivots, p.rows, p.cols)
	} else {
		p.factorLU(pivots, p.rows, p.cols)
	}
}

// eliminate does one step of factorLU to an m×n matrix of adjacent columns and several rows. It swaps
// the first row with the given one, and adds multiples of that to the others.
func (a view32) eliminate(multipliers view32, row simd.Float32s, m, n int) {
	if unsafe.Sizeof(row) == 32 && vec.AVX2() {
		dense.Eliminate32(unsafe.Pointer(a.first), unsafe.Pointer(multipliers.first), unsafe.Pointer(&row), a.down, multipliers.down, m, n)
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

// isolateInfinities zeroes the finite numbers in each row of an n×n matrix that holds an
// infinity. That changes the limit of no solution or determinant, and it keeps the row from
// being a pivot's too early, which would spread the infinity.
func (a view32) isolateInfinities(n, parts int) {
	var zero simd.Float32s
	inf := splat32(inf32)
	for i := range n {
		row := a.from(i, 0).t().split() // an entry in each row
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

// LU is the job P A = L U.
type LU struct {
	LU, A  batch.Stack
	Pivots []int32
}

// LUBody32 does an LU job.
func LUBody32(job *LU, mem *scratch.Arena) parallel.Body {
	m, n := job.A.Rows, job.A.Cols
	steps := min(m, n)
	a, pivots := packFor32(mem, &job.A), newColumn32(mem, steps)
	return eachPack32(func(first int) {
		a.load(&job.A, first)
		scale, _ := a.makeRoom()
		undo := splat32(1).Div(scale)
		a.factor(pivots)
		for k := range steps {
			row := pivots.at(k, 0)
			a.from(k, 0).split().exchange(*row, m-k, k*a.parts)
			a.from(k+1, k).split().t().scale(a.parts, m-k-1, splat32(-1))
			a.from(k, k).split().rescale(1, (n-k)*a.parts, undo)
			*row = row.Add(count32(k))
		}
		a.store(&job.LU, first)
		pivots.storeInts(job.Pivots[first*steps:], steps)
	})
}

// LU for the larger matrices. factorLU swaps rows by blending every entry that it updates.
// Here each lane swaps its own two rows, one number at a time, which leaves the
// arithmetic to sums that stay in registers.

// croutPays32 reports whether factorCrout is the faster at order n, with so many columns to solve
// for. The rule is measured on AVX2. AVX-512 has masks, which make blending cheap.
func croutPays32(n, columns int) bool {
	return n >= 8+2*lanes32() && !vec.AVX512() && (!vec.AVX2() || n >= 24 && 2*columns >= n)
}

// factorCrout factors an n×n matrix in Crout's order. It finds the bits of factorLU,
// but applies all the swaps to the multipliers, as LAPACK does.
func (a view32) factorCrout(pivots view32, n int) {
	var zero simd.Float32s
	one := splat32(1)
	for k := range n {
		column := a.from(k, k)
		column.addInOrder(a.from(k, 0), a.from(0, k), n-k, k)
		var largest, row, index simd.Float32s
		for i := range n - k {
			size := column.at(i, 0).Abs()
			row, largest = index.IfElse(size.Greater(largest), row), size.Max(largest)
			index = index.Add(one)
		}
		*pivots.at(k, 0) = row
		a.from(k, 0).exchangeByLane(row, n)

		divisor := one.IfElse(column.first.Equal(zero), zero.Sub(*column.first))
		for i := 1; i < n-k; i++ {
			*column.at(i, 0) = column.at(i, 0).Div(divisor)
		}
		a.from(k, k+1).t().addInOrder(a.from(0, k+1).t(), a.from(k, 0).t(), n-k-1, k)
	}
}

// addInOrder adds B x to the column y, where B is m×n. Unlike addProduct it rounds
// as elimination does, term by term, so that a repeated row cancels exactly.
func (y view32) addInOrder(b, x view32, m, n int) {
	i := 0
	for ; i+4 <= m; i += 4 {
		y0, y1, y2, y3 := y.at(i, 0), y.at(i+1, 0), y.at(i+2, 0), y.at(i+3, 0)
		s0, s1, s2, s3 := *y0, *y1, *y2, *y3
		p, q, d := b.at(i, 0), x.first, b.down
		for rest := n; rest > 0; rest-- {
			c := *q
			s0, s1 = p.MulAdd(c, s0), step32(p, d).MulAdd(c, s1)
			s2, s3 = step32(p, 2*d).MulAdd(c, s2), step32(p, 3*d).MulAdd(c, s3)
			p, q = step32(p, b.across), step32(q, x.down)
		}
		*y0, *y1, *y2, *y3 = s0, s1, s2, s3
	}
	for ; i < m; i++ {
		s, p, q := *y.at(i, 0), b.at(i, 0), x.first
		for rest := n; rest > 0; rest-- {
			s = p.MulAdd(*q, s)
			p, q = step32(p, b.across), step32(q, x.down)
		}
		*y.at(i, 0) = s
	}
}

// exchangeByLane is exchange for n columns, at a cost that does not grow with the rows.
// It moves numbers as integers, because a scalar float would need an SSE instruction.
func (a view32) exchangeByLane(row simd.Float32s, n int) {
	row = row.Add(splat32(0.5 / eps32)) // whose last bits are then the row
	for lane, bits := range unsafe.Slice((*word32)(unsafe.Pointer(&row)), lanes32()) {
		apart := int(uint8(bits)) * a.down
		if apart == 0 {
			continue
		}
		p := unsafe.Add(unsafe.Pointer(a.first), lane*int(unsafe.Sizeof(bits)))
		swapWords32(p, apart, a.across, n)
	}
}

// swapWords32 swaps n words, a stride apart, with those that many bytes further on.
func swapWords32(p unsafe.Pointer, further, stride, n int) {
	swap := func() {
		x, y := (*word32)(p), (*word32)(unsafe.Add(p, further))
		*x, *y = *y, *x
		p = unsafe.Add(p, stride)
	}
	for ; n >= 4; n -= 4 {
		swap()
		swap()
		swap()
		swap()
	}
	for ; n > 0; n-- {
		swap()
	}
}

// applyMultipliers overwrites the n×k matrix b with L⁻¹ b, given the negated L of factorCrout.
func (b view32) applyMultipliers(l view32, n, k int) {
	for j := 0; j < k; j += 4 { // so few columns stay in the cache
		columns := b.from(0, j).t()
		for i := 1; i < n; i++ {
			columns.from(0, i).addInOrder(columns, l.from(i, 0).t(), min(4, k-j), i)
		}
	}
}

// solveCrout multiplies b by the inverse of the matrix that factorCrout has factored.
func (b *pack32) solveCrout(lu, pivots view32) {
	for k := range b.rows {
		b.from(k, 0).exchangeByLane(*pivots.at(k, 0), b.cols)
	}
	b.applyMultipliers(lu, b.rows, b.cols)
	b.substitute(lu, true, false)
}

// invertCrout is solveCrout for a diagonal x with equal entries. It forms U⁻¹ L⁻¹ P with the
// swaps last, so that it can skip the zeros of L⁻¹.
func (x *pack32) invertCrout(lu, pivots view32) {
	n := x.rows
	for j := 0; j < n; j += 4 {
		x.from(j, j).applyMultipliers(lu.from(j, j), n-j, min(4, n-j))
	}
	x.substitute(lu, true, false)
	for k := n - 2; k >= 0; k-- {
		x.t().from(k, 0).exchangeByLane(*pivots.at(k, 0), n)
	}
}
