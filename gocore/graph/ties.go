package graph

import "math"

// keepFirstEdges leaves each node the one step whose edge comes first.
func (d *dag) keepFirstEdges() {
	for _, node := range d.nodes {
		m := &d.marks[node]
		for i := m.latest; i >= 0; i = d.chain[i].earlier {
			if d.steps[i].edge < d.steps[m.latest].edge {
				m.latest = i
			}
		}
	}
	kept := d.steps[:0]
	for i, s := range d.steps {
		if d.marks[s.head].latest == int32(i) {
			kept = append(kept, s)
		}
	}
	d.steps = kept
}

// shareByPaths gives each step the part of its head's paths that end in it.
func (d *dag) shareByPaths(mirrors mirrorable) {
	d.share = resize(d.mem, d.share, len(d.steps))
	for i, s := range d.steps {
		if d.share[i] = 1; mirrors != nil {
			d.share[i] = mirrors.multiplicity(s.edge)
		}
	}
	d.count = resize(d.mem, d.count, len(d.marks))
	for _, node := range d.nodes {
		latest := d.marks[node].latest
		count := pathCount{digits: float64(oneIf(latest < 0))}
		for i := latest; i >= 0; i = d.chain[i].earlier {
			paths := d.count[d.chain[i].tail]
			count = count.plus(pathCount{d.share[i] * paths.digits, paths.exponent})
		}
		d.count[node] = count
	}
	for i, s := range d.steps {
		whole := d.count[s.head]
		d.share[i] *= d.count[s.tail].inUnits(whole.exponent) / whole.digits
	}
}

// A pathCount is digits · 2^exponent: a 520 by 520 grid has more paths than a
// float64 can count.
type pathCount struct {
	digits   float64
	exponent int
}

func (c pathCount) inUnits(exponent int) float64 {
	if c.exponent == exponent {
		return c.digits
	}
	return math.Ldexp(c.digits, c.exponent-exponent)
}

func (c pathCount) plus(other pathCount) pathCount {
	exponent := max(c.exponent, other.exponent)
	digits := c.inUnits(exponent) + other.inUnits(exponent)
	if digits > 0x1p256 {
		return pathCount{digits * 0x1p-256, exponent + 256}
	}
	return pathCount{digits, exponent}
}
