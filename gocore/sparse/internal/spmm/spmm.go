// Package spmm has the inner loops of the products of a sparse matrix and a dense one.
package spmm

import (
	"gophax/gocore/sparse/internal/elem"
	"gophax/internal/vec"
)

//go:generate go run gophax/internal/cmd/derive

const (
	// Ahead is how many entries ahead a kernel prefetches. Its columns, or its list of entries,
	// need that much capacity beyond their end.
	Ahead = 16
	// Rows of fewer values than this are not worth a portable vector.
	narrowRow = 4
)

// A RunKernel works on the segments of a block. Each has a row of y, and each of its entries a
// value and a row of x, unless its column is padding.
type RunKernel[T any] = func(y, x, values []T, cols []int, segments []Segment, k int)

// RowsKernel returns the quickest form of addScaledRows for rows of k values.
func RowsKernel[T elem.Value](k int) RunKernel[T] {
	return kernelFor(k, addScaledRows[T], addScaledRows32, addScaledRows64)
}

// DotKernel returns the quickest form of addDotProducts.
func DotKernel[T elem.Value](k int) RunKernel[T] {
	return kernelFor(k, addDotProducts[T], addDots32, addDots64)
}

// EntriesKernel returns the quickest form of addScaledEntries.
func EntriesKernel[T elem.Value](k int) func(y, x, values []T, rows, cols []int, entries []int32, k int) {
	return kernelFor(k, addScaledEntries[T], addScaledEntries32, addScaledEntries64)
}

// SpreadKernel returns a kernel that adds to each entry's row of x its value times the segment's row of
// y, with the same bits as [EntriesKernel]. It returns nil where EntriesKernel is as quick.
func SpreadKernel[T elem.Value](k int) RunKernel[T] {
	if !vec.AVX2() {
		return nil
	}
	return kernelFor[RunKernel[T]](k, nil, spreadRows32, spreadRows64)
}

// kernelFor returns the vector kernel that has the scalar one's type, if there is one to use.
func kernelFor[F any](k int, scalar F, vector ...any) F {
	for _, kernel := range vector {
		if kernel, ok := kernel.(F); ok && (vec.On() && k >= narrowRow || vec.AVX2() && k > 1) {
			return kernel
		}
	}
	return scalar
}

// addScaledRows adds to the row of y of each segment its entries' values times their rows of x.
func addScaledRows[T elem.Value](y, x, values []T, cols []int, segments []Segment, k int) {
	for _, s := range segments {
		dst := y[s.Row*k:][:k]
		for i := s.Lo; i < s.Hi; i++ {
			if cols[i] == elem.Padding {
				continue
			}
			value := values[i]
			for j, v := range x[cols[i]*k:][:k] {
				dst[j] = elem.Plus(dst[j], value*v)
			}
		}
	}
}

// addScaledEntries adds to the row of y of each of some entries its value times its row of x.
func addScaledEntries[T elem.Value](y, x, values []T, rows, cols []int, entries []int32, k int) {
	for _, i := range entries {
		dst, value := y[rows[i]*k:][:k], values[i]
		for j, v := range x[cols[i]*k:][:k] {
			dst[j] = elem.Plus(dst[j], value*v)
		}
	}
}

// addDotProducts adds to each entry's value the dot product of its row of x and the segment's row of y.
func addDotProducts[T elem.Value](y, x, values []T, cols []int, segments []Segment, k int) {
	for _, s := range segments {
		left, dots := y[s.Row*k:][:k], values[s.Lo:s.Hi]
		for i, col := range cols[s.Lo:s.Hi] {
			switch {
			case col == elem.Padding:
			case k == 1:
				dots[i] = elem.Plus(dots[i], left[0]*x[col])
			default:
				sum := dots[i]
				for j, v := range x[col*k:][:k] {
					sum = elem.Plus(sum, left[j]*v)
				}
				dots[i] = sum
			}
		}
	}
}
