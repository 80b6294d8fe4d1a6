package dense

import "unsafe"

// These kernels need AVX2. They are assembly because Go's vector code copies every accumulator at each step
// and cannot broadcast from memory, and so takes three times as many instructions.

// SetStrips32 sets strips of C to A B: first the wide strips, of two vectors, and then the narrow ones.
// It writes the rows in order, so a vector may spill from one row into the next. m and k are positive.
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
func subtractStrips64(c, a, b Operand, m, k, wide, narrow int)

// Transpose32 writes the transpose of a rows×k matrix into a panel with rows of [PanelPitch] numbers.
// It rounds rows up to a whole vector, and k to half of one.
//
//go:noescape
func Transpose32(panel, b unsafe.Pointer, rows, k int)

//go:noescape
func Transpose64(panel, b unsafe.Pointer, rows, k int)

// Eliminate32 does one step of LU on an m×n matrix of adjacent vectors, with a matrix in each lane and m > 1.
// It swaps the first row with the one that each lane of row names. Then it adds multiples of that row
// to the others, taking the multipliers from the column l.
//
//go:noescape
func Eliminate32(a, l, row unsafe.Pointer, aDown, lDown, m, n int)

//go:noescape
func Eliminate64(a, l, row unsafe.Pointer, aDown, lDown, m, n int)
