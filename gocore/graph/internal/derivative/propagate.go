package derivative

import (
	"math"
	"slices"

	"gophax/gocore/graph/internal/storage"
	"gophax/internal/scratch"
	"gophax/internal/vec"
)

// mostlyReached reports whether a pass over all the values is as quick as one over the nodes reached.
// It is also true for any tree that came from a trail. There are then no distances to show which nodes were
// reached, so ClearValues must zero every value.
func (d *DAG) mostlyReached() bool { return d.treeTrail || len(d.sorted) > len(d.Value)/8 }

// ClearValues zeroes the values of at least the nodes that were reached.
func (d *DAG) ClearValues() {
	if d.mostlyReached() {
		clear(d.Value)
		return
	}
	for _, node := range d.sorted {
		d.Value[node] = 0
	}
}

// Forward sets Value to the change in each distance, given the change in the length of each of [DAG.Arcs].
func (d *DAG) Forward(change []float64) {
	d.ClearValues()
	share, value := d.share, d.Value
	if d.isTree {
		for i, a := range d.arcs {
			value[a.Head] = value[a.Tail] + change[i]
		}
		return
	}
	for i, a := range d.arcs {
		value[a.Head] += shareOf(share, d.slots, i) * change[i]
	}
	for _, node := range d.sorted {
		sum := value[node]
		value[node] = 0 // since the node may stand in for a tail
		for slot, tail := range d.arcsInto(node) {
			if len(share) == 0 {
				sum += value[tail]
			} else {
				sum += share[slot] * value[tail]
			}
		}
		if len(share) == 0 {
			sum /= float64(max(d.info[node].inDegree, 1))
		}
		value[node] = sum
	}
}

// shareOf returns an arc's share. If the shares are equal there are no slots, and it returns 1: the division by the
// in-degree is then done at the node.
func shareOf(share []float64, slots []int, arc int) float64 {
	if arc < len(slots) {
		return share[slots[arc]]
	}
	return 1
}

// Backward is the transpose of Forward. It takes the cotangent of each distance from Value, which it
// overwrites, and emits each arc's flow, which is the cotangent of its length, unless that is 0.
func (d *DAG) Backward(out *Flows) {
	if d.isTree {
		d.backwardOnTree(out)
		return
	}
	share, value := d.share, d.Value
	if len(share) == 0 {
		splitEqually(d.sorted, storage.Uncheck(value), storage.Uncheck(d.info), d.overflow)
	} else {
		for _, node := range slices.Backward(d.sorted) {
			amount := value[node]
			for slot, tail := range d.arcsInto(node) {
				value[tail] += share[slot] * amount
			}
			value[node] = amount
		}
	}
	for lo := 0; lo < len(d.arcs); lo += flowBatch {
		arcs, slots := d.arcs[lo:min(lo+flowBatch, len(d.arcs))], d.slots[min(lo, len(d.slots)):]
		out.emit(writeFlows(storage.Uncheck(out.reserve()), arcs, storage.Uncheck(value), share, slots))
	}
}

// splitEqually divides each node's value by its in-degree, last node first, and adds it to that of each tail.
//
//go:noinline
func splitEqually(sorted []int32, value storage.Unchecked[float64], info storage.Unchecked[nodeInfo], overflow []inArc) {
	for _, node := range slices.Backward(sorted) {
		x, own := info.At(int(node)), value.At(int(node))
		amount := *own / float64(max(x.inDegree, 1))
		*value.At(int(x.tails[0])) += amount
		*value.At(int(x.tails[1])) += amount
		for i := x.more; i >= 0; i = overflow[i].previous {
			*value.At(int(overflow[i].tail)) += amount
		}
		*own = amount // last, since the node may stand in for a tail
	}
}

// writeFlows writes the flows of some arcs, leaving out any that is 0, and returns how many it kept.
//
//go:noinline
func writeFlows(flows storage.Unchecked[storage.Flow], arcs []storage.Arc, value storage.Unchecked[float64], share []float64, slots []int) (n int) {
	for i := range arcs {
		a, f := &arcs[i], flows.At(n)
		amount := shareOf(share, slots, i) * *value.At(int(a.Head))
		f.Arc, f.Amount = *a, amount
		n += vec.OneIf(math.Float64bits(amount)<<1 != 0)
	}
	return n
}

// backwardOnTree is Backward for a tree. It looks up the edge of an arc only if the arc carries a flow.
func (d *DAG) backwardOnTree(out *Flows) {
	parents, nodes, value := &d.parents, d.sorted, d.Value
	for _, node := range slices.Backward(nodes) {
		value[parents.Of[node].Tail] += value[node]
	}
	// A large tree emits by node number. Each edge gets at most one flow, so the order changes no sum, except on a raster
	// with a cost for each cell, where several steps add to one cell.
	count, all := len(nodes), d.mostlyReached()
	if all {
		count = min(len(value), len(parents.Of))
	}
	var loaded [flowBatch]int32
	for lo := 0; lo < count; lo += flowBatch {
		found := 0
		for i := lo; i < min(lo+flowBatch, count); i++ {
			node := int32(i)
			if !all {
				node = nodes[i]
			}
			loaded[uint(found)%flowBatch] = node
			found += vec.OneIf(math.Float64bits(value[node])<<1 != 0) // the shift drops the sign bit, so −0 counts as 0
		}
		flows, n := out.reserve(), 0
		for _, node := range loaded[:found] {
			if a := parents.ArcInto(node); a.Edge != storage.None {
				f := &flows[n]
				f.Tail, f.Head, f.Edge, f.Amount = a.Tail, node, a.Edge, value[node]
				n++
			}
		}
		out.emit(n)
	}
}

// flowBatch is how many flows are made at once, so that they stay in the cache.
const flowBatch = 1024

// Flows takes the flows that make up a gradient, a batch at a time.
type Flows struct {
	Mem *scratch.Arena
	// Sink adds a batch to the gradient. If it is nil, the flows collect in Pending.
	Sink    func([]storage.Flow)
	Pending []storage.Flow
}

// reserve returns space for a batch.
func (f *Flows) reserve() []storage.Flow {
	f.Pending = scratch.Grow(f.Mem, f.Pending, flowBatch)
	return f.Pending[len(f.Pending):][:flowBatch]
}

// emit takes the first n flows of the space that reserve returned.
func (f *Flows) emit(n int) {
	if f.Pending = f.Pending[:len(f.Pending)+n]; f.Sink != nil {
		f.Sink(f.Pending)
		f.Pending = f.Pending[:0]
	}
}

// Add emits a flow for each arc.
func (f *Flows) Add(arcs []storage.Arc, amounts []float64) {
	for lo := 0; lo < len(amounts); lo += flowBatch {
		flows, n := f.reserve(), min(flowBatch, len(amounts)-lo)
		for i := range n {
			flows[i] = storage.Flow{Arc: arcs[lo+i], Amount: amounts[lo+i]}
		}
		f.emit(n)
	}
}
