//go:build go1.27 && goexperiment.simd

package gamma

import (
	"math"
	"simd"

	"gophax/internal/vmath"
)

// draw32 fills s.all.x with a variate for each element of the block.
func draw32(s *sampler[float32, word32]) {
	all, again := &s.all, &s.again
	attempt32(all, s.stream, 0)
	places := s.rejected()
	for n := word32(1); len(places) > 0 && n < maxAttempts; n++ {
		s.retry(places)
		attempt32(again, s.stream, n)
		places = s.accept(places)
	}
	present32(all, s.form)
}

// attempt32 is one trial of Marsaglia and Tsang's method for each element. It fills b.x
// with a variate of shape a, or a + 1 if a < 1, and b.rejected with 1 where it must not count.
//
// With d = shape − ⅓, z normal and t = z/√(9d), their test of x = d (1 + t)³ comes to
//
//	−ln u > −3d (ln(1 + t) − t + t²/2 − t³/3).
//
// The bracket cancels when t is small, as it is for large shapes, so there it is a series.
func attempt32(b *trials[float32, word32], stream, attempt word32) {
	threefry32(&b.words, &b.key, &b.index, stream, attempt, b.n)
	normals32(b)
	one, third := splat32(1), splat32(1.0/3)
	for i := 0; i < b.n; i += lanes32() {
		a, z := at32(&b.a, i), at32(&b.x, i)
		d := a.Add(splat32(2.0/3).IfElse(a.Less(one), third.Neg()))
		t := z.Mul(third).Div(d.Sqrt())
		cube32(d, t).Store(b.x.from(i))

		zt, base := z.Mul(t), one.Add(t)
		series := zt.Mul(zt).Mul(third).Mul(vmath.Poly32(t, logTail32))
		cubic := t.MulAdd(third, splat32(-0.5)).MulAdd(t.Mul(t), t)
		direct := cubic.Sub(vmath.LogNear32(base, t)).Mul(d).Mul(splat32(3))
		direct = splat32(maxFloat32).IfElse(base.LessEqual(splat32(0)), direct)
		series.IfElse(t.Abs().Less(splat32(logTailLimit)), direct).Store(b.rejected.from(i))
	}
	for i := 0; i < b.n; i += lanes32() {
		e := logUniform32(wordsAt32(&b.words[2], i)).Neg()
		one.Masked(e.LessEqual(at32(&b.rejected, i))).Store(b.rejected.from(i))
	}
}

// cube32 returns d (1 + t)³, to the last place both for t near 0 and near −1.
func cube32(d, t simd.Float32s) simd.Float32s {
	base, three := t.Add(splat32(1)), splat32(3)
	near := t.Add(three).MulAdd(t, three).Mul(t).MulAdd(d, d)
	return base.Mul(base).Mul(base).Mul(d).IfElse(t.Less(splat32(-0.25)), near)
}

// present32 brings accepted variates to the form that is wanted. A shape below 1 was drawn
// as a + 1, and is put right by the factor u^(1/a).
func present32(b *trials[float32, word32], form Form) {
	one, boost := splat32(1), &b.rejected
	for i := 0; i < b.n; i += lanes32() {
		a := at32(&b.a, i)
		log := logUniform32(wordsAt32(&b.words[3], i)).Div(a.Abs()).Masked(a.Less(one)) // −0 is in range
		log.IfElse(a.GreaterEqual(splat32(0)), splat32(float32(nan))).Store(boost.from(i))
	}
	for i := 0; i < b.n; i += lanes32() {
		a, x := at32(&b.a, i), at32(&b.x, i)
		infinite := a.Greater(splat32(maxFloat32))
		switch form {
		case Value:
			x = a.IfElse(infinite, vmath.Exp32(at32(boost, i)).Mul(x))
		case Log:
			x = a.IfElse(infinite, vmath.Log32(x).Add(at32(boost, i)))
		case LogRatio:
			scale := a.Max(one)
			x = splat32(0).IfElse(infinite, vmath.LogNear32(x.Div(scale), x.Sub(scale).Div(scale)).Add(at32(boost, i)))
		}
		x.Store(b.x.from(i))
	}
}

// drawNormal32 fills s.all.x with standard normal variates.
func drawNormal32(s *sampler[float32, word32]) {
	b := &s.all
	threefry32(&b.words, &b.key, &b.index, s.stream, 0, b.n)
	normals32(b)
}

// normals32 fills b.x from the first two words, by Box and Muller's method.
func normals32(b *trials[float32, word32]) {
	for i := 0; i < b.n; i += lanes32() {
		logUniform32(wordsAt32(&b.words[0], i)).Mul(splat32(-2)).Store(b.x.from(i))
	}
	for i := 0; i < b.n; i += lanes32() {
		angle := centred32(wordsAt32(&b.words[1], i)).Mul(splat32(math.Pi))
		at32(&b.x, i).Sqrt().Mul(vmath.Sin32(angle)).Store(b.x.from(i))
	}
}

// logUniform32 returns ln u, for the u in (0, 1) of which a word is the binary fraction.
// All the word's bits count, both next to 0 and next to 1.
func logUniform32(w simd.Uint32s) simd.Float32s {
	c := centred32(w)
	return vmath.LogNear32(c.Add(splat32(1).Masked(c.Less(splat32(0)))), c)
}
