//go:build go1.27 && goexperiment.simd

package packed

import (
	"simd"

	"gophax/gocore/linalg/internal/batch"
	"gophax/internal/vec"
	"gophax/internal/vmath"
)

// loneLU32 is factorLU for the m×n matrix in data or, if it is square, for its transpose. It
// returns the factors as the rows of a sheet, one for each column. No row of the matrix moves:
// order says where the swaps would have put it, and pivots gives them as LAPACK does.
func loneLU32(room *Room, data []float32, m, n int, transposed bool, order, pivots *permutation) (columns view32, ok bool) {
	var zero simd.Float32s
	columns = sheet32(room, 0, m)
	if transposed {
		columns.read(data, &unpermuted, n, m)
	} else {
		columns.readGrid(gridOf32(data, n).t(), n, m)
	}
	if bounded, sizable, _ := columns.survey(n, m); !bounded || !sizable {
		return columns, false
	}
	a, waiting := columns.grid().t(), sheet32(room, 1, m) // the ordinal of each row yet to be a pivot's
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
			if !some32(below) {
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

// largest returns which of the given rows of a finite column first has the greatest modulus.
func (g grid32) largest(rows []uint8) (place int) {
	var most word32
	for i, row := range rows {
		if size := *g.word(int(row), 0) << 1; size > most {
			most, place = size, i
		}
	}
	return place
}

// LoneLU32 does element i of an LU job.
func LoneLU32(job LU, i int, room *Room) bool {
	var zero simd.Float32s
	var pivots permutation
	m, n, order := job.A.Rows, job.A.Cols, unpermuted
	columns, ok := loneLU32(room, batch.Reals[float32](&job.A, i, 1), m, n, false, &order, &pivots)
	if !ok {
		return false
	}
	lu, steps := sheet32(room, 1, n), min(m, n)
	lu.from(0, blocks32(n)-1).fill(m, 1, zero)
	lu.grid().setRows(columns.grid().t(), &order, m, n)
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

// LoneDet32 does element i of a Det job.
func LoneDet32(job Det, i int, room *Room) bool {
	var pivots permutation
	n, order := job.A.Rows, unpermuted
	columns, ok := loneLU32(room, batch.Reals[float32](&job.A, i, 1), n, n, false, &order, &pivots)
	if !ok {
		return false
	}
	parity := 1
	for k, place := range pivots[:n] {
		if int(place) != k {
			parity = -parity
		}
	}
	a, det := columns.grid().t(), splat32(1)
	if parity < 0 {
		det = splat32(-1)
	}
	strayed := det.NotEqual(det)
	for k, row := range order[:n] {
		det = det.Mul(a.splat(int(row), k))
		strayed = strayed.Or(outOfRange32(det))
	}
	switch {
	case some32(strayed):
		vec.Leave()
		product := batch.Product{Fraction: float64(parity)}
		for k, row := range order[:n] {
			product = product.Times(float64(*a.number(int(row), k))).Times(1)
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

// loneCholesky32 is symmetrise and factorCholesky for the n×n matrix in data. It returns a sheet
// that holds Lᵀ.
func loneCholesky32(room *Room, data []float32, n int, read batch.Triangle) (r view32, ok bool) {
	var zero simd.Float32s
	a, blocks := gridOf32(data, n), blocks32(n)
	r, weight := sheet32(room, 0, n), splat32(1)
	if read == batch.Lower {
		r.readGrid(a.t(), n, n)
	} else {
		r.read(data, &unpermuted, n, n)
	}
	if bounded, _, _ := r.survey(n, n); !bounded {
		return r, false
	}
	mirror := sheet32(room, 1, n)
	if read == batch.Both {
		mirror.readGrid(a.t(), n, n)
		weight = splat32(0.5)
	} else {
		mirror.down, mirror.across = 0, 0
		*mirror.first = zero
	}
	for k := range n {
		above, end, first := r.grid().from(0, k), k*r.down, int(uint(k)/uint(lanes32()))
		squares := zero.Sub(a.splat(k, k))
		for at := 0; at < end; at += r.down {
			c := above.splatAt(at)
			squares = c.MulAdd(c, squares)
		}
		pivot := zero.Sub(squares)
		if !some32(pivot.Greater(splat32(2 / roomy32))) {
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

// LoneCholesky32 does element i of a Cholesky job.
func LoneCholesky32(job Cholesky, i int, room *Room) bool {
	n, l := job.A.Rows, batch.Reals[float32](&job.L, i, 1)
	r, ok := loneCholesky32(room, batch.Reals[float32](&job.A, i, 1), n, job.Read)
	if !ok {
		return false
	}
	if job.Upper {
		return r.write(l, &unpermuted, n, n)
	}
	gridOf32(l, n).setRows(r.grid().t(), &unpermuted, n, n)
	return true
}

// LoneSolve32 does element i of a Solve job, as system32 would.
func LoneSolve32(job Solve, i int, room *Room) bool {
	var pivots permutation
	order := unpermuted
	n, k, structure := job.X.Rows, job.X.Cols, job.Structure
	data := batch.Reals[float32](&job.A, job.A.Index(i), 1)
	a, in, out := gridOf32(data, n), &order, &unpermuted
	switch structure {
	case batch.General:
		columns, ok := loneLU32(room, data, n, n, job.Transpose, &order, &pivots)
		if !ok {
			return false
		}
		a = columns.grid().t()
	case batch.PositiveDefinite:
		r, ok := loneCholesky32(room, data, n, job.Read)
		if !ok {
			return false
		}
		a = r.grid().t()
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

	x := sheet32(room, 2, k)
	if job.B.Wanted() {
		x.read(batch.Reals[float32](&job.B, job.B.Index(i), 1), in, n, k)
		if bounded, _, tiny := x.survey(n, k); !bounded || tiny {
			return false
		}
	} else {
		x.readIdentity(in, n, k)
	}
	for block := range blocks32(k) {
		b := x.from(0, block)
		switch {
		case structure == batch.General:
			b.eliminateAlone(a, &order, n)
		case structure.Hermitian():
			b.substituteAlone(a, n, false)
			b.upturned(n).substituteAlone(a.t().reversed(n), n, false)
		case structure == batch.FactoredLU:
			b.substituteAlone(a, n, !job.Transpose)
			b.upturned(n).substituteAlone(a.reversed(n), n, job.Transpose)
		case structure.Upper() != job.Transpose:
			b.upturned(n).substituteAlone(a.reversed(n), n, structure.Unit())
		default:
			b.substituteAlone(a, n, structure.Unit())
		}
	}
	// A zero pivot shows here.
	return x.write(batch.Reals[float32](&job.X, i, 1), out, n, k)
}

// addTerms returns sum plus the first n rows of b, weighted by the first row of g, in order.
func (b view32) addTerms(sum simd.Float32s, g grid32, n int) simd.Float32s {
	for p, at := b.first, 0; n > 0; p, at, n = step32(p, b.down), at+g.across, n-1 {
		sum = p.MulAdd(g.splatAt(at), sum)
	}
	return sum
}

// substituteAlone is substitute for one block of a sheet.
func (b view32) substituteAlone(l grid32, n int, unit bool) {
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

// eliminateAlone solves for one block of a sheet, whose rows are in order, with what loneLU32 left.
func (b view32) eliminateAlone(lu grid32, order *permutation, n int) {
	var zero simd.Float32s
	for i := 1; i < n; i++ {
		p := b.at(i, 0)
		*p = b.addTerms(*p, lu.from(int(order[i]), 0), i)
	}
	solved, u := b.upturned(n), grid32{lu.from(0, n-1).first, lu.down, -lu.across}
	for i := range n {
		p, row := solved.at(i, 0), u.from(int(order[n-1-i]), 0)
		*p = zero.Sub(solved.addTerms(zero.Sub(*p), row, i)).Div(row.splat(0, i))
	}
}

// LoneMultiply32 does element i of a Multiply job.
func LoneMultiply32(job Multiply, i int, room *Room) bool {
	var zero simd.Float32s
	m, k, n := job.C.Rows, job.K, job.C.Cols
	a := gridOf32(batch.Reals[float32](&job.A, job.A.Index(i), 1), job.A.Cols)
	if job.TransposeA {
		a = a.t()
	}
	b, c := sheet32(room, 0, n), sheet32(room, 1, n)
	if data := batch.Reals[float32](&job.B, job.B.Index(i), 1); job.TransposeB {
		b.readGrid(gridOf32(data, k).t(), k, n)
	} else {
		b.read(data, &unpermuted, k, n)
	}
	for block := range blocks32(n) {
		b, row, d := b.from(0, block), 0, a.down
		for ; row+4 <= m; row += 4 {
			var s0, s1, s2, s3 simd.Float32s
			p, four := b.first, a.from(row, 0)
			for at := 0; at < k*a.across; at += a.across {
				x := *p
				s0, s1 = x.MulAdd(four.splatAt(at), s0), x.MulAdd(four.splatAt(at+d), s1)
				s2, s3 = x.MulAdd(four.splatAt(at+2*d), s2), x.MulAdd(four.splatAt(at+3*d), s3)
				p = step32(p, b.down)
			}
			*c.at(row, block), *c.at(row+1, block), *c.at(row+2, block), *c.at(row+3, block) = s0, s1, s2, s3
		}
		for ; row < m; row++ {
			*c.at(row, block) = b.addTerms(zero, a.from(row, 0), k)
		}
	}
	return c.write(batch.Reals[float32](&job.C, i, 1), &unpermuted, m, n)
}
