package sparse

import (
	"unsafe"

	"gophax/internal/scratch"
)

const (
	piece = 128 // entries between two prefetches
	ahead = 4 * piece
)

// matvec returns a way through the stretches of y = A x that reads the indices where they
// are: with one column, there is no other work to hide their decoding behind.
//
// It forms the products of a whole block before it sums them by row, so that no
// end of a row interrupts the loads from x.
func matvec[T Value, I Index](mem *scratch.Arena, y []T, a *Array[T, I], x []T) func(stretch[T]) bool {
	finder, sum := newSegmenter(mem, a.NSE()), segmentKernel[T]()
	products, sums := scratch.Zeros[T](mem, len(finder.ends)), scratch.Make[T](mem, len(finder.ends))
	cols, stride := scratch.Make[I](mem, piece), 2-one(a.compressed())
	return func(s stretch[T]) bool {
		row := a.firstRow(s.lo)
		for lo := s.lo; lo < s.hi; lo += blockSize {
			hi := min(lo+blockSize, s.hi)
			for at := lo; at < hi; at += piece {
				end := min(at+piece, hi)
				prefetch(a.Data, at+ahead, piece)
				prefetch(a.Indices, stride*(at+ahead), stride*piece)
				indices := a.Indices[stride*at : stride*end]
				if stride == 2 {
					indices = secondsOf(cols, indices)
				}
				multiplyColumns(products[at-lo:], a.Data[at:end], x, indices)
			}
			segments := a.segments(finder, lo, hi, &row)
			sum(sums, products, segments)
			for i, g := range segments {
				switch {
				case g.row > s.first && g.row <= s.last:
					y[g.row] = plus(y[g.row], sums[i])
				case g.row == s.first:
					s.carry[0] = plus(s.carry[0], sums[i])
				case sums[i] != 0: // or else it may be a row of padding
					return false
				}
			}
		}
		return true
	}
}

// multiplyColumns sets products to values times x at each column, or to 0 for padding.
func multiplyColumns[T Value, I Index](products, values, x []T, cols []I) {
	i, n := 0, uint(len(x))
	products, cols = products[:len(values)], cols[:len(values)]
	for ; i < len(values)-7; i += 8 {
		c0, c1, c2, c3 := unsigned(cols[i]), unsigned(cols[i+1]), unsigned(cols[i+2]), unsigned(cols[i+3])
		if c0 >= n || c1 >= n || c2 >= n || c3 >= n {
			break
		}
		products[i], products[i+1] = values[i]*x[c0], values[i+1]*x[c1]
		products[i+2], products[i+3] = values[i+2]*x[c2], values[i+3]*x[c3]
		c0, c1, c2, c3 = unsigned(cols[i+4]), unsigned(cols[i+5]), unsigned(cols[i+6]), unsigned(cols[i+7])
		if c0 >= n || c1 >= n || c2 >= n || c3 >= n {
			break
		}
		products[i+4], products[i+5] = values[i+4]*x[c0], values[i+5]*x[c1]
		products[i+6], products[i+7] = values[i+6]*x[c2], values[i+7]*x[c3]
	}
	for ; i < len(values); i++ {
		if col, ok := wrap(int(cols[i]), len(x)); ok {
			products[i] = values[i] * x[col]
		} else {
			products[i] = 0
		}
	}
}

// secondsOf copies the second number of each pair to dst.
func secondsOf[I Index](dst, pairs []I) []I {
	dst = dst[:len(pairs)/2]
	for i := secondsVector(dst, pairs); i < len(dst); i++ {
		dst[i] = pairs[2*i+1]
	}
	return dst
}

// unsigned makes a negative coordinate larger than any size, at no cost beyond its load.
func unsigned[I Index](c I) uint {
	if unsafe.Sizeof(c) == 4 {
		return uint(uint32(c))
	}
	return uint(c)
}
