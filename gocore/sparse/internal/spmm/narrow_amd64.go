//go:build go1.27 && goexperiment.simd

package spmm

import (
	"unsafe"

	"gophax/gocore/sparse/internal/elem"
)

// addNarrowRows is the [DirectKernel] for rows of at most 32 bytes.
func addNarrowRows[T elem.Value, I elem.Index](y, x, values []T, cols []I, stride int, segments []Segment, k int) {
	if len(segments) > 0 {
		p := newNarrowPass(y, x, values, cols, stride, segments, k)
		copy(elem.As[T](p.lastRow[:]), x[p.last*k:])
		addNarrow(&p)
	}
}

// DirectSpreadKernel returns [SpreadKernel] as a [DirectKernel], for rows of k values, or nil if there is none.
func DirectSpreadKernel[T elem.Value, I elem.Index](k int) DirectKernel[T, I] {
	if DirectRowsKernel[T, I](k) == nil || k*int(unsafe.Sizeof(T(0))) > 32 {
		return nil
	}
	return func(y, x, values []T, cols []I, stride int, segments []Segment, k int) {
		if len(segments) > 0 {
			p := newNarrowPass(y, x, values, cols, stride, segments, k)
			spreadNarrow(&p)
		}
	}
}

func newNarrowPass[T elem.Value, I elem.Index](y, x, values []T, cols []I, stride int, segments []Segment, k int) narrowPass {
	size := int(unsafe.Sizeof(x[0]))
	return narrowPass{
		y: unsafe.Pointer(&y[0]), x: unsafe.Pointer(&x[0]), values: unsafe.Pointer(&values[0]), cols: unsafe.Pointer(&cols[0]),
		segments: &segments[0], count: len(segments),
		last: len(x)/k - 1, pitch: k * size, stride: 4 * stride, size: size,
	}
}

// A narrowPass is the arguments of the assembly. Its sizes are in bytes.
type narrowPass struct {
	y, x, values, cols unsafe.Pointer
	segments           *Segment
	count              int
	last               int        // the last row of x
	pitch              int        // of a row
	stride             int        // from one column index to the next
	size               int        // of a value
	lastRow            [4]float64 // a copy of x's last row, padded so that a whole vector can be read
}

//go:noescape
func addNarrow(p *narrowPass)

//go:noescape
func spreadNarrow(p *narrowPass)
