// Package hierarchy answers many searches of one graph from a customizable contraction hierarchy (Dibbelt,
// Strasser and Wagner, 2016), and differentiates the answers. No arc may be negative.
//
// The hierarchy is a sparse LU factorisation in the (min, +) semiring (Carré, 1971), so its order and its
// fronts are those of package frontal. An entry of the factors is a shortcut: the shortest path between two
// nodes that passes only through nodes eliminated before both. There are three phases:
//
//   - [Analyse] needs only the ends of the arcs.
//   - [Hierarchy.Customize] takes their lengths, and factors.
//   - A [Sweep] does forward and back substitution, with a source in each lane. It can then trace the
//     shortest paths, whose shortcuts [Shortcuts] unpacks.
package hierarchy

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sync/atomic"

	"gophax/gocore/graph/internal/storage"
	"gophax/internal/digraph"
	"gophax/internal/frontal"
	"gophax/internal/frontal/cache"
	"gophax/internal/frontal/order"
	"gophax/internal/frontal/symbolic"
	"gophax/internal/scratch"
)

var inf = math.Inf(1)

// A Hierarchy is the pattern of the shortcuts. Its matrix has an entry for each arc, in the row of the head and
// the column of the tail. A node's position is its index in the order of elimination.
//
// A slot holds the length of one shortcut. A front has slots for the whole row of each pivot, and then for
// the pivots' columns in each row of its border, which is the rows that are not pivots.
type Hierarchy struct {
	*symbolic.Analysis
	NumShortcuts  int     // the number of slots
	Relaxations   float64 // how many relaxations a customization takes
	Contributions float64 // the entries of all the contribution blocks

	start     []int32 // by node: where its searches start, which is its copy's position if it is in noThrough
	frontOf   []int32 // by position
	firstSlot []int32 // by front

	holders     digraph.Graph // for each position, the fronts that have it as a row, in order
	rowInHolder []int32       // indexed like holders.Head
	arcs        digraph.Graph // for each position, the arcs of which it is the earlier end, by slot and then by number
	slotOfArc   []int32       // indexed like arcs.Head

	latest atomic.Pointer[cache.Item] // the last [Metric] that was cached
}

const (
	// maxFill bounds the entries of a triangular factor, per node and arc. A graph in the plane needs under 15.
	maxFill = 32
	// maxHeight bounds the height of the elimination tree, which is how deeply shortcuts can nest.
	maxHeight = 1 << 17
)

// Analyse returns the hierarchy of some arcs, or nil if it would be too large. noThrough is nil, or marks the
// nodes that a path may not pass through. The caller must release the cache item, which owns the memory.
func Analyse(ctx context.Context, nodes int, arcs []storage.Arc, noThrough []bool) (*Hierarchy, *cache.Item, error) {
	key := cache.Key{Tag: [2]any{"hierarchy", nodes}, Parts: [][]byte{frontal.Bytes(arcs), frontal.Bytes(noThrough)}}
	item, err := cache.Analyses.Obtain(key, func(mem *scratch.Arena) (any, error) { return analyse(ctx, mem, nodes, arcs, noThrough) })
	if err != nil {
		return nil, nil, err
	}
	return item.Value.(*Hierarchy), item, nil
}

func analyse(ctx context.Context, mem *scratch.Arena, nodes int, arcs []storage.Arc, noThrough []bool) (*Hierarchy, error) {
	var temporary scratch.Arena
	defer temporary.Reset()
	// The arcs that leave a marked node are moved to a copy of it, which no arc enters.
	leaving, form := digraph.UpTo(&temporary, nodes), frontal.Form{N: nodes, Kind: frontal.Positive}
	for node, marked := range noThrough {
		if marked {
			leaving[node] = int32(form.N)
			form.N++
		}
	}
	entries := scratch.Make[frontal.Entry](&temporary, len(arcs))
	for i, a := range arcs {
		if entries[i] = (frontal.Entry{Row: a.Head, Column: leaving[a.Tail]}); a.Head == a.Tail {
			entries[i].Row = frontal.None
		}
	}
	a, err := symbolic.Dissect(ctx, mem, form, entries, order.Separators, isCompact(form.N+len(arcs)))
	if a == nil || err != nil {
		return nil, err
	}
	return layOut(mem, a, leaving), nil
}

// isCompact returns a test of whether an order is worth planning, for a graph whose nodes and arcs total size.
func isCompact(size int) func(order.Tree) bool {
	return func(t order.Tree) bool {
		var mem scratch.Arena
		defer mem.Reset()
		height := scratch.Zeros[int32](&mem, len(t.Parent)+1)
		for j, parent := range t.Parent {
			height[parent] = max(height[parent], height[j]+1)
		}
		// Slots are numbered in 32 bits. The two triangles, with their stored zeros, have under 7 times the entries.
		return t.Entries <= min(maxFill*float64(size), math.MaxInt32/7) && slices.Max(height) <= maxHeight
	}
}

// layOut numbers the slots of an analysis. leaving gives, for each node, the node that its arcs leave from:
// itself, or its copy if paths may not pass through it.
func layOut(mem *scratch.Arena, a *symbolic.Analysis, leaving []int32) *Hierarchy {
	h := &Hierarchy{
		Analysis: a, start: scratch.Make[int32](mem, len(leaving)),
		frontOf: scratch.Make[int32](mem, a.N), firstSlot: scratch.Make[int32](mem, len(a.Fronts)),
	}
	for node, copied := range leaving {
		h.start[node] = a.RowPosition[copied]
	}
	for number, f := range a.Fronts {
		storage.Fill(h.frontOf[f.Lo:f.Hi], int32(number))
		h.firstSlot[number] = int32(h.NumShortcuts)
		h.NumShortcuts += f.Pivots() * (int(f.Size) + f.Border())
		h.Relaxations += (math.Pow(float64(f.Size), 3) - math.Pow(float64(f.Border()), 3)) / 3
		h.Contributions += float64(a.ContributionSize(f.Border()))
	}
	h.holders = digraph.FromArcs(mem, a.N, func(add func(position, front int32)) {
		for number := range int32(len(a.Fronts)) {
			for _, position := range h.rowsOf(number) {
				add(position, number)
			}
		}
	})
	h.rowInHolder = scratch.Make[int32](mem, len(h.holders.Head))
	for position := range int32(a.N) {
		for i := h.holders.First[position]; i < h.holders.First[position+1]; i++ {
			h.rowInHolder[i] = h.rowIn(h.holders.Head[i], position)
		}
	}
	h.arcs = digraph.FromArcs(mem, a.N, func(add func(position, arc int32)) {
		for arc, e := range a.Entries {
			if e.Row != frontal.None {
				add(min(a.RowPosition[e.Row], a.RowPosition[e.Column]), int32(arc))
			}
		}
	})
	var temporary scratch.Arena
	defer temporary.Reset()
	slots := scratch.Make[int32](&temporary, len(a.Entries))
	for _, arc := range h.arcs.Head {
		head, tail := a.RowPosition[a.Entries[arc].Row], a.RowPosition[a.Entries[arc].Column]
		front := h.frontOf[min(head, tail)]
		slots[arc] = h.rowSlot(front, h.rowIn(front, head)) + h.rowIn(front, tail)
	}
	for position := range int32(a.N) {
		slices.SortFunc(h.arcs.Heads(position), func(x, y int32) int { return cmp.Or(int(slots[x]-slots[y]), int(x-y)) })
	}
	h.slotOfArc = scratch.Make[int32](mem, len(h.arcs.Head))
	for i, arc := range h.arcs.Head {
		h.slotOfArc[i] = slots[arc]
	}
	a.Entries = nil // their memory is temporary
	return h
}

// rowsOf returns the positions of a front's rows, which are in order.
func (h *Hierarchy) rowsOf(front int32) []int32 {
	f := &h.Fronts[front]
	return h.Rows[f.FirstRow:][:f.Size]
}

func (h *Hierarchy) rowIn(front, position int32) int32 {
	row, _ := slices.BinarySearch(h.rowsOf(front), position)
	return int32(row)
}

// rowSlot returns the first slot of row head in a front. Adding a tail's row gives the slot from that tail to head.
func (h *Hierarchy) rowSlot(front, head int32) int32 {
	f := &h.Fronts[front]
	pivots := f.Hi - f.Lo
	return h.firstSlot[front] + head*pivots + min(head, pivots)*(f.Size-pivots)
}

// entryOf is the inverse of rowSlot: it returns the rows in a front of the head and the tail of one of its slots.
func (h *Hierarchy) entryOf(front, slot int32) (head, tail int32) {
	f := &h.Fronts[front]
	offset, width, pivots := slot-h.firstSlot[front], f.Size, f.Hi-f.Lo
	if offset >= pivots*width {
		offset, width = offset-pivots*(width-pivots), pivots
	}
	return offset / width, offset % width
}

// slotsOf returns the range [lo, hi) of a front's slots.
func (h *Hierarchy) slotsOf(front int32) (lo, hi int32) {
	return h.firstSlot[front], h.rowSlot(front, h.Fronts[front].Size)
}

// Rank orders the nodes so that sources with close ranks share most of their work.
func (h *Hierarchy) Rank(node int32) int32 { return h.start[node] }
