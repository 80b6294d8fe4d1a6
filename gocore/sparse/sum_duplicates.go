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
	if count, err := copyCanonical(ctx, &out, &a); err != errUnsorted {
		return count, err
	}
	if count, err := countingSortByRow(ctx, &out, &a, 1, nil); err != errUnsorted {
		return count, err
	}
	if count, err := addHalves(ctx, &out, &a); err != errUnsorted {
		return count, err
	}
	return sortInto(ctx, &out, &a, firstAxes(len(a.Shape)))
}

// sortInto is SumDuplicates for any input. The result has the axes of a in the given order.
func sortInto[T Value, I Index](ctx context.Context, out, a *Array[T, I], axes []int) (count int, err error) {
	var mem scratch.Arena
	defer mem.Release(&err)
	view, grain := keyAxes{&a.Pattern, axes}, grainFor(a.Block)
	c, err := newCodec(ctx, &mem, keyBits, view)
	if err != nil {
		return 0, err
	}
	// Entries that are in order already need only a change of form.
	if s := (stream[T]{a.NSE(), a.Data, a.Block, c.encoder(&mem, view)}); !c.ranked && s.trim(ctx) == nil {
		count, err = writeChunks(ctx, out, c.fields, elem.CeilDiv(s.n, grain), func(mem *scratch.Arena) producer[T] {
			buffer := scratch.Make[int](mem, min(grain, s.n)+1)
			return func(chunk int) (sortedEntries[T], error) {
				return s.read(buffer, chunk*grain, min((chunk+1)*grain, s.n))
			}
		})
		if err != errUnsorted {
			return count, err
		}
	}
	o, err := c.order(ctx, &mem, view)
	if err != nil {
		return 0, err
	}
	return writeChunks(ctx, out, c.fields, elem.CeilDiv(len(o.Keys), grain), func(mem *scratch.Arena) producer[T] {
		n := min(grain, len(o.Keys))
		room := sortedEntries[T]{scratch.Make[int](mem, n), scratch.Make[T](mem, n*a.Block)}
		return func(chunk int) (sortedEntries[T], error) {
			return sumGroups(room, a.Data, a.Block, &o, chunk*grain, min((chunk+1)*grain, len(o.Keys))), nil
		}
	})
}

// copyCanonical copies a canonical matrix into one of the same form. It returns errUnsorted for any other input,
// and for coordinates that vectors cannot check.
func copyCanonical[T Value, I Index](ctx context.Context, out, a *Array[T, I]) (count int, err error) {
	switch {
	case len(a.Shape) != 2 || a.compressed() != out.compressed():
		return 0, errUnsorted
	case a.compressed():
		count, err = copyCompressed(ctx, out, a, 0, a.Shape[0], 0)
	default:
		count, err = copyPairs(ctx, out, a)
	}
	if err != nil {
		return count, err
	}
	return count, padFrom(ctx, out, count)
}

// copyCompressed is copyCanonical for compressed rows, but does not pad. It copies the rows from first up to end, which
// must hold all the entries of a, to the same rows of out. They start at the given entry of out, and it returns their end.
func copyCompressed[T Value, I Index](ctx context.Context, out, a *Array[T, I], first, end, entry int) (int, error) {
	count, rows := entry+int(a.Indptr[end]), a.rowRange(first, end)
	fits := count <= out.NSE()
	err := eachCanonicalPart(ctx, rows, a.Block, func(i, j int) {
		if lo, hi := int(rows.Indptr[i]), int(rows.Indptr[j]); fits {
			starts := out.Indptr[first+i : first+j]
			if copy(starts, rows.Indptr[i:]); entry > 0 {
				for row := range starts {
					starts[row] += I(entry)
				}
			}
			copy(out.Indices[entry+lo:], a.Indices[lo:hi])
			copy(out.Data[(entry+lo)*a.Block:], a.Data[lo*a.Block:hi*a.Block])
		}
	})
	if err != nil || !fits {
		return count, cmp.Or(err, ErrRoom)
	}
	out.Indptr[end] = I(count)
	return count, nil
}

// copyPairs is copyCanonical for coordinate form, but does not pad.
func copyPairs[T Value, I Index](ctx context.Context, out, a *Array[T, I]) (int, error) {
	s := stream[T]{n: a.NSE(), keys: project(&a.Pattern).decode}
	if err := s.trim(ctx); err != nil {
		return 0, err
	}
	fits := s.n <= out.NSE()
	err := parallel.For(ctx, s.n, 2*grainFor(a.Block), func(lo, hi int) error {
		// A few earlier entries are checked again, so that the chunks overlap and even the last fills a vector.
		if !keylist.CanonicalPairsVector(a.Indices[2*max(lo-8, 0):2*hi], a.Shape) {
			return errUnsorted
		}
		if fits {
			copy(out.Indices[2*lo:], a.Indices[2*lo:2*hi])
			copy(out.Data[lo*a.Block:], a.Data[lo*a.Block:hi*a.Block])
		}
		return nil
	})
	if err != nil || !fits {
		return s.n, cmp.Or(err, ErrRoom)
	}
	return s.n, nil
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
	sums := sortedEntries[T]{scratch.Make[int](mem, total), scratch.Make[T](mem, total*block)}
	return sums, parallel.For(ctx, n, grain, func(lo, hi int) error {
		sumGroups(sums.slice(starts[lo/grain], total, block), data, block, &o, lo, hi)
		return nil
	})
}

// sumGroups writes into room each key of o that first occurs from lo to hi, with the sum of the data that
// have it. It returns the part of room that it used.
func sumGroups[T Value](room sortedEntries[T], data []T, block int, o *keylist.Ordering, lo, hi int) sortedEntries[T] {
	n := 0
	for i := o.GroupStart(lo); i < hi; {
		if block == 1 {
			read, written := sumShortGroups(room.keys[n:], room.data[n:], data, o, i, min(hi, len(o.Keys)-1))
			if i, n = i+read, n+written; i == hi {
				break
			}
		}
		end := o.GroupEnd(i)
		room.keys[n] = o.Keys[i]
		if end == i+1 {
			copyBlock(room.data[n*block:], data[o.Entry(i)*block:], block)
		} else {
			for j := range block {
				room.data[n*block+j] = sumGroup(data[j:], block, o, i, end)
			}
		}
		i, n = end, n+1
	}
	return room.slice(0, n, block)
}

// sumShortGroups is the fast path of sumGroups for entries that have one value each. It fetches the values of at most
// 512 sorted entries from lo on, and writes the key and the sum of each group among them. It stops at a group that has
// more than runningSum entries, or that goes on past those fetched. It returns how many entries it read, and how many
// sums it wrote.
func sumShortGroups[T Value](toKeys []int, to, data []T, o *keylist.Ordering, lo, hi int) (read, written int) {
	var buffer [512]T
	values := data[lo:min(lo+len(buffer), hi)]
	if o.Order != nil {
		// This is a loop of its own so that its cache misses overlap.
		values = buffer[:len(values)]
		for i, entry := range o.Order[lo:][:len(values)] {
			values[i] = data[entry]
		}
	}
	keys, next := o.Keys[lo:][:len(values)], o.Keys[lo+1:][:len(values)]
	for ; uint(read) < uint(len(values)); written++ {
		i, sum := read, values[read]
		for keys[i] == next[i] {
			if i++; i == len(values) || i-read == runningSum {
				return read, written
			}
			sum = elem.Plus(sum, values[i])
		}
		toKeys[written], to[written], read = keys[i], sum, i+1
	}
	return read, written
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
