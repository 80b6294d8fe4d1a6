package sparse

func pairOffsetsVector[I Index](_ []int, _ []I, _, _ []int) int { return 0 }

func ascendingVector[I Index | int](_ []I) int { return 0 }

func unpackVector[I Index](_ []I, _ []int, _ int) int { return 0 }

func intersectVector(_ []match, _, _ []int) (i, j, n int) { return 0, 0, 0 }
