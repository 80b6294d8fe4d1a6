//go:build !(go1.27 && goexperiment.simd && amd64)

package sparse

// Without the shuffles of AVX2 or AVX-512, the scalar code does all the work on indices.

func pairOffsetsVector[I Index](_ []int, _ []I, _, _ []int) int { return 0 }

func lineOffsetsVector[I Index](_ []int, _ []I, _, _, _ int) int { return 0 }

func ascendingVector([]int) int { return 0 }

func runEndsVector[I Index | int](_ []int32, _ []I, _ int) (i, n int) { return 0, 0 }

func descentsVector[I Index]([]I) (i, n int) { return 0, 0 }

func unpackVector[I Index](_ []I, _ []int, _ int) int { return 0 }

func intersectVector(_ []match, _, _ []int) (i, j, n int) { return 0, 0, 0 }

func interleaveVector(_ []int, _ []int32, _, _ []int) (i, j int) { return 0, 0 }

func dotRowsVector[T Value, I Index](_ []T, _ *Array[T, I], _ []T, row, _ int) int { return row }

func dotRunsVector[T Value, I Index]([]rowSum, []T, []I, []T) (int, []rowSum) { return 0, nil }
