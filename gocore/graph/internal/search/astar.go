package search

import (
	"math"
	"slices"

	"gophax/gocore/graph/internal/storage"
)

// A Heuristic directs a search at one target, as in A* (Hart, Nilsson and Raphael, 1968). It changes
// only the order of the scans, so the distances keep their bits.
type Heuristic interface {
	// Estimate sets the priority of each of the nodes to its distance plus a lower bound on the rest of
	// the way to the target. It returns the least of those priorities.
	Estimate(priority, dist []float64, nodes []int32, target int32) float64
}

// straightLine bounds the rest of the way by the straight-line distance times a grid's least cost.
type straightLine struct {
	storage.PaddedGrid
	spacing [3]float64 // scaled to at most 1
	rate    float64    // the least cost of a unit of length at that scale
}

// StraightLine returns the heuristic of a grid, or nil where that would cost more than it saves.
func StraightLine(m storage.Metric) Heuristic {
	cheapest, coarsest := m.Least*slices.Min(m.Spacing), slices.Max(m.Spacing)
	// Outside this range the estimates would round too coarsely, or overflow. And if the cheapest step
	// costs far less than a typical one, they would be too low to guide the search.
	if cheapest < 1e-290 || cheapest > 1e290 || cheapest < m.Median*coarsest/8 {
		return nil
	}
	// The factor below 1 keeps rounding from making a priority fall along an arc.
	h := &straightLine{PaddedGrid: m.PaddedGrid, rate: 0.999 * m.Least * coarsest}
	for axis, size := range m.Spacing {
		h.spacing[3-len(m.Spacing)+axis] = size / coarsest
	}
	return h
}

func (h *straightLine) Estimate(priority, dist []float64, nodes []int32, target int32) float64 {
	layerStride, rowStride, least := uint32(h.LayerStride()), uint32(h.RowStride()), inf
	position := func(node uint32) (z, y, x float64) {
		if h.BorderLayers > 0 {
			z, node = float64(node/layerStride), node%layerStride
		}
		return z, float64(node / rowStride), float64(node % rowStride)
	}
	z0, y0, x0 := position(uint32(target))
	for _, node := range nodes {
		z, y, x := position(uint32(node))
		z, y, x = (z-z0)*h.spacing[0], (y-y0)*h.spacing[1], (x-x0)*h.spacing[2]
		estimate := dist[node] + h.rate*math.Sqrt(z*z+y*y+x*x)
		if priority[node] = estimate; estimate < least {
			least = estimate
		}
	}
	return least
}
