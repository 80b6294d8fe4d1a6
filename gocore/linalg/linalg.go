// Package linalg solves and factors many small dense matrices at once.
//
// A slice holds count row-major matrices, one after another. Matrices of up to 32 rows and
// columns are worked on one in each lane of a vector. Larger ones go to gonum, in float64, as
// do all in a build without GOEXPERIMENT=simd. Either way, a matrix gets the same bits at any
// place in any batch, on any number of threads.
//
// Every routine scales its input where it must, and so is backward stable at any magnitude.
// A matrix that holds an infinity or a NaN, or that is singular where it must not be, gets
// NaN in its results and leaves the others alone; [Condition] says why. An error means
// that an argument was wrong, that memory ran out, or that the context was done.
//
// A result must not overlap an argument.
package linalg

import (
	"context"
	"math"
	"math/bits"

	"gophax/gocore"
	"gophax/gocore/linalg/internal/batch"
	"gophax/gocore/linalg/internal/packed"
	"gophax/internal/lanes"
	"gophax/internal/parallel"
	"gophax/internal/scratch"
)

// Real is the type of a real entry.
type Real interface{ float32 | float64 }

// Scalar is the type of a real or complex entry.
type Scalar interface {
	Real | complex64 | complex128
}

// A call checks the arguments of one routine, and keeps the first error.
type call struct {
	count  int
	order  int  // the greatest number of rows or columns that must fit a pack
	work   int  // about how many vector operations a matrix takes
	single bool // the precision
	empty  bool // the matrix has no entries
	wanted bool // some result has entries
	err    error
}

// begin starts a call whose matrices are m×n, and take about cost·m·n·min(m,n) operations.
func begin[T Scalar](count, m, n, cost int) call {
	c := call{count: count, order: max(m, n), empty: min(m, n) == 0, single: batch.Of[T](nil, 0, 0, 0).Single}
	if count < 0 || min(m, n) < 0 {
		c.fail("the batch is %d×%d×%d, but no size may be negative", count, m, n)
	}
	c.work = 100
	c.addWork(m, n, 4+cost*min(m, n, hugeSize))
	return c
}

// hugeSize is a size from which one matrix is a chunk anyway.
const hugeSize = 1 << 16

// addWork counts the operations of an m×k by k×n product.
func (c *call) addWork(m, k, n int) {
	c.work += min(m, hugeSize) * min(k, hugeSize) * min(n, hugeSize)
}

func (c *call) fail(format string, args ...any) {
	if c.err == nil {
		c.err = gocore.Errorf(gocore.ErrInvalid, format, args...)
	}
}

// checkLength fails unless a slice holds count matrices of the given size.
func (c *call) checkLength(name string, length, count, rows, cols int) {
	over, size := bits.Mul64(uint64(rows), uint64(cols))
	more, total := bits.Mul64(size, uint64(count))
	if min(rows, cols) < 0 || over|more != 0 || size > math.MaxInt/2 || total != uint64(length) {
		c.fail("%s has %d entries, but must have %d×%d×%d", name, length, count, rows, cols)
	}
}

// input returns an argument with a matrix for each element of the batch.
func input[T Scalar](c *call, name string, data []T, rows, cols int) batch.Stack {
	c.checkLength(name, len(data), c.count, rows, cols)
	return batch.Of(data, c.count, rows, cols)
}

// sharable returns an argument that may instead be one matrix for the whole batch.
func sharable[T Scalar](c *call, name string, data []T, rows, cols int) batch.Stack {
	count := c.count
	if len(data) == rows*cols {
		count = 1
	}
	c.checkLength(name, len(data), count, rows, cols)
	return batch.Of(data, count, rows, cols)
}

// result returns a result.
func result[T Scalar](c *call, name string, data []T, rows, cols int) batch.Stack {
	c.wanted = c.wanted || len(data) > 0
	return input(c, name, data, rows, cols)
}

// A starter makes the loop body of one worker.
type starter = func(*scratch.Arena) parallel.Body

// run does a job with the vector kernels if it can, and else with the one for large matrices.
func run[Job any](ctx context.Context, c *call, job *Job, large func(*Job, *scratch.Arena) parallel.Body) error {
	if c.packable() {
		// Long chunks, where there are enough of them, keep threads from faulting in the same huge page.
		packs := parallel.Grain(c.work / 4)
		packs = min(max(c.count/packed.MaxLanes/(8*parallel.Threads()), packs), 64*packs)
		return c.spread(ctx, c.count, packs*packed.MaxLanes, c.packed(job))
	}
	return c.spread(ctx, c.count, parallel.Grain(c.work), func(mem *scratch.Arena) parallel.Body { return large(job, mem) })
}

func (c *call) packable() bool { return c.order <= packed.MaxOrder && !c.empty && lanes.Bits() > 0 }

func (c *call) packed(job any) starter {
	body := packed.Body64
	if c.single {
		body = packed.Body32
	}
	return func(mem *scratch.Arena) parallel.Body { return body(job, mem) }
}

// spread runs n iterations in parallel, unless the call has failed.
func (c *call) spread(ctx context.Context, n, grain int, start starter) error {
	if c.err != nil || !c.wanted {
		return c.err
	}
	return parallel.ForWith(ctx, n, grain, start)
}
