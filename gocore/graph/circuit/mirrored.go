package circuit

import (
	"context"

	"gophax/gocore"
	"gophax/gocore/graph/internal/storage"
	"gophax/internal/check"
	"gophax/internal/frontal"
	"gophax/internal/frontal/cache"
	"gophax/internal/parallel"
	"gophax/internal/scratch"
)

// A Listing says how the edges of [Networks] list the resistors. The mirror of an edge from u to v is
// an edge from v to u.
type Listing int

const (
	// Unstated is like Once, but it refuses a list in which every edge has its mirror.
	Unstated Listing = iota
	// Once makes each edge a resistor.
	Once
	// Mirrored makes each edge and its mirror one resistor, with the mean of their conductances.
	// Both get the whole of its current. An edge that conducts must have a mirror.
	Mirrored
)

// checkUnstated refuses network i if it could list each resistor either once or twice.
func (n *Networks[T, I, J]) checkUnstated(i int) error {
	var mem scratch.Arena
	defer mem.Reset()
	if n.Listing != Unstated || storage.MirrorsIfAll(&mem, check.Element(n.Ends, 2*n.Edges, i), n.Nodes, check.Element(n.Conductance, n.Edges, i), 0) == nil {
		return nil
	}
	return check.Invalid("every edge is also listed the other way round. Pass mirrored=True if each resistor is listed in " +
		"both directions, as edge_list and grid_edges list them, or mirrored=False if each row is a resistor of its own")
}

// mirrors returns the [storage.Mirrors] of each list of edges. It caches those of a list that all networks share.
// The result must not be changed, and is valid until mem is released.
func (n *Networks[T, I, J]) mirrors(ctx context.Context, mem *scratch.Arena) ([]int32, error) {
	total, c := len(n.Ends)/2, cache.Analyses
	if total != n.Edges {
		c = nil
	}
	key := cache.Key{Tag: [...]any{"mirrors", n.Nodes, n.Edges}, Parts: [][]byte{frontal.Bytes(n.Ends)}}
	item, err := c.Obtain(key, func(mem *scratch.Arena) (any, error) {
		found := scratch.Make[int32](mem, total)
		return found, parallel.For(ctx, len(found)/max(n.Edges, 1), parallel.Grain(16*n.Edges), func(lo, hi int) error {
			for i := lo; i < hi; i++ {
				storage.Mirrors(check.Element(found, n.Edges, i), check.Element(n.Ends, 2*n.Edges, i), n.Nodes)
			}
			return nil
		})
	})
	if err != nil {
		return nil, err
	}
	mem.Defer(item.Release)
	return item.Value.([]int32), nil
}

// meanWithMirrors checks that each edge that conducts has a mirror. It returns a function that takes a
// value for each edge, and returns the mean of each edge's value and its mirror's.
func (n *Networks[T, I, J]) meanWithMirrors(ctx context.Context, mem *scratch.Arena) (func([]T) []T, error) {
	mirrors, err := n.mirrors(ctx, mem)
	for i := 0; i < n.Count && err == nil; i++ {
		ends, conductance := check.Element(n.Ends, 2*n.Edges, i), check.Element(n.Conductance, n.Edges, i)
		for e, m := range check.Element(mirrors, n.Edges, i) {
			if m < 0 && conductance[e] != 0 {
				return nil, &gocore.BatchError{Index: i, Err: check.Invalid(
					"with mirrored=True, edge %d, from node %d to node %d, needs a mirror of its own from node %[3]d to node %[2]d. "+
						"List each resistor in both directions, or list each once and pass mirrored=False", e, ends[2*e], ends[2*e+1])}
			}
		}
	}
	return func(values []T) []T {
		means := scratch.Make[T](mem, max(len(values), len(mirrors)))
		for i := 0; i*n.Edges < len(means); i++ {
			own, mean := check.Element(values, n.Edges, i), means[i*n.Edges:]
			for e, m := range check.Element(mirrors, n.Edges, i) {
				if mean[e] = own[e]; m >= 0 && own[m] != own[e] {
					mean[e] = T(float64(own[e])/2 + float64(own[m])/2)
				}
			}
		}
		return means
	}, err
}
