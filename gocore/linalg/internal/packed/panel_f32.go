//go:build go1.27 && goexperiment.simd

package packed

import (
	"simd"
	"unsafe"

	"gophax/internal/vec"
	"gophax/internal/vmath"
)

// A panel is a view32 of one matrix, whose rows are cut into vectors and padded with zeros. One such
// vector is called a block. The columns of the view count blocks, and a strided32 reaches single
// numbers.

const size32 = int(unsafe.Sizeof(float32(0)))

// blocks32 returns how many vectors hold n numbers.
func blocks32(n int) int {
	var v simd.Float32s // makes the compiler specialise this function for each width, so that it divides by a constant
	return (n + v.Len() - 1) / v.Len()
}

// panel32 returns one of the panels of a workspace, laid out for rows of n numbers.
func panel32(work *Workspace, which, n int) view32 {
	bytes := lanes32() * size32
	return view32{(*simd.Float32s)(unsafe.Pointer(&work[which])), blocks32(n) * bytes, bytes}
}

// A strided32 is a matrix of numbers, without its size. It checks no bounds.
type strided32 struct {
	first        unsafe.Pointer
	down, across int // bytes to the next row and to the next column
}

// rowMajor32 returns the row-major matrix of n columns in data.
func rowMajor32(data []float32, n int) strided32 {
	return strided32{unsafe.Pointer(unsafe.SliceData(data)), n * size32, size32}
}

// scalars returns the numbers of a panel.
func (a view32) scalars() strided32 { return strided32{unsafe.Pointer(a.first), a.down, size32} }

// splatAt returns in every lane the number that is so many bytes past the first.
func (g strided32) splatAt(bytes int) simd.Float32s {
	return splat32(*(*float32)(unsafe.Add(g.first, bytes)))
}

func (g strided32) splat(i, j int) simd.Float32s { return g.splatAt(i*g.down + j*g.across) }

// word points to the bits of an entry. Moving the entry as a float would take an SSE instruction.
func (g strided32) word(i, j int) *word32 { return (*word32)(unsafe.Add(g.first, i*g.down+j*g.across)) }

func (g strided32) number(i, j int) *float32 { return (*float32)(unsafe.Pointer(g.word(i, j))) }

func (g strided32) from(i, j int) strided32 {
	return strided32{unsafe.Pointer(g.word(i, j)), g.down, g.across}
}

func (g strided32) t() strided32 { return strided32{g.first, g.across, g.down} }

// reversed returns an n×n matrix with both its rows and its columns in reverse order.
func (g strided32) reversed(n int) strided32 {
	return strided32{unsafe.Pointer(g.word(n-1, n-1)), -g.down, -g.across}
}

// set copies the m×n matrix b.
func (g strided32) set(b strided32, m, n int) {
	for i := range m {
		p, q := g.from(i, 0).first, b.from(i, 0).first
		for j := range n {
			*(*word32)(unsafe.Add(p, j*g.across)) = *(*word32)(unsafe.Add(q, j*b.across))
		}
	}
}

// A permutation holds, for each position, the index of the row that goes there.
type permutation [MaxBlocked]uint8

var unpermuted = func() (p permutation) {
	for i := range p {
		p[i] = uint8(i)
	}
	return p
}()

// setRows copies row order[i] of b to row i of the m×n matrix g, whose columns must be adjacent.
func (g strided32) setRows(b strided32, order *permutation, m, n int) {
	for i, row := range order[:m] {
		to, from, d := unsafe.Slice(g.word(i, 0), n), unsafe.Pointer(b.word(int(row), 0)), b.across
		j := 0
		for ; j+4 <= len(to); j += 4 {
			p, four := unsafe.Add(from, j*d), (*[4]word32)(to[j:])
			four[0], four[1] = *(*word32)(p), *(*word32)(unsafe.Add(p, d))
			four[2], four[3] = *(*word32)(unsafe.Add(p, 2*d)), *(*word32)(unsafe.Add(p, 3*d))
		}
		for ; j < len(to); j++ {
			to[j] = *(*word32)(unsafe.Add(from, j*d))
		}
	}
}

// read fills a panel with the m×n matrix in data, whose rows it takes in the given order.
func (a view32) read(data []float32, order *permutation, m, n int) {
	var spare vec.Spare
	for i, row := range order[:m] {
		p, rest := a.at(i, 0), data[int(row)*n:][:n]
		for ; len(rest) > lanes32(); rest = rest[lanes32():] {
			*p = simd.LoadFloat32s(rest)
			p = step32(p, a.across)
		}
		*p, _ = simd.LoadFloat32sPart(vec.Readable(rest, &spare))
	}
}

// write is the reverse of read. It reports whether all the numbers are finite.
func (a view32) write(data []float32, order *permutation, m, n int) bool {
	var zero, nans simd.Float32s
	for i, row := range order[:m] {
		p, rest := a.at(i, 0), data[int(row)*n:][:n]
		for ; len(rest) > lanes32(); rest = rest[lanes32():] {
			p.Store(rest)
			nans = nans.Add(p.Mul(zero))
			p = step32(p, a.across)
		}
		p.StorePart(rest)
		nans = nans.Add(p.Mul(zero))
	}
	return !vmath.Any32(nans.NotEqual(zero))
}

// readStrided fills a panel with an m×n matrix of any strides.
func (a view32) readStrided(b strided32, m, n int) {
	var zero simd.Float32s
	a.from(0, blocks32(n)-1).fill(m, 1, zero)
	a.scalars().setRows(b, &unpermuted, m, n)
}

// ordinals32 counts from 1, to number the lanes of a row.
var ordinals32 = func() (table [MaxBlocked]float32) {
	for i := range table {
		table[i] = float32(i + 1)
	}
	return table
}()

// ordinalsIn32 returns the numbers of the columns in a block, counted from 1.
func ordinalsIn32(block int) simd.Float32s {
	return simd.LoadFloat32s(ordinals32[block*lanes32():])
}

// readIdentity fills a panel with m rows of the identity, of n columns, in the given order.
func (a view32) readIdentity(order *permutation, m, n int) {
	for j := range blocks32(n) {
		ordinals := ordinalsIn32(j)
		ones := splat32(1).Masked(ordinals.LessEqual(count32(n)))
		for i, row := range order[:m] {
			*a.at(i, j) = ones.Masked(ordinals.Equal(count32(int(row) + 1)))
		}
	}
}

// checkRange looks at the sums of the moduli in the columns of an m×n panel. bounded is set if all are
// finite and far too small to need scaling down. sizable is set if some sum is large enough not to need
// scaling up, and tiny if some sum that is not zero may need scaling up.
func (a view32) checkRange(m, n int) (bounded, sizable, tiny bool) {
	var zero simd.Float32s
	least, most := splat32(2/safeMax32), splat32(safeMax32/(2*MaxOrder))
	bounded = true
	for j := range blocks32(n) {
		var sum simd.Float32s
		p := a.at(0, j)
		for rest := m; rest > 0; rest-- {
			sum = sum.Add(p.Abs())
			p = step32(p, a.down)
		}
		bounded = bounded && !vmath.Any32(sum.Greater(most).Or(sum.NotEqual(sum)))
		sizable = sizable || vmath.Any32(sum.Greater(least))
		tiny = tiny || vmath.Any32(sum.Greater(zero).And(sum.LessEqual(least)))
	}
	return bounded, sizable, tiny
}

// normalisePanel is normalise for a panel.
func (p *pack32) normalisePanel() simd.Float32s {
	return p.normaliseBy(sumLanes32(p.magnitude().Mul(splat32(1.0 / MaxLanes))))
}

// swapRows swaps two rows of a panel.
func (a view32) swapRows(i, k, blocks int) {
	p, q := a.at(i, 0), a.at(k, 0)
	for rest := blocks; rest > 0; rest-- {
		*p, *q, p, q = *q, *p, step32(p, a.across), step32(q, a.across)
	}
}

// dot32 returns the inner product of two rows of panels, in every lane.
func dot32(x, y view32, blocks int) (sum simd.Float32s) {
	for j := range blocks {
		sum = x.at(0, j).MulAdd(*y.at(0, j), sum)
	}
	return sumLanes32(sum)
}

// setRowProduct sets a row of a panel to τ vᵀ B, where v is a row of m numbers. It uses the panel's next row
// as working storage.
func (w view32) setRowProduct(tau simd.Float32s, v strided32, b view32, m, blocks int) {
	w.fill(1, blocks, simd.Float32s{})
	for i, part := 0, w.from(1, 0); i < m; i += longSum {
		part.fill(1, blocks, simd.Float32s{})
		part.addTile(v.from(0, i), b.from(i, 0), 1, min(longSum, m-i), blocks)
		for j := range blocks {
			*w.at(0, j) = w.at(0, j).Add(*part.at(0, j))
		}
	}
	w.scale(1, blocks, tau)
}
