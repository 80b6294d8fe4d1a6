// Package gamma draws from the gamma distribution, differentiates the draws with
// respect to the shape a, and evaluates and inverts the distribution function.
//
// Every function is elementwise. An argument has as many elements as the result, or
// one that serves them all. An element out of range gives NaN, not an error. The
// time for an element is bounded, and its result depends on no other element.
package gamma

import (
	"math"

	"gophax/gocore"
)

//go:generate go run gophax/internal/gammatab/gen
//go:generate go run gophax/internal/widen
//go:generate go run gophax/internal/scalarize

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

// Both names of what widen renames.
type (
	word32 = uint32
	word64 = uint64
)

const (
	maxFloat32, maxFloat64     = math.MaxFloat32, math.MaxFloat64
	leastFloat32, leastFloat64 = math.SmallestNonzeroFloat32, math.SmallestNonzeroFloat64
	minNormal32, minNormal64   = 0x1p-126, 0x1p-1022
)

var nan, inf = math.NaN(), math.Inf(1)

func checkForm(form, last Form) error {
	if form < Value || form > last {
		return gocore.Errorf(gocore.ErrInvalid, "form is %d, but must be from 0 to %d", form, last)
	}
	return nil
}

// checkLength checks an argument that has the given number of values for each element.
func checkLength(name string, length, values, n int) error {
	if length != values*n && length != values {
		return gocore.Errorf(gocore.ErrInvalid, "%s has length %d, but must have %d, or %d to serve every element",
			name, length, values*n, values)
	}
	return nil
}
