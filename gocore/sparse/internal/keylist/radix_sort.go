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
	insertionSize = 16      // up to this many keys are sorted by insertion
	maxReach      = 48      // a bucket with more keys than this is sorted by a further digit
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
	if n <= SerialSize/3 {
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
	if done := len(keys) &^ 15; vec.On() && done > 0 {
		least, greatest = keyRangeVector(elem.As[int64](keys[:done]))
		low, keys = uint(least), keys[done:]
	}
	for _, key := range keys {
		low, greatest = min(low, uint(key)), max(greatest, key)
	}
	return int(low), greatest
}

// distribute moves src to dst in order of the top digit, and returns the bounds of the buckets.
func distribute(ctx context.Context, mem *scratch.Arena, dst, src Ordering) ([]int, error) {
	const buckets = 256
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
			counts[(key-base)>>(shift&63)&(buckets-1)] += vec.OneIf(key != elem.Padding)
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
		places, toKeys, toOrder := &next[lo/grain], dst.Keys, dst.Order[:len(dst.Keys)]
		for i, key := range src.Keys[lo:hi] {
			if key != elem.Padding {
				at := &places[(key-base)>>(shift&63)&(buckets-1)]
				to := *at
				*at++
				toKeys[to] = key
				toOrder[to] = src.Entry(lo + i)
			}
		}
		return nil
	})
}

// SortSerial sorts o stably in place, with the help of spare, which is no shorter. Both need an Order,
// and o must have no padding.
func SortSerial(o, spare Ordering) {
	// The counts are on the stack, and a short list should not pay to clear many.
	switch n := len(o.Keys); {
	case n <= insertionSize:
		insertionSort(o)
	case n <= 512:
		sortByDigit(o, spare.Slice(0, n), make([]int32, 256))
	default:
		sortByDigit(o, spare.Slice(0, n), make([]int32, 4096))
	}
}

// sortByDigit is SortSerial by a counting sort on the top digit, which leaves only small buckets out of order.
// The length of next is a power of two, and it holds zeros.
func sortByDigit(o, spare Ordering, next []int32) {
	keys, order := o.Keys, o.Order[:len(o.Keys)]
	base, greatest := keyRange(keys)
	if base == greatest {
		return
	}
	shift := max(bits.Len(uint(greatest-base))-BitsFor(min(len(keys)/2, len(next))), 0) & 63
	next = next[:(greatest-base)>>shift+1]
	for _, key := range keys {
		next[(key-base)>>shift]++
	}
	var total, largest int32
	for b, count := range next {
		next[b], total, largest = total, total+count, max(largest, count)
	}
	moveByDigit(spare.Keys, spare.Order, keys, order, next, base, shift)
	if largest > maxReach {
		largest = 0
		lo := int32(0)
		for _, hi := range next {
			if hi-lo > maxReach {
				SortSerial(spare.Slice(int(lo), int(hi)), o)
			} else {
				largest = max(largest, hi-lo)
			}
			lo = hi
		}
	}
	if vec.Bits() >= 256 && largest > 1 && shift > 0 {
		placeByRank(o, spare, int(largest)-1)
		return
	}
	o.copyFrom(spare)
	insertionSort(o)
}

// moveByDigit moves each key, with its entry, to the position that next has for its digit. It is a function of its
// own so that its variables stay in registers.
//
//go:noinline
func moveByDigit(toKeys, toOrder, keys, order []int, next []int32, base, shift int) {
	toOrder, order = toOrder[:len(toKeys)], order[:len(keys)]
	for i, key := range keys {
		at := &next[(key-base)>>(shift&63)]
		to := uint32(*at)
		*at++
		toKeys[to] = key
		toOrder[to] = order[i]
	}
}

func insertionSort(o Ordering) {
	keys, order := o.Keys, o.Order[:len(o.Keys)]
	for i := 1; i < len(keys); i++ {
		key, entry, j := keys[i], order[i], i
		for ; j > 0 && keys[j-1] > key; j-- {
			keys[j], order[j] = keys[j-1], order[j-1]
		}
		keys[j], order[j] = key, entry
	}
}
