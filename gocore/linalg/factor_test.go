package linalg_test

import (
	"cmp"
	"math"
	"math/cmplx"
	"slices"
	"testing"

	"gophax/gocore/linalg"
)

// A family tests the routines for one type of entry, T, whose real type is R.
type family[T linalg.Scalar, R linalg.Real] struct{}

// TestFactors rebuilds matrices from their factors. The orders take every remainder of every
// block of columns; the Python tests take them all.
func TestFactors(t *testing.T) {
	shapes := [][2]int{{1, 5}, {5, 1}, {7, 3}, {3, 7}, {32, 9}, {6, 32}, {34, 3}, {3, 34}, {35, 33}, {0, 2}, {2, 0}}
	shapes = append(shapes, [][2]int{{129, 1}, {1, 129}, {170, 3}, {131, 6}, {6, 131}, {130, 19}, {19, 130}, {130, 37}}...)
	for _, n := range []int{0, 1, 2, 3, 4, 5, 6, 7, 10, 16, 32, 33} {
		shapes = append(shapes, [2]int{n, n})
	}
	blocked := []int{34, 35, 48, 71, 128}
	if testing.Short() {
		shapes, blocked = [][2]int{{7, 3}, {3, 34}, {131, 6}, {6, 131}, {2, 2}, {3, 3}, {6, 6}, {10, 10}, {35, 33}}, []int{35}
	}
	for _, n := range blocked {
		family[float64, float64]{}.testLU(t, random[float64](count*n*n), n, n)
		family[float32, float32]{}.testLU(t, random[float32](count*n*n), n, n)
		testCholesky[float32](t, n)
		testCholesky[float64](t, n)
	}
	// These sides are beyond a pack, so the blocked kernels take them.
	family[float32, float32]{}.testEigh(t, random[float32](count*65*65), 65)
	family[float64, float64]{}.testSVD(t, random[float64](count*65*67), 65, 67)
	for _, shape := range shapes {
		testMultiply(t, random[float32](count*shape[0]*shape[1]), shape[0], shape[1])
		testMultiply(t, random[float64](count*shape[0]*shape[1]), shape[0], shape[1])
		family[float32, float32]{}.test(t, shape[0], shape[1])
		family[float64, float64]{}.test(t, shape[0], shape[1])
		family[complex64, float32]{}.test(t, shape[0], shape[1])
		family[complex128, float64]{}.test(t, shape[0], shape[1])
		if n := shape[0]; n == shape[1] {
			testCholesky[float32](t, n)
			testCholesky[float64](t, n)
			testCond[float32](t, n)
			testCond[float64](t, n)
			testCholesky[complex64](t, n)
			testCholesky[complex128](t, n)
		}
	}
}

func (f family[T, R]) test(t *testing.T, m, n int) {
	a := random[T](count * m * n)
	for i := range m * n {
		a[i] = narrow[T](complex(float64(i%n+1), 2)) // of rank 1
	}
	f.testLU(t, a, m, n)
	f.testQR(t, a, m, n)
	f.testRawQR(t, a, m, n)
	f.testSVD(t, a, m, n)
	f.testPolar(t, a, m, n)
	f.testLeastSquares(t, a, m, n)
	if m == n {
		f.testDeterminants(t, a, n)
		f.testEigh(t, a, n)
	}
}

func orthonormal[T linalg.Scalar](t *testing.T, q matrix) {
	t.Helper()
	near[T](t, "Qᴴ Q", q.adjoint().times(q), identity(q.cols, q.cols), max(float64(q.rows)/float64(q.cols+8), 1))
}

func testMultiply[T linalg.Real](t *testing.T, a []T, m, n int) {
	const k = 5
	b, c := random[T](n*k), guarded[T](t, count*m*k)
	must(t, linalg.Matmul(t.Context(), c, a, b, linalg.Products{Count: count, M: m, K: n, N: k}))
	for _, e := range checked {
		a, b := element(a, e, m, n), element(b, 0, n, k)
		near[T](t, "A B", element(c, e, m, k), a.times(b), a.norm()*b.norm())
	}
}

func (f family[T, R]) testLU(t *testing.T, a []T, m, n int) {
	k := min(m, n)
	lu, pivots := guarded[T](t, len(a)), make([]int32, count*k)
	must(t, linalg.LU(t.Context(), lu, pivots, a, count, m, n))
	for _, e := range checked {
		want, both := element(a, e, m, n), element(lu, e, m, n)
		for i, row := range pivots[e*k:][:k] {
			for j := range n {
				want.data[i*n+j], want.data[int(row)*n+j] = want.at(int(row), j), want.at(i, j)
			}
		}
		near[T](t, "L U", build(m, k, both.at).lower(true).times(build(k, n, both.at).upper(false)), want, want.norm())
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

func (f family[T, R]) testDeterminants(t *testing.T, a []T, n int) {
	det, sign, log, c := guarded[T](t, count), guarded[T](t, count), guarded[R](t, count), guarded[T](t, len(a))
	must(t, linalg.Det(t.Context(), det, a, count, n))
	must(t, linalg.LogDet(t.Context(), sign, log, a, count, n))
	must(t, linalg.Cofactors(t.Context(), c, a, count, n))
	for _, e := range checked[1:] {
		a, c, want := element(a, e, n, n), element(c, e, n, n), element(a, e, n, n).eliminate()
		for _, got := range []complex128{widen(det[e]), widen(sign[e]) * complex(math.Exp(float64(log[e])), 0)} {
			if !(cmplx.Abs(got/want-1) < 1e4*epsilon[T]()) {
				t.Fatalf("order %d: the determinant is %g, want %g", n, got, want)
			}
		}
		scalar := diagonal(n, n, func(int) complex128 { return want })
		near[T](t, "A adj(A)", a.times(c.transpose()), scalar, a.norm()*c.norm())
	}
}

// eliminate overwrites a square matrix, and returns its determinant.
func (a matrix) eliminate() complex128 {
	det, n := complex(1, 0), a.rows
	for k := range n {
		for i := k + 1; i < n; i++ {
			top, row := a.data[k*n:][:n], a.data[i*n:][:n]
			if cmplx.Abs(row[k]) > cmplx.Abs(top[k]) {
				for j := range n {
					top[j], row[j] = row[j], -top[j]
				}
			}
			for j := n - 1; j >= k; j-- {
				row[j] -= row[k] / top[k] * top[j]
			}
		}
		det *= a.at(k, k)
	}
	return det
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

func (f family[T, R]) testQR(t *testing.T, a []T, m, n int) {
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

// testRawQR takes R to A by the reflectors, and A back to R by their adjoints.
func (f family[T, R]) testRawQR(t *testing.T, a []T, m, n int) {
	h, tau := guarded[T](t, len(a)), guarded[T](t, count*min(m, n))
	r, back := guarded[T](t, len(a)), guarded[T](t, len(a))
	must(t, linalg.RawQR(t.Context(), h, tau, a, count, m, n))
	shape := linalg.Reflections{Count: count, M: m, N: n, K: min(m, n), Columns: n, Adjoint: true}
	must(t, linalg.Reflect(t.Context(), r, h, tau, a, shape))
	shape.Adjoint = false
	must(t, linalg.Reflect(t.Context(), back, h, tau, r, shape))
	for _, e := range checked {
		a := element(a, e, m, n)
		near[T](t, "Qᴴ A", element(r, e, m, n), element(h, e, m, n).upper(false), a.norm())
		near[T](t, "Q Qᴴ A", element(back, e, m, n), a, a.norm())
	}
}

func (f family[T, R]) testEigh(t *testing.T, a []T, n int) {
	w, alone, v := guarded[R](t, count*n), guarded[R](t, count*n), guarded[T](t, len(a))
	must(t, linalg.Eigh(t.Context(), w, v, a, linalg.Lower, count, n))
	must(t, linalg.Eigh(t.Context(), alone, nil, a, linalg.Lower, count, n))
	for _, e := range checked {
		a, v, values := element(a, e, n, n), element(v, e, n, n), element(w, e, n, 1)
		a = build(n, n, func(i, j int) complex128 {
			z := a.at(max(i, j), min(i, j))
			return complex(real(z), imag(z)*float64(cmp.Compare(i, j)))
		})
		near[T](t, "A V", a.times(v), v.times(diagonal(n, n, func(i int) complex128 { return values.data[i] })), a.norm())
		near[T](t, "w alone", element(alone, e, n, 1), values, a.norm())
		orthonormal[T](t, v)
		if !slices.IsSorted(w[e*n:][:n]) {
			t.Fatalf("the eigenvalues %v do not ascend", w[e*n:][:n])
		}
	}
}

func (f family[T, R]) testSVD(t *testing.T, a []T, m, n int) {
	k := min(m, n)
	for _, shape := range slices.Compact([][2]int{{k, k}, {m, n}}) {
		i, j := shape[0], shape[1]
		u, s, vt := guarded[T](t, count*m*i), guarded[R](t, count*k), guarded[T](t, count*j*n)
		must(t, linalg.SVD(t.Context(), u, s, vt, a, max(i, j) > k, count, m, n))
		for _, e := range checked {
			a, u, vt := element(a, e, m, n), element(u, e, m, i), element(vt, e, j, n)
			sigma := diagonal(i, j, func(i int) complex128 { return widen(s[e*k+i]) })
			near[T](t, "U Σ Vᴴ", u.times(sigma).times(vt), a, a.norm())
			orthonormal[T](t, u)
			orthonormal[T](t, vt.adjoint())
		}
	}
}

// testCond compares with the SVD. The first matrix is zero, and the second a multiple of the identity.
func testCond[T linalg.Real](t *testing.T, n int) {
	a, s, cond := random[T](count*n*n), make([]T, count*n), guarded[T](t, count)
	clear(a[:2*n*n])
	for i := range n {
		a[n*n+i*(n+1)] = 3
	}
	must(t, linalg.Cond(t.Context(), cond, a, count, n))
	must(t, linalg.SVD[T](t.Context(), nil, s, nil, a, false, count, n, n))
	if !math.IsInf(float64(cond[0]), 1) {
		t.Errorf("a zero matrix of order %d has a condition number of %v", n, cond[0])
	}
	for e := 1; e < count && n > 0; e++ {
		near[T](t, "1/cond", diagonal(1, 1, func(int) complex128 { return widen(1 / cond[e]) }),
			diagonal(1, 1, func(int) complex128 { return widen(s[e*n+n-1] / s[e*n]) }), 1)
	}
}

func (f family[T, R]) testPolar(t *testing.T, a []T, m, n int) {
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

func (f family[T, R]) testLeastSquares(t *testing.T, a []T, m, n int) {
	const k = 2
	b := random[T](count * m * k)
	fit := linalg.Fit[T, R]{
		X: guarded[T](t, count*n*k), Residuals: guarded[R](t, count*k),
		Rank: make([]int32, count), S: guarded[R](t, count*min(m, n)),
	}
	must(t, linalg.LeastSquares(t.Context(), fit, a, b, []R{1e-5}, count, m, n, k))
	if got, want := [2]int{int(fit.Rank[0]), int(fit.Rank[1])}, [2]int{min(m, n, 1), min(m, n)}; got != want {
		t.Fatalf("%d×%d: the ranks are %v, want %v", m, n, got, want)
	}
	for _, e := range checked {
		a, b, x := element(a, e, m, n), element(b, e, m, k), element(fit.X, e, n, k)
		ax, size := a.times(x), a.norm()*x.norm()+b.norm()
		near[T](t, "Aᴴ A X", a.adjoint().times(ax), a.adjoint().times(b), a.norm()*size)
		r := build(m, k, func(i, j int) complex128 { return b.at(i, j) - ax.at(i, j) })
		squares := r.adjoint().times(r)
		near[T](t, "residuals", element(fit.Residuals, e, 1, k), build(1, k, func(_, j int) complex128 { return squares.at(j, j) }), size*size)
	}
}
