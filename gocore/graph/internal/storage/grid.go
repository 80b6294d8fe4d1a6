package storage

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"gophax/internal/scratch"
)

// A PaddedGrid numbers as nodes the cells of a grid and those of a border around it. The border is
// made of barriers, so no step needs a bounds check. A grid with two axes has one layer, and no border
// above or below it.
type PaddedGrid struct {
	Layers, Rows, Cols int
	Border             int // its width beside the rows and columns
	BorderLayers       int // 1 if there are three axes, and else 0
}

func (p PaddedGrid) RowStride() int   { return p.Cols + 2*p.Border }
func (p PaddedGrid) LayerStride() int { return (p.Rows + 2*p.Border) * p.RowStride() }
func (p PaddedGrid) Nodes() int       { return (p.Layers + 2*p.BorderLayers) * p.LayerStride() }

// Bandwidth is the node number of the first cell. That cell is one border's width from node 0 along
// every axis, and no step goes further along any axis, so no step changes a node's number by more.
func (p PaddedGrid) Bandwidth() int { return int(p.Node([3]int{})) }

func (p PaddedGrid) Signed() *SignedGraph { return nil }

// offset returns what a step adds to a node's number.
func (p PaddedGrid) offset(step [3]int) int32 {
	return int32(step[0]*p.LayerStride() + step[1]*p.RowStride() + step[2])
}

// Node returns the node of the cell at a layer, row and column.
func (p PaddedGrid) Node(at [3]int) int32 {
	return p.offset([3]int{at[0] + p.BorderLayers, at[1] + p.Border, at[2] + p.Border})
}

// Coordinates is the inverse of Node.
func (p PaddedGrid) Coordinates(node int32) [3]int {
	layer, rest := int(node)/p.LayerStride(), int(node)%p.LayerStride()
	return [3]int{layer - p.BorderLayers, rest/p.RowStride() - p.Border, rest%p.RowStride() - p.Border}
}

// RowStart returns the first node of row i, where the rows are counted through all the layers.
func (p PaddedGrid) RowStart(i int) int { return int(p.Node([3]int{i / p.Rows, i % p.Rows, 0})) }

// cellOf returns the position of a node's cell in the caller's array, which has no border.
func cellOf[N int32](p *PaddedGrid, node N) int {
	row := int(uint32(node) / uint32(p.Cols+2*p.Border))
	col := int(node) - row*(p.Cols+2*p.Border) - p.Border
	if p.BorderLayers > 0 {
		row -= p.Rows + 2*p.Border*int(uint32(row)/uint32(p.Rows+2*p.Border))
	}
	return (row-p.Border)*p.Cols + col
}

// Format writes the coordinates of a node's cell for an error message.
func (p PaddedGrid) Format(node int) string {
	at := p.Coordinates(int32(node))
	return "(" + Join(at[1-p.BorderLayers:], ", ") + ")"
}

// Join writes numbers with a separator between them.
func Join[E any](numbers []E, separator string) string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprint(numbers), "[]"), " ", separator)
}

// inChunks calls find on consecutive short ranges of nodes, from the first cell to the last, and lets
// it append to arcs. The nodes of the border that lie between are never reached, so they add nothing.
func (p PaddedGrid) inChunks(arcs []Arc, find func(arcs []Arc, start, count int) []Arc) []Arc {
	const chunk = 512
	first := int(p.Node([3]int{}))
	for u, end := first, p.Nodes()-first; u < end; u += chunk {
		arcs = find(arcs, u, min(chunk, end-u))
	}
	return arcs
}

// allArcs lists those steps of the [Stencil] with so many neighbours that join two cells, and their lengths.
func (p PaddedGrid) allArcs(mem *scratch.Arena, neighbors int, length func(tail int32, step int) float64) ([]Arc, []float64) {
	stencil, _ := Stencil(neighbors)
	most := p.Layers * p.Rows * p.Cols * neighbors
	arcs, lengths := scratch.Make[Arc](mem, most)[:0], scratch.Make[float64](mem, most)[:0]
	for i := range p.Layers * p.Rows {
		for k, step := range stencil {
			if uint(i/p.Rows+step[0]) >= uint(p.Layers) || uint(i%p.Rows+step[1]) >= uint(p.Rows) {
				continue
			}
			start, offset := p.RowStart(i), p.offset(step)
			for u := int32(start + max(-step[2], 0)); int(u) < start+p.Cols-max(step[2], 0); u++ {
				arcs, lengths = append(arcs, Arc{u, u + offset, int32(k)}), append(lengths, length(u, k))
			}
		}
	}
	return arcs, lengths
}

// A Grid has the extra methods of a [Graph] that lies on a [PaddedGrid]. Callers get it from a Graph by
// a type assertion.
type Grid interface {
	// TightInto appends the tight arcs that enter a node which the search reached.
	TightInto(mem *scratch.Arena, arcs []Arc, dist []float64, node int32) []Arc
	Metric() Metric
}

// A Metric relates the costs of a [Grid] to straight-line distances.
type Metric struct {
	PaddedGrid
	Spacing []float64 // between cells, along each axis
	// Least and Median are costs per unit of length. Median is that of a sample of the positive and
	// finite costs, or +Inf if the sample is empty.
	Least, Median float64
}

// metricOf returns a grid's Metric. cost has len(lengths) entries per node, and the kth is for a step of lengths[k].
func metricOf[T Float](p PaddedGrid, spacing []float64, cost []T, lengths []float64) Metric {
	m := Metric{p, spacing, inf, inf}
	for k, length := range lengths {
		m.Least = min(m.Least, float64(stridedMin(cost[k:], len(lengths)))/length)
	}
	var buffer [sampleSize]float64
	sample := sampleLengths(buffer[:0], len(cost), func(i int) float64 { return float64(cost[i]) / lengths[i%len(lengths)] })
	if len(sample) > 0 {
		m.Median = sample[len(sample)/2]
	}
	return m
}

func stridedMin[T Float](cost []T, stride int) T {
	least := T(inf)
	for i := 0; i < len(cost); i += stride {
		if cost[i] < least {
			least = cost[i]
		}
	}
	return least
}

// Stencil returns the steps from a cell to its neighbours, and the number of axes of a grid with that
// many neighbours. The steps are along layers, rows and columns. They come shortest first, and
// otherwise in lexical order. If no grid has that many neighbours, there are no steps and no axes.
func Stencil(neighbors int) (steps [][3]int, axes int) {
	switch neighbors {
	case 4, 8, 16:
		return allSteps[2][:neighbors], 2
	case 6, 18, 26:
		return allSteps[3][:neighbors], 3
	}
	return nil, 0
}

func squaredLength(step [3]int) int { return step[0]*step[0] + step[1]*step[1] + step[2]*step[2] }

// knightStep is the squared length of a knight's step.
const knightStep = 5

// allSteps holds the largest stencil for each number of axes.
var allSteps = func() (steps [4][][3]int) {
	for i := range 3 * 5 * 5 {
		step := [3]int{i/25 - 1, i/5%5 - 2, i%5 - 2}
		n := squaredLength(step)
		if 0 < n && n <= 3 {
			steps[3] = append(steps[3], step)
		}
		if step[0] == 0 && (n == 1 || n == 2 || n == knightStep) {
			steps[2] = append(steps[2], step)
		}
	}
	for _, s := range steps {
		slices.SortStableFunc(s, func(a, b [3]int) int { return cmp.Compare(squaredLength(a), squaredLength(b)) })
	}
	return steps
}()
