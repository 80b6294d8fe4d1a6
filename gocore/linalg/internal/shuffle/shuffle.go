// Package shuffle transposes matrices into the lanes of vectors, and back.
package shuffle

import "unsafe"

// A Shuffler transposes between one run of size numbers for each lane, stride numbers
// apart, and size consecutive vectors. Both functions need size >= Block, unless there
// is room for Block vectors, and for Block numbers in the last run. Scatter then writes
// past the end of each run before it writes the next.
type Shuffler[T float32 | float64] struct {
	Block           int
	Gather, Scatter func(vectors, runs *T, size, stride int)
}

// MaxBlock is the largest block of any Shuffler.
const MaxBlock = 8

// elementwise moves one number at a time.
func elementwise[T float32 | float64](lanes int) Shuffler[T] {
	return Shuffler[T]{
		Block: 1,
		Gather: func(vectors, runs *T, size, stride int) {
			for lane := range lanes {
				for i, x := range unsafe.Slice(offset(runs, lane*stride), size) {
					*offset(vectors, i*lanes+lane) = x
				}
			}
		},
		Scatter: func(vectors, runs *T, size, stride int) {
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
