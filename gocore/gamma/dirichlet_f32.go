//go:build go1.27 && goexperiment.simd

package gamma

import (
	"simd"

	"gophax/gocore/gamma/internal/block"
	"gophax/internal/vec"
	"gophax/internal/vmath"
)

// dirichletBlock32 computes [DirichletLogRatio] for count points, starting at the index first.
func dirichletBlock32(s *dirichletWorkspace[float32], p *DirichletPoints[float32], first, count int) {
	var zero simd.Float32s
	strict, m, recent, earlier := zero.Less(zero), len(p.LogRatio), &s.sums[0], &s.sums[1]
	if p.Strict {
		strict = zero.Equal(zero)
	}
	for i := 0; i < count; i += lanes32() {
		for k := range recent {
			zero.Store(recent[k].From(i))
			zero.Store(earlier[k].From(i))
		}
	}
	for i := 0; i < count && count <= fewPoints; i++ {
		sumDirichletPoint32(s, p, first, i, strict)
	}
	for j := 0; j < len(p.Alpha) && count > fewPoints; j++ {
		vec.Leave()
		block.Convert(s.row[:count], p.X[j*m+first:])
		addDirichletTerms32(s, count, splat32(p.Alpha[j]), splat32(p.Centre[j]), strict)
		if len(p.Logs) > 0 {
			vec.Leave()
			block.Convert(p.Logs[j*m+first:][:count], s.row[:])
		}
		for i := 0; i < count && (j+1)%dirichletGroup == 0; i += lanes32() {
			for k := range recent {
				// The rounding error of a finite total starts the next group, as in Kahan's summation.
				before, group := at32(&earlier[k], i), at32(&recent[k], i)
				total := before.Add(group)
				total.Store(earlier[k].From(i))
				group.Sub(total.Sub(before)).Masked(total.Sub(total).Equal(zero)).Store(recent[k].From(i))
			}
		}
	}
	for i := 0; i < count; i += lanes32() {
		powers, surplus := at32(&earlier[0], i).Add(at32(&recent[0], i)), at32(&earlier[1], i).Add(at32(&recent[1], i))
		ratio, logSum := dirichletRatio32(powers, surplus, at32(&earlier[2], i).Add(at32(&recent[2], i)), splat32(s.exponents), strict)
		ratio.Store(recent[0].From(i))
		logSum.Store(recent[1].From(i))
	}
	vec.Leave()
	block.Convert(p.LogRatio[first:][:count], recent[0][:])
	block.Convert(p.LogSum[first:][:count], recent[1][:])
}

// sumDirichletPoint32 finds the sums of point i of a block. Its lanes hold components instead of points.
func sumDirichletPoint32(s *dirichletWorkspace[float32], p *DirichletPoints[float32], first, i int, strict simd.Mask32s) {
	m, c := len(p.LogRatio), &s.components
	for lo := 0; lo < len(p.Alpha); lo += block.Size {
		vec.Leave()
		size := min(block.Size, len(p.Alpha)-lo)
		for j := 0; j < size; j++ {
			s.row[j], c[0][j], c[1][j] = p.X[(lo+j)*m+first+i], p.Alpha[lo+j], p.Centre[lo+j]
		}
		for j := 0; j < size; j += lanes32() {
			log, power, surplus, share := dirichletTerms32(at32(&s.row, j), at32(&c[0], j), at32(&c[1], j), strict)
			log.Store(s.row.From(j))
			power.Store(c[0].From(j))
			surplus.Store(c[1].From(j))
			share.Store(c[2].From(j))
		}
		vec.Leave()
		for j := 0; j < size && len(p.Logs) > 0; j++ {
			p.Logs[(lo+j)*m+first+i] = s.row[j]
		}
		s.addComponents(i, size)
	}
}

// addDirichletTerms32 adds the terms of the component x in s.row to the recent sums, and replaces x by ln(x/centre).
func addDirichletTerms32(s *dirichletWorkspace[float32], count int, alpha, centre simd.Float32s, strict simd.Mask32s) {
	var unusual simd.Uint32s
	sums, one, least, most := &s.sums[0], splat32(1), splat32(minNormal32), splat32(2)
	one.Store(s.row[count:]) // so that the lanes past the last point are ordinary
	for i := 0; i < count; i += lanes32() {
		x := at32(&s.row, i)
		unusual = unusual.Or(x.Sub(x.Max(least).Min(most)).ToBits())
	}
	// The bits of unusual are all 0 if every x is between least and most. If the centre is ordinary too, the row needs
	// none of the special cases of dirichletTerms32. This loop gives the same bits without them, in half the time.
	if !vmath.Any32(unusual.BitsToFloat32().NotEqual(splat32(0)).Or(centre.NotEqual(centre.Max(least).Min(splat32(dominantShare))))) {
		for i, exponent := 0, alpha.Sub(one); i < count; i += lanes32() {
			x := at32(&s.row, i)
			ratio := x.Div(centre)
			log := vmath.LogNormal32(ratio)
			log.Store(s.row.From(i))
			at32(&sums[0], i).Add(exponent.Mul(log)).Store(sums[0].From(i))
			at32(&sums[1], i).Add(centre.Mul(ratio.Sub(one))).Store(sums[1].From(i))
			at32(&sums[2], i).Add(x).Store(sums[2].From(i))
		}
		return
	}
	for i := 0; i < count; i += lanes32() {
		log, power, surplus, share := dirichletTerms32(at32(&s.row, i), alpha, centre, strict)
		log.Store(s.row.From(i))
		at32(&sums[0], i).Add(power).Store(sums[0].From(i))
		at32(&sums[1], i).Add(surplus).Store(sums[1].From(i))
		at32(&sums[2], i).Add(share).Store(sums[2].From(i))
	}
}

// dirichletTerms32 returns ln(x/centre) for one component, and its terms of the three sums that dirichletRatio32
// takes: (α − 1) ln(x/centre), x − centre, and x. If strict is set, the last is infinite for an x that is not positive,
// and a logarithm that would not be finite is 0.
func dirichletTerms32(x, alpha, centre simd.Float32s, strict simd.Mask32s) (log, power, surplus, share simd.Float32s) {
	zero, one, least := splat32(0), splat32(1), splat32(minNormal32)
	ratio := least.IfElse(x.Equal(zero).And(alpha.Equal(one)), x).Div(centre)
	// If a share next to 1 is within rounding of the centre's, its ratio counts as exactly 1. A huge α would
	// magnify that rounding.
	ratio = one.IfElse(centre.Greater(splat32(dominantShare)).And(ratio.Sub(one).Abs().Less(splat32(sumRounding32))), ratio)
	log = vmath.LogNormal32(ratio)
	if vmath.Any32(ratio.Less(least).Or(ratio.Sub(ratio).NotEqual(zero))) {
		log = zero.IfElse(strict.And(ratio.LessEqual(zero).Or(ratio.Greater(splat32(maxFloat32)))), vmath.LogAny32(ratio))
	}
	return log, alpha.Sub(one).Mul(log), centre.Mul(ratio.Sub(one)), splat32(float32(inf)).IfElse(strict.And(x.LessEqual(zero)), x)
}

// dirichletRatio32 returns a point's LogRatio and LogSum, from the sums of its terms and from Σ (α − 1).
func dirichletRatio32(powers, surplus, total, exponents simd.Float32s, strict simd.Mask32s) (logRatio, logSum simd.Float32s) {
	off := total.Sub(splat32(1)).Abs()
	// The point is divided by 1 + surplus. The surplus is only rounding error, so two terms give its logarithm.
	logSum = splat32(0).IfElse(off.Greater(splat32(sumRounding32)), surplus.Mul(splat32(-0.5)).MulAdd(surplus, surplus))
	return unlessOutside32(strict.And(off.GreaterEqual(splat32(1e-6))), powers.Sub(logSum.Mul(exponents))), logSum
}
