package symbolic

import (
	"gophax/internal/digraph"
	"gophax/internal/frontal"
	"gophax/internal/frontal/kernel"
	"gophax/internal/frontal/order"
	"gophax/internal/scratch"
)

// An AssemblyTree has the fronts of the multifrontal method (Duff and Reid, 1983). It may be a forest.
type AssemblyTree struct {
	Fronts      []Front // children come before their parent
	Rows        []int32 // the positions of each front's rows: its pivots, and then its border
	RowInParent []int32 // indexed like Rows: for a row of the border, its index in the parent front
	RowInFront  []int32 // for each entry of Analysis.Lower, its row's index in the front of its column

	Tasks  []Task
	Stages [][]int32 // the tasks that may run at once, after those of the stage before
	// Ghosts lets the tasks of a stage run forward substitution at once. It is nil if the factors are small.
	Ghosts *Ghosts

	Stored int // the size of L, with the zeros that its dense panels hold
	widest int // the largest Size of a front
}

// A Front is a dense matrix in which one supernode, the positions from Lo up to Hi, is eliminated. Its
// border is the later rows in which those columns of L have entries. The Schur complement on the border is
// the contribution block, which is added to the parent.
type Front struct {
	Lo, Hi, Size           int32
	Parent, Child, Sibling int32 // the parent, the first child and the next sibling, or frontal.None
	Task                   int32
	FirstRow, FirstValue   int // where it begins in Rows, and in L
}

// Pivots returns the number of columns in the supernode.
func (f *Front) Pivots() int { return int(f.Hi - f.Lo) }

// Border returns the order of the contribution block.
func (f *Front) Border() int { return int(f.Size) - f.Pivots() }

// Diagonal returns where the front's column k begins in L. Each column is stored from its diagonal down.
func (f *Front) Diagonal(k int) int { return f.FirstValue + kernel.PanelSize(int(f.Size), k) }

// amalgamate groups the columns of an elimination tree into relaxed supernodes. A supernode absorbs a
// child if that stores few enough extra zeros (Ashcraft and Grimes, 1989).
func amalgamate(mem *scratch.Arena, tree order.Tree) AssemblyTree {
	var temporary scratch.Arena
	defer temporary.Reset()
	type supernode struct {
		lo, hi   int32
		nonzeros int
	}
	n, supernodes := int32(len(tree.Parent)), scratch.Make[supernode](&temporary, len(tree.Parent))[:0]
	for j := int32(0); j < n; j++ {
		s := supernode{j, j + 1, int(tree.Below[j]) + 1}
		for ; s.hi < n && tree.Parent[j] == s.hi && tree.Below[j] == tree.Below[s.hi]+1; j++ {
			s.hi, s.nonzeros = s.hi+1, s.nonzeros+int(tree.Below[j])
		}
		for ; len(supernodes) > 0 && tree.Parent[s.lo-1] < s.hi; supernodes = supernodes[:len(supernodes)-1] {
			child := supernodes[len(supernodes)-1]
			columns := int(s.hi - child.lo)
			stored := columns*(columns+1)/2 + columns*int(tree.Below[j])
			if float64(stored-s.nonzeros-child.nonzeros) > zerosAllowed(columns)*float64(stored) {
				break
			}
			s.lo, s.nonzeros = child.lo, s.nonzeros+child.nonzeros
		}
		supernodes = append(supernodes, s)
	}

	t, rows := AssemblyTree{Fronts: scratch.Make[Front](mem, len(supernodes))}, 0
	frontOf := scratch.Make[int32](&temporary, int(n)+1)
	frontOf[n] = frontal.None
	for i, s := range supernodes {
		size := s.hi - s.lo + tree.Below[s.hi-1]
		t.Fronts[i] = Front{Lo: s.lo, Hi: s.hi, Size: size, Child: frontal.None, Sibling: frontal.None, FirstRow: rows, FirstValue: t.Stored}
		rows, t.Stored, t.widest = rows+int(size), t.Stored+kernel.PanelSize(int(size), int(s.hi-s.lo)), max(t.widest, int(size))
		for j := s.lo; j < s.hi; j++ {
			frontOf[j] = int32(i)
		}
	}
	for i := len(supernodes) - 1; i >= 0; i-- {
		child := &t.Fronts[i]
		if child.Parent = frontOf[tree.Parent[child.Hi-1]]; child.Parent != frontal.None {
			parent := &t.Fronts[child.Parent]
			child.Sibling, parent.Child = parent.Child, int32(i)
		}
	}
	return t
}

// zerosAllowed returns the fraction of a supernode that may be stored zeros.
func zerosAllowed(columns int) float64 {
	switch {
	case columns <= 8:
		return 0.7
	case columns <= 16:
		return 0.4
	case columns <= 48:
		return 0.15
	}
	return 0.05
}

// listRows fills Rows, RowInParent and RowInFront. Row i is in the border of every front on the way up
// from the row's entries to the front that eliminates it.
//
// It also fills lower, by columns. On entry, lower.First[j+1] must be the start of column j.
func (t *AssemblyTree) listRows(mem *scratch.Arena, byRow digraph.Graph, lower kernel.Triangle) {
	var temporary scratch.Arena
	defer temporary.Reset()
	total := 0
	for i := range t.Fronts {
		total += int(t.Fronts[i].Size)
	}
	t.Rows, t.RowInParent = makeIndices(mem, total), makeIndices(mem, total)
	t.RowInFront = makeIndices(mem, len(lower.Rows))
	type row struct{ position, index int32 }
	frontOf := scratch.Make[int32](&temporary, len(byRow.First)-1)
	last := scratch.Make[row](&temporary, len(t.Fronts)) // the row that each front was given last
	for number := range t.Fronts {
		own := &t.Fronts[number]
		for i := own.Lo; i < own.Hi; i++ {
			frontOf[i], last[number], t.Rows[own.FirstRow+int(i-own.Lo)] = int32(number), row{i, i - own.Lo}, i
			for _, j := range byRow.Heads(i) {
				for at := frontOf[j]; last[at].position != i; {
					front := &t.Fronts[at]
					index, inParent := last[at].index+1, last[front.Parent]
					if inParent.position != i {
						inParent.index++
					}
					t.Rows[front.FirstRow+int(index)], t.RowInParent[front.FirstRow+int(index)] = i, inParent.index
					last[at], at = row{i, index}, front.Parent
				}
				slot := lower.First[j+1]
				lower.Rows[slot], t.RowInFront[slot], lower.First[j+1] = i, last[frontOf[j]].index, slot+1
			}
		}
	}
}
