//go:build go1.27 && goexperiment.simd

package packed

import (
	"simd"
	"unsafe"

	"gophax/gocore/linalg/internal/batch"
	"gophax/internal/parallel"
	"gophax/internal/scratch"
	"gophax/internal/vec"
	"gophax/internal/vmath"
)

// A system32 is a pack of left-hand sides, factored and ready for any right-hand side.
type system32 struct {
	scale simd.Float32s // what the matrix was multiplied by; NaN if a pivot failed
	info  simd.Float32s // 0, or the index, counted from 1, of the first pivot that failed

	*batch.System
	a      pack32
	pivots view32
	scales view32 // the factor that undoes the scaling, for each column of the solution
	n      int
}

func newSystem32(mem *scratch.Arena, s *batch.System, columns int) system32 {
	n := s.A.Rows
	return system32{System: s, a: packFor32(mem, &s.A), pivots: newColumn32(mem, n), scales: newColumn32(mem, columns), n: n}
}

// loadPivots gives each lane the pivots of system first + lane·step, as absolute row indices.
func (s *system32) loadPivots(first, step int) {
	vec.Leave()
	n, lanes := s.n, lanes32()
	last, numbers := len(s.Pivots)-n, unsafe.Slice(&numbers32(s.pivots.first)[0], n*lanes)
	for lane := range lanes {
		for k, row := range s.Pivots[min((first+lane*step)*n, last):][:n] {
			numbers[k*lanes+lane] = float32(row)
		}
	}
}

// applyTranspose transposes a general matrix in place if the system is Aᵀ x = b, because eliminate needs
// adjacent columns.
func (s *system32) applyTranspose() {
	if !s.Transpose || s.Structure != batch.General {
		return
	}
	for part := range s.a.parts {
		a := s.a.part(part)
		for i := 1; i < s.n; i++ {
			lower, upper := a.at(i, 0), a.at(0, i)
			for rest := i; rest > 0; rest-- {
				*lower, *upper, lower, upper = *upper, *lower, step32(lower, a.across), step32(upper, a.down)
			}
		}
	}
}

// prepare scales the matrices that were loaded, and drops what is not to be read.
func (s *system32) prepare() {
	var zero simd.Float32s
	a := &s.a
	switch {
	case s.Structure == batch.General:
		scale, nonFinite := a.scaleIntoRange()
		if s.scale = scale; vmath.Any32(nonFinite) {
			s.matrix().isolateInfinities(s.n, a.parts)
		}
		return
	case s.Structure == batch.PositiveDefinite:
		a.keepTriangle(s.Read)
		s.scale, _ = a.scaleIntoRange()
		a.symmetrise(s.Read)
		return
	case s.Structure.Upper():
		a.keepTriangle(batch.Upper)
	case s.Structure != batch.FactoredLU:
		a.keepTriangle(batch.Lower)
	}
	if s.Structure.Unit() {
		a.diagonal().fill(s.n, 1, splat32(1))
		a.imag().diagonal().fill(s.n, a.parts-1, zero)
	}
	s.scale = splat32(1) // substitution needs no scaling
}

// factor factors what prepare has left, and marks the lanes that fail.
func (s *system32) factor() {
	var zero simd.Float32s
	if s.Structure == batch.General {
		s.a.factor(s.pivots)
	}
	if s.Structure == batch.PositiveDefinite {
		s.info = s.a.factorCholesky()
	} else {
		s.info = s.firstZero()
	}
	s.scale = nanWhere32(s.scale, s.info.Greater(zero))
}

// matrix returns the matrix of the system. applyTranspose has already transposed a general one.
func (s *system32) matrix() view32 {
	if s.Transpose && s.Structure != batch.General {
		return s.a.t()
	}
	return s.a.whole()
}

// firstZero returns the index, counted from 1, of the first zero on the diagonal, or 0 if there is none.
func (s *system32) firstZero() (info simd.Float32s) {
	var zero simd.Float32s
	one, order, diagonal := splat32(1), count32(s.n), s.a.diagonal()
	for k := s.n - 1; k >= 0; k-- {
		vanishes := diagonal.at(k, 0).Equal(zero)
		if s.a.parts == 2 {
			vanishes = vanishes.And(diagonal.imag().at(k, 0).Equal(zero))
		}
		info, order = order.IfElse(vanishes, info), order.Sub(one)
	}
	return info
}

// solve overwrites b with the solution. Each column has its own scale, so that it gets
// the same bits whichever columns come with it.
func (s *system32) solve(b *pack32) {
	if b.parts == 1 && s.n <= MaxOrder && !vmath.Any32(b.outOfRange(s.n, b.cols).Or(s.scale.NotEqual(splat32(1)))) {
		s.apply(b)
		return
	}
	for j := range b.cols {
		column := b.reals().from(0, j*b.parts)
		scale := rangeScale32(column.finitePart(s.n, b.parts, column.magnitude(s.n, b.parts)), safeMax32, 1/scaleUp32)
		column.rescale(s.n, b.parts, scale)
		*s.scales.at(j, 0) = s.scale.Div(scale)
	}
	s.apply(b)
	if s.n > MaxOrder {
		b.scaleAll(splat32(1)) // turns -0 into 0, to match the blocked kernel
	}
	for j := range b.cols {
		b.reals().from(0, j*b.parts).rescale(s.n, b.parts, *s.scales.at(j, 0))
	}
}

// outOfRange reports where a column of a real m×n matrix may need a scale.
func (a view32) outOfRange(m, n int) (found simd.Mask32s) {
	var zero, total simd.Float32s
	least := splat32(1 / safeMax32)
	for j := range n {
		sum, p := zero, a.at(0, j)
		for rest := m; rest > 0; rest-- {
			sum, p = sum.Add(p.Abs()), step32(p, a.down)
		}
		total, found = total.Add(sum), found.Or(sum.Less(least).And(sum.Greater(zero)))
	}
	return found.Or(total.Greater(splat32(safeMax32))).Or(total.NotEqual(total))
}

// invert sets x to a multiple of the inverse of the scaled matrix.
func (s *system32) invert(x *pack32, multiple simd.Float32s) {
	var zero simd.Float32s
	x.reals().fill(s.n, s.n*x.parts, zero)
	x.diagonal().fill(s.n, 1, multiple)
	s.apply(x)
}

// apply multiplies b by the inverse of the scaled matrix.
func (s *system32) apply(b *pack32) {
	whole, columns := b.whole(), b.cols
	for j, width := 0, stripWidth32(b.rows*b.parts); j < columns; j += width {
		b.first, b.cols = whole.at(0, j), min(width, columns-j)
		s.applyToStrip(b)
	}
	b.first, b.cols = whole.first, columns
}

// applyToStrip does the work of apply, which has narrowed b to one strip.
func (s *system32) applyToStrip(b *pack32) {
	a, n := s.matrix(), s.n
	switch {
	case s.Structure == batch.General:
		for k := range n - 1 {
			b.from(k, 0).eliminate(a.from(k, k), s.pivots.at(k, 0), n-k, b.cols, b.parts)
		}
		b.substitute(a, true, false)
	case s.Structure.Hermitian():
		// L Lᴴ x = b takes a solve with L, and one with Lᵀ on conjugates. Transposing the system
		// conjugates L Lᴴ, and so does taking L as the transpose of an upper factor.
		l, conjugated := s.a.whole(), s.Transpose != s.Structure.Upper()
		if s.Structure.Upper() {
			l = l.t()
		}
		b.conjugate(conjugated)
		b.substitute(l, false, false)
		b.conjugate(true)
		b.substitute(l.t(), true, false)
		b.conjugate(!conjugated)
	case s.Structure == batch.FactoredLU && s.Transpose:
		b.substitute(a, false, false)
		b.substitute(a, true, true)
		for k := n - 1; k >= 0; k-- {
			b.swap(k, *s.pivots.at(k, 0))
		}
	case s.Structure == batch.FactoredLU:
		for k := range n {
			b.swap(k, *s.pivots.at(k, 0))
		}
		b.substitute(a, false, true)
		b.substitute(a, true, false)
	default:
		b.substitute(a, s.Structure.Upper() != s.Transpose, s.Structure.Unit())
	}
}

// swap exchanges row k with the row whose absolute index is in each lane of row.
func (b *pack32) swap(k int, row simd.Float32s) {
	below, width := row.Sub(count32(k)), b.cols*b.parts
	b.reals().from(k, 0).exchange(below, b.rows-k, width)
	if vmath.Any32(row.Less(count32(k))) { // a pivot above the diagonal is valid, though LU gives none
		b.reals().flipRows(k+1).exchange(below.Neg(), k+1, width)
	}
}

// conjugate conjugates the matrix, if it is complex and that is wanted.
func (b *pack32) conjugate(wanted bool) {
	if wanted && b.parts == 2 {
		b.imag().scale(b.rows, b.cols, splat32(-1))
	}
}

// substitute overwrites b with T⁻¹ b, for the upper or the lower triangle T of t.
func (b *pack32) substitute(t view32, upper, unit bool) {
	x := b.whole()
	if upper {
		x, t = x.flipRows(b.rows), t.reversed(b.rows)
	}
	if b.parts == 2 {
		x.substituteComplex(t, b.rows, b.cols, unit)
	} else {
		x.substitute(t, b.rows, b.cols, unit)
	}
}

// substitute overwrites the n×k matrix b with L⁻¹ b. It rounds as substituteBlocked does.
func (b view32) substitute(l view32, n, k int, unit bool) {
	var zero simd.Float32s
	d := b.across
	j := 0
	for ; j+4 <= k; j += 4 {
		for i := range n {
			p, q, own := b.at(0, j), l.at(i, 0), b.at(i, j)
			s0, s1, s2, s3 := zero.Sub(*own), zero.Sub(*step32(own, d)), zero.Sub(*step32(own, 2*d)), zero.Sub(*step32(own, 3*d))
			rest := i
			for ; rest > 1; rest -= 2 { // unrolled twice, which stops the compiler from copying the sums
				c := *q
				s0, s1 = p.MulAdd(c, s0), step32(p, d).MulAdd(c, s1)
				s2, s3 = step32(p, 2*d).MulAdd(c, s2), step32(p, 3*d).MulAdd(c, s3)
				p, q = step32(p, b.down), step32(q, l.across)
				c = *q
				s0, s1 = p.MulAdd(c, s0), step32(p, d).MulAdd(c, s1)
				s2, s3 = step32(p, 2*d).MulAdd(c, s2), step32(p, 3*d).MulAdd(c, s3)
				p, q = step32(p, b.down), step32(q, l.across)
			}
			if rest > 0 {
				c := *q
				s0, s1 = p.MulAdd(c, s0), step32(p, d).MulAdd(c, s1)
				s2, s3 = step32(p, 2*d).MulAdd(c, s2), step32(p, 3*d).MulAdd(c, s3)
				p, q = step32(p, b.down), step32(q, l.across)
			}
			p1, p2, p3 := step32(p, d), step32(p, 2*d), step32(p, 3*d)
			s0, s1, s2, s3 = zero.Sub(s0), zero.Sub(s1), zero.Sub(s2), zero.Sub(s3)
			if !unit {
				s0, s1, s2, s3 = s0.Div(*q), s1.Div(*q), s2.Div(*q), s3.Div(*q)
			}
			*p, *p1, *p2, *p3 = s0, s1, s2, s3
		}
	}
	for ; j < k; j++ {
		for i := range n {
			s, p, q := zero.Sub(*b.at(i, j)), b.at(0, j), l.at(i, 0)
			for rest := i; rest > 0; rest-- {
				s = p.MulAdd(*q, s)
				p, q = step32(p, b.down), step32(q, l.across)
			}
			if s = zero.Sub(s); !unit {
				s = s.Div(*q)
			}
			*p = s
		}
	}
}

// SolveBody32 does a Solve job.
func SolveBody32(job *Solve, mem *scratch.Arena) parallel.Body {
	system, x := newSystem32(mem, &job.System, job.X.Cols), packFor32(mem, &job.X)
	factored := false
	unrolled := system.n <= maxUnrolled && x.parts == 1 && job.Structure == batch.General && job.A.Count > 1
	return eachPack32(func(first int) {
		if !factored {
			system.a.load(&job.A, first)
			system.applyTranspose()
		}
		if job.B.Wanted() {
			x.load(&job.B, first)
		} else if unrolled {
			x.identity()
		}
		if unrolled && x.whole().solveUnrolled(system.a.first, system.n, x.cols) {
			x.store(&job.X, first)
			return
		}
		if !factored {
			system.prepare()
			system.factor()
			factored = job.A.Count == 1
		}
		if job.Structure == batch.FactoredLU {
			system.loadPivots(first, 1)
		}
		if job.B.Wanted() {
			system.solve(&x)
		} else {
			system.invert(&x, splat32(1))
			x.rescale(system.scale)
		}
		x.store(&job.X, first)
	})
}

// WideSolveBody32 does a Solve job with many columns. One matrix fills all the lanes, and each lane
// takes different columns. The body takes a range of the job's tiles.
func WideSolveBody32(job *Solve, mem *scratch.Arena) parallel.Body {
	n, parts, width := job.X.Rows, job.X.Parts, job.X.Cols*job.X.Parts
	columns := (min(job.X.Cols, TileColumns)-1)/lanes32() + 1
	system, x := newSystem32(mem, &job.System, columns), newPack32(mem, n, columns, parts)
	tiles, factored := Tiles(job.X.Cols), -1
	return func(lo, hi int) error {
		for tile := lo; tile < hi; tile++ {
			element := tile / tiles
			if matrix := job.A.Index(element); matrix != factored {
				system.a.broadcast(batch.Reals[float32](&job.A, matrix, 1))
				system.applyTranspose()
				system.prepare()
				system.factor()
				factored = matrix
			}
			if job.Structure == batch.FactoredLU {
				system.loadPivots(element, 0)
			}
			left := tile % tiles * TileColumns * parts
			right := min(left+TileColumns*parts, width)
			from, to := batch.Reals[float32](&job.B, job.B.Index(element), 1), batch.Reals[float32](&job.X, element, 1)
			if parts == 1 {
				x.loadColumns(from[left:], right-left, width)
				system.solve(&x)
				x.storeColumns(to[left:], right-left, width)
				continue
			}
			for i := range n { // in order, since gathering a short row overruns into the next
				x.gather(i, 1, from[i*width+left:i*width+right])
			}
			system.solve(&x)
			for i := range n {
				x.scatter(i, 1, to[i*width+left:i*width+right])
			}
		}
		vec.Leave()
		return nil
	}
}

// ConditionBody32 does a Condition job. For a small matrix, computing the inverse is cheaper than
// estimating its norm.
func ConditionBody32(job *Condition, mem *scratch.Arena) parallel.Body {
	system, inverse := newSystem32(mem, &job.System, job.A.Cols), packFor32(mem, &job.A)
	result := packFor32(mem, &job.RCond)
	return eachPack32(func(first int) {
		var zero simd.Float32s
		system.a.load(&job.A, first)
		system.prepare()
		magnitude, norm := system.a.magnitude(), system.a.oneNorm()
		finite := magnitude.Equal(magnitude)
		system.factor()

		// Solving A X = min(‖A‖, 1) I keeps X in range for a matrix of any magnitude.
		system.invert(&inverse, norm.Min(splat32(1)))
		rcond := splat32(1).Div(inverse.oneNorm().Mul(norm.Max(splat32(1))))
		rcond = rcond.Masked(rcond.Greater(zero).And(system.info.Equal(zero)))
		if system.n == 0 {
			rcond = splat32(1)
		}
		*result.first = rcond.IfElse(finite, splat32(nan32))
		result.store(&job.RCond, first)
		*result.first = system.info.Masked(finite)
		result.storeInts(job.Info[first:], 1)
	})
}

// oneNorm returns the greatest sum of the moduli in a column, or NaN if any sum is NaN.
func (p *pack32) oneNorm() (norm simd.Float32s) {
	for j := range p.cols {
		var sum simd.Float32s
		for i := range p.rows {
			modulus := p.at(i, j).Abs()
			if p.parts == 2 {
				z := newDivisor32(modulus, *p.imag().at(i, j))
				modulus = z.square.Sqrt().Div(z.scale)
			}
			sum = sum.Add(modulus)
		}
		norm = sum.IfElse(sum.Greater(norm).Or(sum.NotEqual(sum)), norm)
	}
	return norm
}
