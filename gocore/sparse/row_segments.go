package sparse

import (
	"gophax/gocore/sparse/internal/keylist"
	"gophax/gocore/sparse/internal/spmm"
	"gophax/internal/prefetch"
	"gophax/internal/scratch"
	"gophax/internal/vec"
)

// A runReader gives the entries of a matrix to the kernels of package spmm, as segments: runs of
// neighbouring entries that are in one row.
type runReader[T Value, I Index] struct {
	*Array[T, I]
	cols   []int
	finder spmm.Segmenter
	block  int // how many entries the method each passes on at a time, up to blockSize
}

func newRunReader[T Value, I Index](mem *scratch.Arena, a *Array[T, I]) runReader[T, I] {
	return runReader[T, I]{a, projection{pattern: &a.Pattern}.buffer(mem), spmm.NewSegmenter(mem, a.NSE()), blockSize / 4}
}

var columnStrides = []int{0, 1}

// each passes the entries from lo to end to the function do, r.block of them at a time, until do
// reports false. The bounds of the segments count from the lo that do is given.
func (r *runReader[T, I]) each(lo, end int, do func(lo, hi int, segments []spmm.Segment) bool) bool {
	row := 0
	if r.compressed() {
		row = r.rowOf(lo)
	}
	for ; lo < end; lo += r.block {
		if hi := min(lo+r.block, end); !do(lo, hi, r.segments(r.finder, lo, hi, &row)) {
			return false
		}
	}
	return true
}

// stride is the distance in Indices from one entry to the next.
func (p *Pattern[I]) stride() int { return len(p.Shape) - vec.OneIf(p.compressed()) }

// columns decodes the columns of a block, and prefetches the next block.
func (r *runReader[T, I]) columns(lo, hi int) []int {
	prefetch.Range(r.Data, hi, hi-lo)
	prefetch.Range(r.Indices, r.stride()*(hi+spmm.Ahead), r.stride()*(hi-lo))
	if cols := r.cols[:min(hi+spmm.Ahead, r.NSE())-lo]; r.compressed() {
		keylist.Offsets1D(cols, r.Indices[lo:], r.Shape[1], 1)
	} else {
		keylist.Offsets2D(cols, r.Indices[2*lo:], r.Shape, columnStrides)
	}
	return r.cols
}

// segments returns the segments among the entries from lo to hi of a matrix, which are at most one
// block. For compressed rows it searches from *row on, and advances that.
func (p *Pattern[I]) segments(s spmm.Segmenter, lo, hi int, row *int) []spmm.Segment {
	if !p.compressed() {
		return spmm.SegmentsOf(s, p.Indices[2*lo:2*hi], 2, p.Shape[0], true)
	}
	kept, at, r := 0, lo, *row
	for ; r < p.Shape[0]; r++ {
		end := int(p.Indptr[r+1])
		s.Segments[kept] = spmm.Segment{Row: r, Lo: int32(at - lo), Hi: int32(min(end, hi) - lo)}
		kept += vec.OneIf(end > at)
		if at = end; end >= hi {
			break
		}
	}
	*row = r
	return s.Segments[:kept]
}

// rowBlock is how many scalar entries go to the kernels for runs at a time.
const rowBlock = blockSize / 2

// boundsBuffer returns room for the bounds of the runs in a block. A buffer of the same length can hold the
// block's values, with the margin that the vector kernels need.
func boundsBuffer[I Index](mem *scratch.Arena, p *Pattern[I]) []int32 {
	return scratch.Make[int32](mem, min(rowBlock, max(p.NSE(), len(p.Indptr)))+spmm.Overrun)
}

// rowBlocks passes the entries of compressed rows, from lo up to end, to the function do in blocks. A block has the
// entries from lo to hi, and row+i has those from lo+bounds[i] to lo+bounds[i+1]. Its first row may have begun
// earlier, and its last may go on. Empty rows at the two ends of the whole range may be left out.
func (p *Pattern[I]) rowBlocks(buffer []int32, lo, end int, do func(row, lo, hi int, bounds []int32)) {
	end, buffer[0] = min(end, int(p.Indptr[p.Shape[0]])), 0
	for row := p.rowOf(lo); lo < end; {
		n := rowEnds(buffer[1:], p.Indptr[row+1:], I(lo), I(min(rowBlock, end-lo)))
		hi := lo + int(buffer[n])
		do(row, lo, hi, buffer[:n+1])
		row, lo = row+n-vec.OneIf(int(p.Indptr[row+n]) > hi), hi
	}
}

// rowEnds fills dst with ends minus lo, and returns how many it wrote. It stops at the first that reaches
// size, and cuts that one to size.
func rowEnds[I Index](dst []int32, ends []I, lo, size I) int {
	ends = ends[:min(len(ends), len(dst))]
	dst = dst[:len(ends)]
	for i, end := range ends {
		if end -= lo; end >= size {
			dst[i] = int32(size)
			return i + 1
		}
		dst[i] = int32(end)
	}
	return len(ends)
}
