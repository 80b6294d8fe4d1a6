package alloctest

import (
	"os"
	"syscall"
	"testing"
	"unsafe"
)

// AtEdge returns a copy of values that is followed by a protected page, so that reading past its
// end faults. The values must fit in a page.
func AtEdge[T any](t *testing.T, values []T) []T {
	page := os.Getpagesize()
	memory, err := syscall.Mmap(-1, 0, 2*page, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_PRIVATE|syscall.MAP_ANON)
	if err == nil {
		t.Cleanup(func() { _ = syscall.Munmap(memory) })
		err = syscall.Mprotect(memory[page:], syscall.PROT_NONE)
	}
	if err != nil {
		t.Fatal(err)
	}
	start := &memory[page-len(values)*int(unsafe.Sizeof(values[0]))]
	return append(unsafe.Slice((*T)(unsafe.Pointer(start)), len(values))[:0], values...)
}
