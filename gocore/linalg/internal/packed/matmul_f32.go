//go:build go1.27 && goexperiment.simd

package packed

import (
	"simd"
	"unsafe"

	"gophax/internal/parallel"
	"gophax/internal/scratch"
)

// Each entry of a matrix here is a SIMD vector, whose lanes belong to different matrices of the batch.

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

// addInOrder adds B x to the column y, where B is m×n. Unlike addProduct, it adds each term
// straight to y. That rounds as Gaussian elimination does, so a repeated row cancels exactly.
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

// setProduct sets the m×n matrix c to A B, where A is m×k.
func (c view32) setProduct(a, b view32, m, k, n int) {
	var zero simd.Float32s
	c.setSum(view32{first: &zero}, a, b, m, k, n)
}

// setSum sets the m×n matrix c to Y + A B, where A is m×k, and y may be c. The terms of each entry
// are added in order. It works on 4×2 tiles, and a tile that overhangs an edge repeats the last row or column.
func (c view32) setSum(y, a, b view32, m, k, n int) {
	for j := 0; j < n; j += 2 {
		right := min(j+1, n-1)
		for i := 0; i < m; i += 4 {
			i1, i2, i3 := min(i+1, m-1), min(i+2, m-1), min(i+3, m-1)
			s0, s1, s2, s3 := *y.at(i, j), *y.at(i1, j), *y.at(i2, j), *y.at(i3, j)
			t0, t1, t2, t3 := *y.at(i, right), *y.at(i1, right), *y.at(i2, right), *y.at(i3, right)
			p, d1, d2, d3 := a.at(i, 0), (i1-i)*a.down, (i2-i)*a.down, (i3-i)*a.down
			q, next := b.at(0, j), (right-j)*b.across
			for rest := k; rest > 0; rest-- {
				u, v := *q, *step32(q, next)
				s0, t0 = p.MulAdd(u, s0), p.MulAdd(v, t0)
				s1, t1 = step32(p, d1).MulAdd(u, s1), step32(p, d1).MulAdd(v, t1)
				s2, t2 = step32(p, d2).MulAdd(u, s2), step32(p, d2).MulAdd(v, t2)
				s3, t3 = step32(p, d3).MulAdd(u, s3), step32(p, d3).MulAdd(v, t3)
				p, q = step32(p, a.across), step32(q, b.down)
			}
			*c.at(i, j), *c.at(i1, j), *c.at(i2, j), *c.at(i3, j) = s0, s1, s2, s3
			*c.at(i, right), *c.at(i1, right), *c.at(i2, right), *c.at(i3, right) = t0, t1, t2, t3
		}
	}
}

// setSumOf is setSum for real entries (parts = 1) or complex ones (parts = 2). Complex tiles are 2×2.
func (c view32) setSumOf(parts int, y, a, b view32, m, k, n int) {
	if parts == 1 {
		c.setSum(y, a, b, m, k, n)
		return
	}
	var zero simd.Float32s
	im, cIm, yIm := int(unsafe.Sizeof(zero)), c.imag(), y.imag()
	for j := 0; j < n; j += 2 {
		right := min(j+1, n-1)
		for i := 0; i < m; i += 2 {
			low := min(i+1, m-1)
			r0, r1, r2, r3 := *y.at(i, j), *y.at(i, right), *y.at(low, j), *y.at(low, right)
			s0, s1, s2, s3 := *yIm.at(i, j), *yIm.at(i, right), *yIm.at(low, j), *yIm.at(low, right)
			p, below := a.at(i, 0), (low-i)*a.down
			q, next := b.at(0, j), (right-j)*b.across
			for rest := k; rest > 0; rest-- {
				u, v, x, z := *q, *step32(q, next), *p, *step32(p, below)
				r0, r1, r2, r3 = x.MulAdd(u, r0), x.MulAdd(v, r1), z.MulAdd(u, r2), z.MulAdd(v, r3)
				x, z = *step32(p, im), *step32(p, below+im)
				s0, s1, s2, s3 = x.MulAdd(u, s0), x.MulAdd(v, s1), z.MulAdd(u, s2), z.MulAdd(v, s3)
				u, v, x, z = *step32(q, im), *step32(q, next+im), zero.Sub(x), zero.Sub(z)
				r0, r1, r2, r3 = x.MulAdd(u, r0), x.MulAdd(v, r1), z.MulAdd(u, r2), z.MulAdd(v, r3)
				x, z = *p, *step32(p, below)
				s0, s1, s2, s3 = x.MulAdd(u, s0), x.MulAdd(v, s1), z.MulAdd(u, s2), z.MulAdd(v, s3)
				p, q = step32(p, a.across), step32(q, b.down)
			}
			*c.at(i, j), *c.at(i, right), *c.at(low, j), *c.at(low, right) = r0, r1, r2, r3
			*cIm.at(i, j), *cIm.at(i, right), *cIm.at(low, j), *cIm.at(low, right) = s0, s1, s2, s3
		}
	}
}

// newZeros32 returns a zero matrix. Its strides are 0, so it serves for any size, real or complex.
func newZeros32(mem *scratch.Arena) view32 {
	return view32{first: &scratch.Zeros[simd.Float32s](mem, 2)[0]}
}

// MatmulBody32 returns the body of a parallel loop over the batch, which computes the job's C = A B.
func MatmulBody32(job *Matmul, mem *scratch.Arena) parallel.Body {
	a, b, c, zeros := packFor32(mem, &job.A), packFor32(mem, &job.B), packFor32(mem, &job.C), newZeros32(mem)
	left, right := a.whole(), b.whole()
	if job.TransposeA {
		left = left.t()
	}
	if job.TransposeB {
		right = right.t()
	}
	loaded := false
	return eachPack32(func(first int) {
		if !loaded || job.A.Count > 1 {
			a.load(&job.A, first)
		}
		if !loaded || job.B.Count > 1 {
			b.load(&job.B, first)
		}
		loaded = true
		c.whole().setSumOf(c.parts, zeros, left, right, c.rows, job.K, c.cols)
		c.store(&job.C, first)
	})
}
