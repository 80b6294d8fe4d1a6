package sparse

import (
	"cmp"
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gophax/gocore"
)

// Time must follow the entries in and out. Each input here would take hours if it did not.

func product(t *testing.T, a, b matrix32, nse int) matrix32 {
	t.Helper()
	out := room[float32, int32]([]int{a.Shape[0], b.Shape[1]}, nse, false)
	if _, err := Product(ctx, out, a, b); err != nil {
		t.Fatal(err)
	}
	return out
}

func TestDuplicatesAreAddedFirst(t *testing.T) {
	if testing.Short() {
		t.Skip("needs a large input")
	}
	const n = 1 << 19
	a := COO([]int{1, 1}, make([]int32, 2*n), slices.Repeat([]float32{0.5}, n))
	c := product(t, a, a, 1)
	checkDense(t, c.Data, []float32{n * n / 4}, nil)
	by := matrix32{a.Pattern, poisoned[float32](n), 1}
	c.Data[0] = 2
	checkDense(t, by.Data, slices.Repeat([]float32{n}, n), MatMulPartial(ctx, by, a, c, 0))

	s, dense := Slices[int32]{Indices: make([]int32, n)}, poisoned[float32](n)
	rows := room[float32, int32]([]int{n, 1}, n, false)
	_, err := Select(ctx, rows, a, s)
	checkDense(t, rows.Data, slices.Repeat([]float32{n / 2}, n), err)
	checkDense(t, dense, rows.Data, TakeDense(ctx, dense, a, s, 1))
	checkDense(t, by.Data, slices.Repeat([]float32{n / 2}, n), TakeDenseTranspose(ctx, by, a.Data, s))
}

// star returns the graph of a hub and a cycle through its n leaves, which has n triangles.
func star(n int32) matrix32 {
	var pairs []int32
	for leaf := int32(1); leaf <= n; leaf++ {
		pairs = append(pairs, 0, leaf, leaf, 0, leaf, leaf%n+1, leaf%n+1, leaf)
	}
	return COO([]int{int(n) + 1, int(n) + 1}, pairs, slices.Repeat([]float32{1}, len(pairs)/2))
}

func TestADenseRowAndColumn(t *testing.T) {
	if testing.Short() {
		t.Skip("needs a large input")
	}
	const n = 100_000
	a := star(n)
	for wrt := range 3 {
		x := [3]matrix32{a, a, a}
		x[wrt].Data = poisoned[float32](a.NSE())
		err := MatMulPartial(ctx, x[0], x[1], x[2], wrt)
		checkDense(t, x[wrt].Data, slices.Repeat([]float32{2, 2, 1, 1}, n), err)
	}
	out := room[float32, int32]([]int{n, 1}, n, false)
	_, err := Submatrix(ctx, out, a, make([]int32, n), []int32{7})
	checkDense(t, out.Data, slices.Repeat([]float32{1}, n), err)
}

func TestAnInfinityOutsideTheMaskSpoilsNoGradient(t *testing.T) {
	a, c := COO([]int{1, 1}, []int32{0, 0}, poisoned[float32](1)), COO([]int{1, 2}, []int32{0, 0}, []float32{3})
	b := COO([]int{1, 2}, []int32{0, 0, 0, 1}, []float32{2, float32(math.Inf(1))})
	checkDense(t, a.Data, []float32{6}, MatMulPartial(ctx, a, b, c, 0))
}

func TestASharedOperandIsSearched(t *testing.T) {
	if testing.Short() {
		t.Skip("needs a large input")
	}
	const n, calls = 100_000, 5000
	a := star(n)
	var release func()
	a.Pattern, release = Share(a.Pattern)
	defer release()
	for i := range int32(calls) {
		edge, out := COO(a.Shape, []int32{i + 1, i + 2}, []float32{3}), room[float32, int32](a.Shape, 1, false)
		read, walks, one := poisoned[float32](1), matrix32{edge.Pattern, poisoned[float32](1), 1}, room[float32, int32]([]int{1, 1}, 1, false)
		_, err := Multiply(ctx, out, a, edge)
		_, failure := Submatrix(ctx, one, a, edge.Indices[:1], edge.Indices[1:])
		err = cmp.Or(err, failure, Extract(ctx, read, a, edge.Pattern, []int{0, 1}), MatMulPartial(ctx, edge, a, walks, 2))
		got := slices.Concat(out.Data, one.Data, read, walks.Data, product(t, a, edge, 3).Data)
		checkDense(t, got, []float32{3, 1, 1, 0, 3, 3, 3}, err)
	}
}

func TestSharingChangesNoResult(t *testing.T) {
	for seed := range uint64(30) {
		rng, shape := rand.New(rand.NewPCG(seed, 5)), []int{40, 40}
		a := build[float32, int32](rng, recipe{shape, shape, 900, seed&1 == 0, seed&2 == 0, true})
		b := build[float32, int32](rng, recipe{shape, shape, int(seed % 5), false, false, true})
		for i := range a.Data {
			a.Data[i] *= 0.1
		}
		results := func(a matrix32) []float32 {
			out, by := room[float32, int32](shape, 5, false), [3][]float32{}
			_, err := Multiply(ctx, out, b, a)
			for wrt := range by {
				x := [3]matrix32{a, a, a}
				by[wrt] = poisoned[float32](b.NSE())
				x[wrt] = matrix32{b.Pattern, by[wrt], 1}
				err = cmp.Or(err, MatMulPartial(ctx, x[0], x[1], x[2], wrt))
			}
			if err != nil {
				t.Fatal(err)
			}
			return slices.Concat(out.Data, by[0], by[1], by[2], product(t, a, b, 200).Data, product(t, b, a, 200).Data)
		}
		want := results(a)
		var release func()
		a.Pattern, release = Share(a.Pattern)
		checkDense(t, results(a), want, nil)
		release()
		checkDense(t, results(a), want, nil)
	}
}

func TestSubmatrix(t *testing.T) {
	forEach(t, append(matrices()[:25], huge()[0]), testSubmatrix[float32, int32], testSubmatrix[float64, int64])
	a := star(3)
	if _, err := Submatrix(ctx, room[float32, int32]([]int{1, 1}, 1, false), a, []int32{0}, []int32{4}); !errors.Is(err, gocore.ErrRange) {
		t.Errorf("a column out of range gave %v", err)
	}
}

func testSubmatrix[T float, I Index](t *testing.T, rng *rand.Rand, r recipe) {
	a := build[T, I](rng, r)
	var picks [2][]I
	var places [2][]int
	for axis, size := range r.shape {
		choices := min(r.spread[axis], size)
		for range rng.IntN(25) {
			at := size - 1 - rng.IntN(choices)*(size/choices)
			picks[axis], places[axis] = append(picks[axis], I(at-size*rng.IntN(2))), append(places[axis], at)
		}
	}
	all, want := valuesOf(a), values{}
	for i, row := range places[0] {
		for j, col := range places[1] {
			if value, ok := all[place{row, col}]; ok {
				want[place{i, j}] = value
			}
		}
	}
	checkSparse(t, []int{len(picks[0]), len(picks[1])}, r.compressed, want, func(out Array[T, I]) (int, error) {
		return Submatrix(ctx, out, a, picks[0], picks[1])
	})
}

// Many columns of a long axis collide in the hash table, and the hits make several parts.
func TestManyColumnsOfALongAxis(t *testing.T) {
	shape := []int{40, 1 << 20}
	for form := range 4 {
		rng := rand.New(rand.NewPCG(8, 0))
		a := build[float32, int32](rng, recipe{shape, []int{40, 4096}, 70_000, form&1 == 0, form&2 == 0, form&1 == 1})
		columns, places, want := make([]int32, 500), map[int][]int{}, values{}
		for j := range columns {
			column := shape[1] - 1 - 256*rng.IntN(4096)
			columns[j], places[column] = int32(column), append(places[column], j)
		}
		for at, value := range valuesOf(a) {
			for _, j := range places[at[1]] {
				want[place{at[0], j}] = value
			}
		}
		checkSparse(t, []int{40, 500}, a.compressed(), want, func(out matrix32) (int, error) {
			return Select(ctx, out, a, Slices[int32]{Indices: columns, Axis: 1})
		})
	}
}

// A row of a product is ranked, sorted or accumulated, according to its number of products.
func TestRowsOfAProductOfEveryLength(t *testing.T) {
	const inner, cols = 300, 2000
	rng, want := rand.New(rand.NewPCG(9, 0)), values{}
	a, b := COO([]int{inner, inner}, []int32{}, []float32{}), COO([]int{inner, cols}, []int32{}, wholeNumbers[float32](rng, inner))
	for k := range int32(inner) {
		b.Indices = append(b.Indices, k, rng.Int32N(200)*10)
	}
	for i := range inner {
		for _, k := range rng.Perm(inner)[:i] {
			a.Indices, a.Data = append(a.Indices, int32(i), int32(k)), append(a.Data, 2)
			want[place{i, int(b.Indices[2*k+1])}] += 2 * float64(b.Data[k])
		}
	}
	checkSparse(t, b.Shape, true, want, func(out matrix32) (int, error) { return Product(ctx, out, a, b) })
}

func TestExtractSearchesCompressedRows(t *testing.T) {
	shape, all := []int{30, 40}, []int{0, 1}
	for form := range 8 {
		rng := rand.New(rand.NewPCG(10, uint64(form)))
		rows := build[float32, int32](rng, recipe{shape, shape, 700, true, true, form&1 == 0})
		other := build[float32, int32](rng, recipe{shape, []int{2 + 28*(form&2/2), 3}, 100 + 300*(form&4), false, false, true})
		for _, pair := range [][2]matrix32{{rows, other}, {other, rows}, {rows, rows}, {other, other}} {
			a, at := pair[0], pair[1].Pattern
			stored, got, want := valuesOf(a), poisoned[float32](at.NSE()), make([]float32, at.NSE())
			visit(at, func(entry int, at place) { want[entry] = float32(stored[at]) })
			checkDense(t, got, want, Extract(ctx, got, a, at, all))
		}
	}
}

func TestATransposeIsSortedByCounting(t *testing.T) {
	shape := []int{300, 500}
	a := build[float32, int32](rand.New(rand.NewPCG(6, 0)), recipe{shape, shape, 60_000, true, false, false})
	for i := 0; i < len(a.Indices); i += 2 {
		a.Indices[i], a.Indices[i+1] = a.Indices[i+1]-500*int32(i%3/2), a.Indices[i]
	}
	a.Shape = []int{500, 300}
	for _, last := range [][]int32{{500, 0}, {7, 7}} { // padding, and then an entry out of order
		a.Indices, a.Data = append(a.Indices, last...), append(a.Data, 1)
		for _, compressed := range []bool{false, true} {
			checkSparse(t, a.Shape, compressed, valuesOf(a), func(out matrix32) (int, error) { return SumDuplicates(ctx, out, a) })
		}
	}
}

func TestTransposeOfEveryForm(t *testing.T) {
	shape := []int{60, 90}
	for form := range 8 {
		a := build[float32, int32](rand.New(rand.NewPCG(7, 0)), recipe{shape, shape, 3000, form&1 == 0, form&2 == 0, form&4 == 0})
		swapped := COO([]int{90, 60}, make([]int32, 2*a.NSE()), a.Data)
		err := Coordinates(ctx, swapped.Indices, a.Pattern)
		for pair := range slices.Chunk(swapped.Indices, 2) {
			slices.Reverse(pair)
		}
		for _, compressed := range []bool{false, true} {
			checkSparse(t, swapped.Shape, compressed, valuesOf(swapped), func(out matrix32) (int, error) {
				count, failure := Transpose(ctx, out, a)
				return count, cmp.Or(err, failure)
			})
		}
	}
}

func TestACancelledCallDoesNotSpoilASharedPattern(t *testing.T) {
	shape := []int{40, 40}
	a := build[float32, int32](rand.New(rand.NewPCG(0, 5)), recipe{shape, shape, 900, false, false, true})
	got, want := make([]float32, len(a.Data)), make([]float32, len(a.Data))
	err := Softmax(ctx, want, a, []int{1})
	var release func()
	a.Pattern, release = Share(a.Pattern)
	defer release()
	cancelled, cancel := context.WithCancel(ctx)
	cancel()
	if Softmax(cancelled, got, a, []int{1}) == nil {
		t.Error("a cancelled call succeeded")
	}
	checkDense(t, got, want, cmp.Or(err, Softmax(ctx, got, a, []int{1})))
}
