package dense

import "unsafe"

// These kernels need AVX2. Those whose names end in AVX512 need that instead, and have vectors that are twice
// as wide. They are assembly because Go's vector code copies every accumulator at each step and
// cannot broadcast from memory, and so takes three times as many instructions.

// SetStrips32 computes C = A B in strips of columns. It first does the given number of wide strips, which
// are two vectors across, and then the narrow ones, which are one. C's rows may be shorter than a vector:
// they are written in order, so each overwrites what spilled from the one before. m and k are positive.
//
//go:noescape
func SetStrips32(c, a, b Operand, m, k, wide, narrow int)

//go:noescape
func SetStrips64(c, a, b Operand, m, k, wide, narrow int)

//go:noescape
func addStrips32(c, a, b Operand, m, k, wide, narrow int)

//go:noescape
func addStrips64(c, a, b Operand, m, k, wide, narrow int)

//go:noescape
func SetStrips32AVX512(c, a, b Operand, m, k, wide, narrow int)

//go:noescape
func SetStrips64AVX512(c, a, b Operand, m, k, wide, narrow int)

//go:noescape
func addStrips32AVX512(c, a, b Operand, m, k, wide, narrow int)

//go:noescape
func addStrips64AVX512(c, a, b Operand, m, k, wide, narrow int)

//go:noescape
func subtractStrips64(c, a, b Operand, m, k, wide, narrow int)

// subtractStrips512 is [SubtractProduct] with AVX-512.
//
//go:noescape
func subtractStrips512(c, a, b Operand, m, k, strips int)

// Transpose32 writes the transpose of a rows×k matrix into a panel with rows of [PanelPitch] numbers.
// It overruns both arrays: the number of rows is rounded up to whole vectors, and k to half vectors.
//
//go:noescape
func Transpose32(panel, b unsafe.Pointer, rows, k int)

//go:noescape
func Transpose64(panel, b unsafe.Pointer, rows, k int)

// Eliminate32 does one step of LU on a pack of m×n matrices, one in each lane, with m > 1. The vector at row
// holds the index of each lane's pivot row, as a float. That row is swapped with the first, and multiples of
// it are added to the others, with the multipliers from the column l. The vectors in a row of a are adjacent,
// and aDown and lDown are the distances in bytes between the rows of a and of l. An entry is one vector if
// parts is 1. If parts is 2, it is complex, and its imaginary part is the next vector.
//
//go:noescape
func Eliminate32(a, l, row unsafe.Pointer, aDown, lDown, m, n, parts int)

//go:noescape
func Eliminate64(a, l, row unsafe.Pointer, aDown, lDown, m, n, parts int)

//go:noescape
func Eliminate32AVX512(a, l, row unsafe.Pointer, aDown, lDown, m, n, parts int)

//go:noescape
func Eliminate64AVX512(a, l, row unsafe.Pointer, aDown, lDown, m, n, parts int)
