package gammatab

import "math"

// The degrees at which [Remainder] is accurate, in each precision.
const RemainderDegree32, RemainderDegree64 = 8, 24

// Remainder returns three polynomials of one degree, for the remainder of Stirling's formula
// s(a) = ln Γ(a) − (a − ½) ln a + a − ½ ln 2π. For a ≥ 1 and r = 1/a, derivative k of s is
// rᵏ⁺¹ p[k](r − ½). They interpolate at Chebyshev nodes, since Stirling's series fails near a = 1.
func Remainder(degree int) (rows [][]float64) {
	for k := range 3 {
		nodes := newSeries(degree+1, func(j int) number {
			// Rounded, so that the last bit of a platform's cosine does not count.
			return num(math.Round(math.Cos(math.Pi*(float64(j)+0.5)/float64(degree+1))*0x1p19) / 0x1p20)
		})
		rows = append(rows, interpolate(nodes, newSeries(len(nodes), func(j int) number {
			a := quo(num(1), add(nodes[j], num(0.5)))
			return mul(remainder(a, k), power(a, k+1))
		})).cut(1, 0))
	}
	return rows
}

// remainder returns derivative k of s, to 30 digits. It steps up to where Stirling's series holds, by
// s(a) − s(a + 1) = Σ (2a + 1)⁻²ʲ/(2j + 1), with j from 1.
func remainder(a number, k int) number {
	// term returns derivative k of c x⁻ⁿ by x.
	term := func(c, x number, n int) number {
		for j := range k {
			c = mul(c, whole(-n-j))
		}
		return quo(c, power(x, n+k))
	}
	sum := zero()
	for ; a.Cmp(num(32)) < 0; a = add(a, num(1)) {
		x := add(add(a, a), num(1))
		size, _ := x.Float64()
		for j := 1; math.Pow(size, float64(2*j)) < 1e36; j++ {
			sum = add(sum, term(quo(whole(1<<k), whole(2*j+1)), x, 2*j))
		}
	}
	for n := 2; n <= 30; n += 2 {
		sum = add(sum, term(quo(bernoulliNumber(n), whole(n*(n-1))), a, n-1))
	}
	return sum
}
