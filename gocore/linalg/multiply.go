package linalg

import (
	"context"

	"gophax/gocore/linalg/internal/batch"
	"gophax/gocore/linalg/internal/dense"
)

// Multiply overwrites c with the product of each m×k matrix in a and k×n matrix in b. Either
// argument may hold one matrix for the whole batch. It is plain arithmetic: nothing is scaled,
// and an infinity or a NaN spoils only the entries that it takes part in.
func Multiply[T Real](ctx context.Context, c, a, b []T, count, m, k, n int) error {
	call := begin[T](count, m, k, 0)
	job := &batch.Multiply{A: sharable(&call, "a", a, m, k), B: sharable(&call, "b", b, k, n), C: result(&call, "c", c, m, n)}
	call.order = max(call.order, n)
	call.addWork(m, k, n)
	return run(ctx, &call, job, dense.Multiply)
}
