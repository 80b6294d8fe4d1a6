// Package frontal and its subpackages solve sparse linear systems directly, as A = L D U, in double
// precision. This package has the shared types. A solve passes through the subpackages in this order:
//
//   - order finds fill-reducing orders and matchings.
//   - symbolic analyses a pattern: it orders the matrix and plans the factors.
//   - numeric factors one matrix by the multifrontal method or by Markowitz's, or a pack of small ones
//     in vector lanes.
//   - solve runs a batch of systems on those factors, and checks and refines the answers.
//
// Package cache keeps recent analyses and factors, and package kernel has the inner loops.
//
// The method that a system gets depends only on its pattern, its own values and the size of its batch. So
// its solution has the same bits at any place in the batch, and on any number of threads.
package frontal

import (
	"errors"
	"unsafe"
)

// An Entry is the row and column of a stored value. Duplicates add, and a negative row marks padding.
type Entry struct{ Row, Column int32 }

// A Kind says how a matrix is factored.
type Kind int

const (
	// General is LU with threshold pivoting.
	General Kind = iota
	// Definite is Cholesky's method, as L D Lᴴ, on the Hermitian part of the matrix.
	Definite
	// Positive is LU with no pivoting. Every pivot must be positive, as those of an M-matrix are.
	Positive
)

// A Form is what an analysis must know about a matrix besides its entries.
type Form struct {
	N       int // the number of rows and of columns
	Kind    Kind
	Complex bool
	// Asymmetry, if positive, makes the kind Definite reject a matrix that is not Hermitian to within
	// this relative tolerance. If it is 0, the Hermitian part of any matrix is factored.
	Asymmetry float64
	Use       Use
	// Planned asks for a symbolic plan. It rules out Markowitz's method, which a single matrix might otherwise get.
	Planned bool
}

// A Use says how many matrices an analysis will serve at once, which decides the methods that pay.
type Use int

// The uses. [UseFor] chooses among all but OneOff, and counts small matrices as Few, whatever the size of their
// batch.
const (
	Few     Use = iota
	Several     // enough to fill half a pack
	Many        // enough to fill packs on more than one thread
	Lone        // a single matrix
	OneOff      // a single matrix whose pattern may never come again
)

// IsSingle reports whether the use is for one matrix.
func (u Use) IsSingle() bool { return u == Lone || u == OneOff }

// SmallOrder is the greatest order of a small matrix.
const SmallOrder = 128

// UseFor returns the use for count matrices of order n. Small ones are treated alike in any batch.
func UseFor(count, n int) Use {
	switch {
	case n <= SmallOrder:
	case count == 1:
		return Lone
	case count >= 32:
		return Many
	case count >= 8:
		return Several
	}
	return Few
}

// Symmetric reports whether U is Lᵀ, and need not be stored.
func (f Form) Symmetric() bool { return f.Kind == Definite && !f.Complex }

// Triangles returns how many triangular factors are stored.
func (f Form) Triangles() int {
	if f.Symmetric() {
		return 1
	}
	return 2
}

// ScalarBytes returns the size of one value.
func (f Form) ScalarBytes() int {
	if f.Complex {
		return 16
	}
	return 8
}

// A Precision says how precisely the values of a matrix were given. It is the number of bits by which their
// significands are shorter than those of float64. The arithmetic is always in double precision.
type Precision int

const (
	Double Precision = 0
	Single Precision = 53 - 24
)

// Bits returns the length of a significand.
func (p Precision) Bits() int { return 53 - int(p) }

// Roundoff returns the largest relative error of rounding to this precision.
func (p Precision) Roundoff() float64 { return PowerOfTwo(-p.Bits()) }

// An Outcome says what became of a system.
type Outcome int32

// After any outcome but Solved, the system's results are NaN, except that LU gives a Singular one the determinant 0.
const (
	Solved    Outcome = iota
	Singular          // or not positive definite as assumed, or its solution overflows
	NotFinite         // one of its values is infinite or NaN
)

// The ways in which a factorisation fails.
var (
	ErrSingular     = errors.New("a pivot is zero, or is not positive as it must be")
	ErrOverflow     = errors.New("the factors are not finite")
	ErrNotHermitian = errors.New("the matrix is further from Hermitian than its form allows")
	ErrNeedsPlan    = errors.New("the matrix does not suit Markowitz's method, so its form must be Planned")
)

// None stands for a missing index.
const None = -1

// Bytes returns the memory of a slice, for the key of a cache.
func Bytes[E any](s []E) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(s))), len(s)*int(unsafe.Sizeof(s[0])))
}
