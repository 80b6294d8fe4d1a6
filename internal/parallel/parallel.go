// Package parallel splits a loop over the threads that are free.
//
// All calls, concurrent or nested, share one limit on threads, so together they
// do not oversubscribe the cores. The caller always works too, and a loop of
// one chunk runs on the caller alone.
package parallel

import (
	"context"
	"fmt"
	"runtime/debug"

	"gophax/internal/scratch"
)

// A Body does the iterations from lo up to, but not including, hi.
type Body = func(lo, hi int) error

// For calls body on [0, grain), [grain, 2·grain), ... up to n, in parallel.
//
// The chunks depend on n and grain alone, so a result that is combined chunk by
// chunk has the same bits on any number of threads. A chunk should take from
// 20 µs to a few milliseconds. For stops when ctx is done or a chunk fails, and
// returns the error of the earliest chunk that failed. A panic becomes an error.
func For(ctx context.Context, n, grain int, body Body) error {
	if n <= max(grain, 1) {
		return alone(ctx, n, body)
	}
	return ForWith(ctx, n, grain, func(*scratch.Arena) Body { return body })
}

// ForWith is For with state for each worker. Every worker that gets a chunk calls start once to get its
// body. The arena that start receives lasts until that worker has finished.
func ForWith(ctx context.Context, n, grain int, start func(mem *scratch.Arena) Body) error {
	grain = max(grain, 1)
	if n <= grain {
		return alone(ctx, n, func(lo, hi int) error {
			mem := scratch.Borrow()
			defer mem.Return()
			return start(mem)(lo, hi)
		})
	}
	j := &job{ctx: ctx, n: n, grain: grain, chunks: (n-1)/grain + 1, start: start}
	j.share()
	return j.err
}

// alone runs a loop of at most one chunk, and allocates nothing.
func alone(ctx context.Context, n int, body Body) (err error) {
	if n <= 0 {
		return nil
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	defer func() {
		if p := recover(); p != nil {
			err = PanicError(p)
		}
	}()
	return body(0, n)
}

// Grain returns how many iterations, of about the given cost in nanoseconds
// each, make a chunk that is worth handing to another thread.
func Grain(nanoseconds int) int {
	const chunkTime = 50_000
	return max(chunkTime/max(nanoseconds, 1), 1)
}

// PanicError turns a recovered panic into an error. Any panic but a refused
// allocation is a bug, so the text carries the stack.
func PanicError(recovered any) error {
	if err := scratch.AsError(recovered); err != nil {
		return err
	}
	return fmt.Errorf("internal error, please report it: %v\n%s", recovered, debug.Stack())
}
