package sparse

import "gophax/internal/scratch"

// The kernels for dense results work on runs: neighbouring entries of a block that are in one row.
// They find the runs without a branch, which would be mispredicted at the end of each.

// A segment is a run of the entries from lo to hi of a block.
type segment struct {
	row    int
	lo, hi int32
}

const (
	maxLanes = 16       // in the widest vector
	overrun  = maxLanes // how far past the end of a block a vector kernel may use its own buffers
)

// A segmenter finds the runs in one block after another.
type segmenter struct {
	ends     []int32
	segments []segment
}

func newSegmenter(mem *scratch.Arena, nse int) segmenter {
	n := min(nse, blockSize) + overrun
	return segmenter{scratch.Make[int32](mem, n), scratch.Make[segment](mem, n)}
}

// segmentsOf returns the runs among every stride-th number of rows, leaving out those of
// rows that are not below size. Negative rows wrap if wraps is set.
func segmentsOf[I Index | int](s segmenter, rows []I, stride, size int, wraps bool) []segment {
	count := len(rows) / stride
	i, n := runEndsVector(s.ends, rows, stride)
	for ; i+1 < count; i++ {
		s.ends[n] = int32(i + 1)
		n += one(rows[i*stride] != rows[(i+1)*stride])
	}
	s.ends[n] = int32(count)
	kept, lo, offset := 0, int32(0), size*one(wraps)
	for _, hi := range s.ends[:n+one(count > 0)] {
		row := int(rows[int(lo)*stride])
		row += offset & (row >> 63)
		s.segments[kept] = segment{row, lo, hi}
		kept += one(uint(row) < uint(size))
		lo = hi
	}
	return s.segments[:kept]
}

// firstRow returns the row from which segments searches, for the entries from lo on.
func (p *Pattern[I]) firstRow(lo int) int {
	if p.compressed() {
		return p.rowOf(lo)
	}
	return 0
}

// segments returns the runs of the entries from lo to hi of a matrix, which are at most a block.
// For compressed rows it searches from *row on, and advances that.
func (p *Pattern[I]) segments(s segmenter, lo, hi int, row *int) []segment {
	if !p.compressed() {
		return segmentsOf(s, p.Indices[2*lo:2*hi], 2, p.Shape[0], true)
	}
	kept, at, r := 0, lo, *row
	for ; r < p.Shape[0]; r++ {
		end := int(p.Indptr[r+1])
		s.segments[kept] = segment{r, int32(at - lo), int32(min(end, hi) - lo)}
		kept += one(end > at)
		if at = end; end >= hi {
			break
		}
	}
	*row = r
	return s.segments[:kept]
}
