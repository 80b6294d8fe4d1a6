//go:build go1.27 && goexperiment.simd

package packed

import (
	"simd"

	"gophax/internal/parallel"
	"gophax/internal/scratch"
	"gophax/internal/vmath"
)

// householder finds H = I + τ v vᵀ, with v₀ = 1, that takes a column x of m entries to β e₀. It stores β
// and the rest of v in x, and returns τ. H and β are those of LAPACK's larfg, but τ has the opposite
// sign. H is I if x is already a multiple of e₀.
func (x view32) householder(m int) (tau simd.Float32s) {
	var zero simd.Float32s
	one, alpha, tail := splat32(1), *x.first, x.from(1, 0)
	below := tail.sumSquares(m - 1)
	total, undo := alpha.MulAdd(alpha, below), one
	if unsafeSum := needsScale32(total); vmath.Any32(unsafeSum) {
		scale := unitScale32(x.magnitude(m, 1)).IfElse(unsafeSum, one)
		tail.rescale(m-1, 1, scale)
		alpha, below = alpha.Mul(scale), tail.sumSquares(m-1)
		total, undo = alpha.MulAdd(alpha, below), one.Div(scale)
	}
	norm, needed := total.Sqrt(), below.Greater(zero)
	beta := opposite32(norm, alpha)
	gap := alpha.Sub(beta)
	*x.first = beta.Mul(undo).IfElse(needed, *x.first)
	tail.t().scale(1, m-1, one.Div(gap).Masked(needed))
	return gap.Div(beta).Masked(needed)
}

// opposite32 gives norm the sign that alpha does not have. As in LAPACK, -0 counts as negative.
func opposite32(norm, alpha simd.Float32s) simd.Float32s {
	return norm.ToBits().Or(alpha.ToBits().Xor(alpha.Abs().ToBits())).BitsToFloat32().Neg()
}

// needsScale32 reports where a sum of squares may have lost digits, or overflowed.
func needsScale32(total simd.Float32s) simd.Mask32s {
	return total.Less(splat32(1 / safeMax32)).Or(total.Greater(splat32(safeMax32)))
}

// sumSquares returns the squared length of a column of m entries.
func (x view32) sumSquares(m int) (sum simd.Float32s) {
	if m > 2*longSum {
		return x.sumSquares(m / 2).Add(x.from(m/2, 0).sumSquares(m - m/2))
	}
	var odd simd.Float32s // a second sum hides the latency of the first
	p := x.first
	for ; m > 1; m -= 2 {
		q := step32(p, x.down)
		sum, odd, p = p.MulAdd(*p, sum), q.MulAdd(*q, odd), step32(q, x.down)
	}
	if m > 0 {
		sum = p.MulAdd(*p, sum)
	}
	return sum.Add(odd)
}

// reflect multiplies an m×n matrix from the left by what householder left in v.
func (a view32) reflect(v view32, tau simd.Float32s, m, n int) {
	d := a.across
	j := 0
	for ; j+4 <= n; j += 4 {
		first := a.at(0, j)
		second, third, fourth := step32(first, d), step32(first, 2*d), step32(first, 3*d)
		w0, w1, w2, w3 := *first, *second, *third, *fourth
		p, q := first, v.first
		for rest := m - 1; rest > 0; rest-- {
			p, q = step32(p, a.down), step32(q, v.down)
			c := *q
			w0, w1 = p.MulAdd(c, w0), step32(p, d).MulAdd(c, w1)
			w2, w3 = step32(p, 2*d).MulAdd(c, w2), step32(p, 3*d).MulAdd(c, w3)
		}
		w0, w1, w2, w3 = w0.Mul(tau), w1.Mul(tau), w2.Mul(tau), w3.Mul(tau)
		*first, *second, *third, *fourth = first.Add(w0), second.Add(w1), third.Add(w2), fourth.Add(w3)
		p, q = first, v.first
		for rest := m - 1; rest > 0; rest-- {
			p, q = step32(p, a.down), step32(q, v.down)
			c, p1, p2, p3 := *q, step32(p, d), step32(p, 2*d), step32(p, 3*d)
			*p, *p1, *p2, *p3 = c.MulAdd(w0, *p), c.MulAdd(w1, *p1), c.MulAdd(w2, *p2), c.MulAdd(w3, *p3)
		}
	}
	if j+2 <= n {
		first := a.at(0, j)
		second := step32(first, d)
		w0, w1, p, q := *first, *second, first, v.first
		for rest := m - 1; rest > 0; rest-- {
			p, q = step32(p, a.down), step32(q, v.down)
			w0, w1 = p.MulAdd(*q, w0), step32(p, d).MulAdd(*q, w1)
		}
		w0, w1 = w0.Mul(tau), w1.Mul(tau)
		*first, *second, p, q = first.Add(w0), second.Add(w1), first, v.first
		for rest := m - 1; rest > 0; rest-- {
			p, q = step32(p, a.down), step32(q, v.down)
			c, p1 := *q, step32(p, d)
			*p, *p1 = c.MulAdd(w0, *p), c.MulAdd(w1, *p1)
		}
		j += 2
	}
	if j < n {
		first := a.at(0, j)
		w, p, q := *first, first, v.first
		for rest := m - 1; rest > 0; rest-- {
			p, q = step32(p, a.down), step32(q, v.down)
			w = p.MulAdd(*q, w)
		}
		w = w.Mul(tau)
		*first = first.Add(w)
		p, q = first, v.first
		for rest := m - 1; rest > 0; rest-- {
			p, q = step32(p, a.down), step32(q, v.down)
			*p = q.MulAdd(w, *p)
		}
	}
}

// reflections returns how many reflectors make an m×n matrix triangular. A complex matrix needs
// one for its last row, whose diagonal entry must be real too.
func reflections(m, n, parts int) int { return min(m+parts-2, n) }

// annihilate reflects an m×n matrix so that its first column has a real first entry and zeros below. It
// stores the reflector in place of those zeros, and its τ in tau.
func (a view32) annihilate(tau view32, m, n, parts int) {
	if parts == 1 {
		*tau.first = a.householder(m)
	} else {
		*tau.first, *tau.imag().first = a.householderComplex(m)
	}
	a.from(0, 1).reflectAdjoint(a, tau, m, n-1, parts)
}

// applyAdjoint multiplies the m×n matrix b from the left by Qᴴ, for the Q whose reflectors are in the columns of a.
func (b view32) applyAdjoint(a, taus view32, m, n, reflectors, parts int) {
	for k := range reflectors {
		b.from(k, 0).reflectAdjoint(a.from(k, k), taus.from(k, 0), m-k, n, parts)
	}
}

// reflectAdjoint multiplies an m×n matrix by the adjoint of a reflector that annihilate left.
func (a view32) reflectAdjoint(v, tau view32, m, n, parts int) {
	if parts == 1 {
		a.reflect(v, *tau.first, m, n)
	} else {
		a.reflectComplex(v, *tau.first, tau.imag().first.Neg(), m, n)
	}
}

// accumulate multiplies the m×n matrix q from the left by the reflectors in the columns of a. If
// identity is set, q must be the identity, and its zeros are skipped.
func (q view32) accumulate(a, taus view32, m, n, reflectors, parts int, identity bool) {
	for first, width := 0, stripWidth32(m*parts); first < n; first += width {
		end, steps := min(first+width, n), reflectors
		if identity {
			steps = min(steps, end)
		}
		for k := steps - 1; k >= 0; k-- {
			j := first
			if identity {
				j = max(j, k)
			}
			if parts == 1 {
				q.from(k, j).reflect(a.from(k, k), *taus.at(k, 0), m-k, end-j)
			} else {
				q.from(k, j).reflectComplex(a.from(k, k), *taus.at(k, 0), *taus.imag().at(k, 0), m-k, end-j)
			}
		}
	}
}

// factorQR leaves R in the upper triangle of an m×n matrix, and the reflectors below it. Their τ go to
// the column taus.
func (a view32) factorQR(taus view32, m, n, parts int) {
	steps := reflections(m, n, parts)
	for first, width := 0, stripWidth32(m*parts); first < n; first += width {
		end := min(first+width, n)
		a.from(0, first).applyAdjoint(a, taus, m, end-first, min(first, steps), parts)
		for k := first; k < min(end, steps); k++ {
			a.from(k, k).annihilate(taus.from(k, 0), m-k, end-k, parts)
		}
	}
}

// QRBody32 does a QR job, by Householder reflections (Golub and Van Loan, Matrix Computations, §5.2).
func QRBody32(job *QR, mem *scratch.Arena) parallel.Body {
	m, n, parts := job.A.Rows, job.A.Cols, job.A.Parts
	steps := reflections(m, n, parts)
	a, q, taus := packFor32(mem, &job.A), packFor32(mem, &job.Q), newComplexColumn32(mem, steps)
	return eachPack32(func(first int) {
		a.load(&job.A, first)
		undo := splat32(1).Div(nanWhere32(a.scaleIntoRange()))
		a.factorQR(taus, m, n, parts)
		if job.Q.Wanted() {
			q.identity()
			q.accumulate(a.whole(), taus, m, q.cols, steps, parts, true)
			q.rescale(undo.Div(undo)) // 1, or NaN where A is not finite
			q.store(&job.Q, first)
		}
		for part := range parts {
			a.part(part).clearLower(job.R.Rows, n)
		}
		a.rescale(undo)
		a.store(&job.R, first)
	})
}
