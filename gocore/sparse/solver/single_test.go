package solver

import (
	"math"
	"math/cmplx"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"gophax/gocore"
)

func TestASingleSystem(t *testing.T) {
	n, edges := tangle(200, 300)
	for u := range n {
		edges = append(edges, edge{u, 7}) // a dense row and column
	}
	for s := range shuffled + 1 {
		checkSingle[float64](t, n, edges, s, 1, 2, 9)
		checkSingle[complex128](t, n, edges, s, 1, 2, 9)
	}
	if !testing.Short() {
		n, edges = grid(23, 23, 23) // its widest fronts are shared among threads
		checkSingle[float64](t, n, edges, definite, 1)
	}
}

func checkSingle[T Value](t *testing.T, n int, edges []edge, s style, columns ...int) {
	defer gocore.SetThreads(0)
	rng := rand.New(rand.NewPCG(9, 9))
	a := matrices[T](rng, n, edges, 1, s)
	for _, k := range columns {
		b, transposed := draws[T](rng, n*k), k == 2
		_ = gocore.SetThreads(4)
		x, _ := solved(t, a, b, k, transposed)
		checkResidual(t, a, 0, x, b, transposed)
		_ = gocore.SetThreads(1)
		again := a
		again.Lenient = true // which keeps it from finding its factors in the cache
		if y, _ := solved(t, again, b, k, transposed); !slices.Equal(x, y) {
			t.Fatalf("%T: style %d has other bits on one thread", x, s)
		}
	}
}

func TestAHastySolutionTakesAnInfinitePenalty(t *testing.T) {
	a := Matrices[float64, int32]{N: 2, NSE: 4, Count: 1, Data: []float64{math.Inf(1), -1, -1, 2}, Indices: []int32{0, 0, 0, 1, 1, 0, 1, 1}}
	if _, status := solved(t, a, []float64{1, 1}, 1, false); status[0] != NotFinite {
		t.Errorf("the status is %v", status)
	}
	a.Lenient, a.Hasty = true, true
	if x, _ := solved(t, a, []float64{1, 1}, 1, false); !slices.Equal(x, []float64{0, 0.5}) {
		t.Errorf("got %v", x)
	}
}

func TestAHastySolutionOfABandTakesInfinitePenalties(t *testing.T) {
	const n = 2000
	a, b := Matrices[float64, int32]{N: n, Count: 1, Lenient: true, Hasty: true}, make([]float64, n)
	isHeld := func(i int32) bool { return i < 2 || i == n/2 }
	for i := range int32(n) {
		for j := max(i-2, 0); j < min(i+3, n); j++ {
			value := -1.0
			if i == j {
				value = 5
			}
			if !isHeld(j) {
				b[i] += value
			} else if i == j {
				value = math.Inf(1)
			}
			a.Data, a.Indices, a.NSE = append(a.Data, value), append(a.Indices, i, j), a.NSE+1
		}
	}
	for _, transposed := range []bool{false, true} {
		x, _ := solved(t, a, b, 1, transposed)
		for i := range int32(n) {
			if isHeld(i) && x[i] != 0 || !isHeld(i) && !(math.Abs(x[i]-1) < 1e-13) {
				t.Fatalf("unknown %d is %v", i, x[i])
			}
		}
	}
}

func TestAHastySolutionIsThatOfABatch(t *testing.T) {
	eachCase(t, checkHasty[float64], checkHasty[complex128])
}

func checkHasty[T Value](t *testing.T, n int, edges []edge, s style) {
	if n > 500 || s == definite {
		return
	}
	rng := rand.New(rand.NewPCG(5, 5))
	a, b := matrices[T](rng, n, edges, 1, s), draws[T](rng, n)
	for _, transposed := range []bool{false, true} {
		a.Lenient, a.Hasty = true, false
		want, _ := solved(t, a, b, 1, transposed)
		a.Hasty = true
		got, _ := solved(t, a, b, 1, transposed)
		for i := range got {
			if !(cmplx.Abs(toComplex(got[i]-want[i])) <= 1e-8*cmplx.Abs(toComplex(want[i]))) {
				t.Fatalf("unknown %d is %v, want %v", i, got[i], want[i])
			}
		}
	}
}

func TestAHastySolutionOfAWeakOrSingularArrow(t *testing.T) {
	const n = 500
	rng := rand.New(rand.NewPCG(6, 6))
	a := Matrices[float64, int32]{N: n, NSE: 3 * n, Count: 1, Lenient: true, Hasty: true}
	for i := range int32(n) {
		a.Indices, a.Data = append(a.Indices, i, i, 0, i, i, 0), append(a.Data, 1e-3, rng.NormFloat64(), 1)
	}
	b, back := draws[float64](rng, n), make([]float64, n)
	x, _ := solved(t, a, b, 1, false)
	if err := Apply(t.Context(), back, a, x, 1, false); err != nil || !floats.EqualApprox(back, b, 1e-8) {
		t.Errorf("the product is %v, want %v; %v", back[:3], b[:3], err)
	}
	clear(a.Data[3:6])
	if x, status := solved(t, a, b, 1, false); status[0] != Singular || !math.IsNaN(x[0]) {
		t.Errorf("got %v and the status %v", x[0], status)
	}
}

func TestAHastySolutionOfAFullMatrix(t *testing.T) {
	rng := rand.New(rand.NewPCG(7, 7))
	for _, n := range []int{1, 2, 31, 70} {
		// Duplicates, a weak diagonal, and rows of very different sizes.
		a, sizes := Matrices[float64, int32]{N: n, NSE: n * (n + 1), Count: 1, Lenient: true, Hasty: true}, draws[float64](rng, n)
		dense := mat.NewDense(n, n, nil)
		for i := range n {
			sizes[i] = math.Exp2(math.Round(30 * sizes[i]))
			for k := range n + 1 {
				j, value := i, 1e-9
				if k > 0 {
					j, value = rng.IntN(n), rng.NormFloat64()
				}
				a.Indices, a.Data = append(a.Indices, int32(i), int32(j)), append(a.Data, value*sizes[i])
				dense.Set(i, j, dense.At(i, j)+value)
			}
		}
		for _, transposed := range []bool{false, true} {
			var want mat.VecDense
			b, oracle := draws[float64](rng, n), mat.Matrix(dense)
			if transposed {
				oracle = dense.T()
			}
			if err := want.SolveVec(oracle, mat.NewVecDense(n, b)); err != nil {
				t.Fatal(err)
			}
			if !transposed {
				floats.Mul(b, sizes)
			}
			x, _ := solved(t, a, b, 1, transposed)
			if transposed {
				floats.Mul(x, sizes)
			}
			if !floats.EqualApprox(x, want.RawVector().Data, 1e-6) {
				t.Errorf("order %d: got %v, want %v", n, x[0], want.AtVec(0))
			}
		}
		clear(a.Data[:n+1])
		if x, status := solved(t, a, sizes, 1, false); status[0] != Singular || !math.IsNaN(x[0]) {
			t.Errorf("order %d with a row of zeros: got %v and the status %v", n, x[0], status)
		}
	}
}
