package frontal

import (
	"context"
	"unsafe"

	"gophax/internal/check"
	"gophax/internal/machine"
	"gophax/internal/parallel"
	"gophax/internal/scratch"
)

// MemoryLimit returns the bytes that the process may use. It is a variable so that tests can lower it.
var MemoryLimit = machine.Memory

// MustFit returns an error of the kind [scratch.ErrMemory] if something needs more than 80% of the memory.
func MustFit(what string, bytes float64) error {
	if bytes <= 0.8*MemoryLimit() {
		return nil
	}
	return check.Errorf(scratch.ErrMemory, "%s would take %.1f GB, but there are %.1f GB of memory in all. "+
		"Use an iterative solver, or a coarser problem", what, bytes/1e9, MemoryLimit()/1e9)
}

// MakeTouched is [scratch.Make] for an array that will be filled at once. If it is long, the threads first share out
// its pages and touch them, since the page faults can take several times as long as the filling. The contents are
// still arbitrary.
func MakeTouched[E any](mem *scratch.Arena, n int) []E {
	var zero E
	s, perPage := scratch.Make[E](mem, n), 4096/int(unsafe.Sizeof(zero))
	if perHugePage := 512 * perPage; n > 2*perHugePage {
		// This is too short to need cancelling, and cannot fail.
		_ = parallel.For(context.Background(), n, perHugePage, func(lo, hi int) error {
			for ; lo < hi; lo += perPage {
				s[lo] = zero
			}
			return nil
		})
	}
	return s
}
