//go:build go1.27 && goexperiment.simd

package packed

import (
	"simd"

	"gophax/gocore/linalg/internal/batch"
	"gophax/internal/vec"
	"gophax/internal/vmath"
)

// unblockedLU32 is [pack32.factor] for the m×n matrix in data. If transposed is set, the matrix must be square,
// and its transpose is factored. It returns a panel with one row for each column of the factors. No row
// moves. Instead, order lists the rows as the swaps would leave them, and pivots the swaps as LAPACK does.
func unblockedLU32(work *Workspace, data []float32, m, n int, transposed bool, order, pivots *permutation) (columns view32, ok bool) {
	var zero simd.Float32s
	columns = panel32(work, 0, m)
	if transposed {
		columns.read(data, &unpermuted, n, m)
	} else {
		columns.readStrided(rowMajor32(data, n).t(), n, m)
	}
	if bounded, sizable, _ := columns.checkRange(n, m); !bounded || !sizable {
		return columns, false
	}
	// waiting holds each row's number, counted from 1, or 0 once it has been a pivot row.
	a, waiting := columns.scalars().t(), panel32(work, 1, m)
	waiting.read(ordinals32[:], &unpermuted, 1, m)
	for k := range min(m, n) {
		place := k + a.from(0, k).largest(order[k:m])
		row := int(order[place])
		order[k], order[place], pivots[k] = order[place], order[k], uint8(place)
		pivot, top := a.splat(row, k), a.from(row, k)
		divisor := splat32(1).IfElse(pivot.Equal(zero), zero.Sub(pivot))
		for block := range blocks32(m) {
			ordinals := waiting.at(0, block)
			*ordinals = ordinals.Masked(ordinals.NotEqual(count32(row + 1)))
			below := ordinals.Greater(zero)
			if !vmath.Any32(below) {
				continue
			}
			p := columns.at(k, block)
			l := p.Div(divisor)
			*p = l.IfElse(below, *p)
			for at, end := columns.down, (n-k)*columns.down; at < end; at += columns.down {
				q := step32(p, at)
				*q = l.MulAdd(top.splatAt(at), *q).IfElse(below, *q)
			}
		}
	}
	return columns, true
}

// largest returns the position in rows of the first entry of greatest modulus in a finite column.
func (g strided32) largest(rows []uint8) (place int) {
	var most word32
	for i, row := range rows {
		if size := *g.word(int(row), 0) << 1; size > most { // without the sign, the bits sort as the moduli do
			most, place = size, i
		}
	}
	return place
}

// UnblockedLU32 does element i of an LU job.
func UnblockedLU32(job LU, i int, work *Workspace) bool {
	var zero simd.Float32s
	var pivots permutation
	m, n, order := job.A.Rows, job.A.Cols, unpermuted
	columns, ok := unblockedLU32(work, batch.Reals[float32](&job.A, i, 1), m, n, false, &order, &pivots)
	if !ok {
		return false
	}
	lu, steps := panel32(work, 1, n), min(m, n)
	lu.from(0, blocks32(n)-1).fill(m, 1, zero)
	lu.scalars().setRows(columns.scalars().t(), &order, m, n)
	for block := range blocks32(n) {
		ordinals := ordinalsIn32(block)
		for row := range m {
			p := lu.at(row, block)
			*p = zero.Sub(*p).IfElse(ordinals.LessEqual(count32(row)), *p)
		}
	}
	for k, row := range pivots[:steps] {
		job.Pivots[i*steps+k] = int32(row)
	}
	return lu.write(batch.Reals[float32](&job.LU, i, 1), &unpermuted, m, n)
}

// UnblockedDet32 does element i of a Det job.
func UnblockedDet32(job Det, i int, work *Workspace) bool {
	var pivots permutation
	n, order := job.A.Rows, unpermuted
	columns, ok := unblockedLU32(work, batch.Reals[float32](&job.A, i, 1), n, n, false, &order, &pivots)
	if !ok {
		return false
	}
	parity := 1
	for k, place := range pivots[:n] {
		if int(place) != k {
			parity = -parity
		}
	}
	a, det := columns.scalars().t(), splat32(1)
	if parity < 0 {
		det = splat32(-1)
	}
	outOfRange := det.NotEqual(det)
	for k, row := range order[:n] {
		det = det.Mul(a.splat(int(row), k))
		outOfRange = outOfRange.Or(outOfRange32(det))
	}
	switch {
	case vmath.Any32(outOfRange):
		vec.Leave()
		product := batch.ScaledProduct{Fraction: float64(parity)}
		for k, row := range order[:n] {
			product = product.Times(float64(*a.number(int(row), k))).Times(1) // as in DetBody32, for a matrix whose scale is 1
		}
		job.Store(i, product)
	case job.Log.Wanted():
		sign32(det).StorePart(batch.Reals[float32](&job.Sign, i, 1))
		vmath.Log32(det.Abs()).StorePart(batch.Reals[float32](&job.Log, i, 1))
	default:
		det.StorePart(batch.Reals[float32](&job.Det, i, 1))
	}
	return true
}

// unblockedCholesky32 is symmetrise and factorCholesky for the n×n matrix in data. It returns a panel
// that holds Lᵀ.
func unblockedCholesky32(work *Workspace, data []float32, n int, read batch.Triangle) (r view32, ok bool) {
	var zero simd.Float32s
	a, blocks := rowMajor32(data, n), blocks32(n)
	r, weight := panel32(work, 0, n), splat32(1)
	if read == batch.Lower {
		r.readStrided(a.t(), n, n)
	} else {
		r.read(data, &unpermuted, n, n)
	}
	if bounded, _, _ := r.checkRange(n, n); !bounded {
		return r, false
	}
	mirror := panel32(work, 1, n)
	if read == batch.Both {
		mirror.readStrided(a.t(), n, n)
		weight = splat32(0.5)
	} else {
		mirror.down, mirror.across = 0, 0
		*mirror.first = zero
	}
	for k := range n {
		above, end, first := r.scalars().from(0, k), k*r.down, int(uint(k)/uint(lanes32()))
		squares := zero.Sub(a.splat(k, k))
		for at := 0; at < end; at += r.down {
			c := above.splatAt(at)
			squares = c.MulAdd(c, squares)
		}
		pivot := zero.Sub(squares)
		if !vmath.Any32(pivot.Greater(splat32(2 / safeMax32))) {
			return r, false
		}
		root, own := pivot.Sqrt(), count32(k+1)
		for block := range first {
			*r.at(k, block) = zero
		}
		for block := first; block < blocks; block++ {
			p := r.at(0, block)
			sum := zero.Sub(step32(p, end).Add(*mirror.at(k, block)).Mul(weight))
			for at := 0; at < end; at += r.down {
				sum = step32(p, at).MulAdd(above.splatAt(at), sum)
			}
			p, ordinals := step32(p, end), ordinalsIn32(block)
			*p = zero.Sub(sum.Div(root)).IfElse(ordinals.Greater(own), root.Masked(ordinals.Equal(own)))
		}
	}
	return r, true
}

// UnblockedCholesky32 does element i of a Cholesky job.
func UnblockedCholesky32(job Cholesky, i int, work *Workspace) bool {
	n, l := job.A.Rows, batch.Reals[float32](&job.L, i, 1)
	r, ok := unblockedCholesky32(work, batch.Reals[float32](&job.A, i, 1), n, job.Read)
	if !ok {
		return false
	}
	if job.Upper {
		return r.write(l, &unpermuted, n, n)
	}
	rowMajor32(l, n).setRows(r.scalars().t(), &unpermuted, n, n)
	return true
}

// UnblockedSolve32 does element i of a Solve job, as system32 would. The permutations named in and out
// give, for each row of the panel, its row in B and its row in X.
func UnblockedSolve32(job Solve, i int, work *Workspace) bool {
	var pivots permutation
	order := unpermuted
	n, k, structure := job.X.Rows, job.X.Cols, job.Structure
	data := batch.Reals[float32](&job.A, job.A.Index(i), 1)
	a, in, out := rowMajor32(data, n), &order, &unpermuted
	switch structure {
	case batch.General:
		columns, ok := unblockedLU32(work, data, n, n, job.Transpose, &order, &pivots)
		if !ok {
			return false
		}
		a = columns.scalars().t()
	case batch.PositiveDefinite:
		r, ok := unblockedCholesky32(work, data, n, job.Read)
		if !ok {
			return false
		}
		a = r.scalars().t()
	case batch.UpperCholesky:
		a = a.t()
	case batch.LowerCholesky:
	case batch.FactoredLU:
		for step, row := range job.Pivots[min(i*n, len(job.Pivots)-n):][:n] {
			order[step], order[row] = order[row], order[step]
		}
		fallthrough
	default:
		if job.Transpose {
			a, in, out = a.t(), out, in
		}
	}

	x := panel32(work, 2, k)
	if job.B.Wanted() {
		x.read(batch.Reals[float32](&job.B, job.B.Index(i), 1), in, n, k)
		if bounded, _, tiny := x.checkRange(n, k); !bounded || tiny {
			return false
		}
	} else {
		x.readIdentity(in, n, k)
	}
	for block := range blocks32(k) {
		b := x.from(0, block)
		switch {
		case structure == batch.General:
			b.solveUnblocked(a, &order, n)
		case structure.Hermitian():
			b.substituteUnblocked(a, n, false)
			b.flipRows(n).substituteUnblocked(a.t().reversed(n), n, false)
		case structure == batch.FactoredLU:
			b.substituteUnblocked(a, n, !job.Transpose)
			b.flipRows(n).substituteUnblocked(a.reversed(n), n, job.Transpose)
		case structure.Upper() != job.Transpose:
			b.flipRows(n).substituteUnblocked(a.reversed(n), n, structure.Unit())
		default:
			b.substituteUnblocked(a, n, structure.Unit())
		}
	}
	// A zero pivot has made the solution infinite or NaN, and then write returns false.
	return x.write(batch.Reals[float32](&job.X, i, 1), out, n, k)
}

// addTerms returns sum plus the first n rows of b, weighted by the first row of g and added in order.
func (b view32) addTerms(sum simd.Float32s, g strided32, n int) simd.Float32s {
	for p, at := b.first, 0; n > 0; p, at, n = step32(p, b.down), at+g.across, n-1 {
		sum = p.MulAdd(g.splatAt(at), sum)
	}
	return sum
}

// substituteUnblocked is substitute for one block of a panel.
func (b view32) substituteUnblocked(l strided32, n int, unit bool) {
	var zero simd.Float32s
	for i := range n {
		p, row := b.at(i, 0), l.from(i, 0)
		x := zero.Sub(b.addTerms(zero.Sub(*p), row, i))
		if !unit {
			x = x.Div(row.splat(0, i))
		}
		*p = x
	}
}

// solveUnblocked solves for one block of a panel, with the factors and the order that unblockedLU32 left.
// The rows of b must already be permuted by that order.
func (b view32) solveUnblocked(lu strided32, order *permutation, n int) {
	var zero simd.Float32s
	for i := 1; i < n; i++ {
		p := b.at(i, 0)
		*p = b.addTerms(*p, lu.from(int(order[i]), 0), i)
	}
	solved, u := b.flipRows(n), strided32{lu.from(0, n-1).first, lu.down, -lu.across}
	for i := range n {
		p, row := solved.at(i, 0), u.from(int(order[n-1-i]), 0)
		*p = zero.Sub(solved.addTerms(zero.Sub(*p), row, i)).Div(row.splat(0, i))
	}
}
