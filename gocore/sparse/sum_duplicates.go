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
	"gophax/internal/vec"
)

// SumDuplicates writes a into out, sorted and with its duplicates added. Entries that are zero are kept.
// The two arrays have the same shape, and either may be compressed.
func SumDuplicates[T Value, I Index](ctx context.Context, out, a Array[T, I]) (count int, err error) {
	if err := checkSameShape(&out, &a); err != nil {
		return 0, err
	}
	if a.compressed() && out.compressed() {
		if count, err := copyCanonical(ctx, &out, &a); err != errUnsorted {
			return count, err
		}
	}
	if count, err := addHalves(ctx, &out, &a); err != errUnsorted {
		return count, err
	}
	// First try the fast path for a matrix sorted by column. The strides give the key column<<31 | row.
	if count, err := countingSortByRow(ctx, &out, &a, []int{1, 1 << 31}); err != errUnsorted {
		return count, err
	}
	return asStreams(ctx, func(c *codec, streams []stream[T]) (int, error) {
		s, grain := &streams[0], grainFor(a.Block)
		return writeChunks(ctx, &out, c.fields, elem.CeilDiv(s.n, grain), func(mem *scratch.Arena) producer[T] {
			buffer := scratch.Make[int](mem, min(grain, s.n)+1)
			return func(chunk int) (sortedEntries[T], error) {
				return s.read(buffer, chunk*grain, min((chunk+1)*grain, s.n))
			}
		})
	}, &a)
}

// copyCanonical copies compressed rows, or returns errUnsorted if they are not canonical.
func copyCanonical[T Value, I Index](ctx context.Context, out, a *Array[T, I]) (int, error) {
	count := int(a.Indptr[a.Shape[0]])
	fits := count <= out.NSE()
	err := eachCanonicalPart(ctx, &a.Pattern, a.Block, func(first, end int) {
		if lo, hi := int(a.Indptr[first]), int(a.Indptr[end]); fits {
			copy(out.Indptr[first:], a.Indptr[first:end])
			copy(out.Indices[lo:], a.Indices[lo:hi])
			copy(out.Data[lo*a.Block:], a.Data[lo*a.Block:hi*a.Block])
		}
	})
	switch {
	case err != nil:
		return 0, err
	case !fits:
		return count, ErrRoom
	}
	out.Indptr[a.Shape[0]] = I(count)
	return count, padFrom(ctx, out, count)
}

// checkSameShape checks operands and a result that must all have one shape.
func checkSameShape[T Value, I Index](out *Array[T, I], operands ...*Array[T, I]) error {
	for _, a := range operands {
		if !slices.Equal(a.Shape, out.Shape) {
			return check.Invalid("the shapes %v and %v differ", a.Shape, out.Shape)
		}
		if err := cmp.Or(a.check(), out.checkAgainst(a)); err != nil {
			return err
		}
	}
	return nil
}

// sumByKey returns the distinct keys of v with the sum of the data at each. If the keys are strictly
// ascending already, it returns data without a copy.
func sumByKey[T Value](
	ctx context.Context, mem *scratch.Arena, c *codec, v keyAxes, data []T, block int,
) (sortedEntries[T], error) {
	o, err := c.order(ctx, mem, v)
	if err != nil || o.Unique {
		return sortedEntries[T]{o.Keys, data[:len(o.Keys)*block]}, err
	}
	n, grain := len(o.Keys), grainFor(block)
	if data, err = permuted(ctx, mem, data, o.Order, block); err != nil {
		return sortedEntries[T]{}, err
	}
	starts := scratch.Zeros[int](mem, elem.CeilDiv(n, grain)+1)
	err = parallel.For(ctx, n, grain, func(lo, hi int) error {
		groups := vec.OneIf(lo == 0)
		for i := max(lo, 1); i < hi; i++ {
			groups += vec.OneIf(o.Keys[i] != o.Keys[i-1])
		}
		starts[lo/grain+1] = groups
		return nil
	})
	if err != nil {
		return sortedEntries[T]{}, err
	}
	total := accumulate(starts)
	if total == n {
		return sortedEntries[T]{o.Keys, data[:n*block]}, nil
	}
	// The data are in sorted order by now.
	o.Order = nil
	sums := sortedEntries[T]{scratch.Make[int](mem, total), scratch.Make[T](mem, total*block)}
	return sums, parallel.For(ctx, n, grain, func(lo, hi int) error {
		at := starts[lo/grain]
		for i := o.GroupStart(lo); i < hi; at++ {
			end := o.GroupEnd(i)
			sums.keys[at] = o.Keys[i]
			for j := range block {
				sums.data[at*block+j] = sumGroup(data[j:], block, &o, i, end)
			}
			i = end
		}
		return nil
	})
}

// permuted returns the blocks of data in the given order, or data itself if the order is nil. It is a
// loop of its own so that its cache misses overlap.
func permuted[T Value](ctx context.Context, mem *scratch.Arena, data []T, order []int, block int) ([]T, error) {
	if order == nil {
		return data, nil
	}
	moved := scratch.Make[T](mem, len(order)*block)
	return moved, parallel.For(ctx, len(order), grainFor(block), func(lo, hi int) error {
		if dst := moved[lo*block:]; block == 1 {
			for i, entry := range order[lo:hi] {
				dst[i] = data[entry]
			}
		} else {
			for i, entry := range order[lo:hi] {
				copy(dst[i*block:][:block], data[entry*block:])
			}
		}
		return nil
	})
}

// accumulate replaces counts by their running sums, and returns the last.
func accumulate(counts []int) (total int) {
	for i, count := range counts {
		total += count
		counts[i] = total
	}
	return total
}

// runningSum is the most duplicates that are added one after another.
const runningSum = 128

// sumGroup adds the data of the sorted entries from lo to hi. It uses pairwise summation, because a
// running float32 sum of a million copies of 0.1 is wrong by 1%.
func sumGroup[T Value](data []T, stride int, o *keylist.Ordering, lo, hi int) T {
	if hi-lo > runningSum {
		mid := (lo + hi) / 2
		return elem.Plus(sumGroup(data, stride, o, lo, mid), sumGroup(data, stride, o, mid, hi))
	}
	sum := data[o.Entry(lo)*stride]
	for i := lo + 1; i < hi; i++ {
		sum = elem.Plus(sum, data[o.Entry(i)*stride])
	}
	return sum
}

// temporary returns an array in coordinate form with room for nse entries.
func temporary[T any, I Index](mem *scratch.Arena, shape []int, nse, block int) Array[T, I] {
	return Array[T, I]{
		Pattern: Pattern[I]{Shape: shape, Indices: scratch.Make[I](mem, check.Product(nse, len(shape)))},
		Data:    scratch.Make[T](mem, check.Product(nse, block)),
		Block:   block,
	}
}

// canonicalCopy returns a canonical copy of a, in coordinate form and with no padding.
func canonicalCopy[T Value, I Index](ctx context.Context, mem *scratch.Arena, a Array[T, I]) (Array[T, I], error) {
	if err := a.check(); err != nil {
		return a, err
	}
	clean := temporary[T, I](mem, a.Shape, a.NSE(), a.Block)
	count, err := SumDuplicates(ctx, clean, a)
	clean.Indices, clean.Data = clean.Indices[:count*len(a.Shape)], clean.Data[:count*a.Block]
	return clean, err
}

// asCanonical returns a if it passes checkSorted, and else a canonical copy.
func asCanonical[T Value, I Index](ctx context.Context, mem *scratch.Arena, a Array[T, I]) (Array[T, I], error) {
	if err := checkSorted(ctx, mem, &a); err != errUnsorted {
		return a, err
	}
	return canonicalCopy(ctx, mem, a)
}
