//go:build go1.27 && goexperiment.simd && !amd64

package vmath

// Leave does nothing: only on amd64 does vector code slow the scalar code after it.
func Leave() {}
