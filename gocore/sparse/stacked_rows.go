package sparse

import (
	"cmp"
	"context"
)

// Two matrices are stacked as the sum [A; 0] + [0; B]. Here are the fast paths of that sum and of its derivatives.

// addStacked is [Add] for canonical compressed rows, if all the entries of a lie above those of b. For any other
// arrays it returns errUnsorted, and may have written to out.
func addStacked[T Value, I Index](ctx context.Context, out, a, b *Array[T, I]) (int, error) {
	if !out.compressed() || !a.compressed() || !b.compressed() {
		return 0, errUnsorted
	}
	rows, split := a.Shape[0], a.rowOf(int(a.Indptr[a.Shape[0]])-1)+1
	if split > rows || b.Indptr[split] > 0 {
		return 0, errUnsorted
	}
	count, err := copyCompressed(ctx, out, a, 0, split, 0)
	if err == nil || err == ErrRoom {
		count, err = copyCompressed(ctx, out, b, split, rows, count)
	}
	if err != nil {
		return count, err
	}
	return count, padFrom(ctx, out, count)
}

// extractStacked is [Extract] on all axes, if the entries of out are a range of the rows of a, or the other way round.
// For any other arrays it returns errUnsorted, and may have written to out.
func extractStacked[T Value, I Index](ctx context.Context, out, a *Array[T, I]) error {
	part, whole := out, a
	if !out.compressed() || !a.compressed() {
		return errUnsorted
	} else if a.Indptr[a.Shape[0]] < out.Indptr[a.Shape[0]] {
		part, whole = a, out
	}
	count, block := int(part.Indptr[a.Shape[0]]), a.Block
	if count == 0 {
		return fill(ctx, out.Data, 0)
	}
	first, end := part.rowOf(0), part.rowOf(count-1)+1
	own, others := part.Indptr[first:end+1], whole.Indptr[first:end+1]
	start := others[0] // of part among the entries of whole
	for row := range own {
		if own[row]+start != others[row] {
			return errUnsorted
		}
	}
	from, to := int(start), 0
	if part == a {
		from, to = to, from
	}
	if !sameIndices(part.Indices[:count], whole.Indices[start:][:count]) {
		return errUnsorted
	}
	err := eachCanonicalPart(ctx, part.rowRange(first, end), block, func(i, j int) {
		lo, hi := int(own[i]), int(own[j])
		copy(out.Data[(to+lo)*block:], a.Data[(from+lo)*block:(from+hi)*block])
	})
	return cmp.Or(err, fill(ctx, out.Data[:to*block], 0), fill(ctx, out.Data[(to+count)*block:], 0))
}

// rowRange returns the compressed rows from first up to end. Their entries keep their numbers.
func (p *Pattern[I]) rowRange(first, end int) *Pattern[I] {
	return &Pattern[I]{Shape: []int{end - first, p.Shape[1]}, Indices: p.Indices, Indptr: p.Indptr[first : end+1]}
}
