package sparse

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gophax/gocore/sparse/internal/elem"
	"gophax/internal/alloctest"
	"gophax/internal/parallel"
	"gophax/internal/vec"
)

// The vector kernels hand over to scalar code at each odd entry, and take up again after it.
func TestProductsWithOddEntriesInLongRows(t *testing.T) {
	t.Run("float32", productsWithOddEntries[float32])
	t.Run("float64", productsWithOddEntries[float64])
}

func productsWithOddEntries[T float32 | float64](t *testing.T) {
	const rows, cols = 2500, 90
	rng := rand.New(rand.NewPCG(0, 0))
	for _, k := range []int{1, 3, 7, 77} {
		for _, rarity := range []int{20, 3000} {
			x, want, back := make([]T, cols*k), make([]T, rows*k), make([]T, cols*k)
			y := wholeNumbers[T](rng, rows*k)
			for i := range x {
				x[i] = T(rng.IntN(9) - 4) // whole numbers, so that no sum is rounded
			}
			csr := Array[T, int32]{Pattern: Pattern[int32]{Shape: []int{rows, cols}, Indptr: []int32{0}}, Block: 1}
			var pairs []int32
			for row := range rows {
				for range rng.IntN(40) * rng.IntN(4) {
					col, value := rng.IntN(cols), T(rng.IntN(9)-4)
					stored := col - cols*vec.OneIf(rng.IntN(rarity) == 0)
					if rng.IntN(rarity) == 0 {
						stored, value = cols, T(math.NaN())
					}
					for j := 0; j < k && stored != cols; j++ {
						want[row*k+j] += value * x[col*k+j]
						back[col*k+j] += value * y[row*k+j]
					}
					csr.Indices, csr.Data = append(csr.Indices, int32(stored)), append(csr.Data, value)
					pairs = append(pairs, int32(row-rows*vec.OneIf(rng.IntN(rarity) == 0)), int32(stored))
				}
				csr.Indptr = append(csr.Indptr, int32(len(csr.Data)))
			}
			for _, a := range []Array[T, int32]{csr, {Pattern[int32]{Shape: csr.Shape, Indices: pairs}, csr.Data, 1}} {
				got := slices.Repeat([]T{-77}, rows*k)
				if err := Contract(ctx, got, a, x, []int{0}, []int{1}, k); err != nil || !slices.Equal(got, want) {
					t.Errorf("%d columns, one odd entry in %d, compressed %v: wrong, with error %v", k, rarity, a.compressed(), err)
				}
				checkDense(t, got, back, Contract(ctx, got[:cols*k], a, y, []int{1}, []int{0}, k))
			}
		}
	}
}

func TestScalarSumsForAnyRunsAndOrder(t *testing.T) {
	const size = 3000
	rng := rand.New(rand.NewPCG(1, 0))
	x := make([]float32, size)
	for i := range x {
		x[i] = float32(rng.IntN(9) - 4)
	}
	for _, c := range []struct{ perRow, rows, rarity, swaps int }{
		{1, size, 50, 0}, {5, size, 5, 0}, {9, size, 3000, 0}, {25, size, 3000, 0}, {25, size, 50, 3}, {7, size, 50, 20000}, {50000, 2, 50, 0}, {3, 9, 4, 0},
	} {
		var pairs [][2]int32
		for row := range c.rows {
			for range rng.IntN(2*c.perRow + 1) {
				pair := [2]int32{int32(row), rng.Int32N(size)}
				if rng.IntN(c.rarity) == 0 {
					pair[rng.IntN(2)] += []int32{-2 * size, -size, size}[rng.IntN(3)]
				}
				pairs = append(pairs, pair)
			}
		}
		for range c.swaps {
			i, j := rng.IntN(len(pairs)), rng.IntN(len(pairs))
			pairs[i], pairs[j] = pairs[j], pairs[i]
		}
		for axis := range 2 {
			data, line := make([]float32, len(pairs)), make([]int32, len(pairs))
			products, sums := make([]float32, size), make([]float32, size)
			for i, pair := range pairs {
				row, inRows := elem.Wrap(int(pair[axis]), size)
				col, inCols := elem.Wrap(int(pair[1-axis]), size)
				if data[i], line[i] = float32(math.NaN()), size; inRows && inCols {
					data[i], line[i] = float32(rng.IntN(9)-4), pair[axis]
					products[row], sums[row] = products[row]+data[i]*x[col], sums[row]+data[i]
				}
			}
			a := matrix32{Pattern[int32]{Shape: []int{size, size}, Indices: elem.As[int32](pairs)}, data, 1}
			vector := matrix32{Pattern[int32]{Shape: []int{size}, Indices: line}, data, 1}
			expect := func(name string, want []float32, run func(got []float32) error) {
				got := slices.Repeat([]float32{-77}, size)
				if err := run(got); err != nil || !slices.Equal(got, want) {
					t.Errorf("%s onto axis %d of %+v: wrong, with error %v", name, axis, c, err)
				}
			}
			expect("products", products, func(y []float32) error { return Contract(ctx, y, a, x, []int{axis}, []int{1 - axis}, 1) })
			expect("sums", sums, func(y []float32) error { return Scatter(ctx, y, a, []int{axis}) })
			expect("a vector", sums, func(y []float32) error { return Scatter(ctx, y, vector, []int{0}) })
		}
	}
}

func TestNoRowIsReadPastItsEnd(t *testing.T) {
	a := matrix32{Pattern[int32]{Shape: []int{2, 2}, Indices: []int32{0, 0, 1, 1}}, []float32{2, 2}, 1}
	first, second := []int{0}, []int{1}
	for k := 1; k < 85; k++ {
		filled := func(value float32) []float32 { return slices.Repeat([]float32{value}, 2*k) }
		x, y, dots := alloctest.AtEdge(t, filled(1)), alloctest.AtEdge(t, filled(0)), matrix32{a.Pattern, make([]float32, 2), 1}
		err := cmp.Or(Contract(ctx, y, a, x, first, second, k), Contract(ctx, y, a, x, second, first, k), Sample(ctx, dots, y, x, first, second, k))
		if err != nil || !slices.Equal(y, filled(2)) || dots.Data[1] != float32(2*k) {
			t.Errorf("%d columns: got %v and %v, with error %v", k, y, dots.Data, err)
		}
	}
}

func TestNoRowOfValuesIsReadPastItsEnd(t *testing.T) {
	for n := 1; n < 20; n++ {
		for top := range n {
			// The value before the row must not count.
			data, cols := alloctest.AtEdge(t, slices.Repeat([]float32{1}, n+1)), make([]int32, n+1)
			for j := range n {
				cols[j+1] = int32(j)
			}
			data[0], data[top+1] = 9, 2
			a := matrix32{Pattern[int32]{Shape: []int{2, n}, Indices: cols, Indptr: []int32{0, 1, int32(n + 1)}}, data, 1}
			got := make([]float32, 2)
			if err := Max(ctx, got, a, []int{0}); err != nil || !slices.Equal(got, []float32{9, 2}) {
				t.Errorf("%d values, with the greatest at %d: got %v, with error %v", n, top, got, err)
			}
		}
	}
}

// Each width has its own split into vectors, of which the last overlaps.
func TestEveryWidthInBothDirections(t *testing.T) {
	t.Run("float32", everyWidth[float32])
	t.Run("float64", everyWidth[float64])
}

func everyWidth[T float](t *testing.T) {
	rng, shape := rand.New(rand.NewPCG(2, 0)), []int{23, 31}
	for k := 1; k < 140; k++ {
		for form := range 3 {
			a := build[T, int32](rng, recipe{shape, shape, 300, form == 0, form == 1, true})
			y, x := wholeNumbers[T](rng, shape[0]*k), wholeNumbers[T](rng, shape[1]*k)
			ax, ay, dots := make([]T, len(y)), make([]T, len(x)), make([]T, a.NSE())
			visit(a.Pattern, func(entry int, at place) {
				for j := range k {
					row, col := at[0]*k+j, at[1]*k+j
					ax[row] += a.Data[entry] * x[col]
					ay[col] += a.Data[entry] * y[row]
					dots[entry] += y[row] * x[col]
				}
			})
			first, second, got := []int{0}, []int{1}, poisoned[T](max(len(x), a.NSE()))
			checkDense(t, got, ax, Contract(ctx, got[:len(y)], a, x, first, second, k))
			checkDense(t, got, ay, Contract(ctx, got[:len(x)], a, y, second, first, k))
			checkDense(t, got, dots, Sample(ctx, Array[T, int32]{a.Pattern, got[:a.NSE()], 1}, x, y, second, first, k))
		}
	}
}

func TestTransposedProductHasTheSameBitsOnAnyThreads(t *testing.T) {
	defer parallel.SetThreads(0)
	rng := rand.New(rand.NewPCG(3, 0))
	for _, cols := range []int{500, 20_000} {
		coo, csr := even(4, 5000, cols, 20)
		for _, k := range []int{1, 3, 21} {
			x := make([]float32, 5000*k)
			for i := range x {
				x[i] = rng.Float32() / 3
			}
			for _, a := range []matrix32{coo, csr} {
				var want []float32
				for _, threads := range []int{1, 2, 7} {
					parallel.SetThreads(threads)
					got := poisoned[float32](cols * k)
					err := Contract(ctx, got, a, x, []int{1}, []int{0}, k)
					if want == nil {
						want = got
					}
					checkDense(t, got, want, err)
				}
			}
		}
	}
}

func TestRowMaximaOfEveryLength(t *testing.T) {
	t.Run("float32", rowMaxima[float32])
	t.Run("float64", rowMaxima[float64])
}

func rowMaxima[T float](t *testing.T) {
	for n := range int32(26) {
		for at := range n {
			for _, top := range []T{-1, 4, T(math.NaN())} {
				columns, data, got := make([]int32, n), slices.Repeat([]T{-2}, int(n)), poisoned[T](2)
				for i := range n {
					columns[i] = i
				}
				data[at] = top
				a := CSR(2, int(n), []int32{0, 0, n}, columns, alloctest.AtEdge(t, data))
				if err := Max(ctx, got, a, []int{0}); err != nil || got[0] != 0 || got[1] != top && (top == top || got[1] == got[1]) {
					t.Fatalf("%v at %d of %d: got %v, with error %v", top, at, n, got, err)
				}
			}
		}
	}
}
