// Package markov solves the linear systems of absorbing Markov chains.
package markov

import (
	"context"
	"errors"
	"math"

	"gonum.org/v1/gonum/floats"

	"gophax/internal/frontal"
	"gophax/internal/scratch"
)

// A Transition is a step of a chain. The chain runs backward, from the head to the tail.
type Transition struct{ Tail, Head int32 }

// The ways in which a solve can fail.
var (
	ErrSlow     = errors.New("the iteration converges too slowly")
	ErrSingular = frontal.ErrSingular
	ErrOverflow = frontal.ErrOverflow
)

// A Chain makes transitions until it reaches node 0. Its matrix P has each transition's probability in
// the row of the head and the column of the tail.
//
// It solves with I − P by a restarted iteration, [gcr], while that is quick, and from then on by LU
// factors. The two suit opposite graphs: small separators make iteration slow, because walks take long
// to cross them, but they keep the factors small. If iteration is slow and the factors are too large,
// the chain eliminates the nodes of low degree and iterates on the rest.
type Chain struct {
	mem         *scratch.Arena
	nodes       int
	transitions []Transition
	prob        []float64

	gcr        gcr
	slow       bool
	factors    *Factors     // if iteration is slow, and the factors fit
	eliminated *elimination // if the factors do not fit, and longer restarts are slow too
	current    bool         // factors or eliminated was computed from the current probabilities
}

// NewChain keeps the transitions, which must be in the order of their heads, and their probabilities.
func NewChain(mem *scratch.Arena, nodes int, transitions []Transition, prob []float64) *Chain {
	return &Chain{mem: mem, nodes: nodes, transitions: transitions, prob: prob}
}

// Changed notes that the probabilities, or the contents of the factors, have changed.
func (c *Chain) Changed() { c.current = false }

// Slow reports whether iteration with short restarts has failed.
func (c *Chain) Slow() bool { return c.slow }

// Factors returns the LU factors, perhaps not yet computed, or nil if the chain does not use them.
func (c *Chain) Factors() *Factors { return c.factors }

// Solve overwrites b with (I − P)⁻¹ b, or the same for the transpose, to a relative
// residual of tolerance. Node 0 gets 0. If b is not finite, iteration gives every other node NaN,
// but the factors spread the non-finite values only as far as substitution carries them.
func (c *Chain) Solve(ctx context.Context, b []float64, transposed bool, tolerance float64) (err error) {
	if c.factors == nil {
		if err = c.Iterate(ctx, b, transposed, tolerance); c.factors == nil {
			return err
		}
	}
	if !c.current {
		if err := c.factors.Compute(ctx, func(i int32) float64 { return c.prob[i] }); err != nil {
			return err
		}
		c.current = true
	}
	b[0] = 0
	c.factors.Solve(b, transposed)
	return nil
}

// Walks returns the chain's walks to node 0, which are solved for to the given tolerance.
func (c *Chain) Walks(ctx context.Context, tolerance float64) *Walks {
	solve := func(b []float64, transposed bool) error { return c.Solve(ctx, b, transposed, tolerance) }
	return &Walks{Mem: c.mem, Nodes: c.nodes, Transitions: c.transitions, Prob: c.prob, Solve: solve, Tolerance: tolerance}
}

// Iterate is Solve without the factors. If iteration proves slow and the factors fit, it allocates
// them, and returns without solving.
func (c *Chain) Iterate(ctx context.Context, b []float64, transposed bool, tolerance float64) error {
	b[0] = 0
	return scaled(b, func() error {
		if c.eliminated == nil {
			if err := c.tryGCR(ctx, b, transposed, tolerance); !errors.Is(err, ErrSlow) {
				return err
			}
			var err error
			if c.eliminated, err = newElimination(ctx, c.mem, c.nodes, c.transitions); err != nil {
				return err
			}
			c.current = false
		}
		if !c.current {
			if err := c.eliminated.compute(c.prob); err != nil {
				return err
			}
			c.current = true
		}
		return c.eliminated.solve(ctx, c.mem, b, transposed, tolerance)
	})
}

// tryGCR iterates with short restarts. The first time that those are slow, it tries to allocate the factors,
// and if they fit it returns without solving. Otherwise it iterates with long restarts from then on.
func (c *Chain) tryGCR(ctx context.Context, b []float64, transposed bool, tolerance float64) error {
	if err := c.gcr.load(c.mem, c.nodes, c.transitions, c.prob, transposed); err != nil {
		return err
	}
	if !c.slow {
		if err := c.gcr.solve(ctx, c.mem, b, tolerance, shortRestart); !errors.Is(err, ErrSlow) {
			return err
		}
		c.slow = true
		factors, err := newFactors(ctx, c.mem, c.nodes, c.transitions)
		if factors != nil || err != nil {
			c.factors, c.current = factors, false
			return err
		}
	}
	return c.gcr.solve(ctx, c.mem, b, tolerance, longRestart)
}

// scaled scales b so that its largest element is near 1, calls solve, and undoes the scaling. That keeps
// squares and quotients in range. If b is not finite, it sets all but node 0 to NaN instead.
func scaled(b []float64, solve func() error) error {
	scale := MaxAbs(b)
	if !(scale < math.Inf(1)) {
		floats.AddConst(math.NaN(), b[1:])
		return nil
	}
	if scale == 0 {
		return nil
	}
	// Scaling by a power of 2 is exact.
	scale = math.Ldexp(1, max(math.Ilogb(scale), -1022))
	floats.Scale(1/scale, b)
	defer floats.Scale(scale, b)
	return solve()
}

// MaxAbs returns the largest magnitude in x, or NaN if any element is NaN.
func MaxAbs(x []float64) float64 {
	var largest uint64 // magnitudes have the order of their bits, which are quicker to compare
	for _, v := range x {
		largest = max(largest, math.Float64bits(v)<<1)
	}
	return math.Float64frombits(largest >> 1)
}
