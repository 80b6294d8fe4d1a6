package sparse

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"gophax/gocore/sparse/internal/elem"
	"gophax/internal/check"
	"gophax/internal/parallel"
	"gophax/internal/scratch"
)

// Transpose writes the transpose of the matrix a into out, in canonical form as [SumDuplicates] does.
func Transpose[T Value, I Index](ctx context.Context, out, a Array[T, I]) (count int, err error) {
	var mem scratch.Arena
	defer mem.Release(&err)
	if err := cmp.Or(a.check(), out.checkAgainst(&a)); err != nil {
		return 0, err
	}
	if len(a.Shape) != 2 || !slices.Equal(out.Shape, []int{a.Shape[1], a.Shape[0]}) {
		return 0, check.Invalid("the shape %v is not that of a matrix whose transpose has %v", a.Shape, out.Shape)
	}
	if count, err := countingSortByRow(ctx, &out, &a, []int{1 << 31, 1}); err != errUnsorted {
		return count, err
	}
	swapped := COO(out.Shape, scratch.Make[I](&mem, 2*a.NSE()), a.Data)
	swapped.Block = a.Block
	if err := coordinatesOn(ctx, swapped.Indices, &a.Pattern, []int{1, 0}); err != nil {
		return 0, err
	}
	return SumDuplicates(ctx, out, swapped)
}

// countingSortByRow writes a into out by a counting sort on the rows of out (Gustavson, 1978). It takes
// only a large matrix of scalars that is strictly sorted by the columns of out, as the transpose of a
// canonical matrix is, and returns errUnsorted for any other. The strides must give each entry the key
// column<<31 | row, in the coordinates of out.
func countingSortByRow[T Value, I Index](ctx context.Context, out, a *Array[T, I], strides []int) (count int, err error) {
	var mem scratch.Arena
	defer mem.Release(&err)
	n := a.NSE()
	if n < blockSize || int(I(n)) != n || len(a.Shape) != 2 || a.Block != 1 || out.Shape[0] > min(2*n, 1<<31) || out.Shape[1] > 1<<31 {
		return 0, errUnsorted
	}
	rows, byColumns := out.Shape[0], projection{pattern: &a.Pattern, strides: strides}
	probe := byColumns.buffer(&mem)
	if byColumns.decode(probe, 0); disorderOf(probe) != 0 {
		return 0, errUnsorted
	}
	// Each part of the entries is counted by row, and is then written to its own range of each row.
	// next holds a count for each part and row, which later becomes the position of their next entry.
	grain := elem.CeilDiv(n, max(min(n/(8*rows+chunkSize), 2*parallel.Threads()), 1))
	next := scratch.Zeros[I](&mem, elem.CeilDiv(n, grain)*rows)
	eachBlock := func(do func(own []I, keys []int, lo int)) error {
		return parallel.ForWith(ctx, n, grain, func(mem *scratch.Arena) parallel.Body {
			buffer := scratch.Make[int](mem, blockSize+1)
			return func(lo, hi int) error {
				for at := lo; at < hi && ctx.Err() == nil; at += blockSize {
					// The next key is read too, so that the blocks together check every pair of neighbours.
					end := min(at+blockSize, hi)
					keys := buffer[:min(end+1, n)-at]
					if byColumns.decode(keys, at); disorderOf(keys) != 0 {
						return errUnsorted
					}
					do(next[lo/grain*rows:][:rows], keys[:end-at], at)
				}
				return ctx.Err()
			}
		})
	}
	// The count needs only the rows, so the order is not checked until the entries are written.
	rowsOnly := projection{pattern: &a.Pattern, strides: []int{strides[0] & 1, strides[1] & 1}}
	err = rowsOnly.each(ctx, grain, func(found []int, lo int) {
		own := next[lo/grain*rows:][:rows]
		for _, row := range found {
			if uint(row) < uint(len(own)) {
				own[row]++
			}
		}
	})
	if err != nil {
		return 0, err
	}
	for row := range rows {
		for at := row; at < len(next); at += rows {
			next[at], count = I(count), count+int(next[at])
		}
	}
	if count > out.NSE() {
		return count, cmp.Or(eachBlock(func([]I, []int, int) {}), ErrRoom)
	}
	if out.compressed() {
		copy(out.Indptr, next[:rows])
		out.Indptr[rows] = I(count)
	}
	if err := errors.Join(parallel.Prefault(ctx, out.Indices), parallel.Prefault(ctx, out.Data), padFrom(ctx, out, count)); err != nil {
		return 0, err
	}
	return count, eachBlock(func(own []I, keys []int, lo int) {
		if last := len(keys) - 1; keys[last] == padding {
			keys = keys[:slices.Index(keys, padding)]
		}
		// Each loop writes to only one array out of order, so that more of its cache misses overlap.
		var buffer [blockSize]I
		places, values, data := buffer[:len(keys)], a.Data[lo:][:len(keys)], out.Data
		for i, key := range keys {
			next := &own[key&(1<<31-1)]
			places[i] = *next
			*next++
		}
		for i, to := range places {
			data[to] = values[i]
		}
		// Compressed rows store only the column, which is the key's high part.
		if indices := out.Indices; out.compressed() {
			for i, to := range places {
				indices[to] = I(keys[i] >> 31)
			}
		} else {
			for i, to := range places {
				indices[2*int(to)], indices[2*int(to)+1] = I(keys[i]&(1<<31-1)), I(keys[i]>>31)
			}
		}
	})
}
