package spmm

import (
	"gophax/gocore/sparse/internal/elem"
	"gophax/internal/vec"
)

// These kernels add entries one by one, straight from the stored coordinates.
// With no branch at the end of a row, that is the fastest way for short rows and for entries in any
// order.
//
// Their y is the part of the result that begins at index low. They skip coordinates that are too large,
// and stop at one that is negative or outside that part. They return the number of entries done.

// AddProducts adds values times x to y. An entry's coordinate on the given axis is its index in the
// whole result, which has rows elements. Its other coordinate is its index in x.
func AddProducts[T elem.Value, I elem.Index](y []T, low, rows int, x, values []T, pairs [][2]I, axis int) int {
	pairs = pairs[:len(values)]
	for i, value := range values {
		row, col := int(pairs[i][axis&1]), int(pairs[i][^axis&1])
		if place := row - low; uint(place) < uint(len(y)) && uint(col) < uint(len(x)) {
			y[place] = elem.Plus(y[place], value*x[col])
		} else if row < rows && col < len(x) {
			return i
		}
	}
	return len(values)
}

// Scatter1D adds values to y at their coordinates. The whole result has size elements.
func Scatter1D[T elem.Value, I elem.Index](y []T, low, size int, values []T, coordinates []I) int {
	coordinates = coordinates[:len(values)]
	for i, value := range values {
		if place := int(coordinates[i]) - low; uint(place) < uint(len(y)) {
			y[place] = elem.Plus(y[place], value)
		} else if int(coordinates[i]) < size {
			return i
		}
	}
	return len(values)
}

// Scatter2D adds values to y, at the dot products of their coordinates and the strides.
func Scatter2D[T elem.Value, I elem.Index](y []T, low int, shape, strides []int, values []T, pairs [][2]I) int {
	pairs = pairs[:len(values)]
	rows, cols, down, across := shape[0], shape[1], strides[0], strides[1]
	for i, value := range values {
		row, col := int(pairs[i][0]), int(pairs[i][1])
		if place := row*down + col*across - low; uint(row) < uint(rows) && uint(col) < uint(cols) && uint(place) < uint(len(y)) {
			y[place] = elem.Plus(y[place], value)
		} else if row < rows && col < cols {
			return i
		}
	}
	return len(values)
}

// RunLength guesses, from the first few, how many consecutive entries have the same coordinate. The
// coordinates are stride apart.
func RunLength[I elem.Index | int](coordinates []I, stride int) int {
	n, runs := min(len(coordinates)/stride, 32), 1
	for i := 1; i < n; i++ {
		runs += vec.OneIf(coordinates[i*stride] != coordinates[(i-1)*stride])
	}
	return n / runs
}
