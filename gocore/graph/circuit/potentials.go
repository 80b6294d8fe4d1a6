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

// A board holds the potentials that one thread has found, for some jobs on each network of a group.
//
// A job has one or two vectors of them. With numbers ε whose squares are zero, the conductances are
// c + Σ εᵢ tᵢ, for the tangents t. So a vector has a term for each set of the ε, whose number has a bit
// for each member, and the last term of any result is its mixed derivative.
type board[T graph.Float] struct {
	*run[T]
	group               *solve.Group[float64] // nil on a mesh
	firstNetwork, count int

	vectors, terms, chunk int
	firstJob              int // of the present chunk
	potentials            []float64
	leaders, rooms        [][]int32 // the components of each network of the group
}

// A slot is a network's number in its group.
func (b *board[T]) network(slot int) int { return b.firstNetwork + slot }

func (b *board[T]) term(slot, job, vector, set int) []float64 {
	return b.potentials[(((slot*b.chunk+job-b.firstJob)*b.vectors+vector)*b.terms+set)*b.width:][:b.width]
}

// last returns the term that has every ε.
func (b *board[T]) last(slot, job, vector int) []float64 { return b.term(slot, job, vector, b.terms-1) }

// A program says what a thread does with the jobs of each network.
type program struct {
	// inject adds the current that enters at each node, for one term. The vectors before are known.
	inject func(slot, job, vector, set int, current []float64)
	// pair, which only a mesh needs, returns the nodes between which a job's current is driven.
	pair func(slot, job int) frontal.Entry
	// begin comes before a network's jobs, take gets each chunk of them in order, and end comes after.
	begin, end func(slot int)
	take       func(slot, lo, hi int) error
}

// solve runs so many jobs on every network. Each thread gets its program from start.
func (r *run[T]) solve(ctx context.Context, jobs, vectors int, start func(*board[T], *scratch.Arena) program) error {
	size, terms := r.GroupSize(), 1<<len(r.tangents)
	chunk := min(jobs, 256, max(1<<23/max(size*vectors*terms*r.width, 1), 8*parallel.Threads()))
	worker := func(mem *scratch.Arena) func(*solve.Group[float64]) error {
		b := &board[T]{
			run: r, count: 1, vectors: vectors, terms: terms, chunk: chunk,
			potentials: scratch.Make[float64](mem, size*chunk*vectors*terms*r.width), leaders: make([][]int32, size),
		}
		for range size {
			b.rooms = append(b.rooms, scratch.Make[int32](mem, r.N))
		}
		p := start(b, mem)
		return func(g *solve.Group[float64]) error {
			if b.group = g; g != nil {
				b.firstNetwork, b.count = g.First, g.Count
				if err := b.measure(); err != nil {
					return err
				}
			}
			return b.solveAll(ctx, p, jobs)
		}
	}
	if r.mesh == nil {
		return r.Each(ctx, worker)
	}
	var mem scratch.Arena
	defer mem.Reset()
	values := scratch.Make[float64](&mem, len(r.Entries))
	r.floating(values, -1)
	if err := r.mesh.compute(ctx, values); err != nil {
		return err
	}
	return worker(&mem)(nil)
}

func (b *board[T]) solveAll(ctx context.Context, p program, jobs int) error {
	for slot := range b.count {
		b.leaders[slot] = b.components(b.rooms[slot], b.network(slot))
		p.begin(slot)
	}
	for b.firstJob = 0; b.firstJob < jobs; b.firstJob += b.chunk {
		if err := b.solveChunk(ctx, p, min(b.chunk, jobs-b.firstJob)); err != nil {
			return err
		}
	}
	for slot := range b.count {
		p.end(slot)
	}
	return nil
}

// solveChunk finds each term from the earlier: L x[set] = current[set] − Σ L(tᵢ) x[set less i].
func (b *board[T]) solveChunk(ctx context.Context, p program, jobs int) error {
	for i := range b.vectors * b.terms {
		vector, set := i/b.terms, i%b.terms
		load := func(slot, column int, current []float64) {
			clear(current)
			p.inject(slot, b.firstJob+column, vector, set, current)
			for bit, t := range b.tangents {
				if set>>bit&1 == 1 {
					b.drain(current, b.of(t, b.network(slot)), b.term(slot, b.firstJob+column, vector, set&^(1<<bit)), slot)
				}
			}
		}
		store := func(slot, column int, x []float64) {
			for v := 0; !(b.misses[b.network(slot)] <= useless) && v < len(x); v++ {
				x[v] = math.NaN()
			}
			copy(b.term(slot, b.firstJob+column, vector, set), x)
		}
		var err error
		if b.mesh != nil {
			err = b.onMesh(ctx, p, jobs, load, store)
		} else {
			err = b.group.Solve(jobs, false, load, store)
		}
		if err != nil {
			return err
		}
	}
	for slot := range b.count {
		if err := p.take(slot, b.firstJob, b.firstJob+jobs); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// connected returns a source and a target of a network, or the source twice if no current can flow.
func (b *board[T]) connected(slot int, s, t int32) frontal.Entry {
	if b.leaders[slot][s] != b.leaders[slot][t] {
		t = s
	}
	return frontal.Entry{Row: s, Column: t}
}

// drive adds a current between the nodes of a job's pair. It is the same whatever the conductances, so
// only its first term is not 0.
func (b *board[T]) drive(current []float64, pair frontal.Entry, set int, amount float64) {
	switch {
	case set != 0 || pair.Row == pair.Column:
	case b.mesh != nil:
		current[len(b.edges)] += amount
	default:
		current[pair.Row] += amount
		current[pair.Column] -= amount
	}
}

// drain subtracts the currents that potentials x drive out of each node, through some weights.
func (b *board[T]) drain(current []float64, weights []T, x []float64, slot int) {
	conductance := b.of(b.conductance, b.network(slot))
	for e, ends := range b.terminals {
		if ends.Row >= 0 && conductance[e] != 0 {
			flow := float64(weights[e]) * drop(x, ends)
			current[ends.Row] -= flow
			current[ends.Column] += flow
		}
	}
}

func drop(x []float64, ends frontal.Entry) float64 { return x[ends.Row] - x[ends.Column] }

// sumOnEdges returns a program, but for its inject, that sums over jobs on each edge. Its add gets a job
// and a range of the edges. The sums begin from initial, if there is one, and go to out.
func (b *board[T]) sumOnEdges(ctx context.Context, mem *scratch.Arena, out []T, initial []float64, add func(sums []float64, slot, job, lo, hi int)) program {
	count := len(b.edges)
	all := scratch.Make[float64](mem, len(b.leaders)*count)
	return program{
		begin: func(slot int) {
			if sums := all[slot*count:][:count]; initial == nil {
				clear(sums)
			} else {
				copy(sums, initial[b.network(slot)*count:])
			}
		},
		take: func(slot, firstJob, endJob int) error {
			return parallel.For(ctx, count, 1<<14, func(lo, hi int) error {
				for job := firstJob; job < endJob; job++ {
					add(all[slot*count:][:count], slot, job, lo, hi)
				}
				return nil
			})
		},
		end: func(slot int) {
			result, conductance := out[(b.first+b.network(slot))*count:], b.of(b.conductance, b.network(slot))
			for e, sum := range all[slot*count:][:count] {
				if result[e] = 0; conductance[e] != 0 {
					result[e] = T(sum)
				}
			}
		},
	}
}

// subtractProducts subtracts the last term of the product of the drops of a job's two vectors.
func (b *board[T]) subtractProducts(sums []float64, slot, job, lo, hi int) {
	for set := range b.terms {
		x, y := b.term(slot, job, 0, set), b.term(slot, job, 1, b.terms-1-set)
		for e := lo; e < hi; e++ {
			if ends := b.terminals[e]; ends.Row >= 0 {
				sums[e] -= drop(x, ends) * drop(y, ends)
			}
		}
	}
}
