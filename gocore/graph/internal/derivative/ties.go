package derivative

import (
	"math"

	"gophax/gocore/graph/internal/storage"
	"gophax/internal/scratch"
	"gophax/internal/vec"
)

// KeepFirstEdges keeps, of the arcs that enter each node, only the one whose edge comes first.
func (d *DAG) KeepFirstEdges(sources []int32) {
	if d.isTree {
		return
	}
	for _, node := range d.sorted {
		info := &d.info[node]
		for i := info.last; i >= 0; i = d.inArcs[i].previous {
			if d.arcs[i].Edge < d.arcs[info.last].Edge {
				info.last = i
			}
		}
	}
	kept := d.arcs[:0]
	for i, a := range d.arcs {
		if d.info[a.Head].last == int32(i) {
			kept = append(kept, a)
		}
	}
	d.arcs = kept
	d.link(sources)
}

// ShareByPaths gives each arc, as its share, the fraction of the shortest paths to its head that end in it.
func (d *DAG) ShareByPaths(g storage.Graph) {
	if d.isTree {
		return
	}
	d.share, d.paths = scratch.Resize(d.mem, d.share, len(d.arcs)), scratch.Resize(d.mem, d.paths, d.Nodes)
	mirrors, _ := g.(storage.Mirrorable)
	for i, a := range d.arcs {
		if d.share[i] = 1; mirrors != nil {
			d.share[i] = mirrors.Multiplicity(a.Edge)
		}
	}
	for _, node := range d.sorted {
		last := d.info[node].last
		count := pathCount{mantissa: float64(vec.OneIf(last < 0))}
		for i := last; i >= 0; i = d.inArcs[i].previous {
			toTail := d.paths[d.inArcs[i].tail]
			count = count.plus(pathCount{d.share[i] * toTail.mantissa, toTail.exponent})
		}
		d.paths[node] = count
	}
	for i, a := range d.arcs {
		toHead := d.paths[a.Head]
		d.share[i] *= d.paths[a.Tail].inUnits(toHead.exponent) / toHead.mantissa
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
