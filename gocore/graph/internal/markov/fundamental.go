package markov

import (
	"context"
	"errors"

	"gonum.org/v1/gonum/floats"

	"gophax/internal/frontal"
	"gophax/internal/frontal/cache"
	"gophax/internal/scratch"
)

// Fundamental is the factored fundamental matrix Z = (I − W)⁻¹ of some weights W on transitions. It gives
// the walks to any goal from that one factorisation. As in a [Chain], W(u, v) is the weight of the
// transition whose head is u and whose tail is v, which a walk takes from u to v.
//
// Z sums the weights of all walks. Those that stop when they first reach a goal g sum to z = Z(·, g) /
// Z(g, g) (Kivimäki, Shimbo and Saerens, 2014). Drawn in proportion to their weights, they are a chain
// with the probabilities W(u, v) z(v) / z(u). Its I − P is I − W scaled by z, without the goal's row
// and column. Removing those is a rank-one update of Z.
type Fundamental struct {
	nodes        int
	transitions  []Transition
	cost, weight []float64
	factors      *Factors
	found        *Walks    // the walks to the one goal, if the check for underflow has found them already; or nil
	sums         []float64 // their z
	forOneGoal   bool      // it serves a single goal, for which weight and factors are already rescaled if need be
}

const (
	// minSum is the smallest z by which it is safe to divide.
	minSum = 0x1p-830
	// maxSum bounds z. A weight that has underflowed to 0 then loses only terms that are far below minSum.
	maxSum = 0x1p100
	// maxVisits bounds Z(g, g), the factor by which the rank-one update magnifies rounding errors.
	maxVisits = 1e3
)

// NewFundamental keeps the transitions, none of which may touch node 0, and their weights, which are exp(−cost). It
// returns nil if the factors do not fit or do not exist. If onlyGoal is not 0, the result serves no other goal, and
// is rescaled at once if the sums to that goal underflow. The result is also nil if a level of the breadth-first
// searches that order the nodes has more than maxLevel of them.
//
// The factors stay cached for a moment, since a derivative needs them again. Other calls may share them, so they must
// not be changed. The result is valid until mem is released.
func NewFundamental(ctx context.Context, mem *scratch.Arena, nodes int, transitions []Transition, cost, weight []float64, onlyGoal int32, maxLevel int) (*Fundamental, error) {
	analysis, err := cachedAnalysis(ctx, mem, nodes, transitions, false, maxLevel)
	if analysis == nil {
		return nil, err
	}
	type kept struct {
		factors *Factors
		weight  []float64
	}
	g := &Fundamental{nodes: nodes, transitions: transitions, cost: cost, weight: weight, forOneGoal: onlyGoal != 0}
	key := cache.Key{Tag: [2]any{"walks", analysis.ID}, Parts: [][]byte{frontal.Bytes(cost), frontal.Bytes([]int32{onlyGoal})}}
	recent, callerMem := unlessSmall(cache.Recent, nodes), mem
	item, err := recent.Renew(key, func(mem *scratch.Arena, old any) (_ any, err error) {
		k, isOld := old.(kept)
		if !isOld {
			recent.Reserve(analysis.FactorBytes())
			k = kept{allocate(mem, analysis, len(weight)), scratch.Make[float64](mem, len(weight))}
		}
		copy(k.weight, weight)
		g.factors, g.weight = k.factors, k.weight
		if err = g.compute(ctx); err == nil && g.forOneGoal {
			err = g.rescaleInPlace(ctx, callerMem, onlyGoal)
		}
		return k, err
	})
	if err != nil {
		return nil, unlessDivergent(err)
	}
	mem.Defer(item.Release)
	g.factors, g.weight = item.Value.(kept).factors, item.Value.(kept).weight
	return g, nil
}

func (g *Fundamental) compute(ctx context.Context) error {
	return g.factors.Compute(ctx, func(i int32) float64 { return g.weight[i] })
}

// unlessDivergent returns nil if an error says only that the sum over all walks does not converge.
func unlessDivergent(err error) error {
	if errors.Is(err, ErrSingular) || errors.Is(err, ErrOverflow) {
		return nil
	}
	return err
}

// Sums returns the z of a goal, or nil if the factors cannot give it accurately without rescaling.
func (g *Fundamental) Sums(mem *scratch.Arena, goal int32) []float64 {
	if walks, z := g.walksTo(mem, g.factors.Solver(mem), goal); walks != nil && MaxAbs(z) < maxSum {
		return z
	}
	return nil
}

// walksTo returns the walks to a goal, and z, which is positive at each node that has a walk. If the walks cannot
// be found accurately this way, they are nil. Then z is nil too, unless the only fault is that z is too small.
func (g *Fundamental) walksTo(mem *scratch.Arena, solve solver, goal int32) (*Walks, []float64) {
	// normalized returns the goal's column of Z, or its row, divided by Z(g, g).
	normalized := func(transposed bool) (z []float64, visits float64) {
		z = scratch.Zeros[float64](mem, g.nodes)
		z[goal] = 1
		solve(z, transposed)
		visits = z[goal]
		floats.Scale(1/visits, z)
		z[goal] = 1
		return z, visits
	}
	z, visits := normalized(false)
	if !(visits < maxVisits) {
		return nil, nil
	}
	w := &Walks{Mem: mem, Nodes: g.nodes, Transitions: g.transitions, Prob: scratch.Make[float64](mem, len(g.transitions)), Goal: goal, Tolerance: 1e-14}
	for i, t := range g.transitions {
		if w.Prob[i] = 0; z[t.Tail] != 0 && t.Head != goal {
			if !(z[t.Head] > minSum) {
				return nil, z
			}
			w.Prob[i] = g.weight[i] * (z[t.Tail] / z[t.Head])
		}
	}
	var row []float64
	w.Solve = func(b []float64, transposed bool) error {
		b[goal] = 0
		correction := z
		if transposed {
			if row == nil {
				row, _ = normalized(true)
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
