package spmm

import "gophax/gocore/sparse/internal/elem"

// These kernels read the coordinates as they are stored. A negative one counts from the end, and one that
// is then out of range marks padding.

// Gather sets dst[i] to x at coordinate i, or to 0 for padding.
func Gather[T elem.Value, I elem.Index](dst []T, coordinates []I, x []T) {
	for i, c := range coordinates[:len(dst)] {
		if at := unsigned(c); at < uint(len(x)) {
			dst[i] = x[at]
		} else if at, ok := elem.Wrap(int(c), len(x)); ok {
			dst[i] = x[at]
		} else {
			dst[i] = 0
		}
	}
}

// Products sets dst[i] to values[i] times x at coordinate i, or to 0 for padding.
func Products[T elem.Value, I elem.Index](dst, values []T, coordinates []I, x []T) {
	values = values[:len(dst)]
	for i, c := range coordinates[:len(dst)] {
		if at := unsigned(c); at < uint(len(x)) {
			dst[i] = values[i] * x[at]
		} else if at, ok := elem.Wrap(int(c), len(x)); ok {
			dst[i] = values[i] * x[at]
		} else {
			dst[i] = 0
		}
	}
}

// InRange reports whether coordinates[0], coordinates[stride], ... are all from 0 to size-1. The stride is 1 or 2.
func InRange[I elem.Index](coordinates []I, stride, size int) bool {
	for i := inRangeVector(coordinates, stride, size); i < len(coordinates); i += stride {
		if unsigned(coordinates[i]) >= uint(size) {
			return false
		}
	}
	return true
}

// ClearPadding sets the values of padding to 0. Their coordinates are stride apart, on an axis of the given size.
func ClearPadding[T elem.Value, I elem.Index](values []T, coordinates []I, stride, size int) {
	for i := range values {
		if _, ok := elem.Wrap(int(coordinates[i*stride]), size); !ok {
			values[i] = 0
		}
	}
}
