package solver

import (
	"errors"
	"fmt"
	"math"
	"math/cmplx"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"gophax/gocore"
	"gophax/internal/check"
)

type edge struct{ u, v int }

func grid(sides ...int) (n int, edges []edge) {
	n = 1
	for _, side := range sides {
		n *= side
	}
	step := 1
	for _, side := range sides {
		for u := range n {
			if u/step%side+1 < side {
				edges = append(edges, edge{u, u + step})
			}
		}
		step *= side
	}
	return n, edges
}

func tangle(n, count int) (int, []edge) {
	rng, edges := rand.New(rand.NewPCG(1, uint64(n))), make([]edge, count)
	for i := range edges {
		edges[i] = edge{rng.IntN(n), rng.IntN(1 + rng.IntN(n))}
	}
	return n, edges
}

// A style says what kind of matrices to make of a graph.
type style int

const (
	definite style = iota
	dominant
	wild     // needs pivots of its own
	oneWay   // has blocks of many sizes, with links
	shuffled // has holes in its diagonal
)

func draw[T Value](rng *rand.Rand) T {
	var x [1]T
	if isComplex[T]() {
		narrow(x[:], []complex128{complex(rng.NormFloat64(), rng.NormFloat64())}, 1)
	} else {
		narrow(x[:], []float64{rng.NormFloat64()}, 1)
	}
	return x[0]
}

func draws[T Value](rng *rand.Rand, n int) []T {
	x := make([]T, n)
	for i := range x {
		x[i] = draw[T](rng)
	}
	return x
}

// matrices have duplicates on the diagonal, a negative coordinate and padding.
func matrices[T Value](rng *rand.Rand, n int, edges []edge, count int, s style) Matrices[T, int32] {
	a, rows := Matrices[T, int32]{N: n, Count: count, HermitianPart: s == definite}, rng.Perm(n)
	for i := range count {
		a.Indices = a.Indices[:0]
		add := func(row, column int, x T) {
			if s == shuffled && row < n {
				row = rows[row]
			}
			a.Indices, a.Data = append(a.Indices, int32(row), int32(column)), append(a.Data, x)
		}
		for _, e := range edges {
			add(e.u, e.v, draw[T](rng)/4)
			if s != oneWay || e.u%4 == 0 {
				add(e.v, e.u-n, draw[T](rng)/4)
			}
			if s != wild {
				add(e.u, e.u, 1)
				add(e.v, e.v, 1)
			}
		}
		for u := range n {
			if s == wild {
				add(u, u, draw[T](rng)*[]T{1e-9, 1, 0.25}[(u+i)%3])
			} else {
				add(u, u, 1)
			}
		}
		add(n, 0, draw[T](rng)/a.Data[0]*1e30)
	}
	a.NSE = len(a.Indices) / 2
	return a
}

func toComplex[T Value](x T) complex128 {
	if isComplex[T]() {
		z := []complex128{0}
		widen(z, []T{x}, 1)
		return z[0]
	}
	z := []float64{0}
	widen(z, []T{x}, 1)
	return complex(z[0], 0)
}

// eachEntry visits those of the matrix that is solved with.
func eachEntry[T Value](a Matrices[T, int32], i int, visit func(row, column int, x complex128)) {
	for e, x := range check.Element(a.Data, a.NSE, i) {
		row, column, z := int(a.Indices[2*e]), (int(a.Indices[2*e+1])+a.N)%a.N, toComplex(x)
		if row < a.N && a.HermitianPart {
			visit(row, column, z/2)
			visit(column, row, cmplx.Conj(z)/2)
		} else if row < a.N {
			visit(row, column, z)
		}
	}
}

func (a Matrices[T, I]) only(i int) Matrices[T, I] {
	a.Data, a.Count = check.Element(a.Data, a.NSE, i), 1
	return a
}

func solved[T Value](t testing.TB, a Matrices[T, int32], b []T, k int, transposed bool) ([]T, []int32) {
	x, status := make([]T, a.Count*a.N*k), make([]int32, a.Count)
	if err := Solve(t.Context(), x, status, a, b, k, transposed); err != nil {
		t.Fatal(err)
	}
	return x, status
}

var graphs = map[string]func() (int, []edge){
	"one node":     func() (int, []edge) { return 1, nil },
	"path":         func() (int, []edge) { return grid(40) },
	"small grid":   func() (int, []edge) { return grid(7, 9) },
	"sparse":       func() (int, []edge) { return tangle(90, 80) },
	"cube":         func() (int, []edge) { return grid(9, 9, 8) },
	"tangle":       func() (int, []edge) { return tangle(330, 1500) },
	"dense":        func() (int, []edge) { return tangle(100, 9000) },
	"a larger one": func() (int, []edge) { return grid(14, 14, 14) },
}

func eachCase(t *testing.T, real, complex func(*testing.T, int, []edge, style)) {
	for name, graph := range graphs {
		n, edges := graph()
		if testing.Short() && len(edges) > 200 {
			continue
		}
		for s := range shuffled + 1 {
			t.Run(fmt.Sprint(name, s), func(t *testing.T) {
				if real(t, n, edges, s); n < 1000 {
					complex(t, n, edges, s)
				}
			})
		}
	}
}

func TestSolutionsHaveSmallResidualsAndTheSameBitsAnywhere(t *testing.T) {
	eachCase(t, checkSolutions[float64], checkSolutions[complex128])
}

func checkSolutions[T Value](t *testing.T, n int, edges []edge, s style) {
	defer gocore.SetThreads(0)
	rng, k, count := rand.New(rand.NewPCG(2, 2)), 3, 2+1500/(n+40)/2
	a := matrices[T](rng, n, edges, count, s)
	b := draws[T](rng, count*n*k)
	for _, transposed := range []bool{false, true} {
		_ = gocore.SetThreads(4)
		x, _ := solved(t, a, b, k, transposed)
		for i := range count {
			checkResidual(t, a, i, x[i*n*k:][:n*k], b[i*n*k:][:n*k], transposed)
		}
		_ = gocore.SetThreads(1)
		// The last system comes first, with one column: alone if it is small, and else in a batch of the same size.
		last, column := a.only(count-1), make([]T, n)
		if n > 128 {
			last.Count, last.Data = count, append(slices.Clone(last.Data), a.Data[:(count-1)*a.NSE]...)
		}
		last.Lenient = true // which keeps it from finding its factors in the cache
		for j := range n {
			column[j] = b[((count-1)*n+j)*k+1]
		}
		alone, _ := solved(t, last, column, 1, transposed)
		for j := range n {
			if alone[j] != x[((count-1)*n+j)*k+1] {
				t.Fatalf("%T: a system has other bits elsewhere", x)
			}
		}
	}
}

// checkResidual checks the componentwise backward error of some columns of system i.
func checkResidual[T Value](t *testing.T, a Matrices[T, int32], i int, x, b []T, transposed bool) {
	t.Helper()
	k, residual, sizes := len(x)/a.N, make([]complex128, len(x)), make([]float64, len(x))
	eachEntry(a, i, func(row, column int, v complex128) {
		if transposed {
			row, column = column, row
		}
		for j := range k {
			term := v * toComplex(x[column*k+j])
			residual[row*k+j], sizes[row*k+j] = residual[row*k+j]+term, sizes[row*k+j]+cmplx.Abs(term)
		}
	})
	for j, r := range residual {
		if miss := cmplx.Abs(r - toComplex(b[j])); !(miss <= 1e-13*sizes[j]) {
			t.Fatalf("%T: system %d misses by %v in %v", x, i, miss, sizes[j])
		}
	}
}

func TestDeterminantsAndTheirDerivatives(t *testing.T) {
	eachCase(t, checkDeterminants[float64], checkDeterminants[complex128])
}

func checkDeterminants[T Value](t *testing.T, n int, edges []edge, s style) {
	rng := rand.New(rand.NewPCG(3, 3))
	a := matrices[T](rng, n, edges, 2, s)
	sign, log, status, z := make([]T, 2), make([]T, 2), make([]int32, 2), make([]T, 2*a.NSE)
	if err := errors.Join(LogDet(t.Context(), sign, log, status, a), LogDetGradient(t.Context(), z, a)); err != nil {
		t.Fatal(err)
	}
	// The solutions, which the other test vouches for, give columns of the inverse.
	for range 3 {
		e := rng.IntN(a.NSE - 1)
		row, column, unit := int(a.Indices[2*e]), (int(a.Indices[2*e+1])+n)%n, make([]T, n)
		unit[row] = 1
		x, _ := solved(t, a.only(1), unit, 1, false)
		if got, want := toComplex(z[a.NSE+e]), toComplex(x[column]); !(cmplx.Abs(got-want) < 1e-7*(1+cmplx.Abs(want))) || z[a.NSE-1] != 0 {
			t.Fatalf("%T: an entry of the inverse is %v, want %v", x, got, want)
		}
	}
	if n > 400 {
		return
	}
	if !isComplex[T]() {
		dense := mat.NewDense(n, n, nil)
		eachEntry(a, 1, func(row, column int, x complex128) { dense.Set(row, column, dense.At(row, column)+real(x)) })
		if wantLog, wantSign := mat.LogDet(dense); real(toComplex(sign[1])) != wantSign || !(math.Abs(real(toComplex(log[1]))-wantLog) < 1e-8) {
			t.Fatalf("the determinant is %v exp(%v), want %v exp(%v)", sign[1], log[1], wantSign, wantLog)
		}
	}
	// −A⁻¹ T A⁻¹ by two solutions, in one column.
	along, change, unit := a.only(1), make([]T, a.NSE), make([]T, n)
	along.Data, unit[a.Indices[0]] = draws[T](rng, a.NSE), 1
	x, _ := solved(t, a.only(1), unit, 1, false)
	if err := errors.Join(LogDetGradient(t.Context(), change, a.only(1), along.Data), Apply(t.Context(), unit, along, x, 1, false)); err != nil {
		t.Fatal(err)
	}
	x, _ = solved(t, a.only(1), unit, 1, false)
	if got, want := toComplex(change[0]), -toComplex(x[a.Indices[1]]); !(cmplx.Abs(got-want) < 1e-6*(1+cmplx.Abs(want))) {
		t.Fatalf("%T: a derivative of the inverse is %v, want %v", x, got, want)
	}
}

func TestOneBadMatrixChangesNoOther(t *testing.T) {
	for _, sides := range [][]int{{6, 6}, {9, 9, 8}} {
		for _, s := range []style{definite, dominant} {
			rng := rand.New(rand.NewPCG(4, 4))
			n, edges := grid(sides...)
			a, b := matrices[float32](rng, n, edges, 5, s), draws[float32](rng, n)
			want, _ := solved(t, a, b, 1, false)
			a.Data[a.NSE+1] = float32(math.NaN())
			// A Laplacian is singular, though no pivot comes out as exactly 0.
			laplacian := a.Data[3*a.NSE:][:a.NSE]
			clear(laplacian)
			for e := range edges {
				c := rng.Float32() + 0.5
				copy(laplacian[4*e:], []float32{-c, -c, c, c})
			}
			got, status := solved(t, a, b, 1, false)
			if !slices.Equal(status, []int32{Solved, NotFinite, Solved, Singular, Solved}) {
				t.Fatalf("%v, %v: the statuses are %v", sides, s, status)
			}
			for i, x := range got {
				if bad := i/n%2 == 1; bad != math.IsNaN(float64(x)) || !bad && x != want[i] {
					t.Fatalf("%v, %v: system %d has %v", sides, s, i/n, x)
				}
			}
		}
	}
}

func TestOnlyHermitianMatricesGetCholesky(t *testing.T) {
	for _, sides := range [][]int{{5, 4}, {9, 9, 8}} {
		if n, edges := grid(sides...); n < 100 || !testing.Short() {
			checkDefinite[float64](t, n, edges)
			checkDefinite[complex64](t, n, edges)
		}
	}
}

// checkDefinite takes a batch in which every third matrix is not Hermitian. Each must have the bits of
// the method that suits it.
func checkDefinite[T Value](t *testing.T, n int, edges []edge) {
	rng := rand.New(rand.NewPCG(8, 8))
	a, b := matrices[T](rng, n, edges, 11, dominant), draws[T](rng, n)
	for i := range a.Count {
		values := check.Element(a.Data, a.NSE, i)
		for e := range edges {
			if values[4*e+1] = values[4*e]; isComplex[T]() {
				values[4*e+1] = conjugate(values[4*e])
			}
		}
		if i%3 == 1 {
			values[4*rng.IntN(len(edges))] += 1e-4
		}
	}
	a.Definite = true
	got, _ := solved(t, a, b, 1, false)
	for i := range a.Count {
		one := a
		one.Data = slices.Repeat(a.only(i).Data, a.Count)
		one.Definite, one.HermitianPart = false, i%3 != 1
		if want, status := solved(t, one, b, 1, false); status[0] != Solved || !slices.Equal(got[i*n:][:n], want[:n]) {
			t.Fatalf("%T: system %d of order %d has %v, want %v", b, i, n, got[i*n], want[0])
		}
	}
}

func TestPatternsOfOneSizeAreNotConfused(t *testing.T) {
	a := Matrices[float64, int32]{N: 2, NSE: 2, Count: 3, Data: []float64{2, 4}, Indices: []int32{0, 0, 1, 1, 0, 1, 1, 0, 0, 0, 0, 1}}
	for range 2 {
		x, status := solved(t, a, []float64{8, 4}, 1, false)
		if !slices.Equal(x[:4], []float64{4, 1, 1, 4}) || !slices.Equal(status, []int32{Solved, Solved, Singular}) {
			t.Errorf("got %v and %v", x, status)
		}
	}
}

func BenchmarkSolve(b *testing.B) {
	for _, c := range []struct {
		count int
		sides []int
	}{{20000, []int{10, 10}}, {1000, []int{41, 41}}, {1, []int{500, 500}}, {1, []int{40, 40, 40}}} {
		for _, s := range []style{definite, dominant} {
			for _, fresh := range []bool{false, true}[:1+1/c.count] {
				b.Run(fmt.Sprintf("%v/style=%d/analysed=%v", c.sides, s, fresh), func(b *testing.B) {
					n, edges := grid(c.sides...)
					a := Matrices[float64, int32]{N: n, NSE: n + 2*len(edges), Count: c.count, Definite: s == definite}
					for u := range n {
						a.Indices, a.Data = append(a.Indices, int32(u), int32(u)), append(a.Data, 6.1)
					}
					for _, e := range edges {
						a.Indices, a.Data = append(a.Indices, int32(e.u), int32(e.v), int32(e.v), int32(e.u)), append(a.Data, -1, -1)
					}
					a.Data = slices.Repeat(a.Data, c.count)
					rhs, x, status := slices.Repeat([]float64{1}, n*c.count), make([]float64, n*c.count), make([]int32, c.count)
					for i := 0; b.Loop(); i++ {
						if a.Data[0] += 1e-3; fresh {
							a.Indices[2*i] -= int32(n)
						}
						if err := Solve(b.Context(), x, status, a, rhs, 1, false); err != nil || status[0] != Solved {
							b.Fatal(err, status[0])
						}
					}
				})
			}
		}
	}
}
