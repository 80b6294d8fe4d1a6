package cache

import (
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"gophax/internal/scratch"
)

func TestKeysWithOneHashAreToldApart(t *testing.T) {
	one, other := Key{Parts: [][]byte{{1}}}, Key{Parts: [][]byte{{2}}}
	first, _ := Recent.Obtain(one, func(*scratch.Arena) (any, error) { return 1, nil })
	defer first.Release()
	mu.Lock()
	delete(items, first.hash)
	first.hash = other.hash()
	items[first.hash] = first
	mu.Unlock()
	second, _ := Recent.Obtain(other, func(*scratch.Arena) (any, error) { return 2, nil })
	defer second.Release()
	if second.Value != 2 || first.key.Parts[0][0] != 1 {
		t.Errorf("got the value %v, and the item in use has the key %v", second.Value, first.key)
	}
}

func TestOnlyAnIdleItemWithTheSameTagIsRenewed(t *testing.T) {
	long := make([]byte, 2*chunk+1)
	renew := func(tag string, value byte) (it *Item, reused any) {
		long[len(long)-1] = value
		it, _ = Latest.Renew(Key{Tag: tag, Parts: [][]byte{long}}, func(_ *scratch.Arena, old any) (any, error) {
			reused = old
			return value, nil
		})
		if it.Value != value {
			t.Fatalf("got the value %v, want %v", it.Value, value)
		}
		return it, reused
	}
	inUse, _ := renew("a", 1)
	defer inUse.Release()
	for i, c := range []struct {
		tag    string
		value  byte
		reused any
	}{{"a", 2, nil}, {"a", 3, byte(2)}, {"a", 3, nil}, {"a", 2, byte(3)}, {"b", 4, nil}} {
		it, reused := renew(c.tag, c.value)
		if it.Release(); reused != c.reused {
			t.Errorf("call %d was given %v, want %v", i, reused, c.reused)
		}
	}
}

func TestACacheGrowsOnlyAfterItHasEvictedTooSoon(t *testing.T) {
	c := &Cache{maxItems: 8, heldBack: 6, maxBytes: 1 << 30, idle: time.Minute}
	misses := func(lo, hi byte) (count int) {
		for i := lo; i < hi; i++ {
			it, _ := c.Obtain(Key{Tag: c, Parts: [][]byte{{i}}}, func(*scratch.Arena) (any, error) {
				count++
				return nil, nil
			})
			it.Release()
		}
		return count
	}
	if misses(0, 100); c.order.Len() != 2 {
		t.Errorf("it holds %d items that were never used again, want 2", c.order.Len())
	}
	if first, second, third := misses(100, 106), misses(100, 106), misses(100, 106); first != 6 || second != 4 || third != 0 {
		t.Errorf("three rounds had %d, %d and %d misses, want 6, 4 and 0", first, second, third)
	}
}

func TestConcurrentCallersShareOneAnalysis(t *testing.T) {
	var attempts atomic.Int32
	var callers sync.WaitGroup
	for range 8 {
		callers.Go(func() {
			it, _ := Analyses.Obtain(Key{Tag: &attempts}, func(*scratch.Arena) (any, error) {
				if time.Sleep(10 * time.Millisecond); attempts.Add(1) == 1 {
					return nil, errors.New("the first attempt fails")
				}
				return 1, nil
			})
			it.Release()
		})
	}
	if callers.Wait(); attempts.Load() != 2 || len(creating) > 0 {
		t.Errorf("%d attempts and %d open claims, want 2 and 0", attempts.Load(), len(creating))
	}
}
