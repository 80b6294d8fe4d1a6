//go:build go1.27 && goexperiment.simd

package kernel

import (
	"unsafe"

	"gophax/internal/vec"
)

// useAssembly reports whether the hottest loops run as assembly, which gives the same bits as the Go
// forms. With vectors of 256 bits it solves a batch 1.2 to 1.5 times faster.
var useAssembly = vec.AVX2() && !vec.AVX512()

// factorReals is [Factor] for real matrices of order n > 0. sides is 1 to compute only L, and 2 for U too. The
// entries off the diagonal are multiplied by weight as they are read.
//
//go:noescape
func factorReals(x, l, u, pivots, reciprocals, diagonal, lower, upper unsafe.Pointer, first, rows, aFirst, aRows, firstTail *int32, tails *Tail, n, sides int, weight float64)

// substitute is [Solve] with both sweeps, for real numbers and at least one unknown.
//
//go:noescape
func substitute(y, x, l, u, reciprocals unsafe.Pointer, first, rows *int32, lo, hi int32)

// addSquares is AddFour for a positive multiple of four entries, which it transposes in 4×4 squares. It
// prefetches the next four matrices, assuming that they follow at the same spacing.
//
//go:noescape
func addSquares(pairs *float64, slots []int32, a, b, c, d *float64)

// ForwardOne is [PanelKernels.Forward] for one real right-hand side, and needs AVX2. The panel l has size rows,
// which are at least four, and at least one pivot.
//
//go:noescape
func ForwardOne(x, l *float64, rows *int32, size, pivots int)

// BackwardOne is [PanelKernels.Backward], in the manner of [ForwardOne].
//
//go:noescape
func BackwardOne(y, x, l *float64, rows, from *int32, size, pivots int)

// SubtractProduct subtracts A x from y, or Aᵀ x if transposed is 1, and adds the moduli of the terms to sizes. It
// needs AVX2, and at least one value. The entries are a row and a column for each, and a negative row marks padding.
//
//go:noescape
func SubtractProduct(y, sizes, values, x []float64, entries *int32, transposed int)

// Prefetch asks the processor to bring some values into its cache, and does not wait for them.
//
//go:noescape
func Prefetch(values []float64)
