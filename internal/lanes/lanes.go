// Package lanes says whether the vector kernels are in use, and how wide they are.
package lanes

// Bits returns the width of a vector, or 0 where the scalar kernels run: in a
// build without GOEXPERIMENT=simd, and where vectors would only be emulated.
func Bits() int { return bits }
