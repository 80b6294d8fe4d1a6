package spmm

import (
	"unsafe"

	"gophax/gocore/sparse/internal/elem"
)

// A RowSum is the row and the dot product of a run of entries, as a vector kernel returns them.
type RowSum struct {
	Row int32
	Sum float32
}

// DotRun is Dot for the leading entries that are in one row and whose columns are in range. It also
// returns how many it summed. It takes two entries at a time, so it leaves an odd one at the end of values.
func DotRun[T elem.Value, I elem.Index](values []T, pairs [][2]I, x []T) (T, int) {
	var s0, s1 T
	pairs = pairs[:len(values)]
	i, n, row := 0, uint(len(x)), pairs[0][0]
	for ; i < len(values)-1; i += 2 {
		c0, c1 := unsigned(pairs[i][1]), unsigned(pairs[i+1][1])
		if pairs[i][0] != row || c0 >= n {
			break
		}
		s0 = elem.Plus(s0, values[i]*x[c0])
		if pairs[i+1][0] != row || c1 >= n {
			return elem.Plus(s0, s1), i + 1
		}
		s1 = elem.Plus(s1, values[i+1]*x[c1])
	}
	return elem.Plus(s0, s1), i
}

// Dot sums values times x at their columns. A negative column counts from the end, and padding is skipped.
func Dot[T elem.Value, I elem.Index](values []T, cols []I, x []T) T {
	cols = cols[:len(values)]
	if len(values) < 4 {
		return DotAny(values, cols, x)
	}
	n := uint(len(x))
	// The sum of the first len(values)%4 terms is picked from a table, since a loop over them would be
	// mispredicted.
	c0, c1, c2 := unsigned(cols[0]), unsigned(cols[1]), unsigned(cols[2])
	if c0 >= n || c1 >= n || c2 >= n {
		return DotAny(values, cols, x)
	}
	var heads [4]T
	heads[1] = values[0] * x[c0]
	heads[2] = heads[1] + values[1]*x[c1]
	heads[3] = heads[2] + values[2]*x[c2]
	var s0, s1 T
	for i := len(values) & 3; i < len(values)-3; i += 4 {
		c0, c1, c2, c3 := unsigned(cols[i]), unsigned(cols[i+1]), unsigned(cols[i+2]), unsigned(cols[i+3])
		if c0 >= n || c1 >= n || c2 >= n || c3 >= n {
			return DotAny(values, cols, x)
		}
		s0 = elem.Plus(s0, values[i]*x[c0]+values[i+1]*x[c1])
		s1 = elem.Plus(s1, values[i+2]*x[c2]+values[i+3]*x[c3])
	}
	return elem.Plus(heads[len(values)&3], s0+s1)
}

// DotAny is Dot, one entry at a time. Dot falls back on it for short rows, negative columns and padding.
func DotAny[T elem.Value, I elem.Index](values []T, cols []I, x []T) (sum T) {
	for i, c := range cols {
		if col, ok := elem.Wrap(int(c), len(x)); ok {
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
