package frontal

import (
	"context"
	"math"
	"slices"

	"gophax/internal/check"
	"gophax/internal/digraph"
	"gophax/internal/frontal/kernel"
	"gophax/internal/frontal/order"
	"gophax/internal/parallel"
	"gophax/internal/scratch"
)

// A Form is what an analysis must know of a matrix besides its entries.
type Form struct {
	N       int // the number of rows and of columns
	Kind    Kind
	Complex bool
	// Asymmetry, if positive, makes the kind Definite reject a matrix that is not Hermitian to within
	// this relative tolerance. If it is 0, the Hermitian part of any matrix is factored.
	Asymmetry float64

	lone bool // the pattern may serve just one solution
}

// symmetric reports whether U is Lᵀ, and need not be stored.
func (f Form) symmetric() bool { return f.Kind == Definite && !f.Complex }

// sides is the number of triangles that are stored.
func (f Form) sides() int {
	if f.symmetric() {
		return 1
	}
	return 2
}

func (f Form) numberBytes() int {
	if f.Complex {
		return 16
	}
	return 8
}

// noise is the share of the terms of a pivot below which it is taken for their rounding.
func (f Form) noise() float64 { return 0x1p-52 * float64(min(max(f.N, 8), 1<<14)) }

// An Analysis is the plan for factoring the matrices of one pattern. It never changes.
//
// Rows and columns are moved to places, and the pattern of each block is made symmetric. The entries at
// one position share a slot: those of the diagonal come first, then those of the lower triangle, then
// their mirror images, and last one for padding. Where only the symmetric part of a real matrix is
// needed, an entry and its mirror image share a slot.
type Analysis struct {
	Form
	Entries []Entry

	id       uint64 // if it is kept
	singular bool   // whatever the values; then nothing below is set

	rowPlace, columnPlace []int32
	odd                   bool    // the two differ by an odd permutation
	blocks                []block // in the order in which they are solved for
	work                  float64 // in multiplications
	thin                  bool    // it is lone and has little work; then nothing below is set

	lower kernel.Triangle
	slot  []int32       // by entry
	links digraph.Graph // the entries of each block's rows that lie outside it

	forest
	columns *kernel.Columns // if the systems are small enough to go in packs
}

// slots counts them, without that of padding.
func (a *Analysis) slots() int {
	if a.symmetric() && a.Asymmetry == 0 {
		return a.N + len(a.lower.Rows)
	}
	return a.N + 2*len(a.lower.Rows)
}

// Packs suit factors that stay in the cache, with columns too short to fill vectors themselves.
const packEntries, packColumn = 1 << 18, 22

// analyse keeps the entries. It fails if the factors would not fit in memory.
func analyse(ctx context.Context, mem *scratch.Arena, form Form, entries []Entry) (*Analysis, error) {
	if !fitsIndices(form, entries) {
		return nil, check.Invalid("a matrix of order %d with %d entries is too large: the order and twice "+
			"the entries must be under 2³¹ together", form.N, len(entries))
	}
	a := &Analysis{Form: form, Entries: entries, singular: len(entries) < form.N}
	if a.singular {
		return a, nil
	}
	var temporary scratch.Arena
	defer temporary.Reset()
	column, err := a.pairRows(ctx, &temporary)
	if err != nil || a.singular {
		return a, err
	}
	var d division
	if form.Kind == General {
		d = divide(&temporary, entries, column)
	}
	graph, enough := neighbours(&temporary, entries, column, d), 0.0
	if form.lone {
		// Under this, another order would take longer to find than it could save.
		enough = 256 * float64(form.N+len(graph.Head))
	}
	tree, err := order.Best(ctx, &temporary, graph, memoryLimit()/float64(form.sides()*form.numberBytes()), enough)
	if err != nil {
		return nil, err
	}
	if a.thin = form.lone && tree.Work <= thinWork*float64(form.N); a.thin {
		a.arrange(mem, tree, column, d)
		return a, nil
	}
	a.forest = group(mem, tree)
	if err := a.mustFit(1); err != nil {
		return nil, err
	}
	if !form.lone && tree.Entries <= packEntries && tree.Work <= packColumn*tree.Entries {
		a.columns = new(kernel.Columns)
	}
	return a, a.place(ctx, mem, graph, tree, column, d)
}

// Dissect analyses a real matrix of the kind Positive, in time that is near linear whatever its
// pattern. It returns nil if the factors would take more than a fixed multiple of the matrix, as they
// do where there are no small cuts. It keeps the entries.
func Dissect(ctx context.Context, mem *scratch.Arena, n int, entries []Entry) (*Analysis, error) {
	a := &Analysis{Form: Form{N: n, Kind: Positive}, Entries: entries}
	if !fitsIndices(a.Form, entries) {
		return nil, nil
	}
	var temporary scratch.Arena
	defer temporary.Reset()
	column := digraph.UpTo(&temporary, n)
	graph := neighbours(&temporary, entries, column, nil)
	tree, err := order.Dissection(ctx, &temporary, graph)
	if err != nil {
		return nil, err
	}
	if a.forest = group(mem, tree); 2*a.stored+4*a.widest*a.widest > 64*len(entries)+1<<20 {
		return nil, nil
	}
	return a, a.place(ctx, mem, graph, tree, column, nil)
}

func fitsIndices(form Form, entries []Entry) bool { return form.N < math.MaxInt32-2-2*len(entries) }

// pairRows returns the column with which each row goes. If it may, it fills the diagonal.
func (a *Analysis) pairRows(ctx context.Context, mem *scratch.Arena) ([]int32, error) {
	if a.Kind != General || !hasHoles(mem, a.N, a.Entries) {
		return digraph.UpTo(mem, a.N), nil
	}
	rows := digraph.FromArcs(mem, a.N, func(arc func(tail, head int32)) {
		for _, e := range a.Entries {
			if e.Row >= 0 {
				arc(e.Row, e.Column)
			}
		}
	})
	matching, found, err := order.Match(ctx, mem, rows, scratch.Zeros[int32](mem, len(rows.Head)))
	a.singular, a.odd = !found, isOdd(mem, matching.Column)
	return matching.Column, err
}

// hasHoles reports whether some place on the diagonal has no entry.
func hasHoles(mem *scratch.Arena, n int, entries []Entry) bool {
	filled := scratch.Zeros[bool](mem, n)
	for _, e := range entries {
		if e.Row >= 0 && e.Row == e.Column {
			filled[e.Row] = true
		}
	}
	return slices.Contains(filled, false)
}

func isOdd(mem *scratch.Arena, permutation []int32) (odd bool) {
	seen := scratch.Zeros[bool](mem, len(permutation))
	for start := range int32(len(permutation)) {
		for i := permutation[start]; i != start && !seen[i]; i = permutation[i] {
			seen[i], odd = true, !odd
		}
		seen[start] = true
	}
	return odd
}

// neighbours returns the graph of A + Aᵀ, without the links, and with each row under the number of its column.
func neighbours(mem *scratch.Arena, entries []Entry, column []int32, d division) digraph.Graph {
	n := len(column)
	counts := func(e Entry) bool {
		return e.Row >= 0 && column[e.Row] != e.Column && !d.links(column[e.Row], e.Column)
	}
	next := scratch.Zeros[int32](mem, n+2)
	for _, e := range entries {
		if counts(e) {
			next[column[e.Row]+2]++
			next[e.Column+2]++
		}
	}
	first, heads := next[:n+1], scratch.Make[int32](mem, int(digraph.RunningSum(next)))
	for _, e := range entries {
		if counts(e) {
			u, v := column[e.Row], e.Column
			heads[next[u+1]], heads[next[v+1]] = v, u
			next[u+1]++
			next[v+1]++
		}
	}
	seenBy, kept, from := scratch.Zeros[int32](mem, n), int32(0), int32(0)
	for u := range int32(n) {
		for _, v := range heads[from:first[u+1]] {
			if seenBy[v] != u+1 {
				seenBy[v], heads[kept] = u+1, v
				kept++
			}
		}
		from, first[u+1] = first[u+1], kept
	}
	return digraph.Graph{First: first, Head: heads[:kept]}
}

// place finds where each entry goes, in the order of a tree.
func (a *Analysis) place(ctx context.Context, mem *scratch.Arena, graph digraph.Graph, tree order.Tree, column []int32, d division) error {
	var temporary scratch.Arena
	defer temporary.Reset()
	n := a.N
	a.arrange(mem, tree, column, d)
	left := digraph.Graph{First: scratch.Zeros[int32](&temporary, n+1), Head: scratch.Make[int32](&temporary, len(graph.Head)/2)[:0]}
	next := scratch.Zeros[int32](mem, n+2)
	for i, node := range tree.Node {
		for _, v := range graph.Heads(node) {
			if j := tree.Place[v]; int(j) < i {
				left.Head = append(left.Head, j)
				next[j+2]++
			}
		}
		left.First[i+1] = int32(len(left.Head))
	}
	a.lower = kernel.Triangle{First: next[:n+1], Rows: scratch.Make[int32](mem, int(digraph.RunningSum(next)))}
	a.border(mem, left, a.lower)
	a.share(mem)
	if a.columns != nil {
		*a.columns = columnsOf(mem, left, tree, a.lower)
	}
	a.slot = scratch.Make[int32](mem, len(a.Entries))
	err := parallel.For(ctx, len(a.Entries), parallel.Grain(5), func(lo, hi int) error {
		for e := lo; e < hi; e++ {
			a.slot[e] = a.slotOf(a.Entries[e])
		}
		return nil
	})
	a.listLinks(mem, column, d)
	return err
}

func (a *Analysis) slotOf(e Entry) int32 {
	if e.Row < 0 {
		return int32(a.slots())
	}
	i, j, before := a.rowPlace[e.Row], a.columnPlace[e.Column], a.N
	if i == j {
		return i
	}
	if i < j {
		i, j, before = j, i, a.slots()-len(a.lower.Rows)
	}
	// A binary search with no branch to mispredict.
	at := a.lower.First[j]
	for count := a.lower.First[j+1] - at; count > 1; count -= count / 2 {
		at += count / 2 &^ ((i - a.lower.Rows[at+count/2]) >> 31)
	}
	return int32(before) + at
}

// columnsOf finds the factor's entries. Those of row i lie on the paths up the tree to i from the
// entries of the matrix, which left lists.
func columnsOf(mem *scratch.Arena, left digraph.Graph, tree order.Tree, matrix kernel.Triangle) kernel.Columns {
	n := len(tree.Below)
	first := append(scratch.Zeros[int32](mem, n+1)[:1], tree.Below...)
	count := int(digraph.RunningSum(first))
	c := kernel.Columns{
		Matrix: matrix, Factor: kernel.Triangle{First: first, Rows: scratch.Make[int32](mem, count)},
		FirstTail: scratch.Zeros[int32](mem, n+1), Tails: scratch.Make[kernel.Tail](mem, count)[:0],
	}
	next := append(scratch.Make[int32](mem, n)[:0], first[:n]...)
	for i := range int32(n) {
		for _, j := range left.Heads(i) {
			for ; j < i && (next[j] == first[j] || c.Factor.Rows[next[j]-1] != i); j = tree.Parent[j] {
				c.Factor.Rows[next[j]], c.Tails = i, append(c.Tails, kernel.Tail{Column: j, From: next[j], To: first[j+1]})
				next[j]++
			}
		}
		c.FirstTail[i+1] = int32(len(c.Tails))
	}
	return c
}

// split divides an array that has width numbers for each slot.
func split[E any](a *Analysis, slots []E, width int) (diagonal, lower, upper []E) {
	n, below := a.N*width, len(a.lower.Rows)*width
	return slots[:n], slots[n:][:below], slots[a.slots()*width-below:][:below]
}
