package linalg

import (
	"context"

	"gophax/gocore/linalg/internal/batch"
	"gophax/gocore/linalg/internal/packed"
	"gophax/gocore/linalg/internal/rowwise"
	"gophax/internal/parallel"
	"gophax/internal/vec"
)

// Products describes Count products of an M×K matrix A and a K×N matrix B.
type Products struct {
	Count, M, K, N         int
	TransposeA, TransposeB bool // that argument holds Aᵀ or Bᵀ, not conjugated
}

// Matmul overwrites c with each product A B. Either argument may hold one matrix for the whole batch.
// Unlike most routines here, it does not rescale huge or tiny inputs to avoid overflow or underflow. An
// infinity or a NaN reaches only the entries that it takes part in.
func Matmul[T Scalar](ctx context.Context, c, a, b []T, p Products) error {
	call := newCall[T](p.Count, p.M, p.K, 0)
	job := packed.Matmul{
		A: operand(&call, "a", a, p.M, p.K, p.TransposeA), TransposeA: p.TransposeA,
		B: operand(&call, "b", b, p.K, p.N, p.TransposeB), TransposeB: p.TransposeB,
		C: result(&call, "c", c, p.M, p.N), K: p.K,
	}
	call.order = max(call.order, p.N)
	call.addWork(p.M, p.K, p.N*job.C.Parts*job.C.Parts)
	if call.real && call.order <= packed.MaxRowwise && !call.empty && vec.AVX2() {
		// As in the function run, long chunks keep two threads from taking page faults on one huge page.
		grain := parallel.Grain(rowwise.Time(&job))
		grain = min(max(p.Count/(8*parallel.Threads()), grain), 64*grain)
		return call.runParallel(ctx, p.Count, grain, workerFor(new(job), call.single, rowwise.Body[float32], rowwise.Body[float64]))
	}
	return run(ctx, &call, new(job), packed.MatmulBody64Scalar, packed.MatmulBody32, packed.MatmulBody64)
}

// operand returns an argument that holds rows×cols matrices, or their transposes.
func operand[T Scalar](c *call, name string, data []T, rows, cols int, transposed bool) batch.Stack {
	if transposed {
		rows, cols = cols, rows
	}
	return sharable(c, name, data, rows, cols)
}
