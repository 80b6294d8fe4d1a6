//go:build go1.27 && goexperiment.simd && !amd64

package gamma

// Only amd64 has shorter ways than the portable ones.

func markWide[W Float]([]uint64, *column[W], W) bool            { return false }
func packWide[T number](_, _ *column[T], _ []uint64) bool       { return false }
func unpackWide[T number](_, _ *column[T], _ []uint64) bool     { return false }
func threefryWide32(*[4]column[uint32], *counters[uint32]) bool { return false }
func threefryWide64(*[4]column[uint64], *counters[uint64]) bool { return false }
