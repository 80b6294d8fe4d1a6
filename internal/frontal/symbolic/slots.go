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

	// byRow is the lower triangle by rows. Counting its columns sizes Lower, which listRows fills.
	byRow := digraph.Graph{First: scratch.Zeros[int32](&temporary, a.N+1), Head: scratch.Make[int32](&temporary, len(graph.Head)/2)[:0]}
	next := scratch.Zeros[int32](mem, a.N+2)
	for i, node := range tree.Node {
		for _, v := range graph.Heads(node) {
			if j := tree.Position[v]; int(j) < i {
				byRow.Head = append(byRow.Head, j)
				next[j+2]++
			}
		}
		byRow.First[i+1] = int32(len(byRow.Head))
	}
	a.Lower = kernel.Triangle{First: next[:a.N+1], Rows: scratch.Make[int32](mem, int(digraph.RunningSum(next)))}
	a.listRows(mem, byRow, a.Lower)
	a.schedule(mem)
	if a.Packed != nil {
		*a.Packed = factorPattern(mem, byRow, tree, a.Lower)
	}

	a.Slot = scratch.Make[int32](mem, len(a.Entries))
	a.Coupling = digraph.FromArcs(mem, len(a.Blocks), func(arc func(block, entry int32)) {
		for k := 0; p.block != nil && k < len(a.Entries); k++ {
			if e := a.Entries[k]; e.Row >= 0 && p.couples(e) {
				arc(p.block[p.column[e.Row]], int32(k))
			}
		}
	})
	return parallel.For(ctx, len(a.Entries), parallel.Grain(5), func(lo, hi int) error {
		for k := lo; k < hi; k++ {
			if e := a.Entries[k]; e.Row < 0 || p.couples(e) {
				a.Slot[k] = int32(a.Slots())
			} else {
				a.Slot[k] = a.slotOf(e)
			}
		}
		return nil
	})
}

func (a *Analysis) slotOf(e frontal.Entry) int32 {
	i, j, before := a.RowPosition[e.Row], a.ColumnPosition[e.Column], a.N
	if i == j {
		return i
	}
	if i < j {
		i, j, before = j, i, a.Slots()-len(a.Lower.Rows)
	}
	// This binary search has no branch to mispredict.
	at := a.Lower.First[j]
	for count := a.Lower.First[j+1] - at; count > 1; count -= count / 2 {
		at += count / 2 &^ ((i - a.Lower.Rows[at+count/2]) >> 31)
	}
	return int32(before) + at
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
