package gammatab

import "math"

// The transition region of the beta distribution, where ν = ab/(a + b) ≥ BetaTransition and |w| ≤ BetaWidth.
const BetaTransition, BetaWidth = 16, 0.5

// Beta returns the rows of the uniform expansion of the incomplete beta function. With
// δ = (b − a)/(a + b) and w = ((a + b) x − a)/ν, write the density of the log-odds s as a multiple
// of exp(−νη²/2). Then
//
//	ds/dη = η/w = 1 + Σ fₖ ηᵏ,   w dw/dη = η (1 + δw − (1 − δ²) w²/4),
//
// and fₖ is a polynomial of degree k in δ, even or odd as k is. Row k − 1 is fₖ for an even k and
// fₖ/δ for an odd one, in powers of δ².
func Beta(tolerance float64) (rows [][]float64) {
	const most = 32
	nodes := newSeries(most/2+1, func(j int) number { return quo(whole(j+1), num(most/2+1)) })
	var values []series
	for _, square := range nodes {
		values = append(values, logOddsSlope(sqrt(square), most))
	}
	// A term's weight is the mean of ηᵏ over the tail, at the worst place in the transition region.
	// The rows end where two consecutive terms are below the tolerance, and small counts such terms.
	edge := math.Sqrt(-2 * (math.Log1p(-BetaWidth) + BetaWidth))
	before, weight, small := 1.0, 1.0, 0
	for k := 1; small < 2; k++ {
		row := interpolate(nodes[:k/2+1], newSeries(k/2+1, func(j int) number {
			return quo(values[j][k], power(sqrt(nodes[j]), k%2))
		})).cut(1, 0)
		rows = append(rows, row)
		if small++; largest(row)*weight >= tolerance {
			small = 0
		}
		before, weight = weight, math.Pow(edge, float64(k+1))+float64(k)/BetaTransition*before
	}
	return rows[:len(rows)-small]
}

// logOddsSlope is the series η/w, for one δ.
func logOddsSlope(delta number, terms int) series {
	kappa := quo(sub(num(1), mul(delta, delta)), num(4))
	// With w = η r and w² = η² v, the equation is (k + 2) vₖ/2 = δ rₖ₋₁ − κ vₖ₋₂.
	r, v := series{num(1)}, series{zero(), num(1)} // v[k+1] holds vₖ, so that v₋₁ = 0 has an entry
	for k := 1; k <= terms; k++ {
		v = append(v, quo(sub(mul(delta, r[k-1]), mul(kappa, v[k-1])), num(float64(k+2)/2)))
		twice := v[k+1]
		for j := 1; j < k; j++ {
			twice = sub(twice, mul(r[j], r[k-j]))
		}
		r = append(r, quo(twice, num(2)))
	}
	return r.raised(-1)
}

// largest estimates the greatest size of a polynomial on [0, 1].
func largest(p []float64) (size float64) {
	for i := range 33 {
		value := 0.0
		for k := len(p) - 1; k >= 0; k-- {
			value = value*float64(i)/32 + p[k]
		}
		size = max(size, math.Abs(value))
	}
	return size
}

// AtanhTail returns p, with atanh s = s + s³ p(s²) for s = u/(2 + u) and |u| ≤ BetaWidth, so |s| ≤ ⅓.
func AtanhTail(tolerance float64) []float64 {
	const s = BetaWidth / (2 - BetaWidth)
	return newSeries(terms, func(k int) number { return quo(num(1), whole(2*k+3)) }).cut(s*s, tolerance)
}

// LogStirling returns p, with ln Γ(a + 1) ~ a ln a − a + ½ ln(2πa) + p(1/a²)/a for a ≥ LargeShape.
func LogStirling(tolerance float64) []float64 {
	return newSeries(terms/4, func(j int) number {
		return quo(bernoulliNumber(2*j+2), whole((2*j+2)*(2*j+1)))
	}).cut(1.0/(LargeShape*LargeShape), tolerance)
}
