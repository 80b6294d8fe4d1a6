package vec

import "unsafe"

// A Spare has room for the widest vector.
type Spare [8]uint64

// Readable returns a slice with the contents of s from which part of a vector can be loaded safely.
// Package simd compiles such a load to a whole load and a mask, which faults if s ends just before
// an unmapped page. If that could happen, the result is a copy in spare.
func Readable[T any](s []T, spare *Spare) []T {
	const page, widest = 4096, unsafe.Sizeof(*spare)
	if uintptr(cap(s))*unsafe.Sizeof(s[0]) >= widest || uintptr(unsafe.Pointer(unsafe.SliceData(s)))%page <= page-widest {
		return s
	}
	copied := unsafe.Slice((*T)(unsafe.Pointer(spare)), len(s))
	//lint:ignore S1001 copy would be a call, which spills every vector register
	for i, x := range s {
		copied[i] = x
	}
	return copied
}
