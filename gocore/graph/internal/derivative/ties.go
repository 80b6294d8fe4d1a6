package derivative

import (
	"math"

	"gophax/gocore/graph/internal/storage"
	"gophax/internal/scratch"
	"gophax/internal/vec"
)

// KeepFirstEdges keeps, of the arcs that enter each node, only the one whose edge comes first. That leaves a tree.
func (d *DAG) KeepFirstEdges() {
	if d.isTree {
		return
	}
	d.parents.Reset(d.mem, d.Nodes, d.sorted, nil)
	for _, a := range d.arcs {
		if p := &d.parents.Of[a.Head]; uint32(a.Edge) < uint32(p.Arc) {
			p.Tail, p.Arc = a.Tail, a.Edge
		}
	}
	d.isTree, d.arcs = true, d.arcs[:0]
}

// ShareByPaths gives each arc, as its share, the fraction of the shortest paths to its head that end in it.
func (d *DAG) ShareByPaths(g storage.Graph) {
	if d.isTree {
		return
	}
	d.share, d.slots = scratch.Resize(d.mem, d.share, 2*d.Nodes+len(d.overflow)), scratch.Resize(d.mem, d.slots, len(d.arcs))
	d.paths = scratch.Resize(d.mem, d.paths, d.Nodes)
	share, paths := d.share, d.paths
	for _, node := range d.sorted {
		// A stand-in has no share and no paths.
		share[2*int(node)], share[2*int(node)+1], paths[node], d.info[node].scratch = 0, 0, pathCount{}, 0
	}
	mirrors, _ := g.(storage.Mirrorable)
	nextCell := 2 * d.Nodes
	for i, a := range d.arcs { // the slots are taken in the same order as in link
		seen := &d.info[a.Head].scratch
		slot := 2*int(a.Head) + int(*seen)
		if *seen++; *seen > 2 {
			slot, nextCell = nextCell, nextCell+1
		}
		if d.slots[i], share[slot] = slot, 1; mirrors != nil {
			share[slot] = mirrors.Multiplicity(a.Edge)
		}
	}
	for _, node := range d.sorted {
		count := pathCount{mantissa: float64(vec.OneIf(d.info[node].inDegree <= 0))}
		for slot, tail := range d.arcsInto(node) {
			count = count.plus(pathCount{share[slot] * paths[tail].mantissa, paths[tail].exponent})
		}
		paths[node] = count
		for slot, tail := range d.arcsInto(node) {
			share[slot] *= paths[tail].inUnits(count.exponent) / count.mantissa
		}
	}
}

// A pathCount is mantissa · 2^exponent. A float64 would not do: it overflows on a grid of 520 by 520.
type pathCount struct {
	mantissa float64
	exponent int
}

// inUnits returns the count divided by 2^exponent.
func (c pathCount) inUnits(exponent int) float64 {
	if c.exponent == exponent {
		return c.mantissa
	}
	return math.Ldexp(c.mantissa, c.exponent-exponent)
}

func (c pathCount) plus(other pathCount) pathCount {
	exponent := max(c.exponent, other.exponent)
	mantissa := c.inUnits(exponent) + other.inUnits(exponent)
	if mantissa > 0x1p256 {
		return pathCount{mantissa * 0x1p-256, exponent + 256}
	}
	return pathCount{mantissa, exponent}
}
