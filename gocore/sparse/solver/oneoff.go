package solver

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gophax/gocore/sparse"
	"gophax/internal/frontal"
	"gophax/internal/frontal/cache"
	"gophax/internal/frontal/solve"
	"gophax/internal/frontal/symbolic"
	"gophax/internal/scratch"
)

// solveOneOff is [Solve] for one matrix and one right-hand side, by Lenient LU. The pattern may never come
// again, so it is analysed as little as possible. The last bits may differ from those of a batch.
func solveOneOff[W frontal.Scalar, T Value, I sparse.Index](ctx context.Context, x []T, status *int32, a *Matrices[T, I], b []T, transposed bool) (err error) {
	var mem scratch.Arena
	defer mem.Release(&err)
	s := system[W]{ctx: ctx, mem: &mem, transposed: transposed}
	if s.entries, err = entriesOf(ctx, &mem, a.pattern(0)); err != nil {
		return err
	}
	s.values = valuesOf[W](a.Data, a.NSE, 0)(0, func() []W { return scratch.Make[W](&mem, a.NSE) })
	s.b, s.x = scratch.Make[W](&mem, a.N), scratch.Make[W](&mem, a.N)
	widen(s.b, b, 1)

	// Permuting the rows of A permutes b or, if the system is transposed, x.
	moves := s.unshuffleRows()
	if moves != nil && !transposed {
		for row, to := range moves {
			s.x[to] = s.b[row]
		}
		s.x, s.b = s.b, s.x
	}
	outcome, err := s.solve()
	if moves != nil && transposed {
		for row, to := range moves {
			s.b[row] = s.x[to]
		}
		s.x = s.b
	}
	narrow(x, s.x, 1)
	*status = int32(outcome)
	return err
}

// A system is A x = b, or Aᵀ x = b, for one vector b.
type system[T frontal.Scalar] struct {
	ctx          context.Context
	mem          *scratch.Arena
	entries      []frontal.Entry
	values, x, b []T
	transposed   bool
}

// unshuffleRows moves each row so that its largest entry is on the diagonal, and returns where each went.
// It returns nil if the whole diagonal is stored, or if two rows have their largest entries in one column.
// Otherwise the rows have most likely been shuffled, and the pattern alone would not tell how.
func (s *system[T]) unshuffleRows() []int32 {
	n := len(s.b)
	if !symbolic.DiagonalHasHoles(s.mem, n, s.entries) {
		return nil
	}
	column, largest, taken := scratch.Zeros[int32](s.mem, n), scratch.Zeros[float64](s.mem, n), scratch.Zeros[bool](s.mem, n)
	for k, e := range s.entries {
		if size := frontal.Abs1(s.values[k]); e.Row >= 0 && size > largest[e.Row] {
			column[e.Row], largest[e.Row] = e.Column, size
		}
	}
	for _, j := range column {
		taken[j] = true
	}
	if slices.Contains(taken, false) {
		return nil
	}
	for k, e := range s.entries {
		if e.Row >= 0 {
			s.entries[k].Row = column[e.Row]
		}
	}
	return column
}

// solve tries dense LU and then row-by-row LU, where they suit. If neither gives an accurate answer, it
// solves the system as a batch of one.
func (s *system[T]) solve() (outcome frontal.Outcome, err error) {
	done := s.suitsDenseLU() && s.solveByDenseLU()
	use := func(a *symbolic.Analysis) error {
		if a.OrderOnly {
			done = s.refine(newRowLU(s, a).addSolution)
			return nil
		}
		done = true
		batch := solve.Batch[T]{Analysis: a, Count: 1, Lenient: true, Values: func(int, func() []T) []T { return s.values }}
		return batch.Each(s.ctx, func(*scratch.Arena) func(*solve.Group[T]) error {
			return func(g *solve.Group[T]) error {
				err := g.Solve(1, s.transposed, func(_, _ int, b []T) { copy(b, s.b) }, func(_, _ int, x []T) { copy(s.x, x) })
				outcome = g.Outcome(0)
				return err
			}
		})
	}
	entries := func(mem *scratch.Arena) ([]frontal.Entry, error) {
		return append(scratch.Make[frontal.Entry](mem, len(s.entries))[:0], s.entries...), nil
	}
	for _, oneOff := range [...]bool{true, false} {
		if err = cmp.Or(err, s.ctx.Err()); err == nil && !done {
			form := frontal.Form{N: len(s.b), Complex: frontal.IsComplex[T](), OneOff: oneOff}
			err = solve.WithAnalysis(s.ctx, form, cache.Key{Tag: "entries", Parts: [][]byte{frontal.Bytes(s.entries)}}, entries, use)
		}
	}
	return outcome, err
}

// refine finds x, with at most one step of iterative refinement, and reports whether its backward error
// is small. addSolution adds to x the solution for a residual, or else reports false.
func (s *system[T]) refine(addSolution func(x, residual []T) bool) (solved bool) {
	residual, terms := scratch.Make[T](s.mem, len(s.b)), scratch.Make[float64](s.mem, len(s.b))
	clear(s.x)
	copy(residual, s.b)
	for _, tolerance := range [...]float64{4 * solve.SmallError, solve.TolerableError} {
		if solved || !addSolution(s.x, residual) || slices.ContainsFunc(frontal.Floats(s.x), math.IsNaN) {
			break
		}
		solve.Residual(residual, terms, s.entries, s.values, s.x, s.b, s.transposed)
		// A row with an infinite entry passes, as it does in SuperLU.
		solved = true
		for i, r := range residual {
			if frontal.Abs1(r) > tolerance*(terms[i]+frontal.Abs1(s.b[i])+0x1p-1000) {
				solved = false
			}
		}
	}
	return solved
}
