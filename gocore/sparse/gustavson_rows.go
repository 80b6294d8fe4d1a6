package sparse

import (
	"context"
	"math/bits"
	"slices"

	"gophax/gocore/sparse/internal/elem"
	"gophax/gocore/sparse/internal/keylist"
	"gophax/internal/prefetch"
	"gophax/internal/scratch"
	"gophax/internal/vec"
)

// A rowWorker computes rows of A B. A row is a sum of products A[i,k] B[k,j], which must be grouped by their column j.
// Short rows take sumByRanking, and the others sumBySorting or sumByAccumulating.
type rowWorker[T Value, I Index] struct {
	ctx           context.Context
	mem           *scratch.Arena
	a, b          matrix[I]
	aData, bData  []T
	cols, colBits int // the number of columns, and the bits of a key that hold one
	work          int // the multiplications in the whole product

	terms []term[T] // for each entry of A in the chunk, and one more that marks the end
	out   sortedEntries[T]

	// The sparse accumulator: the sum at each column, a bitmap of the columns that have a sum, and a
	// bitmap of the nonzero words of that bitmap. All are zero between rows.
	sums           []T
	columns, words []uint64

	list, spare keylist.Ordering // for the rows that are sorted instead
	products    []T

	short *shortRows[T] // for the rows that are ranked instead
}

// A term is an entry A[i,k] times row k of B, and has one product for each entry of that row. The products of a chunk
// are numbered in the order of their terms.
type term[T any] struct {
	span      // of the row's entries
	first int // the number of its first product
	scale T
}

const (
	maxRanked  = 256     // the most products in a row that is ranked, with the widest vectors
	rankedSize = 512     // the most products in all the rows that are ranked together
	uncached   = 1 << 17 // the number of entries in B from which its rows are worth prefetching
)

// shortRows has room for rows that are ranked together. Each array has an element for each of their products.
type shortRows[T any] struct {
	columns, ranks [rankedSize + keylist.RankOverrun]int32
	products       [rankedSize]T
	ends           [rankedSize + 1]int32 // of each row that has any products

	// These are zero between uses.
	terms  [rankedSize + 1]int // how many terms end just before the product
	rows   [rankedSize + 1]int // at the first product of a row, the row's part of the key
	sorted [rankedSize]int32   // 1 + the column of each sum, or 0 where there is none
	sums   [rankedSize]T
}

// sumRows sets out to the rows from lo to hi.
func (w *rowWorker[T, I]) sumRows(lo, hi int) {
	starts, first := w.a.starts, int(w.a.starts[lo])
	terms := w.listTerms(first, int(starts[hi]))
	w.out = w.out.slice(0, 0, 1)
	// The accumulator's time goes to cache misses and mispredicted branches, unless it is small and full.
	short := min(maxRanked*vec.Bits()/512, (w.cols-1)/4)
	for fetched := 0; lo < hi; {
		// Gather the short rows from lo to end, to be ranked together. If end stays at lo, that row is long.
		from, end := int(starts[lo])-first, lo
		for at := terms[from].first; end < hi; end++ {
			next := terms[int(starts[end+1])-first].first
			if next-at > short || next-terms[from].first > rankedSize {
				break
			}
			at = next
		}
		to := int(starts[max(end, lo+1)]) - first
		for ; len(w.bData) > uncached && fetched < min(to+16, len(terms)); fetched++ {
			t := &terms[fetched]
			prefetch.Range(w.b.columns, t.lo, min(t.hi-t.lo+15, 32))
			prefetch.Range(w.bData, t.lo, min(t.hi-t.lo+15, 32))
		}
		work := terms[to].first - terms[from].first
		room := work
		if end == lo {
			room = min(work, w.cols)
		}
		w.out = sortedEntries[T]{scratch.Grow(w.mem, w.out.keys, room), scratch.Grow(w.mem, w.out.data, room)}
		switch {
		case work == 0:
		case end > lo:
			w.sumByRanking(terms[from:to+1], lo, end)
		// Scanning the bitmaps gives the columns in order. A sort is cheaper only if the bitmaps are much
		// larger than the number of products.
		case work <= keylist.SerialSize && (w.cols > 256*w.work || w.cols > 64*64*16*work):
			w.sumBySorting(terms[from:to], lo<<w.colBits, work)
		default:
			w.sumByAccumulating(terms[from:to], lo<<w.colBits, work)
		}
		lo = max(end, lo+1)
	}
}

// listTerms returns the terms of A's entries from lo to hi, and one more. Finding them in a loop that does little
// else overlaps the cache misses.
func (w *rowWorker[T, I]) listTerms(lo, hi int) []term[T] {
	w.terms = scratch.Resize(w.mem, w.terms, hi-lo+1)
	terms, starts, data, products := w.terms, w.b.starts, w.aData[lo:hi], 0
	for i, k := range w.a.columns[lo:hi] {
		t := &terms[i]
		t.lo, t.hi, t.first, t.scale = int(starts[k]), int(starts[int(k)+1]), products, data[i]
		products += t.hi - t.lo
	}
	terms[hi-lo] = term[T]{first: products}
	return terms
}

// sumByRanking appends the rows from lo to hi, given their terms and one more. It adds each product to the sum at its
// rank, which is the number of products in earlier rows or lower columns. The products in one place have the same
// rank, and so leave gaps, which it then closes.
//
// Short loops end in mispredicted branches. So each loop here goes through all the products, and finds the term
// or the row that it is in without a branch.
func (w *rowWorker[T, I]) sumByRanking(terms []term[T], lo, hi int) {
	if w.short == nil {
		w.short = &scratch.Zeros[shortRows[T]](w.mem, 1)[0]
	}
	r, starts, first, rows := w.short, w.a.starts[lo:hi+1], terms[0].first, 0
	n := terms[len(terms)-1].first - first
	for i, at := 0, 0; i < hi-lo; i++ {
		end := terms[starts[i+1]-starts[0]].first - first
		r.rows[at], r.ends[rows] = (lo+i)<<(w.colBits&63), int32(end)
		rows, at = rows+vec.OneIf(end > at), end
	}
	w.multiplyTerms(terms, n)
	keylist.Ranks(r.ranks[:n], r.columns[:n], r.ends[:rows])
	kept := len(w.out.keys)
	w.out = w.out.slice(0, kept+sumRanked(w.out.keys[kept:kept+n], w.out.data[kept:kept+n], r), 1)
}

// multiplyTerms lists the n products of the terms, with their columns.
func (w *rowWorker[T, I]) multiplyTerms(terms []term[T], n int) {
	r, first, columns := w.short, terms[0].first, w.b.columns
	for _, t := range terms[1:] {
		r.terms[t.first-first]++
	}
	data, current := w.bData[:len(columns)], 0
	for i := range r.products[:n] {
		current += r.terms[i]
		t := &terms[current]
		entry := t.lo - t.first + first + i
		r.columns[i], r.products[i] = int32(columns[entry]), t.scale*data[entry]
	}
	clear(r.terms[:n+1])
}

// sumRanked writes the keys and the sums of r's products, and returns how many there are. The lists need room for one
// for each product.
func sumRanked[T Value](keys []int, data []T, r *shortRows[T]) (kept int) {
	n, base := len(keys), 0
	for i, product := range r.products[:n] {
		rank := uint32(r.ranks[i]) % rankedSize
		r.sorted[rank], r.sums[rank] = r.columns[i]+1, elem.Plus(r.sums[rank], product)
	}
	data = data[:n]
	for i, column := range r.sorted[:n] {
		base = max(base, r.rows[i])
		keys[kept], data[kept] = base|int(column-1), r.sums[i]
		kept += vec.OneIf(column != 0)
	}
	clear(r.sorted[:n])
	clear(r.sums[:n])
	clear(r.rows[:n+1])
	return kept
}

func (w *rowWorker[T, I]) sumByAccumulating(terms []term[T], base, work int) {
	if w.sums == nil {
		w.sums = scratch.Zeros[T](w.mem, w.cols)
		w.columns = scratch.Zeros[uint64](w.mem, elem.CeilDiv(w.cols, 64))
		w.words = scratch.Zeros[uint64](w.mem, elem.CeilDiv(w.cols, 64*64))
	}
	for batch := range slices.Chunk(terms, 256) {
		if work > keylist.SerialSize && w.ctx.Err() != nil {
			break
		}
		w.scatterTerms(batch)
	}
	w.gatherRow(base)
}

func (w *rowWorker[T, I]) scatterTerms(terms []term[T]) {
	sums, columns, words := w.sums, w.columns, w.words
	for _, t := range terms {
		values := w.bData[t.lo:t.hi]
		for i, c := range w.b.columns[t.lo:t.hi] {
			col := uint32(c)
			sums[col] = elem.Plus(sums[col], t.scale*values[i])
			columns[col/64] |= 1 << (col % 64)
			words[col/64/64] |= 1 << (col / 64 % 64)
		}
	}
}

func (w *rowWorker[T, I]) gatherRow(base int) {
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

func (w *rowWorker[T, I]) sumBySorting(terms []term[T], base, work int) {
	if work > len(w.products) {
		w.list, w.spare = keylist.NewOrdering(w.mem, 2*work), keylist.NewOrdering(w.mem, 2*work)
		w.products = scratch.Make[T](w.mem, 2*work)
	}
	list, n := w.list.Slice(0, work), 0
	for _, t := range terms {
		for entry := t.lo; entry < t.hi; entry++ {
			list.Keys[n], list.Order[n], w.products[n] = int(w.b.columns[entry]), n, t.scale*w.bData[entry]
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
