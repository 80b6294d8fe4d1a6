//go:build go1.27 && goexperiment.simd

package spmm

import "unsafe"

// These are the AVX2 forms of the kernels for dense operands of k > 1 columns. They take a row in
// vectors of 32, 16 or 8 bytes, of which the last may overlap the one before. So no width needs a
// masked load or store, and nothing beyond a row is touched.

// A pass holds the arguments of the assembly, for one range of dense columns. Its sizes are in bytes.
type pass struct {
	y, x, values unsafe.Pointer
	rows, cols   *int
	list         unsafe.Pointer // of segments, or of entries
	count        int
	pitch        int    // from one row to the next
	last         int    // where a row's last vector begins
	step         int    // of a vector
	size         int    // of a value
	overlap      *int32 // a mask of the lanes that the last vector repeats
}

func newPass[T float32 | float64](y, x, values []T, cols []int, k, width int) pass {
	size := int(unsafe.Sizeof(x[0]))
	step := 32
	for step > width*size {
		step /= 2
	}
	last := width*size - step
	return pass{
		y: unsafe.Pointer(&y[0]), x: unsafe.Pointer(&x[0]), values: unsafe.Pointer(&values[0]), cols: &cols[0],
		pitch: k * size, last: last, step: step, size: size, overlap: &firstLanes[32-(-last&(step-1))/4],
	}
}

// runsAVX2 runs the kernel that job names on the segments. It holds up to eight vectors of a segment's
// row in registers.
func runsAVX2[T float32 | float64](job job, y, x, values []T, cols []int, segments []Segment, k int) {
	if len(segments) == 0 {
		return
	}
	cols = cols[:segments[len(segments)-1].Hi+Ahead]
	lanes := 32 / int(unsafe.Sizeof(x[0]))
	for j, width := 0, 0; j < k; j += width {
		if width = k - j; width > 8*lanes {
			width = min(8*lanes, width-lanes)
		}
		p := newPass(y[j:], x[j:], values, cols, k, width)
		p.list, p.count = unsafe.Pointer(&segments[0]), len(segments)
		switch job {
		case adding:
			addRows(&p)
		case spreading:
			spreadRows(&p)
		case dotting:
			addDots(&p)
		}
	}
}

// addEachAVX2 is addScaledEntries.
func addEachAVX2[T float32 | float64](y, x, values []T, rows, cols []int, entries []int32, k int) {
	n := len(entries)
	if n == 0 {
		return
	}
	clear(entries[n : n+Ahead]) // the prefetch uses these as indices into rows and cols
	p := newPass(y, x, values, cols, k, k)
	p.rows, p.list, p.count = &rows[0], unsafe.Pointer(&entries[0]), n
	addEach(&p)
}

//go:noescape
func addRows(p *pass)

//go:noescape
func addEach(p *pass)

//go:noescape
func spreadRows(p *pass)

//go:noescape
func addDots(p *pass)
