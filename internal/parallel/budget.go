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
	callers atomic.Int32 // between Enter and Leave
	hired   atomic.Int32 // helpers, working or lingering
	working atomic.Int32 // helpers in a job

	// offers reaches the helpers that linger after a job, so that the phases of
	// one kernel do not each pay for a wake-up.
	offers atomic.Pointer[job]

	defaultThreads = machine.Cores()
)

// Threads returns the size of the budget.
func Threads() int {
	if n := limit.Load(); n > 0 {
		return int(n)
	}
	return defaultThreads
}

// SetThreads sets the size of the budget, from 1 to MaxThreads, or 0 for the default.
func SetThreads(n int) { limit.Store(int32(n)) }

// Enter counts the calling thread against the budget until Leave, so that
// concurrent calls hire fewer helpers. One caller is always assumed.
func Enter() { callers.Add(1) }

// Leave undoes Enter.
func Leave() { callers.Add(-1) }

// vacancies is how many helpers the budget has room for beside the callers.
func vacancies() int32 { return int32(Threads()) - max(callers.Load(), 1) }

// hire starts the helpers that j can use beyond those that linger, if there is room.
func hire(j *job) {
	started := false
	for n := hired.Load(); n < vacancies() && int64(n-working.Load()) < j.unclaimed()-1; n = hired.Load() {
		if hired.CompareAndSwap(n, n+1) {
			go helper(j)
			started = true
		}
	}
	if started {
		// The newest goroutine waits in a slot that other threads steal from only
		// after a sleep. This one takes that slot, and frees the helper.
		go func() {}()
	}
}

func helper(j *job) {
	for j != nil {
		working.Add(1)
		j.help()
		working.Add(-1)
		j = linger()
	}
}

// linger returns the next job with chunks left. If none comes soon, the helper
// resigns and it returns nil.
func linger() *job {
	for begun := time.Now(); hired.Load() <= vacancies() && time.Since(begun) < spinTime; {
		if j := openOffer(); j != nil {
			return j
		}
	}
	hired.Add(-1)
	// A job offered just now has counted on this helper.
	if j := openOffer(); j != nil {
		hire(j)
	}
	return nil
}

func openOffer() *job {
	if j := offers.Load(); j != nil && j.unclaimed() > 0 {
		return j
	}
	return nil
}
