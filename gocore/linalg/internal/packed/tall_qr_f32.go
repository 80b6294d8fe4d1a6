//go:build go1.27 && goexperiment.simd

package packed

import (
	"simd"
	"unsafe"

	"gophax/gocore/linalg/internal/batch"
	"gophax/gocore/linalg/internal/shuffle"
	"gophax/internal/scratch"
	"gophax/internal/vmath"
)

// A folded32 is one matrix that fills the vectors by itself: its row i is in lane i % lanes of the
// view's row i / lanes. So a sum down a column ends with a sum across the lanes.
type folded32 struct {
	view32
	rows, cols, parts int    // of the view
	columns           pack32 // the view's transpose, so that each column is contiguous
	row               view32 // a buffer for one row, on its way to or from the shuffler
}

func newFolded32(mem *scratch.Arena, m, n, parts int) folded32 {
	f := folded32{rows: blocks32(m), cols: n, parts: parts, row: newColumn32(mem, n*parts+shuffle.MaxBlock)}
	f.columns = newWorkPack32(mem, n, f.rows, parts)
	f.first, f.down, f.across = f.columns.first, f.columns.across, f.columns.down
	return f
}

func (f *folded32) whole() view32 { return f.columns.t() }

func (f *folded32) rescale(scale simd.Float32s) { f.columns.rescale(scale) }

func (f *folded32) clear() {
	var zero simd.Float32s
	f.columns.reals().fill(f.cols, f.rows*f.parts, zero)
}

// entriesOf32 returns matrix i of s, transposed if that is wanted. The address of a complex entry is
// that of its real part, which the imaginary part follows.
func entriesOf32(s *batch.Stack, i int, transposed bool) strided32 {
	g := rowMajor32(batch.Reals[float32](s, i, 1), s.Cols*s.Parts)
	if g.across *= s.Parts; transposed {
		return g.t()
	}
	return g
}

// load fills the first m rows and n columns from g.
func (f *folded32) load(g strided32, m, n int) {
	var zero simd.Float32s
	f.t().from(0, blocks32(m)-1).partsAsColumns().fill(n, f.parts, zero)
	f.move(g, m, n, true)
}

// store is the reverse of load.
func (f *folded32) store(g strided32, m, n int) { f.move(g, m, n, false) }

// move copies m rows and n columns from g into f if inwards is set, and else from f into g.
func (f *folded32) move(g strided32, m, n int, inwards bool) {
	if n == 0 { // g may have no address
		return
	}
	shuffler, width, lanes := f.columns.shuffler, n*f.parts, lanes32()
	// The shuffler moves whole blocks of rows. It overruns the end of a short row, so the last rows are
	// moved one number at a time.
	shuffled := m / lanes
	if g.across != f.parts*size32 || width < shuffler.Block && g.down != width*size32 {
		shuffled = 0
	} else if width < shuffler.Block {
		shuffled = max(m-shuffler.Block, 0) / lanes
	}
	for block := range shuffled {
		staged, numbers := (*float32)(unsafe.Pointer(f.row.first)), g.number(block*lanes, 0)
		if inwards {
			shuffler.Gather(staged, numbers, width, g.down/size32)
		}
		for part := range f.parts {
			to, from := view32{f.row.at(part, 0), 0, f.down}, f.part(part).from(block, 0)
			if inwards {
				to, from = from, to
			}
			to.set(from, 1, n)
		}
		if !inwards {
			shuffler.Scatter(staged, numbers, width, g.down/size32)
		}
	}
	for block := shuffled; block*lanes < m; block++ {
		for part := range f.parts {
			from := strided32{unsafe.Pointer(f.part(part).at(block, 0)), f.across, size32}
			to := strided32{unsafe.Add(g.from(block*lanes, 0).first, part*size32), g.across, g.down}
			if inwards {
				to, from = from, to
			}
			to.set(from, n, min(lanes, m-block*lanes))
		}
	}
}

// setUnitColumns sets the matrix to n columns of the identity, starting at column first.
func (f *folded32) setUnitColumns(first, n int) {
	f.clear()
	for j := range n {
		block, own := diagonalOf32(first + j)
		*f.at(block, j) = splat32(1).Masked(ordinalsIn32(0).Equal(own))
	}
}

// A tall32 holds a folded m×n matrix, which its Householder QR factors overwrite.
type tall32 struct {
	scale simd.Float32s // what the matrix, and so R, was multiplied by; NaN if it is not finite

	m, n       int
	v, r       folded32 // the reflectors, with their leading zeros and ones stored; and R
	taus, pair view32   // the τ of each reflector; and working storage for findReflector
	sums       [2]view32
}

func newTall32(mem *scratch.Arena, a *batch.Stack) tall32 {
	m, n := max(a.Rows, a.Cols), min(a.Rows, a.Cols)
	return tall32{
		m: m, n: n, v: newFolded32(mem, m, n, a.Parts), r: newFolded32(mem, n, n, a.Parts),
		taus: newComplexColumn32(mem, n), pair: newComplexColumn32(mem, 2),
		sums: [2]view32{newComplexColumn32(mem, MaxPacked), newComplexColumn32(mem, MaxPacked)},
	}
}

// load takes matrix i of a, or its transpose if it is wide, and scales it.
func (t *tall32) load(a *batch.Stack, i int) {
	t.v.load(entriesOf32(a, i, a.Rows < a.Cols), t.m, t.n)
	t.scale = foldedScale32(t.v.columns.magnitude())
	t.v.rescale(t.scale)
}

// valid returns 1, or NaN if the matrix is not finite.
func (t *tall32) valid() simd.Float32s { return t.scale.Div(t.scale) }

// factor factors the matrix that was loaded.
func (t *tall32) factor() {
	for k := range t.n {
		t.findReflector(k)
		t.reflect(t.v.from(0, k+1), t.n-k-1, k, true)
	}
	t.r.rescale(t.valid())
}

// findReflector turns column k into column k of R and a reflector. The reflector's tail is a multiple of
// the column's tail. So annihilate can find it from t.pair, a column of two entries: the diagonal entry,
// and the length of the tail.
func (t *tall32) findReflector(k int) {
	var zero, size simd.Float32s
	one, parts, rows := splat32(1), t.v.parts, t.v.rows
	column, own := t.v.from(0, k), count32(k+1)
	for part := range parts {
		alpha := column.part(part).lane(k).splat(0, 0)
		*t.pair.part(part).first, size = alpha, size.Add(alpha.Abs())
		for block := range t.r.rows {
			p, ordinals := column.part(part).at(block, 0), ordinalsIn32(block)
			*t.r.part(part).at(block, k), *p = p.Masked(ordinals.Less(own)), p.Masked(ordinals.Greater(own))
		}
	}
	below, undo := *t.innerProducts(column, column, 1).first, one
	if vmath.Any32(needsScale32(size.MulAdd(size, below))) {
		scale := unitScale32(sumLanes32(column.partsAsColumns().magnitude(rows, parts)).Add(size))
		column.partsAsColumns().rescale(rows, parts, scale)
		t.pair.partsAsColumns().rescale(1, parts, scale)
		below, undo = *t.innerProducts(column, column, 1).first, one.Div(scale)
	}
	length, tail := below.Sqrt(), t.pair.from(1, 0)
	*tail.first, *tail.imag().first = length, zero
	t.pair.annihilate(t.taus.from(k, 0), 2, 1, parts)
	tail.partsAsColumns().t().divide(parts, length.IfElse(length.Greater(zero), one))
	if parts == 1 {
		column.t().scale(1, rows, *tail.first)
	} else {
		column.t().scaleComplex(1, rows, *tail.first, *tail.imag().first)
	}
	block := k / lanes32()
	there := ordinalsIn32(block).Equal(own)
	*t.r.at(block, k) = t.pair.first.Mul(undo).IfElse(there, *t.r.at(block, k))
	*column.at(block, 0) = one.IfElse(there, *column.at(block, 0))
}

// innerProducts returns Bᴴ x as a column, for n columns of B. The next call overwrites it.
func (t *tall32) innerProducts(b, x view32, n int) view32 {
	var zero simd.Float32s
	const span = 64
	parts, total, some := t.v.parts, t.sums[0], t.sums[1]
	total.partsAsColumns().fill(n, parts, zero)
	// Sum in three levels, because a running float32 sum of a million terms of 0.1 is wrong by 1%.
	for start := 0; start < t.v.rows; start += span * span {
		some.partsAsColumns().fill(n, parts, zero)
		for i := start; i < min(start+span*span, t.v.rows); i += span {
			some.addProductOf(parts, true, splat32(1), b.from(i, 0).t(), x.from(i, 0), n, min(span, t.v.rows-i))
		}
		for j := range n {
			for part := range parts {
				p := total.part(part).at(j, 0)
				*p = p.Add(sumLanes32(*some.part(part).at(j, 0)))
			}
		}
	}
	return total
}

// reflect multiplies n columns of a folded matrix by reflector k, or by its adjoint.
func (t *tall32) reflect(b view32, n, k int, adjoint bool) {
	v, tau := t.v.from(0, k), t.taus.from(k, 0)
	w := t.innerProducts(b, v, n)
	if t.v.parts == 1 {
		w.t().scale(1, n, *tau.first)
	} else if adjoint {
		w.t().scaleComplex(1, n, *tau.first, *tau.imag().first)
	} else {
		w.t().scaleComplex(1, n, *tau.first, tau.imag().first.Neg())
	}
	if t.v.parts == 1 {
		b.addOuter(v, w, t.v.rows, n)
	} else {
		b.addOuterComplex(v, w, t.v.rows, n)
	}
}

// addOuterComplex adds x yᴴ to an m×n matrix.
func (a view32) addOuterComplex(x, y view32, m, n int) {
	next := lanes32() * size32
	for j := range n {
		re, im, p, q := *y.at(j, 0), *y.imag().at(j, 0), a.at(0, j), x.first
		minusIm := im.Neg()
		for rest := m; rest > 0; rest-- {
			c, d, other := *q, *step32(q, next), step32(p, next)
			*p, *other = c.MulAdd(re, d.MulAdd(im, *p)), c.MulAdd(minusIm, d.MulAdd(re, *other))
			p, q = step32(p, a.down), step32(q, x.down)
		}
	}
}

// addOuter adds x yᵀ to an m×n matrix.
func (a view32) addOuter(x, y view32, m, n int) {
	d := a.across
	j := 0
	for ; j+4 <= n; j += 4 {
		w0, w1, w2, w3 := *y.at(j, 0), *y.at(j+1, 0), *y.at(j+2, 0), *y.at(j+3, 0)
		p, q := a.at(0, j), x.first
		for rest := m; rest > 0; rest-- {
			c, p1, p2, p3 := *q, step32(p, d), step32(p, 2*d), step32(p, 3*d)
			*p, *p1, *p2, *p3 = c.MulAdd(w0, *p), c.MulAdd(w1, *p1), c.MulAdd(w2, *p2), c.MulAdd(w3, *p3)
			p, q = step32(p, a.down), step32(q, x.down)
		}
	}
	for ; j < n; j++ {
		w, p, q := *y.at(j, 0), a.at(0, j), x.first
		for rest := m; rest > 0; rest-- {
			*p = q.MulAdd(w, *p)
			p, q = step32(p, a.down), step32(q, x.down)
		}
	}
}

// multiply overwrites the first n columns of b with Q times them. If identity is set, they must be the
// first columns of the identity, and their zeros are skipped.
func (t *tall32) multiply(b *folded32, n int, identity bool) {
	for k := t.n - 1; k >= 0; k-- {
		if identity {
			t.reflect(b.from(0, k), n-k, k, false)
		} else {
			t.reflect(b.whole(), n, k, false)
		}
	}
}

// storeQ stores the first n columns of Q. If top is given, the first t.n columns are instead their
// product with that t.n×t.n matrix.
func (t *tall32) storeQ(to strided32, n int, top *strided32, work *folded32) {
	for first := 0; first < n; {
		width := min(work.cols, n-first)
		if first == 0 {
			width = t.n
		}
		work.setUnitColumns(first, width)
		if first == 0 && top != nil {
			work.load(*top, t.n, t.n)
		}
		t.multiply(work, width, first == 0 && top == nil)
		work.rescale(t.valid())
		work.store(to.from(0, first), t.m, width)
		first += width
	}
}
