package hierarchy

import (
	"slices"

	"gophax/gocore/graph/internal/storage"
	"gophax/internal/frontal"
	"gophax/internal/scratch"
)

// tolerance is the relative difference within which two paths may tie. It is wider than a search's, to leave
// room for rounding. So a path that has no tie here would have none in a search.
const tolerance = 4 * storage.Tolerance

// A Trace follows the shortest paths of a [Sweep] back from their targets, and so finds a tree of shortcuts for
// each lane. To fill it, call [Trace.Reset], put a flow on each target in Value, and call [Trace.Run].
//
// Each simple path of the graph is made from shortcuts in just one way. So a shortest path is unique unless,
// in tracing it back and unpacking it, some choice is nearly as short as the best.
type Trace struct {
	*Sweep
	// Value holds the cotangent of each label before [Trace.Run], and its tangent after [Trace.Forward].
	Value []Label
	// Steps runs from the targets back to the sources: each step comes before the step into its tail.
	Steps []Step
	// Tied has the lanes in which some path with a flow is not unique. Their steps must not be used.
	Tied LaneSet
	// Farthest has, for each lane, the greatest distance that any run has traced.
	Farthest Label

	shortcuts    *Shortcuts
	state        []labelState
	limit        float64
	codes, spare Label
}

type labelState struct {
	roots   LaneSet // the lanes whose source is this label's node
	entered LaneSet // the lanes that already have a step into the label; a second step is a tie
	isUsed  bool    // the label is a target or the tail of a step; if not, its Value is 0
}

// A Step is the last shortcut of the paths to one label, in some lanes.
type Step struct {
	tail, head int32 // labels
	slot       int32 // or None, where the paths turn from going up to going down
	lanes      LaneSet
	flow       float64 // in all those lanes together
}

// NewTrace returns a trace of the sweep.
func (s *Sweep) NewTrace(shortcuts *Shortcuts) *Trace {
	return &Trace{Sweep: s, shortcuts: shortcuts}
}

// Reset prepares for the sweep's latest run, and sets every value to 0.
func (t *Trace) Reset() {
	if n := cap(t.Dist); n > len(t.Value) {
		t.Value, t.state = scratch.Zeros[Label](t.mem, n), scratch.Zeros[labelState](t.mem, n)
	}
	t.clearValues()
	clear(t.state)
	t.Steps, t.Tied = t.Steps[:0], 0
	for _, label := range t.targets {
		t.state[label].isUsed = true
	}
	for lane, source := range t.sources {
		t.state[t.labelOf(&t.up, t.start[source])].roots |= 1 << lane
		if label := t.labelOf(&t.down, t.RowPosition[source]); label != frontal.None {
			t.state[label].roots |= 1 << lane
		}
	}
}

func (t *Trace) clearValues() {
	for label, state := range t.state {
		if state.isUsed {
			t.Value[label] = Label{}
		}
	}
}

// Run sends the flows back to their sources, which is the sweep in reverse. It ignores a flow whose distance is
// above the limit, which must be finite.
func (t *Trace) Run(limit float64) {
	t.limit = limit
	for _, front := range t.down.fronts {
		if t.Tied == 1<<len(t.sources)-1 {
			return
		}
		rows, up := t.labelsOf(&t.down, front), t.labelsOf(&t.up, front)
		for i := range int32(t.Fronts[front].Pivots()) {
			if t.open(rows[i]) {
				if t.enter(rows[i], rows[i+1:], front, i, i+1); up != nil {
					t.enter(rows[i], up[i:i+1], frontal.None, 0, 0) // the path turns here from going up
				}
			}
		}
	}
	for _, front := range slices.Backward(t.up.fronts) {
		rows, pivots := t.labelsOf(&t.up, front), t.Fronts[front].Pivots()
		for row, label := range slices.Backward(rows) {
			if t.open(label) {
				t.enter(label, rows[:min(row, pivots)], front, int32(row), 0)
			}
		}
	}
}

// open ends the flows that have reached their source at a label, and reports whether the label may have other flows.
func (t *Trace) open(label int32) bool {
	for lanes := t.state[label].roots; lanes != 0; lanes &= lanes - 1 {
		t.Value[label][lanes.first()] = 0
	}
	return t.state[label].isUsed
}

var turnLength float64 // always 0: the length of the step at which a path turns from going up to going down

// enter adds the tight steps into a label from some tails. Their shortcuts are in one row of a front, from the
// given column on. If the front is None, there is one tail, at length 0.
func (t *Trace) enter(head int32, tails []int32, front, row, column int32) {
	lengths, slot := &turnLength, int32(0)
	if front != frontal.None && len(tails) > 0 {
		slot = t.rowSlot(front, row) + column
		lengths = &t.lengths[slot]
	}
	flow := &t.Value[head]
	lanes := findTight(&t.codes, flow, &t.Farthest, &t.spare, &t.limit, &t.Dist[0], head, tails, lengths)
	entered := &t.state[head].entered
	t.Tied, *entered = t.Tied|lanes&*entered, *entered|lanes
	for lanes &^= t.Tied; lanes != 0; {
		code := &t.codes[lanes.first()]
		if *code >= 2*tightCode {
			t.Tied, lanes = t.Tied|1<<lanes.first(), lanes&(lanes-1)
			continue
		}
		j := int32(*code - tightCode)
		s := Step{tail: tails[j], head: head, slot: frontal.None}
		if s.lanes, s.flow = move(&t.Value[s.tail], flow, &t.codes, &t.spare, code); front != frontal.None {
			if s.slot = slot + j; t.shortcuts.hasTies && t.shortcuts.marks[s.slot]&tied != 0 {
				t.Tied |= s.lanes
			}
		}
		t.Steps, t.state[s.tail].isUsed, lanes = append(scratch.Grow(t.mem, t.Steps, 1), s), true, lanes&^s.lanes
	}
}

// Forward sets Value to the change in each distance that had a flow, after [Shortcuts.Differentiate].
func (t *Trace) Forward() {
	t.clearValues()
	for _, s := range slices.Backward(t.Steps) {
		from, to, change := &t.Value[s.tail], &t.Value[s.head], 0.0
		if s.slot != frontal.None {
			change = t.shortcuts.values[s.slot]
		}
		for lanes := s.lanes; lanes != 0; lanes &= lanes - 1 {
			to[lanes.first()] = from[lanes.first()] + change
		}
	}
}

// LinkRoutes prepares for [Trace.AppendRoute]. It sets Value to 1 plus the number of the step into each label.
func (t *Trace) LinkRoutes() {
	t.clearValues()
	for i, s := range t.Steps {
		for lanes := s.lanes; lanes != 0; lanes &= lanes - 1 {
			t.Value[s.head][lanes.first()] = float64(i + 1)
		}
	}
}

// AppendRoute appends the numbers of the arcs on a path that had a flow, from its target back to its source.
// The shortcuts must be unpacked.
func (t *Trace) AppendRoute(arcs []int32, label int32, lane int) []int32 {
	for t.Value[label][lane] != 0 {
		s := t.Steps[int(t.Value[label][lane])-1]
		if label = s.tail; s.slot != frontal.None {
			arcs = t.shortcuts.appendArcs(t.mem, arcs, s.slot)
		}
	}
	return arcs
}
