package graph

import (
	"gophax/gocore"
	"gophax/internal/scratch"
)

// places counts the nodes of a graph, or the cells of a raster.
func (l layout) places() int {
	if len(l.shape) == 1 {
		return l.shape[0]
	}
	return l.shape[0] * l.shape[1]
}

// everyPlace returns the node of each place, in order.
func (l layout) everyPlace(mem *scratch.Arena) []int32 {
	nodes := scratch.Make[int32](mem, l.places())
	width := l.shape[len(l.shape)-1]
	for start := 0; start < len(nodes); start += width {
		var first int32
		if len(l.shape) == 2 {
			first = cellNode(start/width, 0, width)
		}
		for i := range nodes[start:][:width] {
			nodes[start+i] = first + int32(i)
		}
	}
	return nodes
}

// locate checks a list of places, and returns their nodes.
func locate[I Index](mem *scratch.Arena, shape []int, places []I, role string) ([]int32, error) {
	nodes := scratch.Make[int32](mem, len(places)/len(shape))
	for i := range nodes {
		if len(shape) == 1 {
			if uint(places[i]) >= uint(shape[0]) {
				return nil, gocore.Errorf(gocore.ErrRange, "%s %d is node %d, which is out of range for %d nodes",
					role, i, places[i], shape[0])
			}
			nodes[i] = int32(places[i])
			continue
		}
		row, col := int(places[2*i]), int(places[2*i+1])
		if uint(row) >= uint(shape[0]) || uint(col) >= uint(shape[1]) {
			return nil, gocore.Errorf(gocore.ErrRange, "%s %d is cell (%d, %d), which is out of range for %d by %d cells",
				role, i, row, col, shape[0], shape[1])
		}
		nodes[i] = cellNode(row, col, shape[1])
	}
	return nodes, nil
}
