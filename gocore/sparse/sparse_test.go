package sparse

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gophax/gocore"
)

var ctx = context.Background()

// matrices has small ones in every state, and a few that take several chunks.
func matrices() (all []recipe) {
	for i := range 24 {
		shape := []int{1 + i*i%29, 1 + i*7%40}
		all = append(all, recipe{shape, shape, i * i % 300, i&1 == 0, i&2 == 0, i&4 == 0})
	}
	tall, wide := []int{700, 300}, []int{3, 60_000}
	return append(all,
		recipe{tall, tall, 40_000, true, false, false},
		recipe{tall, tall, 36_000, false, false, true},
		recipe{wide, wide, 45_000, true, true, true},
	)
}

// huge has shapes whose coordinates barely fit a key, and do not.
func huge() []recipe {
	const m = math.MaxInt32
	return []recipe{
		{[]int{m, m}, []int{40, 40}, 300, false, false, true},
		{[]int{m, m, m}, []int{3, 20, 20}, 300, false, false, true},
		{[]int{m, m, m}, []int{2, 300, 300}, 9000, true, false, false},
	}
}

func forEach(t *testing.T, recipes []recipe, narrow, wide func(*testing.T, *rand.Rand, recipe)) {
	for i, r := range recipes {
		t.Run(fmt.Sprint(r), func(t *testing.T) {
			narrow(t, rand.New(rand.NewPCG(1, uint64(i))), r)
			if r.nse < 1000 {
				wide(t, rand.New(rand.NewPCG(2, uint64(i))), r)
			}
		})
	}
}

func TestElementwise(t *testing.T) {
	forEach(t, append(matrices(), huge()...), testElementwise[float32, int32], testElementwise[float64, int64])
}

func testElementwise[T float, I Index](t *testing.T, rng *rand.Rand, r recipe) {
	a, b := build[T, I](rng, r), build[T, I](rng, r)
	line := r
	line.shape, line.compressed = append([]int{1}, r.shape[1:]...), false
	c := build[T, I](rng, line)
	x, y, z := valuesOf(a), valuesOf(b), valuesOf(c)
	sum, both, spread := valuesOf(b), values{}, values{}
	for at, v := range x {
		sum[at] += v
		if w, ok := y[at]; ok {
			both[at] = v * w
		}
		if w, ok := z[place{0, at[1], at[2]}]; ok {
			spread[at] = v * w
		}
	}
	type array = Array[T, I]
	checkSparse(t, r.shape, r.compressed, x, func(out array) (int, error) { return SumDuplicates(ctx, out, a) })
	checkSparse(t, r.shape, r.compressed, sum, func(out array) (int, error) { return Add(ctx, out, a, b) })
	checkSparse(t, r.shape, false, both, func(out array) (int, error) { return Multiply(ctx, out, a, b) })
	checkSparse(t, r.shape, false, spread, func(out array) (int, error) { return Multiply(ctx, out, c, a) })

	got, want := poisoned[T](b.NSE()), make([]T, b.NSE())
	visit(b.Pattern, func(entry int, at place) { want[entry] = T(x[at]) })
	checkDense(t, got, want, Extract(ctx, got, a, b.Pattern, firstAxes(len(r.shape))))
}

func TestContractions(t *testing.T) {
	forEach(t, matrices(), testContractions[float32, int32], testContractions[float64, int64])
}

func testContractions[T float, I Index](t *testing.T, rng *rand.Rand, r recipe) {
	a := build[T, I](rng, r)
	widths := []int{1, 3, 16, 85}
	if r.nse > 1000 {
		widths = []int{1, 9}
	}
	for _, k := range widths {
		for axis, rows := range r.shape {
			x, y := wholeNumbers[T](rng, r.shape[1-axis]*k), wholeNumbers[T](rng, rows*k)
			product, dots := make([]T, len(y)), make([]T, a.NSE())
			visit(a.Pattern, func(entry int, at place) {
				for j := range k {
					product[at[axis]*k+j] += a.Data[entry] * x[at[1-axis]*k+j]
					dots[entry] += y[at[axis]*k+j] * x[at[1-axis]*k+j]
				}
			})
			got, sampled := poisoned[T](len(y)), Array[T, I]{a.Pattern, poisoned[T](a.NSE()), 1}
			checkDense(t, got, product, Contract(ctx, got, a, x, []int{axis}, []int{1 - axis}, k))
			checkDense(t, sampled.Data, dots, Sample(ctx, sampled, y, x, []int{axis}, []int{1 - axis}, k))
		}
	}
}

func TestReductions(t *testing.T) {
	forEach(t, matrices(), testReductions[float32, int32], testReductions[float64, int64])
}

func testReductions[T float, I Index](t *testing.T, rng *rand.Rand, r recipe) {
	a := build[T, I](rng, r)
	for axis, size := range r.shape {
		sums, tops, counts := make([]T, size), slices.Repeat([]T{-1e9}, size), make([]int, size)
		weights := make([]float64, size)
		visit(a.Pattern, func(entry int, at place) {
			sums[at[axis]] += a.Data[entry]
			weights[at[axis]] += math.Exp(float64(a.Data[entry]))
		})
		for at, v := range valuesOf(a) {
			tops[at[axis]] = max(tops[at[axis]], T(v))
			counts[at[axis]]++
		}
		for i, count := range counts {
			if count < r.shape[1-axis] {
				tops[i] = max(tops[i], 0)
			}
		}
		got, axes := poisoned[T](size), []int{axis}
		checkDense(t, got, sums, Scatter(ctx, got, a, axes))
		checkDense(t, got, tops, Max(ctx, got, a, axes))

		each, want := Array[T, I]{a.Pattern, poisoned[T](a.NSE()), 1}, make([]T, a.NSE())
		visit(a.Pattern, func(entry int, at place) { want[entry] = sums[at[axis]] })
		checkDense(t, each.Data, want, Gather(ctx, each, sums, axes))
		err := Softmax(ctx, each.Data, a, axes)
		visit(a.Pattern, func(entry int, at place) {
			want := math.Exp(float64(a.Data[entry])) / weights[at[axis]]
			if got := float64(each.Data[entry]); err != nil || !(math.Abs(got-want) < 1e-6*want) {
				t.Fatalf("the softmax at %v is %v with %v, want %v", at, got, err, want)
			}
		})
	}
}

func TestTake(t *testing.T) {
	forEach(t, matrices(), testTake[float32, int32], testTake[float64, int64])
}

func testTake[T float, I Index](t *testing.T, rng *rand.Rand, r recipe) {
	const n = 7
	a := build[T, I](rng, r)
	for axis, size := range r.shape {
		s, shape := Slices[I]{Axis: axis, Mode: Fill}, slices.Clone(r.shape)
		shape[axis] = n
		for range n {
			s.Indices = append(s.Indices, I(rng.IntN(2*size+1)-size))
		}
		want, dense := values{}, make([]T, shape[0]*shape[1])
		cotangent, back := wholeNumbers[T](rng, len(dense)), make([]T, a.NSE())
		visit(a.Pattern, func(entry int, at place) {
			for i, index := range s.Indices {
				if to := at; int(index) == at[axis] || int(index)+size == at[axis] {
					to[axis] = i
					want[to] += float64(a.Data[entry])
					dense[to[0]*shape[1]+to[1]] += a.Data[entry]
					back[entry] += cotangent[to[0]*shape[1]+to[1]]
				}
			}
		})
		taken := checkSparse(t, shape, r.compressed, want, sink(func(to Sink[T, I]) error { return Take(ctx, to, a, s, 1) }))
		got, pulled := poisoned[T](len(dense)), Array[T, I]{a.Pattern, poisoned[T](a.NSE()), 1}
		checkDense(t, got, dense, TakeDense(ctx, got, a, s, 1))
		checkDense(t, pulled.Data, back, TakeDenseTranspose(ctx, pulled, cotangent, s))
		if axis == 0 {
			again := Array[T, I]{taken.Pattern, poisoned[T](taken.NSE()), 1}
			checkDense(t, again.Data, taken.Data, TakeValues(ctx, again, a, s.Indices, Fill, false))
			visit(taken.Pattern, func(entry int, at place) { again.Data[entry] = cotangent[at[0]*shape[1]+at[1]] })
			pulled.Data = poisoned[T](a.NSE())
			checkDense(t, pulled.Data, back, TakeValues(ctx, again, pulled, s.Indices, Fill, true))
		}
	}
}

func TestMatMul(t *testing.T) {
	large, thin := []int{4000, 4000}, []int{30, 1 << 19}
	recipes := append(matrices()[:24], huge()[:2]...)
	recipes = append(recipes, recipe{large, large, 12_000, true, true, false}, recipe{thin, []int{30, 30}, 40, false, false, true})
	forEach(t, recipes, testMatMul[float32, int32], testMatMul[float64, int64])
}

func testMatMul[T float, I Index](t *testing.T, rng *rand.Rand, r recipe) {
	last, flipped := len(r.shape)-1, r
	flipped.shape, flipped.spread = slices.Clone(r.shape), slices.Clone(r.spread)
	slices.Reverse(flipped.shape[last-1:])
	slices.Reverse(flipped.spread[last-1:])
	flipped.compressed = false
	a, b := build[T, I](rng, flipped), build[T, I](rng, r)
	type partner struct{ entry, col int }
	rows := map[place][]partner{}
	visit(b.Pattern, func(entry int, at place) {
		col := at[last]
		at[last] = 0
		rows[at] = append(rows[at], partner{entry, col})
	})
	pairs := func(f func(i, j int, at place)) {
		visit(a.Pattern, func(entry int, at place) {
			row := at
			row[last-1], row[last] = at[last], 0
			for _, p := range rows[row] {
				at[last] = p.col
				f(entry, p.entry, at)
			}
		})
	}
	want, shape := values{}, append(slices.Clone(a.Shape[:last]), b.Shape[last])
	pairs(func(i, j int, at place) { want[at] += float64(a.Data[i] * b.Data[j]) })
	c := checkSparse(t, shape, r.compressed, want, sink(func(to Sink[T, I]) error {
		return MatMul(ctx, to, func(int) Array[T, I] { return a }, b, 1)
	}))

	partials := [][]T{make([]T, a.NSE()), make([]T, b.NSE()), c.Data}
	pairs(func(i, j int, at place) {
		partials[0][i] += T(want[at]) * b.Data[j]
		partials[1][j] += T(want[at]) * a.Data[i]
	})
	for wrt, want := range partials {
		x := []Array[T, I]{a, b, c}
		x[wrt].Data = poisoned[T](len(want))
		checkDense(t, x[wrt].Data, want, MatMulPartial(ctx, x[0], x[1], x[2], wrt))
	}
}

func TestBitsDoNotDependOnThreads(t *testing.T) {
	defer gocore.SetThreads(0)
	for _, r := range matrices()[24:] {
		rng := rand.New(rand.NewPCG(4, 0))
		a := build[float32, int32](rng, r)
		for _, k := range []int{1, 24} {
			for axis, rows := range r.shape {
				x := make([]float32, r.shape[1-axis]*k)
				for i := range x {
					x[i] = rng.Float32()
				}
				var results [2][]float32
				for i, threads := range []int{1, 5} {
					results[i] = poisoned[float32](rows * k)
					err := errors.Join(gocore.SetThreads(threads), Contract(ctx, results[i], a, x, []int{axis}, []int{1 - axis}, k))
					checkDense(t, results[i], results[0], err)
				}
			}
		}
	}
}

func TestBadInputIsAnError(t *testing.T) {
	good := Array[float32, int32]{Pattern[int32]{Shape: []int{2, 2}, Indices: []int32{0, 1}, Indptr: []int32{0, 1, 2}}, []float32{1, 2}, 1}
	for name, spoil := range map[string]func(*Array[float32, int32]){
		"descending indptr": func(a *Array[float32, int32]) { a.Indptr = []int32{0, 2, 1} },
		"indptr past nse":   func(a *Array[float32, int32]) { a.Indptr = []int32{0, 1, 3} },
		"short indptr":      func(a *Array[float32, int32]) { a.Indptr = a.Indptr[:2] },
		"short data":        func(a *Array[float32, int32]) { a.Data = a.Data[:1] },
		"negative size":     func(a *Array[float32, int32]) { a.Shape = []int{2, -2} },
		"no axes":           func(a *Array[float32, int32]) { a.Shape = nil },
	} {
		a, dense := good, make([]float32, 4)
		spoil(&a)
		_, sumErr := Add(ctx, room[float32, int32](good.Shape, 4, false), good, a)
		for _, err := range []error{
			sumErr,
			Contract(ctx, dense[:2], a, dense[2:], []int{0}, []int{1}, 1),
			TakeDense(ctx, dense, a, Slices[int32]{Indices: []int32{0, 1}}, 1),
		} {
			if !errors.Is(err, gocore.ErrInvalid) {
				t.Errorf("%s: got %v", name, err)
			}
		}
	}
	if err := TakeDense(ctx, make([]float32, 2), good, Slices[int32]{Indices: []int32{2}}, 1); !errors.Is(err, gocore.ErrRange) {
		t.Errorf("an index out of range: got %v", err)
	}
}

func TestCancellation(t *testing.T) {
	a := build[float32, int32](rand.New(rand.NewPCG(5, 0)), matrices()[24])
	stopped, stop := context.WithCancel(ctx)
	stop()
	if _, err := Add(stopped, room[float32, int32](a.Shape, 2*a.NSE(), false), a, a); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
}
