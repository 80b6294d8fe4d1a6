package linalg_test

import (
	"math"
	"math/cmplx"
	"math/rand/v2"
	"testing"

	"gophax/gocore/linalg"
)

// count fills a vector of every width, and leaves the last one ragged.
const count = 17

// A matrix is the tests' oracle. It holds complex128, whatever the type under test.
type matrix struct {
	rows, cols int
	data       []complex128
}

func widen[T linalg.Scalar](x T) complex128 {
	switch x := any(x).(type) {
	case float32:
		return complex(float64(x), 0)
	case float64:
		return complex(x, 0)
	case complex64:
		return complex128(x)
	}
	return any(x).(complex128)
}

func narrow[T linalg.Scalar](z complex128) (x T) {
	switch p := any(&x).(type) {
	case *float32:
		*p = float32(real(z))
	case *float64:
		*p = real(z)
	case *complex64:
		*p = complex64(z)
	case *complex128:
		*p = z
	}
	return x
}

func epsilon[T linalg.Scalar]() float64 {
	if narrow[T](1+0x1p-30) == 1 {
		return 0x1p-23
	}
	return 0x1p-52
}

func random[T linalg.Scalar](n int) []T {
	rng, data := rand.New(rand.NewPCG(1, uint64(n))), make([]T, n)
	for i := range data {
		data[i] = narrow[T](complex(rng.NormFloat64(), rng.NormFloat64()))
	}
	return data
}

// positive returns Hermitian matrices with a dominant diagonal.
func positive[T linalg.Scalar](count, n int) []T {
	data := random[T](count * n * n)
	for i := range count * n {
		a, row := data[i/n*n*n:], i%n
		for j := range row {
			a[j*n+row] = narrow[T](cmplx.Conj(widen(a[row*n+j])))
		}
		a[row*n+row] = narrow[T](complex(float64(3*n+4), 0))
	}
	return data
}

// guarded returns a result full of NaN, and checks at the end of the test that the
// numbers on both sides of it are untouched.
func guarded[T linalg.Scalar](t *testing.T, n int) []T {
	const guard = 32
	data := make([]T, n+2*guard)
	for i := range n {
		data[guard+i] = narrow[T](cmplx.NaN())
	}
	t.Cleanup(func() {
		for i := range guard {
			if data[i] != 0 || data[guard+n+i] != 0 {
				t.Fatalf("a result of %d numbers was overrun", n)
			}
		}
	})
	return data[guard : guard+n : guard+n]
}

func build(rows, cols int, entry func(i, j int) complex128) matrix {
	a := matrix{rows, cols, make([]complex128, rows*cols)}
	for k := range a.data {
		a.data[k] = entry(k/cols, k%cols)
	}
	return a
}

// element returns matrix e of a stack.
func element[T linalg.Scalar](data []T, e, rows, cols int) matrix {
	return build(rows, cols, func(i, j int) complex128 { return widen(data[(e*rows+i)*cols+j]) })
}

func diagonal(rows, cols int, entry func(i int) complex128) matrix {
	return build(rows, cols, func(i, j int) complex128 {
		if i != j {
			return 0
		}
		return entry(i)
	})
}

func identity(rows, cols int) matrix { return diagonal(rows, cols, func(int) complex128 { return 1 }) }

func (a matrix) at(i, j int) complex128 { return a.data[i*a.cols+j] }

func (a matrix) transpose() matrix {
	return build(a.cols, a.rows, func(i, j int) complex128 { return a.at(j, i) })
}

func (a matrix) adjoint() matrix {
	return build(a.cols, a.rows, func(i, j int) complex128 { return cmplx.Conj(a.at(j, i)) })
}

// lower returns the lower triangle, with ones on the diagonal if unit is set.
func (a matrix) lower(unit bool) matrix {
	return build(a.rows, a.cols, func(i, j int) complex128 {
		if i == j && unit {
			return 1
		} else if i < j {
			return 0
		}
		return a.at(i, j)
	})
}

func (a matrix) upper(unit bool) matrix { return a.transpose().lower(unit).transpose() }

func (a matrix) times(b matrix) matrix {
	return build(a.rows, b.cols, func(i, j int) (sum complex128) {
		for k := range a.cols {
			sum += a.at(i, k) * b.at(k, j)
		}
		return sum
	})
}

func (a matrix) norm() (norm float64) {
	for _, z := range a.data {
		norm += real(z)*real(z) + imag(z)*imag(z)
	}
	return math.Sqrt(norm)
}

// near fails unless got is within a few roundings, at the given scale, of want.
func near[T linalg.Scalar](t *testing.T, what string, got, want matrix, scale float64) {
	t.Helper()
	gap := build(want.rows, want.cols, func(i, j int) complex128 { return got.at(i, j) - want.at(i, j) }).norm()
	if limit := 8 * float64(want.rows+want.cols) * epsilon[T]() * scale; !(gap <= limit) {
		t.Fatalf("%s, %d×%d, is off by %g, more than %g", what, want.rows, want.cols, gap, limit)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
