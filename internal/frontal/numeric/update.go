package numeric

import (
	"context"
	"unsafe"

	"gophax/internal/dense"
	"gophax/internal/frontal"
	"gophax/internal/parallel"
	"gophax/internal/scratch"
)

// An update is the job C −= A Bᵀ, where C is m×n, A is m×k and B is n×k.
type update[T frontal.Scalar] struct {
	c, a         Matrix[T]
	b            []T
	down, across int // the strides from one row of B to the next, and from one column to the next
	m, n, k      int

	// If lower is set, C is a [triangle], and its columns before u.first are left alone. Then u.b begins at
	// row u.first of B, and u.a at row alignedRow(u.first) of A.
	lower bool
	first int

	packedB []T // nil, or a copy of B cut into tiles of rows, each of which is contiguous
}

// A is taken in blocks of this many rows and columns, which stay in the cache.
const blockRows, blockDepth = 192, 192

// alignedRow rounds row i down to the start of a strip, the two vectors that package dense works on at once.
func alignedRow(i int) int { return i &^ (dense.StripWidth() - 1) }

// apply does an update, on several threads if it is large.
func (w *workspace[T]) apply(u *update[T]) error {
	top, rows := alignedRow(u.first), u.m-u.first
	if rows*(u.n-u.first)*u.k < 1<<20 {
		u.applyToRows(w.mem, &w.packed, top, u.m)
		return nil
	}
	job, height := *u, blockRows
	if rows < 2*blockRows*parallel.Threads() {
		height /= 2
	}
	if width, tile := dense.StripWidth(), dense.TileRows(); !frontal.IsComplex[T]() && u.down == 1 && tile <= width && rows > 2*height {
		w.packedB = scratch.Resize(w.mem, w.packedB, ((u.n-u.first)/tile+2)*width*u.k)
		job.packedB = w.packedB
		if err := job.packB(w.ctx); err != nil {
			return err
		}
	}
	blocks := (u.m - top + height - 1) / height
	return parallel.ForWith(w.ctx, blocks, 1, func(mem *scratch.Arena) parallel.Body {
		var packed []float64
		return func(i, _ int) error {
			lo := top + (blocks-1-i)*height // the longest rows of a triangle first
			job.applyToRows(mem, &packed, lo, min(lo+height, job.m))
			return nil
		}
	})
}

// packB fills packedB. Only the first tile and the last may be short.
func (u *update[T]) packB(ctx context.Context) error {
	tile, second := dense.TileRows(), u.tileEnd(u.first)
	return parallel.For(ctx, 1+(u.n-second+tile-1)/tile, 32, func(lo, hi int) error {
		for t := lo; t < hi; t++ {
			from := dense.Operand{First: address(u.b[max(second+(t-1)*tile-u.first, 0):]), Down: 8 * u.across}
			// A width of 1 copies one whole strip, which covers a tile.
			dense.Pack(address(u.packedB[t*dense.StripWidth()*u.k:]), from, u.k, 1)
		}
		return nil
	})
}

// tileEnd returns the end of the tile of C's columns that begins at j. No tile spans two steps of a [triangle].
func (u *update[T]) tileEnd(j int) int {
	tile := dense.TileRows()
	if !u.lower || u.n <= stepWidth {
		return min(j+tile, u.n)
	}
	return min(j+tile-j%tile, u.n)
}

// applyToRows does the rows of C from lo up to hi. Package dense works by rows and these matrices are
// stored by columns, so it is given the transposed product, Cᵀ −= B Aᵀ. The buffer, which grows in mem, is for a
// packed copy of A. Both may be nil for a real update of at most 48 columns.
func (u *update[T]) applyToRows(mem *scratch.Arena, buffer *[]float64, lo, hi int) {
	width, size := dense.StripWidth(), 8*frontal.Parts[T]()
	m, n := frontal.Parts[T]()*(hi-lo), u.n
	if u.lower {
		n = min(n, hi)
	}
	for from := 0; from < u.k && m > 0 && n > u.first; from += blockDepth {
		k := min(u.k-from, blockDepth)
		a := dense.Operand{First: address(u.a.from(lo-alignedRow(u.first), from).data), Down: size * u.a.stride, Next: 8 * width}
		if frontal.IsComplex[T]() || n-u.first > 48 && k > 24 {
			*buffer = scratch.Resize(mem, *buffer, (m+width)*k)
			packed := address(*buffer)
			dense.Pack(packed, a, k, m)
			a = dense.Operand{First: packed, Down: 8 * width, Next: 8 * width * k}
		}
		// For complex numbers, A Bᵀ is A times the real part of Bᵀ, plus i A times the imaginary part.
		for part := range frontal.Parts[T]() {
			for i := 0; part == 1 && i < len(*buffer)-1; i += 2 {
				z := *buffer
				z[i], z[i+1] = -z[i+1], z[i]
			}
			for j, end, tile := u.first, 0, 0; j < n; j, tile = end, tile+1 {
				end = u.tileEnd(j)
				b := dense.Operand{First: unsafe.Add(address(u.b[(j-u.first)*u.down+from*u.across:]), 8*part), Down: size * u.down, Across: size * u.across}
				if u.packedB != nil {
					b.First, b.Across = address(u.packedB[(tile*u.k+from)*width:]), 8*width
				}
				var c Matrix[T]
				skipped := 0 // rows above the diagonal
				if u.lower {
					skipped = max(alignedRow(j)-lo, 0)
					c = triangle[T](u.c).from(lo+skipped, j)
				} else {
					c = u.c.from(lo, j)
				}
				dense.SubtractProduct(
					dense.Operand{First: address(c.data), Down: size * c.stride}, b,
					dense.Operand{First: unsafe.Add(a.First, a.Next*dense.Strips(skipped)), Down: a.Down, Next: a.Next},
					end-j, k, dense.Strips(m-skipped))
			}
		}
	}
}
