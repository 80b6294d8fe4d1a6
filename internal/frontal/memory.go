package frontal

import (
	"context"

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

// MakeTouched is [scratch.Make] and [parallel.Prefault], for an array that will be filled at once.
func MakeTouched[E any](mem *scratch.Arena, n int) []E {
	s := scratch.Make[E](mem, n)
	_ = parallel.Prefault(context.Background(), s) // this is too short to need cancelling, and cannot fail
	return s
}
