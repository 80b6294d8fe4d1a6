package prefetch

import "unsafe"

// lines is in assembly because Go has no other way to this instruction.
//
//go:noescape
func lines(p unsafe.Pointer, n int)
