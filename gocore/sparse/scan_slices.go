package sparse

import (
	"context"
	"sync"

	"gophax/gocore/sparse/internal/elem"
	"gophax/gocore/sparse/internal/keylist"
	"gophax/gocore/sparse/internal/spmm"
	"gophax/internal/parallel"
	"gophax/internal/scratch"
	"gophax/internal/vec"
)

// A run is a span of entries with the same coordinate on the sliced axis, and the first slice that takes them.
type run struct {
	span
	slice int
}

// scanSlices finds the slices in one pass over all entries, and a counting sort of the runs that it finds.
func scanSlices[I Index](ctx context.Context, mem *scratch.Arena, s *selection, p *Pattern[I], wanted Slices[I]) error {
	const grain, step = 2 * chunkSize, blockSize / 4
	size, n, skipped := p.Shape[wanted.Axis], p.NSE(), vec.OneIf(p.compressed())
	if p.compressed() {
		n = int(p.Indptr[p.Shape[0]])
	}
	takers, err := newInverse(mem, wanted, size)
	if err != nil {
		return err
	}
	filter, stride := newPositionFilter(mem, wanted.Indices, size, n), len(p.Shape)-skipped
	coordinates := func(lo, hi int) []I {
		all := p.Indices[wanted.Axis-skipped:]
		return all[lo*stride : min(min(hi, n)*stride, len(all))]
	}
	parts, err := collect(ctx, mem, elem.CeilDiv(n, grain), func(own *scratch.Arena, runs []run, chunk int) []run {
		temp := scratch.Borrow()
		defer temp.Return()
		finder, grouped := spmm.NewSegmenter(temp, step), spmm.RunLength(coordinates(chunk*grain, n), stride) > 1
		for lo := chunk * grain; lo < min((chunk+1)*grain, n); lo += step {
			var found []spmm.Segment
			switch block := coordinates(lo, lo+step); {
			case stride == 2 && wanted.Axis == 0 && hasNoWantedRow(block, filter): // skip the block
			case grouped && len(block)%stride == 0:
				found = segmentsThatPass(spmm.SegmentsOf(finder, block, stride, size, true), filter)
			default:
				found = entriesThatPass(finder.Segments, block, stride, filter)
			}
			runs = scratch.Grow(own, runs, len(found))
			for _, s := range found {
				if slice := takers.firstSlice(I(s.Row)); slice >= 0 {
					runs = append(runs, run{span{lo + int(s.Lo), lo + int(s.Hi)}, int(slice)})
				}
			}
		}
		return runs
	})
	if err != nil {
		return err
	}
	starts, entries := scratch.Zeros[int](mem, s.n+1), scratch.Zeros[int](mem, s.n)
	for _, part := range parts {
		for _, r := range part {
			starts[r.slice+1]++
			entries[r.slice] += r.hi - r.lo
		}
	}
	s.slices, s.spans = scratch.Zeros[span](mem, s.n), scratch.Make[span](mem, accumulate(starts))
	for i, position := range wanted.Indices {
		if first := takers.firstSlice(position); first >= 0 {
			s.slices[i] = span{starts[first], starts[first+1]}
			s.entries += entries[first]
		}
	}
	for i := 0; i < len(parts) && ctx.Err() == nil; i++ {
		for _, r := range parts[i] {
			s.spans[starts[r.slice]] = r.span
			starts[r.slice]++
		}
	}
	return ctx.Err()
}

// hasNoWantedRow reports whether a block of (row, column) pairs can be skipped. It can if the filter rejects every row
// from the first pair's to the last pair's, and no pair is outside that range, as none is in a sorted matrix.
func hasNoWantedRow[I Index](pairs []I, filter positionFilter) bool {
	first, last := pairs[0], pairs[len(pairs)-2]
	if !filter.rejects(int(first), int(last)) {
		return false
	}
	for i := 2 * keylist.RowsWithinVector(pairs, first, last); i < len(pairs); i += 2 {
		if pairs[i] < first || pairs[i] > last {
			return false
		}
	}
	return true
}

// segmentsThatPass overwrites the segments with those whose rows pass the filter.
func segmentsThatPass(segments []spmm.Segment, filter positionFilter) []spmm.Segment {
	n := 0
	for _, s := range segments {
		segments[n] = s
		n += passes(filter, s.Row)
	}
	return segments[:n]
}

// entriesThatPass returns, in buffer, a segment for each of coordinates[0], coordinates[stride], ... that passes the
// filter. Its row may be negative.
func entriesThatPass[I Index](buffer []spmm.Segment, coordinates []I, stride int, filter positionFilter) []spmm.Segment {
	_ = filter[0] // which spares the loop a check of bounds
	n := 0
	for at, entry := uint(0), int32(0); at < uint(len(coordinates)); at, entry = at+uint(stride), entry+1 {
		buffer[n].Lo = entry
		n += passes(filter, int(coordinates[at]))
	}
	for i, s := range buffer[:n] {
		buffer[i].Row, buffer[i].Hi = int(coordinates[int(s.Lo)*stride]), s.Lo+1
	}
	return buffer[:n]
}

// collect is a parallel loop in which each chunk makes a list, and returns those lists in order. find appends
// a chunk's elements to an empty list, which it may grow in own.
func collect[E any](
	ctx context.Context, mem *scratch.Arena, chunks int, find func(own *scratch.Arena, list []E, chunk int) []E,
) ([][]E, error) {
	parts := make([][]E, chunks)
	var sharing sync.Mutex // guards mem, from which all workers allocate
	return parts, parallel.ForWith(ctx, chunks, 1, func(own *scratch.Arena) parallel.Body {
		var list []E
		return func(chunk, _ int) error {
			list = find(own, list[:0], chunk)
			sharing.Lock()
			defer sharing.Unlock()
			parts[chunk] = append(scratch.Make[E](mem, len(list))[:0], list...)
			return nil
		}
	})
}
