package linalg_test

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"regexp"
	"slices"
	"testing"

	"gophax/gocore"
	"gophax/gocore/linalg"
	"gophax/gocore/linalg/internal/packed"
	"gophax/internal/alloctest"
	"gophax/internal/vec"
)

// A routine is a call that is ready to run, and the results that it overwrites.
type routine[T linalg.Real] struct {
	name      string
	unblocked bool // it has an unblocked kernel
	run       func() error
	results   [][]T
}

// routines returns calls on count n×n matrices in a, with other operands cut from b, which is
// as large. Element e of each takes only element e of the two.
func routines[T linalg.Real](ctx context.Context, a, b []T, count, n int) (all []routine[T]) {
	cut := func(from []T, size int) (to []T) {
		for e := range count {
			to = append(to, from[e*n*n:][:size]...)
		}
		return to
	}
	add := func(name string, unblocked bool, run func(r [][]T) error, sizes ...int) {
		var results [][]T
		for _, size := range sizes {
			results = append(results, make([]T, count*size))
		}
		all = append(all, routine[T]{name, unblocked, func() error { return run(results) }, results})
	}
	var pivots []int32
	for i, x := range cut(b, n) {
		pivots = append(pivots, int32((math.Float64bits(float64(x))>>40+uint64(i%n))%uint64(n)))
	}
	for _, k := range slices.Compact([]int{1, n}) {
		b := cut(b, n*k)
		for _, transpose := range []bool{false, true} {
			s, suffix := linalg.Systems{Count: count, N: n, K: k, Transpose: transpose}, fmt.Sprintf(",many=%v,transpose=%v", k > 1, transpose)
			for structure := linalg.General; structure <= linalg.UpperCholesky; structure++ {
				add(fmt.Sprint("solve", structure, suffix), true, func(r [][]T) error { return linalg.Solve(ctx, r[0], a, b, structure, s) }, n*k)
			}
			add("lu_solve"+suffix, true, func(r [][]T) error { return linalg.SolveLU(ctx, r[0], a, pivots, b, s) }, n*k)
		}
		add(fmt.Sprint("multiply,many=", k > 1), false, func(r [][]T) error {
			return linalg.Matmul(ctx, r[0], a, b, linalg.Products{Count: count, M: n, K: n, N: k})
		}, n*k)
	}
	for read := linalg.Both; read <= linalg.Upper; read++ {
		for _, upper := range []bool{false, true} {
			add(fmt.Sprint("cholesky", read, ",upper=", upper), true, func(r [][]T) error { return linalg.Cholesky(ctx, r[0], a, read, upper, count, n) }, n*n)
		}
	}
	add("inv", true, func(r [][]T) error { return linalg.Inverse(ctx, r[0], a, count, n) }, n*n)
	add("det", true, func(r [][]T) error { return linalg.Det(ctx, r[0], a, count, n) }, 1)
	add("slogdet", true, func(r [][]T) error { return linalg.LogDet(ctx, r[0], r[1], a, count, n) }, 1, 1)
	add("eigh", false, func(r [][]T) error { return linalg.Eigh(ctx, r[0], r[1], a, linalg.Both, count, n) }, n, n*n)
	add("eigvalsh", false, func(r [][]T) error { return linalg.Eigh(ctx, r[0], nil, a, linalg.Lower, count, n) }, n)
	for i, shape := range [][2]int{{n, n}, {n, (n + 1) / 2}, {(n + 1) / 2, n}} {
		m, n, name := shape[0], shape[1], []string{"", ",tall", ",wide"}[i]
		a, k := cut(a, m*n), min(m, n)
		steps := make([]int32, count*k)
		add("lu"+name, true, func(r [][]T) error {
			err := linalg.LU(ctx, r[0], steps, a, count, m, n)
			for i, row := range steps {
				r[1][i] = T(row)
			}
			return err
		}, m*n, k)
		add("qr"+name, false, func(r [][]T) error { return linalg.QR(ctx, r[0], r[1], a, count, m, n, k) }, m*k, k*n)
		add("complete qr"+name, false, func(r [][]T) error { return linalg.QR(ctx, r[0], r[1], a, count, m, n, m) }, m*m, m*n)
		add("svd"+name, false, func(r [][]T) error { return linalg.SVD(ctx, r[0], r[1], r[2], a, false, count, m, n) }, m*k, k, k*n)
		add("full svd"+name, false, func(r [][]T) error { return linalg.SVD(ctx, r[0], r[1], r[2], a, true, count, m, n) }, m*m, k, n*n)
		add("singular values"+name, false, func(r [][]T) error { return linalg.SVD(ctx, nil, r[0], nil, a, false, count, m, n) }, k)
	}
	return all
}

// awkward returns a batch with every kind of matrix on which two kernels might part: ties, zeros
// of both signs, singular ones, those on both sides of needing a scale, and those not finite.
func awkward[T linalg.Real](n int, seed uint64) []T {
	rng, data := rand.New(rand.NewPCG(seed, uint64(n))), positive[T](count, n)
	edge := 90
	if epsilon[T]() < 1e-10 {
		edge = 900
	}
	for e := range count {
		a := data[e*n*n:][:n*n]
		for i, x := range a {
			kind, offDiagonal := (e+int(seed))%count, i/n != i%n
			switch {
			case kind < 2:
				a[i] = T(rng.NormFloat64())
			case kind < 5 || kind < 7 && offDiagonal:
				a[i] = T(math.Copysign(float64(rng.IntN(kind%3+2)), rng.NormFloat64()))
			case kind == 7 && offDiagonal:
				a[i] = x * 0
			case kind == 8 && offDiagonal:
				a[i] = T(math.Ldexp(rng.NormFloat64(), -edge-rng.IntN(edge/2)))
			case kind > 8 && kind < 14:
				a[i] = T(math.Ldexp(float64(x), []int{-edge - 20, -edge - 4, -edge + 9, edge - 14, edge + 24}[kind-9]))
			case kind == 14 && i == n*n/2:
				a[i] = T(math.Inf(1))
			case kind == 15 && i == n*n/3:
				a[i] = T(math.NaN())
			}
		}
	}
	return data
}

func TestFewMatricesGetTheBitsOfMany(t *testing.T) {
	for n := 1; n <= 32; n++ {
		if n < 10 || n == 17 || !testing.Short() && (n%8 < 2 || n == 12 || n == 31) {
			testFew[float32](t, n)
			testFew[float64](t, n)
		}
	}
}

func TestBlockedKernelsGetTheBitsOfPacks(t *testing.T) {
	must(t, gocore.SetThreads(1)) // for which two copies of a batch are enough for packs
	defer gocore.SetThreads(0)
	testFew[float32](t, 33)
	testFew[float64](t, 38)
	if !testing.Short() {
		testFew[float32](t, 56)
		testFew[float32](t, packed.MaxPacked)
	}
}

func testFew[T linalg.Real](t *testing.T, n int) {
	a, b := awkward[T](n, 0), awkward[T](n, uint64(n%3*4))
	copies, calls := 1, routines[T]
	if n > packed.MaxOrder {
		copies, calls = 2, eitherWay[T]
	}
	many := calls(t.Context(), slices.Repeat(a, copies), slices.Repeat(b, copies), copies*count, n)
	for _, r := range many {
		must(t, r.run())
	}
	same := func(x, y T) bool {
		return math.Float64bits(float64(x)) == math.Float64bits(float64(y)) || x != x && y != y
	}
	for first := range count {
		size := min(1+first%4/3, count-first)
		lo, hi := first*n*n, (first+size)*n*n
		for i, r := range calls(t.Context(), a[lo:hi], b[lo:hi], size, n) {
			if n > packed.AlwaysPacked && spectral.MatchString(r.name) {
				continue // a few matrices may take a blocked kernel, which rounds differently
			}
			must(t, r.run())
			for k, got := range r.results {
				if want := many[i].results[k][first*len(got)/size:][:len(got)]; !slices.EqualFunc(got, want, same) {
					t.Fatalf("%s, %T, order %d: %d from element %d alone give\n%v, but in a batch\n%v", r.name, a, n, size, first, got, want)
				}
			}
		}
	}
}

// eitherWay returns those of the routines that may choose between packs and a blocked kernel.
func eitherWay[T linalg.Real](ctx context.Context, a, b []T, count, n int) []routine[T] {
	return slices.DeleteFunc(routines(ctx, a, b, count, n), func(r routine[T]) bool { return !choosers.MatchString(r.name) })
}

var spectral = regexp.MustCompile(`eig|svd|singular`)

var choosers = regexp.MustCompile(`^solve[01],many=false|det$|^cholesky`)

func TestOneMatrixAllocatesNothing(t *testing.T) {
	if !vec.On() {
		t.Skip("only the unblocked kernels allocate nothing")
	}
	for _, n := range []int{1, 4, 32} {
		for _, r := range routines(t.Context(), positive[float64](1, n), random[float64](n*n), 1, n) {
			if got := alloctest.Least(func() { must(t, r.run()) }); r.unblocked && got != 0 {
				t.Errorf("%s, order %d: %d allocations", r.name, n, got)
			}
		}
	}
}

func TestALoneMatrixIsNotReadPastItsEnd(t *testing.T) {
	for n := 1; n <= 32; n++ {
		identity := make([]float32, n*n)
		for i := range n {
			identity[i*n+i] = 1
		}
		l := alloctest.AtEdge(t, make([]float32, n*n))
		err := linalg.Cholesky(context.Background(), l, alloctest.AtEdge(t, identity), linalg.Lower, false, 1, n)
		if err != nil || !slices.Equal(l, identity) {
			t.Errorf("order %d: got %v, with error %v", n, l, err)
		}
	}
}
