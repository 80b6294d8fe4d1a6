package sparse

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gophax/internal/alloctest"
	"gophax/internal/parallel"
)

// The kernels for runs cut the entries into blocks, which may end within a row or among empty rows.
func TestRowsOfEveryLength(t *testing.T) {
	rng := rand.New(rand.NewPCG(4, 0))
	for _, r := range []recipe{
		{shape: []int{9000, 20}, spread: []int{9000, 20}, nse: 40_000}, // short rows
		{shape: []int{600, 300}, spread: []int{600, 300}, nse: 9_000},  // rows of about one vector
		{shape: []int{7000, 5}, spread: []int{4, 5}, nse: 70},          // long gaps, and full rows
		{shape: []int{3, 9000}, spread: []int{2, 9000}, nse: 9000},
		{shape: []int{20, 64}, spread: []int{20, 64}, nse: 300},
	} {
		for form := range 5 {
			r.compressed, r.dirty, r.sorted = form&1 == 0, form >= 2, form < 4
			onRows(t, rng, build[float32, int32](rng, r))
			onRows(t, rng, build[float64, int32](rng, r))
		}
		onRows(t, rng, build[float64, int64](rng, r))
	}
}

func onRows[T float, I Index](t *testing.T, rng *rand.Rand, a Array[T, I]) {
	if a.NSE() < 500 {
		a.Data, a.Indices = alloctest.AtEdge(t, a.Data), alloctest.AtEdge(t, a.Indices)
	}
	rows, cols, n := a.Shape[0], a.Shape[1], a.NSE()
	y, x, dense := wholeNumbers[T](rng, rows), wholeNumbers[T](rng, cols), make([]T, rows*cols)
	sums, products, tops, totals := make([]T, rows), make([]T, rows), make([]T, rows), make([]float64, rows)
	repeated, byRow, byColumn, dots := make([]T, n), make([]T, n), make([]T, n), make([]T, n)
	visit(a.Pattern, func(entry int, at place) {
		row, col, v := at[0], at[1], a.Data[entry]
		dense[row*cols+col] += v
		sums[row], products[row], totals[row] = sums[row]+v, products[row]+v*x[col], totals[row]+math.Exp(float64(v))
		repeated[entry], byRow[entry], byColumn[entry], dots[entry] = y[row], v*y[row], v*x[col], y[row]*x[col]
	})
	for row := range tops {
		tops[row] = slices.Max(dense[row*cols:][:cols])
	}
	expect := func(want []T, run func(got []T) error) {
		t.Helper()
		got := poisoned[T](len(want))
		if len(got) < 500 {
			got = alloctest.AtEdge(t, got)
		}
		checkDense(t, got, want, run(got))
	}
	first, second := []int{0}, []int{1}
	expect(dense, func(got []T) error { return Scatter(ctx, got, a, []int{0, 1}) })
	expect(sums, func(got []T) error { return Scatter(ctx, got, a, first) })
	expect(products, func(got []T) error { return MatVec(ctx, got, a, x) })
	expect(tops, func(got []T) error { return Max(ctx, got, a, first) })
	expect(repeated, func(got []T) error { return Gather(ctx, Array[T, I]{a.Pattern, got, 1}, y, first) })
	expect(byRow, func(got []T) error { return Scale(ctx, got, a, y, first) })
	expect(byColumn, func(got []T) error { return Scale(ctx, got, a, x, second) })
	expect(dots, func(got []T) error { return Sample(ctx, Array[T, I]{a.Pattern, got, 1}, y, x, first, second, 1) })

	weights := poisoned[T](n)
	if err := Softmax(ctx, weights, a, first); err != nil {
		t.Fatal(err)
	}
	parallel.SetThreads(1)
	expect(weights, func(got []T) error { return Softmax(ctx, got, a, first) })
	parallel.SetThreads(0)
	visit(a.Pattern, func(entry int, at place) {
		if want := math.Exp(float64(a.Data[entry])) / totals[at[0]]; !(math.Abs(float64(weights[entry])/want-1) < 2e-7) {
			t.Fatalf("entry %d has the weight %v, want %v", entry, weights[entry], want)
		}
		weights[entry] = 0
	})
	checkDense(t, weights, make([]T, n), nil)
}

// An array that is read at its own pattern gives its values back, but zeros for padding, wherever that is.
func TestExtractAtTheSamePattern(t *testing.T) {
	rng := rand.New(rand.NewPCG(5, 0))
	for _, compressed := range []bool{false, true} {
		for _, pad := range [][2]int{{0, 0}, {0, 1}, {20, 21}, {49, 50}, {30, 50}, {0, 50}} {
			a := build[float32, int32](rng, recipe{shape: []int{900, 700}, spread: []int{900, 700}, nse: 50, sorted: true, compressed: compressed})
			want := slices.Clone(a.Data)
			for i := pad[0]; i < pad[1]; i++ {
				a.Indices[(i+1)*a.stride()-1], a.Data[i], want[i] = 700, float32(math.NaN()), 0
			}
			for row := range a.Indptr {
				if pad[1] == a.NSE() {
					a.Indptr[row] = min(a.Indptr[row], int32(pad[0]))
				}
			}
			a.Sorted = false
			got := poisoned[float32](len(want))
			checkDense(t, got, want, Extract(ctx, got, a, a.Pattern, []int{0, 1}))
		}
	}
}
