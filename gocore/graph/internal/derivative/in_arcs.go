package derivative

import (
	"iter"

	"gophax/gocore/graph/internal/storage"
	"gophax/internal/scratch"
)

// A nodeInfo has the tails of the arcs that enter a node. Few nodes have more than two, so a loop over the nodes always
// reads two tails. It then needs no branch on the in-degree, which would often be mispredicted.
type nodeInfo struct {
	tails    [2]int32 // the node itself stands in for any that is missing
	more     int32    // the index in DAG.overflow of the list of its other tails, or storage.None
	inDegree int32    // or the constant root
	// scratch belongs to one pass at a time. From link to sortTopologically, it counts the arcs that leave the node.
	scratch int32
}

// root marks a source at distance 0, which no arc of the DAG enters.
const root = -1

// An inArc is a cell in the linked list of one node's other tails. previous is the next cell to read, or storage.None.
type inArc struct{ tail, previous int32 }

// link drops loops and the arcs into a root, and fills in the info of each node.
func (d *DAG) link(sources []int32) {
	info, arcs := d.info, d.arcs
	for _, node := range d.sorted {
		x := &info[node]
		x.tails[0], x.tails[1], x.more, x.inDegree, x.scratch = node, node, storage.None, 0, 0
	}
	for _, source := range sources {
		// With negative arcs, a path from another source can put a source below 0. It is then not a root.
		if d.Dist[source] == 0 {
			info[source].inDegree = root
		}
	}
	d.overflow = scratch.Resize(d.mem, d.overflow, len(arcs))
	kept, cells := linkTails(info, storage.Uncheck(d.overflow), arcs)
	d.arcs, d.overflow = arcs[:kept], d.overflow[:cells]
}

// linkTails is link's loop over the arcs. It moves those that it keeps to the front, and returns their number and how
// many cells of overflow it fills. The shares in ties.go rely on the order in which it gives out slots.
//
//go:noinline
func linkTails(info []nodeInfo, overflow storage.Unchecked[inArc], arcs []storage.Arc) (kept, cells int) {
	for i := range arcs {
		a := &arcs[i]
		tail, head := &info[a.Tail], &info[a.Head]
		switch k := uint32(head.inDegree); {
		case k < 2 && head != tail:
			head.tails[k] = a.Tail
		case head.inDegree == root || head == tail:
			continue
		default:
			*overflow.At(cells), head.more = inArc{a.Tail, head.more}, int32(cells)
			cells++
		}
		head.inDegree++
		tail.scratch++
		if kept < i {
			*storage.Uncheck(arcs).At(kept) = *a
		}
		kept++
	}
	return kept, cells
}

// arcsInto yields the slot and the tail of each arc that enters a node, including the stand-ins. A slot is where
// the tail is stored: node v has the slots 2v and 2v+1, and the cells of d.overflow follow those of all the nodes.
func (d *DAG) arcsInto(node int32) iter.Seq2[int, int32] {
	return func(yield func(int, int32) bool) {
		x := &d.info[node]
		if !yield(2*int(node), x.tails[0]) || !yield(2*int(node)+1, x.tails[1]) {
			return
		}
		for i := x.more; i != storage.None && yield(2*len(d.info)+int(i), d.overflow[i].tail); {
			i = d.overflow[i].previous
		}
	}
}
