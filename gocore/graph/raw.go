package graph

import "unsafe"

// A raw is a slice without bounds checks, for the few loops where they would be a
// third of the work. It is indexed only by node and arc numbers that this package
// has checked, and holds in its own memory.
type raw[E any] struct{ first *E }

func rawOf[E any](s []E) raw[E] { return raw[E]{unsafe.SliceData(s)} }

func (r raw[E]) at(i int) *E {
	return (*E)(unsafe.Add(unsafe.Pointer(r.first), i*int(unsafe.Sizeof(*r.first))))
}
