package circuit

import (
	"context"
	"math"

	"gophax/internal/frontal"
	"gophax/internal/frontal/solve"
	"gophax/internal/parallel"
	"gophax/internal/scratch"
)

// Where conductances are very unequal, rounding hides the weak ones in the Laplacian, and the drops in
// the potentials. Such a network is done again, by itself, on a [gth].

// A network whose relative error is above the first is done again. Above the second, it is NaN until then.
const tolerable, useless = 0x1p-24, 0x1p-13

// extremes returns a network's least conductance above 0, and the sum of them all.
func (r *run[T]) extremes(network int) (least, sum float64) {
	least = math.Inf(1)
	for e, c := range r.of(r.conductance, network) {
		if c == 0 || r.edges[e].Row < 0 {
			continue
		}
		if sum += float64(c); float64(c) < least {
			least = float64(c)
		}
	}
	return least, sum
}

// measure finds the errors of a group's networks. A current at each ground that equals its conductance
// should raise every node to 1. Since the factors may be exact by luck, while differences of potentials
// would not be, each node gets a current of the size of its rounding too.
func (b *board[T]) measure() error {
	var doubted uint32 // a bit for each
	for slot := range b.count {
		// This bounds the steps of a random walk to the ground, and each may add one rounding.
		if least, sum := b.extremes(b.network(slot)); sum/least*float64(b.N) > 0x1p32 {
			doubted |= 1 << slot
		}
	}
	if doubted == 0 {
		return nil
	}
	return b.group.Solve(1, false, func(slot, _ int, current []float64) {
		var mem scratch.Arena
		defer mem.Reset()
		network := b.network(slot)
		degree := b.laplacian(scratch.Make[float64](&mem, len(b.Entries)), b.of(b.conductance, network), network)[len(b.edges):]
		for v, d := range degree {
			current[v] = 0x1p-52 * d * (2*frontal.Arbitrary(v) - 3)
		}
		b.addGrounds(current, degree, network)
	}, func(slot, _ int, x []float64) {
		for v := 0; doubted>>slot&1 == 1 && v < len(x); v++ {
			b.misses[b.network(slot)] = max(b.misses[b.network(slot)], math.Abs(x[v]-1))
		}
	})
}

// redo calls do on a run of its own for each network whose error is too large.
func (r *run[T]) redo(ctx context.Context, do func(*run[T], *scratch.Arena) error) error {
	return parallel.For(ctx, r.Count, max(r.Count/64, 1), func(lo, hi int) error {
		for network := lo; network < hi; network++ {
			if r.misses[network] <= tolerable {
				continue
			}
			// Past these, a pivot or the share of an edge could be out of range.
			if least, sum := r.extremes(network); least < 0x1p-960 || sum > 0x1p960 || sum/least > 0x1p960 {
				continue
			}
			if err := r.redoOne(network, do); err != nil {
				return err
			}
		}
		return nil
	})
}

func (r *run[T]) redoOne(network int, do func(*run[T], *scratch.Arena) error) (err error) {
	var mem scratch.Arena
	defer mem.Release(&err)
	one, count := *r, int32(len(r.edges))
	one.first, one.Count, one.misses = r.first+network, 1, []float64{0}
	one.width, one.terminals = len(r.edges)+2, scratch.Make[frontal.Entry](&mem, len(r.edges))
	for e, ends := range r.edges {
		if one.terminals[e] = ends; ends.Row >= 0 {
			one.terminals[e] = frontal.Entry{Row: int32(e), Column: count + 1}
		}
	}
	if one.mesh, err = newGTH(&mem, r.Analysis); err != nil {
		return err
	}
	return do(&one, &mem)
}

// floating writes the matrix of a run's one network as its mesh takes it, with a ground at a node or none.
func (r *run[T]) floating(values []float64, ground int) (leak float64) {
	degree := r.laplacian(values, r.of(r.conductance, 0), 0)[len(r.edges):]
	for v := range degree {
		if v == ground {
			leak = degree[v]
		} else {
			degree[v] = 0
		}
	}
	return leak
}

// onMesh is [solve.Group.Solve] for the present chunk of jobs.
func (b *board[T]) onMesh(ctx context.Context, p program, jobs int, load, store solve.Column[float64]) error {
	return parallel.ForWith(ctx, jobs, parallel.Grain(8*b.mesh.workSize()), func(mem *scratch.Arena) parallel.Body {
		x, room := scratch.Make[float64](mem, b.width), scratch.Make[float64](mem, b.mesh.workSize())
		return func(lo, hi int) error {
			for column := lo; column < hi; column++ {
				load(0, column, x)
				b.mesh.drops(x[:b.width-1], room, p.pair(0, b.firstJob+column))
				x[b.width-1] = 0
				store(0, column, x)
			}
			return nil
		}
	})
}

// For a derivative on a mesh, each source with each target is a job. More targets would take too long.
const mostTargets = 256

func (n *Networks[T, I, J]) everyPair(b *board[T]) func(slot, job int) frontal.Entry {
	return func(slot, job int) frontal.Entry {
		return b.connected(slot, int32(n.sources(b.first)[job/n.NumTargets]), int32(n.targets(b.first)[job%n.NumTargets]))
	}
}

// redoResistances overwrites those of a run's one network. Those that are 0 or +Inf stay.
func (n *Networks[T, I, J]) redoResistances(ctx context.Context, r *run[T], mem *scratch.Arena, out []T) error {
	if len(r.tangents) == 0 && n.NumTargets > 8 {
		values, leaders := scratch.Make[float64](mem, len(r.Entries)), r.components(scratch.Make[int32](mem, r.N), 0)
		for row, s := range n.sources(r.first) {
			leak := r.floating(values, int(s))
			if err := r.mesh.invert(ctx, values); err != nil {
				return err
			}
			for column, t := range n.targets(r.first) {
				if s != t && leaders[s] == leaders[t] {
					out[row*n.NumTargets+column] = T(values[n.Edges+int(t)] - 1/leak)
				}
			}
		}
		return nil
	}
	if n.NumTargets > mostTargets {
		return nil
	}
	return r.solve(ctx, len(out), 1, func(b *board[T], _ *scratch.Arena) program {
		p := program{pair: n.everyPair(b), begin: func(int) {}, end: func(int) {}}
		p.take = func(slot, lo, hi int) error {
			for job := lo; job < hi; job++ {
				if pair := p.pair(slot, job); pair.Row != pair.Column {
					out[job] = T(b.last(slot, job, 0)[n.Edges])
				}
			}
			return nil
		}
		p.inject = func(slot, job, _, set int, current []float64) { b.drive(current, p.pair(slot, job), set, 1) }
		return p
	})
}

// redoResistancesVJP sums, over the pairs, the cotangent times minus the square of each edge's drop.
func (n *Networks[T, I, J]) redoResistancesVJP(ctx context.Context, r *run[T], grad, cotangent []T) error {
	if n.NumTargets > mostTargets {
		return nil
	}
	return r.solve(ctx, len(cotangent), 2, func(b *board[T], mem *scratch.Arena) program {
		p := b.sumOnEdges(ctx, mem, grad, nil, b.subtractProducts)
		p.pair = n.everyPair(b)
		p.inject = func(slot, job, vector, set int, current []float64) {
			b.drive(current, p.pair(slot, job), set, []float64{1, float64(cotangent[job])}[vector])
		}
		return p
	})
}
