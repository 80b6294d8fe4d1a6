package sparse

import (
	"unsafe"

	"gophax/internal/prefetch"
)

// The kernels for one column read the indices where they are, since there is no other
// work to hide their decoding behind.

const (
	fetchStep  = 256 // entries that are prefetched at once, or done before a vector kernel is tried again
	fetchAhead = 512 // and how far ahead
)

// matvecRows does a stretch of y = A x for compressed rows.
func matvecRows[T Value, I Index](y []T, a *Array[T, I], x []T, s *stretch[T]) bool {
	values, cols, fetched := a.Data[:s.hi], a.Indices[:s.hi], s.lo
	for row, at, retry := a.rowOf(s.lo), s.lo, s.lo; at < len(values) && row < len(y); {
		if at >= retry && at == int(a.Indptr[row]) && row > s.first && row <= s.last {
			row = dotRowsVector(y[:s.last+1], a, x, row, s.hi)
			at = int(a.Indptr[row])
			retry = at + fetchStep
			continue
		}
		if fetched < at+fetchAhead {
			prefetch.Range(values, fetched, fetchStep)
			prefetch.Range(cols, fetched, fetchStep)
			fetched = max(fetched+fetchStep, at)
		}
		next := int(a.Indptr[row+1])
		end := min(next, len(values), at+fetchStep)
		if !deliver(y, s, row, dot(values[at:end], cols[at:end], x)) {
			return false
		}
		row, at = row+one(end == next), end
	}
	return true
}

// A rowSum is what a vector kernel found for a run of entries.
type rowSum struct {
	row int32
	sum float32
}

// matvecPairs does a stretch of y = A x for coordinates.
func matvecPairs[T Value, I Index](y []T, a *Array[T, I], x []T, s *stretch[T]) bool {
	values, pairs, fetched := a.Data[:s.hi], as[[2]I](a.Indices)[:s.hi], s.lo
	var buffer [128]rowSum
	for at, retry := s.lo, s.lo; at < len(values); {
		if at >= retry {
			entries, runs := dotRunsVector(buffer[:], values[at:], a.Indices[2*at:], x)
			for i := range runs {
				if row, ok := wrap(int(runs[i].row), len(y)); ok && !deliver(y, s, row, *(*T)(unsafe.Pointer(&runs[i].sum))) {
					return false
				}
			}
			if at += entries; len(runs) < len(buffer) {
				retry = at + fetchStep
			}
			continue
		}
		if fetched < at+fetchAhead {
			prefetch.Range(values, fetched, fetchStep)
			prefetch.Range(pairs, fetched, fetchStep)
			fetched = max(fetched+fetchStep, at)
		}
		sum, n := dotRun(values[at:min(at+fetchStep, len(values))], pairs[at:], x)
		if n == 0 {
			sum, n = dotAny(values[at:], pairs[at][1:], x), 1
		}
		if row, ok := wrap(int(pairs[at][0]), len(y)); ok && !deliver(y, s, row, sum) {
			return false
		}
		at += n
	}
	return true
}

// deliver adds a sum to a row of y, and reports whether the stretch may.
func deliver[T Value](y []T, s *stretch[T], row int, sum T) bool {
	if row > s.first && row <= s.last {
		y[row] = plus(y[row], sum)
	} else if row == s.first {
		s.carry[0] = plus(s.carry[0], sum)
	} else {
		return sum == 0 // as it is for a row of padding, which can be any
	}
	return true
}

// dotRun is dot for as many entries as are in the row of the first, with columns that
// need no wrapping. It says how many they were.
func dotRun[T Value, I Index](values []T, pairs [][2]I, x []T) (T, int) {
	var s0, s1 T
	pairs = pairs[:len(values)]
	i, n, row := 0, uint(len(x)), pairs[0][0]
	for ; i < len(values)-1; i += 2 {
		c0, c1 := unsigned(pairs[i][1]), unsigned(pairs[i+1][1])
		if pairs[i][0] != row || c0 >= n {
			break
		}
		s0 = plus(s0, values[i]*x[c0])
		if pairs[i+1][0] != row || c1 >= n {
			return plus(s0, s1), i + 1
		}
		s1 = plus(s1, values[i+1]*x[c1])
	}
	return plus(s0, s1), i
}

// dot sums values times x at their columns.
func dot[T Value, I Index](values []T, cols []I, x []T) T {
	cols = cols[:len(values)]
	if len(values) < 4 {
		return dotAny(values, cols, x)
	}
	n := uint(len(x))
	// The odd entries at the start are picked from a table: a loop over them would be mispredicted.
	c0, c1, c2 := unsigned(cols[0]), unsigned(cols[1]), unsigned(cols[2])
	if c0 >= n || c1 >= n || c2 >= n {
		return dotAny(values, cols, x)
	}
	var heads [4]T
	heads[1] = values[0] * x[c0]
	heads[2] = heads[1] + values[1]*x[c1]
	heads[3] = heads[2] + values[2]*x[c2]
	var s0, s1 T
	for i := len(values) & 3; i < len(values)-3; i += 4 {
		c0, c1, c2, c3 := unsigned(cols[i]), unsigned(cols[i+1]), unsigned(cols[i+2]), unsigned(cols[i+3])
		if c0 >= n || c1 >= n || c2 >= n || c3 >= n {
			return dotAny(values, cols, x)
		}
		s0 = plus(s0, values[i]*x[c0]+values[i+1]*x[c1])
		s1 = plus(s1, values[i+2]*x[c2]+values[i+3]*x[c3])
	}
	return plus(heads[len(values)&3], s0+s1)
}

// dotAny is dot for columns that may be negative or padding.
func dotAny[T Value, I Index](values []T, cols []I, x []T) (sum T) {
	for i, c := range cols {
		if col, ok := wrap(int(c), len(x)); ok {
			sum = plus(sum, values[i]*x[col])
		}
	}
	return sum
}

// unsigned makes a negative coordinate larger than any size, at no cost beyond its load.
func unsigned[I Index](c I) uint {
	if unsafe.Sizeof(c) == 4 {
		return uint(uint32(c))
	}
	return uint(c)
}
