//go:build go1.27 && goexperiment.simd

package packed

import "math"

// These constants differ between the precisions.
const (
	eps32, eps64 = 0x1p-24, 0x1p-53 // the unit roundoff

	maxFinite32, maxFinite64 = math.MaxFloat32, math.MaxFloat64
	minNormal32, minNormal64 = 0x1p-126, 0x1p-1022

	// A number between 1/safeMax and safeMax can be multiplied or divided by a condition number without
	// overflow or underflow. A smaller matrix is multiplied by scaleUp, and a larger one divided by it.
	safeMax32, safeMax64 = 0x1p90, 0x1p900
	scaleUp32, scaleUp64 = 0x1p40, 0x1p128

	// Elimination needs less headroom, so a matrix is multiplied by scaleDown only if it is larger than
	// eliminationMax. Scaling so little and so seldom keeps its smallest entries from underflowing.
	eliminationMax32, eliminationMax64 = 0x1p116, 0x1p1000
	scaleDown32, scaleDown64           = 0x1p-12, 0x1p-24

	// The least number whose square is at least 1/safeMax.
	safeRoot32, safeRoot64 = 0x1p-45, 0x1p-450

	// The size to which eigh and the SVD scale a matrix. It is nearly the largest whose square is below
	// safeMax, which keeps the small entries furthest from underflow.
	normalised32, normalised64 = 0x1p43, 0x1p448

	// The Taylor series of exp has expStride² terms, and is evaluated from the first expStride powers.
	expStride32, expStride64 = 3, 4
)

// The integers as wide as each precision.
type (
	word32 = uint32
	word64 = uint64
)

// An iteration for one eigenvalue or singular value usually takes two or three sweeps. After
// strictSweeps, it accepts an error that is small relative to the whole matrix rather than to the
// value. After maxSweeps it gives NaN.
const (
	strictSweeps = 30
	maxSweeps    = 80
)

// maxLaguerre bounds the steps of Laguerre's iteration, which converges only linearly to a multiple root.
const maxLaguerre = 8

// longRow is the length from which a scalar elimination adds whole rows with gonum's assembly.
const longRow = 16

// A sum of more than longSum terms is taken in parts. If its terms are alike, their rounding errors do not
// cancel, and would grow with its length.
const longSum = 32

// The square root of a number just beside a power of 4 is rounded down more often than up. So the rotations
// for singular values near 1, or another power of 2, would lengthen the vectors (Pereira, Lotfi and Langou,
// "Numerical analysis of Givens rotation", 2022). Multiplying by offPowerOfTwo first avoids that bias.
const offPowerOfTwo = 0.8377

// maxUnshifted bounds the SVD's sweeps without a shift, which converge only linearly.
const maxUnshifted = 400

// A matrix counts as graded if its rows or columns differ in size by more than these ratios. The
// eigenvalues of a Hermitian one then differ by the square of the ratio.
const gradedHermitian, gradedGeneral = 8, 32

var (
	inf32, inf64 = float32(math.Inf(1)), math.Inf(1)
	nan32, nan64 = float32(math.NaN()), math.NaN()
)

// A strip of columns takes up to stripBytes, so that it stays in the L1 cache beside one more column.
const stripBytes = 24 << 10

// If a pack takes more than waitBytes, a rotations32 saves up to maxWaiting sweeps and applies them together.
const maxWaiting, waitBytes = 12, 40 << 10

// Prefetching pays for matrices whose count of numbers is in this range. The hardware prefetcher
// handles smaller ones by itself, and larger ones would push the pack out of the cache.
const minPrefetch, maxPrefetch = 10, 400
