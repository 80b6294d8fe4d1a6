package linalg_test

import (
	"context"
	"errors"
	"math"
	"math/cmplx"
	"slices"
	"testing"

	"gophax/gocore"
	"gophax/gocore/linalg"
)

// checked lists the elements of a batch that the slower checks look at.
var checked = []int{0, 7, count - 2, count - 1}

func TestSolve(t *testing.T) {
	t.Run("float32", testSolve[float32])
	t.Run("float64", testSolve[float64])
	t.Run("complex64", testSolve[complex64])
	t.Run("complex128", testSolve[complex128])
}

// meaning returns the matrix that a stands for.
func meaning(a matrix, structure linalg.Structure) matrix {
	switch structure {
	case linalg.LowerTriangular, linalg.UnitLowerTriangular:
		return a.lower(structure == linalg.UnitLowerTriangular)
	case linalg.UpperTriangular, linalg.UnitUpperTriangular:
		return a.upper(structure == linalg.UnitUpperTriangular)
	case linalg.LowerCholesky:
		return a.lower(false).times(a.lower(false).adjoint())
	case linalg.UpperCholesky:
		return a.upper(false).adjoint().times(a.upper(false))
	}
	return a
}

func testSolve[T linalg.Scalar](t *testing.T) {
	shapes := [][2]int{{1, 1}, {2, 3}, {3, 1}, {3, 150}, {6, 7}, {16, 16}, {32, 1}, {33, 2}, {38, 131}}
	if testing.Short() {
		shapes = append(shapes[:6], [2]int{33, 9}) // one order for the blocked kernels
	}
	for _, shape := range shapes {
		n, k := shape[0], shape[1]
		b, x := random[T](count*n*k), guarded[T](t, count*n*k)
		for structure := linalg.General; structure <= linalg.UpperCholesky; structure++ {
			a := positive[T](count, n)
			if structure == linalg.General {
				a = random[T](count * n * n)
			}
			for _, transpose := range []bool{false, true} {
				must(t, linalg.Solve(t.Context(), x, a, b, structure, linalg.Systems{Count: count, N: n, K: k, Transpose: transpose}))
				for _, e := range checked[1+n/32:] {
					a, x := meaning(element(a, e, n, n), structure), element(x, e, n, k)
					if transpose {
						a = a.transpose()
					}
					near[T](t, "A X", a.times(x), element(b, e, n, k), a.norm()*x.norm())
				}
			}
		}

		a, inverse, rcond, info := random[T](count*n*n), guarded[T](t, count*n*n), make([]float64, count), make([]int32, count)
		must(t, linalg.Inverse(t.Context(), inverse, a, count, n))
		for _, e := range checked {
			a, x := element(a, e, n, n), element(inverse, e, n, n)
			near[T](t, "A A⁻¹", a.times(x), identity(n, n), a.norm()*x.norm())
		}
		if epsilon[T]() < 1e-10 {
			must(t, linalg.Condition(t.Context(), rcond, info, a, linalg.General, count, n))
			for e, got := range rcond {
				if want := 1 / oneNorm(element(a, e, n, n)) / oneNorm(element(inverse, e, n, n)); math.Abs(got/want-1) > 1e-9 || info[e] != 0 {
					t.Fatalf("order %d: rcond is %g and info %d, want %g and 0", n, got, info[e], want)
				}
			}
		}
	}
}

func oneNorm(a matrix) float64 {
	sums := make([]float64, a.cols)
	for k, z := range a.data {
		sums[k%a.cols] += cmplx.Abs(z)
	}
	return slices.Max(sums)
}

func TestSharedOperandsGiveTheSameBits(t *testing.T) {
	for _, shape := range [][2]int{{4, 2}, {4, 40}, {33, 1}, {39, 11}} {
		n, k := shape[0], shape[1]
		s := linalg.Systems{Count: count, N: n, K: k}
		a, b := random[float32](count*n*n), random[float32](count*n*k)
		solve := func(a, b []float32) []float32 {
			x := guarded[float32](t, count*n*k)
			must(t, linalg.Solve(t.Context(), x, a, b, linalg.General, s))
			return x
		}
		if !slices.Equal(solve(a[:n*n], b), solve(slices.Repeat(a[:n*n], count), b)) ||
			!slices.Equal(solve(a, b[:n*k]), solve(a, slices.Repeat(b[:n*k], count))) {
			t.Errorf("order %d: sharing an operand changes the solution", n)
		}
	}
}

func TestBadSystemsGetNaN(t *testing.T) {
	for _, n := range []int{2, 33} {
		a := positive[float64](3, n)
		clear(a[:n*n])
		a[0], a[n*n] = 1, math.Inf(1)
		for _, structure := range []linalg.Structure{linalg.General, linalg.PositiveDefinite, linalg.UpperTriangular} {
			x, rcond, info := make([]float64, 3*n), make([]float64, 3), make([]int32, 3)
			must(t, linalg.Solve(t.Context(), x, a, random[float64](n), structure, linalg.Systems{Count: 3, N: n, K: 1}))
			for i, x := range x {
				if math.IsNaN(x) != (i < n) || i == n && x != 0 {
					t.Fatalf("order %d, structure %d: x[%d] is %g", n, structure, i, x)
				}
			}
			must(t, linalg.Condition(t.Context(), rcond, info, a, structure, 3, n))
			if !slices.Equal(info, []int32{2, 0, 0}) || rcond[0] != 0 || !math.IsNaN(rcond[1]) || !(rcond[2] > 0) {
				t.Errorf("order %d, structure %d: info is %v and rcond %v", n, structure, info, rcond)
			}
		}
	}
}

func TestBadArguments(t *testing.T) {
	ctx, four, one := t.Context(), make([]float64, 4), linalg.Systems{Count: 1, N: 2, K: 2}
	stopped, stop := context.WithCancel(ctx)
	stop()
	for name, c := range map[string]struct{ got, want error }{
		"short result":  {linalg.Inverse(ctx, four[:3], four, 1, 2), gocore.ErrInvalid},
		"negative size": {linalg.Inverse(ctx, four, four, 1, -2), gocore.ErrInvalid},
		"overflow":      {linalg.Inverse[float64](ctx, nil, nil, 1, 1<<32), gocore.ErrInvalid},
		"structure":     {linalg.Solve(ctx, four, four, four, linalg.PositiveUpper+1, one), gocore.ErrInvalid},
		"triangle":      {linalg.Cholesky(ctx, four, four, 3, false, 1, 2), gocore.ErrInvalid},
		"rows of r":     {linalg.QR(ctx, nil, four[:2], four, 1, 2, 2, 1), gocore.ErrInvalid},
		"precision":     {linalg.Condition(ctx, []float32{0}, []int32{0}, four, linalg.General, 1, 2), gocore.ErrInvalid},
		"pivot":         {linalg.SolveLU(ctx, four, four, []int32{0, 2}, four, one), gocore.ErrRange},
		"context":       {linalg.Inverse(stopped, four, four, 1, 2), context.Canceled},
	} {
		if !errors.Is(c.got, c.want) {
			t.Errorf("%s: got %v, want %v", name, c.got, c.want)
		}
	}
}
