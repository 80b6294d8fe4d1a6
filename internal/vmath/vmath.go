// Package vmath has elementary functions on vectors. They use IEEE operations
// alone, so their results do not depend on the width or the make of the CPU.
// Errors are within two units in the last place. Each also has a scalar form, such as Exp32Scalar, on
// the types of package onelane.
package vmath

//go:generate go run gophax/internal/cmd/derive -scalar

// The parameters of the two floating-point formats.
const (
	mantissaBits32, mantissaBits64 = 23, 52
	bias32, bias64                 = 127, 1023
	sqrtHalfBits32, sqrtHalfBits64 = 0x3f3504f3, 0x3fe6a09e667f3bcd
	minNormal32, minNormal64       = 0x1p-126, 0x1p-1022

	// Beyond ±ExpLimit the exponential is infinite or 0.
	ExpLimit32, ExpLimit64 = 110, 760
	// Ln2High is the leading bits of ln 2, so few that its product with any exponent is exact.
	Ln2High32, Ln2High64 = 0x1.62e4p-1, 0x1.62e42fee00000p-1
)

// The lengths of the Taylor series.
const (
	atanhTerms32, atanhTerms64 = 4, 10
	expTerms32, expTerms64     = 6, 12
	sinTerms32, sinTerms64     = 5, 10
)

// AtanhTerm returns coefficient k of (2s − 2 atanh s)/s³, in powers of s².
func AtanhTerm(k int) float64 { return -2 / float64(2*k+3) }

// ExpTerm returns coefficient k of (eʳ − 1 − r)/r².
func ExpTerm(k int) float64 { return 1 / factorial(k+2) }

// SinTerm returns coefficient k of (sin θ − θ)/θ³, in powers of θ².
func SinTerm(k int) float64 { return float64(k%2*2-1) / factorial(2*k+3) }

func factorial(n int) float64 {
	product := 1.0
	for k := 2; k <= n; k++ {
		product *= float64(k)
	}
	return product
}
