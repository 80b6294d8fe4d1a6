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

// A Link is a step of a chain, which takes it backward: from its head to its tail.
type Transition struct{ Tail, Head int32 }

// The ways in which a solve can fail.
var (
	ErrSlow     = errors.New("the iteration converges too slowly")
	ErrSingular = frontal.ErrSingular
	ErrOverflow = frontal.ErrOverflow
)

// A Chain runs backward along links until it reaches node 0. Its matrix P has a
// link's chance in the row of the head and the column of the tail.
//
// It solves with I − P by sweeps while they are quick, and from then on by exact
// factors. The two suit opposite graphs: sweeps are slow where walks take long to
// cross a few small cuts, and such cuts are what keeps the factors small. A graph
// that has parts of both kinds is reduced to the part that suits sweeps.
type Chain struct {
	mem    *scratch.Arena
	nodes  int
	links  []Transition
	chance []float64

	sweeps  sweeps
	slow    bool
	factors *Factors   // if sweeps are slow, and the factors fit
	reduced *reduction // if they do not, and longer runs are slow too
	current bool       // whichever there is has the present chances
}

// NewChain keeps the links, which must be in order of head, and their chances.
func NewChain(mem *scratch.Arena, nodes int, links []Transition, chance []float64) *Chain {
	return &Chain{mem: mem, nodes: nodes, links: links, chance: chance}
}

// Changed notes that the chances, or the contents of the factors, have changed.
func (c *Chain) Changed() { c.current = false }

// Slow reports whether short runs of sweeps have failed.
func (c *Chain) Slow() bool { return c.slow }

// Factors returns the room for factors, once the chain has turned to them, or nil.
func (c *Chain) Factors() *Factors { return c.factors }

// Solve overwrites b with (I − P)⁻¹ b, or the same for the transpose, to a relative
// residual of tolerance. Node 0 gets 0. If b is not finite, the rest becomes NaN.
func (c *Chain) Solve(ctx context.Context, b []float64, transposed bool, tolerance float64) (err error) {
	if c.factors == nil {
		if err = c.Iterate(ctx, b, transposed, tolerance); c.factors == nil {
			return err
		}
	}
	if !c.current {
		if err := c.factors.Compute(ctx, func(i int32) float64 { return c.chance[i] }); err != nil {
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
	return &Walks{Mem: c.mem, Nodes: c.nodes, Links: c.links, Chance: c.chance, Solve: solve, Tolerance: tolerance}
}

// Iterate is Solve without the factors. If sweeps prove slow and the factors fit, it
// makes room for those instead, and leaves b.
func (c *Chain) Iterate(ctx context.Context, b []float64, transposed bool, tolerance float64) error {
	b[0] = 0
	return scaled(b, func() error {
		if c.reduced == nil {
			if err := c.sweep(ctx, b, transposed, tolerance); !errors.Is(err, ErrSlow) {
				return err
			}
			var err error
			if c.reduced, err = reduce(ctx, c.mem, c.nodes, c.links); err != nil {
				return err
			}
			c.current = false
		}
		if !c.current {
			if err := c.reduced.compute(c.chance); err != nil {
				return err
			}
			c.current = true
		}
		return c.reduced.solve(ctx, c.mem, b, transposed, tolerance)
	})
}

func (c *Chain) sweep(ctx context.Context, b []float64, transposed bool, tolerance float64) error {
	if err := c.sweeps.load(c.mem, c.nodes, c.links, c.chance, transposed); err != nil {
		return err
	}
	if !c.slow {
		if err := c.sweeps.solve(ctx, c.mem, b, tolerance, shortRun); !errors.Is(err, ErrSlow) {
			return err
		}
		c.slow = true
		factors, err := newFactors(ctx, c.mem, c.nodes, c.links)
		if factors != nil || err != nil {
			c.factors, c.current = factors, false
			return err
		}
	}
	return c.sweeps.solve(ctx, c.mem, b, tolerance, middleRun)
}

// scaled runs a linear solve on b while its largest element is near 1, which keeps squares
// and quotients in range. If b is not finite, all but node 0 becomes NaN instead.
func scaled(b []float64, solve func() error) error {
	scale := MaxAbs(b)
	if !(scale < math.Inf(1)) {
		floats.AddConst(math.NaN(), b[1:])
		return nil
	}
	if scale == 0 {
		return nil
	}
	// A power of 2 rounds nothing.
	scale = math.Ldexp(1, max(math.Ilogb(scale), -1022))
	floats.Scale(1/scale, b)
	defer floats.Scale(scale, b)
	return solve()
}

// MaxAbs is NaN if any element is.
func MaxAbs(x []float64) (largest float64) {
	for _, v := range x {
		largest = max(largest, math.Abs(v))
	}
	return largest
}
