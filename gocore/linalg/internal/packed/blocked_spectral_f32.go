//go:build go1.27 && goexperiment.simd

package packed

import (
	"simd"

	"gophax/gocore/linalg/internal/batch"
	"gophax/internal/parallel"
	"gophax/internal/scratch"
)

// The blocked kernels for eigenvalues and singular values use the methods of the packed ones, on one real
// matrix at a time. They reduce it in a panel. The tridiagonal or bidiagonal matrix is then the same in every
// lane, so the packed QR iteration serves. The packed kernels swap rows and columns, to put the large ones
// first, only in a graded matrix. Swaps cost little in a panel, so these kernels make them in every matrix.

// BlockedEighBody32 does an Eigh job.
func BlockedEighBody32(job *Eigh, mem *scratch.Arena) parallel.Body {
	n := job.A.Rows
	s, v := newBlocked32(mem, n), newBasis32(mem, n, n, job.V.Cols)
	d, e, rotations := scratch.Make[simd.Float32s](mem, n), scratch.Zeros[simd.Float32s](mem, n), newRotations32(mem, n)
	return eachGroup(1, func(i, _ int) {
		s.load(&job.A, i, job.Read)
		s.symmetrise(job.Read, &v.rotated)
		scale := s.a.normalisePanel()
		v.start(&rotations)
		s.a.tridiagonalisePanel(d, e, v)
		scale = nanWhere32(scale, diagonalise32(d, e, &rotations))
		for k, x := range d { // symmetrise has negated the matrix
			d[k] = x.Div(scale).MulAdd(splat32(-1).Div(s.scale), simd.Float32s{})
		}
		order, w := ascending32(d), batch.Reals[float32](&job.W, i, 1)
		for k := range w {
			storeNumber32(&w[k], d[order[k]])
		}
		if job.V.Wanted() {
			v.multiply(&order, s.a.scalars(), 1)
			v.work.standardiseSigns(v.origins, blocks32(n), v.work.whole(), 0)
			v.store(entriesOf32(&job.V, i, false), scale)
		}
	})
}

// tridiagonalisePanel is [view32.tridiagonalise] for a symmetric matrix in a panel, which needs two spare rows.
// It leaves reflector k in row k.
func (a *pack32) tridiagonalisePanel(d, e []simd.Float32s, q *basis32) {
	g, n := a.scalars(), len(d)
	swap := func(k, other int) {
		a.swapRows(k, other, blocks32(n))
		q.swap(g, k, other, n)
	}
	swap(0, g.rowOfGreatest(n, n))
	for k := range n - 1 {
		m, reflector := n-k-1, g.from(k, k+1)
		pivot, size := reflector.greatest(m)
		if size == 0 {
			pivot = g.from(k+1, k+1).rowOfGreatest(m, m)
		}
		swap(k+1, k+1+pivot)
		tau, beta := q.householder(reflector, k, m)
		d[k], e[k] = g.splat(k, k), beta

		// H A H = A + v wᵀ + w vᵀ, where w = p + τ (vᵀ p) v/2 and p = τ A v.
		first, own := diagonalOf32(k + 1)
		v, w, rest, blocks := a.from(k, first), a.from(n, first), a.from(k+1, first), blocks32(n)-first
		*v.first = v.first.Masked(ordinalsIn32(0).GreaterEqual(own))
		w.setRowProduct(tau, reflector, rest, m, blocks)
		half := dot32(v, w, blocks).Mul(tau).Mul(splat32(0.5))
		for j := range blocks {
			*w.at(0, j) = v.at(0, j).MulAdd(half, *w.at(0, j))
		}
		// One product adds both terms: [v w] [w v]ᵀ. The strides reach from the row of v to that of w, and back.
		apart := (n - k) * g.down
		rest.addTile(strided32{reflector.first, size32, apart}, view32{w.first, -apart, w.across}, m, 2, blocks)
	}
	d[n-1] = g.splat(n-1, n-1)
}

// BlockedSVDBody32 does an SVD job. A wide matrix is decomposed through its transpose.
func BlockedSVDBody32(job *SVD, mem *scratch.Arena) parallel.Body {
	// long has the singular vectors of the longer side, and short the others.
	m, n, wide, long, short := job.A.Rows, job.A.Cols, job.A.Rows < job.A.Cols, &job.U, &job.Vt
	uCols := job.U.Cols
	if wide {
		m, n, long, short, uCols = n, m, short, long, job.Vt.Rows
	}
	t, u, v := newWorkPack32(mem, n+2, blocks32(m)|1, 1), newBasis32(mem, m, n, uCols), newBasis32(mem, n, n, min(uCols, n))
	d := scratch.Make[simd.Float32s](mem, n)
	f := &svd32{e: scratch.Zeros[simd.Float32s](mem, n), rotations: [2]rotations32{newRotations32(mem, n), newRotations32(mem, n)}}
	return eachGroup(1, func(i, _ int) {
		var zero simd.Float32s
		t.from(n, 0).fill(2, t.cols, zero)
		t.readStrided(entriesOf32(&job.A, i, !wide), n, m)
		f.scale, f.relative = t.normalisePanel(), zero.Equal(zero)
		u.start(&f.rotations[0])
		v.start(&f.rotations[1])
		t.bidiagonalisePanel(d, f.e, u, v)
		f.diagonalise(d)
		for k, x := range d {
			v.rotated.from(k, 0).scale(1, blocks32(v.cols), splat32(-1).IfElse(x.Less(zero), splat32(1)))
			d[k] = x.Abs().Neg() // because the sort is ascending
		}
		order, s := ascending32(d), batch.Reals[float32](&job.S, i, 1)
		for k := range s {
			storeNumber32(&s[k], d[order[k]].Abs().Div(f.scale))
		}
		if uCols > 0 {
			u.multiply(&order, t.scalars(), 0)
			v.multiply(&order, t.scalars().t(), 1)
			v.work.standardiseSigns(v.origins, blocks32(n), u.work.whole(), m)
			u.store(entriesOf32(long, i, wide), f.scale)
			v.store(entriesOf32(short, i, !wide), f.scale)
		}
	})
}

// bidiagonalisePanel is [svd32.bidiagonalise] for a tall matrix whose transpose is in a panel, which needs two
// spare rows. It leaves reflector k of U in row k, and that of V in column k.
func (t *pack32) bidiagonalisePanel(d, e []simd.Float32s, u, v *basis32) {
	g, m, n := t.scalars(), u.rows, len(d)
	swapRows := func(k, other int) {
		t.swapRows(k, other, blocks32(m))
		v.swap(g, k, other, 0)
	}
	if _, size := g.from(0, 1).greatest(m - 1); size > 0 { // a swap would spoil a bidiagonal matrix
		swapRows(0, g.rowOfGreatest(n, m))
	}
	for k := range n {
		pivot, _ := g.from(k, k).greatest(m - k)
		u.swap(g, k, k+pivot, n)
		var tau simd.Float32s
		tau, d[k] = u.householder(g.from(k, k), k, m-k)
		if k == n-1 {
			break
		}
		first, own := diagonalOf32(k)
		w, rest, blocks := t.from(n, first), t.from(k+1, first), blocks32(m)-first
		w.set(t.from(k, first), 1, blocks)
		*w.first = w.first.Masked(ordinalsIn32(0).GreaterEqual(own))
		for i := range n - k - 1 { // the products come first, so that the CPU can overlap them
			*v.column.at(i, 0) = dot32(w, rest.from(i, 0), blocks).Mul(tau)
		}
		rest.addTile(v.column.t().lane(0).t(), w, n-k-1, 1, blocks)

		reflector := g.from(k+1, k).t()
		pivot, _ = reflector.greatest(n - k - 1)
		swapRows(k+1, k+1+pivot)
		tau, e[k] = v.householder(reflector, k, n-k-1)
		w.setRowProduct(tau, reflector, rest, n-k-1, blocks)
		*w.first = w.first.Masked(ordinalsIn32(0).Greater(own))
		rest.addTile(reflector.t(), w, n-k-1, 1, blocks)
	}
}
