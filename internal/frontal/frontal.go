// Package frontal solves sparse linear systems directly, as A = L D U, in double precision.
//
// An [Analysis] holds all that follows from a pattern: an order with little fill, and the tree of
// dense fronts that it gives. [Factors] eliminates one matrix front by front, on all threads. A
// [Batch] is the way in for most callers. It puts small systems in the lanes of vectors, checks
// their answers, falls back on pivoting, and keeps recent factors.
//
// Which method a system gets depends on its pattern and its own numbers alone. So it has the same
// bits in any batch, and on any number of threads.
package frontal

import (
	"errors"
	"math"
	"math/cmplx"
	"unsafe"
)

// Scalar is the type of an entry.
type Scalar interface{ float64 | complex128 }

// An Entry is a place in a matrix. Repeated entries add. One whose row is negative is padding.
type Entry struct{ Row, Column int32 }

// A Kind says how a matrix is factored.
type Kind int

const (
	// General pivots wherever stability asks for it.
	General Kind = iota
	// Definite takes the Hermitian part of the matrix, which must be positive definite.
	Definite
	// Positive never pivots, and needs every pivot to be positive, as those of an M-matrix are.
	Positive
)

// The ways in which elimination fails.
var (
	ErrSingular = errors.New("a pivot is zero, or is not positive as it must be")
	ErrOverflow = errors.New("the factors are not finite")

	errNotHermitian = errors.New("the matrix is further from Hermitian than its form allows")
)

const (
	none        = -1
	leastNormal = 0x1p-1022
)

func isComplex[T Scalar]() bool {
	var x T
	return unsafe.Sizeof(x) == 16
}

// parts is how many float64 make a T.
func parts[T Scalar]() int {
	var x T
	return int(unsafe.Sizeof(x)) / 8
}

func floats[T Scalar](s []T) []float64 {
	return unsafe.Slice((*float64)(unsafe.Pointer(unsafe.SliceData(s))), len(s)*parts[T]())
}

// Bytes returns the memory of a slice, for a [Key].
func Bytes[E any](s []E) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(s))), len(s)*int(unsafe.Sizeof(s[0])))
}

func realPart[T Scalar](x T) float64 { return *(*float64)(unsafe.Pointer(&x)) }

// magnitude is the size of a real number, and within √2 of that of a complex one.
func magnitude[T Scalar](x T) float64 {
	if unsafe.Sizeof(x) == 16 {
		z := *(*complex128)(unsafe.Pointer(&x))
		return math.Abs(real(z)) + math.Abs(imag(z))
	}
	return math.Abs(*(*float64)(unsafe.Pointer(&x)))
}

// Conjugate returns the complex conjugate.
func Conjugate[T Scalar](x T) T {
	if unsafe.Sizeof(x) == 16 {
		z := (*complex128)(unsafe.Pointer(&x))
		*z = cmplx.Conj(*z)
	}
	return x
}

func scaled[T Scalar](x T, by float64) T {
	if unsafe.Sizeof(x) == 16 {
		z := (*[2]float64)(unsafe.Pointer(&x))
		z[1] *= by
	}
	*(*float64)(unsafe.Pointer(&x)) *= by
	return x
}

func allFinite[T Scalar](s []T) bool {
	for _, x := range floats(s) {
		if !(math.Abs(x) <= math.MaxFloat64) {
			return false
		}
	}
	return true
}

func fillNaN[T Scalar](s []T) {
	numbers := floats(s)
	for i := range numbers {
		numbers[i] = math.NaN()
	}
}
