package graph

import (
	"context"
	"math"

	"gophax/internal/digraph"
	"gophax/internal/scratch"
)

// link finds the nodes and arcs that lie on a walk from k.source to a target, or
// to anywhere if targets is nil, and starts k at the hard distances.
//
// It numbers the nodes by strongly connected component, and within one by
// distance. So most of the weight is on links that lead forward, and all of it
// on an acyclic graph.
func link[T Float, I Index](ctx context.Context, k *walks, w *worker, g *network[T, I], targets []int32) error {
	var err error
	if sources := []int32{k.source}; g.negative != nil {
		err = w.runSigned(ctx, g.negative, sources, k.source)
	} else {
		err = w.run(ctx, g, sources, goal{bound: inf})
	}
	if err != nil {
		return err
	}
	w.numbers = resize(w.mem, w.numbers, w.nodes)
	k.state, k.numbers = w.state, w.numbers
	order := w.settled()
	// each visits the arcs that a walk can take, with the numbers of their ends.
	each := func(visit func(tail, head, arc int32)) {
		for _, u := range order {
			for i := g.first[u]; i < g.first[u+1]; i++ {
				if a := g.arcs[i]; float64(a.weight) < inf && a.head != k.source && k.number(a.head) != nowhere {
					visit(k.numbers[u], k.numbers[a.head], i)
				}
			}
		}
	}

	arcs := 0
	for i, u := range order {
		k.numbers[u] = int32(i)
		arcs += g.degree(u)
	}
	reach := digraph.Graph{First: scratch.Zeros[int32](k.mem, len(order)+1), Head: scratch.Make[int32](k.mem, arcs)[:0]}
	each(func(tail, head, _ int32) {
		reach.First[tail+1]++
		reach.Head = append(reach.Head, head)
	})
	digraph.RunningSum(reach.First)
	n := k.renumber(reach, order, targets)

	k.dist = scratch.Make[float64](k.mem, n)
	for _, u := range order {
		if v := k.numbers[u]; v != nowhere {
			k.dist[v] = w.dist[u]
		}
	}
	next := scratch.Zeros[int32](k.mem, n+2)
	each(func(_, head, _ int32) { next[head+2]++ })
	k.links = scratch.Make[step](k.mem, int(digraph.RunningSum(next)))
	k.first, k.slack = next[:n+1], scratch.Make[float64](k.mem, len(k.links))
	each(func(tail, head, arc int32) {
		at := &next[head+1]
		k.links[*at] = step{tail, head, int32(g.origin[arc] / 2)}
		// In this order a weight survives beside distances that would absorb it.
		k.slack[*at] = k.dist[tail] - k.dist[head] + float64(g.arcs[arc].weight)
		if g.mirror != nil {
			k.slack[*at] -= k.temperature * math.Log(g.multiplicity(k.links[*at].edge))
		}
		*at++
	})
	return nil
}

// renumber takes the nodes reached, numbered in their order, and the graph on
// them. It numbers by component those that lead to a target, and counts them.
func (k *walks) renumber(g digraph.Graph, nodes, targets []int32) int {
	component := g.Components(k.mem)
	sorted := digraph.SortByGroup(k.mem, digraph.UpTo(k.mem, len(nodes)), component)

	useful := scratch.Make[bool](k.mem, len(nodes)) // by component
	fill(useful, targets == nil)
	useful[component[k.numbers[k.source]]] = true
	for _, target := range targets {
		if v := k.number(target); v != nowhere {
			useful[component[v]] = true
		}
	}
	for i := len(sorted) - 1; i >= 0 && targets != nil; i-- {
		u := sorted[i]
		for _, v := range g.Heads(u) {
			useful[component[u]] = useful[component[u]] || useful[component[v]]
		}
	}
	count := 0
	for _, u := range sorted {
		k.numbers[nodes[u]] = nowhere
		if useful[component[u]] {
			k.numbers[nodes[u]] = int32(count)
			count++
		}
	}
	return count
}

// number returns a node's number among those of the walks, or nowhere.
func (k *walks) number(node int32) int32 {
	if k.state[node] == 0 {
		return nowhere
	}
	return k.numbers[node]
}
