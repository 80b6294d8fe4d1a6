// Package shuffle transposes matrices into the lanes of vectors, and back.
package shuffle

import "unsafe"

// A Shuffler moves numbers between consecutive vectors and runs, one run for each lane. Gather puts
// number i of each run, for i < size, into that lane of vector i, and Scatter does the reverse. The
// runs start stride numbers apart. If size < Block, both functions overrun: there must be room for
// Block vectors, and for Block numbers in the last run. Scatter writes the runs in order, so a run
// overwrites what the one before spilled into it.
type Shuffler[T float32 | float64] struct {
	Block           int // how many numbers of each run are moved at once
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
