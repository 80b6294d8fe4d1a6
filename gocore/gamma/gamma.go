// Package gamma draws from the gamma distribution, differentiates the draws with
// respect to the shape a, and evaluates and inverts the distribution functions of the
// gamma and beta distributions. [Evaluate] gives log densities, entropies and divergences.
//
// Every function but [DirichletLogRatio] is elementwise. An argument has as many elements as the result, or
// one that serves them all. An element out of range gives NaN, not an error. The
// time for an element is bounded, and its result depends on no other element.
//
// A kernel takes a block of elements at a time. It sorts them by the region of the domain in which
// they lie, and packs the members of each region together, so that all lanes of a vector run the
// same method. A derivative "by a" is one with respect to a. DLMF is NIST's Digital Library of
// Mathematical Functions.
package gamma

import "math"

//go:generate go run gophax/internal/cmd/derive -scalar

// Float is the type of the arguments and results.
type Float interface{ float32 | float64 }

// A Form is a way to give a gamma variate x of shape a.
type Form int

const (
	// Value is x itself, which underflows when a is small.
	Value Form = iota
	// Log is ln x.
	Log
	// LogRatio is ln(x / max(a, 1)). It keeps the digits that Log loses when a is
	// large. Only [Draw] takes it.
	LogRatio
)

// The random generator's word for each precision. Command derive turns word32 into word64, but keeps uint32.
type (
	word32 = uint32
	word64 = uint64
)

const (
	maxFloat32, maxFloat64     = math.MaxFloat32, math.MaxFloat64
	leastFloat32, leastFloat64 = math.SmallestNonzeroFloat32, math.SmallestNonzeroFloat64
	minNormal32, minNormal64   = 0x1p-126, 0x1p-1022

	// A sum of shares that is this near to 1 counts as 1. It is eight machine epsilons.
	sumRounding32, sumRounding64 = 0x1p-20, 0x1p-49
)

var nan, inf = math.NaN(), math.Inf(1)
