package sparse

import (
	"context"
	"errors"
	"sync"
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

// A sequencer runs chunks in parallel, but lets them take turns at one step, in order.
type sequencer struct {
	turn   atomic.Int64 // the chunk whose turn it is
	failed atomic.Bool  // a chunk has failed, and its turn may never end
	sleeps atomic.Int32 // how many waits in a row have been too long to spin through
	mu     sync.Mutex
	woken  sync.Cond // on mu
}

var errEarlierChunk = errors.New("an earlier chunk failed")

// each runs the chunks. start makes the function with which a worker runs one.
func (r *sequencer) each(ctx context.Context, chunks int, start func(*scratch.Arena) func(chunk int) error) error {
	r.woken.L = &r.mu
	return parallel.ForWith(ctx, chunks, 1, func(mem *scratch.Arena) parallel.Body {
		var run func(chunk int) error
		return func(chunk, _ int) error {
			err := errEarlierChunk // not nil, so that a panic counts as a failure too
			defer func() {
				if err != nil {
					r.failed.Store(true)
				}
			}()
			if run == nil {
				run = start(mem)
			}
			if err = run(chunk); err == errEarlierChunk {
				return nil // the chunk that failed reports why
			}
			return err
		}
	})
}

// await waits for a chunk's turn, which lasts until it calls pass. It cannot deadlock, since parallel.For starts chunks
// in order.
func (r *sequencer) await(ctx context.Context, chunk int) error {
	if r.turn.Load() == int64(chunk) {
		return nil
	}
	// Spin at first, since a turn is usually shorter than a sleep. But spin less after each wait in which that did not
	// help: the thread that has the turn may be waiting for this core.
	spin, sleeps := 200*time.Microsecond>>min(r.sleeps.Load(), 4), int32(0)
	for begun := time.Now(); r.turn.Load() != int64(chunk); {
		if time.Since(begun) < spin {
			continue
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		if r.failed.Load() {
			return errEarlierChunk
		}
		sleeps = r.sleeps.Load() + 1
		r.mu.Lock()
		if r.turn.Load() != int64(chunk) {
			alarm := time.AfterFunc(time.Millisecond, r.wake) // a failure or a cancellation wakes nobody
			r.woken.Wait()
			alarm.Stop()
		}
		r.mu.Unlock()
	}
	r.sleeps.Store(sleeps)
	return nil
}

// pass gives the turn to the next chunk.
func (r *sequencer) pass() {
	r.turn.Add(1)
	r.wake()
}

func (r *sequencer) wake() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.woken.Broadcast()
}

// writeChunks writes the entries of all chunks into out, pads it, and returns their total length. If
// they do not fit, it returns that length with ErrRoom. The fields turn a key into its coordinates, and
// start makes the producer of each worker.
//
// Each chunk in turn reserves its place in the result. So a result is made in one pass, with no count beforehand,
// and each chunk is written while it is still in the cache.
func writeChunks[T Value, I Index](
	ctx context.Context, out *Array[T, I], fields []field, chunks int, start func(*scratch.Arena) producer[T],
) (int, error) {
	if err := errors.Join(parallel.Prefault(ctx, out.Indices), parallel.Prefault(ctx, out.Data)); err != nil {
		return 0, err
	}
	var order sequencer
	count, lastKey := 0, padding
	err := order.each(ctx, chunks, func(mem *scratch.Arena) func(int) error {
		produce := start(mem)
		return func(chunk int) error {
			part, err := produce(chunk)
			if err != nil {
				return err
			}
			if err := order.await(ctx, chunk); err != nil {
				return err
			}
			at, before, n := count, lastKey, len(part.keys)
			if n > 0 {
				count, lastKey = at+n, part.keys[n-1]
			}
			order.pass()
			if at+n <= out.NSE() {
				out.writeKeys(at, part.keys, before, fields)
				copy(out.Data[at*out.Block:], part.data)
			}
			return nil
		}
	})
	if err != nil {
		return 0, err
	}
	if count > out.NSE() {
		return count, ErrRoom
	}
	if out.compressed() {
		if err := fill(ctx, out.Indptr[rowAfter(lastKey, fields):], I(count)); err != nil {
			return 0, err
		}
	}
	return count, padFrom(ctx, out, count)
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
	if row.table == nil && col.table == nil {
		splitKeys(starts, columns, keys, row.shift, next, at)
	} else {
		for i, key := range keys {
			columns[i] = I(col.of(key))
			if r := row.of(key) + 1 - next; r < len(starts) {
				starts[r] = I(at + i + 1)
			}
		}
	}
	// An empty row has no key, so the start of the row after it is still 0. It must equal the start before it, which is
	// the greatest so far, since starts ascend.
	keylist.RunningMax(starts)
}

// splitKeys is the loop of writeRows for keys that are row<<shift | column. It is a function of its own so that its
// variables stay in registers.
//
//go:noinline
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
