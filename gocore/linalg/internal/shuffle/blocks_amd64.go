//go:build go1.27 && goexperiment.simd

package shuffle

import (
	"simd/archsimd"
	"unsafe"
)

// Each kernel below loads half a vector from each of two runs, and then transposes the
// square block in each half. That step is its own inverse, so scattering shares it. The
// last block of a run overlaps the one before, and so stays inside the run.

// For32 returns the Shuffler for vectors of so many float32 lanes.
func For32(lanes int) Shuffler[float32] {
	switch lanes {
	case 16:
		return Shuffler[float32]{8, gather32x16, scatter32x16}
	case 8:
		return Shuffler[float32]{4, gather32x8, scatter32x8}
	}
	return elementwise[float32](lanes)
}

// For64 is [For32] for float64.
func For64(lanes int) Shuffler[float64] {
	switch lanes {
	case 8:
		return Shuffler[float64]{4, gather64x8, scatter64x8}
	case 4:
		return Shuffler[float64]{2, gather64x4, scatter64x4}
	}
	return elementwise[float64](lanes)
}

type (
	f32x4  = archsimd.Float32x4
	f32x8  = archsimd.Float32x8
	f32x16 = archsimd.Float32x16
	f64x2  = archsimd.Float64x2
	f64x4  = archsimd.Float64x4
	f64x8  = archsimd.Float64x8
)

// These indices join two vectors a and b. Counting quarters from 0, the first kind gives a₀ b₀ a₂ b₂, and
// the second a₁ b₁ a₃ b₃.
var (
	firstQuarters32  = [16]uint32{0, 1, 2, 3, 16, 17, 18, 19, 8, 9, 10, 11, 24, 25, 26, 27}
	secondQuarters32 = [16]uint32{4, 5, 6, 7, 20, 21, 22, 23, 12, 13, 14, 15, 28, 29, 30, 31}
	firstQuarters64  = [8]uint64{0, 1, 8, 9, 4, 5, 12, 13}
	secondQuarters64 = [8]uint64{2, 3, 10, 11, 6, 7, 14, 15}
)

func unzip32x16(a, b f32x16) (even, odd f32x16) {
	return a.ConcatPermuteScalarsGrouped(0, 2, 4, 6, b), a.ConcatPermuteScalarsGrouped(1, 3, 5, 7, b)
}

func transpose32x16(a, b, c, d, e, f, g, h f32x16) (_, _, _, _, _, _, _, _ f32x16) {
	a, b = unzip32x16(a, b)
	c, d = unzip32x16(c, d)
	e, f = unzip32x16(e, f)
	g, h = unzip32x16(g, h)
	a, c = unzip32x16(a, c)
	b, d = unzip32x16(b, d)
	e, g = unzip32x16(e, g)
	f, h = unzip32x16(f, h)
	lo, hi := archsimd.LoadUint32x16Array(&firstQuarters32), archsimd.LoadUint32x16Array(&secondQuarters32)
	return a.ConcatPermute(e, lo), b.ConcatPermute(f, lo), c.ConcatPermute(g, lo), d.ConcatPermute(h, lo),
		a.ConcatPermute(e, hi), b.ConcatPermute(f, hi), c.ConcatPermute(g, hi), d.ConcatPermute(h, hi)
}

func gather32x16(vectors, runs *float32, size, stride int) {
	var zero f32x16
	s := 4 * stride
	for i := 0; i < size; i += 8 {
		i := max(min(i, size-8), 0)
		p, v := unsafe.Pointer(offset(runs, i)), (*[8]f32x16)(unsafe.Pointer(offset(vectors, 16*i)))
		join := func(lane int) f32x16 {
			return zero.SetLo(*(*f32x8)(unsafe.Add(p, lane*s))).SetHi(*(*f32x8)(unsafe.Add(p, (lane+8)*s)))
		}
		v[0], v[1], v[2], v[3], v[4], v[5], v[6], v[7] =
			transpose32x16(join(0), join(1), join(2), join(3), join(4), join(5), join(6), join(7))
	}
}

// scatterLong32x16 is scatter32x16 for runs of at least a whole vector. It writes whole vectors, to eight
// runs at a time, because sixteen runs may fall into one set of the cache.
func scatterLong32x16(vectors, runs *float32, size, stride int) {
	var zero f32x16
	s := 4 * stride
	for half := range 2 {
		for i := 0; i < size; i += 16 {
			i := min(i, size-16)
			p, v := unsafe.Pointer(offset(runs, 8*half*stride+i)), (*[31]f32x8)(unsafe.Pointer(offset(vectors, 16*i+8*half)))
			join := func(k int) f32x16 { return zero.SetLo(v[2*k]).SetHi(v[2*k+16]) }
			at := func(lane int) *f32x16 { return (*f32x16)(unsafe.Add(p, lane*s)) }
			*at(0), *at(1), *at(2), *at(3), *at(4), *at(5), *at(6), *at(7) =
				transpose32x16(join(0), join(1), join(2), join(3), join(4), join(5), join(6), join(7))
		}
	}
}

func scatter32x16(vectors, runs *float32, size, stride int) {
	if size >= 16 {
		scatterLong32x16(vectors, runs, size, stride)
		return
	}
	s := 4 * stride
	for i := 0; i < size; i += 8 {
		i := max(min(i, size-8), 0)
		p, v := unsafe.Pointer(offset(runs, i)), (*[8]f32x16)(unsafe.Pointer(offset(vectors, 16*i)))
		put := func(lane int, a, b, c, d f32x8) {
			*(*f32x8)(unsafe.Add(p, lane*s)) = a
			*(*f32x8)(unsafe.Add(p, (lane+1)*s)) = b
			*(*f32x8)(unsafe.Add(p, (lane+2)*s)) = c
			*(*f32x8)(unsafe.Add(p, (lane+3)*s)) = d
		}
		a, b, c, d, e, f, g, h := transpose32x16(v[0], v[1], v[2], v[3], v[4], v[5], v[6], v[7])
		put(0, a.GetLo(), b.GetLo(), c.GetLo(), d.GetLo())
		put(4, e.GetLo(), f.GetLo(), g.GetLo(), h.GetLo())
		put(8, a.GetHi(), b.GetHi(), c.GetHi(), d.GetHi())
		put(12, e.GetHi(), f.GetHi(), g.GetHi(), h.GetHi())
	}
}

func unzip32x8(a, b f32x8) (even, odd f32x8) {
	return a.ConcatPermuteScalarsGrouped(0, 2, 4, 6, b), a.ConcatPermuteScalarsGrouped(1, 3, 5, 7, b)
}

func transpose32x8(a, b, c, d f32x8) (_, _, _, _ f32x8) {
	a, b = unzip32x8(a, b)
	c, d = unzip32x8(c, d)
	a, c = unzip32x8(a, c)
	b, d = unzip32x8(b, d)
	return a, b, c, d
}

func gather32x8(vectors, runs *float32, size, stride int) {
	var zero f32x8
	s := 4 * stride
	for i := 0; i < size; i += 4 {
		i := max(min(i, size-4), 0)
		p, v := unsafe.Pointer(offset(runs, i)), (*[4]f32x8)(unsafe.Pointer(offset(vectors, 8*i)))
		join := func(lane int) f32x8 {
			return zero.SetLo(*(*f32x4)(unsafe.Add(p, lane*s))).SetHi(*(*f32x4)(unsafe.Add(p, (lane+4)*s)))
		}
		v[0], v[1], v[2], v[3] = transpose32x8(join(0), join(1), join(2), join(3))
	}
}

func scatter32x8(vectors, runs *float32, size, stride int) {
	s := 4 * stride
	for i := 0; i < size; i += 4 {
		i := max(min(i, size-4), 0)
		p, v := unsafe.Pointer(offset(runs, i)), (*[4]f32x8)(unsafe.Pointer(offset(vectors, 8*i)))
		put := func(lane int, a, b, c, d f32x4) {
			*(*f32x4)(unsafe.Add(p, lane*s)) = a
			*(*f32x4)(unsafe.Add(p, (lane+1)*s)) = b
			*(*f32x4)(unsafe.Add(p, (lane+2)*s)) = c
			*(*f32x4)(unsafe.Add(p, (lane+3)*s)) = d
		}
		a, b, c, d := transpose32x8(v[0], v[1], v[2], v[3])
		put(0, a.GetLo(), b.GetLo(), c.GetLo(), d.GetLo())
		put(4, a.GetHi(), b.GetHi(), c.GetHi(), d.GetHi())
	}
}

func transpose64x8(a, b, c, d f64x8) (_, _, _, _ f64x8) {
	a, b = a.ConcatPermuteScalarsGrouped(0, 2, b), a.ConcatPermuteScalarsGrouped(1, 3, b)
	c, d = c.ConcatPermuteScalarsGrouped(0, 2, d), c.ConcatPermuteScalarsGrouped(1, 3, d)
	lo, hi := archsimd.LoadUint64x8Array(&firstQuarters64), archsimd.LoadUint64x8Array(&secondQuarters64)
	return a.ConcatPermute(c, lo), b.ConcatPermute(d, lo), a.ConcatPermute(c, hi), b.ConcatPermute(d, hi)
}

func gather64x8(vectors, runs *float64, size, stride int) {
	var zero f64x8
	s := 8 * stride
	for i := 0; i < size; i += 4 {
		i := max(min(i, size-4), 0)
		p, v := unsafe.Pointer(offset(runs, i)), (*[4]f64x8)(unsafe.Pointer(offset(vectors, 8*i)))
		join := func(lane int) f64x8 {
			return zero.SetLo(*(*f64x4)(unsafe.Add(p, lane*s))).SetHi(*(*f64x4)(unsafe.Add(p, (lane+4)*s)))
		}
		v[0], v[1], v[2], v[3] = transpose64x8(join(0), join(1), join(2), join(3))
	}
}

func scatter64x8(vectors, runs *float64, size, stride int) {
	s := 8 * stride
	for i := 0; i < size; i += 4 {
		i := max(min(i, size-4), 0)
		p, v := unsafe.Pointer(offset(runs, i)), (*[4]f64x8)(unsafe.Pointer(offset(vectors, 8*i)))
		put := func(lane int, a, b, c, d f64x4) {
			*(*f64x4)(unsafe.Add(p, lane*s)) = a
			*(*f64x4)(unsafe.Add(p, (lane+1)*s)) = b
			*(*f64x4)(unsafe.Add(p, (lane+2)*s)) = c
			*(*f64x4)(unsafe.Add(p, (lane+3)*s)) = d
		}
		a, b, c, d := transpose64x8(v[0], v[1], v[2], v[3])
		put(0, a.GetLo(), b.GetLo(), c.GetLo(), d.GetLo())
		put(4, a.GetHi(), b.GetHi(), c.GetHi(), d.GetHi())
	}
}

func transpose64x4(a, b f64x4) (_, _ f64x4) {
	return a.ConcatPermuteScalarsGrouped(0, 2, b), a.ConcatPermuteScalarsGrouped(1, 3, b)
}

func gather64x4(vectors, runs *float64, size, stride int) {
	var zero f64x4
	s := 8 * stride
	for i := 0; i < size; i += 2 {
		i := max(min(i, size-2), 0)
		p, v := unsafe.Pointer(offset(runs, i)), (*[2]f64x4)(unsafe.Pointer(offset(vectors, 4*i)))
		join := func(lane int) f64x4 {
			return zero.SetLo(*(*f64x2)(unsafe.Add(p, lane*s))).SetHi(*(*f64x2)(unsafe.Add(p, (lane+2)*s)))
		}
		v[0], v[1] = transpose64x4(join(0), join(1))
	}
}

func scatter64x4(vectors, runs *float64, size, stride int) {
	s := 8 * stride
	for i := 0; i < size; i += 2 {
		i := max(min(i, size-2), 0)
		p, v := unsafe.Pointer(offset(runs, i)), (*[2]f64x4)(unsafe.Pointer(offset(vectors, 4*i)))
		a, b := transpose64x4(v[0], v[1])
		*(*f64x2)(p), *(*f64x2)(unsafe.Add(p, s)) = a.GetLo(), b.GetLo()
		*(*f64x2)(unsafe.Add(p, 2*s)), *(*f64x2)(unsafe.Add(p, 3*s)) = a.GetHi(), b.GetHi()
	}
}
