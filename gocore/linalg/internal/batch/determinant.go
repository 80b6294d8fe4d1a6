package batch

import (
	"math"
	"math/cmplx"
)

// A ScaledProduct is Fraction · 2^Exponent. The separate exponent keeps partial products from
// overflowing. A complex product also has a phase. An empty product has Fraction 1.
type ScaledProduct struct {
	Fraction float64
	Exponent int
	phase    complex128 // of modulus 1, or 0 before the first complex factor
}

// Times returns p · x.
func (p ScaledProduct) Times(x float64) ScaledProduct {
	y := p.Fraction * x
	if size := math.Abs(y); size > 0x1p-900 && size < 0x1p900 {
		return ScaledProduct{y, p.Exponent, p.phase}
	}
	f, e := math.Frexp(p.Fraction)
	g, d := math.Frexp(x)
	return ScaledProduct{f * g, p.Exponent + e + d, p.phase}
}

// TimesComplex returns p · z.
func (p ScaledProduct) TimesComplex(z complex128) ScaledProduct {
	re, im := real(z), imag(z)
	size := max(math.Abs(re), math.Abs(im))
	if math.Abs(re) > math.Abs(im) {
		re, im = math.Copysign(1, re), im/size
	} else if size != 0 {
		re, im = re/size, math.Copysign(1, im)
	} else {
		re = 1
	}
	if p.phase == 0 {
		p.phase = 1
	}
	p.phase *= complex(re, im)
	length := cmplx.Abs(p.phase)
	p.phase = complex(real(p.phase)/length, imag(p.phase)/length)
	return p.Times(size).Times(length)
}

// Value returns the nearest float64, leaving out the phase.
func (p ScaledProduct) Value() float64 {
	if p.Exponent == 0 {
		return p.Fraction
	}
	return math.Ldexp(p.Fraction, p.Exponent)
}

// Determinants holds the matrices A and the results for them: either Det alone, or Sign and Log.
type Determinants struct{ Det, Sign, Log, A Stack }

// Store records the determinant of matrix i.
func (j *Determinants) Store(i int, det ScaledProduct) {
	sign := math.Copysign(1, det.Fraction)
	if det.Fraction == 0 || math.IsNaN(det.Fraction) && j.vanishes(i) {
		det.Fraction, sign = 0, 0 // never -0
	} else if math.IsNaN(det.Fraction) {
		det.Fraction, sign = math.NaN(), math.NaN()
	}
	if j.Det.Wanted() {
		det.store(&j.Det, i, det.Value())
		return
	}
	det.store(&j.Sign, i, sign)
	j.Log.Set(i, math.Log(math.Abs(det.Fraction))+float64(det.Exponent)*math.Ln2)
}

// store sets entry i of s to x, times the phase if s is complex.
func (p ScaledProduct) store(s *Stack, i int, x float64) {
	if s.Parts == 1 {
		s.Set(i, x)
		return
	}
	if p.phase == 0 || x == 0 {
		p.phase = 1
	}
	for part, share := range [2]float64{real(p.phase), imag(p.phase)} {
		if share == 0 && !math.IsNaN(x) {
			s.Set(2*i+part, 0) // even if x is infinite
		} else {
			s.Set(2*i+part, share*x)
		}
	}
}

// vanishes reports whether matrix i has a row or a column of zeros, and no NaN. Its determinant is then
// zero, but elimination gives NaN if the matrix also holds an infinity.
func (j *Determinants) vanishes(i int) (found bool) {
	n, parts := j.A.Rows, j.A.Parts
	for line := range n {
		row, column := true, true
		for k := range n * parts {
			x := j.A.Get((i*n+line)*n*parts + k)
			if math.IsNaN(x) {
				return false
			}
			row, column = row && x == 0, column && j.A.Get(((i*n+k/parts)*n+line)*parts+k%parts) == 0
		}
		found = found || row || column
	}
	return found
}
