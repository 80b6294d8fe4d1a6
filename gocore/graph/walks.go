package graph

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"gophax/gocore/graph/internal/markov"
	"gophax/internal/frontal"
	"gophax/internal/scratch"
)

// walks holds the soft distances d from one source, which solve
//
//	d(v) = −T log Σ exp(−(d(u) + w) / T), over the links from u to v.
//
// A link's slack is d(u) + w − d(v). At the solution, exp(−slack / T) is the chance
// that a walk to v arrives by that link. Only slacks are ever exponentiated, so
// nothing underflows at a low temperature, nor overflows with the number of walks.
type walks struct {
	mem         *scratch.Arena
	chain       *markov.Chain
	source      int32
	temperature float64
	precision   float64 // the relative error wanted

	state   []uint8 // of the search, by node of the graph
	numbers []int32 // likewise; the source's is 0

	first         []int32 // the links into v are those from first[v] up to first[v+1]
	links         []step
	ends          []markov.Link // by link
	dist          []float64
	slack, chance []float64 // by link
}

// settle takes dist from the hard distances to the soft ones, and sets the chances.
//
// It uses Newton's method, which here is policy iteration: each step gives the
// free energy of the walks that the present chances draw, so dist falls steadily
// to the solution, or else without bound.
func (k *walks) settle(ctx context.Context) error {
	const maxSteps = 100
	k.chance = scratch.Make[float64](k.mem, len(k.links))
	k.ends = scratch.Make[markov.Link](k.mem, len(k.links))
	for i, l := range k.links {
		k.ends[i] = markov.Link{Tail: l.tail, Head: l.head}
	}
	k.chain = markov.NewChain(k.mem, len(k.dist), k.ends, k.chance)
	fall := scratch.Make[float64](k.mem, len(k.dist))
	k.sumForward(fall)
	k.lower(fall)
	first := append(scratch.Make[float64](k.mem, len(k.slack))[:0], k.slack...)
	for step, size := 0, inf; step < maxSteps; step++ {
		excess := k.weigh(fall)
		// The error that a step leaves is about the square of the step. Where walks are very
		// long, the rounding of the residual alone makes steps larger than that.
		if size*size <= k.precision || excess <= 0x1p-50 && size < 1e-4 {
			return nil
		}
		if k.chain.Slow() && k.trapped() {
			return errDiverges
		}
		tolerance := min(max(excess, 1e-6), 1e-3)
		var err error
		if k.chain.Factors() == nil {
			err = k.chain.Iterate(ctx, fall, false, tolerance)
		}
		if k.chain.Factors() != nil {
			// A step as long as the last was leaves too much for a float to hold.
			if err = frontal.ErrOverflow; size < 2000 || step == 0 {
				err = k.sumAll(ctx, fall)
			}
			if err == nil {
				k.lower(fall)
				size = 0
				continue
			}
			if errors.Is(err, frontal.ErrOverflow) {
				err = k.chain.Solve(ctx, fall, false, tolerance)
			}
		}
		if err != nil {
			return k.diagnose(ctx, err, first)
		}
		k.lower(fall)
		size = markov.MaxAbs(fall) / k.temperature
	}
	return k.diagnose(ctx, markov.ErrSlow, first)
}

// sumAll finishes in one step, since the sums over walks solve a linear system. It
// turns the residual into what dist must lose, unless that is past what exp can hold.
func (k *walks) sumAll(ctx context.Context, residual []float64) error {
	weight := func(i int32) float64 { return k.chance[i] * k.odds(-residual[k.links[i].head]) }
	if err := k.chain.Factors().Compute(ctx, weight); errors.Is(err, frontal.ErrSingular) {
		// One less a pivot is the weight of some walks from a node back to itself.
		return errDiverges
	} else if err != nil {
		return err
	}
	sum := scratch.Zeros[float64](k.mem, len(residual))
	for i, l := range k.links {
		if l.tail == 0 {
			sum[l.head] += weight(int32(i))
		}
	}
	k.chain.Factors().Solve(sum, false)
	if sum[0] = 1; slices.ContainsFunc(sum, func(s float64) bool { return !(s > 0x1p-500 && s < inf) }) {
		return frontal.ErrOverflow
	}
	for v, s := range sum {
		residual[v] = k.temperature * math.Log(s)
	}
	return nil
}

// errDiverges comes only with a proof, to within rounding.
var errDiverges = errors.New("the sum diverges")

// unsolved reports whether an error is a solver's failure, which proves nothing.
func unsolved(err error) bool {
	return errors.Is(err, frontal.ErrSingular) || errors.Is(err, markov.ErrSlow) || errors.Is(err, frontal.ErrOverflow)
}

func (k *walks) trapped() bool {
	return k.chain.Trapped(func(i int) float64 { return k.odds(k.slack[i]) })
}

// diagnose turns a solver's failure into errDiverges, if it can find a proof. The present
// slacks may give one, but Newton's last steps may also have scattered them, so it tries the first too.
func (k *walks) diagnose(ctx context.Context, err error, first []float64) error {
	if !unsolved(err) {
		return err
	}
	for i, s := range first {
		first[i] = k.odds(s)
	}
	if k.trapped() || k.chain.Diverges(ctx, first) {
		return errDiverges
	}
	return cmp.Or(ctx.Err(), err)
}

// sumForward sets fall to what dist must lose to count the walks that use only
// forward links. On an acyclic graph that is the whole answer.
func (k *walks) sumForward(fall []float64) {
	fall[0] = 0
	for v := int32(1); int(v) < len(fall); v++ {
		slack := k.chance[:0]
		for i := k.first[v]; i < k.first[v+1]; i++ {
			if u := k.links[i].tail; u < v {
				slack = append(slack, k.slack[i]-fall[u])
			}
		}
		// A node that came early in the order may lack its best link.
		if fall[v] = 0; len(slack) > 0 {
			fall[v] = max(-k.softMin(slack, slack), 0)
		}
	}
}

// softMin returns −T log Σ exp(−slack / T), and sets each term's part of the sum.
func (k *walks) softMin(part, slack []float64) float64 {
	least, sum := slices.Min(slack), 0.0
	for i, s := range slack {
		part[i] = k.odds(s - least)
		sum += part[i]
	}
	for i := range part {
		part[i] /= sum
	}
	return least - k.temperature*math.Log(sum)
}

func (k *walks) odds(slack float64) float64 { return math.Exp(-slack / k.temperature) }

// lower takes fall from dist. Slacks are updated, not recomputed, so that they stay
// accurate on the scale of the temperature however large the distances are.
func (k *walks) lower(fall []float64) {
	for v, f := range fall {
		k.dist[v] -= f
	}
	for i, l := range k.links {
		k.slack[i] += fall[l.head] - fall[l.tail]
	}
}

// weigh sets the chances from the slacks, and residual to how far each distance
// lies above what its links give. It returns the largest, in units of T.
func (k *walks) weigh(residual []float64) float64 {
	for v := 1; v < len(residual); v++ {
		lo, hi := k.first[v], k.first[v+1]
		residual[v] = -k.softMin(k.chance[lo:hi], k.slack[lo:hi])
	}
	residual[0] = 0
	k.chain.Changed()
	return markov.MaxAbs(residual) / k.temperature
}

// push returns the change in each distance, given that in each link's weight.
func (k *walks) push(ctx context.Context, change []float64) ([]float64, error) {
	value := scratch.Zeros[float64](k.mem, len(k.dist))
	for i, l := range k.links {
		value[l.head] += k.chance[i] * change[i]
	}
	return value, k.chain.Walks(ctx, k.precision).SolveRefined(value, false, markov.Spread(change))
}

// toSlack turns a change in the links' weights into the change in their slacks.
func (k *walks) toSlack(ctx context.Context, change []float64) error {
	value, err := k.push(ctx, change)
	for i, l := range k.links {
		change[i] += value[l.tail] - value[l.head]
	}
	return err
}

// pull is the transpose of push. It adds to use, and overwrites cotangent.
func (k *walks) pull(ctx context.Context, use, cotangent []float64) error {
	err := k.chain.Solve(ctx, cotangent, true, k.precision)
	for i, l := range k.links {
		use[i] += k.chance[i] * cotangent[l.head]
	}
	return err
}
