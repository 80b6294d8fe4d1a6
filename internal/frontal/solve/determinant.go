package solve

import (
	"math"

	"gophax/internal/frontal"
	"gophax/internal/frontal/kernel"
	"gophax/internal/frontal/numeric"
	"gophax/internal/scratch"
)

// trustedInPack reports, for each system, whether its factors in the pack are accurate without pivoting.
// It tests LU by solving for an arbitrary right-hand side.
func (g *Group[T]) trustedInPack() (trusted [kernel.MaxWidth]bool) {
	var buffer [kernel.MaxWidth]*rhs[T]
	probes := buffer[:0]
	for system := range g.Count {
		if trusted[system] = g.inPack(system); trusted[system] && g.batch.Kind == frontal.General {
			probes = append(probes, g.arbitraryRHS(system))
		}
	}
	if len(probes) > 0 {
		g.work.solveAndRefine(g.pack, probes, false, 0)
	}
	for _, r := range probes {
		trusted[r.system] = r.reliable(accurateFactors)
	}
	return trusted
}

func (g *Group[T]) arbitraryRHS(system int) *rhs[T] {
	r := g.work.rhs(system, system, 0, g.values[system])
	for i := range r.b {
		r.b[i] = frontal.Scaled(T(1), frontal.Arbitrary(i))
	}
	return r
}

// LogDet gives the sign of each determinant, and the logarithm of its modulus. For a singular matrix
// of the kind General, those are 0 and −∞. If rough is set, it accepts factors that solve accurately only with
// refinement, so the determinant may be inaccurate.
func (g *Group[T]) LogDet(rough bool, store func(system int, sign T, log float64)) error {
	if g.batch.Markowitz {
		return g.logDetByMarkowitz(store)
	}
	trusted, factors := g.trustedInPack(), g.unrefinedFactors
	if rough {
		factors = g.ownFactors
	}
	for system := range g.Count {
		sign, log := frontal.Scaled(T(1), math.NaN()), math.NaN()
		if trusted[system] {
			sign, log = g.pack.LogDet(system)
		} else if f, err := factors(system); err != nil {
			return err
		} else if f != nil {
			sign, log = f.LogDet()
		} else if g.outcome[system] == frontal.Singular && g.batch.Kind == frontal.General {
			sign, log = 0, math.Inf(-1)
		}
		store(system, sign, log)
	}
	return nil
}

// Invert gives the transpose of each inverse at the entries of its matrix, and 0 at padding. That is the
// gradient of the logarithm of the determinant.
func (g *Group[T]) Invert(store func(system int, z []T)) error {
	b, trusted := g.batch, g.trustedInPack()
	if g.pack != nil {
		g.pack.Invert(g.packWork, &g.work.Vectors)
	}
	g.result = scratch.Resize(g.mem, g.result, len(b.Entries))
	for system := range g.Count {
		if trusted[system] {
			fromLane(g.result, g.packWork.Slots[system:], b.Slot, nil, kernel.Width(), frontal.Lanes[T]())
		} else if err := g.invertWithOwnFactors(system, g.result, nil); err != nil {
			return err
		}
		store(system, g.result)
	}
	return nil
}

// invertWithOwnFactors sets z as [Group.Invert] would, or to its derivative if change is not nil.
func (g *Group[T]) invertWithOwnFactors(system int, z, change []T) error {
	err := g.withOwnFactors(system, z, func(f *numeric.Factors[T], _ *scratch.Arena) error {
		if change != nil {
			return f.InverseTangent(g.ctx, z, change)
		}
		return f.SelectedInverse(g.ctx, z)
	})
	// A failure has filled z with NaN, but padding still gets 0.
	for k := 0; g.outcome[system] != frontal.Solved && k < len(z); k++ {
		if g.batch.Entries[k].Row < 0 {
			z[k] = 0
		}
	}
	return err
}
