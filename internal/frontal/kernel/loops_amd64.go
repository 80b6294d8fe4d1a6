//go:build go1.27 && goexperiment.simd

package kernel

import (
	"unsafe"

	"gophax/internal/vec"
)

// assembled reports whether the hottest loops run as assembly, which gives the same bits. Go copies
// every sum twice in each step of them, and that takes longer than the arithmetic.
var assembled = vec.AVX2() && !vec.AVX512()

// factorReals is factor for real numbers, and n unknowns, which are at least one. It makes one triangle or two.
//
//go:noescape
func factorReals(x, l, u, pivots, reciprocals, diagonal, lower, upper unsafe.Pointer, first, rows, aFirst, aRows, firstTail *int32, tails *Tail, n, sides int, share float64)

// substitute is solve for real numbers, and at least one unknown.
//
//go:noescape
func substitute(y, x, l, u, reciprocals unsafe.Pointer, first, rows *int32, lo, hi int32)

// addSquares is AddFour for a positive multiple of four entries, which it transposes in squares. It
// asks for the memory of the next four matrices, in case they follow as these do.
//
//go:noescape
func addSquares(pairs *float64, slots []int32, a, b, c, d *float64)
