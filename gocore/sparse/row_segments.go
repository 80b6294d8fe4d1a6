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

// stride is the distance in Indices from one column index to the next.
func (r *runReader[T, I]) stride() int { return 2 - vec.OneIf(r.compressed()) }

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
