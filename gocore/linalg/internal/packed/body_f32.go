//go:build go1.27 && goexperiment.simd

package packed

import (
	"gophax/gocore/linalg/internal/batch"
	"gophax/internal/parallel"
	"gophax/internal/scratch"
)

// Body32 returns the loop body of one worker, for a job from package batch in float32.
// The body takes a range of the batch that starts at a multiple of MaxLanes.
func Body32(job any, mem *scratch.Arena) parallel.Body {
	switch job := job.(type) {
	case *batch.Solve:
		return solveBody32(job, mem)
	case *batch.WideSolve:
		return solveWideBody32((*batch.Solve)(job), mem)
	case *batch.Condition:
		return conditionBody32(job, mem)
	case *batch.Multiply:
		return multiplyBody32(job, mem)
	case *batch.LU:
		return luBody32(job, mem)
	case *batch.Det:
		return detBody32(job, mem)
	case *batch.Cofactor:
		return cofactorBody32(job, mem)
	case *batch.Cholesky:
		return choleskyBody32(job, mem)
	case *batch.QR:
		return qrBody32(job, mem)
	case *batch.Eigh:
		return eighBody32(job, mem)
	case *batch.SVD:
		return svdBody32(job, mem)
	case *batch.Polar:
		return polarBody32(job, mem)
	case *batch.LeastSquares:
		return leastSquaresBody32(job, mem)
	}
	panic("packed: unknown job")
}
