package parallel

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"gophax/internal/alloctest"
	"gophax/internal/scratch"
)

// useThreads sets the budget, once the helpers of earlier tests have left.
func useThreads(t *testing.T, n int) {
	for started.Load() > 0 {
		time.Sleep(time.Millisecond)
	}
	SetThreads(n)
	t.Cleanup(func() { SetThreads(0) })
}

func TestChunksDoNotDependOnThreads(t *testing.T) {
	for _, threads := range []int{1, 2, 5} {
		useThreads(t, threads)
		for _, n := range []int{0, 1, 7, 8, 1000} {
			seen := make([]int, n)
			err := For(t.Context(), n, 7, func(lo, hi int) error {
				if lo%7 != 0 || hi != min(lo+7, n) {
					return fmt.Errorf("chunk [%d, %d)", lo, hi)
				}
				for i := lo; i < hi; i++ {
					seen[i]++
				}
				return nil
			})
			for i, times := range seen {
				if err != nil || times != 1 {
					t.Fatalf("%d threads, n = %d: iteration %d ran %d times; error %v", threads, n, i, times, err)
				}
			}
		}
	}
}

func TestEarliestErrorWins(t *testing.T) {
	useThreads(t, 5)
	err := For(t.Context(), 100, 1, func(lo, _ int) error {
		if lo == 3 {
			time.Sleep(5 * time.Millisecond)
		}
		if lo >= 3 {
			return fmt.Errorf("chunk %d", lo)
		}
		return nil
	})
	if err == nil || err.Error() != "chunk 3" {
		t.Errorf("got %v", err)
	}
}

func TestPanicsInWorkersBecomeErrors(t *testing.T) {
	useThreads(t, 4)
	var all sync.WaitGroup
	all.Add(4)
	err := For(t.Context(), 4, 1, func(int, int) error {
		all.Done()
		all.Wait()
		panic("a bug")
	})
	if err == nil || !strings.Contains(err.Error(), "a bug") {
		t.Errorf("got %v", err)
	}
	err = ForWith(t.Context(), 4, 1, func(mem *scratch.Arena) Body {
		scratch.Make[byte](mem, 1<<60)
		return nil
	})
	if !errors.Is(err, scratch.ErrMemory) {
		t.Errorf("got %v", err)
	}
}

func TestCancellationStopsTheLoop(t *testing.T) {
	useThreads(t, 2)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var ran atomic.Int32
	err := For(ctx, 1000, 1, func(int, int) error {
		cancel()
		ran.Add(1)
		return nil
	})
	if !errors.Is(err, context.Canceled) || ran.Load() > 2 {
		t.Errorf("got %v after %d chunks", err, ran.Load())
	}
}

func TestOneChunkHiresNobody(t *testing.T) {
	useThreads(t, 4)
	err := For(t.Context(), 10, 10, func(int, int) error {
		if n := started.Load(); n != 0 {
			return fmt.Errorf("%d helpers", n)
		}
		return nil
	})
	if err != nil {
		t.Error(err)
	}
}

func TestConcurrentAndNestedLoopsShareTheBudget(t *testing.T) {
	const threads, calls = 5, 3
	useThreads(t, threads)
	var running, excess atomic.Int32
	inner := func(int, int) error {
		if running.Add(1) > threads {
			excess.Add(1)
		}
		time.Sleep(200 * time.Microsecond)
		running.Add(-1)
		return nil
	}
	for range calls {
		Enter()
		defer Leave()
	}
	var all sync.WaitGroup
	for range calls {
		all.Go(func() {
			if err := For(t.Context(), 6, 1, func(int, int) error { return For(t.Context(), 6, 1, inner) }); err != nil {
				t.Error(err)
			}
		})
	}
	all.Wait()
	if excess.Load() > 0 {
		t.Errorf("%d chunks ran beside %d others", excess.Load(), threads)
	}
}

// A helper that a call has started must leave when other calls arrive.
func TestHelpersMakeRoomForLaterCallers(t *testing.T) {
	useThreads(t, 2)
	Enter()
	defer Leave()
	var both sync.WaitGroup
	both.Add(2)
	defer Leave()
	err := For(t.Context(), 50, 1, func(lo, _ int) error {
		if lo == 0 {
			defer Enter()
		}
		if lo < 2 {
			both.Done()
			both.Wait()
		}
		time.Sleep(time.Millisecond)
		if n := working.Load(); lo == 49 && n != 0 {
			return fmt.Errorf("%d helpers still work beside two callers", n)
		}
		return nil
	})
	if err != nil {
		t.Error(err)
	}
}

func TestOneChunkAllocatesNothing(t *testing.T) {
	ctx, body := t.Context(), func(int, int) error { return nil }
	start := func(mem *scratch.Arena) Body {
		scratch.Zeros[float64](mem, 100)
		return body
	}
	n := alloctest.Least(func() {
		if err := errors.Join(For(ctx, 10, 10, body), ForWith(ctx, 10, 10, start)); err != nil {
			t.Fatal(err)
		}
	})
	if n != 0 {
		t.Errorf("%d allocations", n)
	}
}

func TestOneChunkFailsAsManyDo(t *testing.T) {
	if err := For(t.Context(), 1, 1, func(int, int) error { panic("a bug") }); err == nil || !strings.Contains(err.Error(), "a bug") {
		t.Errorf("got %v", err)
	}
	err := ForWith(t.Context(), 1, 1, func(mem *scratch.Arena) Body {
		scratch.Make[byte](mem, 1<<60)
		return nil
	})
	if !errors.Is(err, scratch.ErrMemory) {
		t.Errorf("got %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := For(ctx, 1, 1, nil); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
