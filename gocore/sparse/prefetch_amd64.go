package sparse

import "unsafe"

// prefetchBytes is in assembly because Go has no other way to this instruction.
//
//go:noescape
func prefetchBytes(p unsafe.Pointer, n int)
