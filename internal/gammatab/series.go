package gammatab

import "math/big"

// precision, in bits, covers the worst cancellation: e⁷⁸⁴, in scaledErfc.
const precision = 1400

type number = *big.Float

func zero() number           { return new(big.Float).SetPrec(precision) }
func num(x float64) number   { return zero().SetFloat64(x) }
func whole(n int) number     { return num(float64(n)) }
func neg(x number) number    { return zero().Neg(x) }
func sqrt(x number) number   { return zero().Sqrt(x) }
func add(x, y number) number { return zero().Add(x, y) }
func sub(x, y number) number { return zero().Sub(x, y) }
func mul(x, y number) number { return zero().Mul(x, y) }
func quo(x, y number) number { return zero().Quo(x, y) }

func power(x number, n int) number {
	product := num(1)
	for range n {
		product = mul(product, x)
	}
	return product
}

// A series holds the first Taylor coefficients of a function, lowest order first.
type series []number

func newSeries(terms int, coefficient func(k int) number) series {
	s := make(series, terms)
	for k := range s {
		s[k] = coefficient(k)
	}
	return s
}

// expTail is (eᵘ − 1 − … − uⁿ⁻¹/(n−1)!) / uⁿ.
func expTail(terms, n int) series {
	return newSeries(terms, func(k int) number {
		return quo(num(1), zero().SetInt(new(big.Int).MulRange(1, int64(k+n))))
	})
}

func (s series) derivative() series {
	return newSeries(len(s)-1, func(k int) number { return mul(whole(k+1), s[k+1]) })
}

func (s series) times(t series) series {
	return newSeries(min(len(s), len(t)), func(k int) number {
		sum := zero()
		for j := range k + 1 {
			sum = add(sum, mul(s[j], t[k-j]))
		}
		return sum
	})
}

// raised returns f = sᵖ, for s[0] = 1. The recurrence follows from s f′ = p s′ f.
func (s series) raised(p float64) series {
	f := series{num(1)}
	for k := 1; k < len(s); k++ {
		sum := zero()
		for j := 1; j <= k; j++ {
			sum = add(sum, mul(num(p*float64(j)-float64(k-j)), mul(s[j], f[k-j])))
		}
		f = append(f, quo(sum, whole(k)))
	}
	return f
}

// expIntegral returns f, the exponential of the integral of s from 0. The recurrence follows from f′ = s f.
func (s series) expIntegral() series {
	f := series{num(1)}
	for k := 1; k <= len(s); k++ {
		f = append(f, quo(s.times(f)[k-1], whole(k)))
	}
	return f
}

// interpolate returns the polynomial that takes the given values at the nodes, by Newton's divided
// differences. It overwrites the values.
func interpolate(nodes, values series) series {
	for order := 1; order < len(nodes); order++ {
		for k := len(nodes) - 1; k >= order; k-- {
			values[k] = quo(sub(values[k], values[k-1]), sub(nodes[k], nodes[k-order]))
		}
	}
	var p series
	for k := len(nodes) - 1; k >= 0; k-- {
		p = append(series{values[k]}, p...)
		for j := 0; j+1 < len(p); j++ {
			p[j] = sub(p[j], mul(nodes[k], p[j+1]))
		}
	}
	return p
}
