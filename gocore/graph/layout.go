package graph

import (
	"fmt"
	"iter"

	"gophax/gocore/graph/internal/search"
	"gophax/gocore/graph/internal/storage"
	"gophax/internal/check"
	"gophax/internal/scratch"
)

// A layout has the sizes that all the problems of a batch share. The caller's places are the nodes of a
// graph or the cells of a grid. The nodes of a search also include a grid's border.
type layout struct {
	search.Size
	shape    []int              // of the places: one axis for a graph, and two or three for a grid
	grid     storage.PaddedGrid // unused for a graph
	weights  int                // the number of weights or costs in one problem
	stacks   []operand          // the domain's arguments, for newPlan to check
	ownEdges bool               // each problem has its own list of edges
}

func (l layout) places() int { return check.Product(l.shape...) }

// describe names the place of a node, for an error message.
func (l layout) describe(node int32) string {
	if len(l.shape) == 1 {
		return fmt.Sprint("node ", node)
	}
	return "cell " + l.grid.Format(int(node))
}

// everyPlace returns the nodes of all the places, in order.
func (l layout) everyPlace(mem *scratch.Arena) []storage.NodeRange {
	if len(l.shape) == 1 {
		return []storage.NodeRange{{End: int32(l.Nodes)}}
	}
	rows := scratch.Make[storage.NodeRange](mem, l.grid.Layers*l.grid.Rows)
	for i := range rows {
		first := l.grid.RowStart(i)
		rows[i] = storage.NodeRange{First: int32(first), End: int32(first + l.grid.Cols), Column: i * l.grid.Cols}
	}
	return rows
}

// columns yields each column of the result that the ranges cover, and its node.
func columns[R ~[]storage.NodeRange](ranges R) iter.Seq2[int, int32] {
	return func(yield func(int, int32) bool) {
		for _, r := range ranges {
			for node := r.First; node < r.End; node++ {
				if !yield(r.Column+int(node-r.First), node) {
					return
				}
			}
		}
	}
}

// markedNodes returns the nodes of the places that a mask marks.
func markedNodes(mem *scratch.Arena, places []storage.NodeRange, mask []bool) []int32 {
	nodes := scratch.Make[int32](mem, len(mask))[:0]
	for i, node := range columns(places) {
		if mask[i] {
			nodes = append(nodes, node)
		}
	}
	return nodes
}

// nodesOf checks a list of places, and returns their nodes. The role, such as "source", is for errors.
func nodesOf[I Index](mem *scratch.Arena, l layout, places []I, role string) ([]int32, error) {
	axes := len(l.shape)
	nodes := scratch.Make[int32](mem, len(places)/axes)
	for i := range nodes {
		if axes == 1 {
			node := places[i]
			if uint(node) >= uint(l.Nodes) {
				return nil, check.OutOfRange("%s %d is node %d, which is out of range for %d nodes", role, i, node, l.Nodes)
			}
			nodes[i] = int32(node)
			continue
		}
		var at [3]int
		for axis, size := range l.shape {
			x := int(places[axes*i+axis])
			if at[3-axes+axis] = x; uint(x) >= uint(size) {
				return nil, check.OutOfRange("%s %d is cell (%s), which is out of range for %s cells",
					role, i, storage.Join(places[axes*i:][:axes], ", "), storage.Join(l.shape, " by "))
			}
		}
		nodes[i] = l.grid.Node(at)
	}
	return nodes, nil
}
