package frontal

import (
	"math"

	"gophax/internal/check"
	"gophax/internal/machine"
	"gophax/internal/scratch"
)

// memoryLimit is a variable so that tests can lower it.
var memoryLimit = machine.Memory

// MustFit refuses, with [scratch.ErrMemory], what needs more bytes than there are.
func MustFit(what string, bytes float64) error {
	if bytes <= 0.8*memoryLimit() {
		return nil
	}
	return check.Errorf(scratch.ErrMemory, "%s would take %.1f GB, but there are %.1f GB of memory in all. "+
		"Use an iterative solver, or a coarser problem", what, bytes/1e9, memoryLimit()/1e9)
}

// bytes is the size of one matrix's factors.
func (a *Analysis) bytes() float64 { return float64(a.stored) * float64(a.sides()*a.numberBytes()) }

// mustFit checks the room for so many factorisations at once, each with its widest front and what
// the children of that pass on.
func (a *Analysis) mustFit(count int) error {
	return MustFit("the factors", float64(count)*(a.bytes()+2*math.Pow(float64(a.widest), 2)*float64(a.numberBytes())))
}
