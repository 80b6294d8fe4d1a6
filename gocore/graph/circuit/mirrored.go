package circuit

import (
	"context"

	"gophax/gocore"
	"gophax/gocore/graph/internal/storage"
	"gophax/internal/check"
	"gophax/internal/parallel"
	"gophax/internal/scratch"
)

// A Listing says how the edges of [Networks] list the resistors. The mirror of an edge from u to v is
// an edge from v to u.
type Listing int

const (
	// Unstated is as Once, but it refuses a list in which every edge has its mirror.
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

// asParallel computes a result for Mirrored networks by calling do on networks that are listed Once.
//
// Give an edge and its mirror each the mean of their conductances, and take them as parallel resistors.
// Then every resistance and every edge's current is half of what is wanted, so the result is doubled.
// The mean is a symmetric linear map, so the derivatives need only the same mean of each argument
// in byEdge: their tangents, and a cotangent of the currents.
func (n Networks[T, I, J]) asParallel(ctx context.Context, result []T, byEdge [][]T, do func(Networks[T, I, J], [][]T) error) (err error) {
	var mem scratch.Arena
	defer mem.Release(&err)
	mirrors := scratch.Make[int32](&mem, len(n.Ends)/2)
	if err := parallel.For(ctx, len(mirrors)/max(n.Edges, 1), parallel.Grain(16*n.Edges), func(lo, hi int) error {
		for i := lo; i < hi; i++ {
			storage.Mirrors(check.Element(mirrors, n.Edges, i), check.Element(n.Ends, 2*n.Edges, i), n.Nodes)
		}
		return nil
	}); err != nil {
		return err
	}
	for i := range n.Count {
		if err := n.checkMirrors(check.Element(mirrors, n.Edges, i), i); err != nil {
			return &gocore.BatchError{Index: i, Err: err}
		}
	}
	means := make([][]T, 0, 1+len(byEdge))
	for _, values := range append([][]T{n.Conductance}, byEdge...) {
		means = append(means, meanWithMirrors(&mem, values, mirrors, n.Edges))
	}
	n.Listing, n.Conductance = Once, means[0]
	if err := do(n, means[1:]); err != nil {
		return err
	}
	for i := range result {
		result[i] *= 2
	}
	return nil
}

func (n *Networks[T, I, J]) checkMirrors(mirror []int32, i int) error {
	ends, conductance := check.Element(n.Ends, 2*n.Edges, i), check.Element(n.Conductance, n.Edges, i)
	for e, m := range mirror {
		if m < 0 && conductance[e] != 0 {
			return check.Invalid("with mirrored=True, edge %d, from node %d to node %d, needs a mirror of its own from node %[3]d to node %[2]d. "+
				"List each resistor in both directions, or list each once and pass mirrored=False", e, ends[2*e], ends[2*e+1])
		}
	}
	return nil
}

// meanWithMirrors returns the mean of each edge's value and its mirror's, for each network that has
// values or edges of its own.
func meanWithMirrors[T float32 | float64](mem *scratch.Arena, values []T, mirrors []int32, edges int) []T {
	means := scratch.Make[T](mem, max(len(values), len(mirrors)))
	for i := 0; i*edges < len(means); i++ {
		own, mean := check.Element(values, edges, i), means[i*edges:]
		for e, m := range check.Element(mirrors, edges, i) {
			if mean[e] = own[e]; m >= 0 && own[m] != own[e] {
				mean[e] = T(float64(own[e])/2 + float64(own[m])/2)
			}
		}
	}
	return means
}
