//go:build go1.27 && goexperiment.simd

package gamma

import (
	"math"
	"simd"

	"gophax/gocore/gamma/internal/block"
	"gophax/gocore/gamma/internal/tables"
	"gophax/internal/vmath"
)

const (
	// maxSteps bounds the search, which usually takes two or three steps.
	maxSteps = 32
	// The first guess is right to the last place if a ≥ hugeShape, or if the guess is below tinyQuantile.
	hugeShape, tinyQuantile = 1e26, 1e-20
)

func lowerInverse(s *workspace[float64]) { inverse(s, false) }

func upperInverse(s *workspace[float64]) { inverse(s, true) }

// inverse fills s.out[0] with the x at which P(a, x), or Q if ofUpper is set, equals the probability in s.x.
//
// It applies Halley's method to the logarithm of the smaller tail, which is concave
// in ln x. Elements leave the search as they converge.
func inverse(s *workspace[float64], ofUpper bool) {
	n, state := s.n, &s.search
	copy(state.a[:n], s.a[:])
	copy(state.p[:n], s.x[:])
	for i := 0; i < n; i += lanes64() {
		a, p := at64(&s.a, i), at64(&s.x, i)
		q := splat64(1).Sub(p)
		if ofUpper {
			p, q = q, p
		}
		upper := p.Greater(q)
		logTail := vmath.Log64(q.IfElse(upper, p))
		logTail.Store(state.logTail.From(i))
		splat64(1).Masked(upper).Store(state.upper.From(i))
		wilsonHilferty(a, logTail, upper).Max(quantileFloor(a, vmath.LogNear64(p, q.Neg()).IfElse(upper, logTail))).Store(state.x.From(i))
	}
	state.begin(n, ofUpper)
	active := &state.active
	for step := 0; step < maxSteps && block.Choose(active, &state.unconverged, 1, n) > 0; step++ {
		s.n = active.Count
		block.Pack(&s.a, &state.a, active)
		block.Pack(&s.x, &state.x, active)
		tails(s)
		block.Pack(&s.partOut[0], &state.logTail, active)
		block.Pack(&s.partOut[1], &state.upper, active)
		halley(s, &s.partOut[0], &s.partOut[1])
		block.Unpack(&state.x, &s.x, active)
		block.Unpack(&state.unconverged, &s.out[0], active)
	}
	copy(s.out[0][:n], state.x[:])
}

// quantileFloor solves xᵃ/Γ(a + 1) = p. The solution is below the quantile, with a relative error of
// about x.
func quantileFloor(a, logP simd.Float64s) simd.Float64s {
	one := splat64(1)
	large, small := a.GreaterEqual(splat64(tables.LargeShape)), a.LessEqual(splat64(0.5))
	factor := stirling(a).IfElse(large, reciprocalFactorial(a))
	change := a.Mul(vmath.Poly64(a, tables.ReciprocalGammaSeries)).IfElse(small, factor.Sub(one))
	x := vmath.Exp64(logP.Sub(vmath.LogNear64(factor, change)).Div(a))
	return x.Mul(a.Mul(splat64(1/math.E)).IfElse(large, one))
}

// wilsonHilferty approximates the quantile by the cube of a normal one.
func wilsonHilferty(a, logTail simd.Float64s, upper simd.Mask64s) simd.Float64s {
	c := splat64(1.0 / 3).Div(a.Sqrt())
	return cube64(a, normalQuantile(logTail, upper).Sub(c).Mul(c).Max(splat64(-1)))
}

// normalQuantile returns a normal quantile to within 5e-4, given the logarithm of the smaller tail
// (Abramowitz and Stegun, 26.2.23).
func normalQuantile(logTail simd.Float64s, upper simd.Mask64s) simd.Float64s {
	t := logTail.Mul(splat64(-2)).Sqrt()
	z := t.Sub(vmath.Poly64(t, []float64{2.515517, 0.802853, 0.010328}).
		Div(vmath.Poly64(t, []float64{1, 1.432788, 0.189269, 0.001308})))
	return z.IfElse(upper, z.Neg())
}

// halley moves s.x by one step, given the results of tails in s.out. wanted is the target for ln Q where
// upper is 1, and else for ln P. It sets s.out[0] to 1 where another step is needed, and else to 0.
func halley(s *workspace[float64], wanted, upper *block.Column[float64]) {
	one := splat64(1)
	for i := 0; i < s.n; i += lanes64() {
		a, x := at64(&s.a, i), at64(&s.x, i)
		log, slope := at64(&s.out[0], i), at64(&s.out[2], i)
		same, other := at64(&s.out[1], i).Equal(at64(upper, i)), vmath.ExpMinusOne64(log).Abs()
		slope = slope.IfElse(same, slope.Mul(one.Sub(other)).Div(other))
		slope = slope.Neg().IfElse(at64(upper, i).Equal(one), slope)
		log = log.IfElse(same, vmath.Log64(other))

		// Newton's step in ln x, with Halley's correction once that is small.
		step := at64(wanted, i).Sub(log).Div(slope)
		correction := a.Sub(x).Sub(slope).Mul(step).Mul(splat64(0.5))
		step = step.Div(one.Add(correction.Masked(correction.Abs().Less(splat64(0.5)))))
		// A long step upward is taken in x, in which the logarithm of the far tail is more nearly
		// linear.
		growth := step.IfElse(step.Greater(one), vmath.ExpMinusOne64(step))
		x.MulAdd(growth, x).Store(s.x.From(i))

		size, curvature := step.Abs(), a.Sqrt().Add(a.Sub(x).Abs()).Add(slope.Abs()).Add(one)
		unconverged := size.Mul(curvature).Greater(splat64(s.step)).And(size.Greater(splat64(0x1p-50)))
		one.Masked(unconverged).Store(s.out[0].From(i))
	}
}
