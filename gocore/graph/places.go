package graph

import (
	"fmt"
	"iter"
	"strings"

	"gophax/internal/check"
	"gophax/internal/scratch"
)

// places counts the nodes of a graph, or the cells of a raster.
func (l layout) places() int { return check.Product(l.shape...) }

// describe names the place of a node, for an error.
func (l layout) describe(node int32) string {
	if len(l.shape) == 1 {
		return fmt.Sprint("node ", node)
	}
	return "cell " + l.frame.name(int(node))
}

// A frame numbers the cells of a raster, and those of a border around it, as nodes.
// A flat raster is one layer, with no border above or below.
type frame struct {
	layers, rows, cols int
	border, lid        int // the border's width, and its thickness in layers
}

func (f frame) rowStride() int   { return f.cols + 2*f.border }
func (f frame) layerStride() int { return (f.rows + 2*f.border) * f.rowStride() }
func (f frame) nodes() int       { return (f.layers + 2*f.lid) * f.layerStride() }

// reach bounds what a step adds to a node's number, or takes from it.
func (f frame) reach() int { return int(f.offset([3]int{f.lid, f.border, f.border})) }

// offset is what a step adds to a node's number.
func (f frame) offset(by [3]int) int32 {
	return int32(by[0]*f.layerStride() + by[1]*f.rowStride() + by[2])
}

func (f frame) node(at [3]int) int32 {
	return f.offset([3]int{at[0] + f.lid, at[1] + f.border, at[2] + f.border})
}

// line returns the coordinates at which row i begins, counting rows through all layers.
func (f frame) line(i int) [3]int { return [3]int{i / f.rows, i % f.rows, 0} }

// coordinates is the inverse of node.
func (f frame) coordinates(node int32) [3]int {
	layer, rest := int(node)/f.layerStride(), int(node)%f.layerStride()
	return [3]int{layer - f.lid, rest/f.rowStride() - f.border, rest%f.rowStride() - f.border}
}

// cell is the position of a node in the raster without its border.
func (f *frame) cell(node int32) int {
	line := int(uint32(node) / uint32(f.cols+2*f.border))
	col := int(node) - line*(f.cols+2*f.border) - f.border
	if f.lid > 0 {
		line -= f.rows + 2*f.border*int(uint32(line)/uint32(f.rows+2*f.border))
	}
	return (line-f.border)*f.cols + col
}

// A run is the nodes from first up to end, which a result holds from a column on.
type run struct {
	first, end int32
	column     int
}

func (r run) size() int { return int(r.end - r.first) }

// everyPlace returns the nodes of all the places, in order.
func (l layout) everyPlace(mem *scratch.Arena) []run {
	if len(l.shape) == 1 {
		return []run{{0, int32(l.nodes), 0}}
	}
	f := l.frame
	lines := scratch.Make[run](mem, f.layers*f.rows)
	for i := range lines {
		first := f.node(f.line(i))
		lines[i] = run{first, first + int32(f.cols), i * f.cols}
	}
	return lines
}

// runsOf returns a run for each node.
func runsOf(mem *scratch.Arena, nodes []int32) []run {
	runs := scratch.Make[run](mem, len(nodes))
	for i, node := range nodes {
		runs[i] = run{node, node + 1, i}
	}
	return runs
}

// columns yields the number and the node of each column.
func columns(runs []run) iter.Seq2[int, int32] {
	return func(yield func(int, int32) bool) {
		for _, r := range runs {
			for node := r.first; node < r.end; node++ {
				if !yield(r.column+int(node-r.first), node) {
					return
				}
			}
		}
	}
}

// marked returns the nodes of the places that a mask marks.
func marked(mem *scratch.Arena, places []run, mask []bool) []int32 {
	nodes := scratch.Make[int32](mem, len(mask))[:0]
	for i, node := range columns(places) {
		if mask[i] {
			nodes = append(nodes, node)
		}
	}
	return nodes
}

// locate checks a list of places, and returns their nodes.
func locate[I Index](mem *scratch.Arena, l layout, places []I, role string) ([]int32, error) {
	rank := len(l.shape)
	nodes := scratch.Make[int32](mem, len(places)/rank)
	for i := range nodes {
		if rank == 1 {
			node := places[i]
			if uint(node) >= uint(l.nodes) {
				return nil, check.OutOfRange("%s %d is node %d, which is out of range for %d nodes", role, i, node, l.nodes)
			}
			nodes[i] = int32(node)
			continue
		}
		var at [3]int
		for axis, size := range l.shape {
			x := int(places[rank*i+axis])
			if at[3-rank+axis] = x; uint(x) >= uint(size) {
				return nil, check.OutOfRange("%s %d is cell (%s), which is out of range for %s cells",
					role, i, joined(places[rank*i:][:rank], ", "), joined(l.shape, " by "))
			}
		}
		nodes[i] = l.frame.node(at)
	}
	return nodes, nil
}

func joined[E any](numbers []E, separator string) string {
	words := make([]string, len(numbers))
	for i, x := range numbers {
		words[i] = fmt.Sprint(x)
	}
	return strings.Join(words, separator)
}
