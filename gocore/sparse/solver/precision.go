package solver

import (
	"gophax/internal/check"
	"gophax/internal/frontal"
	"gophax/internal/frontal/solve"
)

func precisionOf[T Value]() frontal.Precision {
	switch any(T(0)).(type) {
	case float32, complex64:
		return frontal.Single
	}
	return frontal.Double
}

// precision returns the precision in which the entries were given: that of T, unless a.Bits is smaller.
func (a *Matrices[T, I]) precision() frontal.Precision {
	if a.Bits > 0 && a.Bits < precisionOf[T]().Bits() {
		return frontal.Precision(frontal.Double.Bits() - a.Bits)
	}
	return precisionOf[T]()
}

// valuesOf returns a function that gives the data of matrix number first+system, in double precision.
func valuesOf[W frontal.Scalar, T Value](data []T, nse, first int) solve.Values[W] {
	return func(system int, buffer func() []W) []W {
		own := check.Element(data, nse, first+system)
		if wide, ok := any(own).([]W); ok {
			return wide
		}
		wide := buffer()
		widen(wide, own, 1)
		return wide
	}
}

func isComplex[T Value]() bool {
	switch any(T(0)).(type) {
	case complex64, complex128:
		return true
	}
	return false
}

// widen fills dst from the elements of src that are step apart.
func widen[W frontal.Scalar, T Value](dst []W, src []T, step int) {
	switch src := any(src).(type) {
	case []W:
		if step == 1 {
			copy(dst, src)
			return
		}
		for i := range dst {
			dst[i] = src[i*step]
		}
	case []float32:
		for i, to := 0, any(dst).([]float64); i < len(to); i++ {
			to[i] = float64(src[i*step])
		}
	case []complex64:
		for i, to := 0, any(dst).([]complex128); i < len(to); i++ {
			to[i] = complex128(src[i*step])
		}
	}
}

// narrow is the reverse of widen.
func narrow[W frontal.Scalar, T Value](dst []T, src []W, step int) {
	switch dst := any(dst).(type) {
	case []W:
		if step == 1 {
			copy(dst, src)
			return
		}
		for i, x := range src {
			dst[i*step] = x
		}
	case []float32:
		for i, x := range any(src).([]float64) {
			dst[i*step] = float32(x)
		}
	case []complex64:
		for i, x := range any(src).([]complex128) {
			dst[i*step] = complex64(x)
		}
	}
}
