package sparse

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"gophax/gocore"
)

func TestOneFaultAnywhereIsNotCopiedAsCanonical(t *testing.T) {
	rng := rand.New(rand.NewPCG(8, 0))
	for trial := range 400 {
		shape := []int{1 + rng.IntN(300), 40}
		a := build[float32, int32](rng, recipe{shape, shape, []int{9, 34, 70, 2090}[trial%4] + rng.IntN(300)*(trial/4%2), true, trial/8%2 == 0, false})
		// The faults gather at both ends, and where a block of the vector code ends.
		n, stride := len(a.Indices), len(a.Indices)/a.NSE()
		at := []int{rng.IntN(n), rng.IntN(2), n - 1 - rng.IntN(2), min(2046+rng.IntN(6), n-1)}[rng.IntN(4)]
		a.Indices[at] = []int32{-1, 300, a.Indices[max(at-stride, 0)], 0}[rng.IntN(4)]
		checkSparse(t, shape, a.compressed(), valuesOf(a), func(out matrix32) (int, error) { return SumDuplicates(ctx, out, a) })
	}
}

func TestTransposeInBandsWithPlacesAndShared(t *testing.T) {
	defer gocore.SetThreads(0)
	rng, wide, narrow := rand.New(rand.NewPCG(9, 0)), []int{900, 9000}, []int{3000, 60}
	for i, r := range []recipe{
		{wide, wide, 67_000, true, true, false}, {narrow, narrow, 45_000, true, false, false},
		{narrow, narrow, 2000, true, true, false}, {narrow, narrow, 2000, false, false, true}, {narrow, narrow, 2000, false, true, true},
	} {
		a, want, shape := build[float32, int32](rng, r), values{}, []int{r.shape[1], r.shape[0]}
		a.Indices, a.Data = append(a.Indices, 9000, 9000), append(a.Data, make([]float32, 2-len(a.Indices)/a.NSE()/2)...)
		for at, v := range valuesOf(a) {
			want[place{at[1], at[0]}] = v
		}
		places := make([]int32, a.NSE())
		if err := gocore.SetThreads(2 + i); err != nil {
			t.Fatal(err)
		}
		out := checkSparse(t, shape, i%2 == 0, want, func(out matrix32) (int, error) { return TransposeWithPlaces(ctx, out, a, places) })
		found := slices.Repeat([]place{{-1}}, out.NSE()+1)
		visit(out.Pattern, func(entry int, at place) { found[entry] = place{at[1], at[0]} })
		visit(a.Pattern, func(entry int, at place) {
			if found[places[entry]] != at {
				t.Fatalf("%v: entry %d has the wrong place", r, entry)
			}
			places[entry] = int32(out.NSE())
		})
		if slices.Min(places) != int32(out.NSE()) {
			t.Fatalf("%v: padding has a place", r)
		}
		pattern, release := Share(a.Pattern)
		shared := matrix32{pattern, a.Data, a.Block}
		checkSparse(t, shape, i%2 == 0, want, func(out matrix32) (int, error) { return Transpose(ctx, out, shared) })
		release()
	}
}

func TestStackedSumsAndTheirTransposes(t *testing.T) {
	rng := rand.New(rand.NewPCG(10, 0))
	for trial := range 48 {
		m, n := 1+rng.IntN(40), 1+rng.IntN(40)
		shape, want := []int{m + n, 30}, values{}
		var halves [2]Array[float64, int32]
		for i, rows := range []int{m, n} {
			own := []int{rows, 30}
			a := build[float64, int32](rng, recipe{own, own, rng.IntN(200) * min(trial%8, 1), rng.IntN(4) > 0, true, rng.IntN(4) == 0})
			a.Shape, a.Indptr = shape, slices.Concat(make([]int32, i*m), a.Indptr, slices.Repeat(a.Indptr[rows:], (1-i)*n))
			a.Indices, a.Data = append(a.Indices, 0), append(a.Data, 5) // after the last row
			maps.Copy(want, valuesOf(a))
			halves[i] = a
		}
		sum := checkSparse(t, shape, true, want, func(out Array[float64, int32]) (int, error) { return Add(ctx, out, halves[0], halves[1]) })
		for _, pair := range [][2]Array[float64, int32]{{sum, halves[0]}, {sum, halves[1]}, {halves[0], sum}, {halves[1], sum}} {
			source, got, expected := valuesOf(pair[0]), poisoned[float64](pair[1].NSE()), make([]float64, pair[1].NSE())
			visit(pair[1].Pattern, func(entry int, at place) { expected[entry] = source[at] })
			checkDense(t, got, expected, Extract(ctx, got, pair[0], pair[1].Pattern, firstAxes(2)))
		}
	}
}
