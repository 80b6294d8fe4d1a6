package sparse

// matvec adds a stretch of A x to y. It reads the indices where they are, since
// with one column there is no other work to hide their decoding behind.
func matvec[T Value, I Index](y []T, a *Array[T, I], x []T, s stretch[T]) bool {
	if !a.compressed() {
		return matvecPairs(y, a.Indices[2*s.lo:2*s.hi], a.Data[s.lo:s.hi], x, s)
	}
	for row, at := a.rowOf(s.lo), s.lo; at < s.hi && row < len(y); row++ {
		end := min(int(a.Indptr[row+1]), s.hi)
		sum := dotColumns(a.Indices[at:end], a.Data[at:end], x)
		if row > s.first && row <= s.last {
			y[row] = sum
		} else if !share(&s, row, sum) {
			return false
		}
		at = end
	}
	return true
}

// share takes a sum for a row that s does not own, and reports whether it could.
// A row that holds only padding can be any, but its sum is zero.
func share[T Value](s *stretch[T], row int, sum T) bool {
	if row == s.first {
		s.carry[0] = plus(s.carry[0], sum)
		return true
	}
	return sum == 0
}

func dotColumns[T Value, I Index](cols []I, values, x []T) T {
	var s0, s1 T
	values = values[:len(cols)]
	i, n := 0, uint(len(x))
	for ; i < len(cols)-3; i += 4 {
		c0, c1, c2, c3 := uint(cols[i]), uint(cols[i+1]), uint(cols[i+2]), uint(cols[i+3])
		if c0 >= n || c1 >= n || c2 >= n || c3 >= n {
			break
		}
		s0 = plus(s0, values[i]*x[c0]+values[i+1]*x[c1])
		s1 = plus(s1, values[i+2]*x[c2]+values[i+3]*x[c3])
	}
	for ; i < len(cols); i++ {
		if col, ok := wrap(int(cols[i]), len(x)); ok {
			s0 = plus(s0, values[i]*x[col])
		}
	}
	return plus(s0, s1)
}

func matvecPairs[T Value, I Index](y []T, pairs []I, values, x []T, s stretch[T]) bool {
	for len(values) > 0 {
		sum, n := dotPairs(pairs, values, x)
		row, ok := wrap(int(pairs[0]), len(y))
		if row > s.first && row <= s.last {
			y[row] = plus(y[row], sum)
		} else if ok && !share(&s, row, sum) {
			return false
		}
		pairs, values = pairs[2*n:], values[n:]
	}
	return true
}

// dotPairs multiplies x by the leading entries that are in one row, and says how many they are.
func dotPairs[T Value, I Index](pairs []I, values, x []T) (T, int) {
	var s0, s1 T
	i, n, row := 0, uint(len(x)), pairs[0]
	for ; i < len(values)-3; i += 4 {
		p := (*[8]I)(pairs[2*i:])
		c0, c1, c2, c3 := uint(p[1]), uint(p[3]), uint(p[5]), uint(p[7])
		if p[6] != row || p[4] != row || p[2] != row || p[0] != row || c0 >= n || c1 >= n || c2 >= n || c3 >= n {
			break
		}
		s0 = plus(s0, values[i]*x[c0]+values[i+1]*x[c1])
		s1 = plus(s1, values[i+2]*x[c2]+values[i+3]*x[c3])
	}
	for ; i < len(values) && pairs[2*i] == row; i++ {
		if col, ok := wrap(int(pairs[2*i+1]), len(x)); ok {
			s0 = plus(s0, values[i]*x[col])
		}
	}
	return plus(s0, s1), i
}
