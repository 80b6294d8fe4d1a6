package frontal

import (
	"math"
	"math/cmplx"
	"unsafe"

	"gophax/internal/frontal/kernel"
)

// Scalar is the type of a value. The helpers here tell real from complex by size, because the compiler
// resolves that test, whereas a type switch would run at every call.
type Scalar interface{ float64 | complex128 }

// IsComplex reports whether T is complex.
func IsComplex[T Scalar]() bool { return Parts[T]() == 2 }

// Parts returns how many float64 make a T.
func Parts[T Scalar]() int {
	var x T
	return int(unsafe.Sizeof(x)) / 8
}

// Floats returns the memory of s as float64.
func Floats[T Scalar](s []T) []float64 {
	return unsafe.Slice((*float64)(unsafe.Pointer(unsafe.SliceData(s))), len(s)*Parts[T]())
}

// Real returns the real part.
func Real[T Scalar](x T) float64 { return *(*float64)(unsafe.Pointer(&x)) }

// Abs1 returns |Re x| + |Im x|, which is within a factor of √2 of the modulus, and cheaper.
func Abs1[T Scalar](x T) float64 {
	if unsafe.Sizeof(x) == 16 {
		z := *(*complex128)(unsafe.Pointer(&x))
		return math.Abs(real(z)) + math.Abs(imag(z))
	}
	return math.Abs(*(*float64)(unsafe.Pointer(&x)))
}

// Conj returns the complex conjugate.
func Conj[T Scalar](x T) T {
	if unsafe.Sizeof(x) == 16 {
		z := (*complex128)(unsafe.Pointer(&x))
		*z = cmplx.Conj(*z)
	}
	return x
}

// Scaled returns x times a real number.
func Scaled[T Scalar](x T, by float64) T {
	if unsafe.Sizeof(x) == 16 {
		(*[2]float64)(unsafe.Pointer(&x))[1] *= by
	}
	*(*float64)(unsafe.Pointer(&x)) *= by
	return x
}

// AllFinite reports whether s has no infinity and no NaN.
func AllFinite[T Scalar](s []T) bool {
	for _, x := range Floats(s) {
		if !(math.Abs(x) <= math.MaxFloat64) {
			return false
		}
	}
	return true
}

// PowerOfTwo returns 2 to a power, clamped so that the result and its reciprocal are normal numbers.
func PowerOfTwo(exponent int) float64 {
	return math.Float64frombits(uint64(min(max(exponent, -1022), 1022)+1023) << 52)
}

// Arbitrary returns element i of a fixed pseudorandom vector that is used to probe matrices. It lies in [1, 2).
func Arbitrary(i int) float64 { return 1 + float64(uint32(i+1)*uint32(i+1)*0x9e3779b9)*0x1p-32 }

// Lanes returns how many values of type T fit in a pair, the two SIMD vectors that package kernel works on.
func Lanes[T Scalar]() int { return kernel.Width() / Parts[T]() }

// GetLane reads a value whose real part is pairs[at]. If T is complex, its imaginary part is pairs[at+lanes].
func GetLane[T Scalar](pairs []float64, at, lanes int) (x T) {
	if unsafe.Sizeof(x) == 16 {
		(*[2]float64)(unsafe.Pointer(&x))[1] = pairs[at+lanes]
	}
	*(*float64)(unsafe.Pointer(&x)) = pairs[at]
	return x
}

// SetLane writes what [GetLane] reads.
func SetLane[T Scalar](pairs []float64, at, lanes int, x T) {
	if unsafe.Sizeof(x) == 16 {
		pairs[at+lanes] = (*[2]float64)(unsafe.Pointer(&x))[1]
	}
	pairs[at] = *(*float64)(unsafe.Pointer(&x))
}
