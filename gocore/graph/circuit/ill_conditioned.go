package circuit

import (
	"context"
	"math"

	"gophax/internal/frontal"
	"gophax/internal/frontal/solve"
	"gophax/internal/parallel"
	"gophax/internal/scratch"
)

// Where conductances are very unequal, rounding hides the weak ones in the Laplacian, and hides small drops
// in large potentials. This file detects such a network, and solves it again by [gth].

// A network is solved again by gth if its estimated relative error is above redoAbove. If the network is
// beyond gth's limits, the first results are kept, or replaced by NaN if the error is above nanAbove.
const redoAbove, nanAbove = 0x1p-24, 0x1p-13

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

// estimateErrors measures the error of each network of a group, by a solve whose answer is known: if
// each grounded node is fed a current equal to its conductance to the ground, every potential is 1.
// That solve may be exact by luck when others would not be, so each node also gets a current of the
// size of its rounding error.
func (w *workspace[T]) estimateErrors() error {
	var suspect uint32 // a bit for each member
	for member := range w.count {
		// sum/least·N bounds the expected steps of a random walk to the ground, and each may add a rounding error.
		if least, sum := w.extremes(w.network(member)); sum/least*float64(w.N) > 0x1p32 {
			suspect |= 1 << member
		}
	}
	if suspect == 0 {
		return nil
	}
	return w.group.Solve(1, false, func(member, _ int, current []float64) {
		var mem scratch.Arena
		defer mem.Reset()
		network := w.network(member)
		degree := w.laplacian(scratch.Make[float64](&mem, len(w.Entries)), w.of(w.conductance, network), network)[len(w.edges):]
		for v, d := range degree {
			current[v] = 0x1p-52 * d * (2*frontal.Arbitrary(v) - 3)
		}
		w.addGrounds(current, degree, network)
	}, func(member, _ int, x []float64) {
		for v := 0; suspect>>member&1 == 1 && v < len(x); v++ {
			w.errors[w.network(member)] = max(w.errors[w.network(member)], math.Abs(x[v]-1))
		}
	})
}

// redoInaccurate calls do for each network whose error is too large, on a run of that network alone.
func (r *run[T]) redoInaccurate(ctx context.Context, do func(*run[T], *scratch.Arena) error) error {
	return parallel.For(ctx, r.Count, max(r.Count/64, 1), func(lo, hi int) error {
		for network := lo; network < hi; network++ {
			if r.errors[network] <= redoAbove {
				continue
			}
			// Beyond these bounds, a pivot or an entry of gth's factor L could overflow or underflow.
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

// redoOne calls do on a copy of the run that has only this network, and solves by [gth].
func (r *run[T]) redoOne(network int, do func(*run[T], *scratch.Arena) error) (err error) {
	var mem scratch.Arena
	defer mem.Release(&err)
	one, count := *r, int32(len(r.edges))
	one.first, one.Count, one.errors = r.first+network, 1, []float64{0}
	one.width, one.terminals = len(r.edges)+2, scratch.Make[frontal.Entry](&mem, len(r.edges))
	for e, ends := range r.edges {
		if one.terminals[e] = ends; ends.Row >= 0 {
			one.terminals[e] = frontal.Entry{Row: int32(e), Column: count + 1}
		}
	}
	if one.gth, err = newGTH(&mem, r.Analysis); err != nil {
		return err
	}
	return do(&one, &mem)
}

// gthValues writes the matrix of a run's only network as [gth] takes it. It grounds the node numbered
// ground, or none if that is -1, and returns that node's conductance to the ground.
func (r *run[T]) gthValues(values []float64, ground int) (toGround float64) {
	degree := r.laplacian(values, r.of(r.conductance, 0), 0)[len(r.edges):]
	for v := range degree {
		if v == ground {
			toGround = degree[v]
		} else {
			degree[v] = 0
		}
	}
	return toGround
}

// solveByGTH is [solve.Group.Solve] for the current chunk of jobs.
func (w *workspace[T]) solveByGTH(ctx context.Context, p callbacks, jobs int, load, store solve.Column[float64]) error {
	return parallel.ForWith(ctx, jobs, parallel.Grain(8*w.gth.workSize()), func(mem *scratch.Arena) parallel.Body {
		x, buffer := scratch.Make[float64](mem, w.width), scratch.Make[float64](mem, w.gth.workSize())
		return func(lo, hi int) error {
			for column := lo; column < hi; column++ {
				load(0, column, x)
				w.gth.drops(x[:w.width-1], buffer, p.pair(0, w.firstJob+column))
				x[w.width-1] = 0
				store(0, column, x)
			}
			return nil
		}
	})
}

// Under gth, a derivative takes one solve for each pair of a source and a target, so targets are limited.
const maxGTHTargets = 256

// everyPair returns the callback by which the jobs drive current from each source to each target, row by row.
func (n *Networks[T, I, J]) everyPair(w *workspace[T]) func(member, job int) frontal.Entry {
	return func(member, job int) frontal.Entry {
		return w.connected(member, int32(n.sources(w.first)[job/n.NumTargets]), int32(n.targets(w.first)[job%n.NumTargets]))
	}
}

// redoResistances overwrites the resistances of a run's only network, except those that are 0 or +Inf.
func (n *Networks[T, I, J]) redoResistances(ctx context.Context, r *run[T], mem *scratch.Arena, out []T) error {
	// With more than a few targets, one inversion for each source is quicker than a solve for each pair.
	// Join a source to the ground by a resistor. The diagonal of the inverse then has every target's resistance
	// to the ground, which is its resistance to the source plus the resistor's 1/toGround.
	if len(r.tangents) == 0 && n.NumTargets > 8 {
		values, component := scratch.Make[float64](mem, len(r.Entries)), r.components(scratch.Make[int32](mem, r.N), 0)
		for row, s := range n.sources(r.first) {
			toGround := r.gthValues(values, int(s))
			if err := r.gth.invert(ctx, values); err != nil {
				return err
			}
			for column, t := range n.targets(r.first) {
				if s != t && component[s] == component[t] {
					out[row*n.NumTargets+column] = T(values[n.Edges+int(t)] - 1/toGround)
				}
			}
		}
		return nil
	}
	if n.NumTargets > maxGTHTargets {
		return nil
	}
	return r.solve(ctx, len(out), 1, func(w *workspace[T], _ *scratch.Arena) callbacks {
		p := callbacks{pair: n.everyPair(w), begin: func(int) {}, end: func(int) {}}
		p.consume = func(member, lo, hi int) error {
			for job := lo; job < hi; job++ {
				if pair := p.pair(member, job); pair.Row != pair.Column {
					out[job] = T(w.last(member, job, 0)[n.Edges])
				}
			}
			return nil
		}
		p.inject = func(member, job, _, set int, current []float64) { w.injectPair(current, p.pair(member, job), set, 1) }
		return p
	})
}

// redoResistancesVJP sums, over the pairs, the cotangent times minus the square of each edge's drop.
func (n *Networks[T, I, J]) redoResistancesVJP(ctx context.Context, r *run[T], grad, cotangent []T) error {
	if n.NumTargets > maxGTHTargets {
		return nil
	}
	return r.solve(ctx, len(cotangent), 2, func(w *workspace[T], mem *scratch.Arena) callbacks {
		p := w.sumOnEdges(ctx, mem, grad, nil, w.subtractProducts)
		p.pair = n.everyPair(w)
		p.inject = func(member, job, vector, set int, current []float64) {
			w.injectPair(current, p.pair(member, job), set, []float64{1, float64(cotangent[job])}[vector])
		}
		return p
	})
}
