//go:build go1.27 && goexperiment.simd

package packed

import "math"

// What differs between the precisions.
const (
	eps32, eps64 = 0x1p-24, 0x1p-53 // the unit roundoff

	maxFinite32, maxFinite64 = math.MaxFloat32, math.MaxFloat64
	minNormal32, minNormal64 = 0x1p-126, 0x1p-1022

	// Between 1/roomy and roomy, a number has room for all its digits below, and to be
	// multiplied by a condition number above. One outside is moved by nudge.
	roomy32, roomy64 = 0x1p90, 0x1p900
	nudge32, nudge64 = 0x1p40, 0x1p128

	// Elimination needs less room above: a matrix is moved down only from ceiling, by
	// drop, and so keeps its least entries.
	ceiling32, ceiling64 = 0x1p116, 0x1p1000
	drop32, drop64       = 0x1p-12, 0x1p-24

	// The least number whose square is roomy.
	leastRoot32, leastRoot64 = 0x1p-45, 0x1p-450

	// The size to which eigh and the SVD scale a matrix. It is as large as leaves the squares of its
	// entries roomy, so that small entries keep the most room below.
	normalised32, normalised64 = 0x1p43, 0x1p448

	// The exponential's series has the square of this many terms.
	expStride32, expStride64 = 3, 4
)

// The integers as wide as each precision.
type (
	word32 = uint32
	word64 = uint64
)

// An iteration for one eigenvalue or singular value takes two or three sweeps. After
// patience of them, it settles for an error that is small beside the whole matrix, and
// not beside its neighbours. After maxSweeps it gives NaN.
const (
	patience  = 30
	maxSweeps = 80
)

// maxUnshifted bounds the sweeps without a shift, which converge only linearly.
const maxUnshifted = 400

// A matrix counts as graded if its rows or columns differ in size by more than these ratios. The
// eigenvalues of a Hermitian one then differ by the square of the ratio.
const gradedHermitian, gradedGeneral = 8, 32

var (
	inf32, inf64 = float32(math.Inf(1)), math.Inf(1)
	nan32, nan64 = float32(math.NaN()), math.NaN()
)

// The numbers in a matrix that is worth prefetching. Smaller ones make one stream together. A larger
// one is a stream of its own, and would push the pack out of the cache.
const minPrefetch, maxPrefetch = 8, 400
