package sparse

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gophax/gocore/sparse/internal/elem"
	"gophax/gocore/sparse/internal/keylist"
	"gophax/internal/check"
	"gophax/internal/parallel"
	"gophax/internal/scratch"
	"gophax/internal/vec"
)

// Submatrix writes the given rows and columns of a, which are its last two axes, into out. An index may
// repeat, and a negative one counts from the end. One out of range is an error of kind gocore.ErrRange.
func Submatrix[T Value, I Index](ctx context.Context, out, a Array[T, I], rows, columns []I) (count int, err error) {
	var mem scratch.Arena
	defer mem.Release(&err)
	down := len(a.Shape) - 2 // the axis of the rows
	if down < 0 || !slices.Equal(out.Shape, append(a.Shape[:down:down], len(rows), len(columns))) {
		return 0, check.Invalid("%d rows and %d columns of the shape %v do not make %v", len(rows), len(columns), a.Shape, out.Shape)
	}
	if err := cmp.Or(a.checkLengths(), out.checkAgainst(&a)); err != nil {
		return 0, err
	}
	if err := cmp.Or(checkRange("rows", rows, a.Shape[down]), checkRange("columns", columns, a.Shape[down+1])); err != nil {
		return 0, err
	}
	wanted := allAxesOf(&Pattern[I]{Shape: a.Shape[down : down+1], Indices: rows})
	// selectSlices finds the rows of a compressed or sorted matrix directly. It would scan any other array.
	if down > 0 || !a.compressed() && !a.Sorted {
		if err := a.semiJoin(ctx, &mem, []int{down}, wanted); err != nil {
			return 0, err
		}
	}
	found, err := selectSlices(ctx, &mem, &a.Pattern, Slices[I]{rows, down, Raise}, 1)
	if err != nil {
		return 0, err
	}
	k, err := newPicker(&mem, &a.Pattern, found, Slices[I]{Indices: columns})
	if err != nil {
		return 0, err
	}
	if found.entries <= 2*a.NSE() { // the rows repeat so little that each repeat may be searched again
		if count, err := sortChunksOfHits(ctx, &out, &a, k); err != errUnsorted {
			return count, err
		}
	}
	// A row that is wanted several times is searched just once, and withRepeats copies it.
	rowsOf, err := newInverse(&mem, Slices[I]{Indices: rows}, a.Shape[down])
	if err != nil {
		return 0, err
	}
	for i, position := range rowsOf.positions {
		if int(position) == rowsOf.size {
			found.empty(i)
		}
	}
	return sortAllHits(ctx, &out, &a, k, rowsOf)
}

func checkRange[I Index](name string, indices []I, size int) error {
	for i, index := range indices {
		if _, ok := elem.Wrap(int(index), size); !ok {
			return check.OutOfRange("%s[%d] is %d, which is out of range for an axis of size %d", name, i, index, size)
		}
	}
	return nil
}

// takeColumns is [Select] along the last axis.
func takeColumns[T Value, I Index](ctx context.Context, out, a *Array[T, I], columns Slices[I]) (count int, err error) {
	var mem scratch.Arena
	defer mem.Release(&err)
	if err := cmp.Or(a.check(), checkTaken(out, a, columns.Axis, len(columns.Indices))); err != nil {
		return 0, err
	}
	k, err := newPicker(&mem, &a.Pattern, nil, columns)
	if err != nil {
		return 0, err
	}
	if count, err := sortChunksOfHits(ctx, out, a, k); err != errUnsorted {
		return count, err
	}
	return sortAllHits(ctx, out, a, k, nil)
}

// sortChunksOfHits writes the hits of a matrix into out in one pass: each chunk is found, sorted and written
// while it is in the cache. It returns errUnsorted if a hit is outside the rows of its chunk, if two hits are
// duplicates, or if the columns repeat so often that duplicates should be looked for first.
func sortChunksOfHits[T Value, I Index](ctx context.Context, out, a *Array[T, I], k *picker[I]) (int, error) {
	rowBits, shift, block := keylist.BitsFor(out.Shape[0]), keylist.BitsFor(out.Shape[1]), a.Block
	if len(a.Shape) != 2 || rowBits+shift > keyBits {
		return 0, errUnsorted
	}
	fields := []field{{shift: shift, mask: 1<<rowBits - 1}, {mask: 1<<shift - 1}}
	return writeChunks(ctx, out, fields, len(k.starts)-1, func(mem *scratch.Arena) producer[T] {
		var (
			hits  []hit[I]
			words []int
			data  []T
		)
		return func(chunk int) (_ sortedEntries[T], err error) {
			hits = k.find(mem, hits, chunk)
			if hits, err = appendRepeats(mem, hits, k.columns.next); err != nil {
				return sortedEntries[T]{}, err
			}
			words, data = scratch.Resize(mem, words, 2*len(hits)), scratch.Resize(mem, data, len(hits)*block)
			keys, order, err := sortHits(words, hits, k.starts[chunk], k.starts[chunk+1], shift)
			copyValues(data, a.Data, hits, order, block)
			return sortedEntries[T]{keys, data}, err
		}
	})
}

// copyValues copies the block of each hit from src to dst, in the given order.
func copyValues[T Value, I Index](dst, src []T, hits []hit[I], order []int, block int) {
	if block == 1 {
		for i, from := range order {
			dst[i] = src[hits[from].entry]
		}
		return
	}
	for i, from := range order {
		copy(dst[i*block:][:block], src[hits[from].entry*block:])
	}
}

// appendRepeats appends a copy of each hit for each further column that takes it, as [inverse] links them in
// next. It returns errUnsorted if there would be many more copies than hits.
func appendRepeats[I Index](mem *scratch.Arena, hits []hit[I], next []I) ([]hit[I], error) {
	if next == nil {
		return hits, nil
	}
	n, room := len(hits), 4*len(hits)+blockSize
	hits = scratch.Grow(mem, hits, room-n)[:room]
	for i := 0; i < n; i++ {
		if n == room {
			return hits, errUnsorted
		}
		h := hits[i]
		h.column = next[h.column]
		hits[n] = h
		n += vec.OneIf(h.column != 0)
	}
	return hits[:n], nil
}

// sortHits returns the keys row<<shift | column in order, and the hit that has each, in the two halves of words.
// It returns errUnsorted if a key repeats, if a row is not from lo up to hi, or if a key and the number of its hit
// do not fit in one word.
func sortHits[I Index](words []int, hits []hit[I], lo, hi, shift int) (keys, order []int, err error) {
	// What is sorted is one word for each hit: its key, counted from row lo, and in the low bits its number.
	low, width := keylist.BitsFor(len(hits))&63, keylist.BitsFor(hi-lo)+shift
	keys, order = words[:len(hits)], words[len(hits):]
	for i, h := range hits {
		if uint(int(h.row)-lo) >= uint(hi-lo) || low+width > keyBits {
			return nil, nil, errUnsorted
		}
		keys[i] = ((int(h.row)-lo)<<(shift&63)|int(h.column))<<low | i
	}
	if disorderOf(keys) != 0 {
		keys, order = keylist.SortByBits(keys, order, low, width)
	}
	for i, word := range keys {
		keys[i], order[i] = word>>low+lo<<(shift&63), word&(1<<low-1)
	}
	if disorderOf(keys) != 0 {
		return nil, nil, errUnsorted
	}
	return keys, order, nil
}

// sortAllHits writes the hits of any array into out. rows says which rows of the result repeat an earlier one,
// and may be nil.
func sortAllHits[T Value, I Index](ctx context.Context, out, a *Array[T, I], k *picker[I], rows *inverse[I]) (count int, err error) {
	var mem scratch.Arena
	defer mem.Release(&err)
	parts, err := collect(ctx, &mem, len(k.starts)-1, k.find)
	if err != nil {
		return 0, err
	}
	starts := scratch.Zeros[int](&mem, len(parts)+1)
	for i, part := range parts {
		starts[i+1] = len(part)
	}
	list, rank, block := temporary[T, I](&mem, out.Shape, accumulate(starts), a.Block), len(a.Shape), a.Block
	err = parallel.For(ctx, len(parts), chunkSize*len(parts)/(list.NSE()+1), func(lo, hi int) error {
		for i := lo; i < hi; i++ {
			for j, h := range parts[i] {
				place := list.Indices[(starts[i]+j)*rank:][:rank]
				if place[rank-2], place[rank-1] = h.row, h.column; rank > 2 {
					copyBlock(place, a.Indices[h.entry*rank:], rank-2)
				}
				copyBlock(list.Data[(starts[i]+j)*block:], a.Data[h.entry*block:], block)
			}
		}
		return nil
	})
	if err == nil && (k.columns.next != nil || rows != nil && rows.next != nil) {
		list, err = withRepeats(ctx, &mem, list, rows, k.columns)
	}
	if err != nil {
		return 0, err
	}
	return SumDuplicates(ctx, *out, list)
}

// withRepeats completes a result whose rows or columns were wanted more than once. a has each entry only in the
// first such row and column, and the array that is returned has a copy in each of the others too.
func withRepeats[T Value, I Index](ctx context.Context, mem *scratch.Arena, a Array[T, I], rows, columns *inverse[I]) (_ Array[T, I], err error) {
	rank, block := len(a.Shape), a.Block
	count := func() (total int) {
		for at := rank - 2; at < len(a.Indices); at += rank {
			total += min(check.Product(rows.copies(a.Indices[at]), columns.copies(a.Indices[at+1])), math.MaxInt-total)
		}
		return total
	}
	total := count()
	if total > 4*a.NSE() { // then add duplicates first, and not again for each repeat
		if a, err = canonicalCopy(ctx, mem, a); err != nil {
			return a, err
		}
		total = count()
	}
	out, to := temporary[T, I](mem, a.Shape, total, block), 0
	for entry := 0; entry < a.NSE() && (entry%64 > 0 || ctx.Err() == nil); entry++ {
		place := a.Indices[entry*rank:][:rank]
		for row, more := place[rank-2], true; more; more = row != 0 {
			for column, more := place[rank-1], true; more; more = column != 0 {
				copyBlock(out.Indices[to*rank:], place, rank-2)
				copyBlock(out.Data[to*block:], a.Data[entry*block:], block)
				out.Indices[(to+1)*rank-2], out.Indices[(to+1)*rank-1] = row, column
				column, to = columns.after(column), to+1
			}
			row = rows.after(row)
		}
	}
	return out, ctx.Err()
}

// copyBlock copies n elements. For one or none it is quicker than copy, which is a call.
func copyBlock[E any](dst, src []E, n int) {
	if n == 1 {
		dst[0] = src[0]
	} else if n > 1 {
		copy(dst[:n], src)
	}
}
