package frontal

import (
	"gophax/internal/check"
	"gophax/internal/machine"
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
