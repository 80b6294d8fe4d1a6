// Package gammatab computes the constant tables of the gamma kernels, in high
// precision. Commands gammatables and constants print them, for Go and for CUDA.
//
// A polynomial lists its coefficients from the lowest order up. A function that takes
// a tolerance drops the last terms that stay below it on the stated range.
package gammatab

import "math"

// Tolerances that suit each precision.
const (
	Single = 0x1p-25
	Double = 0x1p-55
)

// The ranges on which the tables hold.
const (
	// LargeShape is the least a for the expansions in powers of 1/a.
	LargeShape = 10
	// DigammaShift32 and DigammaShift64 are how many steps of ψ(a + 1) = ψ(a) + 1/a
	// precede [Digamma], in each precision.
	DigammaShift32, DigammaShift64 = 3, 8
	// LogTailLimit bounds the argument of [LogTail].
	LogTailLimit = 0.125
	// ErfcCentre and ErfcLimit are the centre and the greatest argument of [ScaledErfc].
	ErfcCentre, ErfcLimit = 3, 28
)

// terms is the length of a series before it is cut. Each row of an expansion is two terms shorter than
// the one before.
const terms = 80

// Gradient returns the rows H[k] of a·d(ln x)/da ~ Σ H[k](u)/aᵏ, where x is a quantile
// of the gamma distribution and u = ln(x/a), for |u| ≤ 1 and a ≥ LargeShape.
//
// H[0] = u/(eᵘ − 1).
func Gradient(tolerance float64) [][]float64 {
	return expansion(bernoulli(), tolerance)
}

// Temme returns the rows C[k] of Temme's uniform expansion (DLMF 8.12),
//
//	Q(a, x) ~ ½ erfc(η √(a/2)) + exp(−aη²/2)/√(2πa) Σ C[k](u)/aᵏ,
//
// where u = ln(x/a) and η²/2 = eᵘ − 1 − u, for |u| ≤ 1 and a ≥ LargeShape.
//
// C[0] = 1/(eᵘ − 1) − 1/η.
func Temme(tolerance float64) [][]float64 {
	b, tail := bernoulli(), expTail(terms, 2)
	uOverEta := newSeries(terms, func(k int) number { return mul(num(2), tail[k]) }).raised(-0.5)
	return expansion(newSeries(terms-1, func(k int) number { return sub(b[k+1], uOverEta[k+1]) }), tolerance)
}

// expansion applies R[k] = (R′[k−1](u) − R′[k−1](0))/(eᵘ − 1), which both expansions obey.
func expansion(row series, tolerance float64) (rows [][]float64) {
	b := bernoulli()
	for ; ; tolerance *= LargeShape {
		rounded := row.cut(1, tolerance)
		if len(rounded) == 0 {
			return rows
		}
		rows = append(rows, rounded)
		row = row.derivative()[1:].times(b)
	}
}

// Digamma returns p, with ψ(z + ½) − ln z ~ p(1/z²)/z² for z ≥ shift + ½ (DLMF 5.11.8).
func Digamma(shift int, tolerance float64) []float64 {
	least := float64(shift) + 0.5
	s := 1 / (least * least)
	// The series is asymptotic: its terms shrink only until j is about πz.
	return newSeries(int(math.Pi*least), func(j int) number {
		k := 2*j + 2
		return mul(sub(num(1), num(math.Ldexp(1, 1-k))), quo(bernoulliNumber(k), whole(k)))
	}).cut(s, tolerance/s)
}

// Stirling returns p, with aᵃ e⁻ᵃ/Γ(a + 1) ~ p(1/a)/√(2πa) for a ≥ LargeShape.
func Stirling(tolerance float64) []float64 {
	return newSeries(terms/2, func(j int) number {
		return neg(quo(bernoulliNumber(j+2), whole(j+2)))
	}).expIntegral().cut(1.0/LargeShape, tolerance)
}

// ReciprocalGamma returns p, with 1/Γ(1 + f) = 1 + f p(f) for |f| ≤ ½.
func ReciprocalGamma(tolerance float64) []float64 {
	// −ψ(1 + f) = γ + Σ ζ(k + 1)(−f)ᵏ.
	euler, _ := zero().SetString("0.5772156649015328606065120900824024310422")
	return newSeries(terms/2, func(k int) number {
		if k == 0 {
			return euler
		}
		return mul(power(num(-1), k), zeta(k+1))
	}).expIntegral()[1:].cut(0.5, tolerance)
}

// ExpTail returns p, with eᵘ − 1 − u = u² p(u) for |u| ≤ 1.
func ExpTail(tolerance float64) []float64 { return expTail(terms, 2).cut(1, tolerance) }

// LogTail returns p, with ln(1 + t) = t − t²/2 + t³/3 − t⁴ p(t) for |t| ≤ LogTailLimit.
// The tolerance is that of t² p(t).
func LogTail(tolerance float64) []float64 {
	return newSeries(terms, func(k int) number {
		return quo(power(num(-1), k), whole(k+4))
	}).cut(LogTailLimit, tolerance/(LogTailLimit*LogTailLimit))
}

// ScaledErfc returns p, with exp(w²) erfc(w) = p((w − c)/(w + c))/(w + c) to double
// precision, for c = ErfcCentre and w from 0 to ErfcLimit. It interpolates at Chebyshev nodes.
func ScaledErfc() []float64 {
	const (
		degree = 23
		top    = float64(ErfcLimit-ErfcCentre) / (ErfcLimit + ErfcCentre)
	)
	nodes := newSeries(degree+1, func(k int) number {
		// Rounded, so that the last bit of a platform's cosine does not count.
		t := (top-1)/2 + (top+1)/2*math.Cos(math.Pi*float64(k)/degree)
		return num(math.Round(t*0x1p16) / 0x1p16)
	})
	return interpolate(nodes, newSeries(len(nodes), func(k int) number {
		w := mul(num(ErfcCentre), quo(add(num(1), nodes[k]), sub(num(1), nodes[k])))
		return mul(add(w, num(ErfcCentre)), scaledErfc(w))
	})).cut(1, 0)
}

// cut rounds s to float64, and drops the last terms that are below the tolerance at the given radius.
func (s series) cut(radius, tolerance float64) []float64 {
	rounded, kept := make([]float64, len(s)), 0
	for k := range s {
		rounded[k], _ = s[k].Float64()
		if math.Abs(rounded[k])*math.Pow(radius, float64(k)) >= tolerance {
			kept = k + 1
		}
	}
	return rounded[:kept]
}
