// Package linalg solves and factors many small dense matrices at once.
//
// A slice holds count row-major matrices, one after another, of real or complex numbers. Where a
// routine has a second type parameter, R, it must be the real type of the same precision as T.
//
// Matrices of up to 64 rows and columns are worked on one in each lane of a SIMD vector. In [QR], [SVD]
// and [LeastSquares], one side may be up to 128, and separate vector kernels take any greater length.
// [RawQR] and [Reflect] have vector kernels for any shape of up to 4,096 entries.
// Real square matrices of 33 to 128 rows have blocked kernels in the solvers, [LU], [Cholesky], the
// determinants, [Eigh] and [Exp]. So do real matrices of up to 128×512, or 512×128, in [SVD]. Other matrices
// are factored by scalar code in float64, as are all in a build without GOEXPERIMENT=simd. Either way, a matrix
// gets the same bits at any position in a batch, on any number of threads. The size of the batch matters only
// to [Eigh] and [SVD], which take the blocked kernels from order 33 on if there are fewer than six matrices.
//
// Every routine but [Matmul] and [Reflect] scales its input where it must, and so is backward stable at
// any magnitude. If a routine needs a nonsingular matrix, a singular one gets NaN results, without
// affecting the rest of the batch; [Condition] says why. An error means that an argument was wrong, that
// memory ran out, or that the context was done.
//
// The solvers, [LU], [Cholesky] and the determinants treat an infinity as a number that grows without
// bound: each entry of a result is its limit, or NaN. A NaN spreads to the entries that are computed
// from it. In the other routines, except [Matmul], [Reflect] and [Cond], a matrix that holds an infinity
// or a NaN gets NaN throughout.
//
// A result must not overlap an argument.
package linalg

// Real is the type of a real entry.
type Real interface{ float32 | float64 }

// Scalar is the type of a real or complex entry.
type Scalar interface {
	Real | complex64 | complex128
}
