// Package circuit treats graphs as networks of resistors: it finds resistance distances and currents,
// and their first and second derivatives with respect to the conductances.
//
// Each network's Laplacian is factored once for all its sources, in double precision. Small networks
// that have the same edges are factored together, one in each lane of a vector.
package circuit

import (
	"cmp"
	"context"
	"math"
	"slices"
	"unsafe"

	"gophax/gocore"
	"gophax/gocore/graph"
	"gophax/internal/check"
	"gophax/internal/frontal"
	"gophax/internal/frontal/cache"
	"gophax/internal/frontal/solve"
	"gophax/internal/frontal/symbolic"
	"gophax/internal/parallel"
	"gophax/internal/scratch"
)

// Networks is a batch of Count networks, with the nodes between which current is to flow. Each slice
// holds an array for every network, end to end, or one that they share. The same goes for tangents and
// cotangents.
//
// A network whose conductances are so unequal that rounding would hide the weak ones takes a slower
// method. Its results are NaN only if a conductance, or the ratio of two, is outside about 10⁻²⁸⁸ to 10²⁸⁸.
// For the derivatives of resistances to more than 256 targets, the limit on the ratio is about 10¹².
type Networks[T graph.Float, I, J graph.Index] struct {
	Count, Nodes, Edges int
	// Ends has the two nodes of each edge, which conducts both ways.
	Ends    []I
	Listing Listing
	// Conductance is finite and at least 0. An edge with 0 is absent, and has no derivative. An edge
	// with an end out of range is padding, and its conductance must be 0 or +Inf.
	Conductance []T

	NumSources, NumTargets int
	Sources, Targets       []J
}

func (n *Networks[T, I, J]) sources(i int) []J { return check.Element(n.Sources, n.NumSources, i) }
func (n *Networks[T, I, J]) targets(i int) []J { return check.Element(n.Targets, n.NumTargets, i) }

func (n *Networks[T, I, J]) check(ctx context.Context, tangents [][]T, maxTangents int) error {
	err := cmp.Or(
		check.Between("the number of networks", n.Count, 1, math.MaxInt),
		check.Between("the number of nodes", n.Nodes, 0, math.MaxInt32-1),
		check.Between("the number of edges", n.Edges, 0, math.MaxInt32-1),
		check.Between("the way of listing", n.Listing, Unstated, Mirrored),
		check.Between("the number of tangents", len(tangents), 0, maxTangents),
		check.Sharable("the list of ends", len(n.Ends), n.Count, n.Edges, 2),
		check.Sharable("conductance", len(n.Conductance), n.Count, n.Edges),
		check.Sharable("sources", len(n.Sources), n.Count, n.NumSources),
		check.Sharable("targets", len(n.Targets), n.Count, n.NumTargets),
	)
	for _, t := range tangents {
		err = cmp.Or(err, check.Sharable("a tangent", len(t), n.Count, n.Edges))
	}
	if err = cmp.Or(err, frontal.MustFit("the nodes' potentials and factors", 256*float64(n.Nodes))); err != nil {
		return err
	}
	return parallel.For(ctx, n.Count, parallel.Grain(2*n.Edges+n.NumSources+n.NumTargets), func(lo, hi int) error {
		for i := lo; i < hi; i++ {
			if err := cmp.Or(n.checkEdges(i), n.checkUnstated(i), checkNodes("source", n.sources(i), n.Nodes), checkNodes("target", n.targets(i), n.Nodes)); err != nil {
				return &gocore.BatchError{Index: i, Err: err}
			}
		}
		return nil
	})
}

func (n *Networks[T, I, J]) checkEdges(i int) error {
	ends := check.Element(n.Ends, 2*n.Edges, i)
	for e, c := range check.Element(n.Conductance, n.Edges, i) {
		switch u, v := ends[2*e], ends[2*e+1]; {
		case max(uint(u), uint(v)) >= uint(n.Nodes):
			if c != 0 && !math.IsInf(float64(c), 1) {
				return check.OutOfRange("edge %d, between nodes %d and %d, is out of range for %d nodes. "+
					"If it is padding, give it the conductance 0", e, u, v, n.Nodes)
			}
		case !(c >= 0 && float64(c) <= math.MaxFloat64):
			return check.Invalid("edge %d, between nodes %d and %d, has the conductance %v, but must have one that is "+
				"finite and at least 0. Use 0 for an edge that is absent", e, u, v, c)
		}
	}
	return nil
}

func checkNodes[J graph.Index](role string, nodes []J, count int) error {
	for i, node := range nodes {
		if uint(node) >= uint(count) {
			return check.OutOfRange("%s %d is node %d, which is out of range for %d nodes", role, i, node, count)
		}
	}
	return nil
}

// A run is some consecutive networks of a batch that have the same edges, and so share a symbolic analysis.
// Its methods number the networks from 0, and first is the index of network 0 in the batch. In edges and
// terminals, a Row of -1 marks a loop or padding.
//
// The matrix of a network is its Laplacian, plus a conductance from one node of each component to the
// ground. That makes it positive definite, and changes no voltage drop within a component. The matrix has
// one entry for each edge and then one for each node. An edge's entry is stored on only one side of the
// diagonal, and is doubled because the solver takes the symmetric part.
type run[T graph.Float] struct {
	solve.Batch[float64]
	first         int
	edges         []frontal.Entry
	conductance   []T
	tangents      [][]T
	allConducting []int32   // the components, if every edge conducts
	errors        []float64 // the relative error of each network, or 0 if it is sure to be small

	// A vector of currents or potentials has width entries, and terminals gives the two that belong to
	// each edge. Normally those are the edge's nodes. But gth works with drops of potential: there a
	// vector has an entry for each edge, one for the job's pair, and a last one that is always 0.
	width     int
	terminals []frontal.Entry
	gth       *gth
}

// eachRun computes a result. It calls do on each run, and then redo on each network that needs [gth]. For
// Mirrored networks it replaces the conductances, and any edgeCotangent, by their means with mirrors.
func eachRun[T graph.Float, I, J graph.Index](ctx context.Context, n *Networks[T, I, J], result []T, tangents [][]T, edgeCotangent *[]T, do, redo func(*run[T], *scratch.Arena) error) (err error) {
	if n.Listing == Mirrored {
		// Give an edge and its mirror each the mean of their conductances, and take them as parallel
		// resistors. Then every resistance and every edge's current is half of what is wanted. The mean is
		// a symmetric linear map, so derivatives need only the same mean of their arguments.
		var mem scratch.Arena
		defer mem.Release(&err)
		mean, err := n.meanWithMirrors(ctx, &mem)
		if err != nil {
			return err
		}
		n.Conductance, tangents = mean(n.Conductance), slices.Clone(tangents)
		for i, t := range tangents {
			tangents[i] = mean(t)
		}
		if edgeCotangent != nil {
			*edgeCotangent = mean(*edgeCotangent)
		}
		defer func() {
			for i := range result {
				result[i] *= 2
			}
		}()
	}
	ends := func(i int) []I { return check.Element(n.Ends, 2*n.Edges, i) }
	var same func(i int) bool
	if len(n.Ends) != 2*n.Edges {
		same = func(i int) bool { return slices.Equal(ends(i), ends(i-1)) }
	}
	return solve.EachRun(ctx, n.Count, 16*n.Edges, same, func(first, count int) (err error) {
		var mem scratch.Arena
		defer mem.Release(&err)
		key := cache.Key{Tag: "circuit", Parts: [][]byte{{byte(unsafe.Sizeof(I(0)))}, frontal.Bytes(ends(first))}}
		entries := func(mem *scratch.Arena) ([]frontal.Entry, error) { return entriesOf(mem, ends(first), n.Nodes), nil }
		// The use depends on the size of the whole batch, so a network's method does not depend on its run's length.
		form := frontal.Form{N: n.Nodes, Kind: frontal.Definite, Use: frontal.UseFor(n.Count, n.Nodes)}
		return solve.WithAnalysis(ctx, form, key, entries, func(a *symbolic.Analysis) error {
			r := &run[T]{first: first, edges: a.Entries[:n.Edges], conductance: n.Conductance, tangents: tangents}
			r.Batch = solve.Batch[float64]{Analysis: a, Count: count, Values: r.grounded, Alike: len(n.Conductance) == n.Edges}
			r.allConducting = r.unionFind(scratch.Make[int32](&mem, n.Nodes), nil)
			r.errors, r.width, r.terminals = scratch.Zeros[float64](&mem, count), n.Nodes, r.edges
			if err := do(r, &mem); err != nil {
				return err
			}
			return r.redoInaccurate(ctx, redo)
		})
	})
}

// entriesOf returns the pattern of the matrix. Loops and edges that are out of range become padding.
func entriesOf[I graph.Index](mem *scratch.Arena, ends []I, nodes int) []frontal.Entry {
	entries := scratch.Make[frontal.Entry](mem, len(ends)/2+nodes)[:0]
	for e := 0; e < len(ends); e += 2 {
		entry := frontal.Entry{Row: int32(ends[e]), Column: int32(ends[e+1])}
		if ends[e] == ends[e+1] || max(uint(ends[e]), uint(ends[e+1])) >= uint(nodes) {
			entry.Row = -1
		}
		entries = append(entries, entry)
	}
	for v := range int32(nodes) {
		entries = append(entries, frontal.Entry{Row: v, Column: v})
	}
	return entries
}

// of returns a network's part of an argument that has a number for each edge.
func (r *run[T]) of(byEdge []T, network int) []T {
	return check.Element(byEdge, len(r.edges), r.first+network)
}

// components returns the least node of each node's component. It may write them to buffer.
func (r *run[T]) components(buffer []int32, network int) []int32 {
	if conductance := r.of(r.conductance, network); slices.Contains(conductance, 0) {
		return r.unionFind(buffer, conductance)
	}
	return r.allConducting
}

// unionFind finds the components of the edges that conduct, or of all edges if conductance is nil.
func (r *run[T]) unionFind(root []int32, conductance []T) []int32 {
	for v := range root {
		root[v] = int32(v)
	}
	find := func(v int32) int32 {
		for root[v] != v {
			root[v] = root[root[v]]
			v = root[v]
		}
		return v
	}
	for e, ends := range r.edges {
		if ends.Row >= 0 && (conductance == nil || conductance[e] != 0) {
			u, v := find(ends.Row), find(ends.Column)
			root[max(u, v)] = min(u, v)
		}
	}
	for v, up := range root {
		root[v] = root[up]
	}
	return root
}

// laplacian writes the Laplacian of some weights, on the edges that conduct.
func (r *run[T]) laplacian(values []float64, weights []T, network int) []float64 {
	degree, conductance := values[len(r.edges):], r.of(r.conductance, network)
	clear(degree)
	for e, ends := range r.edges {
		if values[e] = 0; ends.Row >= 0 && conductance[e] != 0 {
			weight := float64(weights[e])
			values[e] = -2 * weight
			degree[ends.Row] += weight
			degree[ends.Column] += weight
		}
	}
	return values
}

// grounded writes a network's matrix to the slice that buffer returns, and returns that slice.
func (r *run[T]) grounded(network int, buffer func() []float64) []float64 {
	values := r.laplacian(buffer(), r.of(r.conductance, network), network)
	r.addGrounds(values[len(r.edges):], values[len(r.edges):], network)
	return values
}

// addGrounds adds to sums a conductance to the ground, at the node of each component that has the greatest
// weighted degree. If the grounded node hung on a weak edge, every potential would be large, and their
// differences would lose digits.
func (r *run[T]) addGrounds(sums, degree []float64, network int) {
	var mem scratch.Arena
	defer mem.Reset()
	best := scratch.Make[int32](&mem, r.N)
	components := r.components(scratch.Make[int32](&mem, r.N), network)
	for v, root := range components {
		if int(root) == v || degree[v] > degree[best[root]] {
			best[root] = int32(v)
		}
	}
	for v, root := range components {
		if int(root) == v {
			sums[best[v]] += cmp.Or(degree[best[v]], 1)
		}
	}
}

// tangentMatrices returns the tangents of the matrices.
func (r *run[T]) tangentMatrices() (along []solve.Values[float64]) {
	for _, t := range r.tangents {
		along = append(along, func(network int, buffer func() []float64) []float64 {
			return r.laplacian(buffer(), r.of(t, network), network)
		})
	}
	return along
}
