package sparse

import (
	"context"
	"slices"
	"unsafe"

	"gophax/gocore/sparse/internal/elem"
	"gophax/gocore/sparse/internal/keylist"
	"gophax/internal/parallel"
	"gophax/internal/prefetch"
	"gophax/internal/scratch"
	"gophax/internal/vec"
)

// copyRows copies rows of a matrix unchanged. It returns errUnsorted if one of them is not canonical, or if the
// caller must count their entries in another way.
func copyRows[T Value, I Index](ctx context.Context, out, a *Array[T, I], s *selection) (count int, err error) {
	var mem scratch.Arena
	defer mem.Release(&err)
	n, indptr, block := s.n, out.Indptr, a.Block
	if !out.compressed() {
		indptr = scratch.Make[I](&mem, n+1)
	}
	if count, err = startsOf(ctx, indptr, s); err != nil {
		return 0, err
	}
	fits := count <= out.NSE() && int(I(count)) == count
	err = parallel.For(ctx, n, 2*grainFor(block)*n/(count+n+1)+1, func(lo, hi int) error {
		canonical := true
		switch from, to := int(indptr[lo]), int(indptr[hi]); {
		case !fits: // the count that goes with ErrRoom is right only if the rows are canonical
			canonical = a.compressed() && !slices.ContainsFunc(s.spans[lo:hi], func(row span) bool {
				return !isCanonicalCSR(a.Indices[row.lo:row.hi], []I{0, I(row.hi - row.lo)}, a.Shape[1])
			})
		case a.compressed() && out.compressed():
			copySpans(out.Indices[from:to], a.Indices, s.spans[lo:hi], 1)
			copySpans(out.Data[from*block:to*block], a.Data, s.spans[lo:hi], block)
			canonical = isCanonicalCSR(out.Indices, indptr[lo:hi+1], a.Shape[1])
		default:
			for row := lo; row < hi && canonical; row++ {
				if next := s.of(min(row+8, n-1)); len(next) > 0 {
					prefetch.Range(a.Indices, next[0].lo*(2-s.skipped), 48)
					prefetch.Range(a.Data, next[0].lo*block, 32)
				}
				canonical = convertRow(out, a, int(indptr[row]), I(row), s.of(row))
			}
		}
		if !canonical {
			return errUnsorted
		}
		return nil
	})
	switch {
	case err != nil:
		return 0, err
	case count > out.NSE():
		return count, ErrRoom
	case !fits: // coordinates have room for more entries than indptr can count
		return 0, errUnsorted
	}
	return count, padFrom(ctx, out, count)
}

// copySpans fills dst with the given entries of src, which have width elements each. The vector kernel stops at
// a span that is too near the end of either slice, so that span is copied here.
func copySpans[E any](dst, src []E, spans []span, width int) {
	size := int(unsafe.Sizeof(src[0]))
	for len(spans) > 0 {
		done, bytes := keylist.CopySpansVector(elem.As[byte](dst), elem.As[byte](src), elem.As[[2]int](spans), width*size)
		if dst, spans = dst[bytes/size:], spans[done:]; len(spans) > 0 {
			dst, spans = dst[copy(dst, src[spans[0].lo*width:spans[0].hi*width]):], spans[1:]
		}
	}
}

// convertRow copies some spans of a to a row of out that begins at the given entry, and reports whether they are
// canonical. Either matrix may be in either form.
func convertRow[T Value, I Index](out, a *Array[T, I], at int, row I, spans []span) bool {
	from, to := 2-vec.OneIf(a.compressed()), 2-vec.OneIf(out.compressed()) // how many coordinates each stores for an entry
	last, faults := I(-1), 0
	for _, sp := range spans {
		copy(out.Data[at*a.Block:], a.Data[sp.lo*a.Block:sp.hi*a.Block])
		src, dst := a.Indices[sp.lo*from:sp.hi*from], out.Indices[at*to:]
		for i, j := from-1, to-1; i < len(src); i, j = i+from, j+to {
			// If out is compressed, both go to the same place, and only the column stays.
			dst[j+1-to], dst[j] = row, src[i]
			if src[i] <= last || from == 2 && uint(src[i-1]) >= uint(a.Shape[0]) {
				faults++
			}
			last = src[i]
		}
		at += sp.hi - sp.lo
	}
	return faults == 0 && int(last) < a.Shape[1]
}
