package sparse

import (
	"cmp"
	"context"
	"slices"

	"gophax/gocore/sparse/internal/elem"
	"gophax/gocore/sparse/internal/keylist"
	"gophax/gocore/sparse/internal/spmm"
	"gophax/internal/check"
	"gophax/internal/parallel"
	"gophax/internal/scratch"
	"gophax/internal/vec"
)

// Add writes a + b into out, with an entry wherever either has one. All three have one shape.
func Add[T Value, I Index](ctx context.Context, out, a, b Array[T, I]) (count int, err error) {
	if err := checkSameShape(&out, &a, &b); err != nil {
		return 0, err
	}
	if count, err := addStacked(ctx, &out, &a, &b); err != errUnsorted {
		return count, err
	}
	return mergeArrays(ctx, &out, &a, &b, adder[T])
}

// Multiply writes the elementwise product of a and b into out, with an entry wherever
// both have one. An operand's axis of size 1 broadcasts, and the operand is not expanded along it.
func Multiply[T Value, I Index](ctx context.Context, out, a, b Array[T, I]) (count int, err error) {
	var mem scratch.Arena
	defer mem.Release(&err)
	common, err := commonAxes(out.Shape, a.Shape, b.Shape)
	if err = cmp.Or(err, a.check(), b.check()); err != nil {
		return 0, err
	}
	if err := cmp.Or(a.semiJoin(ctx, &mem, common, keyAxes{&b.Pattern, common}), b.semiJoin(ctx, &mem, common, keyAxes{&a.Pattern, common})); err != nil {
		return 0, err
	}
	if !slices.Equal(a.Shape, b.Shape) {
		return multiplyBroadcast(ctx, &out, &a, &b, common)
	}
	if err := checkSameShape(&out, &a, &b); err != nil {
		return 0, err
	}
	return mergeArrays(ctx, &out, &a, &b, multiplier[T])
}

// A merger combines two sorted lists into buffers of its own. Their total length must not exceed the
// size that it was made with.
type merger[T any] = func(a, b sortedEntries[T]) sortedEntries[T]

// mergeArrays merges the sorted entries of a and b.
func mergeArrays[T Value, I Index](
	ctx context.Context, out, a, b *Array[T, I], newMerger func(mem *scratch.Arena, size, block int) merger[T],
) (int, error) {
	return asStreams(ctx, func(c *codec, streams []stream[T]) (int, error) {
		return mergeStreams(ctx, out, c, &streams[0], &streams[1], newMerger)
	}, a, b)
}

// addHalves is SumDuplicates for an array in coordinate form that is two canonical arrays, one after the other. That
// is how JAX stores a sum. For any other array it returns errUnsorted, and may have written to out.
func addHalves[T Value, I Index](ctx context.Context, out, a *Array[T, I]) (count int, err error) {
	var mem scratch.Arena
	defer mem.Release(&err)
	if a.compressed() || a.NSE() < blockSize/4 { // so few entries are as quick to sort
		return 0, errUnsorted
	}
	c, fits := packedCodec(keyBits, allAxesOf(&a.Pattern))
	if !fits {
		return 0, errUnsorted
	}
	x := stream[T]{a.NSE(), a.Data, a.Block, c.encoder(&mem, allAxesOf(&a.Pattern))}
	cut := x.onlyDescent()
	if cut == 0 {
		return 0, errUnsorted
	}
	y := stream[T]{x.n - cut, a.Data[cut*a.Block:], a.Block, func(dst []int, lo int) { x.keys(dst, cut+lo) }}
	x.n = cut
	if err := cmp.Or(x.trim(ctx), y.trim(ctx)); err != nil {
		return 0, err
	}
	return mergeStreams(ctx, out, c, &x, &y, adder[T])
}

// mergeStreams merges x and y into out, in chunks of equal length that threads share.
func mergeStreams[T Value, I Index](
	ctx context.Context, out *Array[T, I], c *codec, x, y *stream[T], newMerger func(mem *scratch.Arena, size, block int) merger[T],
) (int, error) {
	grain := grainFor(out.Block)
	size := min(grain+1, x.n+y.n)
	return writeChunks(ctx, out, c.fields, elem.CeilDiv(x.n+y.n, grain), func(mem *scratch.Arena) producer[T] {
		merge, buffer := newMerger(mem, size, out.Block), scratch.Make[int](mem, size+1)
		return func(chunk int) (sortedEntries[T], error) {
			lo, hi := splitMerge(x, y, chunk*grain), splitMerge(x, y, (chunk+1)*grain)
			left, err := x.read(buffer, lo.A, hi.A)
			if err != nil {
				return left, err
			}
			right, err := y.read(buffer[len(left.keys):], lo.B, hi.B)
			if err != nil {
				return right, err
			}
			return merge(left, right), nil
		}
	})
}

func adder[T Value](mem *scratch.Arena, size, block int) merger[T] {
	merged, terms := scratch.Make[int](mem, size+spmm.Overrun), scratch.Make[T](mem, check.Product(size, block))
	sources, sums := scratch.Make[int32](mem, size+spmm.Overrun), scratch.Make[T](mem, check.Product(size, block))
	return func(a, b sortedEntries[T]) sortedEntries[T] {
		n := len(a.keys) + len(b.keys)
		keylist.Interleave(merged, sources, a.keys, b.keys)
		copy(terms[copy(terms, a.data):], b.data)
		clear(sums[:n*block])
		return sortedEntries[T]{merged, sums}.slice(0, collapse(merged[:n], sources[:n], sums, terms, block), block)
	}
}

// collapse removes the repeats from sorted keys, and returns how many keys are left. It adds up each
// key's terms in sums. A term is a block of values, and that of keys[i] starts at terms[sources[i]*block].
func collapse[T Value](keys []int, sources []int32, sums, terms []T, block int) int {
	last, previous := -1, padding
	sources = sources[:len(keys)]
	if block == 1 {
		for i, key := range keys {
			last += vec.OneIf(key != previous)
			keys[last], sums[last], previous = key, elem.Plus(sums[last], terms[sources[i]]), key
		}
		return last + 1
	}
	for i, key := range keys {
		last += vec.OneIf(key != previous)
		keys[last], previous = key, key
		addTo(sums[last*block:][:block], terms[int(sources[i])*block:])
	}
	return last + 1
}

func multiplier[T Value](mem *scratch.Arena, size, block int) merger[T] {
	buffer := sortedEntries[T]{scratch.Make[int](mem, size/2), scratch.Make[T](mem, check.Product(size/2, block))}
	found := keylist.NewMatches(mem, size/2)
	return func(a, b sortedEntries[T]) sortedEntries[T] {
		matches := keylist.Intersect(found, a.keys, b.keys)
		for i, m := range matches {
			buffer.keys[i] = a.keys[m.A]
			for j := range block {
				buffer.data[i*block+j] = a.data[m.A*block+j] * b.data[m.B*block+j]
			}
		}
		return buffer.slice(0, len(matches), block)
	}
}

// multiplyBroadcast joins the entries of a and b on the axes along which neither broadcasts. On each
// other axis one of the two coordinates is 0, so a product takes the greater.
func multiplyBroadcast[T Value, I Index](ctx context.Context, out, a, b *Array[T, I], common []int) (count int, err error) {
	var mem scratch.Arena
	defer mem.Release(&err)
	for _, x := range []*Array[T, I]{a, b} {
		if err := out.checkAgainst(x); err != nil {
			return 0, err
		}
		if *x, err = canonicalCopy(ctx, &mem, *x); err != nil {
			return 0, err
		}
	}
	c, right, err := sortByKey(ctx, &mem, keyAxes{&b.Pattern, common})
	if err != nil {
		return 0, err
	}
	left, err := c.encode(ctx, &mem, keyAxes{&a.Pattern, common})
	if err != nil {
		return 0, err
	}
	// Entry i of a is multiplied by the sorted entries of b from firsts[i] on. The products are stored
	// from starts[i] on.
	firsts, starts := left.keys, scratch.Zeros[int](&mem, a.NSE()+1)
	err = parallel.For(ctx, a.NSE(), blockSize, func(lo, hi int) error {
		for i := lo; i < hi; i++ {
			first, end := right.Find(left.keys[i])
			firsts[i], starts[i+1] = first, end-first
		}
		return nil
	})
	if err != nil {
		return 0, err
	}
	if count = accumulate(starts); count > out.NSE() {
		return count, ErrRoom
	}
	rank, block := len(out.Shape), out.Block
	pairs := temporary[T, I](&mem, out.Shape, count, block)
	err = parallel.For(ctx, count, grainFor(block), func(lo, hi int) error {
		i := keylist.LowerBound(starts, lo+1) - 1
		for at := lo; at < hi; at++ {
			for at >= starts[i+1] {
				i++
			}
			j := right.Entry(firsts[i] + at - starts[i])
			for axis := range rank {
				pairs.Indices[at*rank+axis] = max(a.Indices[i*rank+axis], b.Indices[j*rank+axis])
			}
			for k := range block {
				pairs.Data[at*block+k] = a.Data[i*block+k] * b.Data[j*block+k]
			}
		}
		return nil
	})
	if err != nil {
		return 0, err
	}
	return SumDuplicates(ctx, *out, pairs)
}

// commonAxes checks that a and b broadcast to out, and returns the axes on which their sizes are equal.
func commonAxes(out, a, b []int) (common []int, err error) {
	fits := len(a) == len(out) && len(b) == len(out)
	for axis := 0; fits && axis < len(out); axis++ {
		m, n := a[axis], b[axis]
		if m == n {
			common = append(common, axis)
		}
		fits = m == out[axis] && (n == m || n == 1) || n == out[axis] && m == 1
	}
	if !fits {
		return nil, check.Invalid("the shapes %v and %v do not broadcast to %v", a, b, out)
	}
	return common, nil
}
