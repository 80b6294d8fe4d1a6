//go:build cuda

package cuda

import (
	"maps"
	"slices"
)

// A launcher returns the job for a call, or nil if no kernel covers it. It sees shapes and
// parameters but no data, and must return nil for any call that the Go kernel would refuse.
type launcher = func(*launch) *job

// A job is the work that a call's kernels do.
type job struct {
	module   string
	coverage Coverage
	run      func()
}

// Coverage says how a call runs on a GPU.
type Coverage int

const (
	// OnHost means that the Go kernel runs on a copy of the buffers.
	OnHost Coverage = iota
	// Waits means that CUDA kernels run, and that the host may wait for them or allocate memory.
	Waits
	// Queued means that a fixed sequence of kernels is queued, and nothing else is done.
	Queued
)

// launchers has the ops with CUDA kernels.
var launchers = map[string]launcher{
	"solve":             solve,
	"inv":               inverse,
	"cholesky":          cholesky,
	"qr":                qr,
	"gamma_draw":        draw,
	"normal_draw":       draw,
	"gamma_grad":        grad,
	"sparse_take_dense": takeDense,

	"det":               det,
	"slogdet":           det,
	"cofactors":         det,
	"eigh":              eigh,
	"svd":               svd,
	"polar":             polar,
	"gammainc":          incomplete,
	"gammaincc":         incomplete,
	"gamma_density":     incomplete,
	"gammainc_jacobian": incomplete,

	"graph_paths":     search{task: findDistances, distances: "out"}.onEdges,
	"graph_paths_jvp": search{task: findJVP, given: "tangent", derivative: "out"}.onEdges,
	"graph_paths_vjp": search{task: findVJP, given: "cotangent", derivative: "out"}.onEdges,
	"graph_assign":    search{task: findVJP, given: "demand", derivative: "flows", distances: "dist"}.onEdges,
	"graph_grid":      search{task: findDistances, distances: "out"}.onCells,
	"graph_grid_jvp":  search{task: findJVP, given: "tangent", derivative: "out"}.onCells,
	"graph_grid_vjp":  search{task: findVJP, given: "cotangent", derivative: "out"}.onCells,

	"sparse_sum_duplicates": sum(""),
	"sparse_add":            sum("a_", "b_"),
	"sparse_multiply":       multiply,
	"sparse_matmul":         matmul,
	"sparse_matmul_partial": matmulPartial,
	"sparse_extract":        extract,
	"sparse_contract":       contract,
	"sparse_sample":         sample,
	"sparse_scatter":        scatter,
	"sparse_gather":         gather,
	"sparse_coordinates":    coordinates,
}

// Ops returns the names of the ops that have CUDA kernels.
func Ops() []string { return slices.Collect(maps.Keys(launchers)) }
