package sparse

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gophax/gocore/sparse/internal/elem"
	"gophax/internal/check"
	"gophax/internal/parallel"
	"gophax/internal/prefetch"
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
	rowsOf, err := newInverse(&mem, Slices[I]{Indices: rows}, a.Shape[down])
	if err != nil {
		return 0, err
	}
	found, err := selectSlices(ctx, &mem, &a.Pattern, Slices[I]{rowsOf.positions, down, Fill}, 1)
	if err != nil {
		return 0, err
	}
	return pickColumns(ctx, &out, &a, found, rowsOf, Slices[I]{Indices: columns})
}

func checkRange[I Index](name string, indices []I, size int) error {
	for i, index := range indices {
		if _, ok := elem.Wrap(int(index), size); !ok {
			return check.OutOfRange("%s[%d] is %d, which is out of range for an axis of size %d", name, i, index, size)
		}
	}
	return nil
}

// takeColumns is [Select] along the last axis. It keeps the entries in their stored order, so a sorted
// array and ascending columns need no sort.
func takeColumns[T Value, I Index](ctx context.Context, out, a *Array[T, I], columns Slices[I]) (count int, err error) {
	var mem scratch.Arena
	defer mem.Release(&err)
	if err := cmp.Or(a.check(), checkTaken(out, a, columns.Axis, len(columns.Indices))); err != nil {
		return 0, err
	}
	n := a.NSE()
	if a.compressed() {
		n = int(a.Indptr[a.Shape[0]])
	}
	// Select every entry, with each block of them standing in for a slice.
	blocks := elem.CeilDiv(n, blockSize)
	all := &selection{slices: scratch.Make[span](&mem, blocks), spans: scratch.Make[span](&mem, blocks)}
	for i := range blocks {
		all.slices[i], all.spans[i] = span{i, i + 1}, span{i * blockSize, min((i+1)*blockSize, n)}
	}
	return pickColumns(ctx, out, a, all, nil, columns)
}

// pickColumns writes into out those entries of found that are in the given columns. If rows is nil, the
// entries keep their rows. If not, the slices of found are the rows of out, and rows says which repeat.
func pickColumns[T Value, I Index](
	ctx context.Context, out, a *Array[T, I], found *selection, rows *inverse[I], columns Slices[I],
) (count int, err error) {
	var mem scratch.Arena
	defer mem.Release(&err)
	last := len(a.Shape) - 1
	columnsOf, err := newInverse(&mem, columns, a.Shape[last])
	if err != nil {
		return 0, err
	}
	parts, err := findHits(ctx, &mem, &a.Pattern, found, columnsOf)
	if err != nil {
		return 0, err
	}
	starts := scratch.Zeros[int](&mem, len(parts)+1)
	for i, part := range parts {
		starts[i+1] = len(part)
	}
	list := temporary[T, I](&mem, out.Shape, accumulate(starts), a.Block)
	err = parallel.For(ctx, len(parts), chunkSize*len(parts)/(list.NSE()+1), func(lo, hi int) error {
		for i := lo; i < hi; i++ {
			copyHits(&list, starts[i], a, parts[i], rows != nil)
		}
		return nil
	})
	if err == nil && (columnsOf.next != nil || rows != nil && rows.next != nil) {
		list, err = withRepeats(ctx, &mem, list, rows, columnsOf)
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

// A hit is an entry in a wanted column, with the slice in which it was found and its column in the result.
type hit[I Index] struct {
	entry         int
	slice, column I
}

// findHits returns the hits among the entries of found, in order and in several parts.
func findHits[I Index](ctx context.Context, mem *scratch.Arena, p *Pattern[I], found *selection, columns *inverse[I]) ([][]hit[I], error) {
	const ahead = 8 // spans
	filter, stride := newPositionFilter(mem, columns.positions, columns.size), len(p.Shape)-vec.OneIf(p.compressed())
	return collect(ctx, mem, len(found.slices), 4*found.grain(1), func(own *scratch.Arena) func([]hit[I], int, int) []hit[I] {
		return func(hits []hit[I], lo, hi int) []hit[I] {
			for slice := lo; slice < hi; slice++ {
				for i := found.slices[slice].lo; i < found.slices[slice].hi; i++ {
					prefetch.Range(p.Indices, found.spans[min(i+ahead, len(found.spans)-1)].lo*stride, 16)
					sp := found.spans[i]
					hits = appendPassing(scratch.Grow(own, hits, sp.hi-sp.lo), p.Indices, stride, sp, I(slice), filter, columns.size)
				}
			}
			n := 0
			for _, h := range hits {
				h.column = columns.firstSlice(p.Indices[(h.entry+1)*stride-1])
				hits[n] = h
				n += vec.OneIf(h.column >= 0)
			}
			return hits[:n]
		}
	})
}

// appendPassing appends the entries of a span whose last coordinates, on an axis of the given size, pass the
// filter. hits must have room for the whole span. It does not set their columns, and does not branch on
// the filter.
func appendPassing[I Index](hits []hit[I], indices []I, stride int, sp span, slice I, filter positionFilter, size int) []hit[I] {
	n, hits := len(hits), hits[:cap(hits)]
	for entry, at := sp.lo, (sp.lo+1)*stride-1; entry < sp.hi; entry, at = entry+1, at+stride {
		column, _ := elem.Wrap(int(indices[at]), size)
		hits[n].entry, hits[n].slice = entry, slice
		n += passes(filter, column)
	}
	return hits[:n]
}

// copyHits copies hits from a to the entries of list from the given one on. If bySlice is set, a hit's slice
// becomes its row.
func copyHits[T Value, I Index](list *Array[T, I], to int, a *Array[T, I], hits []hit[I], bySlice bool) {
	rank, block, row := len(a.Shape), a.Block, 0
	if a.compressed() && !bySlice && len(hits) > 0 {
		row = a.rowOf(hits[0].entry)
	}
	for i, h := range hits {
		place := list.Indices[(to+i)*rank:][:rank]
		switch {
		case !a.compressed():
			copyBlock(place, a.Indices[h.entry*rank:], rank-1)
			if _, ok := elem.Wrap(int(place[rank-2]), a.Shape[rank-2]); bySlice && ok {
				place[rank-2] = h.slice
			} else if bySlice { // a slice may have padding among its entries
				place[rank-2] = I(list.Shape[rank-2])
			}
		case bySlice:
			place[0] = h.slice
		default:
			for int(a.Indptr[row+1]) <= h.entry {
				row++
			}
			place[0] = I(row)
		}
		place[rank-1] = h.column
		copyBlock(list.Data[(to+i)*block:], a.Data[h.entry*block:], block)
	}
}
