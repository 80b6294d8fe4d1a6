package markov

import (
	"context"

	"gophax/internal/digraph"
	"gophax/internal/frontal"
	"gophax/internal/frontal/cache"
	"gophax/internal/frontal/numeric"
	"gophax/internal/frontal/order"
	"gophax/internal/frontal/solve"
	"gophax/internal/frontal/symbolic"
	"gophax/internal/scratch"
)

// minPivot is the size below which a pivot is taken for zero.
const minPivot = 1e-13

// Factors is the LU factorisation of I − A, for a matrix A of weights on transitions, without the row
// and column of node 0. It needs no pivoting: every pivot is positive if and only if the sum of the
// powers of A converges.
type Factors struct {
	mem         *scratch.Arena
	factors     *numeric.Factors[float64]
	transitions int
	solve       solver
}

type solver = func(b []float64, transposed bool)

// newFactors allocates the factors, or returns nil if they would be too large. No head may be node 0.
func newFactors(ctx context.Context, mem *scratch.Arena, nodes int, transitions []Transition) (*Factors, error) {
	analysis, err := analyse(ctx, mem, nodes, transitions, false, nodes)
	if analysis == nil || err != nil {
		return nil, err
	}
	return allocate(mem, analysis, len(transitions)), nil
}

func allocate(mem *scratch.Arena, analysis *symbolic.Analysis, transitions int) *Factors {
	f := &Factors{mem: mem, factors: numeric.NewFactors[float64](mem, analysis), transitions: transitions}
	f.factors.LeastPivot = minPivot
	return f
}

// analyse plans the factors, or returns nil if they would take more than a fixed multiple of the matrix's memory.
// The matrix has an entry for each transition, and then the diagonal. maxLevel is as in [order.Dissection].
func analyse(ctx context.Context, mem *scratch.Arena, nodes int, transitions []Transition, isComplex bool, maxLevel int) (*symbolic.Analysis, error) {
	entries := scratch.Make[frontal.Entry](mem, len(transitions)+nodes-1)[:0]
	for _, t := range transitions {
		if t.Tail == 0 {
			t.Head = 0 // so that the entry's row is −1, which marks padding
		}
		entries = append(entries, frontal.Entry{Row: t.Head - 1, Column: t.Tail - 1})
	}
	for v := range int32(nodes - 1) {
		entries = append(entries, frontal.Entry{Row: v, Column: v})
	}
	form := frontal.Form{N: nodes - 1, Kind: frontal.Positive, Complex: isComplex}
	dissection := func(ctx context.Context, mem *scratch.Arena, g digraph.Graph) (order.Tree, error) {
		return order.Dissection(ctx, mem, g, maxLevel)
	}
	return symbolic.Dissect(ctx, mem, form, entries, dissection, func(t order.Tree) bool {
		// Count both triangles, a quarter more for their stored zeros, and four dense matrices as large as the widest front.
		widest := 1.0
		for _, below := range t.Below {
			widest = max(widest, float64(below))
		}
		return 2.5*t.Entries+4*widest*widest <= float64(64*len(entries)+1<<20)
	})
}

// unlessSmall returns c, or no cache for a graph so small that a batch of them would only evict costlier items.
func unlessSmall(c *cache.Cache, nodes int) *cache.Cache {
	if nodes <= 256 {
		return nil
	}
	return c
}

// cachedAnalysis is [analyse] through the cache. It holds the cache's item, and so the result, until mem is released.
func cachedAnalysis(ctx context.Context, mem *scratch.Arena, nodes int, transitions []Transition, isComplex bool, maxLevel int) (*symbolic.Analysis, error) {
	key := cache.Key{Tag: [4]any{"walks", nodes, isComplex, maxLevel}, Parts: [][]byte{frontal.Bytes(transitions)}}
	item, err := unlessSmall(cache.Analyses, nodes).Obtain(key, func(mem *scratch.Arena) (any, error) {
		return analyse(ctx, mem, nodes, transitions, isComplex, maxLevel)
	})
	if err != nil {
		return nil, err
	}
	mem.Defer(item.Release)
	return item.Value.(*symbolic.Analysis), nil
}

// identityMinus returns the values of I − A.
func identityMinus[T frontal.Scalar](mem *scratch.Arena, a *symbolic.Analysis, transitions int, weight func(i int) T) []T {
	values := scratch.Make[T](mem, len(a.Entries))
	for i := range values {
		if values[i] = 1; i < transitions {
			values[i] = -weight(i)
		}
	}
	return values
}

// Compute factors I − A, where A has the entry weight(i) for transition i.
func (f *Factors) Compute(ctx context.Context, weight func(i int32) float64) error {
	var mem scratch.Arena
	defer mem.Reset()
	return f.factors.Compute(ctx, identityMinus(&mem, f.factors.Analysis, f.transitions, func(i int) float64 { return weight(int32(i)) }))
}

// Solve overwrites b, except at node 0, with the solution of the system or its transpose.
func (f *Factors) Solve(b []float64, transposed bool) {
	if f.solve == nil {
		f.solve = f.Solver(f.mem)
	}
	f.solve(b, transposed)
}

// Solver returns Solve with scratch of its own, for another thread.
func (f *Factors) Solver(mem *scratch.Arena) solver {
	inPlace := solve.InPlace(mem, f.factors)
	return func(b []float64, transposed bool) { inPlace(b[1:], transposed) }
}
