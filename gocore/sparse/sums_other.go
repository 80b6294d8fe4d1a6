//go:build go1.27 && goexperiment.simd && !amd64

package sparse

func sumAcrossVector[T any](_, _ []T) int { return 0 }
