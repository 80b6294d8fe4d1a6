package sparse

import (
	"cmp"
	"context"
	"errors"

	"gophax/internal/check"
	"gophax/internal/scratch"
)

// StackRows writes the rows of a, and then those of b, into out, in canonical form as [SumDuplicates] does.
// All three must be compressed.
func StackRows[T Value, I Index](ctx context.Context, out, a, b Array[T, I]) (count int, err error) {
	var mem scratch.Arena
	defer mem.Release(&err)
	if err := cmp.Or(a.check(), b.check(), out.checkAgainst(&a), out.checkAgainst(&b)); err != nil {
		return 0, err
	}
	if !a.compressed() || !b.compressed() || !out.compressed() {
		return 0, check.Invalid("all three matrices must be in compressed rows")
	}
	if a.Shape[0]+b.Shape[0] != out.Shape[0] || a.Shape[1] != out.Shape[1] || b.Shape[1] != out.Shape[1] {
		return 0, check.Invalid("the shapes %v and %v do not stack to %v", a.Shape, b.Shape, out.Shape)
	}
	row := 0
	for _, part := range []Array[T, I]{a, b} {
		end, err := appendRows(ctx, &out, &part, row, count)
		if err == errUnsorted {
			clean := CSR(part.Shape[0], part.Shape[1], scratch.Make[I](&mem, len(part.Indptr)),
				scratch.Make[I](&mem, part.NSE()), scratch.Make[T](&mem, len(part.Data)))
			clean.Block = part.Block
			if _, err = SumDuplicates(ctx, clean, part); err == nil {
				end, err = appendRows(ctx, &out, &clean, row, count)
			}
		}
		if err != nil && !errors.Is(err, ErrRoom) {
			return 0, err
		}
		row, count = row+part.Shape[0], end
	}
	if count > out.NSE() {
		return count, ErrRoom
	}
	return count, padFrom(ctx, &out, count)
}

// appendRows copies the compressed rows of a into out, from the given row and entry on, and returns where
// its entries end. If they do not fit, it returns that with ErrRoom. It returns errUnsorted if they are not canonical.
func appendRows[T Value, I Index](ctx context.Context, out, a *Array[T, I], row, entry int) (int, error) {
	count := entry + int(a.Indptr[a.Shape[0]])
	fits := count <= out.NSE()
	err := eachCanonicalPart(ctx, &a.Pattern, a.Block, func(first, end int) {
		if lo, hi := int(a.Indptr[first]), int(a.Indptr[end]); fits {
			starts, offset := out.Indptr[row+first:row+end], I(entry)
			for i, start := range a.Indptr[first:end] {
				starts[i] = offset + start
			}
			copy(out.Indices[entry+lo:], a.Indices[lo:hi])
			copy(out.Data[(entry+lo)*a.Block:], a.Data[lo*a.Block:hi*a.Block])
		}
	})
	switch {
	case err != nil:
		return 0, err
	case !fits:
		return count, ErrRoom
	}
	out.Indptr[row+a.Shape[0]] = I(count)
	return count, nil
}
