package hierarchy

import (
	"context"
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
	"sync/atomic"
	"unsafe"

	"gophax/internal/frontal"
	"gophax/internal/parallel"
	"gophax/internal/prefetch"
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
	used     = 1 << iota
	tied     // some other way to unpack it is nearly as short
	asHalves // it has been unpacked into two halves
	asArcs   // it has been unpacked into parallel arcs
)

// halves has the slots of a shortcut's halves. If the shortcut stands for parallel arcs, it has indices in
// [Hierarchy.arcs] instead: the bitwise complement of the first arc's, which is negative, and the last arc's.
type halves struct{ first, second int32 }

// NewShortcuts returns shortcuts with no flow. Parallel arcs of equal length divide a derivative in proportion
// to share(arc). If share is nil, the first arc takes it all.
func (m *Metric) NewShortcuts(mem *scratch.Arena, share func(arc int32) float64) *Shortcuts {
	return &Shortcuts{
		Flows: scratch.Make[float64](mem, m.numArcs), metric: m, share: share,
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
		s.marks[slot] &= tied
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
			if s.unpackFronts(s.metric.Tasks[tasks[i]].Fronts, tolerance*farthest) {
				anyTied.Store(true)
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

// unpackFronts unpacks the used shortcuts of some fronts, last first, and reports whether any is tied. Two ways to make
// a shortcut tie if their lengths differ by at most widestTie.
func (s *Shortcuts) unpackFronts(fronts []int32, widestTie float64) (hasTies bool) {
	// The halves of a shortcut are mostly in the next few fronts, so those are prefetched, up to this many slots.
	const ahead = 1 << 14
	m, fetched, lead := s.metric, len(fronts), int32(0)
	for _, front := range slices.Backward(fronts) {
		for ; fetched > 0 && lead < ahead; fetched-- {
			lo, hi := m.slotsOf(fronts[fetched-1])
			if lead += hi - lo; hi-lo < ahead {
				prefetch.Range(m.lengths, int(lo), int(hi-lo))
				prefetch.Range(s.marks, int(lo), int(hi-lo))
			}
		}
		rows := m.rowsOf(front)
		lo, hi := m.slotsOf(front)
		for slot := lastUsed(s.marks, lo, hi); slot >= lo; slot = lastUsed(s.marks, lo, slot) {
			head, tail := m.entryOf(front, slot)
			count, h := m.split(rows[head], rows[tail], min(m.lengths[slot]+widestTie, math.MaxFloat64))
			if count == 0 {
				continue // it stands for arcs, and is left to loadArcs
			}
			s.add(h.first, s.values[slot])
			s.add(h.second, s.values[slot])
			if *s.halvesOf(slot), s.marks[slot] = h, s.marks[slot]|asHalves; count > 1 {
				s.marks[slot], hasTies = s.marks[slot]|tied, true
			}
		}
		hasTies = s.loadArcs(front, widestTie) || hasTies
		lead -= hi - lo
	}
	return hasTies
}

// loadArcs unpacks those of a front's used shortcuts that were not split into halves, and gives their flows to their
// arcs. It reports whether an arc ties with some other way to unpack its shortcut.
func (s *Shortcuts) loadArcs(front int32, widestTie float64) (hasTies bool) {
	m, f := s.metric, &s.metric.Fronts[front]
	for i, end := m.arcs.First[f.Lo], m.arcs.First[f.Hi]; i < end; i++ {
		slot := m.slotOfArc[i]
		mark, length := s.marks[slot], m.lengths[slot]
		if mark&used == 0 || m.arcLengths[i] > length+widestTie {
			continue
		}
		if mark&asHalves != 0 || m.arcLengths[i] != length {
			s.marks[slot], hasTies = mark|tied, true
		} else if mark&asArcs == 0 {
			h, flow := halves{^i, i}, s.values[slot]
			for h.second+1 < end && m.slotOfArc[h.second+1] == slot {
				h.second++
			}
			s.eachArc(h, func(arc int32, fraction float64) { s.Flows[arc] = fraction * flow })
			*s.halvesOf(slot), s.marks[slot] = h, mark|asArcs
		}
	}
	return hasTies
}

// lastUsed returns the last used slot in [lo, hi), or lo-1 if there is none.
func lastUsed(marks []uint8, lo, hi int32) int32 {
	for ; hi-8 >= lo; hi -= 8 {
		if word := binary.LittleEndian.Uint64(marks[hi-8:]) & (used * 0x0101010101010101); word != 0 {
			return hi - 1 - int32(bits.LeadingZeros64(word)/8)
		}
	}
	for hi--; hi >= lo && marks[hi]&used == 0; {
		hi--
	}
	return hi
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
			case m.arcLengths[i] != m.arcLengths[first]:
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
