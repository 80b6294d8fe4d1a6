//go:build go1.27 && goexperiment.simd

package packed

import (
	"simd"

	"gophax/internal/parallel"
	"gophax/internal/scratch"
	"gophax/internal/vmath"
)

// EighBody32 does an Eigh job, by reduction to tridiagonal form and the implicit QR
// iteration with Wilkinson's shift (Golub and Van Loan, Matrix Computations, §8.3).
func EighBody32(job *Eigh, mem *scratch.Arena) parallel.Body {
	n, rows, parts := job.A.Rows, job.V.Rows, job.A.Parts
	a, v, w := packFor32(mem, &job.A), packFor32(mem, &job.V), packFor32(mem, &job.W)
	d, e, taus := w.cells[:n], scratch.Zeros[simd.Float32s](mem, n), newComplexColumn32(mem, n)
	// rows is 0 if no eigenvectors are wanted. A lone matrix is loaded into every lane, so V can be folded.
	steps, replicated := reflections(n-1, n, parts), job.A.Count == 1 && n >= foldFrom && lanes32() > 1
	pivots, rotations := newRowPivots32(mem, n), newRotations32(mem, n)
	iterate := func() (failed simd.Mask32s) {
		a.tridiagonalise(d, e, taus, &pivots, parts)
		v.identity()
		if rows > 0 && parts == 1 {
			v.from(1, 1).accumulate(a.from(1, 0), taus, n-1, n-1, steps, 1, true)
		}
		height := rows
		if replicated {
			height = v.fold(v.whole(), rows, n)
		}
		rotations.start(v.whole(), height, n)
		failed = diagonalise32(d, e, &rotations)
		sortColumns32(d, e, v.whole(), v.whole(), height, 0)
		if replicated {
			v.unfold(v.whole(), rows, n)
		}
		if rows > 0 && parts == 2 { // reflect last, so that the rotations above were on real numbers
			v.from(1, 0).accumulate(a.from(1, 0), taus, n-1, n, steps, 2, false)
		}
		if rows > 0 && pivots.steps > 0 {
			pivots.undo(v.whole(), n, n, parts)
			if parts == 2 {
				v.makeFirstRowReal(n, pivots.graded)
			}
		}
		if parts == 1 && rows > AlwaysPacked && rows <= MaxPacked {
			v.standardiseSigns(rowNumbers32[:n], n, v.whole(), 0)
		}
		return failed
	}
	return eachPack32(func(first int) {
		a.load(&job.A, first)
		a.keepTriangle(job.Read)
		scale := a.normalise()
		a.symmetrise(job.Read)
		if n == 3 && parts == 1 {
			v.identity()
			scale = nanWhere32(scale, a.jacobi3(d, v.whole(), rows))
			sortColumns32(d, e, v.whole(), v.whole(), rows, 0)
		} else {
			scale = nanWhere32(scale, iterate())
		}
		w.scale(1, n, splat32(1).Div(scale))
		w.store(&job.W, first)
		v.scaleAll(scale.Div(scale))
		v.store(&job.V, first)
	})
}

// makeFirstRowReal changes the phase of each column of an n×n matrix, in the given lanes, so that its
// first entry is real. That is how LAPACK leaves an eigenvector, and so does a reduction without swaps.
func (v view32) makeFirstRowReal(n int, lanes simd.Mask32s) {
	var zero simd.Float32s
	for j := range n {
		z := newDivisor32(*v.at(0, j), *v.imag().at(0, j))
		modulus, turned := z.square.Sqrt(), lanes.And(z.square.Greater(zero))
		v.from(0, j).scaleComplex(n, 1, z.re.Div(modulus).IfElse(turned, splat32(1)), z.im.Neg().Div(modulus).Masked(turned))
		*v.imag().at(0, j) = zero.IfElse(turned, *v.imag().at(0, j))
	}
}

// tridiagonalise makes a Hermitian matrix real and tridiagonal, with diagonal d and subdiagonal e. It
// leaves the reflectors below the diagonal of a, and their τ in taus. If a matrix is graded, it also swaps
// rows and columns to put the large ones first, and records the swaps in pivots.
func (a view32) tridiagonalise(d, e []simd.Float32s, taus view32, pivots *rowPivots32, parts int) {
	n := len(d)
	pivots.graded, pivots.steps = a.gradedRows(n, n, parts, gradedHermitian), 0
	graded := vmath.Any32(pivots.graded)
	if graded {
		pivots.pivot(a, 0, -1, n, n, parts)
		pivots.swap(a.t(), 0, n, n, parts)
	}
	for k := range reflections(n-1, n, parts) {
		if graded {
			pivots.pivot(a, k+1, k, n, n, parts)
			pivots.swap(a.from(k+1, 0).t(), k+1, n, n-k-1, parts)
		}
		column, rest, tau, m := a.from(k+1, k), a.from(k+1, k+1).t(), taus.from(k, 0), n-k-1
		if m == 1 { // the reflector is only a phase, and leaves the last diagonal entry as it is
			column.annihilate(tau, 1, 1, parts)
			continue
		}
		column.annihilate(tau, m, m+1, parts)
		if parts == 1 {
			rest.reflect(column, *tau.first, m, m)
			continue
		}
		// The transpose of A H is Hᵀ Aᵀ, and Hᵀ has the conjugate of v.
		column.imag().t().scale(1, m, splat32(-1))
		rest.reflectComplex(column, *tau.first, *tau.imag().first, m, m)
		column.imag().t().scale(1, m, splat32(-1))
	}
	for k := range n - 1 {
		d[k], e[k] = *a.at(k, k), *a.at(k+1, k)
	}
	d[n-1] = *a.at(n-1, n-1)
}

// diagonalise32 overwrites d with the eigenvalues of a tridiagonal matrix, and applies the same
// rotations to the columns of v's matrix. It returns the lanes that did not converge.
func diagonalise32(d, e []simd.Float32s, v *rotations32) (failed simd.Mask32s) {
	for last := len(d) - 1; last > 1; last-- {
		for sweep := 0; ; sweep++ {
			floor := negligible32(sweep, d[:last+1], e)
			active := coupled32(e[last-1], d[last-1], d[last], floor)
			if !vmath.Any32(active) {
				break
			}
			if sweep == maxSweeps {
				failed = failed.Or(active)
				break
			}
			sweepTridiagonal32(d[:last+1], e[:last+1], blockStart32(d, e, last, floor), v)
		}
	}
	v.finish()
	if len(d) > 1 {
		c, s, moved := jacobi32(d[0], d[1], e[0], e[0].Abs().Greater(splat32(safeRoot32)))
		d[0], d[1] = d[0].Add(moved), d[1].Sub(moved)
		v.rotate(v.now+v.later, 0, c, s)
	}
	return failed
}

// jacobi32 returns the rotation of least angle that makes [p e; e q] diagonal, and the amount that it
// adds to p and subtracts from q. It is the identity in lanes that are not active.
func jacobi32(p, q, e simd.Float32s, active simd.Mask32s) (c, s, moved simd.Float32s) {
	var zero simd.Float32s
	half := p.Sub(q).Mul(splat32(0.5))
	radius := half.MulAdd(half, e.Mul(e)).Sqrt()
	sum := half.Abs().Add(radius)
	tangent := zero.Sub(e).IfElse(half.Less(zero), e).Div(sum).Masked(active)
	c = sum.Div(radius.Add(radius)).Sqrt().IfElse(active, splat32(1))
	return c, tangent.Mul(c), tangent.Mul(e)
}

// jacobi3 finds the eigenvalues of a real 3×3 matrix by Jacobi's method, and applies the rotations to
// the columns of v. At this order it is as fast as the QR iteration, and it finds the eigenvalues of a
// graded positive definite matrix to high relative accuracy (Demmel and Veselić, 1992).
func (a view32) jacobi3(d []simd.Float32s, v view32, rows int) (failed simd.Mask32s) {
	var zero simd.Float32s
	floor := splat32(safeRoot32)
	// Each step rotates in the plane (p, q), and then permutes the variables cyclically for the next plane.
	p, q, r, pq, qr, rp := *a.at(0, 0), *a.at(1, 1), *a.at(2, 2), *a.at(1, 0), *a.at(2, 1), *a.at(2, 0)
	planes := [3]view32{v, v.from(0, 1), {v.at(0, 2), v.down, -2 * v.across}}
	for sweep := 0; ; sweep++ {
		failed = coupled32(pq, p, q, floor).Or(coupled32(qr, q, r, floor)).Or(coupled32(rp, r, p, floor))
		if !vmath.Any32(failed) || sweep == maxSweeps {
			break
		}
		for _, plane := range planes {
			active := coupled32(pq, p, q, floor)
			c, s, moved := jacobi32(p, q, pq, active)
			plane.rotate(rows, 0, c, s)
			p, q, r = q.Sub(moved), r, p.Add(moved)
			pq, qr, rp = c.Mul(qr).Sub(s.Mul(rp)), c.MulAdd(rp, s.Mul(qr)), zero.IfElse(active, pq)
		}
	}
	d[0], d[1], d[2] = p, q, r
	return failed
}

// sweepTridiagonal32 does one QR step on the block that runs from row start to the last row of d.
func sweepTridiagonal32(d, e []simd.Float32s, start simd.Float32s, rotations *rotations32) {
	var zero, index, x, bulge simd.Float32s
	last := len(d) - 1
	v, rows, turns := rotations.from(0, 0), rotations.now, rotations.sweep(last)

	// The shift is the eigenvalue of the last 2×2 block that is nearer to d[last].
	half, square := d[last-1].Sub(d[last]).Mul(splat32(0.5)), e[last-1].Mul(e[last-1])
	root := half.MulAdd(half, square).Sqrt()
	shift := d[last].Sub(square.Div(half.Sub(root).IfElse(half.Less(zero), half.Add(root))))

	above, side := d[0], e[0]
	for i := range last {
		begins := index.Equal(start)
		c, s, r := givens32(above.Sub(shift).IfElse(begins, x), side.IfElse(begins, bulge), index.GreaterEqual(start))
		if i > 0 {
			e[i-1] = x.IfElse(begins, r)
		}
		below := d[i+1]
		t := below.Sub(above).MulAdd(s, c.Mul(side.Add(side)))
		moved := s.Mul(t)
		d[i], above, x = above.Add(moved), below.Sub(moved), c.MulAdd(t, zero.Sub(side))
		bulge, side = s.Mul(e[i+1]), c.Mul(e[i+1])
		turns[i][0], turns[i][1] = c, s
		v.rotate(rows, i, c, s)
		index = index.Add(splat32(1))
	}
	d[last], e[last-1] = above, x
}
