package circuit

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gophax/gocore/graph"
	"gophax/internal/check"
	"gophax/internal/parallel"
	"gophax/internal/scratch"
)

// With G the inverse of the grounded Laplacian, R(s, t) = G(s, s) − 2 G(s, t) + G(t, t). A solution for
// each source gives the first two terms. The last comes from one for each target, or if there are
// many, from a selected inversion.

// byInversion says which, for a derivative of some order. Each order makes an inversion dearer.
func (n *Networks[T, I, J]) byInversion(order int) bool { return n.NumTargets > 32<<(3*order) }

// among reports whether the targets are the sources, whose solutions then serve both.
func (n *Networks[T, I, J]) among() bool {
	return n.NumSources == n.NumTargets && slices.Equal(n.Sources, n.Targets)
}

// node returns the source of a job, or after those the target.
func (n *Networks[T, I, J]) node(i, job int) J {
	if job < n.NumSources {
		return n.sources(i)[job]
	}
	return n.targets(i)[job-n.NumSources]
}

// Resistances overwrites out with the effective resistance from each source to each target, in a row
// for each source. It is +Inf between components. Given one or two tangents of the conductances, it
// is the derivative along them, which is 0 there.
func Resistances[T graph.Float, I, J graph.Index](ctx context.Context, out []T, n Networks[T, I, J], tangents ...[]T) error {
	rows, columns := n.NumSources, n.NumTargets
	if err := cmp.Or(check.Length("the result", len(out), n.Count, rows, columns), n.check(ctx, tangents, 2)); err != nil || len(out) == 0 {
		return err
	}
	if n.Listing == Mirrored {
		return n.asParallel(ctx, out, tangents, func(n Networks[T, I, J], tangents [][]T) error {
			return Resistances(ctx, out, n, tangents...)
		})
	}
	inverting, jobs := n.byInversion(len(tangents)), rows
	if !inverting && !n.among() {
		jobs += columns
	}
	return eachRun(ctx, &n, tangents, func(r *run[T], mem *scratch.Arena) error {
		diagonals := scratch.Make[float64](mem, r.Count*columns)
		if inverting {
			if err := r.InvertAlong(ctx, r.changes(), func(network int, z []float64) {
				for j, t := range n.targets(r.first + network) {
					diagonals[network*columns+j] = z[n.Edges+int(t)]
				}
			}); err != nil {
				return err
			}
		}
		return r.solve(ctx, jobs, 1, func(b *board[T], mem *scratch.Arena) program {
			// Unless the last terms are known already, the others wait for them.
			var waiting []float64
			if !inverting {
				waiting = scratch.Make[float64](mem, len(b.leaders)*rows*columns)
			}
			write := func(slot, row, column int, first float64) {
				i, leaders := r.first+b.network(slot), b.leaders[slot]
				s, t, value := n.sources(i)[row], n.targets(i)[column], first+diagonals[b.network(slot)*columns+column]
				switch {
				case leaders[s] != leaders[t] && len(tangents) == 0:
					value = math.Inf(1)
				case leaders[s] != leaders[t] || s == t:
					value = 0
				case len(tangents) == 0:
					value = max(value, 0)
				}
				out[(i*rows+row)*columns+column] = T(value)
			}
			take := func(slot, job int) {
				i, x := r.first+b.network(slot), b.last(slot, job, 0)
				own := x[n.node(i, job)]
				if column := job - (jobs - columns); !inverting && column >= 0 {
					diagonals[b.network(slot)*columns+column] = own
				}
				for column := 0; job < rows && column < columns; column++ {
					if first := own - 2*x[n.targets(i)[column]]; inverting {
						write(slot, job, column, first)
					} else {
						waiting[(slot*rows+job)*columns+column] = first
					}
				}
			}
			return program{
				inject: func(slot, job, _, set int, current []float64) {
					if set == 0 {
						current[n.node(r.first+b.network(slot), job)] = 1
					}
				},
				begin: func(int) {},
				take: func(slot, firstJob, endJob int) error {
					return parallel.For(ctx, endJob-firstJob, parallel.Grain(8*columns), func(lo, hi int) error {
						for job := firstJob + lo; job < firstJob+hi; job++ {
							take(slot, job)
						}
						return nil
					})
				},
				end: func(slot int) {
					for k := 0; !inverting && k < rows*columns; k++ {
						write(slot, k/columns, k%columns, waiting[slot*rows*columns+k])
					}
				},
			}
		})
	}, func(r *run[T], mem *scratch.Arena) error {
		return n.redoResistances(ctx, r, mem, out[r.first*rows*columns:][:rows*columns])
	})
}

// ResistancesVJP overwrites grad with the gradient, by the conductances, of the sum of cotangent times
// the finite [Resistances]. Given a tangent, it is that gradient's derivative along it.
func ResistancesVJP[T graph.Float, I, J graph.Index](ctx context.Context, grad []T, n Networks[T, I, J], cotangent []T, tangent ...[]T) error {
	rows, columns := n.NumSources, n.NumTargets
	if err := cmp.Or(
		check.Length("the result", len(grad), n.Count, n.Edges),
		check.Sharable("cotangent", len(cotangent), n.Count, rows, columns),
		n.check(ctx, tangent, 1),
	); err != nil {
		return err
	}
	if n.Listing == Mirrored {
		return n.asParallel(ctx, grad, tangent, func(n Networks[T, I, J], tangent [][]T) error {
			return ResistancesVJP(ctx, grad, n, cotangent, tangent...)
		})
	}
	// The derivative of G(u, v) by an edge is −Δ(G u) Δ(G v). So a source's terms take the potentials of
	// a unit at that source, and those of the cotangents injected at the source and the targets.
	inverting, jobs := n.byInversion(len(tangent)+1), rows
	if !inverting {
		jobs += columns
	}
	return eachRun(ctx, &n, tangent, func(r *run[T], mem *scratch.Arena) error {
		// each visits the cotangents of one source that count.
		each := func(network, row int, leaders []int32, visit func(column int, s, t J, weight float64)) {
			i := r.first + network
			s, given := n.sources(i)[row], element(cotangent, rows*columns, i)[row*columns:]
			for column, t := range n.targets(i) {
				if s != t && leaders[s] == leaders[t] {
					visit(column, s, t, float64(given[column]))
				}
			}
		}
		var initial []float64
		if inverting {
			initial = scratch.Make[float64](mem, r.Count*n.Edges)
			if err := r.diagonalGradient(ctx, initial, func(network int, leaders []int32, weights []float64) {
				for row := range rows {
					each(network, row, leaders, func(_ int, _, t J, weight float64) { weights[t] += weight })
				}
			}); err != nil {
				return err
			}
		}
		return r.solve(ctx, jobs, 2, func(b *board[T], mem *scratch.Arena) program {
			p, totals := b.sumOnEdges(ctx, mem, grad, initial, b.subtractProducts), scratch.Make[float64](mem, len(b.leaders)*(jobs-rows))
			begin := p.begin
			p.begin = func(slot int) {
				begin(slot)
				own := totals[slot*(jobs-rows):][:jobs-rows]
				clear(own)
				for row := 0; !inverting && row < rows; row++ {
					each(b.network(slot), row, b.leaders[slot], func(column int, _, _ J, weight float64) { own[column] += weight })
				}
			}
			p.inject = func(slot, job, vector, set int, current []float64) {
				switch node := n.node(r.first+b.network(slot), job); {
				case set != 0:
				case vector == 0:
					current[node] = 1
				case job >= rows:
					current[node] = totals[slot*columns+job-rows]
				default:
					each(b.network(slot), job, b.leaders[slot], func(_ int, s, t J, weight float64) {
						current[s] += weight
						current[t] -= 2 * weight
					})
				}
			}
			return p
		})
	}, func(r *run[T], _ *scratch.Arena) error {
		return n.redoResistancesVJP(ctx, r, grad, element(cotangent, rows*columns, r.first))
	})
}

// diagonalGradient finds, for each network, that of the sum of some weights times the diagonal of G.
// With W those weights on a diagonal, it is Δᵀ (−G W G) Δ, and −G W G is the derivative of G along W.
func (r *run[T]) diagonalGradient(ctx context.Context, grads []float64, weigh func(network int, leaders []int32, weights []float64)) error {
	count := len(r.edges)
	along := append(r.changes(), func(network int, room func() []float64) []float64 {
		var mem scratch.Arena
		defer mem.Reset()
		clear(room())
		weigh(network, r.components(scratch.Make[int32](&mem, r.N), network), room()[count:])
		return room()
	})
	return r.InvertAlong(ctx, along, func(network int, z []float64) {
		for e, ends := range r.edges {
			if grads[network*count+e] = 0; ends.Row >= 0 {
				grads[network*count+e] = z[count+int(ends.Row)] + z[count+int(ends.Column)] - 2*z[e]
			}
		}
	})
}
