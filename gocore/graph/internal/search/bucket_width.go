package search

// A widthController adapts the width of Δ-stepping's buckets during a search. It deals with the two
// causes of repeated scans:
//
//   - The buckets are too wide. It narrows them, and in the end sets the width to 0, at which the order
//     is exact and the search is Dijkstra's.
//   - A plateau of arcs that are nearly 0 lies in one bucket, however narrow, and is scanned again for
//     each shorter path into it. The controller makes the order exact for a while, so that the plateau is
//     scanned once.
//
// The total work is linear. A scan in exact order is a node's last, and other repeats are limited to a
// fraction of the first scans. An exact phase begins only after more scans than the heap had entries,
// which pays for rebuilding the heap.
type widthController struct {
	width      float64
	allowance  int // how many arcs may be scanned again for every two first scans
	wasted     int // the arcs that were scanned again, beyond the allowance
	narrowings int

	key        uint64 // of the current bucket
	scans      int    // so far in that bucket
	plateau    int    // the number of scans at which the bucket counts as a plateau
	exact      bool
	exactScans int // for how many more scans the order stays exact, at least
}

const (
	// maxNarrowings is how often the buckets are narrowed before the order becomes exact for good.
	maxNarrowings = 3
	// tolerableWaste is how much repeated work is not worth rebuilding the heap for.
	tolerableWaste = 1024
)

// update takes the size of a batch that was scanned, how many of its nodes had been scanned before, and
// the number of their arcs. It reports whether the heap must change to another width.
func (c *widthController) update(h *radixHeap, scans, repeats, repeatedArcs int) (width float64, changed bool) {
	if c.width == 0 {
		return 0, false
	}
	if h.last != c.key || c.plateau == 0 {
		if c.exact && c.exactScans <= 0 {
			c.exact, c.plateau = false, 0
			return c.width, true
		}
		c.key, c.scans, c.plateau = h.last, 0, tolerableWaste+2*h.entries
	}
	if c.exact {
		c.exactScans -= scans
		return 0, false
	}
	c.scans += scans
	c.wasted += repeatedArcs - c.allowance*(scans-repeats)/2
	switch {
	case c.wasted > tolerableWaste:
		if c.width /= 16; c.narrowings >= maxNarrowings {
			c.width = 0
		}
		c.wasted, c.narrowings, c.plateau = 0, c.narrowings+1, 0
		return c.width, true
	case c.scans > c.plateau:
		c.exact, c.exactScans = true, 2*c.scans
		return 0, true
	}
	return 0, false
}
