// Package circuit treats graphs as networks of resistors: it finds resistance distances and
// currents, and their first and second derivatives by the conductances.
//
// Each network's Laplacian is factored once for all its sources, in double precision. Small networks
// that have the same edges go one in each lane of a vector.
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
// holds an array for every network, end to end, or one that they share. So does every other argument.
//
// A network whose conductances are so unequal that rounding would hide the weak ones takes a slower
// method. Its results are NaN only past a ratio of about 10²⁸⁸, or for the derivatives of resistances to
// more than 256 targets, past about 10¹².
type Networks[T graph.Float, I, J graph.Index] struct {
	Count, Nodes, Edges int
	// Ends has the two nodes of each edge, which conducts both ways.
	Ends    []I
	Listing Listing
	// Conductance is finite and at least 0. An edge with 0 is absent, and has no derivative. An edge with
	// an end out of range is padding, and must have 0 or +Inf.
	Conductance []T

	NumSources, NumTargets int
	Sources, Targets       []J
}

// element returns array i of a batch, or the one that it shares.
func element[E any](s []E, size, i int) []E {
	if len(s) == size {
		return s
	}
	return s[i*size:][:size]
}

func (n *Networks[T, I, J]) sources(i int) []J { return element(n.Sources, n.NumSources, i) }
func (n *Networks[T, I, J]) targets(i int) []J { return element(n.Targets, n.NumTargets, i) }

func (n *Networks[T, I, J]) check(ctx context.Context, tangents [][]T, most int) error {
	err := cmp.Or(
		check.Between("the number of networks", n.Count, 1, math.MaxInt),
		check.Between("the number of nodes", n.Nodes, 0, math.MaxInt32-1),
		check.Between("the number of edges", n.Edges, 0, math.MaxInt32-1),
		check.Between("the way of listing", n.Listing, Unstated, Mirrored),
		check.Between("the number of tangents", len(tangents), 0, most),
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
	ends := element(n.Ends, 2*n.Edges, i)
	for e, c := range element(n.Conductance, n.Edges, i) {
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

// A run is some consecutive networks that have the same edges. Its methods number them from 0.
//
// The matrix of each is its Laplacian, with one more conductance from a node of each component to the
// ground. That makes it definite, and changes no voltage within a component. It has an entry for each
// edge, with twice the value since the Hermitian part is taken, and then one for each node.
type run[T graph.Float] struct {
	solve.Batch[float64]
	first       int
	edges       []frontal.Entry
	conductance []T
	tangents    [][]T
	whole       []int32   // the components, if every edge conducts
	misses      []float64 // the relative error of each network, if that was in doubt

	// A vector of currents or potentials has this many numbers, and each edge runs between two of them.
	// Those are its nodes. But on a mesh, each edge and then the job's pair has its own, and the last is 0.
	width     int
	terminals []frontal.Entry
	mesh      *gth
}

// eachRun calls do on each, and then again on each network that needs a mesh.
func eachRun[T graph.Float, I, J graph.Index](ctx context.Context, n *Networks[T, I, J], tangents [][]T, do, again func(*run[T], *scratch.Arena) error) error {
	ends := func(i int) []I { return element(n.Ends, 2*n.Edges, i) }
	var same func(i int) bool
	if len(n.Ends) != 2*n.Edges {
		same = func(i int) bool { return slices.Equal(ends(i), ends(i-1)) }
	}
	return solve.EachRun(ctx, n.Count, 16*n.Edges, same, func(first, count int) (err error) {
		var mem scratch.Arena
		defer mem.Release(&err)
		key := cache.Key{Tag: "circuit", Parts: [][]byte{{byte(unsafe.Sizeof(I(0)))}, frontal.Bytes(ends(first))}}
		entries := func(mem *scratch.Arena) ([]frontal.Entry, error) { return entriesOf(mem, ends(first), n.Nodes), nil }
		return solve.WithAnalysis(ctx, frontal.Form{N: n.Nodes, Kind: frontal.Definite}, key, entries, func(a *symbolic.Analysis) error {
			r := &run[T]{first: first, edges: a.Entries[:n.Edges], conductance: n.Conductance, tangents: tangents}
			r.Batch = solve.Batch[float64]{Analysis: a, Count: count, Values: r.grounded, Alike: len(n.Conductance) == n.Edges}
			r.whole = r.join(scratch.Make[int32](&mem, n.Nodes), nil)
			r.misses, r.width, r.terminals = scratch.Zeros[float64](&mem, count), n.Nodes, r.edges
			if err := do(r, &mem); err != nil {
				return err
			}
			return r.redo(ctx, again)
		})
	})
}

// entriesOf makes padding of the loops, and of the edges that are out of range.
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
	return element(byEdge, len(r.edges), r.first+network)
}

// components returns the least node of each node's component. It may write them in room.
func (r *run[T]) components(room []int32, network int) []int32 {
	if conductance := r.of(r.conductance, network); slices.Contains(conductance, 0) {
		return r.join(room, conductance)
	}
	return r.whole
}

// join finds the components of the edges that conduct, or given nil, of all.
func (r *run[T]) join(leader []int32, conductance []T) []int32 {
	for v := range leader {
		leader[v] = int32(v)
	}
	find := func(v int32) int32 {
		for leader[v] != v {
			leader[v] = leader[leader[v]]
			v = leader[v]
		}
		return v
	}
	for e, ends := range r.edges {
		if ends.Row >= 0 && (conductance == nil || conductance[e] != 0) {
			u, v := find(ends.Row), find(ends.Column)
			leader[max(u, v)] = min(u, v)
		}
	}
	for v, up := range leader {
		leader[v] = leader[up]
	}
	return leader
}

// laplacian writes that of some weights, on the edges that conduct.
func (r *run[T]) laplacian(values []float64, weights []T, network int) []float64 {
	degree, conductance := values[len(r.edges):], r.of(r.conductance, network)
	clear(degree)
	for e, ends := range r.edges {
		if values[e] = 0; ends.Row >= 0 && conductance[e] != 0 {
			w := float64(weights[e])
			values[e] = -2 * w
			degree[ends.Row] += w
			degree[ends.Column] += w
		}
	}
	return values
}

// grounded writes a network's matrix.
func (r *run[T]) grounded(network int, room func() []float64) []float64 {
	values := r.laplacian(room(), r.of(r.conductance, network), network)
	r.addGrounds(values[len(r.edges):], values[len(r.edges):], network)
	return values
}

// addGrounds adds the conductance of each component's ground. That is at the best connected node, since
// from behind a weak edge every potential would be large, and their differences would lose digits.
func (r *run[T]) addGrounds(sums, degree []float64, network int) {
	var mem scratch.Arena
	defer mem.Reset()
	best := scratch.Make[int32](&mem, r.N)
	components := r.components(scratch.Make[int32](&mem, r.N), network)
	for v, leader := range components {
		if int(leader) == v || degree[v] > degree[best[leader]] {
			best[leader] = int32(v)
		}
	}
	for v, leader := range components {
		if int(leader) == v {
			sums[best[v]] += cmp.Or(degree[best[v]], 1)
		}
	}
}

// changes returns the tangents of the matrices.
func (r *run[T]) changes() (along []solve.Values[float64]) {
	for _, t := range r.tangents {
		along = append(along, func(network int, room func() []float64) []float64 {
			return r.laplacian(room(), r.of(t, network), network)
		})
	}
	return along
}
