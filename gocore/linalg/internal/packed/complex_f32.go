//go:build go1.27 && goexperiment.simd

package packed

import (
	"simd"

	"gophax/internal/vmath"
)

// This file has the complex counterparts of products, elimination, substitution and reflection.

// times32 returns (a + ib)(c + id).
func times32(a, b, c, d simd.Float32s) (re, im simd.Float32s) {
	return a.Mul(c).Sub(b.Mul(d)), a.Mul(d).Add(b.Mul(c))
}

// scaleComplex multiplies an m×n matrix by re + i·im.
func (a view32) scaleComplex(m, n int, re, im simd.Float32s) {
	for i := range m {
		for j := range n {
			x, y := a.at(i, j), a.imag().at(i, j)
			*x, *y = times32(*x, *y, re, im)
		}
	}
}

// addProductOf adds sign · B x to the column y, where B is m×n, and is conjugated if conjugate is set. parts
// is 1 for real entries and 2 for complex ones.
func (y view32) addProductOf(parts int, conjugate bool, sign simd.Float32s, b, x view32, m, n int) {
	if parts == 1 {
		y.addProduct(sign, b, x, m, n)
		return
	}
	twisted, next := sign, lanes32()*size32
	if conjugate {
		twisted = sign.Neg()
	}
	// Two rows are summed at once. If m is odd, the last row is taken twice, and stored with the same value.
	for i := 0; i < m; i += 2 {
		var rr, ri, ir, ii, rr2, ri2, ir2, ii2 simd.Float32s
		second := min(i+1, m-1)
		p, q, below := b.at(i, 0), x.first, (second-i)*b.down
		for rest := n; rest > 0; rest-- {
			c, d, u, v := *p, *step32(p, next), *q, *step32(q, next)
			rr, ri, ir, ii = c.MulAdd(u, rr), v.MulAdd(c, ri), u.MulAdd(d, ir), d.MulAdd(v, ii)
			c, d = *step32(p, below), *step32(p, below+next)
			rr2, ri2, ir2, ii2 = c.MulAdd(u, rr2), v.MulAdd(c, ri2), u.MulAdd(d, ir2), d.MulAdd(v, ii2)
			p, q = step32(p, b.across), step32(q, x.down)
		}
		re, im, re2, im2 := y.at(i, 0), y.imag().at(i, 0), y.at(second, 0), y.imag().at(second, 0)
		*re, *im, *re2, *im2 = rr.MulAdd(sign, *re).Sub(ii.Mul(twisted)), ir.MulAdd(twisted, ri.MulAdd(sign, *im)),
			rr2.MulAdd(sign, *re2).Sub(ii2.Mul(twisted)), ir2.MulAdd(twisted, ri2.MulAdd(sign, *im2))
	}
}

// setProductOf sets the m×n matrix c to A B, where A is m×k, and is conjugated if conjugate is set. parts
// is 1 for real entries and 2 for complex ones.
func (c view32) setProductOf(parts int, conjugate bool, a, b view32, m, k, n int) {
	if parts == 1 {
		c.setProduct(a, b, m, k, n)
		return
	}
	var zero simd.Float32s
	for j := range n {
		c.from(0, j).partsAsColumns().fill(m, 2, zero)
		c.from(0, j).addProductOf(2, conjugate, splat32(1), a, b.from(0, j), m, k)
	}
}

// A divisor32 divides by a complex number, which it scales so that its squared modulus is in range.
type divisor32 struct{ re, im, square, scale simd.Float32s }

func newDivisor32(re, im simd.Float32s) divisor32 {
	scale := unitScale32(re.Abs().Max(im.Abs()))
	re, im = re.Mul(scale), im.Mul(scale)
	square := re.MulAdd(re, im.Mul(im))
	// If the divisor has an infinite part, the quotient of any finite number is zero.
	var zero simd.Float32s
	inf := splat32(inf32)
	if infinite := re.Abs().Equal(inf).Or(im.Abs().Equal(inf)); vmath.Any32(infinite) {
		re, im, square = zero.IfElse(infinite, re), zero.IfElse(infinite, im), inf.IfElse(infinite, square)
	}
	return divisor32{re, im, square, scale}
}

// divide divides a column of n entries. A number divided by itself gives exactly 1.
func (d *divisor32) divide(a view32, n int) {
	for i := range n {
		re, im := a.at(i, 0), a.imag().at(i, 0)
		x, y := re.Mul(d.scale), im.Mul(d.scale)
		*re, *im = x.MulAdd(d.re, y.Mul(d.im)).Div(d.square), y.Mul(d.re).Sub(x.Mul(d.im)).Div(d.square)
	}
}

// pivotComplex is pivot for a complex column. As in LAPACK, the pivot is the entry with the greatest
// |re| + |im|.
func (re view32) pivotComplex(m int) (row simd.Float32s) {
	var zero, largest, index simd.Float32s
	one, im := splat32(1), re.imag()
	for i := range m {
		size := re.at(i, 0).Abs().Add(im.at(i, 0).Abs())
		row, largest = index.IfElse(size.Greater(largest), row), size.Max(largest)
		index = index.Add(one)
	}
	re.partsAsColumns().exchange(row, m, 2)
	pivot := newDivisor32(one.IfElse(largest.Equal(zero), re.first.Neg()), im.first.Neg())
	pivot.divide(re.from(1, 0), m-1)
	return row
}

// eliminateComplex is eliminate for complex matrices, in Go.
func (a view32) eliminateComplex(multipliers view32, row simd.Float32s, m, n int) {
	var zero simd.Float32s
	one, b, imag := splat32(1), a.imag(), multipliers.imag()
	for j := range n {
		topRe, topIm := *a.at(0, j), *b.at(0, j)
		re, im, index := topRe, topIm, one
		for i := 1; i < m; i++ {
			chosen := index.Equal(row)
			re, im = a.at(i, j).IfElse(chosen, re), b.at(i, j).IfElse(chosen, im)
			index = index.Add(one)
		}
		*a.at(0, j), *b.at(0, j) = re, im
		minusIm := zero.Sub(im)
		index = one
		for i := 1; i < m; i++ {
			chosen, c, d := index.Equal(row), *multipliers.at(i, 0), *imag.at(i, 0)
			x, y := a.at(i, j), b.at(i, j)
			*x = c.MulAdd(re, d.MulAdd(minusIm, topRe.IfElse(chosen, *x)))
			*y = c.MulAdd(im, d.MulAdd(re, topIm.IfElse(chosen, *y)))
			index = index.Add(one)
		}
	}
}

// substituteComplex is substitute for complex matrices.
func (b view32) substituteComplex(l view32, n, k int, unit bool) {
	for i := range n {
		x, solved, row := b.from(i, 0).t(), b.t(), l.from(i, 0).t()
		x.addProductOf(2, false, splat32(-1), solved, row, k, i)
		if !unit {
			pivot := newDivisor32(*l.at(i, i), *l.imag().at(i, i))
			pivot.divide(x, k)
		}
	}
}

// householderComplex is householder for a complex column. Then H = I + τ v vᴴ, and it is Hᴴ that
// takes x to β e₀, where β is real.
func (x view32) householderComplex(m int) (tauRe, tauIm simd.Float32s) {
	var zero simd.Float32s
	one, re, im, tail := splat32(1), *x.first, *x.imag().first, x.from(1, 0)
	below := tail.sumSquares(m - 1).Add(tail.imag().sumSquares(m - 1))
	total, undo := re.MulAdd(re, im.MulAdd(im, below)), one
	if unsafeSum := needsScale32(total); vmath.Any32(unsafeSum) {
		scale := unitScale32(x.partsAsColumns().magnitude(m, 2)).IfElse(unsafeSum, one)
		tail.partsAsColumns().rescale(m-1, 2, scale)
		re, im, below = re.Mul(scale), im.Mul(scale), tail.sumSquares(m-1).Add(tail.imag().sumSquares(m-1))
		total, undo = re.MulAdd(re, im.MulAdd(im, below)), one.Div(scale)
	}
	norm, needed := total.Sqrt(), below.Greater(zero).Or(im.NotEqual(zero))
	beta := opposite32(norm, re)
	gap := re.Sub(beta)
	square := gap.MulAdd(gap, im.Mul(im))
	*x.first, *x.imag().first = beta.Mul(undo).IfElse(needed, *x.first), zero
	tail.t().scaleComplex(1, m-1, gap.Div(square).Masked(needed), zero.Sub(im).Div(square).Masked(needed))
	return gap.Div(beta).Masked(needed), im.Div(beta).Masked(needed)
}

// reflectComplex multiplies an m×n matrix from the left by I + τ v vᴴ.
func (a view32) reflectComplex(v view32, tauRe, tauIm simd.Float32s, m, n int) {
	next := lanes32() * size32
	for j := range n {
		var ii, ir simd.Float32s
		first := a.at(0, j)
		rr, ri, p, q := *first, *step32(first, next), first, v.first
		for rest := m - 1; rest > 0; rest-- {
			p, q = step32(p, a.down), step32(q, v.down)
			c, d, x, y := *q, *step32(q, next), *p, *step32(p, next)
			rr, ri, ir, ii = c.MulAdd(x, rr), c.MulAdd(y, ri), d.MulAdd(x, ir), d.MulAdd(y, ii)
		}
		re, im := times32(rr.Add(ii), ri.Sub(ir), tauRe, tauIm)
		minusIm := im.Neg()
		*first, *step32(first, next) = first.Add(re), step32(first, next).Add(im)
		p, q = first, v.first
		for rest := m - 1; rest > 0; rest-- {
			p, q = step32(p, a.down), step32(q, v.down)
			c, d, y := *q, *step32(q, next), step32(p, next)
			*p, *y = c.MulAdd(re, d.MulAdd(minusIm, *p)), c.MulAdd(im, d.MulAdd(re, *y))
		}
	}
}
