package markov

import (
	"context"
	"errors"

	"gonum.org/v1/gonum/floats"

	"gophax/internal/scratch"
)

// Goals gives the walks to any node from one factorisation.
//
// For a matrix W of weights on links, Z = (I − W)⁻¹ sums over all walks. Those that stop when they
// first reach a goal g sum to z = Z(·, g) / Z(g, g) (Kivimäki, Shimbo and Saerens, 2014). Drawn in
// proportion to their weights they are a chain, with the chances W(u, v) z(v) / z(u). Its I − P is
// I − W scaled by z, less the goal's row and column, and that is a change of rank one in Z.
type Fundamental struct {
	nodes   int
	links   []Transition
	weight  []float64
	factors *Factors
}

const (
	// leastSum is the smallest z that leaves room to divide by it.
	leastSum = 0x1p-830
	// mostReturns bounds Z(g, g), by which the change of rank one magnifies rounding.
	mostReturns = 1e3
)

// NewGoals keeps the links, none of which may touch node 0, and their weights. It returns nil
// if the factors do not fit or do not exist.
func NewFundamental(ctx context.Context, mem *scratch.Arena, nodes int, links []Transition, weight []float64) (*Fundamental, error) {
	factors, err := newFactors(ctx, mem, nodes, links)
	if factors == nil {
		return nil, err
	}
	g := &Fundamental{nodes, links, weight, factors}
	err = g.factors.Compute(ctx, func(i int32) float64 { return weight[i] })
	if errors.Is(err, ErrSingular) || errors.Is(err, ErrOverflow) {
		return nil, nil
	}
	return g, err
}

// To returns the walks to a goal, and z, which is positive where there are any. It returns nil
// if they cannot be found accurately this way.
func (g *Fundamental) WalksTo(mem *scratch.Arena, goal int32) (*Walks, []float64) {
	solve := g.factors.Solver(mem)
	// through returns the goal's column of Z, or its row, divided by Z(g, g).
	through := func(transposed bool) (z []float64, returns float64) {
		z = scratch.Zeros[float64](mem, g.nodes)
		z[goal] = 1
		solve(z, transposed)
		returns = z[goal]
		floats.Scale(1/returns, z)
		z[goal] = 1
		return z, returns
	}
	z, returns := through(false)
	if !(returns < mostReturns) {
		return nil, nil
	}
	w := &Walks{Mem: mem, Nodes: g.nodes, Links: g.links, Chance: scratch.Make[float64](mem, len(g.links)), Goal: goal, Tolerance: 1e-14}
	for i, l := range g.links {
		if w.Chance[i] = 0; z[l.Tail] != 0 && l.Head != goal {
			if !(z[l.Head] > leastSum) {
				return nil, nil
			}
			w.Chance[i] = g.weight[i] * (z[l.Tail] / z[l.Head])
		}
	}
	var row []float64
	w.Solve = func(b []float64, transposed bool) error {
		b[goal] = 0
		correction := z
		if transposed {
			if row == nil {
				row, _ = through(true)
			}
			correction = row
		}
		return scaled(b, func() error {
			rescale(b, z, !transposed)
			solve(b, transposed)
			floats.AddScaled(b, -b[goal], correction)
			rescale(b, z, transposed)
			return nil
		})
	}
	return w, z
}

// rescale multiplies or divides b by z, and clears it where z is 0.
func rescale(b, z []float64, multiply bool) {
	for v, scale := range z {
		switch {
		case scale == 0:
			b[v] = 0
		case multiply:
			b[v] *= scale
		default:
			b[v] /= scale
		}
	}
}
