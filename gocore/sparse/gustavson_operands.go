package sparse

import (
	"context"

	"gophax/gocore/sparse/internal/elem"
	"gophax/gocore/sparse/internal/keylist"
	"gophax/internal/check"
	"gophax/internal/parallel"
	"gophax/internal/prefetch"
	"gophax/internal/scratch"
)

// productAxes are the roles of the axes in a product of stacks of matrices.
type productAxes struct {
	rows           []int // of the left operand and the result: all but the last
	left, right    []int // of each operand: the shared axes, and the one that is summed over
	cols           []int // of the right operand and the result: the last
	shared, spread []int // the leading axes that the right operand has in full, and those that it broadcasts along
}

// matchShapes checks the shapes of C = A B, and returns the roles of their axes.
func matchShapes(a, b, c []int) (x productAxes, err error) {
	rank := len(a)
	fits := rank >= 2 && len(b) == rank && len(c) == rank &&
		a[rank-1] == b[rank-2] && c[rank-2] == a[rank-2] && c[rank-1] == b[rank-1]
	for axis := 0; fits && axis < rank-2; axis++ {
		fits = c[axis] == a[axis] && (b[axis] == a[axis] || b[axis] == 1)
		if b[axis] == a[axis] {
			x.shared = append(x.shared, axis)
		} else {
			x.spread = append(x.spread, axis)
		}
	}
	if !fits {
		return x, check.Invalid("the shapes %v and %v do not multiply to %v", a, b, c)
	}
	x.rows, x.cols = firstAxes(rank-1), []int{rank - 1}
	x.left, x.right = withAxis(x.shared, rank-1), withAxis(x.shared, rank-2)
	return x, nil
}

func withAxis(axes []int, axis int) []int { return append(axes[:len(axes):len(axes)], axis) }

// A rightOperand is B in the product A B, in compressed rows. Its rows and columns are renumbered by a
// codec, so that there are not many more of either than it has entries, whatever its shape.
type rightOperand[T Value] struct {
	inner, outer *codec // of its rows, and of its columns
	starts       []int  // the index in entries at which each row starts
	entries      []rowEntry[T]
}

// A rowEntry is an entry of a rightOperand. Its col is the column's key under the codec outer.
type rowEntry[T any] struct {
	col   uint32
	value T
}

func newRightOperand[T Value](ctx context.Context, mem *scratch.Arena, rows, cols keyAxes, data []T) (f *rightOperand[T], err error) {
	f = new(rightOperand[T])
	if f.inner, err = newCodec(ctx, mem, tableBits(len(data)), rows); err != nil {
		return nil, err
	}
	if f.outer, err = newCodec(ctx, mem, tableBits(len(data)), cols); err != nil {
		return nil, err
	}
	if keylist.BitsFor(f.outer.count) > keyBits/2 {
		return nil, check.Invalid("a product cannot have %d distinct columns, only 2^%d", f.outer.count, keyBits/2)
	}
	o, err := f.inner.order(ctx, mem, rows)
	if err != nil {
		return nil, err
	}
	columns, err := f.outer.encode(ctx, mem, cols)
	if err != nil {
		return nil, err
	}
	f.starts, f.entries = scratch.Make[int](mem, f.inner.count+1), scratch.Make[rowEntry[T]](mem, len(o.Keys))
	err = parallel.For(ctx, len(o.Keys), chunkSize, func(lo, hi int) error {
		row := 0
		if lo > 0 {
			row = o.Keys[lo-1] + 1
		}
		for i := lo; i < hi; i++ {
			for ; row <= o.Keys[i]; row++ {
				f.starts[row] = i
			}
			entry := o.Entry(i)
			f.entries[i] = rowEntry[T]{uint32(columns.keys[entry]), data[entry]}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	rest := f.starts
	if n := len(o.Keys); n > 0 {
		rest = rest[o.Keys[n-1]+1:]
	}
	return f, fill(ctx, rest, len(o.Keys))
}

// A leftOperand is A in the product A B, sorted by row and split into chunks of about equal work.
type leftOperand struct {
	keylist.Ordering
	codec   *codec   // of its rows
	starts  []int    // for each entry, where the row of B that it multiplies starts
	lengths []uint32 // and how many entries that row has
	bounds  []int    // of the chunks, as indices into the ordering
	work    int      // the number of multiplications
}

func newLeftOperand[T Value](ctx context.Context, mem *scratch.Arena, f *rightOperand[T], rows, inner keyAxes) (s *leftOperand, err error) {
	s = new(leftOperand)
	if s.codec, err = newCodec(ctx, mem, keyBits-keylist.BitsFor(f.outer.count), rows); err != nil {
		return nil, err
	}
	if keylist.BitsFor(s.codec.count)+keylist.BitsFor(f.outer.count) > keyBits {
		return nil, check.Invalid("a product cannot have %d distinct rows and %d columns", s.codec.count, f.outer.count)
	}
	if s.Ordering, err = s.codec.order(ctx, mem, rows); err != nil {
		return nil, err
	}
	k, err := f.inner.encode(ctx, mem, inner)
	if err != nil {
		return nil, err
	}
	// The starts overwrite the keys. Finding them here, in a loop that does little else, overlaps the cache misses.
	s.starts, s.lengths = k.keys, scratch.Make[uint32](mem, len(k.keys))
	// The work of each small group of entries is counted in parallel. Groups are then joined into chunks.
	const group = 64
	work := scratch.Make[int](mem, elem.CeilDiv(len(s.Keys), group))
	err = parallel.For(ctx, len(work), chunkSize/group, func(lo, hi int) error {
		for g := lo; g < hi; g++ {
			sum := 0
			for i := g * group; i < min((g+1)*group, len(s.Keys)); i++ {
				entry, lo, hi := s.Entry(i), 0, 0
				if key := k.keys[entry]; key != padding {
					lo, hi = f.starts[key], f.starts[key+1]
				}
				s.starts[entry], s.lengths[entry] = lo, uint32(hi-lo)
				sum += hi - lo
			}
			work[g] = sum
		}
		return nil
	})
	s.bounds = append(scratch.Make[int](mem, len(work)+1)[:0], 0)
	pending := 0
	for g, sum := range work {
		s.work += sum
		if pending += sum + group; pending >= chunkSize || g == len(work)-1 {
			if end := s.GroupStart((g + 1) * group); end > s.bounds[len(s.bounds)-1] {
				s.bounds = append(s.bounds, end)
			}
			pending = 0
		}
	}
	return s, err
}

// A scaledRow is a multiple of the right operand's entries from lo to hi.
type scaledRow[T any] struct {
	span
	scale T
}

// A termReader gives one worker the rows of A B, each as the rows of B that sum to it.
type termReader[T Value] struct {
	mem          *scratch.Arena
	rightOperand *rightOperand[T]
	leftOperand  *leftOperand
	data         []T // of the left operand
	terms        []scaledRow[T]
}

// eachRow calls the function do for each row in a chunk of A, with one term for each of the row's entries. lo is
// the index of the first of those in A's ordering. It prefetches the rows of B that later terms need.
func (r *termReader[T]) eachRow(chunk int, do func(lo int, terms []scaledRow[T])) {
	const ahead = 16 // terms
	a, b := r.leftOperand, r.rightOperand
	first, end := a.bounds[chunk], a.bounds[chunk+1]
	r.terms = scratch.Resize(r.mem, r.terms, end-first)
	for i := range r.terms {
		entry := a.Entry(first + i)
		r.terms[i] = scaledRow[T]{span{a.starts[entry], a.starts[entry] + int(a.lengths[entry])}, r.data[entry]}
	}
	for lo, fetched := first, 0; lo < end; {
		hi := a.GroupEnd(lo)
		for ; fetched < min(hi-first+ahead, len(r.terms)); fetched++ {
			t := r.terms[fetched]
			prefetch.Range(b.entries, t.lo, min(t.hi-t.lo+7, 32))
		}
		do(lo, r.terms[lo-first:hi-first])
		lo = hi
	}
}
