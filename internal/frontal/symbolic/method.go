package symbolic

import (
	"gophax/internal/frontal"
	"gophax/internal/frontal/kernel"
	"gophax/internal/frontal/order"
	"gophax/internal/scratch"
)

// suitsMarkowitz reports whether one matrix is better factored by Markowitz's method than by a plan. That is
// so if its graph is nearly a forest, since there is then little to plan. It is also so if the diagonal has holes
// (entries that are not stored), since a plan assumes diagonal pivots. But fronts win wherever there is much
// fill, as in a large mesh. A one-off matrix that is small or nearly dense also qualifies, since a plan would cost
// more than it saves.
func (a *Analysis) suitsMarkowitz(mem *scratch.Arena, holes int) bool {
	n, entries := a.N, len(a.Entries)
	switch {
	case a.Kind != frontal.General || a.Planned || !a.Use.IsSingle():
		return false
	case entries <= 3*n || entries <= min(4*n, 1<<12):
		return true
	case a.Use == frontal.OneOff && (entries <= 1<<12 || n*n <= min(12*entries, 1<<17) || a.IsNearlyDense()):
		return true
	case holes == 0 || entries <= 1<<14:
		return holes > 0
	}
	inRow, inColumn := countLines(mem, n, a.Entries)
	// inBorders counts the entries in long rows and columns, which border an otherwise sparse matrix. The rows
	// of a mesh, in any order, have the same lengths as its columns, so unlikeMesh is 0 for a mesh.
	inBorders, unlikeMesh := 0, 0
	for i := range n {
		row, column := int(inRow[i]), int(inColumn[i])
		if unlikeMesh += row*row - column*column; max(row, column) > 64 {
			inBorders += row + column
		}
	}
	isBorderedForest := entries-inBorders <= 3*n && inBorders <= 8*n
	return isBorderedForest || entries <= 1<<17 && 4*holes > 3*n && unlikeMesh != 0
}

// IsNearlyDense reports whether the matrix is so full that factoring it as a dense one is quicker than finding
// an order that keeps it sparse. Padding and duplicates count as entries.
func (a *Analysis) IsNearlyDense() bool {
	n := float64(a.N)
	return n*n*max(n, 768) <= 4096*float64(len(a.Entries))
}

// suitsPacks reports whether packs would beat fronts. Packs suit factors whose columns are too short to fill vectors.
// But a pack takes the time and the memory of all its lanes, so a short batch gets one only if the factors are small.
func suitsPacks(form frontal.Form, tree order.Tree) bool {
	const thin = 6.0 // the work per entry of factors whose columns have only a few entries
	entries, workPerEntry, affordable := float64(1<<14), thin, frontal.MemoryLimit()/(32*8*kernel.MaxWidth)
	switch form.Use {
	case frontal.Few:
		entries, workPerEntry = 1<<15, 22
	case frontal.Several:
		entries, workPerEntry = 1<<18, 22
		// With thin factors, LU by fronts spends most of its time on scaling, pivoting and trial solves. So packs
		// stay ahead until the page faults of their memory cost as much.
		if form.Kind == frontal.General && tree.Work <= thin*tree.Entries {
			entries = max(entries, min(3<<18, affordable))
		}
	case frontal.Many:
		entries, workPerEntry = min(1<<21, affordable), 40
	}
	return tree.Entries <= entries && tree.Work <= workPerEntry*tree.Entries
}
