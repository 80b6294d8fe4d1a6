package gammatab

import (
	"math/big"
	"sync"
)

// bernoulli is u/(eᵘ − 1) = Σ Bₖ uᵏ/k!.
var bernoulli = sync.OnceValue(func() series {
	b := expTail(terms, 1).raised(-1)
	for k := 3; k < len(b); k += 2 {
		b[k] = zero() // exactly, not to within rounding
	}
	return b
})

func bernoulliNumber(k int) number {
	return mul(bernoulli()[k], zero().SetInt(new(big.Int).MulRange(1, int64(k))))
}

// zeta is ζ(s) to 40 digits, by Euler–Maclaurin summation (DLMF 25.2.9).
func zeta(s int) number {
	const n = 64
	sum := zero()
	for k := 1; k < n; k++ {
		sum = add(sum, quo(num(1), power(whole(k), s)))
	}
	tail, rising := add(quo(num(n), whole(s-1)), num(0.5)), quo(whole(s), num(n))
	for k := 2; k <= 30; k += 2 {
		tail = add(tail, mul(bernoulli()[k], rising))
		rising = quo(mul(rising, whole((s+k-1)*(s+k))), num(n*n))
	}
	return add(sum, quo(tail, power(num(n), s)))
}

// pi is π, by the arithmetic-geometric mean (Brent and Salamin). Each step doubles the digits.
var pi = sync.OnceValue(func() number {
	a, b, t := num(1), sqrt(num(0.5)), num(0.25)
	for k := range 11 {
		mean := quo(add(a, b), num(2))
		t = sub(t, mul(whole(1<<k), power(sub(a, mean), 2)))
		a, b = mean, sqrt(mul(a, b))
	}
	return quo(mul(a, a), t)
})

// scaledErfc is exp(w²) erfc(w) = Σ (−w)ᵏ/Γ(k/2 + 1), for w ≤ ErfcLimit.
func scaledErfc(w number) number {
	sum, square := zero(), mul(w, w)
	even, odd := num(1), quo(mul(num(2), w), sqrt(pi()))
	for k := 1.0; k < 4*ErfcLimit*ErfcLimit; k++ {
		sum = add(sum, sub(even, odd))
		even, odd = quo(mul(even, square), num(k)), quo(mul(odd, square), num(k+0.5))
	}
	return sum
}
