//go:build go1.27 && goexperiment.simd

package kernel

import (
	"simd"

	"gophax/internal/vec"
)

// Real columns are taken four at a time, so that each pair of x is loaded once for all four. The offsets named
// second, third and fourth lead from an entry of the first column to the same row of the other three.

func forward(work []float64, p *Panel) {
	x, size, j := pairs(work), len(p.Positions), 0
	for ; !p.Complex && j+4 <= p.Pivots; j += 4 {
		for k := j; k < j+3; k++ {
			subtractColumn(p, x, k, j+4)
		}
		x0, x1, x2, x3 := x.at(p.Positions[j]), x.at(p.Positions[j+1]), x.at(p.Positions[j+2]), x.at(p.Positions[j+3])
		a0, b0, a1, b1, a2, b2, a3, b3 := x0.a.Neg(), x0.b.Neg(), x1.a.Neg(), x1.b.Neg(), x2.a.Neg(), x2.b.Neg(), x3.a.Neg(), x3.b.Neg()
		l, second, third, fourth := number(&p.Values[p.diagonal(j)], 4), size-j-1, 2*(size-j)-3, 3*(size-j)-6
		for _, position := range p.Positions[j+4:] {
			y, v := x.at(position), splat(l)
			a, b := a0.MulAdd(v, y.a), b0.MulAdd(v, y.b)
			v = splat(number(l, second))
			a, b = a1.MulAdd(v, a), b1.MulAdd(v, b)
			v = splat(number(l, third))
			a, b = a2.MulAdd(v, a), b2.MulAdd(v, b)
			v = splat(number(l, fourth))
			y.a, y.b = a3.MulAdd(v, a), b3.MulAdd(v, b)
			l = number(l, 1)
		}
	}
	for ; j < p.Pivots; j++ {
		subtractColumn(p, x, j, size)
	}
	vec.Leave()
}

// subtractColumn subtracts column j, times its unknown, from x at the panel's rows i with j < i < end.
func subtractColumn(p *Panel, x *pair, j, end int) {
	known, at := x.at(p.Positions[j]), p.diagonal(j)+1
	a, b := known.a.Neg(), known.b.Neg()
	if p.Complex {
		l, minusB := number(&p.Values[0], 2*at), known.b
		for _, position := range p.Positions[j+1 : end] {
			y, re, im := x.at(position), splat(l), splat(number(l, 1))
			y.a, y.b = minusB.MulAdd(im, a.MulAdd(re, y.a)), a.MulAdd(im, b.MulAdd(re, y.b))
			l = number(l, 2)
		}
		return
	}
	l := number(&p.Values[0], at)
	for _, position := range p.Positions[j+1 : end] {
		y, v := x.at(position), splat(l)
		y.a, y.b = a.MulAdd(v, y.a), b.MulAdd(v, y.b)
		l = number(l, 1)
	}
}

func backward(result, work []float64, p *Panel, from []int32) {
	var zero simd.Float64s
	y, x, size, j := pairs(result), pairs(work), len(p.Positions), p.Pivots
	for ; j > 0 && (p.Complex || j%4 != 0); j-- {
		solveRow(p, y, x.at(from[j-1]), j-1, size, zero, zero)
	}
	for j -= 4; j >= 0; j -= 4 {
		var a0, b0, a1, b1, a2, b2, a3, b3 simd.Float64s
		l, second, third, fourth := number(&p.Values[p.diagonal(j)], 4), size-j-1, 2*(size-j)-3, 3*(size-j)-6
		for _, position := range p.Positions[j+4:] {
			known, v := y.at(position), splat(l)
			a, b := known.a, known.b
			a0, b0 = a.MulAdd(v, a0), b.MulAdd(v, b0)
			v = splat(number(l, second))
			a1, b1 = a.MulAdd(v, a1), b.MulAdd(v, b1)
			v = splat(number(l, third))
			a2, b2 = a.MulAdd(v, a2), b.MulAdd(v, b2)
			v = splat(number(l, fourth))
			a3, b3 = a.MulAdd(v, a3), b.MulAdd(v, b3)
			l = number(l, 1)
		}
		solveRow(p, y, x.at(from[j+3]), j+3, j+4, a3, b3)
		solveRow(p, y, x.at(from[j+2]), j+2, j+4, a2, b2)
		solveRow(p, y, x.at(from[j+1]), j+1, j+4, a1, b1)
		solveRow(p, y, x.at(from[j]), j, j+4, a0, b0)
	}
	vec.Leave()
}

// solveRow finds unknown j, given its right-hand side and the sum (a, b) of L[i, j] y[i] over the rows i ≥ end.
func solveRow(p *Panel, y, right *pair, j, end int, a, b simd.Float64s) {
	unknown, at := y.at(p.Positions[j]), p.diagonal(j)
	if p.Complex {
		var c, d simd.Float64s
		l := &p.Values[2*at]
		s, t := times(right.a, right.b, splat(l), splat(number(l, 1)), true)
		for _, position := range p.Positions[j+1 : end] {
			l = number(l, 2)
			known, re, im := y.at(position), splat(l), splat(number(l, 1))
			a, b, c, d = known.a.MulAdd(re, a), known.b.MulAdd(re, b), known.b.MulAdd(im, c), known.a.MulAdd(im, d)
		}
		unknown.a, unknown.b = s.Sub(a.Sub(c)), t.Sub(b.Add(d))
		return
	}
	l := &p.Values[at]
	inverse := splat(l)
	for _, position := range p.Positions[j+1 : end] {
		l = number(l, 1)
		known, v := y.at(position), splat(l)
		a, b = known.a.MulAdd(v, a), known.b.MulAdd(v, b)
	}
	unknown.a, unknown.b = right.a.Mul(inverse).Sub(a), right.b.Mul(inverse).Sub(b)
}

func addPairs(x, values []float64, positions []int32) {
	one := simd.BroadcastFloat64s(1)
	addScattered(pairs(x), pairs(values), positions, one, one, false)
	vec.Leave()
}
