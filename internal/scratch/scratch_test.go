package scratch

import (
	"errors"
	"math"
	"slices"
	"testing"
	"unsafe"
)

func TestAllocationsAreAlignedAndDisjoint(t *testing.T) {
	var mem Arena
	defer mem.Reset()
	var all [][]int32
	for i, n := range []int{0, 1, 15, 8000, 8193, 3, 1 << 20, 9000} {
		s := Make[int32](&mem, n)
		if len(s) != n || cap(s) != n || n > 0 && uintptr(unsafe.Pointer(&s[0]))%alignment != 0 {
			t.Fatalf("%d elements: got length %d and capacity %d at %p", n, len(s), cap(s), s)
		}
		for k := range s {
			s[k] = int32(i)
		}
		all = append(all, s)
	}
	for i, s := range all {
		if slices.ContainsFunc(s, func(x int32) bool { return x != int32(i) }) {
			t.Errorf("allocation %d was overwritten", i)
		}
	}
}

func TestZerosClearsReusedMemory(t *testing.T) {
	var mem Arena
	for _, n := range []int{100, 100, 1 << 18, 1 << 18} {
		s := Zeros[byte](&mem, n)
		if slices.Max(s) != 0 {
			t.Fatalf("%d bytes are not all zero", n)
		}
		for i := range s {
			s[i] = 1
		}
		mem.Reset()
	}
}

func TestGrowKeepsTheContents(t *testing.T) {
	var mem Arena
	defer mem.Reset()
	var s []int
	for i := range 20_000 {
		s = append(Grow(&mem, s, 1), i)
	}
	for i, x := range s {
		if x != i {
			t.Fatalf("element %d is %d", i, x)
		}
	}
}

func TestADeferredCallRunsOnce(t *testing.T) {
	var mem Arena
	calls := 0
	mem.Defer(func() { calls++ })
	mem.Reset()
	if mem.Reset(); calls != 1 {
		t.Errorf("it ran %d times", calls)
	}
}

func TestRefusalBecomesAnError(t *testing.T) {
	for _, n := range []int{-1, math.MaxInt, maxBytes} {
		err := func() (err error) {
			var mem Arena
			defer mem.Release(&err)
			Make[float64](&mem, n)
			return nil
		}()
		if !errors.Is(err, ErrMemory) {
			t.Errorf("%d elements: got %v", n, err)
		}
	}
}

func TestReleasePassesOtherPanicsOn(t *testing.T) {
	defer func() {
		if p := recover(); p != "bug" {
			t.Errorf("recovered %v", p)
		}
	}()
	var mem Arena
	var err error
	defer mem.Release(&err)
	panic("bug")
}

func TestCacheIsBoundedAndEmptiesWhenIdle(t *testing.T) {
	cached := func() int {
		cache.Lock()
		defer cache.Unlock()
		return cache.bytes
	}
	var mem Arena
	for range 5 {
		Make[byte](&mem, cacheBytes/4)
	}
	mem.Reset()
	if n := cached(); n == 0 || n > cacheBytes {
		t.Errorf("the cache holds %d bytes", n)
	}
	sweep()
	sweep()
	if n := cached(); n != 0 {
		t.Errorf("the idle cache holds %d bytes", n)
	}
}

func TestDiscardedMemoryIsNotCached(t *testing.T) {
	trim()
	var mem Arena
	Make[byte](&mem, hugePage)
	if mem.Discard(); mem.Bytes() != 0 || takeCached(hugePage) != nil {
		t.Error("the block has been kept")
	}
}

func TestALargeElementStaysOffTheHeap(t *testing.T) {
	var mem Arena
	use := func() {
		Make[[1 << 20]byte](&mem, 1)
		mem.Reset()
	}
	if n := testing.AllocsPerRun(100, use); n != 0 {
		t.Errorf("%v allocations on the heap", n)
	}
}
