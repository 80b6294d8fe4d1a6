package sparse

import (
	"cmp"
	"context"
	"slices"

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
	const ahead = 4 // rows
	n, block, rows := len(positions), a.Block, scratch.Zeros[span](mem, len(positions))
	if err := a.readRows(rows, positions); err != nil {
		return err
	}
	for i, row := range rows {
		if row.hi-row.lo != int(taken.Indptr[i+1]-taken.Indptr[i]) {
			return errUnsorted
		}
	}
	var takers *inverse[I]
	unwritten := taken.Data[int(taken.Indptr[n])*block:]
	if transposed {
		var err error
		if takers, err = newInverse(mem, Slices[I]{Indices: positions, Mode: Fill}, a.Shape[0]); err != nil {
			return err
		}
		if takers.repeats != nil && slices.Max(takers.repeats) >= runningSum {
			return errUnsorted
		}
		unwritten = a.Data
	}
	if err := fill(ctx, unwritten, 0); err != nil {
		return err
	}
	return parallel.For(ctx, n, 4*grainFor(block)*n/(taken.NSE()+n+1)+1, func(lo, hi int) error {
		for i := lo; i < hi; i++ {
			next, row, at := rows[min(i+ahead, n-1)].lo, rows[i], int(taken.Indptr[i])
			prefetch.Range(a.Indices, next, 48)
			prefetch.Range(a.Data, next*block, 48)
			if !sameIndices(a.Indices[row.lo:row.hi], taken.Indices[at:at+row.hi-row.lo]) {
				return errUnsorted
			}
			if values := a.Data[row.lo*block : row.hi*block]; !transposed {
				copy(taken.Data[at*block:], values)
			} else if takers.positions[i] == positions[i] { // the first to take a row adds all its repeats
				copy(values, taken.Data[at*block:])
				for repeat := takers.after(I(i)); repeat != 0; repeat = takers.after(repeat) {
					addTo(values, taken.Data[int(taken.Indptr[repeat])*block:])
				}
			}
		}
		if !isCanonicalCSR(taken.Indices, taken.Indptr[lo:hi+1], a.Shape[1]) {
			return errUnsorted
		}
		return nil
	})
}
