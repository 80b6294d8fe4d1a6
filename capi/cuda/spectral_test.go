//go:build cuda

package cuda

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"gophax/capi/internal/table"
	"gophax/internal/vec"
)

const varied = 14

// variedMatrices returns awkward ones, and then ones of low rank, with tied values, and graded.
func variedMatrices(dtype table.DType, m, n int) array {
	a := filled(dtype, func(int) float64 { return float64(float32(noise(0) / float64(m+n))) }, varied, m, n)
	for k, entry := range []func(i, j int, x float64) float64{
		func(i, j int, _ float64) float64 { return float64((i + 1) * (j + 1)) },
		func(i, j int, _ float64) float64 { return float64(vec.OneIf(i == j)) },
		func(i, j int, _ float64) float64 { return float64(vec.OneIf(i != j)) },
		func(i, j int, x float64) float64 { return x * float64(i%2) },
		func(i, j int, x float64) float64 { return math.Ldexp(x, -3*(i+j)/2) },
		func(i, j int, _ float64) float64 { return float64(vec.OneIf(i == j+1)) },
	} {
		for at := range m * n {
			x := &a.values[(6+k)*m*n+at]
			*x = entry(at/n, at%n, *x)
		}
	}
	return awkward(a)
}

// matrixAt returns matrix k of a stack, divided by a scale.
func matrixAt(values []float64, k, m, n int, scale float64) *mat.Dense {
	own := slices.Clone(values[k*m*n:][:m*n])
	for i := range own {
		own[i] /= scale
	}
	return mat.NewDense(m, n, own)
}

// eachFinite calls check with each matrix that is finite, at size 1, and a test of nearness. The
// results of any other must be NaN.
func eachFinite(t *testing.T, a array, results [][]float64, check func(k int, a *mat.Dense, scale float64, near func(string, mat.Matrix, mat.Matrix))) {
	t.Helper()
	m, n, epsilon := a.shape[1], a.shape[2], map[table.DType]float64{table.F32: 0x1p-23, table.F64: 0x1p-52}[a.dtype]
	for k := range a.shape[0] {
		own := a.values[k*m*n:][:m*n]
		if slices.ContainsFunc(own, func(x float64) bool { return x-x != 0 }) {
			for _, r := range results {
				if size := len(r) / a.shape[0]; slices.ContainsFunc(r[k*size:][:size], func(x float64) bool { return x == x }) {
					t.Errorf("%d×%d matrix %d is not finite, but a result is not NaN", m, n, k)
				}
			}
			continue
		}
		scale := max(greatestFinite(own), float64(vec.OneIf(greatestFinite(own) == 0)))
		check(k, matrixAt(a.values, k, m, n, scale), scale, func(what string, got, want mat.Matrix) {
			var gap mat.Dense
			gap.Sub(got, want)
			if err := mat.Norm(&gap, 2) / max(mat.Norm(want, 2), 1) / epsilon; !(err < float64(20+2*(m+n))) {
				t.Errorf("%d×%d matrix %d: %s is off by %.3g epsilons", m, n, k, what, err)
			}
		})
	}
}

func product(factors ...mat.Matrix) *mat.Dense {
	var p mat.Dense
	p.Product(factors...)
	return &p
}

func diagonal(values *mat.Dense) mat.Matrix {
	return mat.NewDiagDense(len(values.RawRowView(0)), values.RawRowView(0))
}

func identity(n int) mat.Matrix { return mat.NewDiagDense(n, slices.Repeat([]float64{1}, n)) }

func TestEigh(t *testing.T) {
	eachPrecision(t, func(t *testing.T, dtype table.DType) {
		for i, n := range []int{1, 2, 3, 3, 3, 4, 7, 10, 16, 32} {
			a, w, triangle := variedMatrices(dtype, n, n), result(dtype, varied, n), int64(i%3)
			call{"eigh", []array{a, w, result(dtype, varied, n, 0)}, 2, []int64{triangle}}.agrees(t, 50, n, 1)
			got := call{"eigh", []array{a, w, result(dtype, varied, n, n)}, 2, []int64{triangle}}.onDevice(t)
			eachFinite(t, a, got, func(k int, a *mat.Dense, scale float64, near func(string, mat.Matrix, mat.Matrix)) {
				var symmetric mat.Dense
				symmetric.Apply(func(i, j int, _ float64) float64 {
					lower, upper := a.At(max(i, j), min(i, j)), a.At(min(i, j), max(i, j))
					return []float64{(lower + upper) / 2, lower, upper}[triangle]
				}, a)
				v := matrixAt(got[1], k, n, n, 1)
				near("VᵀV", product(v.T(), v), identity(n))
				near("V W Vᵀ", product(v, diagonal(matrixAt(got[0], k, 1, n, scale)), v.T()), &symmetric)
			})
		}
	})
}

var rectangles = [][2]int{{1, 1}, {1, 4}, {2, 1}, {2, 2}, {3, 3}, {4, 3}, {2, 6}, {9, 5}, {10, 10}, {13, 16}}

func TestSVD(t *testing.T) {
	eachPrecision(t, func(t *testing.T, dtype table.DType) {
		for i, size := range append(rectangles, [2]int{32, 32}, [2]int{3, 32}) {
			m, n := size[0], size[1]
			a, r := variedMatrices(dtype, m, n), min(m, n)
			with := func(uColumns, vRows int) call {
				return call{"svd", []array{a, result(dtype, varied, m, uColumns), result(dtype, varied, r), result(dtype, varied, vRows, n)}, 3, nil}
			}
			with(0, 0).agrees(t, 50, 1, r, 1)
			uColumns, vRows := []int{r, m}[i%2], []int{r, n}[i%2]
			got := with(uColumns, vRows).onDevice(t)
			eachFinite(t, a, got, func(k int, a *mat.Dense, scale float64, near func(string, mat.Matrix, mat.Matrix)) {
				u, vt := matrixAt(got[0], k, m, uColumns, 1), matrixAt(got[2], k, vRows, n, 1)
				near("UᵀU", product(u.T(), u), identity(uColumns))
				near("VᵀV", product(vt, vt.T()), identity(vRows))
				near("U Σ Vᵀ", product(u.Slice(0, m, 0, r), diagonal(matrixAt(got[1], k, 1, r, scale)), vt.Slice(0, r, 0, n)), a)
			})
		}
	})
}

func TestSVDRotatesVeryShortColumns(t *testing.T) {
	useDevice(t)
	a, none := array{table.F32, []int{2, 2}, []float64{1, 1e-15, 0, 1e-18}}, result(table.F32, 2, 0)
	values := call{"svd", []array{a, none, result(table.F32, 2), result(table.F32, 0, 2)}, 3, nil}.onDevice(t)[1]
	if !(math.Abs(values[1]/1e-18-1) < 1e-6) {
		t.Errorf("the singular values are %v", values)
	}
}

func TestPolar(t *testing.T) {
	eachPrecision(t, func(t *testing.T, dtype table.DType) {
		for _, size := range rectangles[:9] {
			for left, order := range []int{size[1], size[0]} {
				m, n := size[0], size[1]
				operands := []array{awkward(matrices(dtype, true, 7, m, n)), result(dtype, 7, m, n), result(dtype, 7, order, order)}
				copy(operands[0].values[4*m*n:], operands[0].values[6*m*n:]) // zero has no U of its own
				call{"polar", operands, 2, []int64{int64(left)}}.agrees(t, 50, m*n, order*order)
			}
		}
		a := variedMatrices(dtype, 4, 3)
		got := call{"polar", []array{a, a, result(dtype, varied, 3, 3)}, 2, []int64{0}}.onDevice(t)
		eachFinite(t, a, got, func(k int, a *mat.Dense, scale float64, near func(string, mat.Matrix, mat.Matrix)) {
			u := matrixAt(got[0], k, 4, 3, 1)
			near("UᵀU", product(u.T(), u), identity(3))
			near("U P", product(u, matrixAt(got[1], k, 3, 3, scale)), a)
		})
	})
}

func TestAMatrixHasTheSameBitsBesideAnyOthers(t *testing.T) {
	useDevice(t)
	const n = 4
	a := variedMatrices(table.F32, n, n)
	decompose := func(a array) [][]float64 {
		values := result(a.dtype, a.shape[0], n)
		return append(call{"eigh", []array{a, values, a}, 2, []int64{0}}.onDevice(t), call{"svd", []array{a, a, values, a}, 3, nil}.onDevice(t)...)
	}
	together := decompose(a)
	for k := 4; k < varied; k++ {
		for r, alone := range decompose(array{a.dtype, []int{1, n, n}, a.values[k*n*n:][:n*n]}) {
			if !slices.Equal(alone, together[r][k*len(alone):][:len(alone)]) {
				t.Errorf("result %d of matrix %d differs", r, k)
			}
		}
	}
}

func TestDeterminants(t *testing.T) {
	eachPrecision(t, func(t *testing.T, dtype table.DType) {
		both := func(a array, epsilons float64) {
			t.Helper()
			count := a.shape[0]
			call{"det", []array{a, result(dtype, count)}, 1, nil}.agrees(t, epsilons, 1)
			call{"slogdet", []array{a, result(dtype, count), result(dtype, count)}, 2, nil}.agrees(t, epsilons, 1, 1)
		}
		for _, n := range sizes {
			a := awkward(matrices(dtype, true, 11, n, n))
			for k := 6; k < 11; k++ {
				rows := a.values[k*n*n:]
				random.Shuffle(n, func(i, j int) {
					for c := range n {
						rows[i*n+c], rows[j*n+c] = rows[j*n+c], rows[i*n+c]
					}
				})
			}
			clear(a.values[len(a.values)-n:])
			both(a, 50)
			// Not the huge one: where products overflow, their order decides between infinity and NaN.
			a = array{dtype, []int{10, n, n}, a.values[n*n:]}
			call{"cofactors", []array{a, a}, 1, nil}.agrees(t, 50, n*n)
		}
		inf := math.Inf(1)
		both(array{dtype, []int{6, 2, 2}, []float64{inf, 0, 0, 1, inf, 0, 0, 0, inf, 0, 1, 0, 1, 2, 2, 4, 1, 0, 0, 1, 0, 0, math.NaN(), 1}}, 0)
		both(array{dtype, []int{1, 3, 3}, []float64{1e30, 0, 0, 0, 1e30, 0, 0, 0, -1e-30}}, 4)
		for _, value := range []float64{inf, math.NaN()} {
			both(planted(matrices(dtype, false, 1, 3, 3), value), 50)
		}
	})
}
