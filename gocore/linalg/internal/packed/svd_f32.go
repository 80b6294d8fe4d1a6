//go:build go1.27 && goexperiment.simd

package packed

import (
	"simd"

	"gophax/gocore/linalg/internal/batch"
	"gophax/internal/parallel"
	"gophax/internal/scratch"
	"gophax/internal/vmath"
)

// An svd32 decomposes a pack of matrices, by Golub and Kahan's reduction to bidiagonal
// form and the implicit QR iteration (Golub and Van Loan, Matrix Computations, §8.6). The bidiagonal
// matrix has the diagonal d, which is kept in s, and the superdiagonal e. To fold a matrix is to spread
// its rows over the lanes.
type svd32 struct {
	scale    simd.Float32s // what the matrix, and so its singular values, were multiplied by; NaN on failure
	relative simd.Mask32s  // the lanes whose small singular values need high relative accuracy

	a, u, s, vt pack32
	e           []simd.Float32s
	taus        [3]view32      // of the left reflectors, the right ones, and those of Q
	r           pack32         // the R factor of a matrix with one long side
	pivots      [2]rowPivots32 // of the rows, and of the columns
	rotations   [2]rotations32 // of U, and of V
	replicated  bool           // every lane has the same matrix, and it is worth folding
}

// newSVD32 allocates the decomposition of a's matrices, with uCols columns of U and vCols of V.
func newSVD32(mem *scratch.Arena, a *batch.Stack, uCols, vCols int) svd32 {
	k := min(a.Rows, a.Cols)
	var r pack32
	if max(a.Rows, a.Cols) > max(k, MaxOrder) {
		r = newWorkPack32(mem, k, k, a.Parts)
	}
	return svd32{
		r: r,
		a: packFor32(mem, a), s: newPack32(mem, 1, k, 1),
		u: newPack32(mem, a.Rows, uCols, a.Parts), vt: newPack32(mem, vCols, a.Cols, a.Parts),
		e:          scratch.Zeros[simd.Float32s](mem, k),
		taus:       [3]view32{newComplexColumn32(mem, k), newComplexColumn32(mem, k), newComplexColumn32(mem, k)},
		pivots:     [2]rowPivots32{newRowPivots32(mem, k), newRowPivots32(mem, k)},
		rotations:  [2]rotations32{newRotations32(mem, k), newRotations32(mem, k)},
		replicated: a.Count == 1 && k >= foldFrom && lanes32() > 1,
	}
}

// decompose factors the matrices in f.a, with the singular values in descending order.
func (f *svd32) decompose() { f.decomposeScaled(f.a.normalise()) }

// decomposeScaled is decompose for a matrix that has been normalised by scale.
func (f *svd32) decomposeScaled(scale simd.Float32s) {
	var zero simd.Float32s
	f.scale = scale

	// A wide matrix is decomposed through its transpose. Here v is the conjugate of V.
	a, u, v, m, n, uCols := f.a.whole(), f.u.whole(), f.vt.t(), f.a.rows, f.a.cols, f.u.cols
	if m < n {
		a, u, v, m, n, uCols = a.t(), v, u, n, m, f.vt.rows
	}
	d, left, right, parts := f.s.cells[:n], f.taus[0], f.taus[1], f.a.parts

	// A long matrix is first factored as Q R, and R takes its place (Chan, 1982).
	long, length := a, m
	if length > max(n, MaxOrder) {
		long.triangularise(f.r.whole(), f.taus[2], length, n, parts)
		a, m = f.r.whole(), n
	}
	f.u.identity()
	f.vt.identity()
	if n == 0 {
		return
	}
	f.bidiagonalise(a, m, n)

	// Complex reflectors are applied last, so that the rotations work on real numbers only.
	uRows, vRows := 0, 0
	if uCols > 0 && parts == 2 {
		uRows, vRows = n, n
	} else if uCols > 0 {
		uRows, vRows = m, n
		u.accumulate(a, left, m, min(uCols, m), reflections(m, n, 1), 1, true)
		v.from(1, 1).accumulate(a.t().from(1, 0), right, n-1, n-1, n-2, 1, true)
	}
	uHeight, vHeight := uRows, vRows
	if f.replicated {
		uHeight, vHeight = u.fold(u, uRows, n), v.fold(v, vRows, n)
	}
	f.rotations[0].start(u, uHeight, n)
	f.rotations[1].start(v, vHeight, n)
	f.diagonalise(d)

	valid := f.scale.Div(f.scale)
	for j, x := range d {
		v.t().from(j, 0).scale(1, vHeight, valid.Neg().IfElse(x.Less(zero), valid))
		d[j] = zero.Sub(x.Abs()) // negated for now, because the sort is ascending
	}
	sortColumns32(d, f.e, u, v, uHeight, vHeight)
	if f.replicated {
		u.unfold(u, uRows, n)
		v.unfold(v, vRows, n)
	}
	f.s.scale(1, n, splat32(-1))
	if uCols == 0 {
		return
	}
	if parts == 2 {
		u.accumulate(a, left, m, min(uCols, m), reflections(m, n, parts), parts, false)
		v.from(1, 0).accumulate(a.t().from(1, 0), right, n-1, n, reflections(n-1, n, parts), parts, false)
	}
	f.pivots[0].undo(u, m, min(uCols, m), parts)
	f.pivots[1].undo(v, n, n, parts)
	if length > m {
		u.accumulate(long, f.taus[2], length, uCols, n, parts, false)
	}
	if parts == 2 {
		f.vt.scaleAll(valid)
		f.u.scaleAll(valid)
	} else {
		u.scale(length, uCols, valid)
	}
}

// triangularise factors a tall m×n matrix as Q R. It leaves the reflectors in a, and copies R to r.
func (a view32) triangularise(r, taus view32, m, n, parts int) {
	a.factorQR(taus, m, n, parts)
	for part := range parts {
		r.part(part).set(a.part(part), n, n)
		r.part(part).clearLower(n, n)
	}
}

// diagonalise overwrites d with the singular values of a bidiagonal matrix, of either sign, and applies
// the same rotations to the matrices of f.rotations.
func (f *svd32) diagonalise(d []simd.Float32s) {
	active, u, v := f.relative, &f.rotations[0], &f.rotations[1]
	for sweep := 0; sweep < maxUnshifted && vmath.Any32(active); sweep++ {
		if active = active.And(illConditioned32(d, f.e, active)); vmath.Any32(active) {
			sweepUnshifted32(d, f.e, active, u, v)
		}
	}
	for last := len(d) - 1; last > 0; last-- {
		for sweep := 0; ; sweep++ {
			floor := negligible32(sweep, d[:last+1], f.e)
			active := coupled32(f.e[last-1], d[last-1], d[last], floor)
			if !vmath.Any32(active) {
				break
			}
			if sweep == maxSweeps {
				f.scale = nanWhere32(f.scale, active)
				break
			}
			sweepBidiagonal32(d[:last+1], f.e[:last+1], blockStart32(d, f.e, last, floor), u, v)
		}
	}
	u.finish()
	v.finish()
}

// bidiagonalise makes a tall m×n matrix real and bidiagonal, and leaves the reflectors in it.
func (f *svd32) bidiagonalise(a view32, m, n int) {
	d, e, left, right, parts := f.s.cells, f.e, f.taus[0], f.taus[1], f.a.parts
	rows, columns := &f.pivots[0], &f.pivots[1]
	lanes := a.gradedRows(m, n, parts, gradedGeneral).Or(a.t().gradedRows(n, m, parts, gradedGeneral))
	bidiagonal := a.isBidiagonal(m, n, parts)
	f.relative = lanes.Or(bidiagonal)
	lanes = lanes.And(splat32(1).Masked(bidiagonal).Less(splat32(1))) // a swap would spoil a bidiagonal matrix
	rows.graded, rows.steps, columns.graded, columns.steps = lanes, 0, lanes, 0
	graded := vmath.Any32(lanes)
	if graded {
		columns.pivot(a.t(), 0, -1, n, m, parts)
	}
	for k := range n {
		if graded {
			rows.pivot(a, k, k, m, n, parts)
		}
		if k < reflections(m, n, parts) {
			a.from(k, k).annihilate(left.from(k, 0), m-k, n-k, parts)
		}
		if graded && k+1 < n {
			columns.pivot(a.t(), k+1, k, n, m, parts)
		}
		if k < reflections(n-1, n, parts) {
			a.from(k, k+1).t().annihilate(right.from(k, 0), n-k-1, m-k, parts)
		}
		if d[k] = *a.at(k, k); k+1 < n {
			e[k] = *a.at(k, k+1)
		}
	}
}

// isBidiagonal reports where an m×n matrix is zero but for its diagonal and the one above.
func (a view32) isBidiagonal(m, n, parts int) simd.Mask32s {
	var zero, outside simd.Float32s
	for i := m - 1; i >= 0 && vmath.Any32(outside.Equal(zero)); i-- {
		for j := range n {
			for part := 0; part < parts && j != i && j != i+1; part++ {
				outside = outside.Add(a.part(part).at(i, j).Abs())
			}
		}
	}
	return outside.Equal(zero)
}

// illConditioned32 reports where a bidiagonal matrix has an unreduced block that is too ill-conditioned
// for shifted sweeps, whose errors are relative to the block's greatest singular value. In the active
// lanes it also zeroes each entry of e below the rounding error of both its neighbours. The recurrence for
// mu, which bounds the least singular value, is from Demmel and Kahan, "Accurate singular values of
// bidiagonal matrices" (1990).
func illConditioned32(d, e []simd.Float32s, active simd.Mask32s) (ill simd.Mask32s) {
	var zero simd.Float32s
	mu, limit := d[0].Abs(), count32(len(d)).Mul(splat32(16))
	least, greatest := mu, mu
	for i, x := range d[1:] {
		side, next := e[i].Abs(), x.Abs()
		split := side.LessEqual(mu.Min(next).MulAdd(splat32(4*eps32), splat32(safeRoot32)))
		e[i] = zero.IfElse(split.And(active), e[i])
		mu = next.IfElse(split, next.Mul(mu.Div(mu.Add(side))))
		least, greatest = mu.IfElse(split, least.Min(mu)), next.IfElse(split, greatest.Max(side).Max(next))
		ill = ill.Or(least.Mul(limit).Less(greatest))
	}
	return ill
}

// sweepUnshifted32 does Demmel and Kahan's QR step with a shift of zero, in the active lanes. It
// subtracts nothing, so every singular value keeps high relative accuracy.
func sweepUnshifted32(d, e []simd.Float32s, active simd.Mask32s, u, v *rotations32) {
	var s, leftS, r simd.Float32s
	c, leftC, last := splat32(1), splat32(1), len(d)-1
	left, right := u.sweep(last), v.sweep(last)
	for i := range last {
		if c, s, r = givens32(d[i].Mul(c), e[i], active); i > 0 {
			e[i-1] = leftS.Mul(r).IfElse(active, e[i-1])
		}
		leftC, leftS, d[i] = givens32(leftC.Mul(r), d[i+1].Mul(s), active)
		right[i][0], right[i][1], left[i][0], left[i][1] = c, s, leftC, leftS
		v.rotate(v.now, i, c, s)
		u.rotate(u.now, i, leftC, leftS)
	}
	corner := d[last].Mul(c)
	d[last], e[last-1] = corner.Mul(leftC), corner.Mul(leftS).IfElse(active, e[last-1])
}

// sweepBidiagonal32 does one QR step on the block that runs from row start to the last row of d.
func sweepBidiagonal32(d, e []simd.Float32s, start simd.Float32s, ofU, ofV *rotations32) {
	var zero, index, bulge simd.Float32s
	one, last := splat32(1), len(d)-1
	left, right := ofU.sweep(last), ofV.sweep(last)
	u, v, uRows, vRows := ofU.from(0, 0), ofV.from(0, 0), ofU.now, ofV.now
	lead := leadingEntry32(d, e, start)
	x, above, side := zero, d[0], e[0]
	for i := range last {
		begins, active := index.Equal(start), index.GreaterEqual(start)
		c, s, r := givens32(lead.IfElse(begins, x), side.IfElse(begins, bulge), active)
		if i > 0 {
			e[i-1] = x.IfElse(begins, r)
		}
		x, side = c.MulAdd(above, s.Mul(side)), c.MulAdd(side, zero.Sub(s.Mul(above)))
		bulge, above = s.Mul(d[i+1]), c.Mul(d[i+1])
		right[i][0], right[i][1] = c, s
		v.rotate(vRows, i, c, s)

		c, s, _ = givens32(x.Mul(splat32(offPowerOfTwo)), bulge.Mul(splat32(offPowerOfTwo)), active)
		d[i] = c.MulAdd(x, s.Mul(bulge))
		x, above = c.MulAdd(side, s.Mul(above)), c.MulAdd(above, zero.Sub(s.Mul(side)))
		bulge, side = s.Mul(e[i+1]), c.Mul(e[i+1])
		left[i][0], left[i][1] = c, s
		u.rotate(uRows, i, c, s)
		index = index.Add(one)
	}
	d[last], e[last-1] = above, x
}

// leadingEntry32 returns (d² - σ²)/d for the first entry d of the block and the shift σ,
// which is the lesser singular value of the last 2×2 block. If the block is singular to
// working precision the shift is zero, which splits it at the zero on its diagonal.
func leadingEntry32(d, e []simd.Float32s, start simd.Float32s) simd.Float32s {
	var index, top, greatest simd.Float32s
	one, last := splat32(1), len(d)-1
	least := d[last].Abs()
	for i, x := range d[:last] {
		inside, size := index.GreaterEqual(start), x.Abs()
		top = x.IfElse(index.Equal(start), top)
		least, greatest = least.Min(size).IfElse(inside, least), greatest.Max(size.Max(e[i].Abs()).Masked(inside))
		index = index.Add(one)
	}
	f, h, square := d[last-1].Abs(), d[last].Abs(), e[last-1].Mul(e[last-1])
	sum, gap := f.Add(h), f.Sub(h)
	shift := f.Add(f).Mul(h).Div(sum.MulAdd(sum, square).Sqrt().Add(gap.MulAdd(gap, square).Sqrt()))
	shifted := top.Abs().Sub(shift).Mul(top.Abs().Add(shift).Div(top))
	return shifted.IfElse(least.Greater(greatest.Mul(splat32(eps32))), top)
}

// storeValues undoes the scale of the singular values, and stores them.
func (f *svd32) storeValues(s *batch.Stack, first int) {
	f.s.scale(1, f.s.cols, splat32(1).Div(f.scale))
	f.s.store(s, first)
}

// SVDBody32 does an SVD job.
func SVDBody32(job *SVD, mem *scratch.Arena) parallel.Body {
	f := newSVD32(mem, &job.A, job.U.Cols, job.Vt.Rows)
	k, long, short := min(job.U.Cols, job.Vt.Rows), f.u.whole(), f.vt.t() // k is 0 if no vectors are wanted
	if job.A.Rows < job.A.Cols {
		long, short = short, long
	}
	return eachPack32(func(first int) {
		f.a.load(&job.A, first)
		f.decompose()
		if job.A.Parts == 1 && k > AlwaysPacked && k <= MaxPacked {
			short.standardiseSigns(rowNumbers32[:k], k, long, max(job.A.Rows, job.A.Cols))
		}
		f.u.store(&job.U, first)
		f.storeValues(&job.S, first)
		f.vt.store(&job.Vt, first)
	})
}

// PolarBody32 does a Polar job by the SVD (Higham, 1986). The factors are U Vᴴ, and V Σ Vᴴ or U Σ Uᴴ.
func PolarBody32(job *Polar, mem *scratch.Arena) parallel.Body {
	m, n, order, parts := job.A.Rows, job.A.Cols, job.P.Rows, job.A.Parts
	k := min(m, n)
	f, p := newSVD32(mem, &job.A, k, k), packFor32(mem, &job.P)
	return eachPack32(func(first int) {
		f.a.load(&job.A, first)
		f.decompose()
		f.a.setProductOf(parts, false, f.u.whole(), f.vt.whole(), m, k, n)
		f.a.store(&job.U, first)

		// As the product of a matrix and its adjoint, P is exactly Hermitian.
		root, product := f.vt.whole(), p.whole()
		if job.Left {
			root, product = f.u.t(), p.t()
		}
		for i, sigma := range f.s.cells[:k] {
			for part := range parts {
				root.part(part).from(i, 0).scale(1, order, sigma.Sqrt())
			}
		}
		product.setProductOf(parts, true, root.t(), root, order, k, order)
		p.scaleAll(splat32(1).Div(f.scale))
		p.store(&job.P, first)
	})
}

// LeastSquaresBody32 does a LeastSquares job, as x = V Σ⁺ Uᴴ b. A tall matrix of more than MaxOrder rows
// is first factored as Q R, and b is multiplied by Qᴴ. A negative rcond stands for the epsilon of the
// job's precision, which in the scalar kernel may differ from that of the arithmetic.
func LeastSquaresBody32(job *LeastSquares, mem *scratch.Arena) parallel.Body {
	m, n, parts := job.A.Rows, job.A.Cols, job.A.Parts
	k := min(m, n)
	var tall pack32
	core, steps, taus := job.A, 0, newComplexColumn32(mem, k)
	if m > max(n, MaxOrder) {
		tall, core.Rows, steps = packFor32(mem, &job.A), n, n
	}
	f, values, rcond := newSVD32(mem, &core, k, k), packFor32(mem, &job.S), packFor32(mem, &job.RCond)
	b, x, residuals := packFor32(mem, &job.B), packFor32(mem, &job.X), packFor32(mem, &job.Residuals)
	weights, rank := newComplexColumn32(mem, k), newColumn32(mem, 1)
	factored, epsilon := false, float32(0x1p-52)
	if job.A.Single {
		epsilon = 0x1p-23
	}
	return eachPack32(func(first int) {
		var zero simd.Float32s
		one, sigma := splat32(1), f.s.cells[:k]
		if !factored {
			if steps > 0 {
				tall.load(&job.A, first)
				scale := tall.normalise()
				tall.triangularise(f.a.whole(), taus, m, n, parts)
				f.decomposeScaled(scale)
			} else {
				f.a.load(&job.A, first)
				f.decompose()
			}
			values.set(f.s.whole(), 1, k)
			values.scale(1, k, one.Div(f.scale))
			factored = job.A.Count == 1
		}
		rcond.load(&job.RCond, first)
		cutoff := splat32(epsilon).IfElse(rcond.first.Less(zero), *rcond.first).Mul(*f.s.first)
		cutoff = splat32(minNormal32).IfElse(cutoff.Less(splat32(minNormal32)), cutoff)
		*rank.first = zero
		for _, s := range sigma {
			*rank.first = rank.first.Add(one.Masked(s.GreaterEqual(cutoff)))
		}

		b.load(&job.B, first)
		for j := range b.cols {
			column, solution := b.from(0, j), x.from(0, j)
			magnitude := column.partsAsColumns().magnitude(m, parts)
			scale := magnitude.MulAdd(zero, unitScale32(magnitude))
			column.partsAsColumns().t().scale(parts, m, scale)
			column.applyAdjoint(tall.whole(), taus, m, 1, steps, parts)
			weights.setProductOf(parts, true, f.u.t(), column, k, core.Rows, 1)
			for part := range parts {
				for i, s := range sigma {
					weight := weights.part(part).at(i, 0)
					*weight = weight.Masked(s.GreaterEqual(cutoff))
				}
			}
			column.addProductOf(parts, false, one.Neg(), f.u.whole(), weights, core.Rows, k)
			var squares simd.Float32s
			for part := range parts {
				squares = squares.Add(column.part(part).sumSquares(m))
				for i, s := range sigma {
					weight := weights.part(part).at(i, 0)
					*weight = weight.Div(s.IfElse(s.GreaterEqual(cutoff), one))
				}
			}
			*residuals.at(0, j) = squares.Div(scale).Div(scale)
			solution.setProductOf(parts, true, f.vt.t(), weights, n, k, 1)

			// The ratio of the scales may be out of range when the solution is not.
			ratio := f.scale.Div(scale).Max(splat32(minNormal32)).Min(splat32(1 / minNormal32))
			solution.partsAsColumns().t().scale(parts, n, ratio)
			solution.partsAsColumns().rescale(n, parts, f.scale.Div(ratio).Div(scale))
		}
		x.store(&job.X, first)
		residuals.store(&job.Residuals, first)
		values.store(&job.S, first)
		rank.storeInts(job.Rank[first:], 1)
	})
}
