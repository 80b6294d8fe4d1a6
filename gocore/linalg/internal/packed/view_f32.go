//go:build go1.27 && goexperiment.simd

package packed

import (
	"simd"
	"unsafe"
)

// A view32 is a matrix of vectors, without its size. It checks no bounds. The imaginary
// part of a complex entry is the vector after the real part.
type view32 struct {
	first        *simd.Float32s
	down, across int // bytes to the next row and to the next column
}

func (a view32) at(i, j int) *simd.Float32s { return step32(a.first, i*a.down+j*a.across) }

// step32 returns the address that many bytes past p.
func step32(p *simd.Float32s, bytes int) *simd.Float32s {
	return (*simd.Float32s)(unsafe.Add(unsafe.Pointer(p), bytes))
}

// from returns the submatrix whose first entry is (i, j).
func (a view32) from(i, j int) view32 { return view32{a.at(i, j), a.down, a.across} }

// t returns the transpose.
func (a view32) t() view32 { return view32{a.first, a.across, a.down} }

// imag returns the imaginary part of a complex matrix.
func (a view32) imag() view32 {
	return view32{step32(a.first, int(unsafe.Sizeof(*a.first))), a.down, a.across}
}

// diagonal returns the diagonal, as a column.
func (a view32) diagonal() view32 { return view32{a.first, a.down + a.across, 0} }

// upturned returns the first n rows in reverse order.
func (a view32) upturned(n int) view32 { return view32{a.at(n-1, 0), -a.down, a.across} }

// reversed returns an n×n matrix with both rows and columns in reverse order, which
// makes an upper triangle a lower one.
func (a view32) reversed(n int) view32 { return view32{a.at(n-1, n-1), -a.down, -a.across} }

// fill sets every entry of an m×n matrix to x.
func (a view32) fill(m, n int, x simd.Float32s) {
	for i := range m {
		p := a.at(i, 0)
		for rest := n; rest > 0; rest-- {
			*p = x
			p = step32(p, a.across)
		}
	}
}

// setIdentity sets an m×n matrix to the identity.
func (a view32) setIdentity(m, n int) {
	var zero simd.Float32s
	a.fill(m, n, zero)
	a.diagonal().fill(min(m, n), 1, splat32(1))
}

// clearLower zeroes what is below the diagonal of an m×n matrix.
func (a view32) clearLower(m, n int) {
	var zero simd.Float32s
	for i := 1; i < m; i++ {
		p := a.at(i, 0)
		for rest := min(i, n); rest > 0; rest-- {
			*p = zero
			p = step32(p, a.across)
		}
	}
}

// set copies the m×n matrix b.
func (a view32) set(b view32, m, n int) {
	for i := range m {
		p, q := a.at(i, 0), b.at(i, 0)
		for rest := n; rest > 0; rest-- {
			*p = *q
			p, q = step32(p, a.across), step32(q, b.across)
		}
	}
}

// scale multiplies an m×n matrix by factor. Each zero comes out positive, since a lane
// that waits for its neighbours may lose the sign of a zero.
func (a view32) scale(m, n int, factor simd.Float32s) {
	var zero simd.Float32s
	for i := range m {
		p := a.at(i, 0)
		for rest := n; rest > 0; rest-- {
			*p = p.MulAdd(factor, zero)
			p = step32(p, a.across)
		}
	}
}

// addProduct adds sign · B x to the column y, where B is m×n and x is a column.
func (y view32) addProduct(sign simd.Float32s, b, x view32, m, n int) {
	i := 0
	for ; i+4 <= m; i += 4 {
		var s0, s1, s2, s3 simd.Float32s
		p, q, d := b.at(i, 0), x.first, b.down
		for rest := n; rest > 0; rest-- {
			c := *q
			s0, s1 = p.MulAdd(c, s0), step32(p, d).MulAdd(c, s1)
			s2, s3 = step32(p, 2*d).MulAdd(c, s2), step32(p, 3*d).MulAdd(c, s3)
			p, q = step32(p, b.across), step32(q, x.down)
		}
		y0, y1, y2, y3 := y.at(i, 0), y.at(i+1, 0), y.at(i+2, 0), y.at(i+3, 0)
		*y0, *y1, *y2, *y3 = s0.MulAdd(sign, *y0), s1.MulAdd(sign, *y1), s2.MulAdd(sign, *y2), s3.MulAdd(sign, *y3)
	}
	for ; i < m; i++ {
		var s simd.Float32s
		p, q := b.at(i, 0), x.first
		for rest := n; rest > 0; rest-- {
			s = p.MulAdd(*q, s)
			p, q = step32(p, b.across), step32(q, x.down)
		}
		*y.at(i, 0) = s.MulAdd(sign, *y.at(i, 0))
	}
}

// setProduct sets the m×n matrix c to A B, where A is m×k.
func (c view32) setProduct(a, b view32, m, k, n int) {
	var zero simd.Float32s
	c.fill(m, n, zero)
	for j := range n {
		c.from(0, j).addProduct(splat32(1), a, b.from(0, j), m, k)
	}
}

// exchange swaps the first row of an m×n matrix with the row that each lane names.
func (a view32) exchange(row simd.Float32s, m, n int) {
	one := splat32(1)
	index := one
	for i := 1; i < m; i++ {
		chosen := index.Equal(row)
		p, q := a.first, a.at(i, 0)
		for rest := n; rest > 0; rest-- {
			x, y := *p, *q
			*p, *q = y.IfElse(chosen, x), x.IfElse(chosen, y)
			p, q = step32(p, a.across), step32(q, a.across)
		}
		index = index.Add(one)
	}
}
