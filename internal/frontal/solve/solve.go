package solve

import (
	"gophax/internal/frontal"
	"gophax/internal/frontal/kernel"
	"gophax/internal/parallel"
	"gophax/internal/scratch"
)

// A Column reads one right-hand side of a system, or writes one solution. It may be called on several
// threads at once.
type Column[T frontal.Scalar] func(system, column int, x []T)

// Solve solves each system, or its transpose, for the given number of right-hand sides.
func (g *Group[T]) Solve(columns int, transposed bool, load, store Column[T]) error {
	if g.batch.Markowitz {
		return g.solveByMarkowitz(columns, transposed, load, store)
	}
	return g.eachColumn(columns, load, store, func(w *workspace[T], f factorisation, columns []*rhs[T]) {
		steps := 6
		if f == factorisation(g.pack) {
			steps = 2 // a system that needs more is better served by pivoting
		}
		w.solveAndRefine(f, columns, transposed, steps)
	})
}

// A method sets each x from its b, with some factors.
type method[T frontal.Scalar] func(w *workspace[T], f factorisation, columns []*rhs[T])

// fewColumns returns the most right-hand sides that are quicker to take one at a time than in the lanes of vectors.
// Large factors allow fewer, because each right-hand side reads them from memory again.
func (b *Batch[T]) fewColumns() int {
	if b.Ghosts != nil {
		return 3
	}
	return 5
}

// eachColumn applies a method to some columns of each system, on several threads if they are many.
func (g *Group[T]) eachColumn(columns int, load, store Column[T], apply method[T]) error {
	b := g.batch
	if g.pack == nil {
		// Factoring before the parallel loop, rather than behind a lock in it, leaves the threads free to help.
		if _, err := g.ownFactors(0); err != nil {
			return err
		}
	}
	if b.Singular {
		g.result = scratch.Resize(g.mem, g.result, b.N)
		fillNaN(g.result)
		for column := range columns {
			store(0, column, g.result)
		}
		return nil
	}
	// Small systems always use all the lanes, so that their bits do not depend on the size of their batch.
	oneLane := g.pack == nil && b.Columns <= b.fewColumns() && (b.N > frontal.SmallOrder || b.Use.IsSingle())
	grain := parallel.Grain(4*b.Stored + 20*b.N)
	if !oneLane {
		grain *= frontal.Lanes[T]() / g.Count
	}
	if columns <= grain {
		if g.work == nil {
			g.work = newWorkspace[T](g.mem, b.Analysis, oneLane)
		}
		return g.solveColumns(g.work, 0, columns, load, store, apply)
	}
	return parallel.ForWith(g.ctx, columns, grain, func(mem *scratch.Arena) parallel.Body {
		w := newWorkspace[T](mem, b.Analysis, oneLane)
		return func(lo, hi int) error { return g.solveColumns(w, lo, hi, load, store, apply) }
	})
}

// solveColumns takes as many columns of each system at a time as fill the lanes. It tries the pack first,
// and then a system's own factors for the columns that the pack has not solved well.
func (g *Group[T]) solveColumns(w *workspace[T], lo, hi int, load, store Column[T], apply method[T]) error {
	var buffers [2][kernel.MaxWidth]*rhs[T]
	for step := w.Width / frontal.Parts[T]() / g.Count; lo < hi; lo += step {
		all, packed := buffers[0][:0], buffers[1][:0]
		for column := lo; column < min(lo+step, hi); column++ {
			for system := range g.Count {
				r := w.rhs(len(all), system, column, g.values[system])
				load(system, column, r.b)
				if all = append(all, r); g.inPack(system) {
					packed = append(packed, r)
				}
			}
		}
		if len(packed) > 0 {
			apply(w, g.pack, packed)
		}
		for system := range g.Count {
			unsolved := packed[:0]
			for k := system; k < len(all); k += g.Count {
				if !g.inPack(system) || w.Kind == frontal.General && !all[k].reliable(smallError) {
					unsolved = append(unsolved, all[k])
				}
			}
			if len(unsolved) > 0 {
				if err := g.solveWithOwnFactors(w, unsolved, apply); err != nil {
					return err
				}
			}
		}
		for _, r := range all {
			store(r.system, r.column, r.x)
		}
	}
	return nil
}

// solveWithOwnFactors solves some columns of one system. If one cannot be solved accurately, the system
// counts as singular.
func (g *Group[T]) solveWithOwnFactors(w *workspace[T], columns []*rhs[T], apply method[T]) error {
	f, err := g.ownFactors(columns[0].system)
	if f != nil {
		apply(w, f, columns)
	}
	for _, r := range columns {
		if f == nil {
			fillNaN(r.x)
		} else if w.Kind == frontal.General && !(r.normwise <= tolerableError) && frontal.AllFinite(r.b) {
			fillNaN(r.x)
			g.mu.Lock()
			g.outcome[r.system] = frontal.Singular
			g.mu.Unlock()
		}
	}
	return err
}
