//go:build go1.27 && goexperiment.simd

//lint:file-ignore U1000 Only command translate uses these functions.

package gamma

import (
	"math"
	"simd"

	"gophax/gocore/gamma/internal/tables"
	"gophax/gocore/gamma/internal/threefry"
	"gophax/internal/vmath"
)

// The xla files apply the kernels' formulas to one element, which all lanes of a vector hold. Where
// a kernel sorts a block by region, they branch. Command translate turns them into XLA's operations,
// which install() uses for calls that are too small to pay for a kernel.

func firstLane32(x simd.Float32s) float64 {
	var lane [1]float32
	x.StorePart(lane[:])
	return float64(lane[0])
}

// holds32 reports whether a condition is true of the one element.
func holds32(m simd.Mask32s) bool { return firstLane32(splat32(1).Masked(m)) > 0 }

// drawOne32 is draw32, for a [Value] or a [Log] and an index below 2³².
func drawOne32(k0, k1, k2, k3, index, stream simd.Uint32s, a simd.Float32s, form Form) simd.Float32s {
	var zero, attempt, boostWord simd.Uint32s
	var z simd.Float32s
	for rejected := z.Equal(z); holds32(rejected.And(attempt.Less(simd.BroadcastUint32s(maxAttempts)))); {
		w0, w1, w2, w3 := threefry.Words32(k0, k1, k2, k3, index, zero, stream, attempt)
		z = boxMuller32(logUniform32(w0), w1)
		rejected, boostWord = rejects32(a, z, w2), w3.IfElse(attempt.Equal(zero), boostWord)
		attempt = attempt.Add(simd.BroadcastUint32s(1))
	}
	d, t := candidateTerms32(a, z)
	x := cube32(d, t)
	if form == Log {
		x = vmath.Log32(x)
	}
	return boosted32(x, logUniform32(boostWord).Div(a.Abs()).Masked(a.Less(splat32(1))), a, form)
}

// gradOne32 is grad32. Its y is x, or ln x if the form is [Log].
func gradOne32(a, y simd.Float32s, form Form, acc *accuracy) simd.Float32s {
	x, logX := y, vmath.Log32(y)
	if form == Log {
		x, logX = finiteExp32(y), y
	}
	// The bound on x is negative so that x = 0 is interior, and normal so that XLA does not read it as 0.
	r := regionOf32(a, x, splat32(-minNormal32), splat32(float32(acc.cornerEnd)))
	if isIn32(r, boundary) {
		return limitOne32(gradLimits, 0, a, x)
	}
	return gradFromElasticity32(elasticityOne32(a.Abs(), x, logX, r, acc), a.Abs(), x, form)
}

func regionOf32(a, x, floor, cornerEnd simd.Float32s) simd.Float32s {
	return interiorRegion32(a, x, splat32(math.E), cornerEnd).Masked(isInterior32(a, x, floor, splat32(maxFloat32)))
}

func isIn32(tag simd.Float32s, r region) bool { return holds32(tag.Equal(tag32(r))) }

// limitOne32 returns result number k of a function, on the boundary of its domain.
func limitOne32(at limits, k int, a, x simd.Float32s) simd.Float32s {
	return splat32(float32(limitsOrNaN(at, firstLane32(a), firstLane32(x))[k]))
}

func elasticityOne32(a, x, logX, r simd.Float32s, acc *accuracy) simd.Float32s {
	gap, terms := digammaGapAnywhere32(a, x, logX), termsOne32(r, acc)
	switch {
	case isIn32(r, transition):
		return expansionOne32(a, x, tables.GradientRows32)
	case holds32(r.LessEqual(tag32(below))):
		return seriesElasticityOne32(a, x, gap, terms)
	}
	return fractionElasticityOne32(a, x, gap, terms)
}

// termsOne32 returns the number of terms that a region needs.
func termsOne32(tag simd.Float32s, acc *accuracy) simd.Float32s {
	var terms simd.Float32s
	for r := nearZero; r < transition; r++ {
		terms = integer32(acc.terms[r]).IfElse(tag.Equal(tag32(r)), terms)
	}
	return terms
}

func seriesElasticityOne32(a, x, gap, terms simd.Float32s) simd.Float32s {
	sum, slope := seriesOne32(a, x, terms)
	return sum.MulAdd(gap, slope)
}

func fractionElasticityOne32(a, x, gap, depth simd.Float32s) simd.Float32s {
	f, fa := fractionOne32(a, x, depth)
	return elasticityFromFraction32(a, f, fa, gap)
}

func seriesOne32(a, x, terms simd.Float32s) (sum, slope simd.Float32s) {
	sum, slope = splat32(1), splat32(0)
	for k := terms; firstLane32(k) > 0; k = k.Sub(splat32(1)) {
		sum, slope = seriesStep32(a, x, k, sum, slope, splat32(1))
	}
	return sum, slope
}

func fractionOne32(a, x, depth simd.Float32s) (f, fa simd.Float32s) {
	f, fa = fractionTail32(a, x, depth)
	for k := depth; firstLane32(k) > 0; k = k.Sub(splat32(1)) {
		f, fa = fractionStep32(a, x, k, f, fa, splat32(1))
	}
	return f, fa
}

func expansionOne32(a, x simd.Float32s, rows [][]float32) simd.Float32s {
	var sum simd.Float32s
	r, u := splat32(1).Div(a), vmath.LogNormal32(x.Div(a))
	for k := len(rows) - 1; k >= 0; k-- {
		sum = sum.MulAdd(r, vmath.Poly32(u, rows[k]))
	}
	return sum
}
