package sparse

import (
	"context"
	"errors"
	"slices"
	"sort"

	"gophax/gocore/sparse/internal/keylist"
	"gophax/internal/parallel"
	"gophax/internal/scratch"
	"gophax/internal/vec"
)

// A stream is the entries of an array by strictly ascending key, to be read a part at a time.
type stream[T Value] struct {
	n     int
	data  []T
	block int
	keys  blockBody // keys(dst, lo) sets dst[i] to the key of entry lo+i
}

var errUnsorted = errors.New("the entries are not sorted and unique")

// asStreams calls the function use with the operands as streams.
//
// Most arrays are canonical already, though the caller may not know it. So the first call assumes that
// they are, which needs no memory and no separate pass. If a read finds otherwise, asStreams sorts the
// operands and calls use again.
func asStreams[T Value, I Index](
	ctx context.Context, use func(*codec, []stream[T]) (int, error), operands ...*Array[T, I],
) (count int, err error) {
	var mem scratch.Arena
	defer mem.Release(&err)
	views, streams := make([]keyAxes, len(operands)), make([]stream[T], len(operands))
	for i, a := range operands {
		views[i] = allAxesOf(&a.Pattern)
	}
	c, err := newCodec(ctx, &mem, keyBits, views...)
	if err != nil {
		return 0, err
	}
	if !c.ranked {
		for i, a := range operands {
			streams[i] = stream[T]{a.NSE(), a.Data, a.Block, c.encoder(&mem, views[i])}
			err = errors.Join(err, streams[i].trim(ctx))
		}
		if err == nil {
			count, err = use(c, streams)
		}
		if !errors.Is(err, errUnsorted) {
			return count, err
		}
	}
	for i, a := range operands {
		all, err := sumByKey(ctx, &mem, c, views[i], a.Data, a.Block)
		if err != nil {
			return 0, err
		}
		streams[i] = stream[T]{len(all.keys), all.data, a.Block, func(dst []int, lo int) { copy(dst, all.keys[lo:]) }}
	}
	return use(c, streams)
}

// checkSorted returns errUnsorted if a is not canonical, or if it is in coordinate form and its coordinates
// do not fit in one key. Compressed rows must pass [isCanonicalCSR].
func checkSorted[T Value, I Index](ctx context.Context, mem *scratch.Arena, a *Array[T, I]) error {
	if a.compressed() {
		return eachCanonicalPart(ctx, &a.Pattern, 1, func(int, int) {})
	}
	c, fits := packedCodec(keyBits, allAxesOf(&a.Pattern))
	if !fits {
		return errUnsorted
	}
	s := stream[T]{a.NSE(), a.Data, a.Block, c.encoder(mem, allAxesOf(&a.Pattern))}
	if err := s.trim(ctx); err != nil {
		return err
	}
	return parallel.ForWith(ctx, s.n, chunkSize, func(mem *scratch.Arena) parallel.Body {
		buffer := scratch.Make[int](mem, min(chunkSize, s.n)+1)
		return func(lo, hi int) error {
			_, err := s.read(buffer, lo, hi)
			return err
		}
	})
}

// eachCanonicalPart calls the function do on ranges of compressed rows, in parallel. It returns errUnsorted if
// a range is not canonical. width is the number of values in an entry, and only sets the size of the ranges.
func eachCanonicalPart[I Index](ctx context.Context, p *Pattern[I], width int, do func(lo, hi int)) error {
	rows := p.Shape[0]
	return parallel.For(ctx, rows, 2*grainFor(width)*rows/(p.NSE()+rows+1), func(lo, hi int) error {
		if !isCanonicalCSR(p.Indices, p.Indptr[lo:hi+1], p.Shape[1]) {
			return errUnsorted
		}
		do(lo, hi)
		return nil
	})
}

// keyAt returns the key of entry i, and overwrites the start of buffer.
func (s *stream[T]) keyAt(buffer []int, i int) int {
	s.keys(buffer[:1], i)
	return buffer[0]
}

// onlyDescent looks at a few evenly spaced keys. If they descend exactly once, it returns an index at which a key is
// below the one before. Otherwise it returns 0.
func (s *stream[T]) onlyDescent() int {
	const samples = 16
	buffer, lo, hi := make([]int, 1), 0, 0
	key := func(i int) uint { return uint(s.keyAt(buffer, i)) } // unsigned, so that padding is the largest
	for i, before := 1, key(0); i <= samples; i++ {
		at := i * (s.n - 1) / samples
		next := key(at)
		if next < before && hi > 0 {
			return 0
		} else if next < before {
			lo, hi = (i-1)*(s.n-1)/samples, at
		}
		before = next
	}
	top := key(lo)
	return lo + sort.Search(hi-lo, func(i int) bool { return key(lo+i) < top })
}

// trim leaves out the padding at the end. It returns errUnsorted if it finds an entry among that padding.
func (s *stream[T]) trim(ctx context.Context) error {
	var buffer [1]int
	if s.n == 0 || s.keyAt(buffer[:], s.n-1) != padding {
		return nil
	}
	nse := s.n
	s.n = sort.Search(nse, func(i int) bool { return s.keyAt(buffer[:], i) == padding })
	return parallel.ForWith(ctx, nse-s.n, chunkSize, func(mem *scratch.Arena) parallel.Body {
		buffer := scratch.Make[int](mem, min(chunkSize, nse-s.n))
		return func(lo, hi int) error {
			s.keys(buffer[:hi-lo], s.n+lo)
			if slices.Max(buffer[:hi-lo]) != padding {
				return errUnsorted
			}
			return nil
		}
	})
}

// read returns the entries from lo to hi, with their keys in buffer, which needs room for one more. It
// returns errUnsorted unless the keys ascend strictly. It does so too if the range is reversed or too
// long, as one from splitMerge can be if the streams are not sorted.
func (s *stream[T]) read(buffer []int, lo, hi int) (sortedEntries[T], error) {
	if lo > hi || hi-lo >= len(buffer) {
		return sortedEntries[T]{}, errUnsorted
	}
	// The next key is read too, so that the parts together check every pair of neighbours.
	keys := buffer[:min(hi+1, s.n)-lo]
	for at := 0; at < len(keys); at += blockSize {
		part := keys[at:min(at+blockSize, len(keys))]
		s.keys(part, lo+at)
		if part[len(part)-1] == padding || disorderOf(keys[max(at-1, 0):at+len(part)]) != 0 {
			return sortedEntries[T]{}, errUnsorted
		}
	}
	return sortedEntries[T]{keys[:hi-lo], s.data[lo*s.block : hi*s.block]}, nil
}

// splitMerge splits the merge of two streams after about n keys, but not between two that are
// equal. It returns how many keys of each stream come before the split, which it finds by bisection, as
// in Merge Path (Odeh and others, 2012).
func splitMerge[T Value](a, b *stream[T], n int) keylist.Match {
	n = min(n, a.n+b.n)
	least, buffer := max(n-b.n, 0), make([]int, 1)
	i := least + sort.Search(min(n, a.n)-least, func(k int) bool {
		return a.keyAt(buffer, least+k) > b.keyAt(buffer, n-least-k-1)
	})
	j := n - i
	return keylist.Match{A: i, B: j + vec.OneIf(i > 0 && j < b.n && a.keyAt(buffer, i-1) == b.keyAt(buffer, j))}
}
