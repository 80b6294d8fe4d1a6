//go:build go1.27 && goexperiment.simd

package spmm

import (
	"unsafe"

	"gophax/gocore/sparse/internal/elem"
	"gophax/internal/vec"
)

// DirectRowsKernel returns addScaledRows as a [DirectKernel], for rows of k values, or nil if there is none.
func DirectRowsKernel[T elem.Value, I elem.Index](k int) DirectKernel[T, I] {
	switch width := k * int(unsafe.Sizeof(T(0))); {
	case !vec.AVX2() || !elem.Is32Bit([]I{}) || !isFloat[T]() || k < 2:
	case width <= 32:
		return addNarrowRows[T, I]
	case width <= 64 || vec.AVX512():
		return addWideRows[T, I]
	}
	return nil
}

// addWideRows is the DirectKernel for rows of more than 32 bytes. It sums a segment in registers: in two
// vectors of 32 bytes, or in up to four of 64 at a time. A row's last vector may overlap the one before, since a
// mask would be slower.
func addWideRows[T elem.Value, I elem.Index](y, x, values []T, cols []I, stride int, segments []Segment, k int) {
	if len(segments) == 0 {
		return
	}
	size := int(unsafe.Sizeof(x[0]))
	p := widePass{
		values: unsafe.Pointer(&values[0]), cols: unsafe.Pointer(&cols[0]), segments: &segments[0],
		rows: len(x) / k, pitch: k * size, stride: 4 * stride, size: size, step: 32,
	}
	if p.pitch >= 64 && vec.AVX512() {
		p.step = 64
	}
	if (int(segments[len(segments)-1].Hi)+Ahead)*stride < len(cols) {
		p.ahead = Ahead * p.stride
	}
	for at, width := 0, 0; at < p.pitch; at += width {
		if width = p.pitch - at; width > 256 {
			width = min(256, width-64)
		}
		p.y, p.x = unsafe.Pointer(&y[at/size]), unsafe.Pointer(&x[at/size])
		p.count, p.last = len(segments), width-p.step
		addWide(&p)
	}
}

// A widePass is the arguments of the assembly, for one range of dense columns. Its sizes are in bytes.
type widePass struct {
	y, x, values, cols unsafe.Pointer
	segments           *Segment
	count              int // of segments, which the assembly counts down
	rows               int // of x
	pitch              int // from one row to the next
	last               int // where a row's last vector begins
	stride             int // from one column index to the next
	ahead              int // from a column index to the one whose row is prefetched
	size, step         int // of a value, and of a vector
}

//go:noescape
func addWide(p *widePass)
