package spmm

import (
	"gophax/gocore/sparse/internal/elem"
	"gophax/gocore/sparse/internal/keylist"
	"gophax/internal/scratch"
	"gophax/internal/vec"
)

// The kernels for dense results work on runs: neighbouring entries of a block that are in one row.
// They find the runs without a branch, which would be mispredicted at the end of each.

// A Segment is a run of the entries from Lo to Hi of a block.
type Segment struct {
	Row    int
	Lo, Hi int32
}

const (
	MaxLanes = 16       // in the widest vector
	Overrun  = MaxLanes // how far past the end of a block a vector kernel may use its own buffers
)

// A Segmenter finds the runs in one block after another.
type Segmenter struct {
	Ends     []int32
	Segments []Segment
}

// NewSegmenter returns a Segmenter for an array of nse entries.
func NewSegmenter(mem *scratch.Arena, nse int) Segmenter {
	n := min(nse, elem.BlockSize) + Overrun
	return Segmenter{scratch.Make[int32](mem, n), scratch.Make[Segment](mem, n)}
}

// RunBounds returns, in buffer, where each run of equal values in rows[0], rows[stride], ... begins, and
// then where the last ends. The buffer needs room for [Overrun] more than the number of values.
func RunBounds[I elem.Index | int](buffer []int32, rows []I, stride int) []int32 {
	count, ends := elem.CeilDiv(len(rows), stride), buffer[1:]
	i, n := keylist.RunEndsVector(ends, rows, stride)
	for ; i+1 < count; i++ {
		ends[n] = int32(i + 1)
		n += vec.OneIf(rows[i*stride] != rows[(i+1)*stride])
	}
	buffer[0], ends[n] = 0, int32(count)
	return buffer[:1+n+vec.OneIf(count > 0)]
}

// SegmentsOf returns the runs of equal values in rows[0], rows[stride], ... It leaves out those whose
// row is not from 0 to size-1. If wraps is set, negative rows are first counted from the end.
func SegmentsOf[I elem.Index | int](s Segmenter, rows []I, stride, size int, wraps bool) []Segment {
	kept, lo, offset := 0, int32(0), size*vec.OneIf(wraps)
	for _, hi := range RunBounds(s.Ends, rows, stride)[1:] {
		row := int(rows[int(lo)*stride])
		row += offset & (row >> 63)
		s.Segments[kept] = Segment{row, lo, hi}
		kept += vec.OneIf(uint(row) < uint(size))
		lo = hi
	}
	return s.Segments[:kept]
}
