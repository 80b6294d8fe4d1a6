package circuit

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gophax/gocore/graph"
	"gophax/internal/check"
	"gophax/internal/frontal"
	"gophax/internal/parallel"
	"gophax/internal/scratch"
)

// With G the inverse of the grounded Laplacian, R(s, t) = G(s, s) − 2 G(s, t) + G(t, t). One solve for
// each source gives the first two terms. The last takes one solve for each target or, if there are many
// targets, a selected inversion (Takahashi, Fagan and Chen, 1973).

// byInversion reports whether to use the selected inversion, for a derivative of the given order. The number
// of targets from which it pays grows eightfold with each order.
func (n *Networks[T, I, J]) byInversion(order int) bool { return n.NumTargets > 32<<(3*order) }

// targetsAreSources reports whether the targets are the sources, whose solutions then serve both.
func (n *Networks[T, I, J]) targetsAreSources() bool {
	return n.NumSources == n.NumTargets && slices.Equal(n.Sources, n.Targets)
}

// node returns where a job of network i injects its current. The jobs are the sources, and then the targets.
func (n *Networks[T, I, J]) node(i, job int) J {
	if job < n.NumSources {
		return n.sources(i)[job]
	}
	return n.targets(i)[job-n.NumSources]
}

// Resistances overwrites out with the effective resistance from each source to each target, in a row
// for each source. It is +Inf between components. Given one or two tangents of the conductances, it is
// the derivative along them, which is 0 between components.
func Resistances[T graph.Float, I, J graph.Index](ctx context.Context, out []T, n Networks[T, I, J], tangents ...[]T) error {
	rows, columns := n.NumSources, n.NumTargets
	if err := cmp.Or(check.Length("the result", len(out), n.Count, rows, columns), n.check(ctx, tangents, 2)); err != nil || len(out) == 0 {
		return err
	}
	inverting, jobs := n.byInversion(len(tangents)), rows
	if !inverting && !n.targetsAreSources() {
		jobs += columns
	}
	return eachRun(ctx, &n, out, tangents, nil, func(r *run[T], mem *scratch.Arena) error {
		diagonals := scratch.Make[float64](mem, r.Count*columns)
		if inverting {
			if err := r.InvertAlong(ctx, r.tangentMatrices(), func(network int, z []float64, _ frontal.Outcome) {
				for j, t := range n.targets(r.first + network) {
					diagonals[network*columns+j] = z[n.Edges+int(t)]
				}
			}); err != nil {
				return err
			}
		}
		return r.solve(ctx, jobs, 1, func(w *workspace[T], mem *scratch.Arena) callbacks {
			// Without an inversion, G(t, t) is known only after the last job, so the other two terms wait.
			var waiting []float64
			if !inverting {
				waiting = scratch.Make[float64](mem, len(w.component)*rows*columns)
			}
			write := func(member, row, column int, first float64) {
				i, component := r.first+w.network(member), w.component[member]
				s, t, value := n.sources(i)[row], n.targets(i)[column], first+diagonals[w.network(member)*columns+column]
				switch {
				case component[s] != component[t] && len(tangents) == 0:
					value = math.Inf(1)
				case component[s] != component[t] || s == t:
					value = 0
				case len(tangents) == 0:
					value = max(value, 0)
				}
				out[(i*rows+row)*columns+column] = T(value)
			}
			consume := func(member, job int) {
				i, x := r.first+w.network(member), w.last(member, job, 0)
				own := x[n.node(i, job)]
				if column := job - (jobs - columns); !inverting && column >= 0 {
					diagonals[w.network(member)*columns+column] = own
				}
				for column := 0; job < rows && column < columns; column++ {
					if first := own - 2*x[n.targets(i)[column]]; inverting {
						write(member, job, column, first)
					} else {
						waiting[(member*rows+job)*columns+column] = first
					}
				}
			}
			return callbacks{
				inject: func(member, job, _, set int, current []float64) {
					if set == 0 {
						current[n.node(r.first+w.network(member), job)] = 1
					}
				},
				begin: func(int) {},
				consume: func(member, firstJob, endJob int) error {
					return parallel.For(ctx, endJob-firstJob, parallel.Grain(8*columns), func(lo, hi int) error {
						for job := firstJob + lo; job < firstJob+hi; job++ {
							consume(member, job)
						}
						return nil
					})
				},
				end: func(member int) {
					for k := 0; !inverting && k < rows*columns; k++ {
						write(member, k/columns, k%columns, waiting[member*rows*columns+k])
					}
				},
			}
		})
	}, func(r *run[T], mem *scratch.Arena) error {
		return n.redoResistances(ctx, r, mem, out[r.first*rows*columns:][:rows*columns])
	})
}

// ResistancesVJP overwrites grad with the gradient of Σ cotangent · [Resistances] with respect to the
// conductances. The sum leaves out infinite resistances. Given a tangent, it gives that gradient's
// derivative along the tangent.
func ResistancesVJP[T graph.Float, I, J graph.Index](ctx context.Context, grad []T, n Networks[T, I, J], cotangent []T, tangent ...[]T) error {
	rows, columns := n.NumSources, n.NumTargets
	if err := cmp.Or(
		check.Length("the result", len(grad), n.Count, n.Edges),
		check.Sharable("cotangent", len(cotangent), n.Count, rows, columns),
		n.check(ctx, tangent, 1),
	); err != nil {
		return err
	}
	// An edge's conductance changes G(u, v) at the rate −Δ(G eᵤ) Δ(G eᵥ), where Δ is the drop along that edge. So a
	// source needs two solves: for a unit current there, and for its cotangents injected there and at the targets.
	inverting, jobs := n.byInversion(len(tangent)+1), rows
	if !inverting {
		jobs += columns
	}
	return eachRun(ctx, &n, grad, tangent, nil, func(r *run[T], mem *scratch.Arena) error {
		// This function visits one source's cotangents, except those of resistances that are 0 or +Inf.
		each := func(network, row int, component []int32, visit func(column int, s, t J, weight float64)) {
			i := r.first + network
			s, given := n.sources(i)[row], check.Element(cotangent, rows*columns, i)[row*columns:]
			for column, t := range n.targets(i) {
				if s != t && component[s] == component[t] {
					visit(column, s, t, float64(given[column]))
				}
			}
		}
		var initial []float64
		if inverting {
			initial = scratch.Make[float64](mem, r.Count*n.Edges)
			if err := r.diagonalGradient(ctx, initial, func(network int, component []int32, weights []float64) {
				for row := range rows {
					each(network, row, component, func(_ int, _, t J, weight float64) { weights[t] += weight })
				}
			}); err != nil {
				return err
			}
		}
		return r.solve(ctx, jobs, 2, func(w *workspace[T], mem *scratch.Arena) callbacks {
			p, totals := w.sumOnEdges(ctx, mem, grad, initial, w.subtractProducts), scratch.Make[float64](mem, len(w.component)*(jobs-rows))
			begin := p.begin
			p.begin = func(member int) {
				begin(member)
				own := totals[member*(jobs-rows):][:jobs-rows]
				clear(own)
				for row := 0; !inverting && row < rows; row++ {
					each(w.network(member), row, w.component[member], func(column int, _, _ J, weight float64) { own[column] += weight })
				}
			}
			p.inject = func(member, job, vector, set int, current []float64) {
				switch node := n.node(r.first+w.network(member), job); {
				case set != 0:
				case vector == 0:
					current[node] = 1
				case job >= rows:
					current[node] = totals[member*columns+job-rows]
				default:
					each(w.network(member), job, w.component[member], func(_ int, s, t J, weight float64) {
						current[s] += weight
						current[t] -= 2 * weight
					})
				}
			}
			return p
		})
	}, func(r *run[T], _ *scratch.Arena) error {
		return n.redoResistancesVJP(ctx, r, grad, check.Element(cotangent, rows*columns, r.first))
	})
}

// diagonalGradient finds, for each network, the gradient of a weighted sum of the diagonal of G.
// Let W be the diagonal matrix of the weights, which weigh fills in, and b an edge's incidence vector.
// That edge's entry of the gradient is bᵀ (−G W G) b, and −G W G is the derivative of G along W.
func (r *run[T]) diagonalGradient(ctx context.Context, grads []float64, weigh func(network int, component []int32, weights []float64)) error {
	count := len(r.edges)
	along := append(r.tangentMatrices(), func(network int, buffer func() []float64) []float64 {
		var mem scratch.Arena
		defer mem.Reset()
		clear(buffer())
		weigh(network, r.components(scratch.Make[int32](&mem, r.N), network), buffer()[count:])
		return buffer()
	})
	return r.InvertAlong(ctx, along, func(network int, z []float64, _ frontal.Outcome) {
		for e, ends := range r.edges {
			if grads[network*count+e] = 0; ends.Row >= 0 {
				grads[network*count+e] = z[count+int(ends.Row)] + z[count+int(ends.Column)] - 2*z[e]
			}
		}
	})
}
