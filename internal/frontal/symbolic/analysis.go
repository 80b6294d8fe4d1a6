// Package symbolic plans the factorisation of a sparse matrix from its pattern alone.
//
// The position of a row or a column is its index after the matrix has been reordered.
package symbolic

import (
	"context"
	"math"
	"slices"
	"sync/atomic"

	"gophax/internal/check"
	"gophax/internal/digraph"
	"gophax/internal/frontal"
	"gophax/internal/frontal/kernel"
	"gophax/internal/frontal/order"
	"gophax/internal/scratch"
)

// An Analysis is the plan for factoring the matrices of one pattern. It never changes once it is made.
type Analysis struct {
	frontal.Form
	Entries []frontal.Entry
	ID      uint64 // differs between any two results of [Analyse]

	// Singular says that the matrix is structurally singular. Then no field below HasLongLine is set.
	Singular bool

	HasHoles bool // the kind is General, and some element of the diagonal is not stored
	// HasLongLine says that the kind is General, and that some row or column has more than [longLine] entries.
	HasLongLine bool

	// Markowitz says that the matrix is left to Markowitz's method, which needs no plan. Then Work is a guess,
	// and none of the other fields below is set.
	Markowitz bool

	RowPosition, ColumnPosition []int32
	Odd                         bool    // the two orders differ by an odd permutation
	Blocks                      []Block // in the order in which they are solved
	Work                        float64 // the multiplications that a factorisation takes

	Lower    kernel.Triangle // the pattern of A + Aᵀ under the diagonal, by position, within the blocks
	Slot     []int32         // for each entry: see [Analysis.Slots]
	Coupling digraph.Graph   // for each block, the entries in its rows that lie outside it
	// SlotIsPermutation says that each slot has exactly one entry, and that there is no padding. It is detected only
	// for sorted, symmetric patterns, so false says nothing.
	SlotIsPermutation bool
	AssemblyTree
	whole  Block
	Packed *kernel.Columns // the pattern of the factors, if they are small enough for packs; or nil
}

var lastID atomic.Uint64

// Analyse plans the factorisation of a pattern, and retains the slice of entries. It fails if the factors would
// not fit in memory.
func Analyse(ctx context.Context, mem *scratch.Arena, form frontal.Form, entries []frontal.Entry) (*Analysis, error) {
	if !fitsInt32(form.N, entries) {
		return nil, check.Invalid("a matrix of order %d with %d entries is too large: the order and twice "+
			"the entries must be under 2³¹ together", form.N, len(entries))
	}
	a := &Analysis{Form: form, Entries: entries, ID: lastID.Add(1), Singular: len(entries) < form.N}
	if a.Singular {
		return a, nil
	}
	var temporary scratch.Arena
	defer temporary.Reset()
	holes := 0
	if a.Kind == frontal.General {
		holes, a.HasLongLine = holesInDiagonal(&temporary, a.N, entries), hasLongLine(&temporary, a.N, entries)
	}
	if a.HasHoles, a.Markowitz = holes > 0, a.suitsMarkowitz(&temporary, holes); a.Markowitz {
		// This guesses the time of Markowitz's method, counted in multiplications of the multifrontal method.
		a.Work = 64 * float64(len(entries))
		return a, nil
	}
	p, err := a.partition(ctx, &temporary)
	if err != nil || a.Singular {
		return a, err
	}
	// The draws of a Gaussian field depend on the order of elimination. So a definite matrix gets the same order
	// however its entries are stored, and in any batch.
	graph, goodEnough := p.adjacency(&temporary, entries, form.Kind == frontal.Definite), 0.0
	// Under this much work, a better order would take longer to find than it could save.
	if form.Kind != frontal.Definite && form.Use.IsSingle() {
		goodEnough = 256 * float64(form.N+len(graph.Head))
	}
	tree, err := order.Best(ctx, &temporary, graph, frontal.MemoryLimit()/float64(form.Triangles()*form.ScalarBytes()), goodEnough)
	if err != nil {
		return nil, err
	}
	a.AssemblyTree = amalgamate(mem, tree)
	if err := a.MustFit(1); err != nil {
		return nil, err
	}
	if suitsPacks(form, tree) {
		a.Packed = new(kernel.Columns)
	}
	if err := a.layOut(ctx, mem, graph, tree, p); err != nil {
		return nil, err
	}
	return a, a.MustFit(1) // now with the stacks
}

// Dissect analyses a matrix of the kind Positive, in the elimination order that dissection finds, and retains the
// entries. It returns nil if dissection gives up, if accept refuses it, or if the contribution blocks would take
// far more memory than the factors, as they do when many fronts have few pivots and a wide border.
func Dissect(ctx context.Context, mem *scratch.Arena, form frontal.Form, entries []frontal.Entry,
	dissection func(context.Context, *scratch.Arena, digraph.Graph) (order.Tree, error), accept func(order.Tree) bool) (*Analysis, error) {
	n := form.N
	if !fitsInt32(n, entries) {
		return nil, nil
	}
	var temporary scratch.Arena
	defer temporary.Reset()
	a := &Analysis{Form: form, Entries: entries, ID: lastID.Add(1)}
	p := partition{column: digraph.UpTo(&temporary, n)}
	graph := p.adjacency(&temporary, entries, false)
	tree, err := dissection(ctx, &temporary, graph)
	if err != nil || len(tree.Node) < n || !accept(tree) {
		return nil, err
	}
	a.AssemblyTree = amalgamate(mem, tree)
	if err := a.layOut(ctx, mem, graph, tree, p); err != nil || a.StackSize() > maxStackRatio*a.Triangles()*a.Stored+1<<20 {
		return nil, err
	}
	return a, nil
}

// maxStackRatio bounds the size of the stacks over that of the factors.
const maxStackRatio = 4

// StackSize returns how many values the stacks of all the tasks hold together.
func (a *Analysis) StackSize() (values int) {
	for i := range a.Tasks {
		values += a.Tasks[i].StackSize
	}
	return values
}

// longLine is the most entries of a row whose residual is accurate enough without a compensated sum.
const longLine = 256

func hasLongLine(mem *scratch.Arena, n int, entries []frontal.Entry) bool {
	inRow, inColumn := countLines(mem, n, entries)
	return n > 0 && max(slices.Max(inRow), slices.Max(inColumn)) > longLine
}

// countLines returns how many entries each row and each column has.
func countLines(mem *scratch.Arena, n int, entries []frontal.Entry) (inRow, inColumn []int32) {
	inRow, inColumn = scratch.Zeros[int32](mem, n), scratch.Zeros[int32](mem, n)
	for _, e := range entries {
		if e.Row >= 0 {
			inRow[e.Row]++
			inColumn[e.Column]++
		}
	}
	return inRow, inColumn
}

func fitsInt32(n int, entries []frontal.Entry) bool { return n < math.MaxInt32-2-2*len(entries) }

// Whole returns a block that covers all the diagonal blocks.
func (a *Analysis) Whole() *Block { return &a.whole }

// FactorBytes returns the size of one matrix's factors.
func (a *Analysis) FactorBytes() float64 {
	return float64(a.Stored) * float64(a.Triangles()*a.ScalarBytes())
}

// PackBytes returns the size of one pack's factors. Packed must be set.
func (a *Analysis) PackBytes() float64 {
	return float64(8 * kernel.Width() * (a.Triangles()*len(a.Packed.Factor.Rows) + 2*a.N))
}

// MustFit returns an error unless count factorisations fit in memory at once. Each takes its factors and twice its
// widest front or, if they are larger, the stacks of all its tasks. They are larger where many small fronts border
// on the same dense rows.
func (a *Analysis) MustFit(count int) error {
	front := float64(a.widest) * float64(a.widest) * float64(a.ScalarBytes())
	bytes := max(a.FactorBytes()+2*front, float64(a.StackSize())*float64(a.ScalarBytes()))
	if a.Packed != nil {
		bytes += a.PackBytes() + float64(8*kernel.Width()*(a.Slots()+6*a.N))
	}
	return frontal.MustFit("the factors", float64(count)*bytes)
}
