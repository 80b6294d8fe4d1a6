package spmm

import "gophax/gocore/sparse/internal/elem"

// These kernels read the coordinates as they are stored. A negative one counts from the end, and one that
// is then out of range marks padding.

// Gather sets dst[i] to x at coordinate i, or to 0 for padding. Unless values is nil, it multiplies by values[i].
func Gather[T elem.Value, I elem.Index](dst, values []T, coordinates []I, x []T) {
	coordinates = coordinates[:len(dst)]
	for i := 0; i < len(dst); i++ {
		if values == nil {
			i += gatherInRange(dst[i:], coordinates[i:], x)
		} else {
			i += multiplyInRange(dst[i:], values[i:], coordinates[i:], x)
		}
		if i == len(dst) {
			break
		}
		if at, ok := elem.Wrap(int(coordinates[i]), len(x)); !ok {
			dst[i] = 0
		} else if values == nil {
			dst[i] = x[at]
		} else {
			dst[i] = values[i] * x[at]
		}
	}
}

// gatherInRange and multiplyInRange are the inner loops of Gather. They stop at a coordinate that is negative
// or too large, and return how many entries they did.

func gatherInRange[T elem.Value, I elem.Index](dst []T, coordinates []I, x []T) int {
	for i, c := range coordinates[:len(dst)] {
		if unsigned(c) >= uint(len(x)) {
			return i
		}
		dst[i] = x[unsigned(c)]
	}
	return len(dst)
}

func multiplyInRange[T elem.Value, I elem.Index](dst, values []T, coordinates []I, x []T) int {
	values = values[:len(dst)]
	for i, c := range coordinates[:len(dst)] {
		if unsigned(c) >= uint(len(x)) {
			return i
		}
		dst[i] = values[i] * x[unsigned(c)]
	}
	return len(dst)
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
