package keylist

import (
	"context"
	"math"
	"math/bits"
	"slices"

	"gophax/gocore/sparse/internal/elem"
	"gophax/internal/parallel"
	"gophax/internal/scratch"
	"gophax/internal/vec"
)

//go:generate go run gophax/internal/cmd/derive

const (
	RankOverrun   = 64      // how far past the end of its lists [Ranks] may read and write
	digitBits     = 10      // the most bits of a key that one pass sorts by
	insertionSize = 24      // up to this many keys are sorted by insertion
	SerialSize    = 1 << 16 // a bucket of up to this many keys is sorted by one thread
)

// An Ordering lists entries with their keys.
type Ordering struct {
	Keys   []int
	Order  []int // the entry that each key belongs to; nil for 0, 1, 2, ...
	Unique bool  // the keys are known to be distinct
}

// NewOrdering returns room for n entries.
func NewOrdering(mem *scratch.Arena, n int) Ordering {
	return Ordering{Keys: scratch.Make[int](mem, n), Order: scratch.Make[int](mem, n)}
}

// Entry returns the entry that has Keys[i].
func (o *Ordering) Entry(i int) int {
	if o.Order == nil {
		return i
	}
	return o.Order[i]
}

// Slice returns the part of o from lo to hi. Order must not be nil.
func (o *Ordering) Slice(lo, hi int) Ordering {
	return Ordering{Keys: o.Keys[lo:hi], Order: o.Order[lo:hi]}
}

func (o *Ordering) copyFrom(src Ordering) {
	copy(o.Keys, src.Keys)
	copy(o.Order, src.Order)
}

// GroupStart returns the first index from i on at which a new key begins.
func (o *Ordering) GroupStart(i int) int {
	if i == 0 || i >= len(o.Keys) || o.Keys[i] != o.Keys[i-1] {
		return min(i, len(o.Keys))
	}
	return i + LowerBound(o.Keys[i:], o.Keys[i]+1)
}

// GroupEnd returns the index after the last key that equals the one at i.
func (o *Ordering) GroupEnd(i int) int {
	key := o.Keys[i]
	for i++; i < len(o.Keys) && o.Keys[i] == key; i++ {
	}
	return i
}

// Find returns the range of indices that hold a key.
func (o *Ordering) Find(key int) (lo, hi int) {
	lo, found := slices.BinarySearch(o.Keys, key)
	if !found {
		return lo, lo
	}
	return lo, o.GroupStart(lo + 1)
}

// LowerBound returns the first index whose key is not below the given one.
func LowerBound(keys []int, key int) int {
	at, _ := slices.BinarySearch(keys, key)
	return at
}

// RadixSort sorts src into dst, stably and without its padding, and returns the part
// of dst that it used. It is a most-significant-digit radix sort, whose first, parallel pass leaves
// buckets that fit in the cache.
func RadixSort(ctx context.Context, dst, src Ordering) (sorted Ordering, err error) {
	var mem scratch.Arena
	defer mem.Release(&err)
	n := len(src.Keys)
	if n <= SerialSize/8 {
		kept := 0
		for i, key := range src.Keys {
			dst.Keys[kept], dst.Order[kept] = key, src.Entry(i)
			kept += vec.OneIf(key != elem.Padding)
		}
		SortSerial(dst.Slice(0, kept), NewOrdering(&mem, kept))
		return dst.Slice(0, kept), nil
	}
	ends, err := distribute(ctx, &mem, dst, src)
	if err != nil {
		return sorted, err
	}
	grain := elem.ChunkSize/4*len(ends)/n + 1
	err = parallel.ForWith(ctx, len(ends)-1, grain, func(mem *scratch.Arena) parallel.Body {
		var spare Ordering
		return func(lo, hi int) error {
			for b := lo; b < hi; b++ {
				bucket := dst.Slice(ends[b], ends[b+1])
				if slices.IsSorted(bucket.Keys) {
					continue
				}
				size := len(bucket.Keys)
				if size > len(spare.Keys) {
					mem.Reset()
					spare = NewOrdering(mem, size+size/4)
				}
				if size <= SerialSize {
					SortSerial(bucket, spare)
					continue
				}
				spare.copyFrom(bucket)
				if _, err := RadixSort(ctx, bucket, spare.Slice(0, size)); err != nil {
					return err
				}
			}
			return nil
		}
	})
	return dst.Slice(0, ends[len(ends)-1]), err
}

// keyRange returns the least and the greatest key that is not padding.
func keyRange(keys []int) (least, greatest int) {
	low := uint(math.MaxInt)
	for _, key := range keys {
		low, greatest = min(low, uint(key)), max(greatest, key)
	}
	return int(low), greatest
}

// distribute moves src to dst in order of the top digit, and returns the bounds of the buckets.
func distribute(ctx context.Context, mem *scratch.Arena, dst, src Ordering) ([]int, error) {
	const buckets = 1 << (digitBits - 2)
	n := len(src.Keys)
	grain := max(elem.ChunkSize, elem.CeilDiv(n, elem.MaxParts))
	var least, greatest [elem.MaxParts]int
	err := parallel.For(ctx, n, grain, func(lo, hi int) error {
		least[lo/grain], greatest[lo/grain] = keyRange(src.Keys[lo:hi])
		return nil
	})
	if err != nil {
		return nil, err
	}
	next := scratch.Zeros[[buckets]int](mem, elem.CeilDiv(n, grain))
	base := slices.Min(least[:len(next)])
	shift := max(BitsFor(max(slices.Max(greatest[:])-base, 0)+1)-BitsFor(buckets), 0) & 63
	err = parallel.For(ctx, n, grain, func(lo, hi int) error {
		counts := &next[lo/grain]
		for _, key := range src.Keys[lo:hi] {
			counts[(key-base)>>shift&(buckets-1)] += vec.OneIf(key != elem.Padding)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	ends, total := scratch.Zeros[int](mem, buckets+1), 0
	for b := range buckets {
		for part := range next {
			next[part][b], total = total, total+next[part][b]
		}
		ends[b+1] = total
	}
	return ends, parallel.For(ctx, n, grain, func(lo, hi int) error {
		places := &next[lo/grain]
		for i := lo; i < hi; i++ {
			if key := src.Keys[i]; key != elem.Padding {
				at := &places[(key-base)>>shift&(buckets-1)]
				dst.Keys[*at], dst.Order[*at] = key, src.Entry(i)
				*at++
			}
		}
		return nil
	})
}

// SortSerial sorts o stably in place, with the help of spare, which is no shorter. Both need an Order,
// and o must have no padding.
func SortSerial(o, spare Ordering) {
	if n := len(o.Keys); n > insertionSize {
		base, greatest := keyRange(o.Keys)
		if base == greatest {
			return
		}
		width := min(BitsFor(n), digitBits)
		shift := max(bits.Len(uint(greatest-base))-width, 0) & 63
		var next [1<<digitBits + 1]int32
		for _, key := range o.Keys {
			next[(key-base)>>shift+1]++
		}
		for b := range 1 << width {
			next[b+1] += next[b]
		}
		for i, key := range o.Keys {
			at := &next[(key-base)>>shift]
			spare.Keys[*at], spare.Order[*at] = key, o.Order[i]
			*at++
		}
		o.copyFrom(spare)
		lo := 0
		for _, hi := range next[:1<<width] {
			if int(hi)-lo > insertionSize {
				SortSerial(o.Slice(lo, int(hi)), spare)
			}
			lo = int(hi)
		}
	}
	// Only small buckets are still out of order.
	keys, order := o.Keys, o.Order[:len(o.Keys)]
	for i := 1; i < len(keys); i++ {
		key, entry, j := keys[i], order[i], i
		for ; j > 0 && keys[j-1] > key; j-- {
			keys[j], order[j] = keys[j-1], order[j-1]
		}
		keys[j], order[j] = key, entry
	}
}
