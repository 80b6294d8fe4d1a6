package hierarchy

import (
	"slices"

	"gophax/gocore/graph/internal/storage"
	"gophax/internal/frontal"
	"gophax/internal/prefetch"
	"gophax/internal/scratch"
)

// A Sweep finds the distances from up to [Lanes] sources to some targets, and is reused for the next sources.
//
// A shortest path is a series of shortcuts that goes up the order of elimination, and then down. So the sweep
// goes up through the ancestors of the sources, and down through those of the targets (RPHAST; Delling,
// Goldberg and Werneck, 2011). A node has a label for each of the two phases that visits it.
type Sweep struct {
	*Metric
	// Dist has the labels of the way down, which are the distances, and then those of the way up. Where a label is
	// an int32, it is an index into Dist.
	Dist []Label

	mem      *scratch.Arena
	sources  []int32
	targets  []int32 // the targets' labels
	up, down selection
}

// A selection is some fronts, with all their ancestors in the elimination tree.
type selection struct {
	fronts   []int32 // in order
	firstRow []int32 // by front: where its rows begin in labels, or None if it is not selected
	labels   []int32 // the label of each row
	end      int32   // one past the last label
}

// NewSweep returns a sweep that takes its memory from mem.
func (m *Metric) NewSweep(mem *scratch.Arena) *Sweep {
	return &Sweep{Metric: m, mem: mem, up: m.newSelection(mem), down: m.newSelection(mem)}
}

func (h *Hierarchy) newSelection(mem *scratch.Arena) selection {
	s := selection{fronts: scratch.Make[int32](mem, len(h.Fronts))[:0], firstRow: scratch.Make[int32](mem, len(h.Fronts))}
	storage.Fill(s.firstRow, frontal.None)
	return s
}

// choose selects the front of position[node] for each node, and its ancestors. Their labels begin at index first.
func (h *Hierarchy) choose(mem *scratch.Arena, s *selection, nodes, position []int32, first int32) {
	for _, front := range s.fronts {
		s.firstRow[front] = frontal.None
	}
	s.fronts, s.end = s.fronts[:0], first
	rows := int32(0)
	add := func(front int32) {
		if front != frontal.None && s.firstRow[front] == frontal.None {
			s.fronts, s.firstRow[front], rows = append(s.fronts, front), rows, rows+h.Fronts[front].Size
		}
	}
	// The tree is climbed breadth first, so that the cache misses of different nodes overlap.
	for _, node := range nodes {
		add(h.frontOf[position[node]])
	}
	for i := 0; i < len(s.fronts); i++ {
		f := &h.Fronts[s.fronts[i]]
		add(f.Parent)
		prefetch.Range(h.RowInParent, f.FirstRow+f.Pivots(), f.Border())
	}
	slices.Sort(s.fronts)
	s.labels = scratch.Resize(mem, s.labels, int(rows))
	for _, front := range slices.Backward(s.fronts) {
		f, labels := &h.Fronts[front], h.labelsOf(s, front)
		for i := range f.Pivots() {
			labels[i] = s.end
			s.end++
		}
		if f.Parent != frontal.None {
			above, border := h.labelsOf(s, f.Parent), labels[f.Pivots():]
			for i, row := range h.RowInParent[f.FirstRow+f.Pivots():][:len(border)] {
				border[i] = above[row]
			}
		}
	}
}

// labelsOf returns the labels of a front's rows, or nil if it is not selected. Those of the pivots are consecutive.
func (h *Hierarchy) labelsOf(s *selection, front int32) []int32 {
	if s.firstRow[front] == frontal.None {
		return nil
	}
	return s.labels[s.firstRow[front]:][:h.Fronts[front].Size]
}

// labelOf returns the label of a position, or None if it is not selected.
func (h *Hierarchy) labelOf(s *selection, position int32) int32 {
	front := h.frontOf[position]
	if labels := h.labelsOf(s, front); labels != nil {
		return labels[position-h.Fronts[front].Lo]
	}
	return frontal.None
}

// SweepSize returns how many shortcuts a sweep relaxes, and how many labels it has.
func (h *Hierarchy) SweepSize(sources, targets []int32) (shortcuts, labels int) {
	var mem scratch.Arena
	defer mem.Reset()
	s := h.newSelection(&mem)
	for _, nodes := range [][]int32{sources, targets} {
		h.choose(&mem, &s, nodes, h.RowPosition, s.end)
		for _, front := range s.fronts {
			lo, hi := h.slotsOf(front)
			shortcuts += int(hi-lo) / 2
		}
	}
	return shortcuts, int(s.end)
}

// SetTargets chooses the targets of the next runs, and overwrites each with the index of its label. The
// sweep keeps the slice.
func (s *Sweep) SetTargets(targets []int32) {
	s.targets = targets
	s.choose(s.mem, &s.down, targets, s.RowPosition, 0)
	for i, node := range targets {
		targets[i] = s.labelOf(&s.down, s.RowPosition[node])
	}
}

// Run sets Dist, with one source in each of the first lanes. It keeps the sources.
func (s *Sweep) Run(sources []int32) {
	s.sources = sources
	s.choose(s.mem, &s.up, sources, s.start, s.down.end)
	if n := int(s.up.end); n > cap(s.Dist) {
		s.Dist = scratch.Make[Label](s.mem, n+n/8+min(n, 4096)) // with room for the sources to come
	}
	s.Dist = s.Dist[:s.up.end]
	fillInf(s.Dist[s.down.end:])
	for lane, source := range sources {
		s.Dist[s.labelOf(&s.up, s.start[source])][lane] = 0
	}
	for i, front := range s.up.fronts {
		lo, hi := s.slotsOf(s.up.fronts[min(i+2, len(s.up.fronts)-1)])
		prefetch.Range(s.lengths, int(lo), min(int(hi-lo), lookAhead))
		rows, pivots, lengths := s.labelsOf(&s.up, front), s.Fronts[front].Pivots(), s.lengths[s.firstSlot[front]:]
		ascend(s.Dist, rows[:pivots], lengths, len(rows))
		relax(s.Dist, rows[pivots:], rows[:pivots], lengths[pivots*len(rows):], pivots)
	}
	for i, front := range slices.Backward(s.down.fronts) {
		next := s.down.fronts[max(i-1, 0)]
		size := s.Fronts[next].Pivots() * int(s.Fronts[next].Size)
		prefetch.Range(s.lengths, int(s.firstSlot[next])+max(size-lookAhead, 0), min(size, lookAhead))
		rows, pivots := s.labelsOf(&s.down, front), s.Fronts[front].Pivots()
		if own, up := s.Dist[rows[0]:][:pivots], s.labelsOf(&s.up, front); up != nil {
			copy(own, s.Dist[up[0]:])
		} else {
			fillInf(own)
		}
		descend(s.Dist, rows, pivots, s.lengths[s.firstSlot[front]:])
	}
	// A source that paths may not pass through has started from its copy, so its own label is not yet 0.
	for lane, source := range sources {
		if label := s.labelOf(&s.down, s.RowPosition[source]); label != frontal.None {
			s.Dist[label][lane] = 0
		}
	}
}
