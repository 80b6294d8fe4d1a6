package sparse

import (
	"context"
	"math"
	"math/bits"
	"slices"

	"gophax/internal/parallel"
	"gophax/internal/scratch"
)

const (
	digitBits     = 10
	insertionSize = 24      // up to this many keys are sorted by insertion
	serialSize    = 1 << 16 // and up to this many by one thread
	maxParts      = 64
)

// An ordering lists entries with their keys.
type ordering struct {
	keys   []int
	order  []int // the entry that each key belongs to; nil for 0, 1, 2, ...
	unique bool  // no key is known to repeat
}

func newOrdering(mem *scratch.Arena, n int) ordering {
	return ordering{keys: scratch.Make[int](mem, n), order: scratch.Make[int](mem, n)}
}

func (o *ordering) entry(i int) int {
	if o.order == nil {
		return i
	}
	return o.order[i]
}

func (o *ordering) slice(lo, hi int) ordering {
	return ordering{keys: o.keys[lo:hi], order: o.order[lo:hi]}
}

func (o *ordering) copyFrom(src ordering) {
	copy(o.keys, src.keys)
	copy(o.order, src.order)
}

// groupStart returns the first place from i on at which a new key begins.
func (o *ordering) groupStart(i int) int {
	if i == 0 || i >= len(o.keys) || o.keys[i] != o.keys[i-1] {
		return min(i, len(o.keys))
	}
	return i + lowerBound(o.keys[i:], o.keys[i]+1)
}

// groupEnd returns the place after the last key that equals the one at i.
func (o *ordering) groupEnd(i int) int {
	key := o.keys[i]
	for i++; i < len(o.keys) && o.keys[i] == key; i++ {
	}
	return i
}

// find returns the places of a key.
func (o *ordering) find(key int) (lo, hi int) {
	lo, found := slices.BinarySearch(o.keys, key)
	if !found {
		return lo, lo
	}
	return lo, o.groupStart(lo + 1)
}

func lowerBound(keys []int, key int) int {
	at, _ := slices.BinarySearch(keys, key)
	return at
}

// radixSort sorts src into dst, stably and without its padding, and returns the part
// of dst that it used. One parallel pass on the top digit leaves buckets that fit a cache.
func radixSort(ctx context.Context, dst, src ordering) (sorted ordering, err error) {
	var mem scratch.Arena
	defer mem.Release(&err)
	n := len(src.keys)
	if n <= serialSize/8 {
		kept := 0
		for i, key := range src.keys {
			dst.keys[kept], dst.order[kept] = key, src.entry(i)
			kept += one(key != padding)
		}
		sortSerial(dst.slice(0, kept), newOrdering(&mem, kept))
		return dst.slice(0, kept), nil
	}
	ends, err := distribute(ctx, &mem, dst, src)
	if err != nil {
		return sorted, err
	}
	grain := chunkSize/4*len(ends)/n + 1
	err = parallel.ForWith(ctx, len(ends)-1, grain, func(mem *scratch.Arena) parallel.Body {
		var spare ordering
		return func(lo, hi int) error {
			for b := lo; b < hi; b++ {
				bucket := dst.slice(ends[b], ends[b+1])
				if slices.IsSorted(bucket.keys) {
					continue
				}
				size := len(bucket.keys)
				if size > len(spare.keys) {
					mem.Reset()
					spare = newOrdering(mem, size+size/4)
				}
				if size <= serialSize {
					sortSerial(bucket, spare)
					continue
				}
				spare.copyFrom(bucket)
				if _, err := radixSort(ctx, bucket, spare.slice(0, size)); err != nil {
					return err
				}
			}
			return nil
		}
	})
	return dst.slice(0, ends[len(ends)-1]), err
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
func distribute(ctx context.Context, mem *scratch.Arena, dst, src ordering) ([]int, error) {
	const buckets = 1 << (digitBits - 2)
	n := len(src.keys)
	grain := max(chunkSize, ceilDiv(n, maxParts))
	var least, greatest [maxParts]int
	err := parallel.For(ctx, n, grain, func(lo, hi int) error {
		least[lo/grain], greatest[lo/grain] = keyRange(src.keys[lo:hi])
		return nil
	})
	if err != nil {
		return nil, err
	}
	next := scratch.Zeros[[buckets]int](mem, ceilDiv(n, grain))
	base := slices.Min(least[:len(next)])
	shift := max(bitsFor(max(slices.Max(greatest[:])-base, 0)+1)-bitsFor(buckets), 0) & 63
	err = parallel.For(ctx, n, grain, func(lo, hi int) error {
		counts := &next[lo/grain]
		for _, key := range src.keys[lo:hi] {
			counts[(key-base)>>shift&(buckets-1)] += one(key != padding)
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
			if key := src.keys[i]; key != padding {
				at := &places[(key-base)>>shift&(buckets-1)]
				dst.keys[*at], dst.order[*at] = key, src.entry(i)
				*at++
			}
		}
		return nil
	})
}

// sortSerial sorts o stably in place, with the help of spare, which is no shorter.
func sortSerial(o, spare ordering) {
	if n := len(o.keys); n > insertionSize {
		base, greatest := keyRange(o.keys)
		if base == greatest {
			return
		}
		width := min(bitsFor(n), digitBits)
		shift := max(bits.Len(uint(greatest-base))-width, 0) & 63
		var next [1<<digitBits + 1]int32
		for _, key := range o.keys {
			next[(key-base)>>shift+1]++
		}
		for b := range 1 << width {
			next[b+1] += next[b]
		}
		for i, key := range o.keys {
			at := &next[(key-base)>>shift]
			spare.keys[*at], spare.order[*at] = key, o.order[i]
			*at++
		}
		o.copyFrom(spare)
		lo := 0
		for _, hi := range next[:1<<width] {
			if int(hi)-lo > insertionSize {
				sortSerial(o.slice(lo, int(hi)), spare)
			}
			lo = int(hi)
		}
	}
	// Only small buckets are still out of order.
	keys, order := o.keys, o.order[:len(o.keys)]
	for i := 1; i < len(keys); i++ {
		key, entry, j := keys[i], order[i], i
		for ; j > 0 && keys[j-1] > key; j-- {
			keys[j], order[j] = keys[j-1], order[j-1]
		}
		keys[j], order[j] = key, entry
	}
}
