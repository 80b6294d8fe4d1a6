package sparse

import (
	"math/rand/v2"
	"slices"
	"testing"
)

// These matrices have enough entries for several chunks, in every form. Each is also tried with a tail of padding,
// and with its last entries moved to the front, so that most of its chunks only seem to be in order.
func TestSlicesOfALargerMatrix(t *testing.T) {
	for form := range 24 {
		rng, shape := rand.New(rand.NewPCG(11, uint64(form))), [][]int{{3000, 900}, {9, 40_000}, {50_000, 50_000}}[form%3]
		a := build[float32, int32](rng, recipe{shape, shape, 40_000, form&1 == 0, form&2 == 0, form&4 == 0})
		if a.Sorted = false; !a.compressed() && form >= 16 {
			n := len(a.Data) - 5
			a.Indices, a.Data = slices.Concat(a.Indices[2*n:], a.Indices[:2*n]), slices.Concat(a.Data[n:], a.Data[:n])
		} else if form >= 8 {
			corner := []int32{int32(shape[0]), int32(shape[1])}[2-len(a.Indices)/len(a.Data):]
			a.Indices, a.Data = append(a.Indices, slices.Repeat(corner, 20_000)...), append(a.Data, poisoned[float32](20_000)...)
		}
		if !testing.Short() || form%5 == 0 {
			testSlices(t, rng, a, []int{2, 40}[form/3%2])
		}
	}
}

// testSlices takes about one in every few of the rows of a, of its columns, and of both.
func testSlices(t *testing.T, rng *rand.Rand, a matrix32, few int) {
	var picks [2][]int32
	var takers [2][][]int
	for axis, size := range a.Shape {
		takers[axis] = make([][]int, size)
		for i := range size/few + 3 {
			at := rng.IntN(size)
			picks[axis], takers[axis][at] = append(picks[axis], int32(at-size*rng.IntN(2))), append(takers[axis][at], i)
		}
	}
	rows, columns, both := values{}, values{}, values{}
	for at, value := range valuesOf(a) {
		for _, j := range takers[1][at[1]] {
			columns[place{at[0], j}] = value
		}
		for _, i := range takers[0][at[0]] {
			rows[place{i, at[1]}] = value
			for _, j := range takers[1][at[1]] {
				both[place{i, j}] = value
			}
		}
	}
	m, n, compressed := len(picks[0]), len(picks[1]), a.compressed() && few == 2 || rng.IntN(2) == 0
	taken := checkSparse(t, []int{m, a.Shape[1]}, compressed, rows, func(out matrix32) (int, error) {
		return Select(ctx, out, a, Slices[int32]{Indices: picks[0]})
	})
	checkSparse(t, []int{a.Shape[0], n}, compressed, columns, func(out matrix32) (int, error) {
		return Select(ctx, out, a, Slices[int32]{Indices: picks[1], Axis: 1})
	})
	checkSparse(t, []int{m, n}, compressed, both, func(out matrix32) (int, error) {
		return Submatrix(ctx, out, a, picks[0], picks[1])
	})

	again := matrix32{taken.Pattern, poisoned[float32](taken.NSE()), 1}
	checkDense(t, again.Data, taken.Data, TakeValues(ctx, again, a, picks[0], Raise, false))
	pulled, back := matrix32{a.Pattern, poisoned[float32](a.NSE()), 1}, make([]float32, a.NSE())
	visit(a.Pattern, func(entry int, at place) {
		for _, i := range takers[0][at[0]] {
			back[entry] += float32(rows[place{i, at[1]}])
		}
	})
	checkDense(t, pulled.Data, back, TakeValues(ctx, taken, pulled, picks[0], Raise, true))
}
