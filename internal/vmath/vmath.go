// Package vmath has elementary functions on vectors. They use IEEE operations
// alone, so their results do not depend on the width or the make of the CPU.
// Errors are within two units in the last place.
package vmath

import "math"

//go:generate go run gophax/internal/widen
//go:generate go run gophax/internal/scalarize

// The formats.
const (
	mantissaBits32, mantissaBits64 = 23, 52
	bias32, bias64                 = 127, 1023
	sqrtHalfBits32, sqrtHalfBits64 = 0x3f3504f3, 0x3fe6a09e667f3bcd
	minNormal32, minNormal64       = 0x1p-126, 0x1p-1022

	// Beyond ±expLimit the exponential is infinite or 0.
	expLimit32, expLimit64 = 110, 760
	// The product of ln2High and any exponent is exact.
	ln2High32, ln2High64 = 0x1.62e4p-1, 0x1.62e42fee00000p-1
)

// Taylor coefficients, lowest order first. The float32 tables are the first terms.
var (
	// (2 atanh(s) − 2s) / s³, in powers of s².
	atanhSeries64 = taylor(10, func(k int) float64 { return 2 / float64(2*k+3) })
	atanhSeries32 = narrow(atanhSeries64[:4])

	// (eʳ − 1 − r) / r².
	expSeries64 = taylor(12, func(k int) float64 { return 1 / factorial(k+2) })
	expSeries32 = narrow(expSeries64[:6])

	// (sin θ − θ) / θ³, in powers of θ².
	sinSeries64 = taylor(10, func(k int) float64 { return math.Pow(-1, float64(k+1)) / factorial(2*k+3) })
	sinSeries32 = narrow(sinSeries64[:5])
)

func taylor(terms int, coefficient func(k int) float64) []float64 {
	c := make([]float64, terms)
	for k := range c {
		c[k] = coefficient(k)
	}
	return c
}

func narrow(wide []float64) []float32 {
	c := make([]float32, len(wide))
	for k := range c {
		c[k] = float32(wide[k])
	}
	return c
}

func factorial(n int) float64 {
	product := 1.0
	for k := 2; k <= n; k++ {
		product *= float64(k)
	}
	return product
}
