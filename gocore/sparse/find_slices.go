package sparse

import (
	"cmp"
	"context"

	"gophax/gocore"
	"gophax/gocore/sparse/internal/elem"
	"gophax/internal/check"
	"gophax/internal/scratch"
)

// A Mode says what to do with an index that is out of range, even after a negative one has been counted
// from the end.
type Mode int

// The modes.
const (
	Raise Mode = iota // an error of kind gocore.ErrRange
	Fill              // an empty slice
	Clip              // the nearest slice
)

// Slices picks slices of an array, by their indices on one axis.
type Slices[I Index] struct {
	Indices []I
	Axis    int
	Mode    Mode
}

// Positions wraps negative indices on an axis of the given size, and applies the mode to those out of
// range. Each element of dst is a position in range, or the size itself for an empty slice.
func Positions[I Index](dst, indices []I, size int, mode Mode) error {
	if err := cmp.Or(check.Length("the result", len(dst), len(indices)), check.Between("the mode", mode, Raise, Clip)); err != nil {
		return err
	}
	if size < 0 || int(I(size)) != size {
		return check.Invalid("the size %d does not fit %T indices", size, I(0))
	}
	for i, index := range indices {
		position, ok := elem.Wrap(int(index), size)
		switch {
		case ok:
		case mode == Fill:
			position = size
		case mode == Clip && size > 0:
			position = max(min(position, size-1), 0)
		case mode == Clip:
			return check.OutOfRange(`no index can be clipped to an axis of size 0. Pass mode="fill"`)
		default:
			return check.OutOfRange(
				`indices[%d] is %d, which is out of range for an axis of size %d. Pass mode="fill" or "clip" to allow it`,
				i, index, size)
		}
		dst[i] = I(position)
	}
	return nil
}

// A span is a range of stored entries or, in selection.slices, a range of such spans. The entries in a
// span, padding aside, are all in one slice.
type span struct{ lo, hi int }

// A selection says which entries are in each of some slices.
type selection struct {
	n         int    // the number of slices
	slices    []span // for each slice, its range of spans; nil if slice i has just span i
	spans     []span
	entries   int     // in all the slices; one that repeats counts each time
	positions keyAxes // each slice's position on the axis, as a pattern that can be sorted
	pattern   decoder // decodes the entries of a span
	skipped   int     // the number of leading axes that pattern lacks
}

func (s *selection) of(slice int) []span {
	if s.slices == nil {
		return s.spans[slice : slice+1]
	}
	return s.spans[s.slices[slice].lo:s.slices[slice].hi]
}

// group returns the selection of n slices, from the given one on. Its fields entries and positions still
// describe the whole of s.
func (s selection) group(first, n int) selection {
	if s.n = n; s.slices == nil {
		s.spans = s.spans[first:][:n]
	} else {
		s.slices = s.slices[first:][:n]
	}
	return s
}

// empty leaves a slice with no entries.
func (s *selection) empty(slice int) {
	if s.slices == nil {
		s.spans[slice] = span{}
	} else {
		s.slices[slice] = span{}
	}
}

// with returns the entries' projection with these strides. The sliced axis must have the stride 0.
func (s *selection) with(strides []int) projection {
	return projection{pattern: s.pattern, strides: strides[s.skipped:]}
}

// grain returns how many slices make a chunk, if each entry has width values.
func (s *selection) grain(width int) int {
	return grainFor(width)*s.n/(s.entries+s.n+1) + 1
}

// selectSlices finds the entries of p in the slices. The slices are in groups of equal size, one for
// each element of the caller's batch.
func selectSlices[I Index](
	ctx context.Context, mem *scratch.Arena, p *Pattern[I], s Slices[I], groups int,
) (*selection, error) {
	if err := checkAxes([]int{s.Axis}, p.Shape); err != nil {
		return nil, err
	}
	n := len(s.Indices)
	positions := scratch.Make[I](mem, n)
	if err := Positions(positions, s.Indices, p.Shape[s.Axis], s.Mode); err != nil {
		for g, each := 0, n/groups; groups > 1 && g < groups; g++ { // find the group that is at fault
			if err := Positions(positions[:each], s.Indices[g*each:][:each], p.Shape[s.Axis], s.Mode); err != nil {
				return nil, &gocore.BatchError{Index: g, Err: err}
			}
		}
		return nil, err
	}
	found := &selection{n: n, pattern: p}
	found.positions = allAxesOf(&Pattern[I]{Shape: p.Shape[s.Axis:][:1], Indices: positions})
	if s.Axis == 0 && p.compressed() {
		var err error
		found.pattern, found.skipped = &Pattern[I]{Shape: p.Shape[1:], Indices: p.Indices}, 1
		found.spans, found.entries, err = p.readRows(mem, positions)
		return found, err
	}
	if s.Axis == 0 && p.Sorted {
		if found.spans = scratch.Zeros[span](mem, n); p.searchRows(ctx, found.spans, positions) {
			for _, sp := range found.spans {
				found.entries += sp.hi - sp.lo
			}
			return found, nil
		}
	}
	if err := p.check(); err != nil {
		return nil, err
	}
	return found, scanSlices(ctx, mem, found, p, Slices[I]{positions, s.Axis, Fill})
}

// readRows looks up compressed rows, and counts their entries. It checks only the part of Indptr that it reads.
// A row equal to Shape[0] stands for an empty slice, as in [Positions].
func (p *Pattern[I]) readRows(mem *scratch.Arena, rows []I) (spans []span, entries int, err error) {
	spans, indptr, nse := scratch.Make[span](mem, len(rows)), p.Indptr, len(p.Indices)
	for i, row := range rows {
		var lo, hi int
		if int(row)+1 < len(indptr) {
			lo, hi = int(indptr[row]), int(indptr[row+1])
		}
		if lo < 0 || lo > hi || hi > nse {
			return nil, 0, p.badRow(int(row))
		}
		spans[i], entries = span{lo, hi}, entries+hi-lo
	}
	return spans, entries, nil
}

// searchRows finds the rows of a sorted pattern by bisection. It reports false if the caller should scan
// instead: where so much padding lies among the entries that bisection is slow, or where negative rows
// were sorted to the front.
func (p *Pattern[I]) searchRows(ctx context.Context, spans []span, rows []I) bool {
	rank, strides := len(p.Shape), project(p, 0).strides
	rowAt := func(entry int) int { return offsetOf(p.Indices[entry*rank:][:rank], p.Shape, strides) }
	start, end := 0, p.NSE()
	for start < end && rowAt(end-1) == padding {
		end--
	}
	for start < end && rowAt(start) == padding {
		start++
	}
	if start < end && p.Indices[start*rank] < 0 {
		return false
	}
	budget := end - start // how much padding the searches may step over before a scan is cheaper
	firstFrom := func(row, lo int) int {
		for hi := end; lo < hi; {
			mid := (lo + hi) / 2
			probe := mid
			for ; probe < hi && rowAt(probe) == padding; probe++ {
				budget--
			}
			if probe < hi && rowAt(probe) < row {
				lo = probe + 1
			} else {
				hi = mid
			}
		}
		return lo
	}
	for i, row := range rows {
		if budget < 0 || ctx.Err() != nil {
			return false
		}
		if int(row) < p.Shape[0] {
			lo := firstFrom(int(row), start)
			spans[i] = span{lo, firstFrom(int(row)+1, lo)}
		}
	}
	return true
}
