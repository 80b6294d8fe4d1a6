package graph

import "unsafe"

// prefetchArcs starts to load the first arcs of each node, which have the given
// size in bytes, and does not wait for them. Go has no way to say this.
//
//go:noescape
func prefetchArcs(nodes []int32, first *int32, arcs unsafe.Pointer, size int)
