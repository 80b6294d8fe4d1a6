package sparse

import (
	"cmp"
	"errors"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

// The oracle is a map from places to values. Values are small whole numbers, so that
// sums are exact in any order.
type (
	place  [3]int
	values map[place]float64
)

type float interface{ float32 | float64 }

// A recipe describes a random array. Its coordinates are spread evenly over the
// shape, from as many choices as spread says, so that huge shapes have collisions too.
type recipe struct {
	shape, spread []int
	nse           int
	sorted        bool // and unique
	compressed    bool
	dirty         bool // with padding and negative coordinates
}

func comparePlaces(a, b place) int {
	return cmp.Or(cmp.Compare(a[0], b[0]), cmp.Compare(a[1], b[1]), cmp.Compare(a[2], b[2]))
}

func build[T float, I Index](rng *rand.Rand, r recipe) Array[T, I] {
	places := make([]place, r.nse)
	for i := range places {
		for axis, size := range r.shape {
			choices := min(r.spread[axis], size)
			places[i][axis] = size - 1 - rng.IntN(choices)*(size/choices)
		}
	}
	if r.sorted {
		slices.SortFunc(places, comparePlaces)
		places = slices.Compact(places)
	} else if r.compressed {
		slices.SortFunc(places, func(a, b place) int { return a[0] - b[0] })
	}
	a := Array[T, I]{Pattern: Pattern[I]{Shape: r.shape, Sorted: r.sorted}, Block: 1}
	if r.compressed {
		a.Indptr = make([]I, r.shape[0]+1)
	}
	for _, p := range places {
		value, first := T(rng.IntN(7)-3), 0
		if r.compressed {
			a.Indptr[p[0]+1]++
			first = 1
		}
		axis := first + rng.IntN(len(r.shape)-first)
		if luck := rng.IntN(40); r.dirty && luck == 0 {
			p[axis], value = r.shape[axis], T(math.NaN())
		} else if r.dirty && luck == 1 {
			p[axis] -= r.shape[axis]
		}
		for _, c := range p[first:len(r.shape)] {
			a.Indices = append(a.Indices, I(c))
		}
		a.Data = append(a.Data, value)
	}
	for row := 1; row < len(a.Indptr); row++ {
		a.Indptr[row] += a.Indptr[row-1]
	}
	return a
}

// visit calls f with each entry that is not padding.
func visit[I Index](p Pattern[I], f func(entry int, at place)) {
	row := 0
	for entry := range p.NSE() {
		var at place
		if len(p.Indptr) > 0 {
			for row < p.Shape[0] && int(p.Indptr[row+1]) <= entry {
				row++
			}
			at = place{row, int(p.Indices[entry])}
		} else {
			for axis := range p.Shape {
				at[axis] = int(p.Indices[entry*len(p.Shape)+axis])
			}
		}
		inside := true
		for axis, size := range p.Shape {
			if at[axis] < 0 {
				at[axis] += size
			}
			inside = inside && at[axis] >= 0 && at[axis] < size
		}
		if inside {
			f(entry, at)
		}
	}
}

func valuesOf[T float, I Index](a Array[T, I]) values {
	all := values{}
	visit(a.Pattern, func(entry int, at place) { all[at] += float64(a.Data[entry]) })
	return all
}

// poisoned returns a result buffer that a kernel must overwrite.
func poisoned[T float](n int) []T { return slices.Repeat([]T{T(math.NaN())}, n) }

func room[T float, I Index](shape []int, nse int, compressed bool) Array[T, I] {
	out := Array[T, I]{Pattern: Pattern[I]{Shape: shape}, Data: poisoned[T](nse), Block: 1}
	out.Indices = slices.Repeat([]I{-1}, nse*len(shape))
	if compressed {
		out.Indices, out.Indptr = out.Indices[:nse], slices.Repeat([]I{-1}, shape[0]+1)
	}
	return out
}

// checkSparse counts a result, then computes it with room to spare, and compares it to want.
func checkSparse[T float, I Index](
	t *testing.T, shape []int, compressed bool, want values, write func(Array[T, I]) (int, error),
) Array[T, I] {
	t.Helper()
	count, err := write(room[T, I](shape, len(want)/2, compressed))
	if count != len(want) || count > 0 && !errors.Is(err, ErrRoom) {
		t.Fatalf("without room: counted %d with %v, want %d", count, err, len(want))
	}
	out := room[T, I](shape, count+3, compressed)
	if count, err = write(out); err != nil || count != len(want) {
		t.Fatalf("wrote %d with %v, want %d", count, err, len(want))
	}
	var got []place
	visit(out.Pattern, func(entry int, at place) {
		if entry != len(got) || float64(out.Data[entry]) != want[at] {
			t.Fatalf("entry %d at %v is %v, want entry %d to be %v", entry, at, out.Data[entry], len(got), want[at])
		}
		got = append(got, at)
	})
	if !slices.Equal(got, slices.SortedFunc(maps.Keys(want), comparePlaces)) || out.check() != nil {
		t.Fatal("the pattern is wrong")
	}
	checkDense(t, out.Data[count:], make([]T, 3), nil)
	return out
}

func checkDense[T float](t *testing.T, got, want []T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
	for i := range want {
		if got[i] != want[i] {
			t.Fatalf("element %d is %v, want %v", i, got[i], want[i])
		}
	}
}

// sink is the Sink of a batch of one, as a function that checkSparse takes.
func sink[T float, I Index](run func(Sink[T, I]) error) func(Array[T, I]) (int, error) {
	return func(out Array[T, I]) (count int, err error) {
		err = run(func(_ int, write func(Array[T, I]) (int, error)) (err error) {
			count, err = write(out)
			return err
		})
		return count, err
	}
}

func wholeNumbers[T float](rng *rand.Rand, n int) []T {
	x := make([]T, n)
	for i := range x {
		x[i] = T(rng.IntN(5) - 2)
	}
	return x
}
