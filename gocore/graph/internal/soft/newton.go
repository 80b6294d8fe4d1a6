// Package soft finds the soft distances d from one source, and their derivatives. At temperature T,
//
//	d(v) = −T log Σ exp(−(d(u) + w) / T), over the arcs from u to v, of length w.
//
// An arc's slack is d(u) + w − d(v). At the solution, exp(−slack / T) is the probability that a walk to v
// arrives by that arc. Only slacks are ever exponentiated, so nothing underflows at a low temperature,
// and nothing overflows with the number of walks.
package soft

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"gophax/gocore/graph/internal/markov"
	"gophax/internal/scratch"
	"gophax/internal/vec"
)

//go:generate go run gophax/internal/cmd/derive -scalar

var (
	// Exp overwrites each x of a slice from [Padded] with exp(x / divisor).
	Exp = vec.Pick(exponentials, exponentialsScalar)
	// Log overwrites each x of a slice from [Padded] with log x.
	Log = vec.Pick(logarithms, logarithmsScalar)
)

// Padded returns n zeros, with room for a vector after them.
func Padded(mem *scratch.Arena, n int) []float64 {
	return scratch.Zeros[float64](mem, n+len(vec.Spare{}))[:n]
}

// newton takes Dist from the shortest distances to the soft ones, and sets the probabilities.
//
// Here Newton's method is policy iteration (Puterman and Brumelle, 1979): each step finds the free energy
// (the mean length less T times the entropy) of walks drawn with the current probabilities. So Dist falls
// steadily, either to the solution or without bound.
func (d *Distances) newton(ctx context.Context) error {
	const maxSteps = 100
	d.prob, d.sums = Padded(d.mem, len(d.Arcs)), Padded(d.mem, len(d.Dist))
	d.transitions = scratch.Make[markov.Transition](d.mem, len(d.Arcs))
	for i, a := range d.Arcs {
		d.transitions[i] = markov.Transition{Tail: a.Tail, Head: a.Head}
	}
	d.Chain = markov.NewChain(d.mem, len(d.Dist), d.transitions, d.prob)
	decrease := scratch.Make[float64](d.mem, len(d.Dist))
	d.sumForward(decrease)
	d.lower(decrease)
	firstSlack := append(scratch.Make[float64](d.mem, len(d.slack))[:0], d.slack...)
	for step, size := 0, math.Inf(1); step < maxSteps; step++ {
		excess := d.setProbabilities(decrease)
		// size is that of the last step, in units of T, and the error that remains is about its square.
		// Where walks are very long, the residual's rounding alone keeps the steps too large to pass that test.
		if size*size <= d.tolerance || excess <= 0x1p-50 && size < 1e-4 {
			return nil
		}
		if d.Chain.Slow() && d.hasClosedSet() {
			return ErrDiverges
		}
		// Even an exact step leaves a residual of about excess². The linear solve may leave as much, or a
		// hundredth of the error that is allowed in the result.
		tolerance := min(max(excess, 1e-6, 1e-2*d.tolerance/excess), 1e-3)
		var err error
		if d.Chain.Factors() == nil {
			err = d.Chain.Iterate(ctx, decrease, false, tolerance)
		}
		if d.Chain.Factors() != nil {
			// After a very long step, the sums of a direct solve would overflow, so it is not tried.
			if err = markov.ErrOverflow; size < 2000 || step == 0 {
				err = d.solveDirectly(ctx, decrease)
			}
			if err == nil {
				d.lower(decrease)
				size = 0 // a direct solve is exact, so the next pass only sets the probabilities
				continue
			}
			if errors.Is(err, markov.ErrOverflow) {
				err = d.Chain.Solve(ctx, decrease, false, tolerance)
			}
		}
		if err != nil {
			return d.diagnose(ctx, err, firstSlack)
		}
		d.lower(decrease)
		size = markov.MaxAbs(decrease) / d.temperature
	}
	return d.diagnose(ctx, markov.ErrSlow, firstSlack)
}

// solveDirectly finishes in one step, since the sums over walks solve a linear system. It overwrites the
// residual with the decrease of Dist, or returns ErrOverflow if the sums are out of range.
func (d *Distances) solveDirectly(ctx context.Context, residual []float64) error {
	weight := func(i int32) float64 { return d.prob[i] * d.boltzmann(-residual[d.Arcs[i].Head]) }
	if err := d.Chain.Factors().Compute(ctx, weight); errors.Is(err, markov.ErrSingular) {
		// A pivot is 1 minus the total weight of some walks from a node to itself. That weight has reached 1.
		return ErrDiverges
	} else if err != nil {
		return err
	}
	sum := scratch.Zeros[float64](d.mem, len(residual))
	for i, a := range d.Arcs {
		if a.Tail == 0 {
			sum[a.Head] += weight(int32(i))
		}
	}
	d.Chain.Factors().Solve(sum, false)
	if sum[0] = 1; slices.ContainsFunc(sum, func(s float64) bool { return !(s > 0x1p-500 && s < math.Inf(1)) }) {
		return markov.ErrOverflow
	}
	for v, s := range sum {
		residual[v] = d.temperature * math.Log(s)
	}
	return nil
}

// ErrDiverges is returned only with a proof, to within rounding, that the sum over the walks diverges.
var ErrDiverges = errors.New("the sum diverges")

// Unsolved reports whether an error is a failure of a solver, which does not prove divergence.
func Unsolved(err error) bool {
	return errors.Is(err, markov.ErrSingular) || errors.Is(err, markov.ErrSlow) || errors.Is(err, markov.ErrOverflow)
}

func (d *Distances) hasClosedSet() bool {
	return d.Chain.HasClosedSet(func(i int) float64 { return d.boltzmann(d.slack[i]) })
}

// diagnose turns a solver's failure into ErrDiverges, if it can find a proof. It tries the current
// slacks, and also those from before Newton's first step, since the last steps may have overshot.
func (d *Distances) diagnose(ctx context.Context, err error, firstSlack []float64) error {
	if !Unsolved(err) {
		return err
	}
	for i, s := range firstSlack {
		firstSlack[i] = d.boltzmann(s)
	}
	if d.hasClosedSet() || d.Chain.Diverges(ctx, firstSlack) {
		return ErrDiverges
	}
	return cmp.Or(ctx.Err(), err)
}

// sumForward finds the decrease of Dist due to the walks along which node numbers only rise. On an
// acyclic graph that is the whole answer.
func (d *Distances) sumForward(decrease []float64) {
	decrease[0] = 0
	for v := int32(1); int(v) < len(decrease); v++ {
		// The sum is kept in units of its largest term, which is that of the least slack.
		least, sum := 0.0, 0.0
		for i := d.first[v]; i < d.first[v+1]; i++ {
			if u := d.Arcs[i].Tail; u < v {
				switch slack := d.slack[i] - decrease[u]; {
				case sum == 0:
					least, sum = slack, 1
				case slack < least:
					least, sum = slack, 1+sum*d.boltzmann(least-slack)
				default:
					sum += d.boltzmann(slack - least)
				}
			}
		}
		if sum > 1 {
			least -= d.temperature * math.Log(sum)
		}
		// The last arc of v's shortest path may come from a higher number, and so be left out above.
		decrease[v] = max(-least, 0)
	}
}

func (d *Distances) boltzmann(slack float64) float64 { return math.Exp(-slack / d.temperature) }

// lower subtracts each node's decrease from Dist. Slacks are updated, not recomputed, so that they stay
// accurate on the scale of the temperature however large the distances are.
func (d *Distances) lower(decrease []float64) {
	for v, f := range decrease {
		d.Dist[v] -= f
	}
	for i, a := range d.Arcs {
		d.slack[i] += decrease[a.Head] - decrease[a.Tail]
	}
}

// setProbabilities computes prob from the slacks. It sets residual to how far each distance lies above
// the soft minimum over its arcs, and returns the largest magnitude, in units of T.
func (d *Distances) setProbabilities(residual []float64) float64 {
	// Each node's least slack is subtracted, so that the largest term of its sum is 1. Until the end, it is
	// kept in residual.
	first, sums := d.first[:len(residual)+1], d.sums[:len(residual)]
	for v := 1; v < len(residual); v++ {
		slacks, prob, least := d.slack[first[v]:first[v+1]], d.prob[first[v]:first[v+1]], math.Inf(1)
		for _, slack := range slacks {
			least = min(least, slack)
		}
		for i, slack := range slacks {
			prob[i] = least - slack
		}
		residual[v] = least
	}
	Exp(d.prob, d.temperature)
	for v := 1; v < len(residual); v++ {
		prob, sum := d.prob[first[v]:first[v+1]], 0.0
		for _, term := range prob {
			sum += term
		}
		sums[v], sum = sum, 1/sum
		for i := range prob {
			prob[i] *= sum
		}
	}
	Log(sums)
	for v, log := range sums {
		residual[v] = d.temperature*log - residual[v]
	}
	residual[0] = 0
	d.Chain.Changed()
	return markov.MaxAbs(residual) / d.temperature
}
