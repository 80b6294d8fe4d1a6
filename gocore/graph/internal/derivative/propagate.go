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
	info, inArcs, share, value := d.info, d.inArcs, d.share, d.Value
	if d.isTree {
		d.ClearValues()
		for i, a := range d.arcs {
			value[a.Head] = value[a.Tail] + change[i]
		}
		return
	}
	for _, node := range d.sorted {
		var sum, inDegree float64
		for i := info[node].last; i >= 0; i = inArcs[i].previous {
			sum += shareOf(share, i) * (value[inArcs[i].tail] + change[i])
			inDegree++
		}
		if inDegree > 1 && len(share) == 0 {
			sum /= inDegree
		}
		value[node] = sum
	}
}

func shareOf(share []float64, arc int32) float64 {
	if len(share) == 0 {
		return 1
	}
	return share[arc]
}

// Backward is the transpose of Forward. It takes the cotangent of each distance from Value, which it
// overwrites, and emits each arc's flow, which is the cotangent of its length, unless that is 0.
func (d *DAG) Backward(out *Flows) {
	if d.isTree {
		d.backwardOnTree(out)
		return
	}
	info, inArcs, share, value := d.info, d.inArcs, d.share, d.Value
	for _, node := range slices.Backward(d.sorted) {
		last, amount := info[node].last, value[node]
		if last >= 0 && inArcs[last].previous >= 0 && len(share) == 0 {
			var inDegree float64
			for i := last; i >= 0; i = inArcs[i].previous {
				inDegree++
			}
			amount /= inDegree
			value[node] = amount
		}
		for i := last; i >= 0; i = inArcs[i].previous {
			value[inArcs[i].tail] += shareOf(share, i) * amount
		}
	}
	for lo := 0; lo < len(d.arcs); lo += flowBatch {
		flows, n := out.reserve(), 0
		for i, a := range d.arcs[lo:min(lo+flowBatch, len(d.arcs))] {
			amount := shareOf(share, int32(lo+i)) * value[a.Head]
			f := &flows[n]
			f.Tail, f.Head, f.Edge, f.Amount = a.Tail, a.Head, a.Edge, amount
			n += vec.OneIf(amount != 0)
		}
		out.emit(n)
	}
}

// backwardOnTree is Backward for a tree. It looks up the edge of an arc only if the arc carries a flow.
func (d *DAG) backwardOnTree(out *Flows) {
	parents, nodes, value := &d.parents, d.sorted, d.Value
	for _, node := range slices.Backward(nodes) {
		value[parents.Of[node].Tail] += value[node]
	}
	// Each edge gets at most one flow, so the order of the flows changes no sum. A large tree emits by node number.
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
