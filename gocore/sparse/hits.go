package sparse

import (
	"sort"

	"gophax/gocore/sparse/internal/elem"
	"gophax/internal/prefetch"
	"gophax/internal/scratch"
	"gophax/internal/vec"
)

// A hit is an entry in a wanted column, with its row and column in the result. If its column is wanted more
// than once, the hit has the first of those places.
type hit[I Index] struct {
	entry       int
	row, column I
}

// A picker finds the entries of a pattern that are in some columns, a chunk at a time. The rows and columns
// are the last two axes.
type picker[I Index] struct {
	*Pattern[I]
	columns *inverse[I]
	filter  positionFilter
	rows    *selection // the rows of the result, or nil if they are the pattern's own
	// starts has the first row of the result that belongs to each chunk, and then the number of rows.
	starts []int
	chunks []span // the entries of each chunk, if rows is nil
}

func newPicker[I Index](mem *scratch.Arena, p *Pattern[I], rows *selection, columns Slices[I]) (*picker[I], error) {
	inverse, err := newInverse(mem, columns, p.Shape[len(p.Shape)-1])
	if err != nil {
		return nil, err
	}
	k := &picker[I]{Pattern: p, columns: inverse, filter: newPositionFilter(mem, inverse.positions, inverse.size, 0), rows: rows}
	if rows == nil {
		k.cutBetweenRows(mem)
		return k, nil
	}
	grain := rows.grain(8)
	k.starts = scratch.Make[int](mem, elem.CeilDiv(rows.n, grain)+1)
	for i := range k.starts {
		k.starts[i] = min(i*grain, rows.n)
	}
	return k, nil
}

// cutBetweenRows divides all the entries into chunks. If they are those of a matrix, in the order of its rows,
// no chunk ends inside a row. If not, the cuts are arbitrary, and [sortHits] notices any hit in the wrong chunk.
func (k *picker[I]) cutBetweenRows(mem *scratch.Arena) {
	n, size, rowAt := k.NSE(), k.Shape[0], k.rowOf
	if k.compressed() {
		n = int(k.Indptr[size])
	} else {
		rowAt = func(entry int) int { return int(min(uint(k.Indices[2*entry]), uint(size))) }
	}
	k.chunks = scratch.Zeros[span](mem, n/chunkSize+1)
	k.starts = scratch.Zeros[int](mem, len(k.chunks)+1)
	for i := 1; i < len(k.chunks); i++ {
		lo, cut := k.chunks[i-1].lo, i*chunkSize-1
		if k.starts[i] = max(rowAt(cut), k.starts[i-1]); len(k.Shape) == 2 && k.starts[i] < size {
			cut = lo + sort.Search(cut-lo, func(j int) bool { return rowAt(lo+j) >= k.starts[i] })
		}
		k.chunks[i-1].hi, k.chunks[i].lo = cut, cut
	}
	k.chunks[len(k.chunks)-1].hi, k.starts[len(k.chunks)] = n, size
}

// find returns the hits of a chunk in order. It overwrites hits, and may grow it in mem.
func (k *picker[I]) find(mem *scratch.Arena, hits []hit[I], chunk int) []hit[I] {
	const ahead = 8 // rows
	stride, rows := len(k.Shape)-vec.OneIf(k.compressed()), k.rows
	if hits = hits[:0]; rows == nil {
		sp := k.chunks[chunk]
		hits = appendPassing(scratch.Grow(mem, hits, sp.hi-sp.lo), k.Indices[:sp.hi*stride], stride, sp.lo, 0, k.filter)
	} else {
		for row := k.starts[chunk]; row < k.starts[chunk+1]; row++ {
			if next := rows.of(min(row+ahead, rows.n-1)); len(next) > 0 {
				prefetch.Range(k.Indices, next[0].lo*stride, 32)
			}
			for _, sp := range rows.of(row) {
				if sp.hi-sp.lo > cap(hits)-len(hits) {
					hits = scratch.Grow(mem, hits, sp.hi-sp.lo+blockSize)
				}
				hits = appendPassing(hits, k.Indices[:sp.hi*stride], stride, sp.lo, I(row), k.filter)
			}
		}
	}
	if stride > 1 {
		hits = k.inValidRows(hits)
	}
	hits = inWantedColumns(hits, k.Indices, stride, k.columns)
	if rows == nil && k.compressed() {
		setRows(hits, k.Indptr, k.starts[chunk])
	}
	return hits
}

// appendPassing appends the entries from the given one on whose last coordinates pass the filter. hits must have
// room for them all. It does not set their columns, and does not branch on the filter.
func appendPassing[I Index](hits []hit[I], indices []I, stride, entry int, row I, filter positionFilter) []hit[I] {
	_ = filter[0] // which spares the loop a check of bounds
	n, hits := len(hits), hits[:cap(hits)]
	for at := uint((entry+1)*stride - 1); at < uint(len(indices)); at += uint(stride) {
		hits[n].entry, hits[n].row = entry, row
		n += passes(filter, int(indices[at]))
		entry++
	}
	return hits[:n]
}

// inValidRows leaves out the hits whose row coordinate makes them padding. If the result has the pattern's own
// rows, it also sets those. The pattern must be in coordinate form.
func (k *picker[I]) inValidRows(hits []hit[I]) []hit[I] {
	n, rank := 0, len(k.Shape)
	for _, h := range hits {
		row, ok := elem.Wrap(int(k.Indices[(h.entry+1)*rank-2]), k.Shape[rank-2])
		if k.rows == nil {
			h.row = I(row)
		}
		hits[n] = h
		n += vec.OneIf(ok)
	}
	return hits[:n]
}

// inWantedColumns sets the columns of the hits, and leaves out those that no column takes.
func inWantedColumns[I Index](hits []hit[I], indices []I, stride int, columns *inverse[I]) []hit[I] {
	n, table := 0, columns.table()
	for _, h := range hits {
		if c := indices[(h.entry+1)*stride-1]; uint(c) < uint(len(table)) {
			h.column = table[c] - 1
		} else {
			h.column = columns.firstSlice(c)
		}
		hits[n] = h
		n += vec.OneIf(h.column >= 0)
	}
	return hits[:n]
}

// setRows sets the row of each hit from indptr. The hits must ascend, and none may lie before the given row. Each
// step moves on to the next row or to the next hit, without a branch.
func setRows[I Index](hits []hit[I], indptr []I, row int) {
	for i := 0; i < len(hits); {
		hits[i].row = I(row)
		beyond := vec.OneIf(int(indptr[row+1]) <= hits[i].entry)
		row, i = row+beyond, i+1-beyond
	}
}
