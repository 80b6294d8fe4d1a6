//go:build !(go1.27 && goexperiment.simd && amd64)

package threefry

import "gophax/gocore/gamma/internal/block"

// These stubs are never called, since the Fill functions choose them only in builds with amd64's vectors.

func withZmm32(*[4]block.Column[uint32], *Counters[uint32]) {}
func withZmm64(*[4]block.Column[uint64], *Counters[uint64]) {}
func withYmm32(*[4]block.Column[uint32], *Counters[uint32]) {}
func withYmm64(*[4]block.Column[uint64], *Counters[uint64]) {}
