//go:build go1.27 && goexperiment.simd

package gamma

import (
	"math"
	"simd"

	"gophax/gocore/gamma/internal/block"
)

// A dual is a hyper-dual number (Fike and Alonso, 2011): a value, its derivatives in two directions p
// and q, and its second derivative in both. Arithmetic on duals differentiates a formula.
type dual struct{ v, p, q, pq simd.Float64s }

// shift adds a constant to x, and scale multiplies x by one.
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

// logChange returns the derivatives of ln x, with a value of 0.
func (x dual) logChange() dual {
	p, q := x.p.Div(x.v), x.q.Div(x.v)
	return dual{p: p, q: q, pq: x.pq.Div(x.v).Sub(p.Mul(q))}
}

// poly returns Σ c[k] xᵏ.
func (x dual) poly(c []float64) dual {
	var value, slope, halfCurvature simd.Float64s
	for k := len(c) - 1; k >= 0; k-- {
		halfCurvature = halfCurvature.MulAdd(x.v, slope)
		slope = slope.MulAdd(x.v, value)
		value = value.MulAdd(x.v, splat64(c[k]))
	}
	return x.chain(value, slope, halfCurvature.Add(halfCurvature))
}

// withValue returns the derivatives of x with another value, which the caller knows more accurately.
func (x dual) withValue(v simd.Float64s) dual { return dual{v, x.p, x.q, x.pq} }

func (x dual) neg() dual { return dual{x.v.Neg(), x.p.Neg(), x.q.Neg(), x.pq.Neg()} }

func (x dual) mulAdd(y, z dual) dual { return x.mul(y).add(z) }

func (x dual) scaleAdd(c simd.Float64s, z dual) dual { return x.scale(c).add(z) }

func (x dual) ifElse(m simd.Mask64s, y dual) dual {
	return dual{x.v.IfElse(m, y.v), x.p.IfElse(m, y.p), x.q.IfElse(m, y.q), x.pq.IfElse(m, y.pq)}
}

func (x dual) masked(m simd.Mask64s) dual {
	return dual{x.v.Masked(m), x.p.Masked(m), x.q.Masked(m), x.pq.Masked(m)}
}

// size sums the magnitudes of all parts. A series that stops when this is small has converged in its
// derivatives too.
func (x dual) size() simd.Float64s { return x.v.Abs().Add(x.p.Abs()).Add(x.q.Abs()).Add(x.pq.Abs()) }

// chain returns f(x), given f and its first two derivatives at the value of x.
func (x dual) chain(value, slope, second simd.Float64s) dual {
	return dual{value, slope.Mul(x.p), slope.Mul(x.q), second.Mul(x.p).MulAdd(x.q, slope.Mul(x.pq))}
}

func (x dual) sqrt() dual {
	change := x.logChange().scale(splat64(0.5))
	return change.expChange().scale(x.v.Sqrt())
}

// expChange returns exp(x) divided by its own value.
func (x dual) expChange() dual { return dual{splat64(1), x.p, x.q, x.p.MulAdd(x.q, x.pq)} }

func (x dual) scaledErfc() dual {
	value, twice := scaledErfc(x.v), x.v.Add(x.v)
	slope := twice.MulAdd(value, splat64(-2/math.SqrtPi))
	return x.chain(value, slope, twice.MulAdd(slope, value.Add(value)))
}

// storeDual stores factor · exp(exponent) at element i.
func storeDual(t *scaledDual, i int, exponent, factor dual) {
	factor = factor.mul(exponent.expChange())
	for k, part := range [...]simd.Float64s{exponent.v, factor.v, factor.p, factor.q, factor.pq} {
		part.Store(t[k].From(i))
	}
}

// factorDual loads what storeDual stored with an exponent of 0.
func factorDual(t *scaledDual, i int) dual {
	return dual{at64(&t[factorOf], i), at64(&t[byP], i), at64(&t[byQ], i), at64(&t[byPQ], i)}
}

// A primal is a value with no derivatives, and with the methods of a dual. The files named
// x_primal.go are written on it, and command derive repeats them on duals.
type primal struct{ v simd.Float64s }

// The number of columns of a scaledDual that each kind of number fills.
const columnsPrimal, columnsDual = 2, 5

func (x primal) shift(c simd.Float64s) primal              { return primal{x.v.Add(c)} }
func (x primal) scale(c simd.Float64s) primal              { return primal{x.v.Mul(c)} }
func (x primal) add(y primal) primal                       { return primal{x.v.Add(y.v)} }
func (x primal) sub(y primal) primal                       { return primal{x.v.Sub(y.v)} }
func (x primal) mul(y primal) primal                       { return primal{x.v.Mul(y.v)} }
func (x primal) div(y primal) primal                       { return primal{x.v.Div(y.v)} }
func (x primal) neg() primal                               { return primal{x.v.Neg()} }
func (x primal) mulAdd(y, z primal) primal                 { return primal{x.v.MulAdd(y.v, z.v)} }
func (x primal) scaleAdd(c simd.Float64s, z primal) primal { return primal{x.v.MulAdd(c, z.v)} }
func (x primal) reciprocal() primal                        { return primal{splat64(1).Div(x.v)} }
func (x primal) sqrt() primal                              { return primal{x.v.Sqrt()} }
func (x primal) scaledErfc() primal                        { return primal{scaledErfc(x.v)} }
func (x primal) logChange() primal                         { return primal{} }
func (x primal) withValue(v simd.Float64s) primal          { return primal{v} }
func (x primal) ifElse(m simd.Mask64s, y primal) primal    { return primal{x.v.IfElse(m, y.v)} }
func (x primal) masked(m simd.Mask64s) primal              { return primal{x.v.Masked(m)} }
func (x primal) size() simd.Float64s                       { return x.v.Abs() }

// poly sums the even and the odd powers apart, which halves the latency.
func (x primal) poly(c []float64) primal {
	square := x.v.Mul(x.v)
	var even, odd simd.Float64s
	if len(c)%2 == 1 {
		even = splat64(c[len(c)-1])
	}
	for k := len(c)&^1 - 1; k > 0; k -= 2 {
		even, odd = even.MulAdd(square, splat64(c[k-1])), odd.MulAdd(square, splat64(c[k]))
	}
	return primal{odd.MulAdd(x.v, even)}
}

func storePrimal(t *scaledDual, i int, exponent, factor primal) {
	exponent.v.Store(t[exponentOf].From(i))
	factor.v.Store(t[factorOf].From(i))
}

func factorPrimal(t *scaledDual, i int) primal { return primal{at64(&t[factorOf], i)} }

// anyLane reports whether a lane of x is other than +0. It overwrites the start of spare.
func anyLane(x simd.Float64s, spare *block.Column[uint64]) bool {
	x.ToBits().Store(spare[:])
	var bits uint64
	for _, word := range spare[:lanes64()] {
		bits |= word
	}
	return bits != 0
}
