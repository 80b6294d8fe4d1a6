package numeric

import (
	"math"
	"math/cmplx"
	"unsafe"

	"gophax/internal/frontal"
	"gophax/internal/frontal/kernel"
	"gophax/internal/frontal/symbolic"
	"gophax/internal/scratch"
)

// LogDet returns the sign of the determinant, and the logarithm of its modulus.
func (f *Factors[T]) LogDet() (sign T, log float64) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.sign == 0 {
		f.sign, f.log = logDet(f.Analysis, f.eachPivot, f.rowScale, f.columnScale)
	}
	return f.sign, f.log
}

// LogDet is like [Factors.LogDet].
func (f *SparseLU[T]) LogDet() (sign T, log float64) {
	return logDet(f.Analysis, f.eachPivot, f.rowScale, f.columnScale)
}

// A pivotList visits the row, the column and the reciprocal of each pivot.
type pivotList[T frontal.Scalar] func(visit func(row, column int32, reciprocal T))

func logDet[T frontal.Scalar](a *symbolic.Analysis, eachPivot pivotList[T], rowScale, columnScale []float64) (sign T, log float64) {
	var mem scratch.Arena
	defer mem.Reset()
	product, columnOf := scaledProduct[T]{fraction: 1}, scratch.Make[int32](&mem, a.N)
	eachPivot(func(row, column int32, reciprocal T) {
		product.multiply(reciprocal)
		columnOf[row] = column
	})
	for i := range rowScale {
		product.exponent += math.Ilogb(rowScale[i]) + math.Ilogb(columnScale[i])
	}
	return product.logReciprocal(a.Kind, a.Odd != symbolic.IsOdd(&mem, columnOf))
}

// LogDet is [Factors.LogDet] for the matrix in one lane.
func (p *Pack[T]) LogDet(lane int) (sign T, log float64) {
	product, width, lanes := scaledProduct[T]{fraction: 1}, kernel.Width(), frontal.Lanes[T]()
	for at := lane; at < len(p.factors.Reciprocals); at += width {
		product.multiply(frontal.GetLane[T](p.factors.Reciprocals, at, lanes))
	}
	return product.logReciprocal(p.analysis.Kind, p.analysis.Odd)
}

// A scaledProduct is fraction × 2^exponent, so that it neither overflows nor underflows.
type scaledProduct[T frontal.Scalar] struct {
	fraction T
	exponent int
}

func (p *scaledProduct[T]) multiply(x T) { p.fraction = p.normalise(p.fraction * p.normalise(x)) }

// normalise moves the exponent of a very large or very small x into the product's.
func (p *scaledProduct[T]) normalise(x T) T {
	if size := frontal.Abs1(x); size > 0x1p256 || size < 0x1p-256 {
		exponent := min(max(math.Ilogb(size), -1022), 1022)
		x, p.exponent = frontal.Scaled(x, frontal.PowerOfTwo(-exponent)), p.exponent+exponent
	}
	return x
}

// logReciprocal returns the sign of 1/p, negated for an odd permutation, and the logarithm of its modulus. For
// any kind but General the pivots are positive, so the sign is 1.
func (p *scaledProduct[T]) logReciprocal(kind frontal.Kind, odd bool) (sign T, log float64) {
	size := frontal.Abs1(p.fraction)
	sign = frontal.Scaled(T(1), math.Copysign(1, frontal.Real(p.fraction)))
	if frontal.IsComplex[T]() {
		z := *(*complex128)(unsafe.Pointer(&p.fraction))
		size = cmplx.Abs(z)
		*(*complex128)(unsafe.Pointer(&sign)) = complex(real(z)/size, -imag(z)/size)
	}
	if kind != frontal.General {
		sign = 1
	} else if odd {
		sign = -sign
	}
	fraction, exponent := math.Frexp(size)
	return sign, 0 - math.Log(2*fraction) - float64(p.exponent+exponent-1)*math.Ln2
}
