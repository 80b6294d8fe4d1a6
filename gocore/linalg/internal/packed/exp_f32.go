//go:build go1.27 && goexperiment.simd

package packed

import (
	"simd"
	"unsafe"

	"gophax/gocore/linalg/internal/batch"
	"gophax/internal/parallel"
	"gophax/internal/scratch"
	"gophax/internal/vmath"
)

// A jet32 is a matrix and, if the job has a direction E, its derivative in that direction.
type jet32 []pack32

// An exp32 is the working state of an Exp job. It finds exp(t A) for a small t, and squares it to double t.
type exp32 struct {
	a          pack32
	powers     [expStride32]jet32 // X, X², …, where X is t A for the first t
	sum, spare jet32
	ones       view32 // D, a diagonal of 1s and 0s: exp(t A) = D + t·sum
	zeros      view32
	limit      float32 // if capped is set, a matrix whose norm reaches this gets NaN
	capped     bool
	n, parts   int
	panels     bool // each pack32 is a panel of one real matrix, and D is one row of such a panel
}

// expTerms32 holds 1/k!, in every lane.
var expTerms32 = func() (table [expStride32*expStride32 + 1][MaxLanes]float32) {
	factorial := 1.0
	for k := range table {
		factorial *= float64(max(k, 1))
		for lane := range table[k] {
			table[k][lane] = float32(1 / factorial)
		}
	}
	return table
}()

// ExpBody32 does an Exp job.
func ExpBody32(job *Exp, mem *scratch.Arena) parallel.Body {
	e := newExp32(job, mem, false)
	return eachPack32(func(first int) { e.run(job, first) })
}

// BlockedExpBody32 does an Exp job on real matrices.
func BlockedExpBody32(job *Exp, mem *scratch.Arena) parallel.Body {
	e := newExp32(job, mem, true)
	return eachGroup(1, func(i, _ int) { e.run(job, i) })
}

func newExp32(job *Exp, mem *scratch.Arena, panels bool) *exp32 {
	e := &exp32{n: job.A.Rows, parts: job.A.Parts, panels: panels, ones: newColumn32(mem, job.A.Rows), zeros: newZeros32(mem)}
	e.limit, e.capped = float32(min(job.Limit, maxFinite32)), job.Limit < maxFinite32
	newMatrix := func() pack32 {
		if panels {
			return newWorkPack32(mem, e.n, blocks32(e.n), 1)
		}
		return packFor32(mem, &job.A)
	}
	newJet := func() jet32 {
		if job.E.Wanted() {
			return jet32{newMatrix(), newMatrix()}
		}
		return jet32{newMatrix()}
	}
	e.a, e.sum, e.spare = newMatrix(), newJet(), newJet()
	for i := range e.powers {
		e.powers[i] = newJet()
	}
	return e
}

// run finds the exponentials of the pack that starts at the matrix first. With panels, it takes only that matrix.
func (e *exp32) run(job *Exp, first int) {
	x, one := e.powers[0], splat32(1)
	e.load(&e.a, &job.A, first)
	if job.E.Wanted() {
		e.load(&x[1], &job.E, first)
	}
	// The result is exp(t A) at t = end, which is 1 unless the norm of A must first be brought into range.
	norm, end := e.norm(), one
	if huge := norm.Greater(splat32(eliminationMax32)); vmath.Any32(huge) {
		end = splat32(1/scaleDown32).IfElse(huge, one)
		e.a.rescale(one.Div(end))
		norm = e.norm()
	}
	valid := norm.Less(splat32(inf32))
	if e.capped {
		valid = norm.Mul(end).Less(splat32(e.limit))
	}
	// step is t. It starts as a power of 2 that brings the norm of t A below 1/2.
	step := splat32(0.25).Div(binade32(norm.Masked(valid).Max(splat32(0.25))))
	for i, cell := range e.a.cells {
		x[0].cells[i] = cell.Mul(step).Masked(valid)
	}
	e.sumSeries()
	steps := one.Div(step)
	for i, cell := range e.a.cells { // divide the sum by t, and restore the part of A that underflowed in X
		underflow := cell.Sub(x[0].cells[i].Mul(steps))
		e.sum[0].cells[i] = e.sum[0].cells[i].MulAdd(steps, underflow).Masked(valid)
	}
	e.ones.fill(e.n, 1, one)
	for ; vmath.Any32(step.Less(end)); step = step.Add(step).Min(end) {
		e.square(step, step.Less(end))
	}
	e.sum[0].rescale(end)
	for i := range e.n {
		entry, one, own := e.diagonal(i)
		*entry = entry.Add(*one).IfElse(own, *entry)
	}
	result := &e.sum[len(e.sum)-1]
	result.rescale(one.IfElse(valid, splat32(nan32)))
	if e.panels {
		entriesOf32(&job.X, first, false).copyRows(result.scalars(), unpermuted[:e.n], unpermuted[:], e.n)
	} else {
		result.store(&job.X, first)
	}
}

func (e *exp32) load(to *pack32, from *batch.Stack, first int) {
	if e.panels {
		to.scalars().copyRows(entriesOf32(from, from.Index(first), false), unpermuted[:e.n], unpermuted[:], e.n)
	} else {
		to.load(from, first)
	}
}

// norm returns the 1-norm of A.
func (e *exp32) norm() simd.Float32s {
	if e.panels {
		return maxLanes32(e.a.columnNorm(e.n, e.a.cols, simd.Float32s{}))
	}
	return e.a.oneNorm()
}

// diagonal returns the vectors that hold entry (i, i) of the sum and of D, and the lanes that it is in.
func (e *exp32) diagonal(i int) (entry, one *simd.Float32s, own simd.Mask32s) {
	if e.panels {
		block, lane := diagonalOf32(i)
		return e.sum[0].at(i, block), e.ones.at(block, 0), ordinalsIn32(0).Equal(lane)
	}
	return e.sum[0].at(i, i), e.ones.at(i, 0), splat32(1).Equal(splat32(1))
}

// setProductSum sets the matrix c to Y + A B, where y may be c.
func (e *exp32) setProductSum(c, y, a, b view32) {
	if !e.panels {
		c.setSumOf(e.parts, y, a, b, e.n, e.n, e.n)
		return
	}
	if y.first != c.first {
		c.set(y, e.n, e.a.cols)
	}
	c.addTile(a.scalars(), b, e.n, e.n, e.a.cols)
}

// setSum sets c to Y + A B, or to A B if y is nil.
func (e *exp32) setSum(c, y, a, b jet32) {
	for order := range c {
		start := e.zeros
		if y != nil {
			start = y[order].whole()
		}
		e.setProductSum(c[order].whole(), start, a[0].whole(), b[order].whole())
	}
	if len(c) == 2 {
		e.setProductSum(c[1].whole(), c[1].whole(), a[1].whole(), b[0].whole())
	}
}

// sumSeries sets sum to exp(X) - I, by Horner's rule in the highest of the powers (Paterson and
// Stockmeyer, 1973).
func (e *exp32) sumSeries() {
	const stride = expStride32
	for i := 1; i < stride; i++ {
		e.setSum(e.powers[i], nil, e.powers[i-1], e.powers[0])
	}
	e.setTerms(e.sum, stride*(stride-1))
	for done := stride * (stride - 2); done >= 0; done -= stride {
		e.setTerms(e.spare, done)
		e.setSum(e.spare, e.spare, e.powers[stride-1], e.sum)
		e.sum, e.spare = e.spare, e.sum
	}
}

// setTerms sets c to the sum of Xⁱ/(k + i)! for i from 1 to expStride32.
func (e *exp32) setTerms(c jet32, k int) {
	for order := range c {
		to := c[order].cells
		weight := simd.LoadFloat32s(expTerms32[k+expStride32][:])
		for at, x := range e.powers[expStride32-1][order].cells[:len(to)] {
			to[at] = x.Mul(weight)
		}
		for i := expStride32 - 1; i > 0; i-- {
			weight = simd.LoadFloat32s(expTerms32[k+i][:])
			for at, x := range e.powers[i-1][order].cells[:len(to)] {
				to[at] = x.MulAdd(weight, to[at])
			}
		}
	}
}

// square doubles t in the active lanes, where exp(t A) = D + t T, with D in e.ones and T in e.sum. The
// new T is (D T + T D + t T²)/2. With S = t T, the derivative L becomes (D L + L D + S L + L S)/2.
// First, wherever a diagonal entry of exp(t A) has fallen below 1/2, its 1 moves from D into T.
func (e *exp32) square(t simd.Float32s, active simd.Mask32s) {
	steps := splat32(1).Div(t)
	for i := range e.n {
		entry, one, own := e.diagonal(i)
		moves := active.And(own).And(entry.Mul(t).Less(splat32(-0.5)))
		*entry, *one = one.MulAdd(steps, *entry).IfElse(moves, *entry), one.Sub(one.Masked(moves))
	}
	s, half := &e.powers[0][0], splat32(0.5)
	for at, x := range e.sum[0].cells {
		s.cells[at] = x.Mul(t)
	}
	for order := range e.sum {
		// Sum the products first. Added to T one by one, each would be rounded at T's magnitude.
		sum, products := e.sum[order].whole(), e.spare[order].whole()
		e.setProductSum(products, e.zeros, s.whole(), sum)
		if order == 1 {
			e.setProductSum(products, products, sum, s.whole())
		}
		for part := range e.parts {
			to, from := sum.part(part), products.part(part)
			for i := range e.n {
				p, q, left, right := to.at(i, 0), from.at(i, 0), *e.ones.at(i, 0), e.ones.first
				if e.panels {
					left = e.ones.scalars().splat(0, i)
				}
				for rest := e.a.cols; rest > 0; rest-- {
					*p = p.MulAdd(left.Add(*right), *q).Mul(half).IfElse(active, *p)
					p, q, right = step32(p, to.across), step32(q, to.across), step32(right, int(unsafe.Sizeof(left)))
				}
			}
		}
	}
}
