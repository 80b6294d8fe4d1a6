// Package linalg solves and factors many small dense matrices at once.
//
// A slice holds count row-major matrices, one after another, of real or complex numbers. A routine with
// a second type, R, needs the real type of the same precision there.
//
// Matrices of up to 32 rows and columns are worked on one in each lane of a SIMD vector. In [QR], [SVD]
// and [LeastSquares], one side may have any length. Real square matrices of up to 128 rows have blocked
// kernels in the solvers, [LU], [Cholesky] and the determinants. Other matrices are factored by
// unblocked scalar code in float64, as are all in a build without GOEXPERIMENT=simd. Either way, a
// matrix gets the same bits at any place in any batch, on any number of threads.
//
// Every routine scales its input where it must, and so is backward stable at any magnitude.
// A matrix that is singular where it must not be gets NaN in its results and leaves the others
// alone; [Condition] says why. An error means that an argument was wrong, that memory ran out,
// or that the context was done.
//
// The solvers, [LU], [Cholesky] and the determinants treat an infinity as a number that grows without
// bound: each entry of a result is its limit, or NaN. A NaN spreads to the entries that are computed
// from it. In the other routines, a matrix that holds either gets NaN throughout.
//
// A result must not overlap an argument.
package linalg

// Real is the type of a real entry.
type Real interface{ float32 | float64 }

// Scalar is the type of a real or complex entry.
type Scalar interface {
	Real | complex64 | complex128
}
