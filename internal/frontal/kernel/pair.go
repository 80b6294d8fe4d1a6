//go:build go1.27 && goexperiment.simd

package kernel

import (
	"simd"
	"unsafe"
)

type pair struct{ a, b simd.Float64s }

func pairs(s []float64) *pair { return (*pair)(unsafe.Pointer(unsafe.SliceData(s))) }

func (p *pair) at(i int32) *pair {
	return (*pair)(unsafe.Add(unsafe.Pointer(p), uintptr(i)*unsafe.Sizeof(*p)))
}

// number advances a pointer by a count of float64.
func number(p *float64, numbers int) *float64 {
	return (*float64)(unsafe.Add(unsafe.Pointer(p), 8*numbers))
}

func splat(p *float64) simd.Float64s { return simd.BroadcastFloat64s(*p) }

// times multiplies two pairs, given as their halves.
func times(a, b, c, d simd.Float64s, isComplex bool) (_, _ simd.Float64s) {
	if isComplex {
		return a.Mul(c).Sub(b.Mul(d)), a.MulAdd(d, b.Mul(c))
	}
	return a.Mul(c), b.Mul(d)
}

// reciprocal scales a complex number first, so that the squares of its parts stay in range.
func reciprocal(a, b simd.Float64s, isComplex bool) (_, _ simd.Float64s) {
	one := simd.BroadcastFloat64s(1)
	if !isComplex {
		return one.Div(a), one.Div(b)
	}
	unit := one.Div(a.Abs().Add(b.Abs()))
	a, b = a.Mul(unit), b.Mul(unit)
	unit = unit.Div(a.MulAdd(a, b.Mul(b)))
	return a.Mul(unit), b.Mul(unit).Neg()
}

// addScattered adds consecutive values, times (a, b), to x at the given rows.
func addScattered(x, values *pair, rows []int32, a, b simd.Float64s, isComplex bool) {
	if isComplex {
		minusB := b.Neg()
		for _, i := range rows {
			y := x.at(i)
			y.a, y.b = values.b.MulAdd(minusB, values.a.MulAdd(a, y.a)), values.b.MulAdd(a, values.a.MulAdd(b, y.b))
			values = values.at(1)
		}
		return
	}
	for _, i := range rows {
		y := x.at(i)
		y.a, y.b = values.a.MulAdd(a, y.a), values.b.MulAdd(b, y.b)
		values = values.at(1)
	}
}

// addGathered adds x at the given rows, times (a, b), to consecutive values.
func addGathered(values, x *pair, rows []int32, a, b simd.Float64s, isComplex bool) {
	minusB := b.Neg()
	for _, i := range rows {
		if y := x.at(i); isComplex {
			values.a, values.b = y.b.MulAdd(minusB, y.a.MulAdd(a, values.a)), y.b.MulAdd(a, y.a.MulAdd(b, values.b))
		} else {
			values.a, values.b = y.a.MulAdd(a, values.a), y.b.MulAdd(b, values.b)
		}
		values = values.at(1)
	}
}

// dot sums consecutive values times x at the given rows. It begins with the last row, because in a
// back substitution x at the first row was only just computed, and the CPU would have to wait for it.
func dot(x, values *pair, rows []int32, isComplex bool) (a, b simd.Float64s) {
	var c, d simd.Float64s
	for k := len(rows) - 1; k >= 0; k-- {
		y, v := x.at(rows[k]), values.at(int32(k))
		if a, b = v.a.MulAdd(y.a, a), v.b.MulAdd(y.b, b); isComplex {
			c, d = v.a.MulAdd(y.b, c), v.b.MulAdd(y.a, d)
		}
	}
	if isComplex {
		return a.Sub(b), c.Add(d)
	}
	return a, b
}
