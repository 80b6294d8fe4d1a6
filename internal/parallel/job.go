package parallel

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"gophax/internal/scratch"
)

// A job is one loop, whose chunks the workers claim in order.
type job struct {
	ctx              context.Context
	n, grain, chunks int
	start            func(*scratch.Arena) Body

	next    atomic.Int64 // the first chunk that nobody has claimed
	helping sync.RWMutex // each helper holds it for reading while it works
	helpers atomic.Int32 // how many helpers hold that lock

	mu       sync.Mutex
	err      error
	errChunk int
}

func (j *job) unclaimed() int64 { return int64(j.chunks) - j.next.Load() }

// share runs the job on the caller and on as many helpers as are free. It checks for free threads
// before each chunk, because other calls come and go.
func (j *job) share() {
	latestJob.Store(j)
	j.work(func() bool {
		startHelpers(j)
		return true
	})
	latestJob.CompareAndSwap(j, nil)
	// Wait for the helpers. Spin first, since sleeping and waking take longer than most last chunks do.
	for begun := time.Now(); j.helpers.Load() > 0 && time.Since(begun) < spinTime; {
	}
	j.helping.Lock()
	defer j.helping.Unlock()
}

// help works on the job for as long as the limit on threads allows. The caller does not wait for a
// helper that arrives too late to claim a chunk.
func (j *job) help() {
	j.helping.RLock()
	defer j.helping.RUnlock()
	j.helpers.Add(1)
	defer j.helpers.Add(-1)
	j.work(func() bool { return started.Load() <= helperLimit() })
}

// work runs chunks until none is left, or until mayContinue, which it calls before each, returns
// false.
func (j *job) work(mayContinue func() bool) {
	var (
		mem   scratch.Arena
		body  Body
		chunk int
	)
	defer func() {
		if p := recover(); p != nil {
			j.fail(chunk, PanicError(p))
		}
		mem.Reset()
	}()
	for mayContinue() {
		if chunk = int(j.next.Add(1)) - 1; chunk >= j.chunks {
			return
		}
		err := j.ctx.Err()
		if err == nil {
			if body == nil {
				body = j.start(&mem)
			}
			lo := chunk * j.grain
			err = body(lo, lo+min(j.grain, j.n-lo))
		}
		if err != nil {
			j.fail(chunk, err)
		}
	}
}

// fail ends the job. Every earlier chunk has been claimed and will finish, so
// the error that is kept does not depend on timing.
func (j *job) fail(chunk int, err error) {
	j.next.Store(int64(j.chunks))
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.err == nil || chunk < j.errChunk {
		j.err, j.errChunk = err, chunk
	}
}
