//go:build !(go1.27 && goexperiment.simd && amd64)

package keylist

import "gophax/gocore/sparse/internal/elem"

// Without AVX2, the scalar code finds, copies and searches all the rows.

func RowsWithinVector[I elem.Index](_ []I, _, _ I) int { return 0 }

func CopySpansVector(_, _ []byte, _ [][2]int, _ int) (done, written int) { return 0, 0 }

func SearchWidth[I elem.Index]([]I) int { return 1 }

func FinishSearchesVector[I elem.Index](_, _ []I, _ []Search) int { return 0 }
