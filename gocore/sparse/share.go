package sparse

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"gophax/gocore/sparse/internal/keylist"
	"gophax/internal/scratch"
)

// Share returns p for use in many calls, which may be concurrent. The pattern is then checked and
// sorted only once, and a call that needs few of its entries finds them by bisection. Sharing never
// changes a result.
//
// The indices must not change until release frees the cached work. No call may be running then.
func Share[I Index](p Pattern[I]) (shared Pattern[I], release func()) {
	m, unshared := &patternCache{orders: map[string]*cachedOrder{}}, p
	unshared.cache, p.cache = nil, m
	m.pattern, m.check = &unshared, sync.OnceValue(unshared.check)
	return p, func() {
		for _, s := range m.orders {
			s.mem.Reset()
		}
		m.orders = nil
	}
}

// A patternCache holds the result of checking a shared pattern, and each order in which it has been
// sorted.
type patternCache struct {
	pattern decoder // without the cache
	check   func() error
	mu      sync.Mutex
	orders  map[string]*cachedOrder // by their axes; nil after release
}

// A cachedOrder is the entries of a pattern, sorted by some axes.
type cachedOrder struct {
	keylist.Ordering
	codec *codec
	mem   scratch.Arena
	mu    sync.Mutex
	done  bool // false after a failure, since the next call may have the time or the memory to succeed
}

// shared returns the cache of a pattern that came from [Share] and has not been released, or else nil.
func (p *Pattern[I]) shared() *patternCache {
	if p.cache == nil || p.cache.orders == nil {
		return nil
	}
	return p.cache
}

func (m *patternCache) sortedBy(ctx context.Context, axes []int) (_ *cachedOrder, err error) {
	key := fmt.Sprint(axes)
	m.mu.Lock()
	s := m.orders[key]
	if s == nil {
		s = new(cachedOrder)
		m.orders[key] = s
	}
	m.mu.Unlock()
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.done {
		s.mem.Reset()
		s.codec, s.Ordering, err = sortByKey(ctx, &s.mem, keyAxes{m.pattern, axes})
		s.done = err == nil
	}
	return s, err
}

// semiJoin replaces *a by a copy without the entries that match no entry of other on the given axes, and
// keeps the order of the rest. It is an optimisation, and does nothing unless a is shared, has far more
// entries than other, and would keep at most an eighth of them.
func (a *Array[T, I]) semiJoin(ctx context.Context, mem *scratch.Arena, axes []int, other keyAxes) error {
	m := a.shared()
	if m == nil || a.NSE() < 8*other.pattern.NSE()+64 {
		return nil
	}
	s, err := m.sortedBy(ctx, axes)
	if err != nil {
		return err
	}
	wanted, err := s.codec.order(ctx, mem, other)
	if err != nil {
		return err
	}
	var entries []int
	for i := 0; i < len(wanted.Keys); i = wanted.GroupEnd(i) {
		lo, hi := s.Find(wanted.Keys[i])
		if len(entries)+hi-lo > a.NSE()/8 {
			return nil
		}
		for entries = scratch.Grow(mem, entries, hi-lo); lo < hi; lo++ {
			entries = append(entries, s.Entry(lo))
		}
	}
	slices.Sort(entries)
	few, rank, block := temporary[T, I](mem, a.Shape, len(entries), a.Block), len(a.Shape), a.Block
	for i, entry := range entries {
		if place := few.Indices[i*rank:][:rank]; a.compressed() {
			place[0], place[1] = I(a.rowOf(entry)), a.Indices[entry]
		} else {
			copy(place, a.Indices[entry*rank:])
		}
		copy(few.Data[i*block:][:block], a.Data[entry*block:])
	}
	*a = few
	return nil
}
