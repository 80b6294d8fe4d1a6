package sparse

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gophax/gocore"
)

// garbage returns an array whose buffers have the right lengths, and anything in them.
func garbage(rng *rand.Rand, shape []int, block int) Array[float32, int32] {
	nse, compressed := rng.IntN(40)*rng.IntN(3), len(shape) == 2 && rng.IntN(2) == 0
	a := room[float32, int32](shape, nse, compressed)
	a.Data, a.Block, a.Sorted = make([]float32, nse*block), block, rng.IntN(2) == 0
	for i := range a.Indices {
		a.Indices[i] = rng.Int32N(9) - 3
		if rng.IntN(30) == 0 {
			a.Indices[i] = []int32{math.MinInt32, math.MaxInt32}[rng.IntN(2)]
		}
	}
	if rng.IntN(2) == 0 {
		slices.Sort(a.Indices)
	}
	for i := range a.Indptr {
		a.Indptr[i] = int32(rng.IntN(nse+2) * min(i, 1))
	}
	if rng.IntN(4) > 0 {
		slices.Sort(a.Indptr)
	}
	return a
}

func FuzzGarbage(f *testing.F) {
	for seed := range uint64(20) {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, seed uint64) {
		rng := rand.New(rand.NewPCG(seed, 0))
		for range 50 {
			for i, err := range runOnGarbage(rng) {
				if err != nil && !errors.Is(err, gocore.ErrInvalid) && !errors.Is(err, gocore.ErrRange) && err != ErrRoom {
					t.Fatalf("kernel %d: %v", i, err)
				}
			}
		}
	})
}

func runOnGarbage(rng *rand.Rand) []error {
	type array = Array[float32, int32]
	rank, block, k := 1+rng.IntN(3), []int{1, 1, 0, 3}[rng.IntN(4)], []int{0, 1, 5, 70}[rng.IntN(4)]
	shape := slices.Repeat([]int{rng.IntN(6)}, rank)
	other := slices.Clone(shape)
	other[rng.IntN(rank)] = []int{shape[0], shape[0], 1, 0}[rng.IntN(4)]
	a, b, out := garbage(rng, shape, block), garbage(rng, other, block), garbage(rng, shape, block)
	axes, rest := rng.Perm(rank)[:rng.IntN(rank+1)], rng.Perm(rank)[:rng.IntN(rank+1)]
	dense := func(axes []int, width int) []float32 { return make([]float32, project(&a.Pattern, axes...).size*width) }
	s := Slices[int32]{Indices: make([]int32, shape[0]), Axis: rng.IntN(rank), Mode: Mode(rng.IntN(3))}
	for i := range s.Indices {
		s.Indices[i] = rng.Int32N(9) - 3
	}
	drop := func(_ int, err error) error { return err }
	into := func(run func(Sink[float32, int32]) error) error { return drop(sink(run)(out)) }
	return []error{
		drop(TransposeWithPlaces(ctx, out, a, make([]int32, a.NSE()*rng.IntN(2)))),
		Coordinates(ctx, make([]int32, a.NSE()*rank), a.Pattern),
		Extract(ctx, make([]float32, len(b.Data)), a, b.Pattern, axes),
		Scatter(ctx, dense(axes, block), a, axes),
		Gather(ctx, a, dense(axes, block), axes),
		Scale(ctx, make([]float32, len(a.Data)), a, dense(axes, block), axes),
		Max(ctx, dense(axes, block), a, axes),
		Softmax(ctx, make([]float32, len(a.Data)), a, axes),
		Contract(ctx, dense(axes, k), a, dense(rest, k), axes, rest, k),
		Sample(ctx, a, dense(axes, k), dense(rest, k), axes, rest, k),
		TakeDense(ctx, dense(firstAxes(rank), block), a, s, 1),
		TakeDenseTranspose(ctx, a, dense(firstAxes(rank), block), s),
		TakeValues(ctx, out, a, s.Indices, s.Mode, rng.IntN(2) == 0),
		MatMulPartial(ctx, a, b, out, rng.IntN(3)),
		drop(SumDuplicates(ctx, out, a)),
		drop(Add(ctx, out, a, b)),
		drop(Submatrix(ctx, out, a, s.Indices, s.Indices)),
		Reshape(ctx, make([]int32, a.NSE()*rank), a.Pattern, other),
		drop(Multiply(ctx, out, a, b)),
		into(func(to Sink[float32, int32]) error { return Take(ctx, to, a, s, 1) }),
		into(func(to Sink[float32, int32]) error { return MatMul(ctx, to, func(int) array { return a }, b, 1) }),
	}
}
