//go:build !amd64

package graph

import "unsafe"

// prefetchArcs is only a hint, and is given on amd64 alone.
func prefetchArcs([]int32, *int32, unsafe.Pointer, int) {}
