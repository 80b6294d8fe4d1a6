//go:build !amd64

package fused

// Run is a stub that is never called, since its caller first checks for AVX2.
func (Attempt) Run() { panic("built without AVX2") }
