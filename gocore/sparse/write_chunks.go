package sparse

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"gophax/gocore/sparse/internal/keylist"
	"gophax/internal/parallel"
	"gophax/internal/scratch"
	"gophax/internal/vec"
)

// sortedEntries holds strictly ascending keys, and a block of data for each.
type sortedEntries[T any] struct {
	keys []int
	data []T
}

func (r sortedEntries[T]) slice(lo, hi, block int) sortedEntries[T] {
	return sortedEntries[T]{r.keys[lo:hi], r.data[lo*block : hi*block]}
}

// A producer computes one chunk of a sparse result. Its next call may overwrite what it returns.
type producer[T any] = func(chunk int) (sortedEntries[T], error)

// A sequencer lets each chunk in turn reserve its place in the result. So a result is made in one pass,
// with no count beforehand, and each chunk is written while it is still in the cache.
type sequencer struct {
	turn    atomic.Int64 // the chunk whose turn it is
	failed  atomic.Bool  // a chunk has failed, and its turn will never end
	count   int
	lastKey int
}

var errEarlierChunk = errors.New("an earlier chunk failed")

// reserve waits for the earlier chunks, and returns where this one's keys go and the key before them.
// It cannot deadlock, since parallel.For starts chunks in order.
func (r *sequencer) reserve(ctx context.Context, chunk int, keys []int) (at, before int, err error) {
	for begun := time.Now(); r.turn.Load() != int64(chunk); {
		// Spin at first, since a turn is usually shorter than a sleep.
		if time.Since(begun) < 200*time.Microsecond {
			continue
		}
		if err := ctx.Err(); err != nil {
			return 0, 0, err
		}
		if r.failed.Load() {
			return 0, 0, errEarlierChunk
		}
		time.Sleep(20 * time.Microsecond)
	}
	at, before = r.count, r.lastKey
	if len(keys) > 0 {
		r.count, r.lastKey = at+len(keys), keys[len(keys)-1]
	}
	r.turn.Add(1)
	return at, before, nil
}

// writeChunks writes the entries of all chunks into out, pads it, and returns their total length. If
// they do not fit, it returns that length with ErrRoom. The fields turn a key into its coordinates, and
// start makes the producer of each worker.
func writeChunks[T Value, I Index](
	ctx context.Context, out *Array[T, I], fields []field, chunks int, start func(*scratch.Arena) producer[T],
) (int, error) {
	if err := errors.Join(prefault(ctx, out.Indices), prefault(ctx, out.Data)); err != nil {
		return 0, err
	}
	r := sequencer{lastKey: padding}
	err := parallel.ForWith(ctx, chunks, 1, func(mem *scratch.Arena) parallel.Body {
		var produce producer[T]
		return func(chunk, _ int) (err error) {
			passed := false
			defer func() {
				if !passed {
					r.failed.Store(true)
				}
			}()
			if produce == nil {
				produce = start(mem)
			}
			part, err := produce(chunk)
			if err != nil {
				return err
			}
			at, before, err := r.reserve(ctx, chunk, part.keys)
			if err == errEarlierChunk {
				return nil // the chunk that failed reports why
			}
			if passed = err == nil; passed && at+len(part.keys) <= out.NSE() {
				out.writeKeys(at, part.keys, before, fields)
				copy(out.Data[at*out.Block:], part.data)
			}
			return err
		}
	})
	if err != nil {
		return 0, err
	}
	if r.count > out.NSE() {
		return r.count, ErrRoom
	}
	if out.compressed() {
		if err := fill(ctx, out.Indptr[rowAfter(r.lastKey, fields):], I(r.count)); err != nil {
			return 0, err
		}
	}
	return r.count, padFrom(ctx, out, r.count)
}

func rowAfter(key int, fields []field) int {
	if key == padding {
		return 0
	}
	return fields[0].of(key) + 1
}

// writeKeys stores the coordinates of keys[i] as entry at+i. The argument before is the key of entry
// at-1, which only compressed rows need.
func (p *Pattern[I]) writeKeys(at int, keys []int, before int, fields []field) {
	if p.compressed() {
		p.writeRows(at, keys, rowAfter(before, fields), fields[0], fields[1])
		return
	}
	rank := len(fields)
	done := 0
	if rank == 2 && fields[0].table == nil && fields[1].table == nil {
		done = keylist.UnpackVector(p.Indices[2*at:], keys, fields[0].shift, p.Shape)
	}
	for axis, f := range fields {
		for i := done; i < len(keys); i++ {
			p.Indices[(at+i)*rank+axis] = I(f.of(keys[i]))
		}
	}
}

// writeRows is writeKeys for compressed rows. It writes the starts of the rows from next on, with no branch
// at the end of a row: each key overwrites the start of the row after its own.
func (p *Pattern[I]) writeRows(at int, keys []int, next int, row, col field) {
	if len(keys) == 0 {
		return
	}
	starts, columns := p.Indptr[next:row.of(keys[len(keys)-1])+1], p.Indices[at:][:len(keys)]
	if clear(starts); len(starts) > 0 {
		starts[0] = I(at)
	}
	if row.table == nil {
		splitKeys(starts, columns, keys, row.shift, next, at)
	} else {
		for i, key := range keys {
			columns[i] = I(col.of(key))
			if r := row.of(key) + 1 - next; r < len(starts) {
				starts[r] = I(at + i + 1)
			}
		}
	}
	// The row after an empty one starts where that does.
	keylist.RunningMax(starts)
}

// splitKeys is the loop of writeRows for packed keys, apart so that its variables stay in registers.
func splitKeys[I Index](starts, columns []I, keys []int, shift, next, at int) {
	columns, mask := columns[:len(keys)], 1<<shift-1
	for i, key := range keys {
		columns[i] = I(key & mask)
		if r := key>>(shift&63) + 1 - next; uint(r) < uint(len(starts)) {
			starts[r] = I(at + i + 1)
		}
	}
}

// padFrom turns out's entries from count on into padding. As in JAX, their values are 0 and their
// coordinates equal the shape.
func padFrom[T Value, I Index](ctx context.Context, out *Array[T, I], count int) error {
	var corner []I
	for _, size := range out.Shape[vec.OneIf(out.compressed()):] {
		corner = append(corner, I(size))
	}
	if err := fill(ctx, out.Indices[count*len(corner):], corner...); err != nil {
		return err
	}
	return fill(ctx, out.Data[count*out.Block:], 0)
}
