//go:build go1.27 && goexperiment.simd

package gamma

import (
	"math"
	"simd"

	"gophax/gocore/gamma/internal/block"
	"gophax/gocore/gamma/internal/tables"
	"gophax/gocore/gamma/internal/threefry"
	"gophax/internal/vmath"
)

// draw32 fills s.all.x with a variate for each element of the block. Unless untilAccepted is set, it
// makes only one attempt, and leaves in s.undecided the elements whose candidates may yet be rejected.
func draw32(s *sampler[float32, word32], untilAccepted bool) {
	all, packed, chosen := &s.all, &s.packed, &s.subset
	propose32(all)
	if untilAccepted {
		markRejected32(all)
		for packed.Attempt = 1; packed.Attempt < maxAttempts && s.choose(&all.rejected); packed.Attempt++ {
			s.packCounters()
			propose32(packed)
			markRejected32(packed)
			block.Unpack(&all.x, &packed.x, chosen)
			block.Unpack(&all.rejected, &packed.rejected, chosen)
		}
	}
	block.Choose(&s.undecided, &all.rejected, 1, all.N)
	finishDraws32(s)
}

// finishDraws32 turns the accepted candidates in s.all.x into variates of shape a, in the form s.form.
func finishDraws32(s *sampler[float32, word32]) {
	all, packed, chosen := &s.all, &s.packed, &s.subset
	needsBoost := &all.rejected
	convertToForm32(all, needsBoost, s.form)
	if s.choose(needsBoost) {
		block.Pack(&packed.x, &all.x, chosen)
		block.Pack(&packed.words[3], &all.words[3], chosen)
		boost32(packed, s.form)
		block.Unpack(&all.x, &packed.x, chosen)
	}
}

// propose32 fills b.x with candidates of shape a, or of a + 1 if a < 1. It applies a squeeze, which is a
// cheap bound on the test of rejects32, and sets b.rejected for the few in a hundred that fail the squeeze.
func propose32(b *attempts[float32, word32]) {
	normals32(b)
	one, twelve := splat32(1), splat32(12)
	for i := 0; i < b.N; i += lanes32() {
		z := at32(&b.z, i)
		d, t := candidateTerms32(at32(&b.a, i), z)
		cube32(d, t).Store(b.x.From(i))

		// slack is 12 (1 − u). −ln u ≥ 1 − u, and the test's right side is at most z² t²/(12 min(1, 1 + t)).
		c, zt := centred32(wordsAt32(&b.words[2], i)), z.Mul(t)
		slack := one.Masked(c.Greater(simd.Float32s{})).Sub(c).Mul(twelve)
		one.Masked(t.Min(simd.Float32s{}).MulAdd(slack, slack).LessEqual(zt.Mul(zt))).Store(b.rejected.From(i))
	}
}

// candidateTerms32 returns d = a − ⅓, or a + ⅔ if a < 1, and t = z/√(9d). The candidate is d (1 + t)³.
func candidateTerms32(a, z simd.Float32s) (d, t simd.Float32s) {
	d = a.Add(splat32(2.0/3).IfElse(a.Less(splat32(1)), splat32(-1.0/3)))
	return d, z.Mul(splat32(1.0 / 3)).Div(d.Sqrt())
}

func markRejected32(b *attempts[float32, word32]) {
	for i := 0; i < b.N; i += lanes32() {
		splat32(1).Masked(rejects32(at32(&b.a, i), at32(&b.z, i), wordsAt32(&b.words[2], i))).Store(b.rejected.From(i))
	}
}

// rejects32 is Marsaglia and Tsang's test, with u as in logUniform32. It is false if t > −1 and
//
//	−ln u > −3d (ln(1 + t) − t + t²/2 − t³/3).
//
// The bracket cancels when t is small, as it is for large shapes, so there it is a series.
func rejects32(a, z simd.Float32s, word simd.Uint32s) simd.Mask32s {
	third := splat32(1.0 / 3)
	d, t := candidateTerms32(a, z)
	zt, base := z.Mul(t), splat32(1).Add(t)
	series := zt.Mul(zt).Mul(third).Mul(vmath.Poly32(t, tables.LogTail32))
	cubic := t.MulAdd(third, splat32(-0.5)).MulAdd(t.Mul(t), t)
	direct := cubic.Sub(vmath.LogNear32(base, t)).Mul(d).Div(third)
	bound := series.IfElse(t.Abs().Less(splat32(tables.LogTailLimit)), direct)
	return logUniform32(word).Neg().LessEqual(bound).Or(base.LessEqual(simd.Float32s{}))
}

// cube32 returns d (1 + t)³, to the last place both for t near 0 and near −1.
func cube32(d, t simd.Float32s) simd.Float32s {
	base, three := t.Add(splat32(1)), splat32(3)
	near := t.Add(three).MulAdd(t, three).Mul(t).MulAdd(d, d)
	return base.Mul(base).Mul(base).Mul(d).IfElse(t.Less(splat32(-0.25)), near)
}

// convertToForm32 converts the variates to the given form. It sets needsBoost for each shape that is
// below 1 or not finite, which boost32 must finish.
func convertToForm32(b *attempts[float32, word32], needsBoost *block.Column[float32], form Form) {
	one, largest := splat32(1), splat32(maxFloat32)
	for i := 0; i < b.N; i += lanes32() {
		a := at32(&b.a, i)
		one.Sub(one.Masked(a.GreaterEqual(one)).Masked(a.LessEqual(largest))).Store(needsBoost.From(i))
	}
	for i := 0; i < b.N && form == Log; i += lanes32() {
		vmath.Log32(at32(&b.x, i)).Store(b.x.From(i))
	}
	for i := 0; i < b.N && form == LogRatio; i += lanes32() {
		x, scale := at32(&b.x, i), at32(&b.a, i).Max(splat32(1))
		vmath.LogNear32(x.Div(scale), x.Sub(scale).Div(scale)).Store(b.x.From(i))
	}
}

// boost32 multiplies by u^(1/a), which turns a variate of shape a + 1 into one of shape a.
// It also gives the results for shapes that are infinite or out of range.
func boost32(b *attempts[float32, word32], form Form) {
	log := &b.z
	for i := 0; i < b.N; i += lanes32() {
		logUniform32(wordsAt32(&b.words[3], i)).Div(shapeAt32(&b.a, i)).Store(log.From(i))
	}
	for i := 0; i < b.N; i += lanes32() {
		boosted32(at32(&b.x, i), at32(log, i), at32(&b.a, i), form).Store(b.x.From(i))
	}
}

// boosted32 multiplies a variate x, in the given form, by exp(log).
func boosted32(x, log, a simd.Float32s, form Form) simd.Float32s {
	if form == Value {
		x = vmath.Exp32(log).Mul(x)
	} else {
		x = log.Add(x)
	}
	var zero simd.Float32s
	if infinite := a.Greater(splat32(maxFloat32)); form == LogRatio {
		x = zero.IfElse(infinite, x)
	} else {
		x = a.IfElse(infinite, x)
	}
	return x.IfElse(a.GreaterEqual(zero), zero.Div(zero))
}

// drawNormal32 fills s.all.x with standard normal variates.
func drawNormal32(s *sampler[float32, word32], _ bool) {
	s.undecided.Clear()
	normals32(&s.all)
	copy(s.all.x[:s.all.N], s.all.z[:])
}

// normals32 fills b.words, and then b.z by Box and Muller's method.
func normals32(b *attempts[float32, word32]) {
	threefry.Fill32(&b.words, &b.Counters)
	for i := 0; i < b.N; i += lanes32() {
		logUniform32(wordsAt32(&b.words[0], i)).Store(b.z.From(i))
	}
	for i := 0; i < b.N; i += lanes32() {
		boxMuller32(at32(&b.z, i), wordsAt32(&b.words[1], i)).Store(b.z.From(i))
	}
}

// boxMuller32 returns a normal variate, given ln u for its radius and a word for its angle.
func boxMuller32(logU simd.Float32s, word simd.Uint32s) simd.Float32s {
	return logU.Mul(splat32(-2)).Sqrt().Mul(vmath.Sin32(centred32(word).Mul(splat32(math.Pi))))
}

// logUniform32 returns ln u, for the u in (0, 1) of which a word is the binary fraction.
// It uses all the word's bits, whether u is next to 0 or next to 1.
func logUniform32(w simd.Uint32s) simd.Float32s {
	c := centred32(w)
	return vmath.LogNear32(c.Add(splat32(1).Masked(c.Less(simd.Float32s{}))), c)
}
