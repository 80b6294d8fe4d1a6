package graph

import (
	"context"
	"errors"
	"math"

	"gonum.org/v1/gonum/floats"

	"gophax/internal/scratch"
)

// errSingular is the failure of a chain from which walks all but never escape.
var errSingular = errors.New("the chain is singular")

// A chain is a Markov chain that runs backward along links until it reaches node 0.
// Its matrix P has a link's chance in the row of the head and the column of the tail.
type chain struct {
	// First come the links whose head is the higher end, then those whose tail is,
	// each kind in order of that end, and last the loops.
	links                    []step
	firstBackward, firstLoop int
	chance                   []float64

	// With its rows divided by pivot, the system's matrix is diag(2 + surplus) − L − U.
	// The preconditioner is (I − L)(I − U), an incomplete LU that changes only the diagonal.
	pivot, surplus       []float64
	entries              []entry // one for each link but the loops
	lowerPart, upperPart []entry
	factored, transposed bool

	work [8][]float64
}

type entry struct {
	row, col int32
	value    float64
}

func (c *chain) allocate(mem *scratch.Arena, nodes int) {
	c.chance = scratch.Make[float64](mem, len(c.links))
	c.entries = scratch.Make[entry](mem, c.firstLoop)
	c.pivot, c.surplus = scratch.Make[float64](mem, nodes), scratch.Make[float64](mem, nodes)
	for i := range c.work {
		c.work[i] = scratch.Make[float64](mem, nodes)
	}
}

// factor prepares to solve with I − P, or with its transpose.
func (c *chain) factor(transposed bool) error {
	diagonal, arriving := c.surplus, c.work[0]
	fill(diagonal, 1)
	for i := c.firstLoop; i < len(c.links); i++ {
		diagonal[c.links[i].head] -= c.chance[i]
	}
	clear(arriving)
	forward, backward := 0, c.firstBackward
	for v := range int32(len(c.pivot)) {
		pivot, first := diagonal[v], forward
		for ; forward < c.firstBackward && c.links[forward].head == v; forward++ {
			arriving[c.links[forward].tail] += c.chance[forward]
		}
		for ; backward < c.firstLoop && c.links[backward].tail == v; backward++ {
			u := c.links[backward].head
			pivot -= arriving[u] * c.chance[backward] / c.pivot[u]
		}
		for _, l := range c.links[first:forward] {
			arriving[l.tail] = 0
		}
		if !(pivot > 1e-13) {
			return errSingular
		}
		c.pivot[v], c.surplus[v] = pivot, diagonal[v]/pivot-2
	}
	for i, l := range c.links[:c.firstLoop] {
		row, col := l.head, l.tail
		if transposed {
			row, col = col, row
		}
		c.entries[i] = entry{row, col, c.chance[i] / c.pivot[row]}
	}
	c.lowerPart, c.upperPart = c.entries[:c.firstBackward], c.entries[c.firstBackward:]
	if transposed {
		c.lowerPart, c.upperPart = c.upperPart, c.lowerPart
	}
	c.factored, c.transposed = true, transposed
	return nil
}

// solveLower overwrites x with (I − L)⁻¹ x.
func (c *chain) solveLower(x []float64) {
	for _, e := range c.lowerPart {
		x[e.row] += e.value * x[e.col]
	}
}

// solveUpper overwrites x with (I − U)⁻¹ x.
func (c *chain) solveUpper(x []float64) {
	for i := len(c.upperPart) - 1; i >= 0; i-- {
		e := c.upperPart[i]
		x[e.row] += e.value * x[e.col]
	}
}

// apply multiplies by the preconditioned matrix, for the price of the two
// triangular solves alone (Eisenstat, 1981).
func (c *chain) apply(out, x []float64) {
	t := c.work[7]
	copy(t, x)
	c.solveUpper(t)
	for i, s := range c.surplus {
		out[i] = x[i] + s*t[i]
	}
	c.solveLower(out)
	floats.Add(out, t)
}

// solve overwrites b with (I − P)⁻¹ b, or with the same for the transpose, to a
// relative residual of tolerance. If b is not finite, all of it becomes NaN.
func (c *chain) solve(ctx context.Context, b []float64, transposed bool, tolerance float64) error {
	if !c.factored || c.transposed != transposed {
		if err := c.factor(transposed); err != nil {
			return err
		}
	}
	scale := maxAbs(b)
	if scale == 0 {
		return nil
	}
	if !(scale < inf) {
		fill(b, math.NaN())
		return nil
	}
	_, exponent := math.Frexp(scale)
	scale = math.Ldexp(1, exponent-1)
	for i, pivot := range c.pivot {
		b[i] = b[i] / scale / pivot
	}
	c.solveLower(b)
	if c.firstLoop > c.firstBackward { // or else the preconditioner is exact
		if err := c.iterate(ctx, b, tolerance); err != nil {
			return err
		}
	}
	c.solveUpper(b)
	floats.Scale(scale, b)
	return nil
}

// iterate overwrites b with the solution of the preconditioned system.
//
// It runs BiCGSTAB (van der Vorst, 1992) in cycles. That method can break down or
// stray, so after a cycle that gains nothing it takes steps of the plain iteration,
// which converges for every absorbing chain.
func (c *chain) iterate(ctx context.Context, b []float64, tolerance float64) error {
	const maxCycles, maxGrowth = 12, 1e12
	x, r, best := c.work[0], c.work[1], c.work[2]
	size := norm(b)
	residual := func() float64 {
		c.apply(r, x)
		floats.SubTo(r, b, r)
		return norm(r)
	}
	// Rounding leaves a residual in proportion to the solution.
	enough := func() float64 { return tolerance*size + 0x1p-50*norm(x) }
	copy(x, b)
	least := residual()
	steps := 100 + 4*int(math.Sqrt(float64(len(b))))
	for cycle, idle := 0, 0; !(least <= 4*enough()); cycle++ {
		if cycle == maxCycles || idle == 3 {
			return errSingular
		}
		copy(best, x)
		if err := c.bicgstab(ctx, x, r, steps<<idle, uint32(cycle), enough, maxGrowth*size); err != nil {
			return err
		}
		found := residual()
		if !(found < least) {
			copy(x, best)
			found = residual()
			for i := 0; i < steps && found > enough() && ctx.Err() == nil; i++ {
				floats.Add(x, r)
				found = residual()
			}
		}
		idle += oneIf(!(found < least/2))
		least = found
	}
	if norm(x) > maxGrowth*size {
		return errSingular
	}
	copy(b, x)
	return nil
}

// bicgstab improves x, whose residual is r, until that is small enough, the steps
// run out, or the method fails.
func (c *chain) bicgstab(ctx context.Context, x, r []float64, steps int, seed uint32, enough func() float64, tooLarge float64) error {
	shadow, p, v, t := c.work[3], c.work[4], c.work[5], c.work[6]
	// A dense shadow cannot be orthogonal to a residual that moves along the graph.
	for i := range shadow {
		seed = seed*1664525 + 1013904223
		shadow[i] = 0.5 + float64(seed)/(1<<32)
	}
	copy(p, r)
	rho := floats.Dot(shadow, r)
	for range steps {
		c.apply(v, p)
		alpha := rho / floats.Dot(shadow, v)
		if !(math.Abs(alpha) < inf) {
			break
		}
		floats.AddScaled(x, alpha, p)
		floats.AddScaled(r, -alpha, v)
		c.apply(t, r)
		omega := floats.Dot(t, r) / floats.Dot(t, t)
		if !(math.Abs(omega) < inf) {
			break
		}
		floats.AddScaled(x, omega, r)
		floats.AddScaled(r, -omega, t)
		if left := norm(r); !(left > enough() && left < tooLarge) {
			break
		}
		next := floats.Dot(shadow, r)
		beta := next / rho * alpha / omega
		for i := range p {
			p[i] = r[i] + beta*(p[i]-omega*v[i])
		}
		if rho = next; ctx.Err() != nil {
			break
		}
	}
	return ctx.Err()
}

func norm(x []float64) float64 { return math.Sqrt(floats.Dot(x, x)) }

// maxAbs is NaN if any element is.
func maxAbs(x []float64) (largest float64) {
	for _, v := range x {
		largest = max(largest, math.Abs(v))
	}
	return largest
}
