package hierarchy

import (
	"context"
	"encoding/binary"
	"slices"
	"sync/atomic"
	"unsafe"

	"gophax/internal/frontal"
	"gophax/internal/parallel"
	"gophax/internal/scratch"
)

// Shortcuts unpacks the shortcuts that some traces use into arcs, which is the factorisation in reverse. To
// fill it, [Shortcuts.Load] the traces' steps, and call [Shortcuts.Unpack].
//
// A shortcut has two halves that meet at an earlier node, or else it is the shortest of some parallel arcs. The
// halves have lower slots than the whole.
type Shortcuts struct {
	// Flows has the flow on each arc, after [Shortcuts.Unpack].
	Flows []float64

	metric  *Metric
	share   func(arc int32) float64
	hasTies bool
	marks   []uint8 // by slot
	// A used slot holds its flow, then its halves once it is unpacked, and then perhaps its tangent.
	values []float64
}

// The marks of a slot.
const (
	used = 1 << iota
	tied // some other way to unpack it is nearly as short
)

// halves has the slots of a shortcut's halves. If the shortcut stands for parallel arcs, it has indices in
// [Hierarchy.arcs] instead: the bitwise complement of the first arc's, which is negative, and the last arc's.
type halves struct{ first, second int32 }

// NewShortcuts returns shortcuts with no flow. Parallel arcs of equal length divide a derivative in proportion
// to share(arc). If share is nil, the first arc takes it all.
func (m *Metric) NewShortcuts(mem *scratch.Arena, share func(arc int32) float64) *Shortcuts {
	return &Shortcuts{
		Flows: scratch.Make[float64](mem, len(m.arcLengths)), metric: m, share: share,
		marks: scratch.Zeros[uint8](mem, m.NumShortcuts), values: scratch.Make[float64](mem, m.NumShortcuts),
	}
}

func (s *Shortcuts) halvesOf(slot int32) *halves { return (*halves)(unsafe.Pointer(&s.values[slot])) }

func (s *Shortcuts) add(slot int32, flow float64) {
	if s.marks[slot]&used != 0 {
		flow += s.values[slot]
	}
	s.values[slot], s.marks[slot] = flow, s.marks[slot]|used
}

// Load adds the flows of some steps to their shortcuts.
func (s *Shortcuts) Load(steps []Step) {
	for _, step := range steps {
		if step.slot != frontal.None {
			s.add(step.slot, step.flow)
		}
	}
}

// Unload takes away all flows. The ties stay marked.
func (s *Shortcuts) Unload() {
	for slot := range s.marks {
		s.marks[slot] &^= used
	}
}

// Unpack passes the flows down to the arcs. It reports whether some shortcut is tied, to the tolerance of a path
// of length farthest. If so, Flows is wrong; but later traces mark as tied the lanes that use such shortcuts.
func (s *Shortcuts) Unpack(ctx context.Context, farthest float64) (hasTies bool, err error) {
	var anyTied atomic.Bool
	clear(s.Flows)
	for _, tasks := range slices.Backward(s.metric.Stages) {
		// The tasks of a stage have disjoint subtrees, so the order of each sum is fixed.
		err := parallel.For(ctx, len(tasks), 1, func(i, _ int) error {
			for _, front := range slices.Backward(s.metric.Tasks[tasks[i]].Fronts) {
				if s.unpackFront(front, tolerance*farthest) {
					anyTied.Store(true)
				}
			}
			return nil
		})
		if err != nil {
			return false, err
		}
	}
	if s.hasTies = anyTied.Load(); s.hasTies {
		s.eachUnpacked(func(slot int32, h halves) {
			if h.first >= 0 {
				s.marks[slot] |= s.marks[h.first] | s.marks[h.second]
			}
		})
	}
	return s.hasTies, nil
}

// unpackFront unpacks a front's used shortcuts, last first. Two ways to make a shortcut tie if their lengths
// differ by at most widestTie.
func (s *Shortcuts) unpackFront(front int32, widestTie float64) (hasTies bool) {
	m := s.metric
	rows, end := m.rowsOf(front), m.rowSlot(front, m.Fronts[front].Size)
	for head := int32(len(rows)) - 1; head >= 0; head-- {
		first := m.rowSlot(front, head)
		for tail := lastUsed(s.marks[first:end]); tail >= 0; tail = lastUsed(s.marks[first:][:tail]) {
			slot := first + int32(tail)
			best, flow := m.bestSplit(rows[head], rows[tail], slot, widestTie), s.values[slot]
			if best.runnerUp-best.length <= widestTie {
				s.marks[slot], hasTies = used|tied, true
			}
			h := halves{^best.firstArc, best.lastArc}
			if best.front == frontal.None {
				s.eachArc(h, func(arc int32, fraction float64) { s.Flows[arc] = fraction * flow })
			} else {
				h = halves{m.rowSlot(best.front, best.via) + best.tail, m.rowSlot(best.front, best.head) + best.via}
				s.add(h.first, flow)
				s.add(h.second, flow)
			}
			*s.halvesOf(slot) = h
		}
		end = first
	}
	return hasTies
}

// lastUsed returns the index of the last used mark, or -1.
func lastUsed(marks []uint8) int {
	i := len(marks)
	for i >= 8 && binary.LittleEndian.Uint64(marks[i-8:])&(used*0x0101010101010101) == 0 {
		i -= 8
	}
	for i--; i >= 0 && marks[i]&used == 0; {
		i--
	}
	return i
}

// eachUnpacked visits each used shortcut after its halves.
func (s *Shortcuts) eachUnpacked(visit func(slot int32, h halves)) {
	for slot, mark := range s.marks {
		if mark&used != 0 {
			visit(int32(slot), *s.halvesOf(int32(slot)))
		}
	}
}

// Differentiate finds the tangent of each unpacked shortcut, given that of each arc, for [Trace.Forward].
func (s *Shortcuts) Differentiate(tangent []float64) {
	s.eachUnpacked(func(slot int32, h halves) {
		if s.values[slot] = 0; h.first >= 0 {
			s.values[slot] = s.values[h.first] + s.values[h.second]
		} else {
			s.eachArc(h, func(arc int32, fraction float64) { s.values[slot] += fraction * tangent[arc] })
		}
	})
}

// eachArc visits the parallel arcs that a shortcut stands for, with their fractions of its derivative.
func (s *Shortcuts) eachArc(h halves, visit func(arc int32, fraction float64)) {
	m, first, total := s.metric, ^h.first, 0.0
	if first == h.second || s.share == nil {
		visit(m.arcs.Head[first], 1)
		return
	}
	for _, summing := range [...]bool{true, false} {
		for i := first; i <= h.second; i++ {
			switch arc := m.arcs.Head[i]; {
			case m.slotOfArc[i] != m.slotOfArc[first] || m.arcLengths[arc] != m.lengths[m.slotOfArc[i]]:
			case summing:
				total += s.share(arc)
			default:
				visit(arc, s.share(arc)/total)
			}
		}
	}
}

// appendArcs appends the arcs of an unpacked shortcut, last first.
func (s *Shortcuts) appendArcs(mem *scratch.Arena, arcs []int32, slot int32) []int32 {
	h := *s.halvesOf(slot)
	if h.first >= 0 {
		return s.appendArcs(mem, s.appendArcs(mem, arcs, h.second), h.first)
	}
	return append(scratch.Grow(mem, arcs, 1), s.metric.arcs.Head[^h.first])
}
