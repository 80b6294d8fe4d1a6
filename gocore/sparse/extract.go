package sparse

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"sort"

	"gophax/gocore/sparse/internal/elem"
	"gophax/gocore/sparse/internal/keylist"
	"gophax/internal/check"
	"gophax/internal/parallel"
	"gophax/internal/scratch"
	"gophax/internal/vec"
)

// Extract writes into out one block for each entry of the pattern named at. That block is the sum of the
// entries of a that agree with the entry on the given axes. Padding gets zeros.
//
// With all axes, that reads a at the pattern's places. The map from a's data to out is
// linear, and its transpose is Extract with the two patterns exchanged.
func Extract[T Value, I Index](ctx context.Context, out []T, a Array[T, I], at Pattern[I], axes []int) (err error) {
	var mem scratch.Arena
	defer mem.Release(&err)
	target := Array[T, I]{at, out, a.Block}
	if err := cmp.Or(a.check(), checkAxes(axes, a.Shape), target.check(), checkAxes(axes, at.Shape)); err != nil {
		return err
	}
	if slices.ContainsFunc(axes, func(axis int) bool { return a.Shape[axis] != at.Shape[axis] }) {
		return check.Invalid("the shapes %v and %v differ on the axes %v", a.Shape, at.Shape, axes)
	}
	// extractInPlace checks a whole pattern at each call. So one that is shared, and is far larger than the
	// other, is searched in its cached order instead.
	cached := a.shared() != nil && a.NSE() > 64*at.NSE() || at.shared() != nil && at.NSE() > 64*a.NSE()
	if slices.Equal(a.Shape, at.Shape) && len(axes) == len(a.Shape) && !cached {
		if err := extractInPlace(ctx, &mem, &target, &a); err != errUnsorted {
			return err
		}
		if err := extractStacked(ctx, &target, &a); err != errUnsorted {
			return err
		}
	}
	if err := a.semiJoin(ctx, &mem, axes, keyAxes{&at, axes}); err != nil {
		return err
	}
	c, err := newCodec(ctx, &mem, keyBits, keyAxes{&a.Pattern, axes})
	if err != nil {
		return err
	}
	source, err := sumByKey(ctx, &mem, c, keyAxes{&a.Pattern, axes}, a.Data, a.Block)
	if err != nil {
		return err
	}
	wanted, err := c.order(ctx, &mem, keyAxes{&at, axes})
	if err != nil {
		return err
	}
	return lookUp(ctx, out, source, wanted, a.Block)
}

// lookUp gives each wanted entry, in out, the block that source has for its key, or zeros if there is
// none.
func lookUp[T Value](ctx context.Context, out []T, source sortedEntries[T], wanted keylist.Ordering, block int) error {
	if err := fill(ctx, out, 0); err != nil {
		return err
	}
	return parallel.ForWith(ctx, len(wanted.Keys), chunkSize, func(mem *scratch.Arena) parallel.Body {
		found := keylist.NewMatches(mem, min(chunkSize, len(wanted.Keys)))
		return func(lo, hi int) error {
			first := keylist.LowerBound(source.keys, wanted.Keys[lo])
			for _, m := range keylist.MatchRepeated(found, wanted.Keys[lo:hi], source.keys[first:]) {
				to, from := wanted.Entry(lo+m.A), first+m.B
				if block == 1 {
					out[to] = source.data[from]
				} else {
					copy(out[to*block:][:block], source.data[from*block:])
				}
			}
			return nil
		}
	})
}

// extractInPlace is Extract on all axes, with the same rounding, for the cases that need no sort. In the first,
// a and out have the same canonical pattern. In the others, one of them is canonical compressed rows, which are
// searched for the other's entries. For any other case it returns errUnsorted, and may have written to out.
func extractInPlace[T Value, I Index](ctx context.Context, mem *scratch.Arena, out, a *Array[T, I]) error {
	block := a.Block
	switch {
	case a.NSE() == 0 || out.NSE() == 0:
	case sameInParallel(ctx, a.Indptr, out.Indptr) && sameInParallel(ctx, a.Indices, out.Indices):
		if err := checkSorted(ctx, mem, a); err != nil {
			return err
		}
		// The pattern is canonical, so any padding is at its end.
		places, place := project(&a.Pattern), scratch.Make[int](mem, 1)
		stored := block * sort.Search(a.NSE(), func(entry int) bool {
			places.decode(place, entry)
			return place[0] == padding
		})
		return cmp.Or(copyInParallel(ctx, out.Data[:stored], a.Data), fill(ctx, out.Data[stored:], 0))
	case isWorthSearching(mem, &a.Pattern, &out.Pattern):
		entries, err := searchEntries(ctx, mem, &a.Pattern, &out.Pattern)
		if err != nil {
			return err
		}
		return parallel.For(ctx, len(entries), grainFor(block), func(lo, hi int) error {
			clear(out.Data[lo*block : hi*block])
			for i, entry := range entries[lo:hi] {
				if entry != padding {
					copyBlock(out.Data[(lo+i)*block:], a.Data[int(entry)*block:], block)
				}
			}
			return nil
		})
	case isWorthSearching(mem, &out.Pattern, &a.Pattern):
		entries, err := searchEntries(ctx, mem, &out.Pattern, &a.Pattern)
		if err = cmp.Or(err, fill(ctx, out.Data, 0)); err != nil {
			return err
		}
		// terms counts the duplicates added to each entry. More than runningSum need a pairwise sum.
		terms := scratch.Zeros[uint8](mem, out.NSE())
		for i, entry := range entries {
			if i%chunkSize == 0 && ctx.Err() != nil {
				return ctx.Err()
			}
			if entry == padding {
				continue
			}
			switch terms[entry]++; {
			case terms[entry] == 1:
				copyBlock(out.Data[int(entry)*block:], a.Data[i*block:], block)
			case terms[entry] <= runningSum:
				addTo(out.Data[int(entry)*block:][:block], a.Data[i*block:])
			default:
				return errUnsorted
			}
		}
		return nil
	}
	return errUnsorted
}

// sameIndices is [slices.Equal], but compares many bytes at a time.
func sameIndices[I Index](a, b []I) bool { return bytes.Equal(elem.As[byte](a), elem.As[byte](b)) }

// sameInParallel is sameIndices on several threads. It reports false if ctx is cancelled.
func sameInParallel[I Index](ctx context.Context, a, b []I) bool {
	return len(a) == len(b) && parallel.For(ctx, len(a), 16*chunkSize, func(lo, hi int) error {
		if !sameIndices(a[lo:hi], b[lo:hi]) {
			return errUnsorted
		}
		return nil
	}) == nil
}

// isWorthSearching reports whether rows is compressed, and the coordinates of other are so few, or so
// disordered, that searching for each is quicker than a merge.
func isWorthSearching[I Index](mem *scratch.Arena, rows, other *Pattern[I]) bool {
	if !rows.compressed() || other.compressed() {
		return rows.compressed() && 8*other.NSE() < rows.NSE()
	}
	keys := projection{pattern: other, strides: []int{1 << 31, 1}}
	sample := keys.buffer(mem)
	keys.decode(sample, 0)
	return 4*other.NSE() < rows.NSE() || disorderOf(sample)&descends != 0
}

// searchEntries finds each entry of other among compressed rows by bisection. It returns each one's index in rows,
// or padding if it is not there, or errUnsorted if the rows are not canonical.
func searchEntries[I Index](ctx context.Context, mem *scratch.Arena, rows, other *Pattern[I]) ([]I, error) {
	if err := eachCanonicalPart(ctx, rows, 1, func(int, int) {}); err != nil {
		return nil, err
	}
	entries, pairs := scratch.Make[I](mem, other.NSE()), other.Indices
	if other.compressed() {
		pairs = scratch.Make[I](mem, 2*other.NSE())
		if err := coordinatesOn(ctx, pairs, other, firstAxes(2)); err != nil {
			return nil, err
		}
	}
	return entries, parallel.For(ctx, len(entries), chunkSize/4, func(lo, hi int) error {
		for ; lo < hi; lo += searchesAtOnce {
			searchTogether(entries[lo:min(lo+searchesAtOnce, hi)], rows, pairs[2*lo:])
		}
		return nil
	})
}

const searchesAtOnce = 64

// searchTogether is searchEntries for up to searchesAtOnce pairs of coordinates. It does a step of each bisection
// in turn, so that their cache misses overlap. rows must have at least one entry.
func searchTogether[I Index](entries []I, rows *Pattern[I], pairs []I) {
	var buffer [searchesAtOnce]keylist.Search
	searches, columns, longest := buffer[:len(entries)], rows.Indices, 0
	for i := range searches {
		row, inRows := elem.Wrap(int(pairs[2*i]), rows.Shape[0])
		column, inColumns := elem.Wrap(int(pairs[2*i+1]), rows.Shape[1])
		if s := &searches[i]; inRows && inColumns {
			s.N, s.Column = int(rows.Indptr[row+1]-rows.Indptr[row]), column
			s.At, longest = min(int(rows.Indptr[row]), len(columns)-1), max(longest, s.N)
		}
	}
	for width := keylist.SearchWidth(columns); longest > width; longest -= longest / 2 {
		for i := range searches {
			s := &searches[i]
			half := s.N >> 1
			s.At, s.N = s.At+half&-vec.OneIf(int(columns[s.At+half]) <= s.Column), s.N-half
		}
	}
	for i := keylist.FinishSearchesVector(entries, columns, searches); i < len(searches); i++ {
		s := searches[i]
		entries[i] = I(s.At | -(vec.OneIf(s.N == 0) | vec.OneIf(int(columns[s.At]) != s.Column)))
	}
}
