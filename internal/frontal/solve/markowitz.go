package solve

import (
	"gophax/internal/frontal"
	"gophax/internal/frontal/numeric"
	"gophax/internal/scratch"
)

// Markowitz's method is a first attempt, as a pack is. If the matrix seems singular, or an answer is in doubt,
// the error is frontal.ErrNeedsPlan, and the multifrontal method must decide.

// maxMarkowitzColumns bounds the number of right-hand sides, since they are solved one by one, not in lanes.
const maxMarkowitzColumns = 8

// withMarkowitz calls use with the factors of the group's one matrix. use reports whether they served.
func (g *Group[T]) withMarkowitz(use func(*numeric.SparseLU[T]) bool) error {
	b, values := g.batch, g.values[0]
	c := b.cacheFor(false)
	item, err := c.Obtain(b.keyOf(values, false), func(mem *scratch.Arena) (any, error) {
		c.Reserve(0)
		// Even a lenient solve refuses a structurally singular matrix, which rounding could hide.
		mustProbe := !b.Lenient || b.HasHoles
		f, err := numeric.Markowitz(g.ctx, mem, b.Analysis, values)
		if err == frontal.ErrNeedsPlan || err == nil && mustProbe && f.IsSingular(values, b.Precision) {
			mem.Reset()
			return nil, nil // the failure is cached too
		}
		return f, err
	})
	if err != nil {
		return err
	}
	defer item.Release()
	if g.work == nil {
		g.work = newWorkspace[T](g.mem, b.Analysis, true)
	}
	if item.Value == nil || !use(item.Value.(*numeric.SparseLU[T])) {
		return frontal.ErrNeedsPlan
	}
	return nil
}

func (g *Group[T]) solveByMarkowitz(columns int, transposed bool, load, store Column[T]) error {
	if columns > maxMarkowitzColumns {
		return frontal.ErrNeedsPlan
	}
	return g.withMarkowitz(func(f *numeric.SparseLU[T]) bool {
		for column := range columns {
			r := g.work.rhs(0, 0, column, g.values[0])
			load(0, column, r.b)
			g.work.refineByMarkowitz(f, r, transposed, 3)
			if !(r.componentwise <= tolerableError || !frontal.AllFinite(r.b)) {
				return false
			}
			store(0, column, r.x)
		}
		return true
	})
}

func (g *Group[T]) logDetByMarkowitz(store func(system int, sign T, log float64)) error {
	return g.withMarkowitz(func(f *numeric.SparseLU[T]) bool {
		r := g.arbitraryRHS(0)
		if g.work.refineByMarkowitz(f, r, false, 0); !(r.componentwise <= accurateFactors) {
			return false
		}
		sign, log := f.LogDet()
		store(0, sign, log)
		return true
	})
}

// refineByMarkowitz is [workspace.solveAndRefine] for one right-hand side.
func (w *workspace[T]) refineByMarkowitz(f *numeric.SparseLU[T], r *rhs[T], transposed bool, maxSteps int) {
	copy(r.residual, r.b)
	f.Solve(r.x, r.residual, transposed)
	w.refine([]*rhs[T]{r}, nil, nil, transposed, maxSteps, func([]*rhs[T]) {
		w.spare = scratch.Resize(w.mem, w.spare, w.N)
		f.Solve(w.spare, r.residual, transposed)
		for i, x := range w.spare {
			r.x[i] += x
		}
	})
}
