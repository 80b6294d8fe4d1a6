package parallel

import (
	"sync/atomic"
	"time"

	"gophax/internal/machine"
)

// MaxThreads bounds SetThreads.
const MaxThreads = 4096

// spinTime is how long a thread polls before it sleeps: about what a wake-up costs.
const spinTime = 60 * time.Microsecond

var (
	limit   atomic.Int32 // 0 stands for the default
	callers atomic.Int32 // threads between Enter and Leave
	started atomic.Int32 // helper goroutines, whether working or awaiting a job
	working atomic.Int32 // those that are working

	// Helpers poll latestJob for a while after they finish a job, so that the next loop of the same
	// kernel does not pay to wake them.
	latestJob atomic.Pointer[job]

	defaultThreads = machine.Cores()
)

// Threads returns the number of threads that all calls share.
func Threads() int {
	if n := limit.Load(); n > 0 {
		return int(n)
	}
	return defaultThreads
}

// SetThreads sets the number of threads, from 1 to MaxThreads. Zero restores the default.
func SetThreads(n int) { limit.Store(int32(n)) }

// Enter counts the calling thread as busy until Leave, so that concurrent calls start fewer
// helpers. At least one thread is always counted as busy.
func Enter() { callers.Add(1) }

// Leave undoes Enter.
func Leave() { callers.Add(-1) }

// helperLimit returns how many helpers may run beside the callers.
func helperLimit() int32 { return int32(Threads()) - max(callers.Load(), 1) }

// startHelpers starts as many helpers as j can use in addition to the idle ones, up to the limit.
func startHelpers(j *job) {
	startedAny := false
	for n := started.Load(); n < helperLimit() && int64(n-working.Load()) < j.unclaimed()-1; n = started.Load() {
		if started.CompareAndSwap(n, n+1) {
			go helper(j)
			startedAny = true
		}
	}
	if startedAny {
		// Go keeps the newest goroutine in this thread's runnext slot, from which other threads
		// steal only after a sleep. An empty goroutine takes that slot, and so moves the helper to
		// the queue that they steal from at once.
		go func() {}()
	}
}

func helper(j *job) {
	for j != nil {
		working.Add(1)
		j.help()
		working.Add(-1)
		j = awaitJob()
	}
}

// awaitJob returns the next job that has chunks left. If none comes soon it returns nil, and the
// helper no longer counts as started.
func awaitJob() *job {
	for begun := time.Now(); started.Load() <= helperLimit() && time.Since(begun) < spinTime; {
		if j := unfinishedJob(); j != nil {
			return j
		}
	}
	started.Add(-1)
	// A job that began just now may have counted on this helper.
	if j := unfinishedJob(); j != nil {
		startHelpers(j)
	}
	return nil
}

func unfinishedJob() *job {
	if j := latestJob.Load(); j != nil && j.unclaimed() > 0 {
		return j
	}
	return nil
}
