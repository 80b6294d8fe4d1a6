// Package spmm has the inner loops of the products of a sparse matrix and a dense one, and of reductions.
package spmm

import (
	"gophax/gocore/sparse/internal/elem"
	"gophax/internal/vec"
)

//go:generate go run gophax/internal/cmd/derive

const (
	// Ahead is how many entries ahead a kernel prefetches. The slice of indices that it walks,
	// cols or entries, needs that much capacity beyond its end.
	Ahead = 16
	// Rows of fewer values than this are not worth vectorising, except with the AVX2 assembly.
	narrowRow = 4
)

// A RunKernel works on a block of consecutive entries, cut into segments that each lie in one row
// of the sparse matrix. A segment's Row selects a row of y. Entry i has the value values[i], and
// selects row cols[i] of x unless that is padding. The rows of x and y have k values.
type RunKernel[T any] = func(y, x, values []T, cols []int, segments []Segment, k int)

// A DirectKernel is a RunKernel that reads the column indices as they are stored, stride apart, and so
// saves the pass that decodes them.
type DirectKernel[T, I any] = func(y, x, values []T, cols []I, stride int, segments []Segment, k int)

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

// SpreadKernel returns a kernel that does x[cols[i], :] += values[i] · y[Row, :] for each entry i of
// each segment, with the same bits as [EntriesKernel]. It returns nil where EntriesKernel is as quick.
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

// addScaledRows does y[Row, :] += values[i] · x[cols[i], :] for each entry i of each segment.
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

// addScaledEntries does y[rows[i], :] += values[i] · x[cols[i], :] for each i in entries.
func addScaledEntries[T elem.Value](y, x, values []T, rows, cols []int, entries []int32, k int) {
	for _, i := range entries {
		dst, value := y[rows[i]*k:][:k], values[i]
		for j, v := range x[cols[i]*k:][:k] {
			dst[j] = elem.Plus(dst[j], value*v)
		}
	}
}

// addDotProducts does values[i] += y[Row, :] · x[cols[i], :] for each entry i of each segment.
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
