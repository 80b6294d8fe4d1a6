package markov

import (
	"context"
	"errors"

	"gonum.org/v1/gonum/floats"

	"gophax/internal/digraph"
	"gophax/internal/scratch"
)

// Diverges is a more thorough test than [Chain.HasClosedSet] that the total weight of the walks diverges,
// where weight has a number for each transition in place of its probability. False proves nothing.
// First it eliminates the nodes of low degree, where a pivot that is not positive proves divergence. On
// the rest, damped steps of the power method look for a diagonal scaling that reveals a closed set.
func (c *Chain) Diverges(ctx context.Context, weight []float64) bool {
	r, err := c.eliminated, error(nil)
	if c.Changed(); r == nil {
		r, err = newElimination(ctx, c.mem, c.nodes, c.transitions)
	}
	if err == nil {
		err = r.compute(weight)
	}
	if err != nil {
		return errors.Is(err, ErrSingular)
	}
	core, x, sum := Chain{nodes: len(r.core), transitions: r.coreTransitions}, r.coreRHS, scratch.Make[float64](c.mem, len(r.core))
	clear(x)
	floats.AddConst(1, x)
	for step := 0; step <= 512 && ctx.Err() == nil && MaxAbs(r.coreProb) < 0x1p500; step++ {
		if step&(step-1) == 0 && core.HasClosedSet(func(i int) float64 {
			return r.coreProb[i] * x[core.transitions[i].Tail] / x[core.transitions[i].Head]
		}) {
			return true
		}
		copy(sum, x)
		for i, t := range core.transitions {
			sum[t.Head] += r.coreProb[i] * x[t.Tail]
		}
		largest := MaxAbs(sum)
		for v := range x {
			x[v] = max(sum[v]/largest, 0x1p-500)
		}
	}
	return false
}

// HasClosedSet reports whether there is a set of nodes, without node 0, in which each node's transitions
// to the set weigh at least 1, to within rounding. By the Collatz–Wielandt bound, that proves that the sum
// of the powers of the matrix of weights diverges.
func (c *Chain) HasClosedSet(weight func(i int) float64) bool {
	var mem scratch.Arena
	defer mem.Reset()
	sum, weights := scratch.Zeros[float64](&mem, c.nodes), scratch.Make[float64](&mem, len(c.transitions))
	for i, t := range c.transitions {
		if weights[i] = 0; t.Tail != 0 {
			// The cap keeps a sum accurate after a heavy transition has been subtracted from it.
			weights[i] = min(weight(i), 1)
		}
		sum[t.Head] += weights[i]
	}
	byTail := digraph.FromArcs(&mem, c.nodes, func(add func(tail, transition int32)) {
		for i, t := range c.transitions {
			add(t.Tail, int32(i))
		}
	})
	// Remove each node whose sum is below 1, which lowers other sums, and see whether any node is left.
	out, removed := scratch.Make[int32](&mem, c.nodes)[:0], scratch.Zeros[bool](&mem, c.nodes)
	test := func(v int32) {
		if !removed[v] && !(sum[v] >= 1-minPivot) {
			removed[v], out = true, append(out, v)
		}
	}
	for v := range int32(c.nodes) {
		test(v)
	}
	for i := 0; i < len(out); i++ {
		for _, transition := range byTail.Heads(out[i]) {
			sum[c.transitions[transition].Head] -= weights[transition]
			test(c.transitions[transition].Head)
		}
	}
	return len(out) < c.nodes
}
