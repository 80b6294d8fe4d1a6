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

// Solve solves each system, or its transpose, for some columns.
func (g *Group[T]) Solve(columns int, transposed bool, load, store Column[T]) error {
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
	grain := parallel.Grain(4*b.Stored+20*b.N) * (frontal.Lanes[T]() / g.Count)
	if columns <= grain {
		return g.solveColumns(g.work, 0, columns, transposed, load, store)
	}
	return parallel.ForWith(g.ctx, columns, grain, func(mem *scratch.Arena) parallel.Body {
		w := newWorkspace[T](mem, b.Analysis)
		return func(lo, hi int) error { return g.solveColumns(w, lo, hi, transposed, load, store) }
	})
}

// solveColumns takes as many columns of each system at a time as fill the lanes. It tries the pack first,
// and then a system's own factors for the columns that the pack has not solved well.
func (g *Group[T]) solveColumns(w *workspace[T], lo, hi int, transposed bool, load, store Column[T]) error {
	var buffers [2][kernel.MaxWidth]*rhs[T]
	for step := frontal.Lanes[T]() / g.Count; lo < hi; lo += step {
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
			w.solveAndRefine(g.pack, packed, transposed, 2)
		}
		for system := range g.Count {
			unsolved := packed[:0]
			for k := system; k < len(all); k += g.Count {
				if !g.inPack(system) || w.Kind == frontal.General && !all[k].reliable(SmallError) {
					unsolved = append(unsolved, all[k])
				}
			}
			if len(unsolved) > 0 {
				if err := g.solveWithOwnFactors(w, unsolved, transposed); err != nil {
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
func (g *Group[T]) solveWithOwnFactors(w *workspace[T], columns []*rhs[T], transposed bool) error {
	f, err := g.ownFactors(columns[0].system)
	if f != nil {
		w.solveAndRefine(f, columns, transposed, 6)
	}
	for _, r := range columns {
		if f == nil {
			fillNaN(r.x)
		} else if w.Kind == frontal.General && !(r.normwise <= TolerableError) && frontal.AllFinite(r.b) {
			fillNaN(r.x)
			g.mu.Lock()
			g.outcome[r.system] = frontal.Singular
			g.mu.Unlock()
		}
	}
	return err
}
