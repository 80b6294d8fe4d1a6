//go:build go1.27 && goexperiment.simd

package dense

import (
	"simd"
	"unsafe"

	"gophax/internal/vec"
)

// pack is the SIMD form of [Pack]. It copies the k×n matrix b to dst, one strip of columns after
// another. A strip is two vectors wide. In this file, size is the number of bytes in a vector.
func pack(dst unsafe.Pointer, b Operand, k, n int) {
	var v simd.Float64s
	size := 8 * v.Len()
	for row := range k {
		from, to := unsafe.Add(b.First, row*b.Down), 2*size*row
		for at := 0; at < 8*n; at, to = at+2*size, to+2*size*k {
			*at64(dst, to), *at64(dst, to+size) = *at64(from, at), *at64(from, at+size)
		}
	}
	vec.Leave()
}

// scale is the SIMD form of [Scale]: dst[j] = src[j] · factor, for n float64 values.
func scale(dst, src, factor unsafe.Pointer, n int) {
	x := splat64(factor, 0)
	for at, size := 0, int(unsafe.Sizeof(x)); at < 8*n; at += 2 * size {
		*at64(dst, at), *at64(dst, at+size) = at64(src, at).Mul(x), at64(src, at+size).Mul(x)
	}
	vec.Leave()
}

// subtractRows is the SIMD form of [SubtractRows]: dst = src − tᵀ B, where B is k×n. The entries of t
// are step bytes apart, and the rows of B are down bytes apart.
func subtractRows(dst, src, t unsafe.Pointer, step int, b unsafe.Pointer, down, k, n int) {
	var zero simd.Float64s
	size, at := 8*zero.Len(), 0
	for ; at+2*size < 8*n; at += 4 * size {
		s0, s1, s2, s3 := zero, zero, zero, zero
		for row := range k {
			x, q := splat64(t, row*step), unsafe.Add(b, at+row*down)
			s0, s1, s2, s3 = at64(q, 0).MulAdd(x, s0), at64(q, size).MulAdd(x, s1), at64(q, 2*size).MulAdd(x, s2), at64(q, 3*size).MulAdd(x, s3)
		}
		*at64(dst, at), *at64(dst, at+size) = at64(src, at).Sub(s0), at64(src, at+size).Sub(s1)
		*at64(dst, at+2*size), *at64(dst, at+3*size) = at64(src, at+2*size).Sub(s2), at64(src, at+3*size).Sub(s3)
	}
	if at < 8*n {
		s0, s1 := zero, zero
		for row := range k {
			x, q := splat64(t, row*step), unsafe.Add(b, at+row*down)
			s0, s1 = at64(q, 0).MulAdd(x, s0), at64(q, size).MulAdd(x, s1)
		}
		*at64(dst, at), *at64(dst, at+size) = at64(src, at).Sub(s0), at64(src, at+size).Sub(s1)
	}
	vec.Leave()
}
