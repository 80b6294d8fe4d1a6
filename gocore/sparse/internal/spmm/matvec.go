package spmm

import (
	"unsafe"

	"gophax/gocore/sparse/internal/elem"
)

// DotRuns sets sums[i] to the [Dot] of run i of the entries, which goes from bounds[i] up to bounds[i+1]. Each
// entry has a pair of coordinates, of which the second is its column.
func DotRuns[T elem.Value, I elem.Index](sums, values []T, pairs [][2]I, bounds []int32, x []T) {
	for i := 0; i+1 < len(bounds); i++ {
		if i += dotRunsVector(sums[i:], values, pairs, bounds[i:], x); i+1 < len(bounds) {
			sums[i] = Dot[T, I](values[bounds[i]:bounds[i+1]], pairs[bounds[i]:], x)
		}
	}
}

// Dot sums values times x at their columns, which are the last of their coordinates. A negative column counts
// from the end, and padding is skipped.
func Dot[T elem.Value, I elem.Index, C [1]I | [2]I](values []T, at []C, x []T) T {
	at = at[:len(values)]
	if len(values) < 4 {
		return dotAny[T, I](values, at, x)
	}
	n, last := uint(len(x)), len(at[0])-1
	// The sum of the first len(values)%4 terms is picked from a table, since a loop over them would be
	// mispredicted.
	c0, c1, c2 := unsigned(at[0][last]), unsigned(at[1][last]), unsigned(at[2][last])
	if c0 >= n || c1 >= n || c2 >= n {
		return dotAny[T, I](values, at, x)
	}
	var heads [4]T
	heads[1] = values[0] * x[c0]
	heads[2] = heads[1] + values[1]*x[c1]
	heads[3] = heads[2] + values[2]*x[c2]
	var s0, s1 T
	for i := len(values) & 3; i < len(values)-3; i += 4 {
		c0, c1, c2, c3 := unsigned(at[i][last]), unsigned(at[i+1][last]), unsigned(at[i+2][last]), unsigned(at[i+3][last])
		if c0 >= n || c1 >= n || c2 >= n || c3 >= n {
			return dotAny[T, I](values, at, x)
		}
		s0 = elem.Plus(s0, values[i]*x[c0]+values[i+1]*x[c1])
		s1 = elem.Plus(s1, values[i+2]*x[c2]+values[i+3]*x[c3])
	}
	return elem.Plus(heads[len(values)&3], s0+s1)
}

// dotAny is Dot, one entry at a time. Dot falls back on it for short rows, negative columns and padding.
func dotAny[T elem.Value, I elem.Index, C [1]I | [2]I](values []T, at []C, x []T) (sum T) {
	for i := range at {
		if col, ok := elem.Wrap(int(at[i][len(at[i])-1]), len(x)); ok {
			sum = elem.Plus(sum, values[i]*x[col])
		}
	}
	return sum
}

// unsigned makes a negative coordinate larger than any size, at no cost beyond its load.
func unsigned[I elem.Index](c I) uint {
	if unsafe.Sizeof(c) == 4 {
		return uint(uint32(c))
	}
	return uint(c)
}

// AddMultiples adds scale times the values to y, at their columns.
func AddMultiples[T elem.Value, I elem.Index](y []T, scale T, values []T, cols []I) {
	cols = cols[:len(values)]
	i, n := 0, uint(len(y))
	for ; i < len(values)-3; i += 4 {
		c0, c1, c2, c3 := unsigned(cols[i]), unsigned(cols[i+1]), unsigned(cols[i+2]), unsigned(cols[i+3])
		if c0 >= n || c1 >= n || c2 >= n || c3 >= n {
			break
		}
		y[c0] = elem.Plus(y[c0], scale*values[i])
		y[c1] = elem.Plus(y[c1], scale*values[i+1])
		y[c2] = elem.Plus(y[c2], scale*values[i+2])
		y[c3] = elem.Plus(y[c3], scale*values[i+3])
	}
	for ; i < len(values); i++ {
		if col, ok := elem.Wrap(int(cols[i]), len(y)); ok {
			y[col] = elem.Plus(y[col], scale*values[i])
		}
	}
}
