package linalg_test

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"gophax/gocore/linalg"
)

// TestFactors rebuilds matrices from their factors. The orders take every remainder of every
// block of columns; the Python tests take them all.
func TestFactors(t *testing.T) {
	shapes := [][2]int{{1, 5}, {5, 1}, {7, 3}, {3, 7}, {32, 9}, {6, 32}, {34, 3}, {3, 34}, {0, 2}, {2, 0}}
	for _, n := range []int{0, 1, 2, 3, 4, 5, 6, 7, 10, 16, 32, 33} {
		shapes = append(shapes, [2]int{n, n})
	}
	for _, shape := range shapes {
		testFactors[float32](t, shape[0], shape[1])
		testFactors[float64](t, shape[0], shape[1])
		if n := shape[0]; n == shape[1] {
			testCholesky[float32](t, n)
			testCholesky[float64](t, n)
			testCholesky[complex64](t, n)
			testCholesky[complex128](t, n)
		}
	}
}

func testFactors[T linalg.Real](t *testing.T, m, n int) {
	a := random[T](count * m * n)
	for i := range m * n {
		a[i] = T(i%n + 1) // of rank 1
	}
	testMultiply(t, a, m, n)
	testLU(t, a, m, n)
	testQR(t, a, m, n)
	testSVD(t, a, m, n)
	testPolar(t, a, m, n)
	testLeastSquares(t, a, m, n)
	if m == n {
		testDeterminants(t, a, n)
		testEigh(t, a, n)
	}
}

func orthonormal[T linalg.Real](t *testing.T, q matrix) {
	t.Helper()
	near[T](t, "Qᵀ Q", q.adjoint().times(q), identity(q.cols, q.cols), 1)
}

func testMultiply[T linalg.Real](t *testing.T, a []T, m, n int) {
	const k = 5
	b, c := random[T](n*k), guarded[T](t, count*m*k)
	must(t, linalg.Multiply(t.Context(), c, a, b, count, m, n, k))
	for _, e := range checked {
		a, b := element(a, e, m, n), element(b, 0, n, k)
		near[T](t, "A B", element(c, e, m, k), a.times(b), a.norm()*b.norm())
	}
}

func testLU[T linalg.Real](t *testing.T, a []T, m, n int) {
	k := min(m, n)
	lu, pivots := guarded[T](t, len(a)), make([]int32, count*k)
	must(t, linalg.LU(t.Context(), lu, pivots, a, count, m, n))
	for _, e := range checked {
		want, f := element(a, e, m, n), element(lu, e, m, n)
		for i, row := range pivots[e*k:][:k] {
			for j := range n {
				want.data[i*n+j], want.data[int(row)*n+j] = want.at(int(row), j), want.at(i, j)
			}
		}
		near[T](t, "L U", build(m, k, f.at).lower(true).times(build(k, n, f.at).upper(false)), want, want.norm())
	}
	if m != n {
		return
	}
	b, x, last := random[T](count*n), guarded[T](t, count*n), count-1
	for _, transpose := range []bool{false, true} {
		must(t, linalg.SolveLU(t.Context(), x, lu, pivots, b, linalg.Systems{Count: count, N: n, K: 1, Transpose: transpose}))
		a, x := element(a, last, n, n), element(x, last, n, 1)
		if transpose {
			a = a.transpose()
		}
		near[T](t, "A x", a.times(x), element(b, last, n, 1), a.norm()*x.norm())
	}
}

func testDeterminants[T linalg.Real](t *testing.T, a []T, n int) {
	det, sign, log, c := guarded[T](t, count), guarded[T](t, count), guarded[T](t, count), guarded[T](t, len(a))
	must(t, linalg.Det(t.Context(), det, a, count, n))
	must(t, linalg.LogDet(t.Context(), sign, log, a, count, n))
	must(t, linalg.Cofactors(t.Context(), c, a, count, n))
	for _, e := range checked[1:] {
		a, c, want := element(a, e, n, n), element(c, e, n, n), 1.0
		if n > 0 {
			dense := mat.NewDense(n, n, nil)
			dense.Apply(func(i, j int, _ float64) float64 { return real(a.at(i, j)) }, dense)
			want = mat.Det(dense)
		}
		for _, got := range []float64{float64(det[e]), float64(sign[e]) * math.Exp(float64(log[e]))} {
			if !(math.Abs(got/want-1) < 1e4*epsilon[T]()) {
				t.Fatalf("order %d: the determinant is %g, want %g", n, got, want)
			}
		}
		scalar := diagonal(n, n, func(int) complex128 { return complex(want, 0) })
		near[T](t, "A adj(A)", a.times(c.transpose()), scalar, a.norm()*c.norm())
	}
}

func testCholesky[T linalg.Scalar](t *testing.T, n int) {
	a, l := positive[T](count, n), guarded[T](t, count*n*n)
	for read, upper := range []bool{false, true, false} {
		must(t, linalg.Cholesky(t.Context(), l, a, linalg.Triangle(read), upper, count, n))
		a, l := element(a, count-1, n, n), element(l, count-1, n, n)
		if upper {
			l = l.adjoint()
		}
		near[T](t, "L Lᴴ", l.lower(false).times(l.adjoint()), a, a.norm())
	}
}

func testQR[T linalg.Real](t *testing.T, a []T, m, n int) {
	for _, k := range slices.Compact([]int{min(m, n), m}) {
		q, r := guarded[T](t, count*m*k), guarded[T](t, count*k*n)
		must(t, linalg.QR(t.Context(), q, r, a, count, m, n, k))
		for _, e := range checked {
			a, q, r := element(a, e, m, n), element(q, e, m, k), element(r, e, k, n)
			near[T](t, "Q R", q.times(r), a, a.norm())
			near[T](t, "R", r, r.upper(false), 0)
			orthonormal[T](t, q)
		}
	}
}

func testEigh[T linalg.Real](t *testing.T, a []T, n int) {
	w, alone, v := guarded[T](t, count*n), guarded[T](t, count*n), guarded[T](t, len(a))
	must(t, linalg.Eigh(t.Context(), w, v, a, linalg.Lower, count, n))
	must(t, linalg.Eigh(t.Context(), alone, nil, a, linalg.Lower, count, n))
	for _, e := range checked {
		a, v, values := element(a, e, n, n), element(v, e, n, n), element(w, e, n, 1)
		a = build(n, n, func(i, j int) complex128 { return a.at(max(i, j), min(i, j)) })
		near[T](t, "A V", a.times(v), v.times(diagonal(n, n, func(i int) complex128 { return values.data[i] })), a.norm())
		near[T](t, "w alone", element(alone, e, n, 1), values, a.norm())
		orthonormal[T](t, v)
		if !slices.IsSorted(w[e*n:][:n]) {
			t.Fatalf("the eigenvalues %v do not ascend", w[e*n:][:n])
		}
	}
}

func testSVD[T linalg.Real](t *testing.T, a []T, m, n int) {
	k := min(m, n)
	for _, shape := range slices.Compact([][2]int{{k, k}, {m, n}}) {
		i, j := shape[0], shape[1]
		u, s, vt := guarded[T](t, count*m*i), guarded[T](t, count*k), guarded[T](t, count*j*n)
		must(t, linalg.SVD(t.Context(), u, s, vt, a, max(i, j) > k, count, m, n))
		for _, e := range checked {
			a, u, vt := element(a, e, m, n), element(u, e, m, i), element(vt, e, j, n)
			sigma := diagonal(i, j, func(i int) complex128 { return widen(s[e*k+i]) })
			near[T](t, "U Σ Vᵀ", u.times(sigma).times(vt), a, a.norm())
			orthonormal[T](t, u)
			orthonormal[T](t, vt.adjoint())
		}
	}
}

func testPolar[T linalg.Real](t *testing.T, a []T, m, n int) {
	left, order := m < n, min(m, n)
	u, p := guarded[T](t, len(a)), guarded[T](t, count*order*order)
	must(t, linalg.Polar(t.Context(), u, p, a, left, count, m, n))
	for _, e := range checked {
		a, u, p := element(a, e, m, n), element(u, e, m, n), element(p, e, order, order)
		if left {
			a, u = a.adjoint(), u.adjoint()
		}
		near[T](t, "U P", u.times(p), a, a.norm())
		near[T](t, "P", p, p.adjoint(), 0)
		orthonormal[T](t, u)
	}
}

func testLeastSquares[T linalg.Real](t *testing.T, a []T, m, n int) {
	const k = 2
	b := random[T](count * m * k)
	fit := linalg.Fit[T]{
		X: guarded[T](t, count*n*k), Residuals: guarded[T](t, count*k),
		Rank: make([]int32, count), S: guarded[T](t, count*min(m, n)),
	}
	must(t, linalg.LeastSquares(t.Context(), fit, a, b, []T{1e-5}, count, m, n, k))
	if got, want := [2]int{int(fit.Rank[0]), int(fit.Rank[1])}, [2]int{min(m, n, 1), min(m, n)}; got != want {
		t.Fatalf("%d×%d: the ranks are %v, want %v", m, n, got, want)
	}
	for _, e := range checked {
		a, b, x := element(a, e, m, n), element(b, e, m, k), element(fit.X, e, n, k)
		ax, size := a.times(x), a.norm()*x.norm()+b.norm()
		near[T](t, "Aᵀ A X", a.adjoint().times(ax), a.adjoint().times(b), a.norm()*size)
		r := build(m, k, func(i, j int) complex128 { return b.at(i, j) - ax.at(i, j) })
		squares := r.adjoint().times(r)
		near[T](t, "residuals", element(fit.Residuals, e, 1, k), build(1, k, func(_, j int) complex128 { return squares.at(j, j) }), size*size)
	}
}
