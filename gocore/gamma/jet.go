//go:build go1.27 && goexperiment.simd

package gamma

import "simd"

// A jet is a Taylor polynomial of degree 2 in two small changes: δ of the shape, and
// ε of the variate. Arithmetic on jets differentiates a formula twice.
type jet struct{ v, d, e, dd, de, ee simd.Float64s }

func (p jet) shift(c simd.Float64s) jet {
	p.v = p.v.Add(c)
	return p
}

func (p jet) scale(c simd.Float64s) jet {
	return jet{p.v.Mul(c), p.d.Mul(c), p.e.Mul(c), p.dd.Mul(c), p.de.Mul(c), p.ee.Mul(c)}
}

func (p jet) add(q jet) jet {
	return jet{p.v.Add(q.v), p.d.Add(q.d), p.e.Add(q.e), p.dd.Add(q.dd), p.de.Add(q.de), p.ee.Add(q.ee)}
}

func (p jet) sub(q jet) jet {
	return jet{p.v.Sub(q.v), p.d.Sub(q.d), p.e.Sub(q.e), p.dd.Sub(q.dd), p.de.Sub(q.de), p.ee.Sub(q.ee)}
}

func (p jet) mul(q jet) jet {
	return jet{
		v:  p.v.Mul(q.v),
		d:  p.v.MulAdd(q.d, p.d.Mul(q.v)),
		e:  p.v.MulAdd(q.e, p.e.Mul(q.v)),
		dd: p.v.MulAdd(q.dd, p.d.MulAdd(q.d, p.dd.Mul(q.v))),
		de: p.v.MulAdd(q.de, p.d.MulAdd(q.e, p.e.MulAdd(q.d, p.de.Mul(q.v)))),
		ee: p.v.MulAdd(q.ee, p.e.MulAdd(q.e, p.ee.Mul(q.v))),
	}
}

// div solves r q = p for one coefficient of r after another, so it forms no power of
// q.v that could overflow.
func (p jet) div(q jet) (r jet) {
	r.v = p.v.Div(q.v)
	r.d = p.d.Sub(r.v.Mul(q.d)).Div(q.v)
	r.e = p.e.Sub(r.v.Mul(q.e)).Div(q.v)
	r.dd = p.dd.Sub(r.v.MulAdd(q.dd, r.d.Mul(q.d))).Div(q.v)
	r.de = p.de.Sub(r.v.MulAdd(q.de, r.d.MulAdd(q.e, r.e.Mul(q.d)))).Div(q.v)
	r.ee = p.ee.Sub(r.v.MulAdd(q.ee, r.e.Mul(q.e))).Div(q.v)
	return r
}

// poly returns Σ c[k] pᵏ.
func (p jet) poly(c []float64) jet {
	var value, first, halfSecond simd.Float64s
	for k := len(c) - 1; k >= 0; k-- {
		halfSecond = halfSecond.MulAdd(p.v, first)
		first = first.MulAdd(p.v, value)
		value = value.MulAdd(p.v, splat64(c[k]))
	}
	p.v = simd.Float64s{}
	return p.mul(p.scale(halfSecond).shift(first)).shift(value)
}

// logChange returns ln(c + δ) − ln c.
func logChange(c simd.Float64s) jet {
	r := splat64(1).Div(c)
	return jet{d: r, dd: r.Mul(r).Mul(splat64(-0.5))}
}

// reciprocal returns 1/(c + δ).
func reciprocal(c simd.Float64s) jet {
	r := splat64(1).Div(c)
	square := r.Mul(r)
	return jet{v: r, d: square.Neg(), dd: square.Mul(r)}
}
