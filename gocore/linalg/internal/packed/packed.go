// Package packed works on small matrices, one in each lane of a vector.
//
// A kernel transposes as many matrices as a vector has lanes into a pack, runs the
// scalar algorithm with a vector in place of each number, and transposes the results
// back. Each choice that depends on the data (a pivot, a scale, whether to iterate
// again) is made for each lane with a mask. Work is skipped only where it would change
// no lane, so a matrix gets the same bits whatever its neighbours are.
//
// Elimination and substitution let an infinity stand for a number that grows without bound. IEEE
// arithmetic then gives the limit of each result, or NaN, provided that no product is skipped because a
// factor is zero: that zero may have come from a division by an infinity.
//
// There are four more kinds of kernel:
//
//   - An unblocked kernel takes one small matrix at a time, with vectors along its rows.
//   - A blocked kernel does the same for a real matrix that would outgrow the cache in a pack.
//   - A tall kernel spreads the rows of one long matrix over the lanes.
//   - A scalar kernel is a packed one with a single lane of float64, and takes a matrix of any size.
//     Command derive generates it.
//
// A job holds the checked operands of one routine. A function named ...Body32 or ...Body64 takes a job,
// and returns one worker's loop body. A packed body takes a range of the batch that starts at a multiple
// of MaxLanes.
//
// A parameter named parts is 1 for real entries and 2 for complex ones.
//
// The code for float64 is derived from that for float32, and so are the scalar kernels. So a branch on
// lanes32() == 1 is taken only in a scalar kernel, where the numbers are float64. Loops that need no
// index count down, because Go 1.27 cannot compile "for range n" in vector code.
package packed

import (
	"gophax/gocore/linalg/internal/batch"
	"gophax/internal/dense"
	"gophax/internal/vec"
)

//go:generate go run gophax/internal/cmd/unroll
//go:generate go run gophax/internal/cmd/derive -scalar -roots SolveBody64,ConditionBody64,LUBody64,DetBody64,CofactorBody64,CholeskyBody64,QRBody64,RawQRBody64,ReflectBody64,EighBody64,SVDBody64,CondBody64,PolarBody64,LeastSquaresBody64,MatmulBody64,ExpBody64

// MaxOrder is the limit on rows and columns up to which LU and Cholesky prefer a packed kernel to a blocked one.
// It is also the limit of the unblocked kernels and of the CUDA kernels. Beyond it a pack outgrows the L1
// cache, and one matrix fills a vector by itself.
const MaxOrder = 32

// MaxPacked is the limit on rows and columns up to which packed kernels take the work that has no blocked
// kernel. A few packs of this order still fit the L2 cache.
const MaxPacked = 64

// In a large batch, packs are faster than the blocked kernels up to MaxPacked, provided that a solve has
// at most FewColumns right-hand sides. A pack is chosen only where the two kinds round alike, so the choice
// changes no bit. They round differently in a solve with the transpose of a general matrix.
const FewColumns = 8

// LeastBatch is the smallest batch beyond MaxOrder that is worth a pack. A pack takes as long as LAPACK does for
// two to six such matrices, however few of its lanes are in use.
const LeastBatch = 6

// AlwaysPacked is the order up to which the size of the batch does not choose the kernel of QR, Eigh, the SVD or
// least squares. Beyond it, the packed kernels must give real vectors the signs that the blocked ones do.
const AlwaysPacked = 16

// SpectralUpTo returns the greatest order at which packs beat the blocked Eigh and SVD on count matrices.
func SpectralUpTo(count int) int { return min(AlwaysPacked+8*min(count-1, MaxPacked), MaxPacked) }

// The exponential of a real matrix is faster in the blocked kernel beyond the order MaxPackedExp. In a batch of up
// to MaxUnblocked matrices, it is faster there beyond MaxLoneExp.
const MaxPackedExp, MaxLoneExp = 24, 6

// MaxHeight is the longest side of a packed matrix in QR, the SVD and least squares, whose other side is
// at most MaxPacked. A longer matrix goes to the tall kernels.
const MaxHeight = 128

// MaxEntries is the most entries of a packed matrix in the routines on raw reflectors, which have no tall
// kernels.
const MaxEntries = MaxHeight * MaxOrder

// TallGroupSize returns how many matrices form a group, if the vectors have enough lanes. The tall kernels
// of the SVD and least squares reduce a group's matrices to their square R factors one at a time, and then
// decompose those factors together, in one pack. A group of several matrices holds at most 2¹⁹ numbers.
func TallGroupSize(a *batch.Stack) int { return min(max(1<<19/a.Size(), 1), MaxLanes) }

// MaxBlocked is the greatest order for the blocked kernels, which take one real matrix at a time.
const MaxBlocked = 128

// MaxBlockedHeight is the longest side of a matrix in the blocked SVD, whose other side is at most MaxBlocked.
const MaxBlockedHeight = 512

// MaxRowwise is the limit on the rows and columns of a real product in package rowwise.
const MaxRowwise = 96

// This fails to compile unless a panel holds a row of that length.
const _ = uint(dense.PanelColumns - MaxRowwise)

// BlockedSystems returns how many systems a blocked kernel sees in a job, and the number of right-hand
// sides of each. If all the systems share one matrix and one set of pivots, they count as one.
func BlockedSystems(s *batch.System, x *batch.Stack) (count, columns int) {
	if s.A.Count == 1 && len(s.Pivots) <= s.A.Rows {
		return 1, x.Count * x.Cols
	}
	return x.Count, x.Cols
}

// MaxLanes is a multiple of the number of lanes in every vector.
const MaxLanes = 16

// TileColumns is how many columns of a wide right-hand side are solved at once.
const TileColumns = 8 * MaxLanes

// Tiles returns how many tiles cover that many columns.
func Tiles(columns int) int { return (columns + TileColumns - 1) / TileColumns }

// A pack costs the same however few of its lanes are in use. So a batch of a few matrices goes to the
// unblocked kernels. Each does the arithmetic of its packed kernel in the same order, and so gives the
// same bits. They handle only the ordinary case. If a matrix needs scaling, cannot be factored or is
// not finite, they return false, and the packed kernel must do the job.

// A Workspace is the working memory of an unblocked kernel, aligned for vectors.
type Workspace [panels][panelBytes]byte

const (
	panels = 3
	// The padding keeps the same row of different panels out of the same set of the cache.
	panelBytes = MaxOrder*MaxOrder*8 + 5*64
)

// MaxUnblocked returns the largest batch that the unblocked kernels finish sooner than a pack. It was
// measured for orders up to 32, and hardly depends on the order. For float32, single is set.
func MaxUnblocked(single bool) int {
	lanes := vec.Bits() / 64
	if single {
		lanes *= 2
	}
	return min(lanes/2, 3)
}
