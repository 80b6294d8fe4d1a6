// Package dense has the micro-kernels of dense linear algebra. Sparse fronts, blocked factors and
// batched products all call them. They check no bounds.
//
// There is one product kernel, in the manner of Goto and van de Geijn (2008). It cuts the rows of B and C
// into strips that are one or two vectors wide, and keeps a few rows of a strip of C in registers. Each
// entry takes its k terms in order, by fused multiply-adds. So a result has the same bits in assembly,
// in Go, and at every width of vector.
package dense

import (
	"math/bits"
	"unsafe"

	"gophax/internal/vec"
)

//go:generate go run gophax/internal/cmd/derive -scalar

// An Operand is one of the matrices in a product of the m×k matrix A and the k rows of B. Its strides
// are in bytes. The entries of A may have any strides, but a vector of B or C is contiguous.
type Operand struct {
	First  unsafe.Pointer
	Down   int // to the next row
	Across int // in A, to the next column; in C, to the second vector of a strip; in B, ignored in favour of C's
	Next   int // to the part of the operand that the next strip uses
}

// A row in the result of [Transpose32] has PanelPitch numbers: PanelColumns, and room to overrun by a vector.
const PanelColumns, PanelPitch = 96, PanelColumns + 8

// StripWidth returns how many float64 make a strip of two vectors.
func StripWidth() int { return max(vec.Bits()/32, 2) }

// Strips returns how many strips cover n float64.
func Strips(n int) int { return (n + StripWidth() - 1) >> bits.TrailingZeros(uint(StripWidth())) }

// TileRows returns how many rows of C [SubtractProduct] keeps in registers at once.
func TileRows() int {
	switch {
	case vec.AVX512():
		return 12
	case vec.AVX2():
		return 6
	}
	return 4
}

// SubtractProduct sums A B in float64 and then subtracts it from C, for some strips of two adjacent
// vectors. C's strips are adjacent too, and B's are b.Next apart. m and k are positive.
func SubtractProduct(c, a, b Operand, m, k, strips int) {
	c.Across = 4 * StripWidth()
	switch c.Next = 2 * c.Across; {
	case vec.AVX512():
		subtractStrips512(c, a, b, m, k, strips)
	case vec.AVX2():
		subtractStrips64(c, a, b, m, k, strips, 0)
	case vec.On():
		strips64(c, a, b, m, k, strips, 0, true)
		vec.Leave()
	default:
		strips64Scalar(c, a, b, m, k, strips, 0, true)
	}
}

// These kernels work on whole strips of float64, so they may read and write past the last of the n numbers.
var (
	// Pack copies the k×n matrix b to dst, one strip after another, so that each strip is contiguous.
	Pack = vec.Pick(pack, packScalar)
	// SubtractRows sets n numbers of dst to those of src less a weighted sum of k rows. Row i begins at the
	// address b + i·down, and its weight is at the address t + i·step.
	SubtractRows = vec.Pick(subtractRows, subtractRowsScalar)
	// Scale sets n numbers of dst to those of src times a factor.
	Scale = vec.Pick(scale, scaleScalar)
)
