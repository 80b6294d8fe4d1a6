package markov

import (
	"context"
	"errors"

	"gonum.org/v1/gonum/floats"

	"gophax/internal/digraph"
	"gophax/internal/scratch"
)

// Diverges looks harder than [Chain.Trapped] for the same proof. It eliminates the thin parts,
// where one less a pivot is the weight of some walks from a node back to itself. On the core,
// damped steps of the power method find the scales under which a trap shows.
func (c *Chain) Diverges(ctx context.Context, weight []float64) bool {
	r, err := c.reduced, error(nil)
	if c.Changed(); r == nil {
		r, err = reduce(ctx, c.mem, c.nodes, c.links)
	}
	if err == nil {
		err = r.compute(weight)
	}
	if err != nil {
		return errors.Is(err, ErrSingular)
	}
	core, x, sum := Chain{nodes: len(r.core), links: r.coreLinks}, r.coreRight, scratch.Make[float64](c.mem, len(r.core))
	clear(x)
	floats.AddConst(1, x)
	for step := 0; step <= 512 && ctx.Err() == nil && MaxAbs(r.coreChance) < 0x1p500; step++ {
		if step&(step-1) == 0 && core.Trapped(func(i int) float64 {
			return r.coreChance[i] * x[core.links[i].Tail] / x[core.links[i].Head]
		}) {
			return true
		}
		copy(sum, x)
		for i, l := range core.links {
			sum[l.Head] += r.coreChance[i] * x[l.Tail]
		}
		largest := MaxAbs(sum)
		for v := range x {
			x[v] = max(sum[v]/largest, 0x1p-500)
		}
	}
	return false
}

// Trapped reports whether there are nodes, other than node 0, for each of which the links from
// the others weigh 1 or more, to within rounding. That proves that the sum of the powers of the
// matrix of weights diverges, by the bound of Collatz and Wielandt.
func (c *Chain) Trapped(weight func(i int) float64) bool {
	var mem scratch.Arena
	defer mem.Reset()
	sum, next := scratch.Zeros[float64](&mem, c.nodes), scratch.Zeros[int32](&mem, c.nodes+2)
	weights, byTail := scratch.Make[float64](&mem, len(c.links)), scratch.Make[int32](&mem, len(c.links))
	for i, l := range c.links {
		if weights[i] = 0; l.Tail != 0 {
			// The cap keeps a sum accurate once a heavy link has left it.
			weights[i] = min(weight(i), 1)
		}
		sum[l.Head] += weights[i]
		next[l.Tail+2]++
	}
	digraph.RunningSum(next)
	for i, l := range c.links {
		byTail[next[l.Tail+1]] = int32(i)
		next[l.Tail+1]++
	}
	out, gone := scratch.Make[int32](&mem, c.nodes)[:0], scratch.Zeros[bool](&mem, c.nodes)
	test := func(v int32) {
		if !gone[v] && !(sum[v] >= 1-leastPivot) {
			gone[v], out = true, append(out, v)
		}
	}
	for v := range int32(c.nodes) {
		test(v)
	}
	for i := 0; i < len(out); i++ {
		for _, link := range byTail[next[out[i]]:next[out[i]+1]] {
			sum[c.links[link].Head] -= weights[link]
			test(c.links[link].Head)
		}
	}
	return len(out) < c.nodes
}
