package scratch

import (
	"syscall"
	"unsafe"
)

// AdviseHuge asks the system to back b with huge pages wherever whole ones fit, which
// makes the first write to a large buffer several times faster.
func AdviseHuge(b []byte) {
	if len(b) < hugePage {
		return
	}
	skip := int(-uintptr(unsafe.Pointer(unsafe.SliceData(b))) % hugePage)
	if n := (len(b) - skip) / hugePage * hugePage; n > 0 {
		_ = syscall.Madvise(b[skip:skip+n], syscall.MADV_HUGEPAGE) // only a hint
	}
}
