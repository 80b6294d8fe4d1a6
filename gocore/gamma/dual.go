//go:build go1.27 && goexperiment.simd

package gamma

import "simd"

// A dual is a hyper-dual number: a value, its derivatives in two directions p and q,
// and its second derivative in both. Arithmetic on duals differentiates a formula.
type dual struct{ v, p, q, pq simd.Float64s }

func (x dual) shift(c simd.Float64s) dual { return dual{x.v.Add(c), x.p, x.q, x.pq} }

func (x dual) scale(c simd.Float64s) dual {
	return dual{x.v.Mul(c), x.p.Mul(c), x.q.Mul(c), x.pq.Mul(c)}
}

func (x dual) add(y dual) dual { return dual{x.v.Add(y.v), x.p.Add(y.p), x.q.Add(y.q), x.pq.Add(y.pq)} }

func (x dual) sub(y dual) dual { return dual{x.v.Sub(y.v), x.p.Sub(y.p), x.q.Sub(y.q), x.pq.Sub(y.pq)} }

func (x dual) mul(y dual) dual {
	return dual{
		v:  x.v.Mul(y.v),
		p:  x.v.MulAdd(y.p, x.p.Mul(y.v)),
		q:  x.v.MulAdd(y.q, x.q.Mul(y.v)),
		pq: x.v.MulAdd(y.pq, x.p.MulAdd(y.q, x.q.MulAdd(y.p, x.pq.Mul(y.v)))),
	}
}

// div solves z y = x for one part of z after another, so it forms no power of y.v
// that could overflow.
func (x dual) div(y dual) (z dual) {
	r := splat64(1).Div(y.v)
	z.v = x.v.Mul(r)
	z.p, z.q = x.p.Sub(z.v.Mul(y.p)).Mul(r), x.q.Sub(z.v.Mul(y.q)).Mul(r)
	z.pq = x.pq.Sub(z.v.MulAdd(y.pq, z.p.MulAdd(y.q, z.q.Mul(y.p)))).Mul(r)
	return z
}

func (x dual) reciprocal() dual { return dual{v: splat64(1)}.div(x) }

// logChange returns ln x less its value.
func (x dual) logChange() dual {
	p, q := x.p.Div(x.v), x.q.Div(x.v)
	return dual{p: p, q: q, pq: x.pq.Div(x.v).Sub(p.Mul(q))}
}

// poly returns Σ c[k] xᵏ.
func (x dual) poly(c []float64) dual {
	var value, slope, halfBend simd.Float64s
	for k := len(c) - 1; k >= 0; k-- {
		halfBend = halfBend.MulAdd(x.v, slope)
		slope = slope.MulAdd(x.v, value)
		value = value.MulAdd(x.v, splat64(c[k]))
	}
	return dual{value, slope.Mul(x.p), slope.Mul(x.q), halfBend.Add(halfBend).Mul(x.p).MulAdd(x.q, slope.Mul(x.pq))}
}
