package sparse

import (
	"cmp"
	"context"

	"gophax/gocore/sparse/internal/keylist"
	"gophax/internal/check"
	"gophax/internal/parallel"
	"gophax/internal/prefetch"
	"gophax/internal/scratch"
)

// TakeValues is the derivative of [Select] for the rows of a matrix. It sets the data of each entry (i, j)
// of taken to the value of a at (rows[i], j). If transposed is set, it applies the transpose of that linear
// map instead, and so reads the data of taken and overwrites those of a.
func TakeValues[T Value, I Index](ctx context.Context, taken, a Array[T, I], rows []I, mode Mode, transposed bool) (err error) {
	var mem scratch.Arena
	defer mem.Release(&err)
	if len(a.Shape) != 2 {
		return check.Invalid("a has the shape %v, but must be a matrix", a.Shape)
	}
	if err := cmp.Or(a.check(), taken.check()); err != nil {
		return err
	}
	positions := scratch.Make[I](&mem, len(rows))
	if err := cmp.Or(checkTaken(&taken, &a, 0, len(rows)), Positions(positions, rows, a.Shape[0], mode)); err != nil {
		return err
	}
	if a.compressed() && taken.compressed() {
		if err := moveWholeRows(ctx, &mem, &taken, &a, positions, transposed); err != errUnsorted {
			return err
		}
	}
	// Each entry of taken gets the coordinates that it has in a.
	origins := Array[T, I]{Pattern[I]{Shape: a.Shape, Indices: scratch.Make[I](&mem, 2*taken.NSE())}, taken.Data, a.Block}
	if err := Coordinates(ctx, origins.Indices, taken.Pattern); err != nil {
		return err
	}
	for at := 0; at < len(origins.Indices); at += 2 {
		if row := int(origins.Indices[at]); row < len(rows) { // padding stays so, by its column
			origins.Indices[at] = positions[row]
		}
	}
	if transposed {
		return Extract(ctx, a.Data, origins, a.Pattern, firstAxes(2))
	}
	return Extract(ctx, taken.Data, a, origins.Pattern, firstAxes(2))
}

// moveWholeRows is TakeValues for compressed rows, where each row of taken is canonical and has the same columns
// as its row of a. It returns errUnsorted for any other case, and if a row repeats too often for a running sum.
func moveWholeRows[T Value, I Index](ctx context.Context, mem *scratch.Arena, taken, a *Array[T, I], positions []I, transposed bool) error {
	n, block := len(positions), a.Block
	rows, _, err := a.readRows(mem, positions)
	if err != nil {
		return err
	}
	err = parallel.ForWith(ctx, n, 2*grainFor(block)*n/(taken.NSE()+n+1)+1, func(mem *scratch.Arena) parallel.Body {
		var columns []I
		return func(lo, hi int) error {
			for i := lo; i < hi; i++ {
				if rows[i].hi-rows[i].lo != int(taken.Indptr[i+1]-taken.Indptr[i]) {
					return errUnsorted
				}
			}
			from, to := int(taken.Indptr[lo]), int(taken.Indptr[hi])
			columns = scratch.Resize(mem, columns, to-from)
			copySpans(columns, a.Indices, rows[lo:hi], 1)
			if !sameIndices(columns, taken.Indices[from:to]) || !isCanonicalCSR(taken.Indices, taken.Indptr[lo:hi+1], a.Shape[1]) {
				return errUnsorted
			}
			if !transposed {
				copySpans(taken.Data[from*block:to*block], a.Data, rows[lo:hi], block)
			}
			return nil
		}
	})
	if err != nil {
		return err
	} else if transposed {
		return addRowsBack(ctx, mem, taken, a, positions)
	}
	return fill(ctx, taken.Data[int(taken.Indptr[n])*block:], 0)
}

// addRowsBack sets each compressed row of a to the sum of the rows that were taken from it. It goes through a in
// order, so that a row is cleared and then written while it is in the cache.
func addRowsBack[T Value, I Index](ctx context.Context, mem *scratch.Arena, taken, a *Array[T, I], positions []I) error {
	const ahead = 6 // rows
	n, size, block := len(positions), a.Shape[0], a.Block
	low, width := keylist.BitsFor(n), keylist.BitsFor(size+1)
	if low+width > keyBits {
		return errUnsorted
	}
	words, mask := scratch.Make[int](mem, n), 1<<low-1 // a row of a, and in the low bits a row of taken
	for i, position := range positions {
		words[i] = int(position)<<low | i
	}
	words, _ = keylist.SortByBits(words, scratch.Make[int](mem, n), low, width)
	err := parallel.For(ctx, size, 2*grainFor(block)*size/(a.NSE()+size+1)+1, func(lo, hi int) error {
		clear(a.Data[int(a.Indptr[lo])*block : int(a.Indptr[hi])*block])
		for i, last, terms := keylist.LowerBound(words, lo<<low), -1, 0; i < n && words[i]>>low < hi; i++ {
			prefetch.Range(taken.Data, int(taken.Indptr[words[min(i+ahead, n-1)]&mask])*block, 32)
			row, from := words[i]>>low, taken.Data[int(taken.Indptr[words[i]&mask])*block:]
			if values := a.Data[int(a.Indptr[row])*block : int(a.Indptr[row+1])*block]; row != last {
				copy(values, from)
				last, terms = row, 1
			} else if terms++; terms <= runningSum {
				addTo(values, from)
			} else {
				return errUnsorted
			}
		}
		return nil
	})
	return cmp.Or(err, fill(ctx, a.Data[int(a.Indptr[size])*block:], 0))
}
