//go:build go1.27 && goexperiment.simd

package packed

import (
	"simd"

	"gophax/gocore/linalg/internal/batch"
	"gophax/internal/parallel"
	"gophax/internal/scratch"
	"gophax/internal/vmath"
)

// factorCholesky overwrites the lower triangle of a Hermitian matrix with L, where A = L Lᴴ, one column
// at a time (Golub and Van Loan, Matrix Computations, §4.2). The upper triangle gets the real part of
// -Lᵀ.
//
// It returns 0, or the order of the first leading minor that is not positive. A pivot of NaN counts as not
// positive, and spreads through the rest of L. To match the bits of the blocked kernel, this one rounds
// in the same order and leaves no negative zeros.
func (p *pack32) factorCholesky() (info simd.Float32s) {
	var zero simd.Float32s
	a, n, one, minusOne := p.whole(), p.rows, splat32(1), splat32(-1)
	order := one
	for k := range n {
		column, left := a.from(k, k), a.from(k, 0)
		if p.parts == 1 {
			column.addInOrder(left, a.from(0, k), n-k, k)
		} else { // addProductOf gives the conjugate of the update. So conjugate the column, and undo that in the division.
			column.imag().t().scale(1, n-k, minusOne)
			column.addProductOf(2, true, minusOne, left, left.t(), n-k, k)
		}
		positive := column.first.Greater(zero)
		info = info.IfElse(positive.Or(info.Greater(zero)), order)
		root := one.IfElse(column.first.LessEqual(zero), *column.first).Sqrt()
		*column.first = root
		for rest, p, q := n-k-1, column.first, column.first; rest > 0; rest-- {
			p, q = step32(p, a.down), step32(q, a.across)
			x := p.Div(root)
			*p, *q = x.Add(zero), zero.Sub(x)
		}
		if p.parts == 2 {
			*column.imag().first = zero
			column.imag().from(1, 0).divide(n-k-1, root.Neg())
		}
		order = order.Add(one)
	}
	return info
}

// divide divides a column of n entries by d, and turns -0 into 0.
func (a view32) divide(n int, d simd.Float32s) {
	var zero simd.Float32s
	p := a.first
	for rest := n; rest > 0; rest-- {
		*p = p.Div(d).Add(zero)
		p = step32(p, a.down)
	}
}

// CholeskyBody32 does a Cholesky job.
func CholeskyBody32(job *Cholesky, mem *scratch.Arena) parallel.Body {
	a := packFor32(mem, &job.A)
	return eachPack32(func(first int) {
		var zero simd.Float32s
		a.load(&job.A, first)
		if a.parts == 1 && choleskyUnrolled32(a.first, a.rows, job.Read, job.Upper) {
			a.store(&job.L, first)
			return
		}
		a.keepTriangle(job.Read)
		scale, nonFinite := a.scaleIntoRange()
		a.symmetrise(job.Read)
		info := a.factorCholesky()
		if vmath.Any32(nonFinite) { // as in LAPACK, a NaN in the matrix does not spoil L's earlier rows
			for k := range a.rows {
				root := *a.at(k, k)
				info = zero.IfElse(nonFinite.And(info.Equal(count32(k+1))).And(root.NotEqual(root)), info)
			}
		}
		a.rescale(nanWhere32(splat32(1).Div(scale.Sqrt()), info.Greater(zero)))
		a.keepTriangle(batch.Lower)
		if job.Upper {
			a.symmetrise(batch.Lower)
			a.keepTriangle(batch.Upper)
		}
		a.store(&job.L, first)
	})
}
