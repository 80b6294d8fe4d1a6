package prefetch

import (
	"unsafe"

	"gophax/internal/vec"
)

//lint:ignore U1000 the assembly reads it
var hasAVX = vec.AVX2()

// lines prefetches the n bytes at p. It is in assembly because Go has no prefetch intrinsic.
//
//go:noescape
func lines(p unsafe.Pointer, n int)

// groups does the work of [Groups], on elements of size bytes.
//
//go:noescape
func groups(which []int32, first *int32, s unsafe.Pointer, size int)
