package table

import (
	"slices"
	"unsafe"

	"gophax/internal/parallel"
	"gophax/internal/scratch"
)

const (
	// longRun is the size in bytes from which a run (see [layout]) is worth a kernel call of its own.
	longRun = 32 << 10
	// gatherBytes is the size of a block of short runs. It fits the L2 cache.
	gatherBytes = 256 << 10
	// fullRun is the number of elements from which a run fills the widest vectors well.
	fullRun = 64
	// largeElement is the size in bytes from which copying an element costs more than calling the
	// kernel.
	largeElement = 16 << 10
)

// A layout maps each element of the batch to an element of each operand, by strides. Neighbouring
// axes are merged if they broadcast alike in every operand. A run is one row along the last axis,
// in which the stride of each operand is 1 or 0.
type layout struct {
	sizes   []int
	strides [][]int // by axis and operand, in elements; 0 where it is broadcast
}

func newLayout(e *Entry, buffers []Buffer, batch []int) layout {
	var l layout
	spans := slices.Repeat([]int{1}, len(buffers))
	for back := 1; back <= len(batch); back++ {
		n := batch[len(batch)-back]
		if n == 1 {
			continue
		}
		strides := make([]int, len(buffers))
		for k := range buffers {
			if own := e.batchOf(buffers, k); back <= len(own) && own[len(own)-back] == n {
				strides[k] = spans[k]
				spans[k] *= n
			}
		}
		if len(l.sizes) > 0 && slices.EqualFunc(strides, l.strides[0], func(a, b int) bool { return (a == 0) == (b == 0) }) {
			l.sizes[0] *= n
		} else {
			l.sizes, l.strides = slices.Insert(l.sizes, 0, n), slices.Insert(l.strides, 0, strides)
		}
	}
	return l
}

// offset returns the element of operand k that goes with element i of the batch.
func (l layout) offset(k, i int) (offset int) {
	for axis, n := range slices.Backward(l.sizes) {
		offset += i % n * l.strides[axis][k]
		i /= n
	}
	return offset
}

// run splits the batch into flat pieces, and calls the kernel on each.
func (l layout) run(c *Call) error {
	length, _ := l.lastAxis()
	if bytes := c.elementBytes(); bytes >= largeElement || length >= fullRun && length*bytes >= longRun {
		return l.byRuns(c)
	}
	return l.byBlocks(c)
}

func (l layout) lastAxis() (length int, steps []int) {
	return l.sizes[len(l.sizes)-1], l.strides[len(l.sizes)-1]
}

// byRuns calls the kernel on each run, without copying.
func (l layout) byRuns(c *Call) error {
	length, steps := l.lastAxis()
	return parallel.For(c.Context, c.Count/length, 1, func(run, _ int) error {
		piece := c.clone(length)
		defer piece.release()
		for k, v := range c.views {
			piece.views[k].data, piece.views[k].shared = v.at(l.offset(k, run*length)), steps[k] == 0
		}
		return locate(c.kernel(piece), run*length, length)
	})
}

// byBlocks calls the kernel on blocks of many runs. An argument that is broadcast along some axes
// but not all is first expanded into scratch, one block at a time.
func (l layout) byBlocks(c *Call) error {
	block := min(max(gatherBytes/max(c.elementBytes(), 1)/fullRun, 1)*fullRun, c.Count)
	return parallel.ForWith(c.Context, c.Count, block, func(mem *scratch.Arena) parallel.Body {
		piece := c.clone(block)
		copies := make([][]byte, len(c.views))
		for k, v := range c.views {
			switch l.broadcastAxes(k) {
			case 0:
			case len(l.sizes):
				piece.views[k].shared = true
			default:
				copies[k] = scratch.Make[byte](mem, block*v.bytes())
			}
		}
		return func(lo, hi int) error {
			piece.Count = hi - lo
			for k, v := range c.views {
				if len(copies[k]) > 0 {
					l.gather(copies[k], v, k, lo, hi)
					piece.views[k].data = unsafe.Pointer(&copies[k][0])
				} else {
					piece.views[k].data = v.at(l.offset(k, lo))
				}
			}
			return locate(c.kernel(piece), lo, hi-lo)
		}
	})
}

// broadcastAxes counts the axes along which operand k is broadcast.
func (l layout) broadcastAxes(k int) (n int) {
	for _, strides := range l.strides {
		if strides[k] == 0 {
			n++
		}
	}
	return n
}

// gather copies the elements of operand k that go with [lo, hi) of the batch.
func (l layout) gather(dst []byte, v view, k, lo, hi int) {
	length, steps := l.lastAxis()
	for lo < hi {
		n := min(length-lo%length, hi-lo)
		run := dst[:n*v.bytes()]
		distinct := v.bytes() * max(n*steps[k], 1)
		filled := copy(run, unsafe.Slice((*byte)(v.at(l.offset(k, lo))), distinct))
		for filled < len(run) {
			filled += copy(run[filled:], run[:filled])
		}
		dst, lo = dst[len(run):], lo+n
	}
}
