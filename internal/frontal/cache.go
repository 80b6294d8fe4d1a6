package frontal

import (
	"bytes"
	"container/list"
	"context"
	"hash/maphash"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"gophax/internal/scratch"
)

// A cache holds what is costly to make, under the whole of what it was made from. So it can change
// how long a call takes, and never its result. Past its bounds, only the newest item stays.
type cache struct {
	most  int     // items
	bytes float64 // and no more than an eighth of the memory
	// An item goes once it has been idle for this long, plus this many times what it took to make.
	idle     time.Duration
	patience int

	used  float64
	order list.List // the least recently used first
}

var (
	analyses = cache{most: 128, bytes: 1 << 30, idle: time.Minute, patience: 100}
	lasting  = cache{most: 1 << 14, bytes: 2 << 30, idle: time.Minute, patience: 100}
	recent   = cache{most: 32, bytes: 128 << 20, idle: time.Second, patience: 10}
)

// What all caches share. An item is found whichever holds it.
var kept = struct {
	sync.Mutex
	items    map[uint64]*item
	sweeping bool
}{items: map[uint64]*item{}}

var (
	seed   = maphash.MakeSeed()
	lastID atomic.Uint64
)

type key struct {
	tag   [5]uint64
	parts [][]byte
}

func (k key) hash() uint64 {
	sum := maphash.Comparable(seed, k.tag)
	for _, part := range k.parts {
		sum = sum*0x9e3779b97f4a7c15 + maphash.Bytes(seed, part)
	}
	return sum
}

func (k key) equal(other key) bool {
	same := k.tag == other.tag && len(k.parts) == len(other.parts)
	for i := 0; same && i < len(k.parts); i++ {
		same = bytes.Equal(k.parts[i], other.parts[i])
	}
	return same
}

type item struct {
	value any
	mem   scratch.Arena
	users atomic.Int32 // a cache is one

	key   key
	hash  uint64
	bytes float64
	cost  time.Duration

	cache    *cache
	element  *list.Element
	lastUsed time.Time
}

// release ends a use of an item, which may be nil.
func (it *item) release() {
	if it != nil && it.users.Add(-1) == 0 {
		it.mem.Reset()
	}
}

func (c *cache) budget() float64 { return min(c.bytes, memoryLimit()/8) }

// obtain finds an item or makes it. The caller must release it. A nil cache only makes it.
func (c *cache) obtain(k key, create func(*scratch.Arena) (any, error)) (_ *item, err error) {
	var hash uint64
	if c != nil {
		hash = k.hash()
		found := c.find(hash)
		if found != nil && found.key.equal(k) {
			return found, nil
		}
		found.release()
	}
	it, begun := &item{hash: hash, key: key{tag: k.tag}}, time.Now()
	it.users.Store(1)
	defer it.release()
	if it.value, err = create(&it.mem); err != nil {
		return nil, err
	}
	if c != nil {
		for _, part := range k.parts {
			it.key.parts = append(it.key.parts, append(scratch.Make[byte](&it.mem, len(part))[:0], part...))
		}
		it.bytes, it.cost = float64(it.mem.Bytes()), time.Since(begun)
		c.insert(it)
	}
	it.users.Add(1)
	return it, nil
}

// reserve evicts items before a large one is made, so that both are never in memory at once.
func (c *cache) reserve(size float64) {
	if c != nil {
		kept.Lock()
		defer kept.Unlock()
		c.makeRoom(size)
	}
}

// find returns the item that has a hash, or nil.
func (c *cache) find(hash uint64) *item {
	kept.Lock()
	defer kept.Unlock()
	it := kept.items[hash]
	if it == nil {
		return nil
	}
	it.users.Add(1)
	if it.cache.idle > c.idle {
		c = it.cache
	}
	it.detach()
	c.attach(it)
	return it
}

func (c *cache) insert(it *item) {
	kept.Lock()
	defer kept.Unlock()
	if other := kept.items[it.hash]; other != nil {
		other.evict()
	}
	it.users.Add(1)
	c.attach(it)
	if kept.items[it.hash] = it; !kept.sweeping {
		kept.sweeping = true
		time.AfterFunc(time.Second, sweep)
	}
}

func (c *cache) makeRoom(size float64) {
	for c.order.Len() > 0 && (c.order.Len() >= c.most || c.used+size > c.budget()) {
		c.order.Front().Value.(*item).evict()
	}
}

func (c *cache) attach(it *item) {
	c.makeRoom(it.bytes)
	it.cache, it.element, it.lastUsed, c.used = c, c.order.PushBack(it), time.Now(), c.used+it.bytes
}

func (it *item) detach() {
	it.cache.order.Remove(it.element)
	it.cache.used -= it.bytes
}

func (it *item) evict() {
	it.detach()
	delete(kept.items, it.hash)
	it.release()
}

// sweep evicts the items that have been idle for too long.
func sweep() {
	kept.Lock()
	defer kept.Unlock()
	for _, it := range kept.items {
		if it.users.Load() > 1 {
			it.lastUsed = time.Now()
		} else if time.Since(it.lastUsed) > it.cache.idle+time.Duration(it.cache.patience)*it.cost {
			it.evict()
		}
	}
	if kept.sweeping = len(kept.items) > 0; kept.sweeping {
		time.AfterFunc(time.Second, sweep)
	}
}

// A Key stands for a pattern: the memory from which its entries follow, and a name for how they do.
type Key struct {
	Name  string
	Parts [][]byte
}

// With calls use with the analysis of a pattern. Only if there is none from an earlier call does it
// ask for the entries, which must be in range or padding, and made in the given arena.
func With(ctx context.Context, form Form, k Key, entries func(*scratch.Arena) ([]Entry, error), use func(*Analysis) error) error {
	// No factors have the tag 0.
	tag := [5]uint64{0, uint64(form.N), uint64(form.Kind), uint64(form.numberBytes()), math.Float64bits(form.Asymmetry)}
	whole := key{tag, append([][]byte{[]byte(k.Name)}, k.Parts...)}
	it, err := analyses.obtain(whole, func(mem *scratch.Arena) (any, error) {
		list, err := entries(mem)
		if err != nil {
			return nil, err
		}
		a, err := analyse(ctx, mem, form, list)
		if err == nil {
			a.id = lastID.Add(1)
		}
		return a, err
	})
	if err != nil {
		return err
	}
	defer it.release()
	return use(it.value.(*Analysis))
}
