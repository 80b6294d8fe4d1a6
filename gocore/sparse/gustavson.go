package sparse

import (
	"cmp"
	"context"
	"math/bits"
	"slices"

	"gophax/gocore/sparse/internal/elem"
	"gophax/gocore/sparse/internal/keylist"
	"gophax/internal/check"
	"gophax/internal/parallel"
	"gophax/internal/scratch"
	"gophax/internal/vec"
)

// MatMul multiplies each of a batch of sparse arrays, left(0) to left(count-1), by b, and passes the
// results to sink.
//
// The operands are stacks of matrices with scalar entries. Each leading axis of b has the left operand's
// size, or size 1. A result has an entry (i, j) wherever its operands have entries (i, k) and (k, j).
func MatMul[T Value, I Index](
	ctx context.Context, sink Sink[T, I], left func(i int) Array[T, I], b Array[T, I], count int,
) (err error) {
	var mem scratch.Arena
	defer mem.Release(&err)
	if count < 1 {
		return nil
	}
	first := left(0)
	if err := checkScalars(&first, &b); err != nil {
		return err
	}
	shape := append(slices.Clone(first.Shape[:len(first.Shape)-1]), b.Shape[len(b.Shape)-1])
	axes, err := matchShapes(first.Shape, b.Shape, shape)
	if err != nil {
		return err
	}
	// Duplicates are added first, since every pair of them would otherwise be multiplied.
	if b, err = asCanonical(ctx, &mem, b); err != nil {
		return err
	}
	inner := keyAxes{&b.Pattern, axes.right}
	f, err := newRightOperand(ctx, &mem, inner, keyAxes{&b.Pattern, axes.cols}, b.Data)
	if err != nil {
		return err
	}
	return parallel.For(ctx, count, blockSize/(first.NSE()+64), func(lo, hi int) error {
		for i := lo; i < hi; i++ {
			a := left(i)
			err := sink(i, func(out Array[T, I]) (int, error) {
				if !slices.Equal(a.Shape, first.Shape) || !slices.Equal(out.Shape, shape) {
					return 0, check.Invalid("the shapes %v and %v are not %v and %v", a.Shape, out.Shape, first.Shape, shape)
				}
				return gustavson(ctx, &out, a, f, inner, axes)
			})
			if err != nil {
				return err
			}
		}
		return nil
	})
}

func checkScalars[T Value, I Index](operands ...*Array[T, I]) error {
	for _, a := range operands {
		if a.Block != 1 {
			return check.Invalid("a product needs scalar entries, not blocks of %d", a.Block)
		}
		if err := a.check(); err != nil {
			return err
		}
	}
	return nil
}

// gustavson computes each row of the result as a sum of rows of the right operand (Gustavson, "Two fast
// algorithms for sparse matrices", 1978). That operand is f, and inner is its pattern with the axes that
// index its rows.
func gustavson[T Value, I Index](
	ctx context.Context, out *Array[T, I], a Array[T, I], f *rightOperand[T], inner keyAxes, axes productAxes,
) (count int, err error) {
	var mem scratch.Arena
	defer mem.Release(&err)
	if err := cmp.Or(checkScalars(&a), out.checkAgainst(&a)); err != nil {
		return 0, err
	}
	if err := a.semiJoin(ctx, &mem, axes.left, inner); err != nil {
		return 0, err
	}
	if a, err = asCanonical(ctx, &mem, a); err != nil {
		return 0, err
	}
	s, err := newLeftOperand(ctx, &mem, f, keyAxes{&a.Pattern, axes.rows}, keyAxes{&a.Pattern, axes.left})
	if err != nil {
		return 0, err
	}
	// A key of the result has the key of its column in the low bits, and the key of its row above those.
	colBits := keylist.BitsFor(f.outer.count)
	fields := slices.Concat(s.codec.fields, f.outer.fields)
	for i := range s.codec.fields {
		fields[i].shift += colBits
	}
	return writeChunks(ctx, out, fields, len(s.bounds)-1, func(mem *scratch.Arena) producer[T] {
		w := rowWorker[T]{ctx: ctx, termReader: termReader[T]{mem: mem, rightOperand: f, leftOperand: s, data: a.Data}}
		return func(chunk int) (sortedEntries[T], error) {
			w.out = w.out.slice(0, 0, 1)
			w.eachRow(chunk, func(lo int, terms []scaledRow[T]) { w.sumRow(terms, s.Keys[lo]<<colBits) })
			return w.out, ctx.Err()
		}
	})
}

// A rowWorker sums rows of the right operand, and appends the sums to out.
type rowWorker[T Value] struct {
	ctx context.Context
	termReader[T]
	out sortedEntries[T]

	// The sparse accumulator: the sum at each column, a bitmap of the columns that have a sum, and a
	// bitmap of the nonzero words of that bitmap. All are zero between rows.
	sums           []T
	columns, words []uint64

	list, spare keylist.Ordering // for the rows that are sorted instead
	products    []T

	short *shortRow[T] // for the rows that are ranked instead
}

// maxRanked is the most products in a row that sumByRanking takes, with the widest vectors. An index below it
// must fit a uint8.
const maxRanked = 256

// A shortRow holds the column and the value of each product in a row, and their sums in order of column.
type shortRow[T any] struct {
	columns, ranks [maxRanked + keylist.RankOverrun]int32
	sorted         [maxRanked]int32 // 1 + the column of each sum, or 0 where there is none
	products, sums [maxRanked]T
}

// sumRow appends one row to out. base is the row's part of the key, to which each entry adds its column.
func (w *rowWorker[T]) sumRow(terms []scaledRow[T], base int) {
	work, cols := 0, w.rightOperand.outer.count
	for _, t := range terms {
		work += t.hi - t.lo
	}
	w.out.keys = scratch.Grow(w.mem, w.out.keys, min(work, cols))
	w.out.data = scratch.Grow(w.mem, w.out.data, min(work, cols))
	// The accumulator's time goes to cache misses and mispredicted branches, unless it is small and full.
	if work <= maxRanked*vec.Bits()/512 && 4*work < cols && vec.On() {
		w.sumByRanking(terms, base)
		return
	}
	// Scanning the bitmaps gives the columns in order. A sort is cheaper only if the bitmaps are much
	// larger than the number of products.
	if work <= keylist.SerialSize && (cols > 256*w.leftOperand.work || cols > 64*64*16*work) {
		w.sumBySorting(terms, base, work)
		return
	}
	if w.sums == nil {
		w.sums = scratch.Zeros[T](w.mem, cols)
		w.columns = scratch.Zeros[uint64](w.mem, elem.CeilDiv(cols, 64))
		w.words = scratch.Zeros[uint64](w.mem, elem.CeilDiv(cols, 64*64))
	}
	for batch := range slices.Chunk(terms, 256) {
		if work > keylist.SerialSize && w.ctx.Err() != nil {
			break
		}
		w.scatterTerms(batch)
	}
	w.gatherRow(base)
}

func (w *rowWorker[T]) scatterTerms(terms []scaledRow[T]) {
	sums, columns, words := w.sums, w.columns, w.words
	for _, t := range terms {
		for _, c := range w.rightOperand.entries[t.lo:t.hi] {
			sums[c.col] = elem.Plus(sums[c.col], t.scale*c.value)
			columns[c.col/64] |= 1 << (c.col % 64)
			words[c.col/64/64] |= 1 << (c.col / 64 % 64)
		}
	}
}

func (w *rowWorker[T]) gatherRow(base int) {
	n := len(w.out.keys)
	keys, data := w.out.keys[:cap(w.out.keys)], w.out.data[:cap(w.out.data)]
	for i, top := range w.words {
		for w.words[i] = 0; top != 0; top &= top - 1 {
			at := i*64 + bits.TrailingZeros64(top)
			for word := w.columns[at]; word != 0; word &= word - 1 {
				col := at*64 + bits.TrailingZeros64(word)
				keys[n], data[n] = base|col, w.sums[col]
				w.sums[col] = 0
				n++
			}
			w.columns[at] = 0
		}
	}
	w.out = sortedEntries[T]{keys[:n], data[:n]}
}

// sumByRanking adds each product to the sum at its rank, which is the number of products in lower columns. The
// products in one column have the same rank, and so leave gaps, which it then closes.
func (w *rowWorker[T]) sumByRanking(terms []scaledRow[T], base int) {
	if w.short == nil {
		w.short = &scratch.Zeros[shortRow[T]](w.mem, 1)[0]
	}
	r, n := w.short, 0
	for _, t := range terms {
		for _, c := range w.rightOperand.entries[t.lo:t.hi] {
			r.columns[uint8(n)], r.products[uint8(n)] = int32(c.col), t.scale*c.value
			n++
		}
	}
	keylist.Ranks(r.ranks[:n], r.columns[:n])
	for i, product := range r.products[:n] {
		rank := uint8(r.ranks[i])
		r.sorted[rank], r.sums[rank] = r.columns[i]+1, elem.Plus(r.sums[rank], product)
	}
	kept := len(w.out.keys)
	keys, data := w.out.keys[:kept+n], w.out.data[:kept+n]
	for i, column := range r.sorted[:n] {
		keys[kept], data[kept] = base|int(column-1), r.sums[i]
		kept += vec.OneIf(column != 0)
	}
	clear(r.sorted[:n])
	clear(r.sums[:n])
	w.out = sortedEntries[T]{keys[:kept], data[:kept]}
}

func (w *rowWorker[T]) sumBySorting(terms []scaledRow[T], base, work int) {
	if work > len(w.products) {
		w.list, w.spare = keylist.NewOrdering(w.mem, 2*work), keylist.NewOrdering(w.mem, 2*work)
		w.products = scratch.Make[T](w.mem, 2*work)
	}
	list, n := w.list.Slice(0, work), 0
	for _, t := range terms {
		for _, c := range w.rightOperand.entries[t.lo:t.hi] {
			list.Keys[n], list.Order[n], w.products[n] = int(c.col), n, t.scale*c.value
			n++
		}
	}
	keylist.SortSerial(list, w.spare)
	for lo := 0; lo < work; {
		hi := list.GroupEnd(lo)
		w.out.keys = append(w.out.keys, base|list.Keys[lo])
		w.out.data = append(w.out.data, sumGroup(w.products, 1, &list, lo, hi))
		lo = hi
	}
}
