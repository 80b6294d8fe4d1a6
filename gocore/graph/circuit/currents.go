package circuit

import (
	"cmp"
	"context"
	"math"

	"gophax/gocore/graph"
	"gophax/internal/check"
	"gophax/internal/frontal"
	"gophax/internal/scratch"
)

// Currents overwrites out with the magnitude of the current in each edge when a unit current flows from
// source i to target i, summed over i. A pair that is not connected adds nothing. Given one or two
// tangents of the conductances, it is the derivative along them.
func Currents[T graph.Float, I, J graph.Index](ctx context.Context, out []T, n Networks[T, I, J], tangents ...[]T) error {
	if err := cmp.Or(n.checkPairs(out), n.check(ctx, tangents, 2)); err != nil {
		return err
	}
	do := func(r *run[T], _ *scratch.Arena) error {
		return r.solve(ctx, n.NumSources, 1, func(w *workspace[T], mem *scratch.Arena) callbacks {
			p := w.sumOnEdges(ctx, mem, out, nil, func(sums []float64, member, job, lo, hi int) {
				w.addAlongFlow(sums, w.of(w.conductance, w.network(member)), w.terms-1, member, job, lo, hi)
				for bit, t := range w.tangents {
					w.addAlongFlow(sums, w.of(t, w.network(member)), (w.terms-1)&^(1<<bit), member, job, lo, hi)
				}
			})
			p.pair = n.ownPairs(w)
			p.inject = func(member, job, _, set int, current []float64) { w.injectPair(current, p.pair(member, job), set, 1) }
			return p
		})
	}
	return eachRun(ctx, &n, out, tangents, nil, do, do)
}

// CurrentsVJP overwrites grad with the gradient of Σ cotangent · [Currents] with respect to the
// conductances. Given a tangent, it gives that gradient's derivative along the tangent.
func CurrentsVJP[T graph.Float, I, J graph.Index](ctx context.Context, grad []T, n Networks[T, I, J], cotangent []T, tangent ...[]T) error {
	if err := cmp.Or(n.checkPairs(grad), check.Sharable("cotangent", len(cotangent), n.Count, n.Edges), n.check(ctx, tangent, 1)); err != nil {
		return err
	}
	// Let q be the cotangent times the sign of each current, c the conductance and Δx the voltage drop. The gradient
	// of Σ q c Δx is q Δx − Δλ Δx, where λ is the potentials when currents q c are injected across the edges.
	do := func(r *run[T], _ *scratch.Arena) error {
		return r.solve(ctx, n.NumSources, 2, func(w *workspace[T], mem *scratch.Arena) callbacks {
			p := w.sumOnEdges(ctx, mem, grad, nil, func(sums []float64, member, job, lo, hi int) {
				w.addAlongFlow(sums, w.of(cotangent, w.network(member)), w.terms-1, member, job, lo, hi)
				w.subtractProducts(sums, member, job, lo, hi)
			})
			p.pair = n.ownPairs(w)
			p.inject = func(member, job, vector, set int, current []float64) {
				if vector == 0 {
					w.injectPair(current, p.pair(member, job), set, 1)
					return
				}
				conductance, given, x := w.of(w.conductance, w.network(member)), w.of(cotangent, w.network(member)), w.term(member, job, 0, 0)
				weights := conductance
				if set == 1 {
					weights = w.of(w.tangents[0], w.network(member))
				}
				for e, ends := range w.terminals {
					if ends.Row >= 0 && conductance[e] != 0 {
						flow := sign(drop(x, ends)) * float64(given[e]) * float64(weights[e])
						current[ends.Row] += flow
						current[ends.Column] -= flow
					}
				}
			}
			return p
		})
	}
	return eachRun(ctx, &n, grad, tangent, &cotangent, do, do)
}

func (n *Networks[T, I, J]) checkPairs(byEdge []T) error {
	if n.NumSources != n.NumTargets {
		return check.Invalid("there are %d sources and %d targets, but they must pair up", n.NumSources, n.NumTargets)
	}
	return check.Length("the result", len(byEdge), n.Count, n.Edges)
}

// ownPairs returns the callback by which job i drives current from source i to target i.
func (n *Networks[T, I, J]) ownPairs(w *workspace[T]) func(member, job int) frontal.Entry {
	return func(member, job int) frontal.Entry {
		i := w.first + w.network(member)
		return w.connected(member, int32(n.sources(i)[job]), int32(n.targets(i)[job]))
	}
}

// addAlongFlow adds to sums, for the edges from lo up to hi, each edge's weight times its voltage drop in
// one term of a job's potentials. The argument set is that term's index, as [workspace] defines it. The
// drop is measured in the direction in which the edge's current flows.
func (w *workspace[T]) addAlongFlow(sums []float64, weights []T, set, member, job, lo, hi int) {
	x, term := w.term(member, job, 0, 0), w.term(member, job, 0, set)
	sums, weights = sums[lo:hi], weights[lo:hi]
	for e, ends := range w.terminals[lo:hi] {
		if ends.Row < 0 {
			continue
		}
		if set == 0 {
			sums[e] += float64(weights[e]) * math.Abs(drop(x, ends))
		} else {
			sums[e] += float64(weights[e]) * sign(drop(x, ends)) * drop(term, ends)
		}
	}
}

func sign(x float64) float64 {
	if x == 0 {
		return 0
	}
	return math.Copysign(1, x)
}
