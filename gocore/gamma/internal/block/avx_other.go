//go:build !(go1.27 && goexperiment.simd && amd64)

package block

// Without amd64's vectors, the portable code in subset.go does all the work.

func markAVX[W float]([]uint64, *Column[W], W) bool        { return false }
func packAVX[T number](_, _ *Column[T], _ []uint64) bool   { return false }
func unpackAVX[T number](_, _ *Column[T], _ []uint64) bool { return false }
