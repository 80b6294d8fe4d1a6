//go:build go1.27 && goexperiment.simd

package hierarchy

import (
	"simd"
	"unsafe"

	"gophax/internal/vec"
)

// The comments in kernel.go describe the functions named ...Vector.

// A quad is as much of a label as is worked on at once.
type quad struct{ a, b, c, d simd.Float64s }

func quadOf(label *Label, offset uintptr) *quad {
	return (*quad)(unsafe.Add(unsafe.Pointer(label), offset))
}

// at returns the same part of a later label.
func (q *quad) at(i int32) *quad {
	return (*quad)(unsafe.Add(unsafe.Pointer(q), uintptr(i)*unsafe.Sizeof(Label{})))
}

func splat(first *float64, i int) simd.Float64s {
	return simd.BroadcastFloat64s(*(*float64)(unsafe.Add(unsafe.Pointer(first), 8*i)))
}

func fillInfVector(labels []Label) {
	x := simd.BroadcastFloat64s(inf)
	for offset := uintptr(0); offset < uintptr(len(labels))*unsafe.Sizeof(Label{}); offset += unsafe.Sizeof(quad{}) {
		y := quadOf(&labels[0], offset)
		y.a, y.b, y.c, y.d = x, x, x, x
	}
	vec.Leave()
}

func relaxTwoVector(labels *Label, first, second int32, tails []int32, toFirst, toSecond, link *float64) {
	for offset := uintptr(0); offset < unsafe.Sizeof(Label{}); offset += unsafe.Sizeof(quad{}) {
		x := quadOf(labels, offset)
		y, z := x.at(first), x.at(second)
		a, b, c, d, e, f, g, h := y.a, y.b, y.c, y.d, z.a, z.b, z.c, z.d
		for j, tail := range tails {
			from, s, t := x.at(tail), splat(toFirst, j), splat(toSecond, j)
			a, e = a.Min(from.a.Add(s)), e.Min(from.a.Add(t))
			b, f = b.Min(from.b.Add(s)), f.Min(from.b.Add(t))
			c, g = c.Min(from.c.Add(s)), g.Min(from.c.Add(t))
			d, h = d.Min(from.d.Add(s)), h.Min(from.d.Add(t))
		}
		s := splat(link, 0)
		y.a, y.b, y.c, y.d = a, b, c, d
		z.a, z.b, z.c, z.d = e.Min(a.Add(s)), f.Min(b.Add(s)), g.Min(c.Add(s)), h.Min(d.Add(s))
	}
	vec.Leave()
}

func eliminateStripVector(matrix []float64, rows, pivots, stride int) {
	unreached := simd.BroadcastFloat64s(inf)
	width := unreached.Len()
	for k := range pivots {
		for column := (k + 1) / width * width; column < min(rows, Lanes); column += width {
			// Only the columns after a pivot's own are lowered by paths through it.
			after := simd.LoadFloat64s(laneNumbers[column:]).Greater(splat(&laneNumbers[0], k))
			through := simd.LoadFloat64s(matrix[k*stride+column:]).IfElse(after, unreached)
			for at := (k + 1) * stride; at < rows*stride; at += stride {
				y := (*quad)(unsafe.Add(unsafe.Pointer(&matrix[0]), 8*(at+column)))
				y.a = y.a.Min(through.Add(splat(&matrix[0], at+k)))
			}
		}
	}
	vec.Leave()
}

func findTightVector(codes, flow, farthest, spare *Label, limit *float64, labels *Label, head int32, tails []int32, lengths *float64) (lanes LaneSet) {
	var zero simd.Float64s
	one, widened, most := simd.BroadcastFloat64s(1), splat(&widening, 0), splat(limit, 0)
	for offset := uintptr(0); offset < unsafe.Sizeof(Label{}); offset += unsafe.Sizeof(quad{}) {
		x, code := quadOf(labels, offset), splat(&firstCode, 0)
		y := x.at(head)
		a, b, c, d, boundA, boundB, boundC, boundD := zero, zero, zero, zero, y.a.Mul(widened), y.b.Mul(widened), y.c.Mul(widened), y.d.Mul(widened)
		for j, tail := range tails {
			from, s := x.at(tail), splat(lengths, j)
			a = a.Add(code).IfElse(from.a.Add(s).LessEqual(boundA), a)
			b = b.Add(code).IfElse(from.b.Add(s).LessEqual(boundB), b)
			c = c.Add(code).IfElse(from.c.Add(s).LessEqual(boundC), c)
			d = d.Add(code).IfElse(from.d.Add(s).LessEqual(boundD), d)
			code = code.Add(one)
		}
		f, out := quadOf(flow, offset), quadOf(codes, offset)
		a, b = a.Masked(f.a.NotEqual(zero).And(y.a.LessEqual(most))), b.Masked(f.b.NotEqual(zero).And(y.b.LessEqual(most)))
		c, d = c.Masked(f.c.NotEqual(zero).And(y.c.LessEqual(most))), d.Masked(f.d.NotEqual(zero).And(y.d.LessEqual(most)))
		out.a, out.b, out.c, out.d = a, b, c, d
		isA, isB, isC, isD, far := a.Greater(zero), b.Greater(zero), c.Greater(zero), d.Greater(zero), quadOf(farthest, offset)
		far.a, far.b, far.c, far.d = far.a.Max(y.a.Masked(isA)), far.b.Max(y.b.Masked(isB)), far.c.Max(y.c.Masked(isC)), far.d.Max(y.d.Masked(isD))
		lanes |= lanesOf(spare, offset, isA, isB, isC, isD)
	}
	vec.Leave()
	return lanes
}

func moveVector(to, from, codes, spare *Label, code *float64) (lanes LaneSet, total float64) {
	var sum simd.Float64s
	wanted := splat(code, 0)
	for offset := uintptr(0); offset < unsafe.Sizeof(Label{}); offset += unsafe.Sizeof(quad{}) {
		y, x, own := quadOf(to, offset), quadOf(from, offset), quadOf(codes, offset)
		isA, isB, isC, isD := own.a.Equal(wanted), own.b.Equal(wanted), own.c.Equal(wanted), own.d.Equal(wanted)
		a, b, c, d := x.a.Masked(isA), x.b.Masked(isB), x.c.Masked(isC), x.d.Masked(isD)
		y.a, y.b, y.c, y.d = y.a.Add(a), y.b.Add(b), y.c.Add(c), y.d.Add(d)
		sum, lanes = sum.Add(a.Add(b).Add(c.Add(d))), lanes|lanesOf(spare, offset, isA, isB, isC, isD)
	}
	s := spare[maxWidth:]
	sum.Store(s)
	vec.Leave()
	return lanes, s[0] + s[1] + (s[2] + s[3]) + (s[4] + s[5] + (s[6] + s[7]))
}

// lanesOf turns the masks of a quad into bits.
func lanesOf(spare *Label, offset uintptr, a, b, c, d simd.Mask64s) LaneSet {
	s, bit := (*[maxWidth]uint64)(unsafe.Pointer(spare)), quadOf(&laneBits, offset)
	bit.a.Masked(a).ToBits().Or(bit.b.Masked(b).ToBits()).Or(bit.c.Masked(c).ToBits().Or(bit.d.Masked(d).ToBits())).Store(s[:])
	return LaneSet(s[0] | s[1] | (s[2] | s[3]) | (s[4] | s[5] | (s[6] | s[7])))
}
