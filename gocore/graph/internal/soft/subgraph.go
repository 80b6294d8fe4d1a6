package soft

import (
	"context"
	"math"

	"gophax/gocore/graph/internal/markov"
	"gophax/gocore/graph/internal/search"
	"gophax/gocore/graph/internal/storage"
	"gophax/internal/digraph"
	"gophax/internal/scratch"
	"gophax/internal/vec"
)

// Distances holds the soft distances from one source. It keeps only the nodes and arcs that lie on a walk
// to a target, and gives those nodes numbers of its own. The source is number 0.
type Distances struct {
	Dist  []float64
	Arcs  []storage.Arc // in the order of their heads
	Chain *markov.Chain

	mem         *scratch.Arena
	temperature float64
	tolerance   float64 // the relative error wanted

	shortest []float64 // the shortest distance of each node of the whole graph
	numbers  []int32   // by node of the whole graph: its number here; set only where shortest is finite

	first       []int32             // the arcs into v are those from first[v] up to first[v+1]
	transitions []markov.Transition // by arc
	slack, prob []float64           // by arc
	sums        []float64           // scratch, by node
}

// Solve finds the soft distances from a source to the targets, or to every node if targets is nil, with
// a relative error of about tolerance. The result is valid until s searches again.
func Solve[T storage.Float, I storage.Index](ctx context.Context, mem *scratch.Arena, s *search.Search, g *storage.EdgeList[T, I], source int32, targets []int32, temperature, tolerance float64) (_ *Distances, err error) {
	if signed := g.Signed(); signed != nil {
		err = s.BellmanFord(ctx, signed, []int32{source}, source) // no walk re-enters the source
	} else {
		err = s.Run(ctx, g, []int32{source}, search.Goal{Limit: math.Inf(1)})
	}
	if err != nil {
		return nil, err
	}
	d := &Distances{mem: mem, temperature: temperature, tolerance: tolerance, shortest: s.Dist, numbers: scratch.Make[int32](mem, s.Nodes)}
	extractSubgraph(d, g, s.Settled(), source, targets)
	return d, d.newton(ctx)
}

// Number returns the number that a node of the graph has here, or storage.None.
func (d *Distances) Number(node int32) int32 {
	if d.shortest[node] > math.MaxFloat64 {
		return storage.None
	}
	return d.numbers[node]
}

// extractSubgraph finds the nodes and arcs that lie on a walk to a target, among the nodes reached, and
// starts d at the shortest distances.
//
// It numbers the nodes by strongly connected component, and within one in the order of reached, which is
// roughly by distance. So most of the probability is on arcs to a higher number, and on an acyclic graph all of it is.
func extractSubgraph[T storage.Float, I storage.Index](d *Distances, g *storage.EdgeList[T, I], reached []int32, source int32, targets []int32) {
	arcs := 0
	for i, u := range reached {
		d.numbers[u] = int32(i)
		arcs += g.Degree(u)
	}
	// The subgraph has the arcs that a walk can take, and taken has their numbers in g. No walk re-enters the source.
	subgraph, taken := digraph.Graph{First: scratch.Zeros[int32](d.mem, len(reached)+1)}, scratch.Make[int32](d.mem, arcs)[:0]
	heads, shortest, numbers := scratch.Make[int32](d.mem, arcs)[:0], d.shortest, d.numbers
	for k, u := range reached {
		for i, end := g.First[u], g.First[u+1]; i < end; i++ {
			if a := g.Arcs[i]; float64(a.Weight) <= math.MaxFloat64 && a.Head != source && shortest[a.Head] <= math.MaxFloat64 {
				heads, taken = append(heads, numbers[a.Head]), append(taken, i)
			}
		}
		subgraph.First[k+1] = int32(len(heads))
	}
	subgraph.Head = heads
	n := d.renumber(subgraph, reached, source, targets)

	// Sort the arcs by their heads' new numbers, and drop those whose heads lead to no target.
	next := scratch.Zeros[int32](d.mem, n+2)
	for k, arc := range taken {
		heads[k] = numbers[g.Arcs[arc].Head]
		next[heads[k]+2] += int32(vec.OneIf(heads[k] != storage.None))
	}
	d.Arcs = scratch.Make[storage.Arc](d.mem, int(digraph.RunningSum(next)))
	d.first, d.slack = next[:n+1], scratch.Make[float64](d.mem, len(d.Arcs))
	for k, u := range reached {
		for i, tail := subgraph.First[k], numbers[u]; i < subgraph.First[k+1]; i++ {
			if head, arc := heads[i], taken[i]; head != storage.None {
				at, edge := next[head+1], int32(g.Origin[arc]/2)
				next[head+1], d.Arcs[at] = at+1, storage.Arc{Tail: tail, Head: head, Edge: edge}
				// The distances are subtracted first, so that large ones do not absorb a small weight.
				d.slack[at] = d.Dist[tail] - d.Dist[head] + float64(g.Arcs[arc].Weight)
				if g.Undirected { // an edge that is listed in both directions counts for half each time
					d.slack[at] -= d.temperature * math.Log(g.Multiplicity(edge))
				}
			}
		}
	}
}

// renumber takes the subgraph g, whose node i is reached[i]. It renumbers the nodes that lead to a
// target in the order of their components, sets their distances, and returns how many there are.
func (d *Distances) renumber(g digraph.Graph, reached []int32, source int32, targets []int32) int {
	component := g.Components(d.mem)
	sorted := digraph.SortByGroup(d.mem, digraph.UpTo(d.mem, len(reached)), component)

	useful := scratch.Make[bool](d.mem, len(reached)) // by component
	storage.Fill(useful, targets == nil)
	useful[component[d.numbers[source]]] = true
	for _, target := range targets {
		if v := d.Number(target); v != storage.None {
			useful[component[v]] = true
		}
	}
	for i := len(sorted) - 1; i >= 0 && targets != nil; i-- {
		u := sorted[i]
		for _, v := range g.Heads(u) {
			useful[component[u]] = useful[component[u]] || useful[component[v]]
		}
	}
	d.Dist = scratch.Make[float64](d.mem, len(reached))[:0]
	for _, u := range sorted {
		node := reached[u]
		if d.numbers[node] = storage.None; useful[component[u]] {
			d.numbers[node], d.Dist = int32(len(d.Dist)), append(d.Dist, d.shortest[node])
		}
	}
	return len(d.Dist)
}
