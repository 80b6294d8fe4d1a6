package symbolic

import (
	"context"

	"gophax/internal/digraph"
	"gophax/internal/frontal"
	"gophax/internal/frontal/kernel"
	"gophax/internal/frontal/order"
	"gophax/internal/parallel"
	"gophax/internal/scratch"
)

// Slots returns the number of slots. A slot holds one entry of the reordered matrix, with its duplicates summed.
//
// The slots of the diagonal come first, then those of Lower, and then their mirror images. Where only the
// symmetric part of a real matrix is needed, an entry and its mirror image share a slot. One more slot,
// which is not counted, takes the padding and the entries that couple blocks.
func (a *Analysis) Slots() int {
	if a.Symmetric() && a.Asymmetry == 0 {
		return a.N + len(a.Lower.Rows)
	}
	return a.N + 2*len(a.Lower.Rows)
}

// Split returns the diagonal and the two triangles of an array that has width elements for each slot.
func Split[E any](a *Analysis, slots []E, width int) (diagonal, lower, upper []E) {
	n, below := a.N*width, len(a.Lower.Rows)*width
	return slots[:n], slots[n:][:below], slots[a.Slots()*width-below:][:below]
}

// layOut finishes an analysis whose fronts have been chosen.
func (a *Analysis) layOut(ctx context.Context, mem *scratch.Arena, graph digraph.Graph, tree order.Tree, p partition) error {
	var temporary scratch.Arena
	defer temporary.Reset()
	a.setPositions(mem, tree, p)

	// byRow is the lower triangle by rows. The counts of its columns give the layout of Lower, which listRows fills.
	// Its Head has a spare element, because the loop stores every neighbour, and then keeps only the earlier ones.
	byRow := digraph.Graph{First: scratch.Zeros[int32](&temporary, a.N+1), Head: frontal.MakeTouched[int32](&temporary, len(graph.Head)/2+1)}
	next, count := scratch.Zeros[int32](mem, a.N+2), int32(0)
	for i, node := range tree.Node {
		for _, v := range graph.Heads(node) {
			j := tree.Position[v]
			isBefore := int32(uint32(j-int32(i)) >> 31) // 1 or 0, with no branch to mispredict
			byRow.Head[count], count = j, count+isBefore
			next[j+2] += isBefore
		}
		byRow.First[i+1] = count
	}
	a.Lower = kernel.Triangle{First: next[:a.N+1], Rows: frontal.MakeTouched[int32](mem, int(digraph.RunningSum(next)))}
	a.listRows(mem, byRow, a.Lower)
	a.schedule(mem)
	if a.whole = (Block{Range{0, int32(a.N)}, Range{0, int32(len(a.Fronts))}}); a.Stored >= 1<<20 {
		a.Ghosts = a.findGhosts(mem)
	}
	if a.Packed != nil {
		*a.Packed = factorPattern(mem, byRow, tree, a.Lower)
	}

	a.Slot = frontal.MakeTouched[int32](mem, len(a.Entries))
	a.SlotIsPermutation = p.isExact && len(a.Entries) == a.Slots()
	a.Coupling = digraph.FromArcs(mem, len(a.Blocks), func(arc func(block, entry int32)) {
		for k := 0; p.block != nil && k < len(a.Entries); k++ {
			if e := a.Entries[k]; e.Row >= 0 && p.couples(e) {
				arc(p.block[p.column[e.Row]], int32(k))
			}
		}
	})
	return parallel.For(ctx, len(a.Entries), parallel.Grain(5), func(lo, hi int) error {
		a.findSlots(p, a.Slot[lo:hi], a.Entries[lo:hi])
		return nil
	})
}

// findSlots sets each entry's slot. Off the diagonal, that is the index in Lower of the entry or of its mirror
// image, plus the number of slots that come before the entry's triangle.
func (a *Analysis) findSlots(p partition, slots []int32, entries []frontal.Entry) {
	first, rows, none := a.Lower.First, a.Lower.Rows, int32(a.Slots())
	var column, at int32 // of the previous entry
	for k, e := range entries {
		if e.Row < 0 || p.couples(e) {
			slots[k] = none
			continue
		}
		i, j, before := a.RowPosition[e.Row], a.ColumnPosition[e.Column], int32(a.N)
		if i == j {
			slots[k] = i
			continue
		}
		if i < j {
			i, j, before = j, i, none-int32(len(rows))
		}
		// The unknowns of one node of a mesh are adjacent, and their columns end with the same rows. So the slot
		// is often just below the previous entry's or, in a new column, at the same distance from the column's end.
		if j == column {
			at++
		} else {
			at += first[j+1] - first[column+1]
		}
		if column = j; at < first[j] || at >= first[j+1] || rows[at] != i {
			// This binary search has no branch to mispredict.
			at = first[j]
			for count := first[j+1] - at; count > 1; count -= count / 2 {
				at += count / 2 &^ ((i - rows[at+count/2]) >> 31)
			}
		}
		slots[k] = before + at
	}
}

// factorPattern finds the exact pattern of L. The entries of its row i lie on the paths up the
// elimination tree from the entries of the matrix's row i (Liu, 1990).
func factorPattern(mem *scratch.Arena, byRow digraph.Graph, tree order.Tree, matrix kernel.Triangle) kernel.Columns {
	n := len(tree.Below)
	first := append(scratch.Zeros[int32](mem, n+1)[:1], tree.Below...)
	count := int(digraph.RunningSum(first))
	c := kernel.Columns{
		Matrix: matrix, Factor: kernel.Triangle{First: first, Rows: scratch.Make[int32](mem, count)},
		FirstTail: scratch.Zeros[int32](mem, n+1), Tails: scratch.Make[kernel.Tail](mem, count)[:0],
	}
	next := append(scratch.Make[int32](mem, n)[:0], first[:n]...)
	for i := range int32(n) {
		for _, j := range byRow.Heads(i) {
			for ; j < i && (next[j] == first[j] || c.Factor.Rows[next[j]-1] != i); j = tree.Parent[j] {
				c.Factor.Rows[next[j]] = i
				c.Tails = append(c.Tails, kernel.Tail{Column: j, From: next[j], To: first[j+1]})
				next[j]++
			}
		}
		c.FirstTail[i+1] = int32(len(c.Tails))
	}
	return c
}
