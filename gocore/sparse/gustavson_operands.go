package sparse

import (
	"context"
	"slices"
	"sort"

	"gophax/gocore/sparse/internal/elem"
	"gophax/internal/check"
	"gophax/internal/parallel"
	"gophax/internal/scratch"
)

// productAxes are the roles of the axes in a product of stacks of matrices.
type productAxes struct {
	rows        []int // of the left operand and the result: all but the last
	left, right []int // of each operand: the shared axes, and the one that is summed over
	cols        []int // of the right operand and the result: the last
	shared      []int // the leading axes along which the right operand does not broadcast
}

// matchShapes checks the shapes of C = A B, and returns the roles of their axes.
func matchShapes(a, b, c []int) (x productAxes, err error) {
	rank := len(a)
	fits := rank >= 2 && len(b) == rank && len(c) == rank &&
		a[rank-1] == b[rank-2] && c[rank-2] == a[rank-2] && c[rank-1] == b[rank-1]
	for axis := 0; fits && axis < rank-2; axis++ {
		fits = c[axis] == a[axis] && (b[axis] == a[axis] || b[axis] == 1)
		if b[axis] == a[axis] {
			x.shared = append(x.shared, axis)
		}
	}
	if !fits {
		return x, check.Invalid("the shapes %v and %v do not multiply to %v", a, b, c)
	}
	x.rows, x.cols = firstAxes(rank-1), []int{rank - 1}
	x.left, x.right = withAxis(x.shared, rank-1), withAxis(x.shared, rank-2)
	return x, nil
}

func withAxis(axes []int, axis int) []int { return append(axes[:len(axes):len(axes)], axis) }

// A matrix is the pattern of a canonical array, in compressed rows. One codec numbers its rows and another its
// columns, so that there are not many more of either than it has entries, whatever the array's shape. Its entries are
// in the array's order, so the array's data serve for it too.
type matrix[I Index] struct {
	starts  []I // the entry at which each row starts
	columns []I
}

// matrixKeyBits is the most bits that the row or the column of a matrix may have.
const matrixKeyBits = keyBits / 2

// matrixCodec returns a codec that numbers the rows or the columns of the views. It is ranked if there would otherwise
// be many times more numbers than size.
func matrixCodec(ctx context.Context, mem *scratch.Arena, size int, views ...keyAxes) (*codec, error) {
	c, err := newCodec(ctx, mem, tableBits(size), views...)
	if err == nil && c.ranked && c.count >= 1<<matrixKeyBits {
		return nil, check.Invalid("an operand of a product cannot have %d distinct rows or columns, only 2^%d - 1", c.count, matrixKeyBits)
	}
	return c, err
}

// stored returns about how many numbers the pattern stores.
func (p *Pattern[I]) stored() int { return p.NSE() + len(p.Indptr) }

// A numbering is some axes of an array, and the codec that makes them the rows or the columns of a matrix.
type numbering struct {
	*codec
	axes []int
}

// asMatrix returns a canonical pattern as a matrix, without a copy if it is in compressed rows already. The codec
// of the rows must have been made from the pattern, but that of the columns may come from another operand.
//
// A column that the other operand lacks gets the number cols.count. In A B, such a column of A stands for a row of B.
// So a copy ends with an extra row, which is empty and has the number rows.count.
func asMatrix[I Index](ctx context.Context, mem *scratch.Arena, p *Pattern[I], rows, cols numbering) (m matrix[I], err error) {
	if p.compressed() && !rows.ranked && !cols.ranked {
		return matrix[I]{p.Indptr, p.Indices}, nil
	}
	if int(I(p.NSE())) != p.NSE() {
		return m, check.Invalid("%d entries are too many for a product with %T indices", p.NSE(), I(0))
	}
	rowKeys, key := rows.encoder(mem, keyAxes{p, rows.axes}), make([]int, 1)
	n := sort.Search(p.NSE(), func(i int) bool {
		rowKeys(key, i)
		return key[0] == padding
	})
	out := Pattern[I]{Indptr: scratch.Make[I](mem, rows.count+2), Indices: scratch.Make[I](mem, n)}
	// nextRow returns 1 + the row of an entry, or 0 for entry -1. It overwrites the start of buffer.
	nextRow := func(encode blockBody, buffer []int, entry int) int {
		if entry < 0 {
			return 0
		}
		encode(buffer[:1], entry)
		return buffer[0] + 1
	}
	err = parallel.ForWith(ctx, n, chunkSize, func(mem *scratch.Arena) parallel.Body {
		rowKeys, colKeys := rows.encoder(mem, keyAxes{p, rows.axes}), cols.encoder(mem, keyAxes{p, cols.axes})
		buffer, spare := scratch.Make[int](mem, blockSize), scratch.Make[int](mem, blockSize)
		const mask = 1<<matrixKeyBits - 1
		return func(lo, hi int) error {
			for ; lo < hi; lo += blockSize {
				next, size := nextRow(rowKeys, buffer, lo-1), min(blockSize, hi-lo)
				keys, columns := buffer[:size], spare[:size]
				rowKeys(keys, lo)
				colKeys(columns, lo)
				for i, column := range columns {
					keys[i] = keys[i]<<matrixKeyBits | int(min(uint(column), uint(cols.count)))
				}
				out.writeRows(lo, keys, next, field{shift: matrixKeyBits, mask: mask}, field{mask: mask})
			}
			return nil
		}
	})
	if err != nil {
		return m, err
	}
	return matrix[I]{out.Indptr, out.Indices}, fill(ctx, out.Indptr[nextRow(rowKeys, key, n-1):], I(n))
}

// splitRows cuts the rows of A into chunks that take about equal work in the product A B. It returns the bounds of
// the chunks, and the number of multiplications.
func splitRows[I Index](ctx context.Context, mem *scratch.Arena, a, b matrix[I]) (bounds []int, total int, err error) {
	// The work of each small group of entries is counted in parallel. Groups are then joined into chunks.
	const group = 64
	n := int(a.starts[len(a.starts)-1])
	work := scratch.Make[int](mem, elem.CeilDiv(n, group))
	err = parallel.For(ctx, len(work), 2*chunkSize/group, func(lo, hi int) error {
		for g, starts := lo, b.starts; g < hi; g++ {
			sum := 0
			for _, k := range a.columns[g*group : min((g+1)*group, n)] {
				sum += int(starts[int(k)+1] - starts[k])
			}
			work[g] = sum
		}
		return nil
	})
	bounds = scratch.Zeros[int](mem, 1)
	// cutAfter ends a chunk at the first end of a row that has at least so many entries before it.
	cutAfter := func(entries int) {
		if end, _ := slices.BinarySearch(a.starts, I(min(entries, n))); end > bounds[len(bounds)-1] {
			bounds = append(scratch.Grow(mem, bounds, 1), end)
		}
	}
	pending := 0
	for g, sum := range work {
		// A worker's memory grows with its chunk, so the rows of a very heavy group are chunks of their own.
		for i := 1; sum > 1<<22 && i < group; i++ {
			cutAfter(g*group + i)
		}
		total += sum
		pending += sum + 4*group // an entry of A costs about as much as four multiplications
		if pending >= chunkSize || g == len(work)-1 {
			cutAfter((g + 1) * group)
			pending = 0
		}
	}
	return bounds, total, err
}
