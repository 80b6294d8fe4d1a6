// Package keylist makes, sorts and merges lists of keys. A key is an entry's coordinates as one number,
// or elem.Padding.
package keylist

import (
	"math/bits"

	"gophax/gocore/sparse/internal/elem"
)

// Offsets1D sets dst to stride times each coordinate. A negative coordinate counts from the end, and
// one that is out of range gives elem.Padding.
func Offsets1D[I elem.Index](dst []int, coordinates []I, size, stride int) {
	for i := offsets1DVector(dst, coordinates, size, stride); i < len(dst); i++ {
		if c := coordinates[i]; uint(c) < uint(size) {
			dst[i] = int(c) * stride
		} else if c, ok := elem.Wrap(int(c), size); ok {
			dst[i] = c * stride
		} else {
			dst[i] = elem.Padding
		}
	}
}

// Offsets2D sets dst to the dot product of strides and each pair of coordinates. It treats negative
// coordinates, and those out of range, as [Offsets1D] does.
func Offsets2D[I elem.Index](dst []int, pairs []I, shape, strides []int) {
	done := offsets2DVector(dst, pairs, shape, strides)
	dst, pairs = dst[done:], pairs[2*done:]
	rows, cols, rowStride, colStride := shape[0], shape[1], strides[0], strides[1]
	for i := range dst {
		col, colOK := elem.Wrap(int(pairs[2*i+1]), cols)
		row, rowOK := elem.Wrap(int(pairs[2*i]), rows)
		if rowOK && colOK {
			dst[i] = row*rowStride + col*colStride
		} else {
			dst[i] = elem.Padding
		}
	}
}

// AllWithin reports whether each key is from least to greatest, or is padding.
func AllWithin(keys []int, least, greatest int) bool {
	for _, key := range keys[withinVector(keys, least, greatest):] {
		if (key < least || key > greatest) && key != elem.Padding {
			return false
		}
	}
	return true
}

// BitsFor returns how many bits hold the numbers below count.
func BitsFor(count int) int { return bits.Len(uint(max(count, 1) - 1)) }
