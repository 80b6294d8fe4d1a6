package linalg

import (
	"context"

	"gophax/gocore/linalg/internal/batch"
	"gophax/gocore/linalg/internal/packed"
	"gophax/internal/check"
	"gophax/internal/parallel"
	"gophax/internal/scratch"
	"gophax/internal/vec"
)

// A call checks the arguments of one routine, keeps the first error, and chooses a kernel. Package packed
// defines a job and the kinds of kernel: packed, unblocked, blocked, tall and scalar.
type call struct {
	count    int
	order    int  // the greatest dimension that a packed kernel would have to hold
	maxOrder int  // the greatest order that this call gives to a packed kernel
	work     int  // about how many vector operations a matrix takes
	single   bool // the numbers are float32
	real     bool // the entries are real
	empty    bool // the matrix has no entries
	wanted   bool // some result has entries
	err      error
}

// newCall starts a call whose matrices are m×n, and take about cost·m·n·min(m,n) operations.
func newCall[T Scalar](count, m, n, cost int) call {
	kind := batch.Of[T](nil, 0, 0, 0)
	c := call{count: count, order: max(m, n), maxOrder: packed.MaxPacked, empty: min(m, n) == 0, single: kind.Single, real: kind.Parts == 1}
	if count < 0 || min(m, n) < 0 {
		c.require(check.Invalid("the batch is %d×%d×%d, but no size may be negative", count, m, n))
	}
	c.work = 100
	c.addWork(m, n, kind.Parts*(4+cost*min(m, n, hugeSize)))
	return c
}

// newElimination is newCall for a routine built on LU or Cholesky. Its packed kernel takes real square matrices
// only up to MaxOrder, unless packIfMany raises that limit. Most such routines have a blocked kernel beyond it.
func newElimination[T Scalar](count, m, n, cost int) call {
	c := newCall[T](count, m, n, cost)
	if c.real && m == n {
		c.maxOrder = packed.MaxOrder
	}
	return c
}

// hugeSize caps each size in the estimate of the work, so that the estimate cannot overflow.
const hugeSize = 1 << 16

// addWork adds the operations of an m×k by k×n product to the estimate of the work.
func (c *call) addWork(m, k, n int) {
	c.work += min(m, hugeSize) * min(k, hugeSize) * min(n, hugeSize)
}

// require keeps the result of a check, unless an earlier one has failed.
func (c *call) require(err error) {
	if c.err == nil {
		c.err = err
	}
}

// input returns an argument with a matrix for each element of the batch.
func input[T Scalar](c *call, name string, data []T, rows, cols int) batch.Stack {
	c.require(check.Length(name, len(data), c.count, rows, cols))
	return c.checkPrecision(name, batch.Of(data, c.count, rows, cols))
}

// sharable returns an argument that may instead be one matrix for the whole batch.
func sharable[T Scalar](c *call, name string, data []T, rows, cols int) batch.Stack {
	c.require(check.Sharable(name, len(data), c.count, rows, cols))
	count := c.count
	if len(data) == rows*cols {
		count = 1
	}
	return c.checkPrecision(name, batch.Of(data, count, rows, cols))
}

// checkPrecision checks the precision of an operand whose type may differ from the matrices'.
func (c *call) checkPrecision(name string, s batch.Stack) batch.Stack {
	if s.Single != c.single {
		c.require(check.Invalid("%s must have the precision of a", name))
	}
	return s
}

// result is like input, for an array that the call overwrites.
func result[T Scalar](c *call, name string, data []T, rows, cols int) batch.Stack {
	c.wanted = c.wanted || len(data) > 0
	return input(c, name, data, rows, cols)
}

// An unblockedKernel tries element i of a job. The job is passed by value to keep it off the heap.
type unblockedKernel[Job any] = func(job Job, i int, work *packed.Workspace) bool

// tryUnblocked does a job of a few matrices with an unblocked kernel, and reports whether that
// succeeded. If it did not, for any reason, the caller must pass the job to run.
func tryUnblocked[Job any](ctx context.Context, c *call, job *Job, unblocked32, unblocked64 unblockedKernel[Job]) bool {
	if c.err != nil || !c.wanted || !c.real || !c.packable() || c.order > packed.MaxOrder || c.count > packed.MaxUnblocked(c.single) || ctx.Err() != nil {
		return false
	}
	var mem scratch.Arena
	defer mem.Release(new(error))
	defer vec.Leave()
	work, kernel := &scratch.Make[packed.Workspace](&mem, 1)[0], unblocked64
	if c.single {
		kernel = unblocked32
	}
	for i := range c.count {
		if !kernel(*job, i, work) {
			return false
		}
	}
	return true
}

// A newWorker makes the loop body of one worker.
type newWorker = func(*scratch.Arena) parallel.Body

// A kernel returns the loop body of one worker, which takes a range of a job's matrices.
type kernel[Job any] = func(*Job, *scratch.Arena) parallel.Body

// run does a job with a packed kernel if it can, and else with the scalar one.
func run[Job any](ctx context.Context, c *call, job *Job, scalar, packed32, packed64 kernel[Job]) error {
	if c.packable() {
		// A large batch gets longer chunks, so that two threads seldom take page faults on one huge page.
		packs := parallel.Grain(c.work / 2)
		packs = min(max(c.count/packed.MaxLanes/(8*parallel.Threads()), packs), 64*packs)
		return c.runParallel(ctx, c.count, packs*packed.MaxLanes, workerFor(job, c.single, packed32, packed64))
	}
	return c.runParallel(ctx, c.count, parallel.Grain(c.work), workerFor(job, c.single, scalar, scalar))
}

// runTall is like run, for QR, the SVD and least squares, whose matrices may have one side of any length.
// The tall kernels need the short side, and the number of right-hand sides (columns), to fit a pack. They also
// take a lone matrix of middling size, which would leave most of a pack idle, except in an SVD.
func runTall[Job any](ctx context.Context, c *call, job *Job, a *batch.Stack, columns int, scalar, packed32, packed64, tall32, tall64 kernel[Job]) error {
	c.order = max(min(a.Rows, a.Cols), columns)
	short, long := min(a.Rows, a.Cols), max(a.Rows, a.Cols)
	_, svd := any(job).(*packed.SVD)
	lone := c.count == 1 && !svd && c.real && short > packed.AlwaysPacked && long > max(short, packed.MaxOrder)
	if c.err != nil || !c.packable() || long <= packed.MaxHeight && !lone {
		return run(ctx, c, job, scalar, packed32, packed64)
	}
	group := max(min(packed.TallGroupSize(a), c.count/parallel.Threads()), 1)
	return c.runParallel(ctx, c.count, group*parallel.Grain(group*c.work/16), workerFor(job, c.single, tall32, tall64))
}

// packIfMany gives matrices that fit a pack to the packed kernel rather than the blocked one, if there are
// enough to keep every lane of every thread busy. The two kernels must give the same bits.
func (c *call) packIfMany() {
	if c.count >= 2*packed.MaxLanes*parallel.Threads() {
		c.maxOrder = packed.MaxPacked
	}
}

// blocked reports whether the blocked kernels should take the matrices, provided that they are square.
func (c *call) blocked() bool {
	return c.order > c.maxOrder && c.order <= packed.MaxBlocked && c.real && vec.On()
}

// runBlocked does n iterations of a job with a blocked kernel. An iteration is one matrix or, in a solve, some
// columns of one system's right-hand side.
func runBlocked[Job any](ctx context.Context, c *call, job *Job, n int, blocked32, blocked64 kernel[Job]) error {
	return c.runParallel(ctx, n, parallel.Grain(c.work/32), workerFor(job, c.single, blocked32, blocked64))
}

// packable reports whether the matrices can go to the packed kernels.
func (c *call) packable() bool { return c.order <= c.maxOrder && !c.empty && vec.On() }

// workerFor chooses the kernel for the precision.
func workerFor[Job any](job *Job, single bool, packed32, packed64 kernel[Job]) newWorker {
	body := packed64
	if single {
		body = packed32
	}
	return func(mem *scratch.Arena) parallel.Body { return body(job, mem) }
}

// runParallel runs n iterations in parallel, unless the call has failed.
func (c *call) runParallel(ctx context.Context, n, grain int, start newWorker) error {
	if c.err != nil || !c.wanted {
		return c.err
	}
	return parallel.ForWith(ctx, n, grain, start)
}
