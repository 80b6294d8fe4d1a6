//go:build cuda

package cuda

import (
	"math"
	"math/bits"

	"gophax/gocore/sparse"
)

// takeDense launches sparse_take_dense. Its operands are data (n, d), indices (n, s), indptr (p) and
// take (m), and its result is out (before, m, after). In coordinate form, p is 0.
func takeDense(l *launch) *job {
	if !coversTake(l) {
		return nil
	}
	return &job{"general", Waits, l.takeDense}
}

func (l *launch) takeDense() {
	shape, nse, slices, mode, compressed := l.Ints("shape"), l.Dim("n"), l.Dim("m"), l.Int("mode"), min(l.Dim("p"), 1)
	buckets := 2 << bits.Len(uint(slices))

	// One allocation holds positions, next, heads and fault, in that order. A position takes two int32.
	links, heads := l.Count*slices, l.Count*buckets
	memory := newScratch[int32](l, 3*links+heads+1)
	params := takeParams{
		nse: nse, block: l.Dim("d"), slices: slices, mode: mode, axis: l.Int("axis"), rank: len(shape),
		compressed: compressed, buckets: buckets, positions: pointer[int](memory),
		next: memory.plus(2 * links), heads: memory.plus(3 * links), fault: memory.plus(3*links + heads),
	}
	copy(params.shape[:], shape)
	fill(l, params.heads, heads+1, 0xff) // heads and fault start as -1; bad data sets fault to 0
	l.start(l.instance("take_slices", "take"), l.Count*slices, 0, wordsOf(params))
	l.start(l.instance("take_check", "take"), l.Count*compressed*shape[0], 0, wordsOf(params))
	if (compressed == 1 || sparse.Mode(mode) == sparse.Raise) && read(l, params.fault) == 0 {
		l.fail(errNeedsHost)
	}
	l.fillOperand(4, 0) // the result
	l.start(l.instance("take_entries", "data", "take"), l.Count*nse, 0, wordsOf(params))
}

// coversTake reports whether the sizes agree, and are ones that the kernels support.
func coversTake(l *launch) bool {
	shape, axis := l.Ints("shape"), l.Int("axis")
	if !l.isReal("data") || !within(1, maxRank, len(shape)) || !within(0, len(shape)-1, axis) ||
		!within(0, int(sparse.Clip), l.Int("mode")) || !within(1, math.MaxInt32, shape...) || !within(1, 1<<29, l.Dim("m"), l.Dim("d")) {
		return false
	}
	before, after := 1.0, float64(l.Dim("d"))
	for k, size := range shape {
		if k < axis {
			before *= float64(size)
		} else if k > axis {
			after *= float64(size)
		}
	}
	coordinates := l.Dim("p") == 0 && l.Dim("s") == len(shape)
	compressed := l.Dim("p") == shape[0]+1 && l.Dim("s") == 1 && len(shape) == 2
	return (coordinates || compressed) && before == float64(l.Dim("before")) && after == float64(l.Dim("after"))
}
