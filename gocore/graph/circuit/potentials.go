package circuit

import (
	"context"
	"math"

	"gophax/gocore/graph"
	"gophax/internal/frontal"
	"gophax/internal/frontal/solve"
	"gophax/internal/parallel"
	"gophax/internal/scratch"
)

// A workspace holds the potentials that one thread has found for a group of networks, which are
// factored together. A job is one way to inject current, such as at one source. It has one vector of
// potentials, and for a gradient also an adjoint vector. A member is a network's index in the group.
//
// Derivatives use dual numbers εᵢ, whose squares are zero: the conductances are c + Σ εᵢ tᵢ, for the
// tangents t. So a vector has a term for each set of the ε. The index of a term has a bit set for each ε in
// it, and the last term of any result is its mixed derivative.
type workspace[T graph.Float] struct {
	*run[T]
	group               *solve.Group[float64] // nil under gth
	firstNetwork, count int

	vectors, terms, chunk int // the vectors of a job, the terms of a vector, and the most jobs in a chunk
	firstJob              int // of the current chunk
	potentials            []float64
	component, buffers    [][]int32 // the components of each network of the group
}

// network converts a network's index in the group to its index in the run.
func (w *workspace[T]) network(member int) int { return w.firstNetwork + member }

// term returns one term of a job's potentials if vector is 0, or of its adjoint if vector is 1. The argument
// set is the term's index.
func (w *workspace[T]) term(member, job, vector, set int) []float64 {
	return w.potentials[(((member*w.chunk+job-w.firstJob)*w.vectors+vector)*w.terms+set)*w.width:][:w.width]
}

// last returns the term that has every ε.
func (w *workspace[T]) last(member, job, vector int) []float64 {
	return w.term(member, job, vector, w.terms-1)
}

// callbacks says what a thread does with the jobs of each network.
type callbacks struct {
	// inject adds the current that enters at each node, for one term. Earlier vectors are known by then.
	inject func(member, job, vector, set int, current []float64)
	// pair, which only gth needs, returns the nodes between which a job's current is driven.
	pair func(member, job int) frontal.Entry
	// begin is called before a network's jobs, consume on each chunk of them in order, and end after them.
	begin, end func(member int)
	consume    func(member, lo, hi int) error
}

// solve does the given number of jobs on every network. vectors is 1, or 2 if each job has an adjoint
// vector too. Each thread gets its callbacks from start.
func (r *run[T]) solve(ctx context.Context, jobs, vectors int, start func(*workspace[T], *scratch.Arena) callbacks) error {
	size, terms := r.GroupSize(), 1<<len(r.tangents)
	r.Columns = jobs
	chunk := min(jobs, 256, max(1<<23/max(size*vectors*terms*r.width, 1), 8*parallel.Threads()))
	worker := func(mem *scratch.Arena) func(*solve.Group[float64]) error {
		w := &workspace[T]{
			run: r, count: 1, vectors: vectors, terms: terms, chunk: chunk,
			potentials: scratch.Make[float64](mem, size*chunk*vectors*terms*r.width), component: make([][]int32, size),
		}
		for range size {
			w.buffers = append(w.buffers, scratch.Make[int32](mem, r.N))
		}
		p := start(w, mem)
		return func(g *solve.Group[float64]) error {
			if w.group = g; g != nil {
				w.firstNetwork, w.count = g.First, g.Count
				if err := w.estimateErrors(); err != nil {
					return err
				}
			}
			return w.solveAll(ctx, p, jobs)
		}
	}
	if r.gth == nil {
		return r.Each(ctx, worker)
	}
	var mem scratch.Arena
	defer mem.Reset()
	values := scratch.Make[float64](&mem, len(r.Entries))
	r.gthValues(values, -1)
	if err := r.gth.compute(ctx, values); err != nil {
		return err
	}
	return worker(&mem)(nil)
}

func (w *workspace[T]) solveAll(ctx context.Context, p callbacks, jobs int) error {
	for member := range w.count {
		w.component[member] = w.components(w.buffers[member], w.network(member))
		p.begin(member)
	}
	for w.firstJob = 0; w.firstJob < jobs; w.firstJob += w.chunk {
		if err := w.solveChunk(ctx, p, min(w.chunk, jobs-w.firstJob)); err != nil {
			return err
		}
	}
	for member := range w.count {
		p.end(member)
	}
	return nil
}

// solveChunk finds each term from the earlier ones: L x[set] = current[set] − Σ L(tᵢ) x[set without i].
// L is the network's matrix, L(tᵢ) is the Laplacian of tangent i, and the sum is over the i in the set.
func (w *workspace[T]) solveChunk(ctx context.Context, p callbacks, jobs int) error {
	for i := range w.vectors * w.terms {
		vector, set := i/w.terms, i%w.terms
		load := func(member, column int, current []float64) {
			clear(current)
			p.inject(member, w.firstJob+column, vector, set, current)
			for bit, t := range w.tangents {
				if set>>bit&1 == 1 {
					w.subtractOutflow(current, w.of(t, w.network(member)), w.term(member, w.firstJob+column, vector, set&^(1<<bit)), member)
				}
			}
		}
		store := func(member, column int, x []float64) {
			for v := 0; !(w.errors[w.network(member)] <= nanAbove) && v < len(x); v++ {
				x[v] = math.NaN()
			}
			copy(w.term(member, w.firstJob+column, vector, set), x)
		}
		var err error
		if w.gth != nil {
			err = w.solveByGTH(ctx, p, jobs, load, store)
		} else {
			err = w.group.Solve(jobs, false, load, store)
		}
		if err != nil {
			return err
		}
	}
	for member := range w.count {
		if err := p.consume(member, w.firstJob, w.firstJob+jobs); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// connected returns a source and a target of a network, or the source twice if no current can flow.
func (w *workspace[T]) connected(member int, s, t int32) frontal.Entry {
	if w.component[member][s] != w.component[member][t] {
		t = s
	}
	return frontal.Entry{Row: s, Column: t}
}

// injectPair adds a current between the nodes of a job's pair. It is the same whatever the conductances, so
// only its first term is not 0.
func (w *workspace[T]) injectPair(current []float64, pair frontal.Entry, set int, amount float64) {
	switch {
	case set != 0 || pair.Row == pair.Column:
	case w.gth != nil:
		current[len(w.edges)] += amount
	default:
		current[pair.Row] += amount
		current[pair.Column] -= amount
	}
}

// subtractOutflow subtracts the currents that potentials x would drive out of each node if the
// weights were the conductances.
func (w *workspace[T]) subtractOutflow(current []float64, weights []T, x []float64, member int) {
	conductance := w.of(w.conductance, w.network(member))
	for e, ends := range w.terminals {
		if ends.Row >= 0 && conductance[e] != 0 {
			flow := float64(weights[e]) * drop(x, ends)
			current[ends.Row] -= flow
			current[ends.Column] += flow
		}
	}
}

func drop(x []float64, ends frontal.Entry) float64 { return x[ends.Row] - x[ends.Column] }

// sumOnEdges returns callbacks that compute, for each edge, a sum over the jobs. The caller must set
// their inject field. The function add adds one job's terms for a range of edges. The sums start from
// initial, or from 0 if that is nil, and are written to out.
func (w *workspace[T]) sumOnEdges(ctx context.Context, mem *scratch.Arena, out []T, initial []float64, add func(sums []float64, member, job, lo, hi int)) callbacks {
	count := len(w.edges)
	all := scratch.Make[float64](mem, len(w.component)*count)
	return callbacks{
		begin: func(member int) {
			if sums := all[member*count:][:count]; initial == nil {
				clear(sums)
			} else {
				copy(sums, initial[w.network(member)*count:])
			}
		},
		consume: func(member, firstJob, endJob int) error {
			return parallel.For(ctx, count, 1<<14, func(lo, hi int) error {
				for job := firstJob; job < endJob; job++ {
					add(all[member*count:][:count], member, job, lo, hi)
				}
				return nil
			})
		},
		end: func(member int) {
			result, conductance := out[(w.first+w.network(member))*count:], w.of(w.conductance, w.network(member))
			for e, sum := range all[member*count:][:count] {
				if result[e] = 0; conductance[e] != 0 {
					result[e] = T(sum)
				}
			}
		},
	}
}

// subtractProducts subtracts the last term of Δx Δλ, the product of the drops of a job's two vectors on each edge.
func (w *workspace[T]) subtractProducts(sums []float64, member, job, lo, hi int) {
	for set := range w.terms {
		x, y := w.term(member, job, 0, set), w.term(member, job, 1, w.terms-1-set)
		for e := lo; e < hi; e++ {
			if ends := w.terminals[e]; ends.Row >= 0 {
				sums[e] -= drop(x, ends) * drop(y, ends)
			}
		}
	}
}
