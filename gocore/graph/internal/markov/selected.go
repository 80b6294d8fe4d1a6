package markov

import (
	"context"
	"math"
	"slices"

	"gophax/internal/digraph"
	"gophax/internal/frontal"
	"gophax/internal/frontal/cache"
	"gophax/internal/frontal/numeric"
	"gophax/internal/frontal/solve"
	"gophax/internal/frontal/symbolic"
	"gophax/internal/scratch"
)

// Pairs are the walks from a few starts to many goals, under the weights W of a [Fundamental] matrix Z.
//
// The walks from s that stop at g sum to Z(s, g) / Z(g, g). One solve gives a start's row of Z, and a selected
// inversion gives the diagonal (Erisman and Tinney, 1975). The mean of an amount a is the derivative of the
// logarithm of that sum, as each weight w moves along w·a. It is found by a complex step
// (Squire and Trapp, 1998).
type Pairs struct {
	Nodes         int
	Transitions   []Transition // none may touch node 0
	Weight        []float64
	Starts, Goals []int32
	// Done gets true for each goal that is answered. The rest need [Walks] of their own.
	Done []bool
}

const (
	// complexStep is the largest imaginary part of a weight, relative to its real part.
	complexStep = 0x1p-60
	// With these bounds on the sums and on the [Spread] of an amount, no imaginary part that matters underflows.
	minPairSum, maxSpread = 0x1p-730, 0x1p200
	// maxCancellation bounds the ratio of a mean's terms to their difference.
	maxCancellation = 1e4
	// A gradient's bound is tighter, because the derivative in the inverse temperature sums all its entries' errors.
	maxGradientCancellation = 1e3
)

// MayPay reports whether an inversion could be quicker than the walks to each goal, for some numbers of starts and goals.
func MayPay(starts, goals int) bool { return goals > 2*starts+16 }

// Means calls store with the mean total of an amount, for indices into Goals and Starts. The mean is NaN if there
// is no walk. Only the means of the goals that end up Done are valid; the others may be wrong, or never stored.
func (p *Pairs) Means(ctx context.Context, amount []float64, store func(goal, start int, mean float64)) error {
	return withStep(ctx, p, amount, func(z *inverse[complex128], unit float64) error {
		return z.eachRow(ctx, func(start int, row []complex128) {
			for goal, node := range p.Goals {
				whole, loops := imag(row[node])/real(row[node]), imag(z.diagonal[node])/real(z.diagonal[node])
				if node == p.Starts[start] {
					whole, loops = 0, 0
				}
				p.Done[goal] = p.Done[goal] && !(math.Abs(loops) > maxCancellation*math.Abs(whole-loops))
				store(goal, start, (whole-loops)*unit)
			}
		})
	})
}

// Transpose is [Walks.Transpose], summed over the goals that are done, for at most one amount.
func (p *Pairs) Transpose(ctx context.Context, grad []float64, amounts [][]float64, cotangent func(goal, start int) float64) error {
	if clear(grad); len(amounts) == 0 {
		return withInverse(ctx, p, func(i int) float64 { return p.Weight[i] }, func(z *inverse[float64]) error {
			return z.expectedUse(ctx, grad, cotangent, func(use float64) float64 { return use })
		})
	}
	return withStep(ctx, p, amounts[0], func(z *inverse[complex128], unit float64) error {
		return z.expectedUse(ctx, grad, cotangent, func(use complex128) float64 { return imag(use) * unit })
	})
}

// withStep inverts after a complex step along an amount. An imaginary part times unit is a derivative.
func withStep(ctx context.Context, p *Pairs, amount []float64, use func(z *inverse[complex128], unit float64) error) error {
	largest := max(MaxAbs(amount), 0x1p-500)
	if !(largest < 0x1p500 && Spread(amount) < maxSpread) {
		return nil
	}
	step := complexStep / largest
	return withInverse(ctx, p, func(i int) complex128 { return complex(p.Weight[i], p.Weight[i]*(amount[i]*step)) },
		func(z *inverse[complex128]) error { return use(z, 1/step) })
}

// An inverse is Z, for real or complex weights. Its vectors have an unused entry for node 0.
type inverse[T frontal.Scalar] struct {
	*Pairs
	mem      *scratch.Arena
	analysis *symbolic.Analysis
	values   []T // of I − W
	diagonal []T
	solve    func(b []T, transposed bool)
}

// withInverse calls use, unless the inversion would not pay, would not fit or does not exist.
func withInverse[T frontal.Scalar](ctx context.Context, p *Pairs, weight func(i int) T, use func(*inverse[T]) error) error {
	_, isComplex := any(T(0)).(complex128)
	var mem scratch.Arena
	defer mem.Reset()
	a, err := cachedAnalysis(ctx, &mem, p.Nodes, p.Transitions, isComplex, p.Nodes)
	if err != nil {
		return err
	}
	// Several factorisations must fit, because the gradient inverts a block matrix with four times the entries.
	if a == nil || float64(len(p.Goals)-2*len(p.Starts))*float64(a.Stored) < a.Work || a.MustFit(12) != nil {
		return nil
	}
	z := &inverse[T]{Pairs: p, mem: &mem, analysis: a, values: identityMinus(&mem, a, len(p.Transitions), weight)}
	// The factors and the selected inverse are cached, because the gradient of [Pairs.Means] needs the same ones.
	type kept struct {
		factors  *numeric.Factors[T]
		selected []T
	}
	key := cache.Key{Tag: [2]any{"inverse", a.ID}, Parts: [][]byte{frontal.Bytes(z.values)}}
	recent := unlessSmall(cache.Recent, p.Nodes)
	item, err := recent.Obtain(key, func(mem *scratch.Arena) (any, error) {
		recent.Reserve(a.FactorBytes())
		k := kept{numeric.NewFactors[T](mem, a), scratch.Make[T](mem, len(z.values)+1)}
		k.factors.LeastPivot = minPivot
		if err := k.factors.Compute(ctx, z.values); err != nil {
			return nil, err
		}
		return k, k.factors.SelectedInverse(ctx, k.selected[1:])
	})
	if err != nil {
		return unlessDivergent(err)
	}
	defer item.Release()
	selected, inPlace := item.Value.(kept).selected, solve.InPlace(&mem, item.Value.(kept).factors)
	z.diagonal, z.solve = selected[len(p.Transitions):], func(b []T, transposed bool) { inPlace(b[1:], transposed) }
	for goal, node := range p.Goals {
		p.Done[goal] = frontal.Real(z.diagonal[node]) < maxVisits
	}
	return use(z)
}

// eachRow visits the row of Z of each start. It clears Done for a goal that a start reaches with too small a sum.
func (z *inverse[T]) eachRow(ctx context.Context, visit func(start int, row []T)) error {
	row, reached, queue := scratch.Make[T](z.mem, z.Nodes), scratch.Make[bool](z.mem, z.Nodes), scratch.Make[int32](z.mem, z.Nodes)
	var steps digraph.Graph
	for start, node := range z.Starts {
		clear(row)
		row[node] = 1
		z.solve(row, true)
		if isSmall := func(goal int32) bool { return !(frontal.Real(row[goal]) > minPairSum) }; slices.ContainsFunc(z.Goals, isSmall) {
			if steps.First == nil {
				steps = digraph.FromArcs(z.mem, z.Nodes, func(add func(from, to int32)) {
					for _, t := range z.Transitions {
						add(t.Head, t.Tail)
					}
				})
			}
			markReached(reached, queue, steps, node)
			for goal, node := range z.Goals {
				z.Done[goal] = z.Done[goal] && !(reached[node] && isSmall(node))
			}
		}
		if visit(start, row); ctx.Err() != nil {
			return ctx.Err()
		}
	}
	return nil
}

func markReached(reached []bool, queue []int32, g digraph.Graph, start int32) {
	clear(reached)
	reached[start], queue = true, append(queue[:0], start)
	for i := 0; i < len(queue); i++ {
		for _, v := range g.Heads(queue[i]) {
			if !reached[v] {
				reached[v], queue = true, append(queue, v)
			}
		}
	}
}

// expectedUse gives, for each transition from u to v, the sum over the pairs of the cotangent c times how often
// their walks use it. That is W(u, v) · [Σ c Z(s, u) Z(v, g) / Z(s, g) − (Z D Z)(v, u)], where the diagonal
// matrix D has Σ c / Z(g, g). The term Z D Z is a derivative of the selected inverse.
//
// It sets grad to part(result), by transition. If the two terms nearly cancel, it clears grad and Done instead.
func (z *inverse[T]) expectedUse(ctx context.Context, grad []float64, cotangent func(goal, start int) float64, part func(use T) float64) error {
	eachPair := func(start int, row []T, visit func(node int32, c float64)) {
		for goal, node := range z.Goals {
			if z.Done[goal] && node != z.Starts[start] && row[node] != 0 {
				visit(node, cotangent(goal, start))
			}
		}
	}
	// The first pass settles which goals are done, and finds a unit for the cotangents that keeps c / Z in range.
	unit := 0x1p-1000
	err := z.eachRow(ctx, func(start int, row []T) {
		eachPair(start, row, func(_ int32, c float64) { unit = max(unit, math.Abs(c)) })
	})
	if err != nil || !(unit < 0x1p900) || !slices.Contains(z.Done, true) {
		clear(z.Done)
		return err
	}
	count := len(z.Transitions)
	sum, onward, tangent := scratch.Zeros[T](z.mem, count), scratch.Make[T](z.mem, z.Nodes), scratch.Zeros[T](z.mem, len(z.values))
	err = z.eachRow(ctx, func(start int, row []T) {
		clear(onward)
		eachPair(start, row, func(node int32, c float64) {
			onward[node] += frontal.Scaled(1/row[node], c/unit)
			tangent[count+int(node)-1] += frontal.Scaled(1/z.diagonal[node], c/unit)
		})
		z.solve(onward, false)
		for i, t := range z.Transitions {
			sum[i] += row[t.Head] * onward[t.Tail]
		}
	})
	if err != nil {
		return err
	}
	given := func(values []T) solve.Values[T] { return func(int, func() []T) []T { return values } }
	batch := solve.Batch[T]{Analysis: z.analysis, Count: 1, Values: given(z.values), Lenient: true}
	return batch.InvertAlong(ctx, []solve.Values[T]{given(tangent)}, func(_ int, change []T, outcome frontal.Outcome) {
		if outcome != frontal.Solved {
			clear(z.Done)
			return
		}
		largestTerm := 0.0
		for i := range count {
			grad[i] = part(frontal.Scaled(-z.values[i]*(sum[i]+change[i]), unit))
			largestTerm = max(largestTerm, math.Abs(part(frontal.Scaled(z.values[i]*sum[i], unit))))
		}
		if largestTerm > maxGradientCancellation*MaxAbs(grad) {
			clear(grad)
			clear(z.Done)
		}
	})
}
