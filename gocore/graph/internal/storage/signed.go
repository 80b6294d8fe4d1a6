package storage

import (
	"gophax/internal/digraph"
	"gophax/internal/scratch"
)

// A SignedGraph is a graph with negative arcs, as Bellman–Ford needs it.
type SignedGraph struct {
	First []int32 // node u's arcs are those from First[u] up to First[u+1]
	Arcs  []OutArc[float64]
	// Rounding is the relative error that a weight is assumed to carry.
	Rounding float64
	// Component numbers the strongly connected components so that no arc leads to a lower one. The
	// numbers are floats because they serve as priorities in the search's queue.
	Component []float64
}

func newSignedGraph[T Float](mem *scratch.Arena, first []int32, arcs []OutArc[T]) *SignedGraph {
	g := &SignedGraph{first, scratch.Make[OutArc[float64]](mem, len(arcs)), Tolerance, scratch.Make[float64](mem, len(first)-1)}
	if _, single := any(T(0)).(float32); single {
		g.Rounding = 0x1p-23
	}
	var temporary scratch.Arena
	defer temporary.Reset()
	// An arc of infinite weight is absent. Here it becomes a self-loop, which joins no components.
	present := digraph.Graph{First: first, Head: scratch.Make[int32](&temporary, len(arcs))}
	for u := range g.Component {
		for i := first[u]; i < first[u+1]; i++ {
			a := OutArc[float64]{arcs[i].Head, float64(arcs[i].Weight)}
			if g.Arcs[i], present.Head[i] = a, a.Head; a.Weight == inf {
				present.Head[i] = int32(u)
			}
		}
	}
	for u, component := range present.Components(&temporary) {
		g.Component[u] = float64(component)
	}
	return g
}
