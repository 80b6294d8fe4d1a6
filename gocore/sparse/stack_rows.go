package sparse

import (
	"cmp"
	"context"
	"fmt"

	"gophax/internal/check"
	"gophax/internal/scratch"
)

// StackRows writes the rows of each of the arrays in turn into out. All must be in compressed rows.
func StackRows[T Value, I Index](ctx context.Context, out Array[T, I], arrays []Array[T, I]) (count int, err error) {
	rows := 0
	for _, a := range arrays {
		if err := out.checkAgainst(&a); err != nil {
			return 0, err
		}
		if !out.compressed() || len(a.Shape) != 2 || a.Shape[1] != out.Shape[1] {
			return 0, check.Invalid("the shape %v does not stack into compressed rows of the shape %v", a.Shape, out.Shape)
		}
		rows += len(a.Indptr) - 1
	}
	if len(arrays) == 0 || rows != out.Shape[0] {
		return 0, check.Invalid("%d arrays with %d rows in all do not make the shape %v", len(arrays), rows, out.Shape)
	}
	count, err = eachStacked(ctx, arrays, func(_, clean *Array[T, I], row, entry int) error {
		_, err := appendRows(ctx, &out, clean, row, entry)
		return err
	})
	if err != nil || count > out.NSE() {
		return count, cmp.Or(err, ErrRoom)
	}
	return count, padFrom(ctx, &out, count)
}

// UnstackValues is the transpose of the linear map that [StackRows] applies to the data. It overwrites the data of each
// entry of the arrays with those that stacked has for it. Padding gets zeros.
func UnstackValues[T Value, I Index](ctx context.Context, arrays []Array[T, I], stacked []T) error {
	_, err := eachStacked(ctx, arrays, func(a, clean *Array[T, I], _, entry int) error {
		n, block := int(clean.Indptr[a.Shape[0]]), a.Block
		if check.Product(entry+n, block) > len(stacked) {
			return cmp.Or(eachCanonicalPart(ctx, &clean.Pattern, 1, func(int, int) {}), check.Invalid("nse is too small for the stack"))
		}
		own := stacked[entry*block:][:n*block]
		if clean != a {
			clean.Indices, clean.Data = clean.Indices[:n], own
			return Extract(ctx, a.Data, *clean, a.Pattern, firstAxes(2))
		}
		clear(a.Data[n*block:])
		return eachCanonicalPart(ctx, &a.Pattern, block, func(first, end int) {
			lo, hi := int(a.Indptr[first])*block, int(a.Indptr[end])*block
			copy(a.Data[lo:hi], own[lo:])
		})
	})
	return err
}

// eachStacked checks each array, and calls the function do with the row and the entry at which it begins in the stack. It
// returns the number of entries in all. At first clean is the array itself. If do returns errUnsorted, it is called
// again with a canonical copy. It may return ErrRoom, which is ignored.
func eachStacked[T Value, I Index](
	ctx context.Context, arrays []Array[T, I], do func(a, clean *Array[T, I], row, entry int) error,
) (count int, err error) {
	var mem scratch.Arena
	defer mem.Release(&err)
	row := 0
	for i := range arrays {
		a, clean := &arrays[i], &arrays[i]
		if err := a.check(); err != nil {
			return 0, fmt.Errorf("arrays[%d]: %w", i, err)
		} else if !a.compressed() {
			return 0, check.Invalid("arrays[%d] is not in compressed rows", i)
		}
		if err = do(a, a, row, count); err == errUnsorted {
			mem.Reset()
			pattern := Pattern[I]{Shape: a.Shape, Indices: scratch.Make[I](&mem, a.NSE()), Indptr: scratch.Make[I](&mem, len(a.Indptr))}
			clean = &Array[T, I]{pattern, scratch.Make[T](&mem, len(a.Data)), a.Block}
			if _, err = SumDuplicates(ctx, *clean, *a); err == nil {
				err = do(a, clean, row, count)
			}
		}
		if err != nil && err != ErrRoom {
			return 0, err
		}
		row, count = row+a.Shape[0], count+int(clean.Indptr[a.Shape[0]])
	}
	return count, nil
}
