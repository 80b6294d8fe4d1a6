package markov

import (
	"context"

	"gophax/internal/frontal"
	"gophax/internal/frontal/numeric"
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
	solve       func(b []float64, transposed bool)
}

// newFactors allocates the factors, or returns nil if they would be too large. No head may be node 0.
func newFactors(ctx context.Context, mem *scratch.Arena, nodes int, transitions []Transition) (*Factors, error) {
	entries := scratch.Make[frontal.Entry](mem, len(transitions)+nodes-1)[:0]
	for _, t := range transitions {
		if t.Tail == 0 {
			t.Head = 0 // which makes it padding
		}
		entries = append(entries, frontal.Entry{Row: t.Head - 1, Column: t.Tail - 1})
	}
	for v := range int32(nodes - 1) {
		entries = append(entries, frontal.Entry{Row: v, Column: v})
	}
	analysis, err := symbolic.Dissect(ctx, mem, nodes-1, entries)
	if analysis == nil || err != nil {
		return nil, err
	}
	f := &Factors{mem: mem, factors: numeric.NewFactors[float64](mem, analysis), transitions: len(transitions)}
	f.factors.LeastPivot = minPivot
	return f, nil
}

// Compute factors the matrix whose entries are weight(i), for transition i.
func (f *Factors) Compute(ctx context.Context, weight func(i int32) float64) error {
	var mem scratch.Arena
	defer mem.Reset()
	values := scratch.Make[float64](&mem, len(f.factors.Entries))
	for i := range values {
		if values[i] = 1; i < f.transitions {
			values[i] = -weight(int32(i))
		}
	}
	return f.factors.Compute(ctx, values)
}

// Solve overwrites b, except at node 0, with the solution of the system or its transpose.
func (f *Factors) Solve(b []float64, transposed bool) {
	if f.solve == nil {
		f.solve = f.Solver(f.mem)
	}
	f.solve(b, transposed)
}

// Solver returns Solve with scratch of its own, for another thread.
func (f *Factors) Solver(mem *scratch.Arena) func(b []float64, transposed bool) {
	inPlace := solve.InPlace(mem, f.factors)
	return func(b []float64, transposed bool) { inPlace(b[1:], transposed) }
}
