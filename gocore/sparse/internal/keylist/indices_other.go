//go:build !(go1.27 && goexperiment.simd && amd64)

package keylist

import "gophax/gocore/sparse/internal/elem"

// Without AVX2, the scalar code does all the work on indices.

func offsets2DVector[I elem.Index](_ []int, _ []I, _, _ []int) int { return 0 }

func offsets1DVector[I elem.Index](_ []int, _ []I, _, _ int) int { return 0 }

func withinVector([]int, int, int) int { return 0 }

func AscendingVector([]int) (i int, repeats bool) { return 0, false }

func RunEndsVector[I elem.Index | int](_ []int32, _ []I, _ int) (i, n int) { return 0, 0 }

func DescentsVector[I elem.Index]([]I, bool) (i, n int) { return 0, 0 }

func UnpackVector[I elem.Index](_ []I, _ []int, _ int, _ []int) int { return 0 }

func CanonicalRowsVector[I elem.Index](_, _ []I, _ int) (canonical, known bool) { return false, false }

func CanonicalPairsVector[I elem.Index]([]I, []int) bool { return false }

func addScaledVector[I elem.Index]([]int, []I, int) int { return 0 }

func runningMaxVector[I elem.Index]([]I) int { return 0 }

func betweenVector[I elem.Index](_ []int32, _ []I, _, _ I) (i, n int) { return 0, 0 }

func intersectVector(_ []Match, _, _ []int) (i, j, n int) { return 0, 0, 0 }

func interleaveVector(_ []int, _ []int32, _, _ []int) (i, j int) { return 0, 0 }
