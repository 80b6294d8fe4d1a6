package linalg_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"math"
	"math/cmplx"
	"slices"
	"testing"

	"gophax/gocore"
	"gophax/gocore/linalg"
	"gophax/internal/alloctest"
)

// The Gram matrix AᵀA needs no copy of A.
func ExampleMatmul() {
	a := []float64{
		1, 2,
		3, 4,
		0, 1,
	}
	gram := make([]float64, 2*2)
	p := linalg.Products{Count: 1, M: 2, K: 3, N: 2, TransposeA: true}
	if err := linalg.Matmul(context.Background(), gram, a, a, p); err != nil {
		log.Fatal(err)
	}
	fmt.Println(gram)
	// Output: [10 14 14 21]
}

// The exponential of a skew matrix is a rotation.
func ExampleExp() {
	a, x := []float64{0, -1, 1, 0}, make([]float64, 2*2)
	if err := linalg.Exp(context.Background(), x, a, math.Inf(1), 1, 2); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.4f\n", x)
	// Output: [0.5403 -0.8415 0.8415 0.5403]
}

// At a diagonal matrix, the derivative holds the divided differences of exp.
func ExampleExpFrechet() {
	a, e, x := []float64{0, 0, 0, 1}, []float64{1, 1, 1, 1}, make([]float64, 2*2)
	if err := linalg.ExpFrechet(context.Background(), x, a, e, math.Inf(1), 1, 2); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.4f\n", x)
	// Output: [1.0000 1.7183 1.7183 2.7183]
}

func TestMatmul(t *testing.T) {
	shapes := [][3]int{{32, 32, 32}, {33, 2, 5}, {2, 5, 63}, {65, 2, 5}, {3, 96, 95}, {96, 70, 1}, {2, 3, 97}, {2, 0, 3}, {0, 2, 3}}
	for i, n := range []int{1, 2, 3, 4, 5, 7, 8, 9, 12, 16, 17, 25, 32} {
		shapes = append(shapes, [3]int{1, 1, n}, [3]int{i + 1, 1 + i%5, n}, [3]int{n, 13 - i, 1 + i%3})
	}
	for _, shape := range shapes {
		for form := range 4 {
			p := linalg.Products{M: shape[0], K: shape[1], N: shape[2], TransposeA: form&1 > 0, TransposeB: form&2 > 0}
			p.Count = count + 100/(1+p.M*p.N/8)
			testMatmul[float32](t, p)
			testMatmul[float64](t, p)
			testMatmul[complex64](t, p)
			testMatmul[complex128](t, p)
		}
	}
}

func testMatmul[T linalg.Scalar](t *testing.T, p linalg.Products) {
	factor := func(data []T, e, rows, cols int, transposed bool) ([]T, matrix) {
		if len(data) > rows*cols {
			data = data[e*rows*cols:][:rows*cols]
		}
		if transposed {
			return data, element(data, 0, cols, rows).transpose()
		}
		return data, element(data, 0, rows, cols)
	}
	for _, counts := range [][2]int{{p.Count, p.Count}, {1, p.Count}, {p.Count, 1}} {
		a, b, c := random[T](counts[0]*p.M*p.K), random[T](counts[1]*p.K*p.N + 1)[1:], guarded[T](t, p.Count*p.M*p.N)
		must(t, linalg.Matmul(t.Context(), c, a, b, p))
		for _, e := range []int{0, p.Count - 9, p.Count - 2, p.Count - 1} {
			one, alone := p, guarded[T](t, p.M*p.N)
			one.Count = 1
			a, left := factor(a, e, p.M, p.K, p.TransposeA)
			b, right := factor(b, e, p.K, p.N, p.TransposeB)
			near[T](t, fmt.Sprint(p), element(c, e, p.M, p.N), left.times(right), left.norm()*right.norm())
			must(t, linalg.Matmul(t.Context(), alone, a, b, one))
			if !slices.Equal(alone, c[e*len(alone):][:len(alone)]) {
				t.Fatalf("%T %+v: product %d has other bits alone", a, p, e)
			}
		}
	}
}

func TestMatmulStaysInsideItsSlices(t *testing.T) {
	for n := 1; n <= 9; n++ {
		for form := range 12 {
			p := linalg.Products{Count: 6 + n%2*4, M: 1 + form%3, K: 1 + form/3*n%5, N: n, TransposeA: form&1 > 0, TransposeB: form&2 > 0}
			testEdge[float32](t, p)
			testEdge[float64](t, p)
		}
	}
}

func testEdge[T linalg.Real](t *testing.T, p linalg.Products) {
	ones := func(n int) []T { return alloctest.AtEdge(t, slices.Repeat([]T{1}, n)) }
	for _, count := range []int{1, p.Count} {
		c := ones(p.Count * p.M * p.N)
		must(t, linalg.Matmul(t.Context(), c, ones(p.Count*p.M*p.K), ones(count*p.K*p.N), p))
		if slices.Min(c) != T(p.K) || slices.Max(c) != T(p.K) {
			t.Fatalf("%+v: got %v", p, c)
		}
	}
}

func TestMatmulOfManyChunksKeepsEachNaNToItself(t *testing.T) {
	const count, n = 30_000, 3
	a, c := slices.Repeat([]float32{1}, count*n*n), guarded[float32](t, count*n*n)
	for e := 1; e < count; e += 3 {
		a[e*n*n] = float32(math.NaN())
	}
	must(t, linalg.Matmul(t.Context(), c, a, a, linalg.Products{Count: count, M: n, K: n, N: n}))
	for i, x := range c {
		if nans := i/(n*n)%3 == 1 && (i%n == 0 || i%(n*n) < n); nans != (x != x) || !nans && x != n {
			t.Fatalf("entry %d is %v", i, x)
		}
	}
	err := linalg.Matmul(t.Context(), c, a[1:], a, linalg.Products{Count: count, M: n, K: n, N: n})
	if !errors.Is(err, gocore.ErrInvalid) {
		t.Errorf("a short argument gave %v", err)
	}
}

func TestExp(t *testing.T) {
	for _, n := range []int{0, 1, 2, 3, 4, 7, 16, 33} {
		testExp[float32](t, n)
		testExp[float64](t, n)
		testExp[complex64](t, n)
		testExp[complex128](t, n)
	}
}

// testExp takes A = Q diag(w) Q for a reflection Q, and w of many sizes.
func testExp[T linalg.Scalar](t *testing.T, n int) {
	count, eye := min(count, 1+100/max(n, 1)), identity(n, n)
	q := build(n, n, func(i, j int) complex128 { return eye.at(i, j) - complex(2/float64(n), 0) })
	turned := func(a matrix) matrix { return q.times(a).times(q) }
	size := func(e int) float64 { return math.Ldexp(1, 2-e*e%11) }
	values, e := random[T](count*n), random[T](n*n)
	w := func(e, i int) complex128 { return widen(values[e*n+i]) * complex(size(e), 0) }
	var a []T
	for k := range count {
		for _, z := range turned(diagonal(n, n, func(i int) complex128 { return w(k, i) })).data {
			a = append(a, narrow[T](z))
		}
	}
	x, dx, alone := guarded[T](t, len(a)), guarded[T](t, len(a)), guarded[T](t, n*n)
	must(t, linalg.Exp(t.Context(), x, a, 1e6, count, n))
	must(t, linalg.ExpFrechet(t.Context(), dx, a, e, 1e6, count, n))
	inBasis := turned(element(e, 0, n, n))
	for k := range count {
		want := turned(diagonal(n, n, func(i int) complex128 { return cmplx.Exp(w(k, i)) }))
		near[T](t, "exp A", element(x, k, n, n), want, want.norm()*max(size(k)/2, 0.5))
		slope := turned(build(n, n, func(i, j int) complex128 {
			mean, half := (w(k, i)+w(k, j))/2, (w(k, i)-w(k, j))/2
			if half == 0 {
				return cmplx.Exp(mean) * inBasis.at(i, j)
			}
			return cmplx.Exp(mean) * cmplx.Sinh(half) / half * inBasis.at(i, j)
		}))
		near[T](t, "its derivative", element(dx, k, n, n), slope, slope.norm()*max(size(k), 1))
		must(t, linalg.Exp(t.Context(), alone, a[k*n*n:][:n*n], 1e6, 1, n))
		if !slices.Equal(alone, x[k*n*n:][:n*n]) {
			t.Fatalf("%T, order %d: matrix %d has other bits alone", a, n, k)
		}
	}
}

func TestExpOfStiffAndBadMatrices(t *testing.T) {
	inf, nan := float32(math.Inf(1)), float32(math.NaN())
	a := []float32{
		1, 1e8, 0, -1, // scaled by 2⁻²⁸, beside which 1 + 2⁻²⁸ would be 1
		-1e7, 0, 0, -0.5,
		-60, 0, 0, -30,
		0, 0, 0, 0,
		inf, 0, 0, 1,
		0, nan, 0, 1,
		0, 1e9, 0, 0, // at the limit
	}
	want := []float64{
		math.E, 1e8 * math.Sinh(1), 0, 1 / math.E,
		0, 0, 0, math.Exp(-0.5),
		math.Exp(-60), 0, 0, math.Exp(-30),
		1, 0, 0, 1,
	}
	x := guarded[float32](t, len(a))
	must(t, linalg.Exp(t.Context(), x, a, 1e9, len(a)/4, 2))
	for i, got := range x {
		if i >= len(want) && got == got || i < len(want) && !(math.Abs(float64(got)-want[i]) <= 1e-5*want[i]) {
			t.Errorf("entry %d of matrix %d is %v", i%4, i/4, got)
		}
	}
}
