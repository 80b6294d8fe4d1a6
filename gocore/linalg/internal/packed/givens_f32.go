//go:build go1.27 && goexperiment.simd

package packed

import (
	"simd"
	"unsafe"
)

// This file has what the QR iterations for eigenvalues and for singular values share. Both work on a
// diagonal d and an off-diagonal e. A sweep chases a bulge down the unreduced block that ends at a given
// row. The block starts at a different row in each lane, and above that row the lane's rotations are the
// identity.

// givens32 returns the rotation that takes (x, z) to (r, 0). It is the identity where the
// lane is not active, or where both numbers are too small to matter.
func givens32(x, z simd.Float32s, active simd.Mask32s) (c, s, r simd.Float32s) {
	square := x.MulAdd(x, z.Mul(z))
	active = active.And(square.Greater(splat32(safeRoot32 * safeRoot32)))
	r = square.Sqrt()
	return x.Div(r).IfElse(active, splat32(1)), z.Div(r).Masked(active), r.IfElse(active, x)
}

// rotate applies a Givens rotation to columns j and j+1 of a matrix with m rows.
func (a view32) rotate(m, j int, c, s simd.Float32s) {
	var zero simd.Float32s
	p, minusS := a.at(0, j), zero.Sub(s)
	for rest := m; rest > 0; rest-- {
		q := step32(p, a.across)
		x, y := *p, *q
		*p, *q = c.MulAdd(x, s.Mul(y)), c.MulAdd(y, minusS.Mul(x))
		p = step32(p, a.down)
	}
}

// foldFrom is the least order at which fold speeds up the rotations of a single matrix.
const foldFrom = 8

// fold takes an m×n matrix b that is the same in every lane, and spreads its rows over the lanes of a:
// row i goes to lane i % lanes of row i / lanes. It returns the number of rows filled. Rotating
// the folded matrix gives the same bits with less work. a and b may be the same view.
func (a view32) fold(b view32, m, n int) int {
	for i := range m {
		a.lane(i).set(b.from(i, 0).lane(0), 1, n)
	}
	return blocks32(m)
}

// unfold is the reverse of fold.
func (a view32) unfold(b view32, m, n int) {
	for i := m - 1; i >= 0; i-- {
		from := b.lane(i)
		for j := range n {
			*a.at(i, j) = from.splat(0, j)
		}
	}
}

// lane returns the numbers of row i of a folded matrix.
func (a view32) lane(i int) strided32 {
	return strided32{unsafe.Add(unsafe.Pointer(a.at(i/lanes32(), 0)), i%lanes32()*size32), 0, a.across}
}

// negligible32 returns the size below which an entry of e is dropped on a given sweep,
// whatever its neighbours. From strictSweeps on, that size grows with each sweep, to force convergence.
func negligible32(sweep int, d, e []simd.Float32s) simd.Float32s {
	floor := splat32(safeRoot32)
	if sweep < strictSweeps {
		return floor
	}
	var size simd.Float32s
	for i, x := range d {
		size = size.Max(x.Abs()).Max(e[i].Abs())
	}
	overdue := count32(sweep - strictSweeps + 1)
	return floor.Max(size.Mul(splat32(eps32 / MaxOrder)).Mul(overdue).Mul(overdue))
}

// coupled32 reports whether e, which joins the diagonal entries above and below, still matters. It is
// compared with their geometric mean, because an e that is small relative to their sum could still
// change every digit of the smaller one.
func coupled32(e, above, below, floor simd.Float32s) simd.Mask32s {
	return e.Mul(e).Greater(above.Mul(below).Abs().MulAdd(splat32(4*eps32*eps32), floor.Mul(floor)))
}

// blockStart32 returns the first row of the unreduced block that ends at row last.
func blockStart32(d, e []simd.Float32s, last int, floor simd.Float32s) simd.Float32s {
	one, start := splat32(1), count32(last)
	joined := one.Equal(one)
	for i := last - 1; i >= 0; i-- {
		joined = joined.And(coupled32(e[i], d[i], d[i+1], floor))
		start = start.Sub(one.Masked(joined))
	}
	return start
}

// sortColumns32 puts d in ascending order, and the columns of u and v, which have m and n
// rows, in the same order.
func sortColumns32(d []simd.Float32s, u, v view32, m, n int) {
	one := splat32(1)
	for k := range len(d) - 1 {
		var position simd.Float32s
		least, index := d[k], one
		for _, x := range d[k+1:] {
			less := x.Less(least)
			position, least = index.IfElse(less, position), x.IfElse(less, least)
			index = index.Add(one)
		}
		index = one
		for i := k + 1; i < len(d); i++ {
			d[i] = d[k].IfElse(index.Equal(position), d[i])
			index = index.Add(one)
		}
		d[k] = least
		u.t().from(k, 0).exchange(position, len(d)-k, m)
		v.t().from(k, 0).exchange(position, len(d)-k, n)
	}
}
