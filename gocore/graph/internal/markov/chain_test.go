package markov

import (
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"gophax/internal/scratch"
)

func TestEveryMethodGivesTheSameSolution(t *testing.T) {
	var mem scratch.Arena
	defer mem.Reset()
	rng, ctx := rand.New(rand.NewPCG(6, 6)), t.Context()
	for _, n := range []int{1, 2, 13, 30, 200, 600} {
		c := NewChain(&mem, n, nil, nil)
		for v := range int32(n - 1) {
			for _, u := range []int32{v, max(v-20, 0), rng.Int32N(int32(n))} {
				c.transitions, c.prob = append(c.transitions, Transition{Tail: u, Head: v + 1}), append(c.prob, 0.1+rng.Float64()/5)
			}
		}
		factored, eliminated := *c, *c
		factored.factors, _ = newFactors(ctx, &mem, n, c.transitions)
		if eliminated.eliminated, _ = newElimination(ctx, &mem, n, c.transitions); n == 600 && len(eliminated.eliminated.core) < 2 {
			t.Error("the largest chain has no core, so iteration on a core goes untested")
		}
		for _, transposed := range []bool{false, true} {
			b := make([]float64, n)
			for i := range b {
				b[i] = rng.NormFloat64()
			}
			for _, other := range []*Chain{&factored, &eliminated} {
				want, got := slices.Clone(b), slices.Clone(b)
				if err := errors.Join(c.Iterate(ctx, want, transposed, 1e-14), other.Solve(ctx, got, transposed, 1e-14)); err != nil {
					t.Fatal(err)
				}
				if difference := floats.Distance(got, want, 2); !(difference < 1e-11) {
					t.Errorf("%d nodes: the solutions differ by %v", n, difference)
				}
			}
		}
	}
}

func TestOnlyACycleOfFullWeightIsAClosedSet(t *testing.T) {
	c := NewChain(nil, 4, []Transition{{Tail: 0, Head: 1}, {Tail: 2, Head: 1}, {Tail: 1, Head: 2}, {Tail: 2, Head: 3}}, nil)
	for back, want := range map[float64]bool{0.5: false, 1 - 1e-9: false, 1: true, 3: true} {
		if c.HasClosedSet(func(i int) float64 { return []float64{5, back, 1, 9}[i] }) != want {
			t.Errorf("a cycle of weight %v: want %v", back, want)
		}
	}
}

func TestFactorsWithHugeContributionBlocksAreRefused(t *testing.T) {
	const hubs, others = 50, 1000
	var mem scratch.Arena
	defer mem.Reset()
	var transitions []Transition
	for i := range int32(hubs * others) {
		transitions = append(transitions, Transition{Tail: 1 + i%hubs, Head: 1 + hubs + i/hubs})
	}
	if f, err := newFactors(t.Context(), &mem, 1+hubs+others, transitions); f != nil || err != nil {
		t.Errorf("a complete bipartite graph is not refused, and the error is %v", err)
	}
}
