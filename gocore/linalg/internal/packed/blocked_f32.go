//go:build go1.27 && goexperiment.simd

package packed

import (
	"simd"
	"unsafe"

	"gophax/gocore/linalg/internal/batch"
	"gophax/internal/dense"
	"gophax/internal/scratch"
	"gophax/internal/vmath"
)

// The blocked kernels take one real matrix at a time, in a panel. Nearly all their arithmetic is in
// addTile. Each sum adds its terms in the order of Gaussian elimination, so a repeated row cancels
// exactly and no bit depends on the block size. Package simd has no fused multiply-subtract, so one
// factor of each product is stored negated.
//
// A block is one vector of a panel's row, or the columns that it spans. A tile is the part of a product
// that is summed in registers, and is two blocks wide.

// addTile adds T B to the panel c, where T is rows×depth and the panel B has the given number of blocks.
func (c view32) addTile(t strided32, b view32, rows, depth, blocks int) {
	dense.AddProduct32(
		dense.Operand{First: unsafe.Pointer(c.first), Down: c.down},
		dense.Operand{First: t.first, Down: t.down, Across: t.across},
		dense.Operand{First: unsafe.Pointer(b.first), Down: b.down},
		rows, depth, blocks*c.across)
}

// substituteFour is substituteBlocked for four rows and a lower triangle. The letters a to d number the
// rows and columns of T, so cb is its entry (2, 1).
func (b view32) substituteFour(t strided32, blocks int, unit bool) {
	var zero simd.Float32s
	ba, ca, cb := t.splat(1, 0), t.splat(2, 0), t.splat(2, 1)
	da, db, dc := t.splat(3, 0), t.splat(3, 1), t.splat(3, 2)
	if unit {
		for j := range blocks {
			p0, p1, p2, p3 := b.at(0, j), b.at(1, j), b.at(2, j), b.at(3, j)
			x := zero.Sub(*p0)
			y := zero.Sub(x.MulAdd(ba, *p1))
			z := zero.Sub(y.MulAdd(cb, x.MulAdd(ca, *p2)))
			*p0, *p1, *p2, *p3 = x, y, z, zero.Sub(z.MulAdd(dc, y.MulAdd(db, x.MulAdd(da, *p3))))
		}
		return
	}
	aa, bb, cc, dd := zero.Sub(t.splat(0, 0)), zero.Sub(t.splat(1, 1)), zero.Sub(t.splat(2, 2)), zero.Sub(t.splat(3, 3))
	for j := range blocks {
		p0, p1, p2, p3 := b.at(0, j), b.at(1, j), b.at(2, j), b.at(3, j)
		x := p0.Div(aa)
		y := x.MulAdd(ba, *p1).Div(bb)
		z := y.MulAdd(cb, x.MulAdd(ca, *p2)).Div(cc)
		*p0, *p1, *p2, *p3 = x, y, z, z.MulAdd(dc, y.MulAdd(db, x.MulAdd(da, *p3))).Div(dd)
	}
}

// substituteBlocked overwrites n rows of a panel with -T⁻¹ B, for the upper or the lower triangle T.
func (b view32) substituteBlocked(t strided32, n, blocks int, upper, unit bool) {
	var zero simd.Float32s
	if upper {
		b, t = b.flipRows(n), t.reversed(n)
	}
	for i := range n % 4 {
		for j := range blocks {
			x := zero.Sub(b.from(0, j).addTerms(*b.at(i, j), t.from(i, 0), i))
			if !unit {
				x = x.Div(t.splat(i, i))
			}
			*b.at(i, j) = x
		}
	}
	for i := n % 4; i < n; i += 4 {
		b.from(i, 0).addTile(t.from(i, 0), b, 4, i, blocks)
		b.from(i, 0).substituteFour(t.from(i, i), blocks, unit)
	}
}

// copyRows copies the first n numbers of row from[i] of b to row to[i] of g. In both, the numbers of a
// row must be adjacent.
func (g strided32) copyRows(b strided32, to, from []uint8, n int) {
	var v simd.Float32s
	step, last, from := v.Len()*size32, (n-v.Len())*size32, from[:len(to)]
	if last < 0 {
		for j := range n {
			p, q := g.from(0, j).first, b.from(0, j).first
			for i, row := range to {
				*(*word32)(unsafe.Add(p, int(row)*g.down)) = *(*word32)(unsafe.Add(q, int(from[i])*b.down))
			}
		}
		return
	}
	for i, row := range to {
		p, q := unsafe.Add(g.first, int(row)*g.down), unsafe.Add(b.first, int(from[i])*b.down)
		for at := 0; at < last; at += step {
			*(*simd.Float32s)(unsafe.Add(p, at)) = *(*simd.Float32s)(unsafe.Add(q, at))
		}
		*(*simd.Float32s)(unsafe.Add(p, last)) = *(*simd.Float32s)(unsafe.Add(q, last)) // it may overlap the one before
	}
}

// A blocked32 holds an n×n matrix in a panel, which its factors overwrite.
type blocked32 struct {
	scale simd.Float32s // what load multiplied the matrix by, to keep it in range

	a             pack32 // used as a panel, so its lanes are adjacent columns of one matrix
	n, blocks     int
	order, pivots permutation // the original index of each row after LU, and LAPACK's list of swaps
	column        view32      // working storage for one column, as consecutive numbers or vectors
}

// newPanel32 returns room for an n×n matrix, padded to whole vectors and tiles both ways.
func newPanel32(mem *scratch.Arena, n int) pack32 {
	blocks := blocks32((n + 3) &^ 3)
	return newWorkPack32(mem, blocks*lanes32()+2, blocks|1, 1) // an odd pitch spreads a column over the cache
}

func newBlocked32(mem *scratch.Arena, n int) *blocked32 {
	s := &blocked32{a: newPanel32(mem, n), n: n, blocks: blocks32(n), column: newColumn32(mem, n+MaxLanes)}
	s.column.fill(n+MaxLanes, 1, splat32(1))
	return s
}

// load copies in matrix i, or one triangle of it, and scales it. It reports whether all of it is finite.
func (s *blocked32) load(a *batch.Stack, i int, read batch.Triangle) (finite bool) {
	var zero simd.Float32s
	p, whole := &s.a, s.n/lanes32()
	p.from(0, whole).t().fill(p.cols-whole, s.n, zero)
	p.from(s.n, 0).fill(p.rows-s.n, p.cols, zero)
	p.scalars().copyRows(entriesOf32(a, i, false), unpermuted[:s.n], unpermuted[:], s.n)
	p.whole().keepPanelTriangle(s.n, read)
	magnitude := p.magnitude()
	s.scale = rangeScale32(sumLanes32(p.finitePart(s.n, s.blocks, magnitude)), eliminationMax32, scaleDown32)
	p.rescale(s.scale)
	return !vmath.Any32(magnitude.NotEqual(magnitude))
}

// store copies a panel to matrix i.
func (s *blocked32) store(to *batch.Stack, i int, panel *pack32) {
	entriesOf32(to, i, false).copyRows(panel.scalars(), unpermuted[:s.n], unpermuted[:], s.n)
}

// diagonalOf32 returns the block of row i that holds the diagonal entry, and its lane, counted from 1.
func diagonalOf32(i int) (block int, own simd.Float32s) {
	return int(uint(i) / uint(lanes32())), count32(int(uint(i)%uint(lanes32())) + 1)
}

// keepPanelTriangle is keepTriangle for an n×n matrix in a panel.
func (a view32) keepPanelTriangle(n int, read batch.Triangle) {
	if read == batch.Both {
		return
	}
	var zero simd.Float32s
	for i := range n {
		block, own := diagonalOf32(i)
		if p := a.at(i, block); read == batch.Upper {
			*p = p.Masked(ordinalsIn32(0).GreaterEqual(own))
			a.from(i, 0).fill(1, block, zero)
		} else {
			*p = p.Masked(ordinalsIn32(0).LessEqual(own))
			a.from(i, block+1).fill(1, blocks32(n)-block-1, zero)
		}
	}
}

// factorLU loads matrix i of a, and overwrites it with L and -U. If isolated is set, as it is for a
// determinant, it applies isolateInfinities first.
func (s *blocked32) factorLU(a *batch.Stack, i int, isolated bool) {
	if !s.load(a, i, batch.Both) && isolated {
		s.isolateInfinities()
	}
	s.eliminate()
}

// isolateInfinities zeroes the finite numbers in each row that holds an infinity, as
// [view32.isolateInfinities] does for a pack.
func (s *blocked32) isolateInfinities() {
	var zero simd.Float32s
	inf := splat32(inf32)
	for i := range s.n {
		row, found := s.a.cells[i*s.a.pitch:][:s.blocks], false
		for _, x := range row {
			found = found || vmath.Any32(x.Abs().Equal(inf))
		}
		for j := 0; found && j < len(row); j++ {
			row[j] = zero.IfElse(row[j].Abs().Less(inf), row[j])
		}
	}
}

// eliminate overwrites the matrix that has been loaded with L and -U.
func (s *blocked32) eliminate() {
	s.order = unpermuted
	s.eliminateBlocks(0, s.blocks)
}

// eliminateBlocks factors the given range of blocks, by recursion on their left and right halves (Toledo,
// Locality of reference in LU decomposition with partial pivoting, 1997).
func (s *blocked32) eliminateBlocks(first, count int) {
	if count == 1 {
		s.eliminateBlock(first)
		return
	}
	left := count / 2
	if count > 2 {
		left += (count - left) % 2 // so that the rest is made of whole tiles
	}
	s.eliminateBlocks(first, left)
	top, depth := first*lanes32(), left*lanes32()
	l, u := s.a.scalars().from(top, top), s.a.from(top, first+left)
	u.substituteBlocked(l, depth, count-left, false, true)
	u.from(depth, 0).addTile(l.from(depth, 0), u, s.n-top-depth, depth, count-left)
	s.eliminateBlocks(first+left, count-left)
}

// eliminateBlock factors one block of columns. Each step also finds the next pivot, and copies the next
// column to contiguous storage, so that one vector division gives the multipliers of several rows.
func (s *blocked32) eliminateBlock(block int) {
	var zero simd.Float32s
	top, n := block*lanes32(), s.n
	a, column := s.a.from(0, block), strided32{unsafe.Pointer(s.column.first), size32, 0}
	one, ordinals := splat32(1), ordinalsIn32(0)
	// With both masks empty, this call only copies the first column and finds its pivot.
	row := a.rankOneUpdate(column.first, top, n, 0, zero, ordinals.Less(zero), ordinals.Less(zero))
	for lane := range min(lanes32(), n-top) {
		k := top + lane
		pivot, u := column.splat(row, 0), *a.at(row, 0)
		*column.word(row, 0) = *column.word(k, 0)
		s.order[k], s.order[row], s.pivots[k] = s.order[row], s.order[k], uint8(row)
		s.a.swapRows(k, row, s.blocks)
		divisor := one.IfElse(pivot.Equal(zero), pivot)
		for j := block; j < s.blocks; j++ {
			*s.column.at(j, 0) = s.column.at(j, 0).Div(divisor)
		}
		own, ahead := ordinals.Equal(count32(lane+1)), ordinals.Greater(count32(lane+1))
		u = zero.Sub(u).IfElse(own.Or(ahead), u)
		*a.at(k, 0) = u
		row = a.rankOneUpdate(column.first, k+1, n, min(lane+1, lanes32()-1), u, own, ahead)
	}
}

// rankOneUpdate does one step of elimination on rows first to n-1 of one block. It reads each row's
// multiplier from column, stores it in the lane of the mask own, and adds that multiple of u to the
// lanes of the mask ahead. It then copies lane number next into column, and returns the next pivot
// row: the first in which that lane has the greatest modulus, or is NaN. It is not inlined, because the
// compiler would then turn the search into branches.
//
//go:noinline
func (a view32) rankOneUpdate(column unsafe.Pointer, first, n, next int, u simd.Float32s, own, ahead simd.Mask32s) (row int) {
	var most word32
	row = first
	for i, p := first, unsafe.Pointer(a.at(first, 0)); i < n; i, p = i+1, unsafe.Add(p, a.down) {
		x, number := (*simd.Float32s)(p), unsafe.Add(column, i*size32)
		l := simd.BroadcastFloat32s(*(*float32)(number))
		*x = l.MulAdd(u, *x).IfElse(ahead, l.IfElse(own, *x))
		bits := *(*word32)(unsafe.Add(p, next*size32))
		if *(*word32)(number) = bits; bits<<1 > most {
			most, row = bits<<1, i
		}
	}
	return row
}

// transpose sets another panel to the transpose of the matrix.
func (s *blocked32) transpose(to *pack32) {
	for block := range s.blocks {
		rows := s.a.scalars().from(block*lanes32(), 0)
		s.a.shuffler.Gather((*float32)(unsafe.Pointer(s.column.first)), rows.number(0, 0), s.n, rows.down/size32)
		to.from(0, block).t().set(s.column.t(), 1, s.n)
	}
}

// symmetrise leaves the negative of the symmetric matrix that was loaded.
func (s *blocked32) symmetrise(read batch.Triangle, mirror *pack32) {
	s.transpose(mirror)
	half, weight := splat32(-0.5), splat32(-1)
	if read == batch.Both {
		weight = half
	}
	for i := range s.n {
		block, own := diagonalOf32(i)
		p, q := s.a.at(i, 0), mirror.at(i, 0)
		onDiagonal := s.a.at(i, block).Add(*mirror.at(i, block)).Mul(half.IfElse(ordinalsIn32(0).Equal(own), weight))
		for rest := s.blocks; rest > 0; rest-- {
			*p = p.Add(*q).Mul(weight)
			p, q = step32(p, mirror.across), step32(q, mirror.across)
		}
		*s.a.at(i, block) = onDiagonal
	}
}

// factorCholesky factors what symmetrise has left, and leaves Lᵀ in the upper triangle. It reports
// whether a pivot was zero or negative. No diagonal entry from that pivot on is then positive.
func (s *blocked32) factorCholesky() (failed bool) {
	var zero simd.Float32s
	r, small := s.a.whole(), view32{s.column.first, 4 * s.column.down, s.column.down}
	g, t := r.scalars(), strided32{unsafe.Pointer(small.first), small.down, small.across}
	// Pad the matrix to a multiple of four rows with the identity, which is negated like the rest.
	for i := s.n; i%4 != 0; i++ {
		storeNumber32(g.number(i, i), splat32(-1))
	}
	bad := zero.Less(zero)
	root := func(negated simd.Float32s) simd.Float32s {
		bad = bad.Or(negated.GreaterEqual(zero))
		return zero.Sub(negated).Sqrt()
	}
	for i := 0; i < s.n; i += 4 {
		first, _ := diagonalOf32(i)
		rows, d := r.from(i, first), g.from(i, i)
		rows.addTile(g.t().from(i, 0), r.from(0, first), 4, i, s.blocks-first)

		// Factor the 4×4 block on the diagonal, and then solve for the rest of its four rows.
		aa := root(d.splat(0, 0))
		minus := zero.Sub(aa)
		ba, ca, da := d.splat(0, 1).Div(minus), d.splat(0, 2).Div(minus), d.splat(0, 3).Div(minus)
		bb := root(ba.MulAdd(ba, d.splat(1, 1)))
		minus = zero.Sub(bb)
		cb, db := ba.MulAdd(ca, d.splat(1, 2)).Div(minus), ba.MulAdd(da, d.splat(1, 3)).Div(minus)
		cc := root(cb.MulAdd(cb, ca.MulAdd(ca, d.splat(2, 2))))
		dc := cb.MulAdd(db, ca.MulAdd(da, d.splat(2, 3))).Div(zero.Sub(cc))
		dd := root(dc.MulAdd(dc, db.MulAdd(db, da.MulAdd(da, d.splat(3, 3)))))
		*small.at(0, 0), *small.at(1, 1), *small.at(2, 2), *small.at(3, 3) = aa, bb, cc, dd
		*small.at(1, 0), *small.at(2, 0), *small.at(2, 1) = ba, ca, cb
		*small.at(3, 0), *small.at(3, 1), *small.at(3, 2) = da, db, dc
		rows.substituteFour(t, s.blocks-first, false)
		for k := range 4 {
			*d.word(k, k) = *t.word(k, k)
		}
	}
	return vmath.Any32(bad)
}
