//go:build go1.27 && goexperiment.simd

package packed

import "unsafe"

// A shuffler transposes between one run of size numbers for each lane, stride numbers
// apart, and size consecutive vectors. Both functions need size >= block, unless there
// is room for block vectors, and for block numbers in the last run. Scatter then writes
// past the end of each run before it writes the next.
type shuffler[T float32 | float64] struct {
	block           int
	gather, scatter func(vectors, runs *T, size, stride int)
}

// maxBlock is the largest block of any shuffler.
const maxBlock = 8

// plainShuffler moves one number at a time.
func plainShuffler[T float32 | float64](lanes int) shuffler[T] {
	return shuffler[T]{
		block: 1,
		gather: func(vectors, runs *T, size, stride int) {
			for lane := range lanes {
				for i, x := range unsafe.Slice(offset(runs, lane*stride), size) {
					*offset(vectors, i*lanes+lane) = x
				}
			}
		},
		scatter: func(vectors, runs *T, size, stride int) {
			for lane := range lanes {
				run := unsafe.Slice(offset(runs, lane*stride), size)
				for i := range run {
					run[i] = *offset(vectors, i*lanes+lane)
				}
			}
		},
	}
}

// offset returns the address i numbers past p.
func offset[T float32 | float64](p *T, i int) *T {
	return (*T)(unsafe.Add(unsafe.Pointer(p), i*int(unsafe.Sizeof(*p))))
}
