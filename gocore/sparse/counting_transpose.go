package sparse

import (
	"cmp"
	"context"
	"slices"

	"gophax/gocore/sparse/internal/elem"
	"gophax/gocore/sparse/internal/keylist"
	"gophax/internal/check"
	"gophax/internal/parallel"
	"gophax/internal/scratch"
)

// Transpose writes the transpose of the matrix a into out, in canonical form as [SumDuplicates] does.
func Transpose[T Value, I Index](ctx context.Context, out, a Array[T, I]) (count int, err error) {
	return TransposeWithPlaces(ctx, out, a, nil)
}

// TransposeWithPlaces is [Transpose], but also writes into places, unless that is empty, the entry of out to which
// each entry of a was added. Padding gets out.NSE().
func TransposeWithPlaces[T Value, I Index](ctx context.Context, out, a Array[T, I], places []I) (count int, err error) {
	var mem scratch.Arena
	defer mem.Release(&err)
	if err := cmp.Or(a.check(), out.checkAgainst(&a)); err != nil {
		return 0, err
	}
	if len(a.Shape) != 2 || !slices.Equal(out.Shape, []int{a.Shape[1], a.Shape[0]}) {
		return 0, check.Invalid("the shape %v is not that of a matrix whose transpose has %v", a.Shape, out.Shape)
	}
	if len(places) > 0 && (len(places) != a.NSE() || int(I(out.NSE())) != out.NSE()) {
		return 0, check.Invalid("there must be a place for each of %d entries, and %T must hold nse=%d", a.NSE(), I(0), out.NSE())
	}
	if count, err = countingSortByRow(ctx, &out, &a, 0, places); err != errUnsorted {
		return count, err
	}
	if count, err = sortInto(ctx, &out, &a, []int{1, 0}); err != nil || len(places) == 0 {
		return count, err
	}
	swapped := Pattern[I]{Shape: out.Shape, Indices: scratch.Make[I](&mem, 2*a.NSE())}
	if err := coordinatesOn(ctx, swapped.Indices, &a.Pattern, []int{1, 0}); err != nil {
		return 0, err
	}
	// Extract looks up each entry of a in out, and gives 0 for padding. So entry i of out gets the value i - out.NSE(),
	// and adding out.NSE() afterwards gives i for an entry and out.NSE() for padding.
	numbered := Array[I, I]{out.Pattern, scratch.Make[I](&mem, out.NSE()), 1}
	for i := range numbered.Data {
		numbered.Data[i] = I(i - out.NSE())
	}
	err = Extract(ctx, places, numbered, swapped, firstAxes(2))
	for i := range places {
		places[i] += I(out.NSE())
	}
	return count, err
}

// countingSortByRow writes a into out by a counting sort on the rows of out (Gustavson, 1978). The given axis of a
// becomes the columns of out. It takes only a large matrix of scalars that is strictly sorted by that axis
// and then by the other, and returns errUnsorted for any other. For places, see [TransposeWithPlaces].
func countingSortByRow[T Value, I Index](ctx context.Context, out, a *Array[T, I], axis int, places []I) (count int, err error) {
	var mem scratch.Arena
	defer mem.Release(&err)
	n := a.NSE()
	if n < blockSize || int(I(n)) != n || !a.hasPairKeys() || a.Block != 1 || out.Shape[0] > 2*n {
		return 0, errUnsorted
	}
	// These hold each entry's coordinates in out. If a is compressed, the columns are found a block at a time.
	var rowOf, columnOf []I
	switch {
	case !a.compressed():
		rowOf, columnOf, err = splitPairs(ctx, &mem, a, axis)
	case axis == 0:
		rowOf, err = a.Indices[:a.Indptr[a.Shape[0]]], checkSorted(ctx, &mem, a)
	default:
		return 0, errUnsorted // compressed rows are in order of axis 0, so they are not sorted by axis 1
	}
	if count = len(rowOf); err != nil || count > out.NSE() {
		return count, cmp.Or(err, ErrRoom)
	}
	// The work is divided in two ways. A part is a range of the entries of a, and a band is a range of the rows of out.
	// A task reads one part, and writes those of its entries that fall in one band. Each part writes its own piece of
	// every row, so if rows are short, parts would share cache lines. Then there are fewer parts and more bands,
	// though a part is read again for each band.
	rows := out.Shape[0]
	parts := max(min(count/(16*rows+chunkSize), 2*parallel.Threads()), 1)
	bands := max(min(elem.CeilDiv(parallel.Threads(), parts), count/(2*chunkSize), 4), 1)
	// So that counting has as many threads, each part is cut into as many segments as there are bands. A segment has
	// grain entries. For each segment and row, next holds the number of entries, and later the position of the first.
	grain, next := elem.CeilDiv(count, parts*bands), scratch.Make[I](&mem, parts*bands*rows)
	err = parallel.For(ctx, parts*bands, 1, func(segment, _ int) error {
		own := next[segment*rows:][:rows]
		clear(own)
		for _, row := range rowOf[min(segment*grain, count):min((segment+1)*grain, count)] {
			own[row]++
		}
		return nil
	})
	padded := fill(ctx, places[min(count, len(places)):], I(out.NSE()))
	if err := cmp.Or(err, padded, parallel.Prefault(ctx, out.Indices), parallel.Prefault(ctx, out.Data), padFrom(ctx, out, count)); err != nil {
		return 0, err
	}
	countsToStarts(next, rows)
	if out.compressed() {
		copy(out.Indptr, next[:rows])
		out.Indptr[rows] = I(count)
	}
	bounds := make([]int, bands+1) // of bands that have equal shares of the entries
	for band := range bounds {
		bounds[band], _ = slices.BinarySearch(next[:rows], I(count*band/bands))
	}
	return count, parallel.ForWith(ctx, parts*bands, 1, func(mem *scratch.Arena) parallel.Body {
		buffer, room := scratch.Make[I](mem, blockSize), scratch.Make[int32](mem, blockSize)
		return func(task, _ int) error {
			band, first := task%bands, task-task%bands // first is the first segment of the task's part
			own, end := next[first*rows:][:rows], min((first+bands)*grain, count)
			column := 0 // in out, of the last entry that was read
			if a.compressed() {
				column = a.rowOf(first * grain)
			}
			for lo := first * grain; lo < end && ctx.Err() == nil; lo += blockSize {
				hi := min(lo+blockSize, end)
				columns := buffer[:hi-lo]
				if a.compressed() {
					column = keylist.Rows(columns, a.Indptr, column, lo)
				} else {
					columns = columnOf[lo:hi]
				}
				chosen := keylist.Between(room, rowOf[lo:hi], I(bounds[band]), I(bounds[band+1]))
				moveToRows(out, own, chosen, rowOf[lo:hi], columns, a.Data[lo:], places[min(lo, len(places)):])
			}
			return ctx.Err()
		}
	})
}

// splitPairs returns the coordinates of a matrix in coordinate form, without its padding. The major ones are those on the
// given axis. It returns errUnsorted unless the entries are strictly sorted by those, and then by the minor ones.
func splitPairs[T Value, I Index](ctx context.Context, mem *scratch.Arena, a *Array[T, I], axis int) (minor, major []I, err error) {
	s := stream[T]{a.NSE(), a.Data, 1, a.pairKeys(axis).decode}
	// Most input that is not sorted shows it at once.
	if _, err := s.read(scratch.Make[int](mem, 65), 0, 64); err != nil {
		return nil, nil, err
	} else if err := s.trim(ctx); err != nil {
		return nil, nil, err
	}
	minor, major = scratch.Make[I](mem, s.n), scratch.Make[I](mem, s.n)
	return minor, major, parallel.ForWith(ctx, s.n, chunkSize, func(mem *scratch.Arena) parallel.Body {
		buffer := scratch.Make[int](mem, min(chunkSize, s.n)+1)
		return func(lo, hi int) error {
			part, err := s.read(buffer, lo, hi)
			low, high := minor[lo:][:len(part.keys)], major[lo:][:len(part.keys)]
			for i, key := range part.keys {
				low[i], high[i] = I(key&pairMask), I(key>>pairShift)
			}
			return err
		}
	})
}

// countsToStarts replaces each count by the sum of those before it, in the order of rows and then of segments.
func countsToStarts[I Index](counts []I, rows int) {
	var total I
	for row := range rows {
		for at := row; at < len(counts); at += rows {
			counts[at], total = total, total+counts[at]
		}
	}
}

// moveToRows writes each chosen entry of a block into out, at the position that next has for its row.
func moveToRows[T Value, I Index](out *Array[T, I], next []I, chosen []int32, rows, columns []I, values []T, places []I) {
	// The positions are found first, so that the cache misses of the writes overlap.
	var buffer [blockSize]I
	positions, columns, values := buffer[:len(chosen)], columns[:len(rows)], values[:len(rows)]
	for k, i := range chosen {
		at := &next[rows[i]]
		positions[k] = *at
		*at++
	}
	if data := out.Data; out.compressed() {
		indices := out.Indices[:len(data)]
		for k, i := range chosen {
			to := positions[k]
			data[to], indices[to] = values[i], columns[i]
		}
	} else {
		pairs := elem.As[[2]I](out.Indices)[:len(data)]
		for k, i := range chosen {
			to := positions[k]
			data[to], pairs[to][0], pairs[to][1] = values[i], rows[i], columns[i]
		}
	}
	if len(places) > 0 {
		for k, i := range chosen {
			places[i] = positions[k]
		}
	}
}
