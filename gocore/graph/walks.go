package graph

import (
	"context"
	"errors"
	"math"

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
	source      int32
	temperature float64
	precision   float64 // the relative error wanted

	state   []uint8 // of the search, by node of the graph
	numbers []int32 // likewise; the source's is 0

	chain
	dist  []float64
	slack []float64 // by link
}

// settle takes dist from the hard distances to the soft ones, and sets the chances.
//
// It uses Newton's method, which here is policy iteration: each step gives the
// free energy of the walks that the present chances draw, so dist falls steadily
// to the solution, or else without bound.
func (k *walks) settle(ctx context.Context) error {
	const maxSteps = 100
	k.chain.allocate(k.mem, len(k.dist))
	fall := scratch.Make[float64](k.mem, len(k.dist))
	sum := scratch.Make[float64](k.mem, len(k.dist))
	k.sumForward(fall)
	for range maxSteps {
		k.lower(fall)
		excess := k.weigh(fall, sum)
		if k.diverges(fall, sum) {
			break
		}
		if err := k.solve(ctx, fall, false, min(max(excess, 1e-6), 1e-3)); err != nil {
			return k.explain(err)
		}
		// The error that a step leaves is about the square of the step.
		if maxAbs(fall)/k.temperature <= math.Sqrt(k.precision) {
			k.lower(fall)
			k.weigh(fall, sum)
			return nil
		}
	}
	return k.explain(errSingular)
}

func (k *walks) explain(err error) error {
	if !errors.Is(err, errSingular) {
		return err
	}
	return invalid("the sum over the walks from node %d diverges at temperature %.7g, or too nearly does to be found. "+
		"Lower the temperature, and see that no cycle has zero weight", k.source, k.temperature)
}

// sumForward sets fall to what dist must lose to count the walks that use only
// forward links. On an acyclic graph that is the whole answer.
func (k *walks) sumForward(fall []float64) {
	clear(fall)
	for lo, hi := 0, 0; lo < k.firstBackward; lo = hi {
		head, least := k.links[lo].head, inf
		for hi = lo; hi < k.firstBackward && k.links[hi].head == head; hi++ {
			least = min(least, k.slack[hi]-fall[k.links[hi].tail])
		}
		var sum float64
		for i := lo; i < hi; i++ {
			sum += k.odds(k.slack[i] - fall[k.links[i].tail] - least)
		}
		// A node that came early in the order may lack its best link.
		fall[head] = k.temperature*math.Log(sum) - min(least, 0)
	}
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
func (k *walks) weigh(residual, sum []float64) float64 {
	least := residual
	fill(least, inf)
	for i, l := range k.links {
		least[l.head] = min(least[l.head], k.slack[i])
	}
	clear(sum)
	for i, l := range k.links {
		k.chance[i] = k.odds(k.slack[i] - least[l.head])
		sum[l.head] += k.chance[i]
	}
	for i, l := range k.links {
		k.chance[i] /= sum[l.head]
	}
	for v := range residual {
		residual[v] = k.temperature*math.Log(sum[v]) - least[v]
	}
	residual[0], k.factored = 0, false
	return maxAbs(residual) / k.temperature
}

// diverges looks for proof that the sum is infinite: a set of nodes that, with no
// help from the source, passes each of its members as much weight as it began with.
// Then the links' matrix has a spectral radius of at least 1 (Collatz and Wielandt).
// Finding none proves nothing.
func (k *walks) diverges(residual, gain []float64) bool {
	const rounds, sweeps, enough = 6, 2, 1 - 1e-10
	if k.firstBackward == len(k.links) {
		return false
	}
	for v, r := range residual {
		gain[v] = k.odds(-r)
	}
	member, held, next := k.work[0], k.work[1], k.work[2]
	fill(member, 1)
	member[0] = 0
	for range rounds {
		copy(held, member)
		for range sweeps {
			clear(next)
			for i := k.firstBackward; i < len(k.links); i++ {
				l := k.links[i]
				next[l.head] += k.chance[i] * gain[l.head] * held[l.tail]
			}
			for i, l := range k.links[:k.firstBackward] {
				next[l.head] += k.chance[i] * gain[l.head] * next[l.tail]
			}
			held, next = next, held
		}
		kept, lost := 0, 0
		for v, m := range member {
			stays := oneIf(m*held[v] >= enough)
			kept, lost = kept+stays, lost+int(m)-stays
			member[v] = float64(stays)
		}
		if kept == 0 || lost == 0 {
			return kept > 0
		}
	}
	return false
}

// push returns the change in each distance, given that in each link's weight.
func (k *walks) push(ctx context.Context, change []float64) ([]float64, error) {
	value := scratch.Zeros[float64](k.mem, len(k.dist))
	for i, l := range k.links {
		value[l.head] += k.chance[i] * change[i]
	}
	return value, k.explain(k.solve(ctx, value, false, k.precision))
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
	cotangent[0] = 0
	err := k.solve(ctx, cotangent, true, k.precision)
	for i, l := range k.links {
		use[i] += k.chance[i] * cotangent[l.head]
	}
	return k.explain(err)
}
