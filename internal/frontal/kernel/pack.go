//go:build go1.27 && goexperiment.simd

package kernel

import (
	"simd"
	"unsafe"

	"gophax/internal/vec"
)

func factor(p *Pack, a *Parts, work []float64) {
	clear(work)
	if useAssembly && !p.Complex && len(work) > 0 {
		factorInAssembly(p, a, work)
		return
	}
	x, diagonal := pairs(work), pairs(a.Diagonal)
	lower, upper, aLower, aUpper := pairs(p.Lower), pairs(p.Upper), pairs(a.Lower), pairs(a.Upper)
	weight := simd.BroadcastFloat64s(1)
	if p.Symmetric {
		weight = simd.BroadcastFloat64s(0.5)
	}
	for j := range int32(len(p.Factor.First) - 1) {
		own, pivot, inverse := x.at(j), pairs(p.Diagonal).at(j), pairs(p.Reciprocals).at(j)
		own.a, own.b = diagonal.at(j).a, diagonal.at(j).b
		reduceColumn(p, j, x, aLower, lower, upper, weight)
		pivot.a, pivot.b = own.a, own.b
		inverse.a, inverse.b = reciprocal(own.a, own.b, p.Complex)
		if storeColumn(p, j, x, lower); !p.Symmetric {
			reduceColumn(p, j, x, aUpper, upper, lower, weight)
			storeColumn(p, j, x, upper)
		}
	}
	vec.Leave()
}

// reduceColumn sets x to column j of a, times weight, minus its updates from the earlier columns of l.
func reduceColumn(p *Pack, j int32, x, a, l, u *pair, weight simd.Float64s) {
	a = a.at(p.Matrix.First[j])
	for _, i := range p.Matrix.Rows[p.Matrix.First[j]:p.Matrix.First[j+1]] {
		y := x.at(i)
		y.a, y.b = a.a.Mul(weight), a.b.Mul(weight)
		a = a.at(1)
	}
	pivots, rows, tails := pairs(p.Diagonal), p.Factor.Rows, p.Tails[p.FirstTail[j]:p.FirstTail[j+1]]
	if p.Complex {
		for _, tail := range tails {
			top, pivot := u.at(tail.From), pivots.at(tail.Column)
			s, t := times(top.a, top.b, pivot.a.Neg(), pivot.b.Neg(), true)
			addScattered(x, l.at(tail.From), rows[tail.From:tail.To], s, t, true)
		}
		return
	}
	// Most of the time goes here, on tails so short that a call would double it.
	minusOne := simd.BroadcastFloat64s(-1)
	for k := range tails {
		tail := &tails[k]
		top, pivot, v := u.at(tail.From), pivots.at(tail.Column), l.at(tail.From)
		s, t := top.a.Mul(pivot.a.Mul(minusOne)), top.b.Mul(pivot.b.Mul(minusOne))
		for _, i := range rows[tail.From:tail.To] {
			y := x.at(i)
			y.a, y.b = v.a.MulAdd(s, y.a), v.b.MulAdd(t, y.b)
			v = v.at(1)
		}
	}
}

// storeColumn divides x by pivot j to make column j of l, and clears x for the next column.
func storeColumn(p *Pack, j int32, x, l *pair) {
	var zero simd.Float64s
	inverse := pairs(p.Reciprocals).at(j)
	a, b, isComplex := inverse.a, inverse.b, p.Complex
	l = l.at(p.Factor.First[j])
	for _, i := range p.Factor.Rows[p.Factor.First[j]:p.Factor.First[j+1]] {
		y := x.at(i)
		if isComplex {
			l.a, l.b = y.a.Mul(a).Sub(y.b.Mul(b)), y.a.MulAdd(b, y.b.Mul(a))
		} else {
			l.a, l.b = y.a.Mul(a), y.b.Mul(b)
		}
		y.a, y.b = zero, zero
		l = l.at(1)
	}
}

func symmetrize(usable []float64, pattern *Triangle, a *Parts, tolerance float64) {
	s, t, fraction := pairs(usable).a, pairs(usable).b, simd.BroadcastFloat64s(tolerance)
	diagonal, lower, upper := pairs(a.Diagonal), pairs(a.Lower), pairs(a.Upper)
	for j := range int32(len(pattern.First) - 1) {
		own := diagonal.at(j)
		for _, i := range pattern.Rows[pattern.First[j]:pattern.First[j+1]] {
			other, u, v := diagonal.at(i), lower.a, lower.b
			s = s.Masked(u.Sub(upper.a).Abs().LessEqual(own.a.Min(other.a).Max(u.Abs()).Mul(fraction)))
			t = t.Masked(v.Sub(upper.b).Abs().LessEqual(own.b.Min(other.b).Max(v.Abs()).Mul(fraction)))
			lower.a, lower.b = u.Add(upper.a), v.Add(upper.b)
			lower, upper = lower.at(1), upper.at(1)
		}
	}
	pairs(usable).a, pairs(usable).b = s, t
	vec.Leave()
}

func checkPivots(usable []float64, p *Pack, a *Parts, relative float64, positive bool) {
	s, t := pairs(usable).a, pairs(usable).b
	fraction, least, most := simd.BroadcastFloat64s(relative), simd.BroadcastFloat64s(LeastNormal), simd.BroadcastFloat64s(1/LeastNormal)
	pivot, entry := pairs(p.Diagonal), pairs(a.Diagonal)
	for rest := len(p.Factor.First) - 1; rest > 0; rest-- {
		u, v, x, y := pivot.a, pivot.b, entry.a.Abs(), entry.b.Abs()
		if !positive {
			if u, v = u.Abs(), v.Abs(); p.Complex {
				u, x = u.Add(v), x.Add(y)
			}
		}
		s = s.Masked(u.Greater(x.MulAdd(fraction, least))).Masked(u.Less(most))
		t = t.Masked(v.Greater(y.MulAdd(fraction, least))).Masked(v.Less(most))
		pivot, entry = pivot.at(1), entry.at(1)
	}
	pairs(usable).a, pairs(usable).b = s, t
	vec.Leave()
}

func largestInRows(sizes []float64, pattern *Triangle, a *Parts) {
	clear(sizes)
	x, diagonal, lower, upper := pairs(sizes), pairs(a.Diagonal), pairs(a.Lower), pairs(a.Upper)
	for j := range int32(len(pattern.First) - 1) {
		own, entry := x.at(j), diagonal.at(j)
		s, t := own.a.Max(entry.a.Abs()), own.b.Max(entry.b.Abs())
		for _, i := range pattern.Rows[pattern.First[j]:pattern.First[j+1]] {
			y := x.at(i)
			y.a, y.b = y.a.Max(lower.a.Abs()), y.b.Max(lower.b.Abs())
			s, t = s.Max(upper.a.Abs()), t.Max(upper.b.Abs())
			lower, upper = lower.at(1), upper.at(1)
		}
		own.a, own.b = s, t
	}
	vec.Leave()
}

func solve(result, work []float64, p *Pack, lo, hi int32, transposed bool, sweeps Sweeps) {
	y, x, l, u := pairs(result), pairs(work), pairs(p.Lower), pairs(p.Upper)
	if transposed {
		l, u = u, l
	}
	first, rows := p.Factor.First, p.Factor.Rows
	if useAssembly && !p.Complex && lo < hi && sweeps == BothSweeps {
		substitute(unsafe.Pointer(y), unsafe.Pointer(x), unsafe.Pointer(l), unsafe.Pointer(u), unsafe.Pointer(pairs(p.Reciprocals)),
			&first[0], unsafe.SliceData(rows), lo, hi)
		return
	}
	for j := lo; sweeps != OnlyBackward && j < hi; j++ {
		addScattered(x, l.at(first[j]), rows[first[j]:first[j+1]], x.at(j).a.Neg(), x.at(j).b.Neg(), p.Complex)
	}
	for j := hi - 1; sweeps != OnlyForward && j >= lo; j-- {
		a, b := dot(y, u.at(first[j]), rows[first[j]:first[j+1]], p.Complex)
		inverse := pairs(p.Reciprocals).at(j)
		s, t := times(x.at(j).a, x.at(j).b, inverse.a, inverse.b, p.Complex)
		y.at(j).a, y.at(j).b = s.Sub(a), t.Sub(b)
	}
	vec.Leave()
}

// With Z the inverse, Z L = U⁻¹ D⁻¹ is upper triangular and U Z = D⁻¹ L⁻¹ is lower triangular. So each row
// and column of Z follows from the later ones. As soon as row and column j are complete, invert subtracts their
// terms from the earlier rows and columns.
func invert(a, z *Parts, p *Pack, columnWork, rowWork []float64) {
	clear(z.Lower)
	column, row := pairs(columnWork), pairs(columnWork)
	if !p.Symmetric {
		clear(z.Upper)
		row = pairs(rowWork)
	}
	first := p.Factor.First
	for j := int32(len(first) - 2); j >= 0; j-- {
		rows := p.Factor.Rows[first[j]:first[j+1]]
		if scatter(column, pairs(z.Lower).at(first[j]), rows); !p.Symmetric {
			scatter(row, pairs(z.Upper).at(first[j]), rows)
		}
		s, t := dot(column, pairs(p.Upper).at(first[j]), rows, p.Complex)
		inverse, own := pairs(p.Reciprocals).at(j), pairs(a.Diagonal).at(j)
		s, t = inverse.a.Sub(s), inverse.b.Sub(t)
		own.a, own.b, column.at(j).a, column.at(j).b, row.at(j).a, row.at(j).b = s, t, s, t, s, t
		for at := p.Matrix.First[j]; at < p.Matrix.First[j+1]; at++ {
			lower, upper, i := pairs(a.Lower).at(at), pairs(a.Upper).at(at), p.Matrix.Rows[at]
			lower.a, lower.b, upper.a, upper.b = row.at(i).a, row.at(i).b, column.at(i).a, column.at(i).b
		}
		if updateEarlier(p, j, pairs(z.Lower), pairs(p.Lower), column, row); !p.Symmetric {
			updateEarlier(p, j, pairs(z.Upper), pairs(p.Upper), row, column)
		}
	}
	vec.Leave()
}

func scatter(x, values *pair, rows []int32) {
	for _, i := range rows {
		y := x.at(i)
		y.a, y.b = values.a, values.b
		values = values.at(1)
	}
}

// updateEarlier subtracts from the earlier columns of z the terms that involve column j or row j of Z.
func updateEarlier(p *Pack, j int32, z, l, column, row *pair) {
	for _, tail := range p.Tails[p.FirstTail[j]:p.FirstTail[j+1]] {
		rows, top, own := p.Factor.Rows[tail.From:tail.To], l.at(tail.From), z.at(tail.From)
		addGathered(own, column, rows, top.a.Neg(), top.b.Neg(), p.Complex)
		a, b := dot(row, top.at(1), rows[1:], p.Complex)
		own.a, own.b = own.a.Sub(a), own.b.Sub(b)
	}
}
