package symbolic

import (
	"context"
	"slices"

	"gophax/internal/digraph"
	"gophax/internal/frontal"
	"gophax/internal/frontal/order"
	"gophax/internal/scratch"
)

// A Block is a square on the diagonal of a matrix's block triangular form (Duff and Reid, 1978). Only
// these are factored. The entries that couple them are used in substitution, and so make no fill.
type Block struct{ Positions, Fronts Range }

// A Range is the numbers from Lo up to, but not including, Hi.
type Range struct{ Lo, Hi int32 }

// Has reports whether a number is in the range.
func (r Range) Has(i int32) bool { return r.Lo <= i && i < r.Hi }

// A partition describes a block triangular form.
type partition struct {
	column []int32 // for each row, the column that it meets on the diagonal
	// block[j] is the block that holds column j. A block's rows have entries only in its own columns and in
	// those of earlier blocks. It is nil if no entry couples two blocks.
	block []int32
	// isExact says that the pattern is symmetric, with a full diagonal, no duplicates and no padding. Only
	// [partition.sortedAdjacency] sets it.
	isExact bool
}

// couples reports whether an entry that is not padding lies outside the blocks.
func (p *partition) couples(e frontal.Entry) bool {
	return p.block != nil && p.block[p.column[e.Row]] != p.block[e.Column]
}

// partition finds the finest block triangular form, or else that the matrix is singular. A matrix that
// may not pivot stays one block.
func (a *Analysis) partition(ctx context.Context, mem *scratch.Arena) (partition, error) {
	p := partition{column: digraph.UpTo(mem, a.N)}
	if a.Kind != frontal.General {
		return p, nil
	}
	if a.HasHoles {
		rows := p.graph(mem, a.Entries)
		m, found, err := order.Match(ctx, mem, rows, scratch.Zeros[int32](mem, len(rows.Head)))
		if a.Singular = !found; a.Singular {
			return p, err
		}
		p.column, a.Odd = m.Column, IsOdd(mem, m.Column)
	}
	if p.seemsSymmetric(a.Entries) {
		return p, nil
	}
	var temporary scratch.Arena
	defer temporary.Reset()
	p.block = scratch.Make[int32](mem, a.N)
	for v, component := range p.graph(&temporary, a.Entries).Components(&temporary) {
		p.block[v] = int32(a.N) - 1 - component
	}
	if !slices.ContainsFunc(a.Entries, func(e frontal.Entry) bool { return e.Row >= 0 && p.couples(e) }) {
		p.block = nil
	}
	return p, nil
}

// graph returns a graph on the columns. An entry (i, j) gives an arc from p.column[i] to j.
func (p *partition) graph(mem *scratch.Arena, entries []frontal.Entry) digraph.Graph {
	return digraph.FromArcs(mem, len(p.column), func(arc func(tail, head int32)) {
		for _, e := range entries {
			if e.Row >= 0 {
				arc(p.column[e.Row], e.Column)
			}
		}
	})
}

// seemsSymmetric compares a hash of the pattern with one of its transpose. A symmetric pattern has no
// entries that couple blocks, so it need not be searched for them. A false match would only add fill.
func (p *partition) seemsSymmetric(entries []frontal.Entry) bool {
	hash := func(u, v int32) uint64 {
		x := (uint64(u)<<32 | uint64(v)) * 0x9e3779b97f4a7c15
		return x * (x ^ x>>29)
	}
	var sum uint64
	for _, e := range entries {
		if e.Row >= 0 {
			sum += hash(p.column[e.Row], e.Column) - hash(e.Column, p.column[e.Row])
		}
	}
	return sum == 0
}

// holesInDiagonal returns how many elements of the diagonal are not stored.
func holesInDiagonal(mem *scratch.Arena, n int, entries []frontal.Entry) int {
	filled, holes := scratch.Zeros[bool](mem, n), n
	for _, e := range entries {
		if e.Row >= 0 && e.Row == e.Column && !filled[e.Row] {
			filled[e.Row], holes = true, holes-1
		}
	}
	return holes
}

// IsOdd reports whether a permutation is odd.
func IsOdd(mem *scratch.Arena, permutation []int32) (odd bool) {
	seen := scratch.Zeros[bool](mem, len(permutation))
	for start := range int32(len(permutation)) {
		for i := permutation[start]; i != start && !seen[i]; i = permutation[i] {
			seen[i], odd = true, !odd
		}
		seen[start] = true
	}
	return odd
}

// setPositions sets the positions of the rows, columns and blocks. Each block of p.block is one elimination tree.
func (a *Analysis) setPositions(mem *scratch.Arena, tree order.Tree, p partition) {
	n := int32(a.N)
	a.Work, a.RowPosition, a.ColumnPosition = tree.Work, scratch.Make[int32](mem, a.N), scratch.Make[int32](mem, a.N)
	copy(a.ColumnPosition, tree.Position)
	for row, node := range p.column {
		a.RowPosition[row] = tree.Position[node]
	}
	if p.block == nil {
		a.Blocks = []Block{{Range{0, n}, Range{0, int32(len(a.Fronts))}}}
		return
	}
	a.Blocks = scratch.Make[Block](mem, int(slices.Max(p.block))+1)
	var b Block
	for position, parent := range tree.Parent {
		if parent == n {
			b = Block{Range{b.Positions.Hi, int32(position) + 1}, Range{b.Fronts.Hi, b.Fronts.Hi}}
			for int(b.Fronts.Hi) < len(a.Fronts) && a.Fronts[b.Fronts.Hi].Hi <= b.Positions.Hi {
				b.Fronts.Hi++
			}
			a.Blocks[p.block[tree.Node[position]]] = b
		}
	}
}
