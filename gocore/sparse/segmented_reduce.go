package sparse

import (
	"context"
	"errors"
	"math/bits"
	"slices"

	"gophax/gocore/sparse/internal/elem"
	"gophax/gocore/sparse/internal/keylist"
	"gophax/internal/parallel"
	"gophax/internal/scratch"
	"gophax/internal/vec"
)

// A reduction is a segmented reduction: it combines each entry of a pattern into one row of a dense
// result. The entries are called grouped if their rows ascend, padding aside.
//
// The work is split by entries, so several threads can share a long row. The split never lets the number
// of threads change the order of a sum.
type reduction[T comparable] struct {
	out      []T
	width    int        // of a row of out
	rows     projection // from an entry to its row
	identity T
	combine  func(dst, src []T)
	// start returns a worker's kernel, for entries that are grouped by row or not.
	start func(mem *scratch.Arena, grouped bool) rangeKernel[T]
}

// A rangeKernel combines a range of entries into out. If the entries are grouped, it reports false on
// one whose row the range does not own. If they are not, it skips such entries. If they are
// ungrouped and out has one value in each row, the range always owns every row.
type rangeKernel[T any] = func(out []T, s entryRange[T]) bool

// A rowKernel combines entry lo+i into row rows[i] of out, unless that is padding.
type rowKernel[T any] = func(out []T, rows []int, lo int)

// An entryRange is the entries from lo to hi. It owns the rows from first+1 to last, inclusive, and no
// other range writes to them meanwhile. If the entries are grouped by row, the row numbered first belongs
// to an earlier range, and this range's share of that row goes to carry.
type entryRange[T any] struct {
	lo, hi      int
	first, last int
	carry       []T
}

var errUngrouped = errors.New("the rows do not ascend")

func (r *reduction[T]) run(ctx context.Context) (err error) {
	var mem scratch.Arena
	defer mem.Release(&err)
	if len(r.out) == 0 || r.rows.pattern.NSE() == 0 {
		return fill(ctx, r.out, r.identity)
	}
	if err := r.grouped(ctx, &mem); err != errUngrouped {
		return err
	}
	return r.ungrouped(ctx, &mem)
}

// grouped assumes that the rows ascend, and returns errUngrouped as soon as it sees that they do not.
func (r *reduction[T]) grouped(ctx context.Context, mem *scratch.Arena) error {
	n, grain := r.rows.pattern.NSE(), max(2*grainFor(r.width), blockSize)
	firsts, err := r.firstRows(ctx, mem, grain)
	if err != nil {
		return err
	}
	carries := scratch.Make[T](mem, (len(firsts)-1)*r.width)
	if err := parallel.Prefault(ctx, r.out); err != nil {
		return err
	}
	err = parallel.ForWith(ctx, n, grain, func(mem *scratch.Arena) parallel.Body {
		do := r.start(mem, true)
		return func(lo, hi int) error {
			c := lo / grain
			s := entryRange[T]{lo, hi, firsts[c], firsts[c+1], carries[c*r.width:][:r.width]}
			for _, rows := range [][]T{s.carry, r.out[(s.first+1)*r.width : (s.last+1)*r.width]} {
				if err := fill(ctx, rows, r.identity); err != nil {
					return err
				}
			}
			if !do(r.out, s) {
				return errUngrouped
			}
			return nil
		}
	})
	for c := 1; err == nil && c < len(firsts)-1; c++ {
		r.combine(r.out[firsts[c]*r.width:][:r.width], carries[c*r.width:])
	}
	return err
}

// firstRows cuts the entries into ranges of length grain, and returns the row of each range's first entry.
// So that every row has an owner, the first range gets -1 instead, and the last row of out is appended.
func (r *reduction[T]) firstRows(ctx context.Context, mem *scratch.Arena, grain int) ([]int, error) {
	n := r.rows.pattern.NSE()
	chunks := elem.CeilDiv(n, grain)
	firsts := scratch.Make[int](mem, chunks+1)
	buffer := r.rows.buffer(mem)
	firsts[chunks], firsts[0] = r.rows.size-1, -1
	if chunks == 1 {
		// A single range owns every row, so its kernel would accept any order, but be slow. Sample the order.
		rows := buffer[:min(len(buffer), 32)]
		r.rows.decode(rows, 0)
		if disorderOf(rows)&descends != 0 {
			return nil, errUngrouped
		}
	}
	for c := chunks - 1; c > 0; c-- {
		firsts[c] = firsts[c+1]
		end := min((c+1)*grain, n)
		for at, size := c*grain, 1; at < end; at, size = at+size, len(buffer) {
			rows := buffer[:min(size, end-at)]
			r.rows.decode(rows, at)
			if i := slices.IndexFunc(rows, func(row int) bool { return row != padding }); i >= 0 {
				firsts[c] = rows[i]
				break
			}
		}
		if firsts[c] > firsts[c+1] {
			return nil, errUngrouped
		}
		if err := ctx.Err(); err != nil {
			return nil, err
		}
	}
	return firsts, nil
}

// byBlocks returns a rangeKernel that decodes the rows of a block of entries, and passes them to kernel.
func (r *reduction[T]) byBlocks(mem *scratch.Arena, grouped bool, kernel rowKernel[T]) rangeKernel[T] {
	buffer := r.rows.buffer(mem)
	if !grouped {
		return func(out []T, s entryRange[T]) bool {
			owned := s.last - s.first
			r.rows.walk(buffer, s.lo, s.hi, func(rows []int, lo int) {
				for i := 0; owned < r.rows.size && i < len(rows); i++ {
					rows[i] |= -vec.OneIf(uint(rows[i]-s.first-1) >= uint(owned)) // padding, unless owned
				}
				kernel(out, rows, lo)
			})
			return true
		}
	}
	return func(out []T, s entryRange[T]) bool {
		for lo := s.lo; lo < s.hi; lo += len(buffer) {
			rows := buffer[:min(len(buffer), s.hi-lo)]
			r.rows.decode(rows, lo)
			shared := 0
			for ; shared < len(rows) && (rows[shared] == s.first || rows[shared] == padding); shared++ {
				rows[shared] = min(rows[shared], 0) // the carry has only row 0, and padding stays -1
			}
			if !keylist.AllWithin(rows[shared:], s.first+1, s.last) {
				return false
			}
			if shared > 0 {
				kernel(s.carry, rows[:shared], lo)
			}
			kernel(out, rows[shared:], lo+shared)
		}
		return true
	}
}

// ungrouped splits the work in two ways. First, the entries are split into parts, each with a private
// copy of the result, and the copies are combined. That sets the order of the sums, so the number of
// parts depends on the shapes alone. Second, if threads are left over, several share a part: each owns
// some rows, and scans the whole part for them.
func (r *reduction[T]) ungrouped(ctx context.Context, mem *scratch.Arena) error {
	const wideRow = 16
	n, size, grain := r.rows.pattern.NSE(), len(r.out), grainFor(r.width)
	// Use so few parts that each copy costs only a few percent of its part's time, and all the copies take
	// no more memory than the entries. The limit gets stricter beyond 2 parts, and again beyond 8, since
	// fewer machines have the cores to use them.
	parts := n * min(8+r.width, 64) / 32 / size
	// Threads that share a part each scan all its entries. For narrow rows that costs as much as the additions,
	// so those get a second part instead, if there are enough entries to repay its copy.
	if r.width < wideRow && n*min(1+r.width/2, 4) >= 2*size {
		parts = max(parts, 2)
	}
	parts = min(parts, max(parts/2, 2), max(parts/4, 8), n/grain, elem.MaxParts)
	parts = 1 << (bits.Len(uint(parts|1)) - 1)
	sharers := 1
	if r.width >= wideRow {
		sharers += r.width / 4
	}
	bounds := r.balanceRows(mem, min(elem.CeilDiv(parallel.Threads(), parts), sharers, 1+n/parts/grain))
	owners, pitch := len(bounds)-1, size&^63+128 // so that two parts never write to one cache line
	others := scratch.Make[T](mem, (parts-1)*pitch)
	err := parallel.ForWith(ctx, parts*owners, 1, func(mem *scratch.Arena) parallel.Body {
		do := r.start(mem, false)
		return func(task, _ int) error {
			part, out := task/owners, r.out
			if part > 0 {
				out = others[(part-1)*pitch:][:size]
			}
			return r.part(ctx, do, out, n*part/parts, n*(part+1)/parts, bounds[task%owners:])
		}
	})
	if err != nil || parts == 1 {
		return err
	}
	return parallel.For(ctx, size, 4*blockSize, func(lo, hi int) error {
		for at := 0; at < len(others); at += pitch {
			r.combine(r.out[lo:hi], others[at+lo:])
		}
		return nil
	})
}

// part reduces the entries from lo to hi into those rows of out that lie from bounds[0] up to bounds[1].
func (r *reduction[T]) part(ctx context.Context, do rangeKernel[T], out []T, lo, hi int, bounds []int) error {
	if err := fill(ctx, out[bounds[0]*r.width:bounds[1]*r.width], r.identity); err != nil {
		return err
	}
	for ; lo < hi && ctx.Err() == nil; lo += chunkSize {
		do(out, entryRange[T]{lo, min(lo+chunkSize, hi), bounds[0] - 1, bounds[1] - 1, nil})
	}
	return ctx.Err()
}

// balanceRows returns the bounds of ranges of rows that have about equally many entries, as estimated
// from a sample.
func (r *reduction[T]) balanceRows(mem *scratch.Arena, count int) []int {
	bounds := scratch.Zeros[int](mem, count+1)
	if count > 1 {
		sample := scratch.Make[int](mem, 128*count)
		for i := range sample {
			r.rows.decode(sample[i:i+1], i*r.rows.pattern.NSE()/len(sample))
		}
		slices.Sort(sample)
		sample = sample[keylist.LowerBound(sample, 0):]
		for i := 1; i < count && len(sample) > 0; i++ {
			bounds[i] = sample[i*len(sample)/count]
		}
	}
	bounds[count] = r.rows.size
	return bounds
}
