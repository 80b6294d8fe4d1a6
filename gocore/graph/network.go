package graph

import (
	"math"

	"gophax/internal/scratch"
)

type arc[T Float] struct {
	head   int32
	weight T
}

// A network is the space of one [Graph].
type network[T Float] struct {
	adjacency
	arcs     []arc[T]
	bucket   float64
	negative *signedArcs
}

func (g *network[T]) degree(u int32) int  { return int(g.first[u+1] - g.first[u]) }
func (g *network[T]) width() float64      { return g.bucket }
func (g *network[T]) signed() *signedArcs { return g.negative }

func (g *network[T]) relax(mem *scratch.Arena, lowered []label, dist []float64, labels []label) []label {
	out, n := lowered[:cap(lowered)], 0
	for _, l := range labels {
		arcs := g.arcs[g.first[l.node]:g.first[l.node+1]]
		if len(arcs) > len(out)-n {
			out = scratch.Grow(mem, out[:n], len(arcs))
			out = out[:cap(out)]
		}
		for _, a := range arcs {
			n += lower(&dist[a.head], &out[n], l.dist+float64(a.weight), a.head)
		}
	}
	return out[:n]
}

// lower offers a node the distance d, writes the label whether or not it is
// taken, and returns 1 if it is. Floats that are not negative order as their bits do.
func lower(dist *float64, out *label, d float64, node int32) int {
	offered, old := math.Float64bits(d), math.Float64bits(*dist)
	*out = label{d, node}
	*dist = math.Float64frombits(min(offered, old))
	return oneIf(offered < old)
}

func (g *network[T]) tight(mem *scratch.Arena, steps []step, dist []float64, nodes []int32) []step {
	out, n := steps[:cap(steps)], len(steps)
	for _, u := range nodes {
		lo, hi := g.first[u], g.first[u+1]
		if int(hi-lo) > len(out)-n {
			out = scratch.Grow(mem, out[:n], int(hi-lo))
			out = out[:cap(out)]
		}
		d, origin := dist[u], g.origin[lo:hi]
		for i, a := range g.arcs[lo:hi] {
			out[n] = step{u, a.head, int32(origin[i] / 2)}
			n += oneIf(isTight(d, float64(a.weight), dist[a.head]))
		}
	}
	return out[:n]
}

func (g *network[T]) gather(change []float64, steps []step, tangent []T) {
	for i, s := range steps {
		change[i] = float64(tangent[s.edge])
	}
}

func (g *network[T]) scatter(grad []float64, flows []flow) {
	for _, f := range flows {
		grad[f.edge] += f.amount
	}
}
