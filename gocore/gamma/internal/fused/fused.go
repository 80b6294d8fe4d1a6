// Package fused makes the first attempt at a block of float32 gamma draws in one loop, for AVX2.
//
// Threefry keeps every vector unit busy, while the logarithms and square roots are limited by
// latency. Interleaving the two hides that latency. The compiler cannot be made to do so, which is why
// this is assembly. It rounds exactly as marsaglia_tsang_f32.go does, where the formulas are explained.
package fused

import (
	"gophax/gocore/gamma/internal/block"
	"gophax/gocore/gamma/internal/threefry"
)

// An Attempt is one round of the rejection sampler for a block. The loop reads Counters and Shapes, which
// holds each element's shape parameter a, and writes the other fields. Words gets the random words.
type Attempt struct {
	Counters *threefry.Counters[uint32] // with one key for all the elements
	Shapes   *block.Column[float32]
	Words    *[4]block.Column[uint32]
	// Candidates gets the proposed variates, which are of shape a + 1 where a < 1. Values gets the same
	// variates after any boost by u^(1/a), so all are of shape a.
	Candidates, Values *block.Column[float32]
	// Undecided gets the elements that the squeeze of propose32 cannot accept, and those whose shape is
	// negative, −0, infinite or NaN.
	Undecided *block.Subset
}
