package prefetch

import (
	"unsafe"

	"gophax/internal/lanes"
)

//lint:ignore U1000 the assembly reads it
var hasAVX = lanes.Bits() > 128

// lines is in assembly because Go has no other way to this instruction.
//
//go:noescape
func lines(p unsafe.Pointer, n int)
