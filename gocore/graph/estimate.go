package graph

import (
	"context"
	"math"
	"slices"

	"gophax/gocore/graph/internal/hierarchy"
	"gophax/gocore/graph/internal/search"
	"gophax/internal/frontal"
	"gophax/internal/parallel"
	"gophax/internal/scratch"
	"gophax/internal/vec"
)

// These estimates choose between a search for each row and a contraction hierarchy, whose terms package
// hierarchy defines. The two round differently, so the choice must not depend on the number of threads, or
// on what a cache holds.

// The times of some steps, in nanoseconds on one core.
const (
	searchTime       = 8    // for each node and arc that a search scans
	analysisTime     = 4000 // for each node of the graph; rounded up, since an analysis starts on few threads
	shortcutTime     = 6    // to assemble and store a shortcut
	contributionTime = 1    // to store an entry of a contribution block, and pass it to its parent
	cellTime         = 2    // to read one distance of the result
)

const (
	// minSweptRows is the fewest searches for which a hierarchy is considered.
	minSweptRows = 2
	// landmarkGain is about how many times fewer nodes a search scans with landmarks.
	landmarkGain = 4
	// maxConcurrent is how many problems are assumed to hold a hierarchy at once.
	maxConcurrent = 32
)

// The sizes of some things, in bytes.
const (
	lengthBytes = 8   // a shortcut's length, or an entry of a contribution block
	flowBytes   = 9   // a shortcut's flow and marks
	labelBytes  = 590 // a label's distances, flows and state, with an eighth to spare
)

// hierarchyHandicap multiplies the time of a hierarchy. It is a variable so that tests can force either method.
var hierarchyHandicap = 1.0

// A cost is what a hierarchy takes for one problem.
type cost struct{ time, bytes float64 }

// costOf estimates a cost from three counts: the relaxations of a customization (work), all the
// shortcuts, and those that one sweep relaxes (swept).
func (p *plan[T, I]) costOf(one *problem[T], work, shortcuts, swept float64) cost {
	// One relaxation is an addition and a minimum, in one lane.
	relaxation, rows := 48/float64(max(vec.Bits(), 64)), float64(len(one.pending))
	analysis := analysisTime * float64(p.Nodes+p.Arcs/32)
	if !p.ownEdges && p.query.NoThrough.shared() {
		analysis /= float64(p.batch)
	}
	sweeps := math.Ceil(rows/hierarchy.Lanes)*hierarchy.Lanes*swept*relaxation + rows*float64(p.cols)*cellTime
	return cost{analysis + work*relaxation + shortcuts*shortcutTime + sweeps, (lengthBytes + flowBytes) * shortcuts}
}

// guessCost estimates a cost with no analysis. It assumes that a list of edges is planar, and uses a grid's shape.
func (p *plan[T, I]) guessCost(one *problem[T]) cost {
	n := float64(p.places())
	separator := math.Sqrt(n) / 2
	if len(p.shape) > 1 {
		separator = n / float64(slices.Max(p.shape))
	}
	if len(p.shape) == 3 {
		n = max(n, separator*separator/2)
	}
	// Nested dissection of a square of side s takes about 10 s³ steps for each triangular factor (George, 1973).
	return p.costOf(one, 20*separator*separator*separator, 40*n, min(20*n, 4*separator*separator*math.Log2(float64(p.cols+1))))
}

// countCost estimates a cost from an analysis, and returns the number of labels in one sweep too. The
// rows must be in the order in which they would be swept.
func (p *plan[T, I]) countCost(mem *scratch.Arena, h *hierarchy.Hierarchy, one *problem[T], rows []int32) (_ cost, labels int) {
	rows = rows[len(rows)/2:] // one sweep from the middle stands for all
	sources, targets := make([]int32, 0, hierarchy.Lanes), []int32(nil)
	for lane, row := range rows[:min(len(rows), hierarchy.Lanes)] {
		if sources = append(sources, one.sources[row]); lane == 0 || one.paired {
			for _, node := range columns(one.targetsOf(int(row))) {
				targets = append(scratch.Grow(mem, targets, 1), node)
			}
		}
	}
	swept, labels := h.SweepSize(sources, targets)
	c := p.costOf(one, h.Relaxations, float64(h.NumShortcuts), float64(swept))
	c.time += h.Contributions * contributionTime
	// The stacks of contribution blocks are freed before the flows and the labels are made.
	sweeping := flowBytes*h.NumShortcuts + labelBytes*labels*p.maxWorkers(h, labels, len(one.pending))
	c.bytes = float64(lengthBytes*h.NumShortcuts + max(lengthBytes*h.StackSize(), sweeping))
	return c, labels
}

// A trial runs a few of a problem's searches, to learn how early they stop. It ends once the choice is clear.
type trial struct {
	finished, scans int // how many searches have finished, and their scans
	atLeast         int // the scans of all the searches so far, with one that was cut short
}

// pays reports whether a hierarchy fits in memory, and is quicker than the searches.
func (p *plan[T, I]) pays(ctx context.Context, w *worker, one *problem[T], t *trial, c cost) (bool, error) {
	rows, samples := len(one.pending), 2
	breakEven := hierarchyHandicap * c.time / (float64(rows) * searchTime * float64(p.Nodes+p.Arcs)) // the share of nodes scanned at which the methods tie
	if one.paired {
		if samples = 4; rows >= search.MinLandmarkPairs { // pairs differ more than the rows of a table
			breakEven *= landmarkGain
		}
	}
	if !(breakEven < 1) || c.bytes*float64(min(p.batch, maxConcurrent)) > frontal.MemoryLimit()/3 {
		return false, nil
	}
	enough := int(breakEven * float64(samples*p.places()))
	for t.finished < samples && t.atLeast < enough {
		row := int(one.pending[(2*t.finished+1)*rows/(2*samples)])
		goal := one.goalOf(row)
		goal.MaxScans = (enough - t.scans) * 5 / 4 // with a margin, since a second call reuses the trial with another cost
		if err := w.Run(ctx, one.graph, one.sourcesOf(row), goal); err != nil {
			return false, err
		}
		if t.atLeast = t.scans + len(w.Order); len(w.Order) < goal.MaxScans {
			t.finished, t.scans = t.finished+1, t.atLeast
		}
	}
	return t.atLeast >= enough, nil
}

// maxWorkers bounds the threads that sweep one problem. It allows two, or more if their labels take no more
// memory than the shortcuts do, or than the problem's share of 300 MB.
func (p *plan[T, I]) maxWorkers(h *hierarchy.Hierarchy, labels, rows int) int {
	lanes := max(h.NumShortcuts, 1<<24/min(p.batch, maxConcurrent))
	return min((rows+hierarchy.Lanes-1)/hierarchy.Lanes, max(lanes/(labels*hierarchy.Lanes), 2))
}

// countWorkers returns how many threads sweep.
func (p *plan[T, I]) countWorkers(h *hierarchy.Hierarchy, labels, rows int) int {
	if !p.splitsRows() {
		return 1
	}
	return min(parallel.Threads(), p.maxWorkers(h, labels, rows))
}
