// Package cache keeps the analyses and factors of recent sparse matrices.
//
// A key holds everything that its value was made from, and is compared in full. So the cache can change
// how long a call takes, but never its result.
package cache

import (
	"bytes"
	"container/list"
	"hash/maphash"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"gophax/internal/frontal"
	"gophax/internal/scratch"
)

// A Cache evicts its least recently used items to stay within bounds. The newest item stays whatever
// its size. A nil Cache keeps nothing.
type Cache struct {
	maxItems int
	maxBytes float64
	// An item is also evicted once it has been idle for idle + patience × the time that it took to make.
	idle, patience time.Duration

	used  float64
	order list.List // the least recently used first
}

// The caches share one index, so a lookup through any of them finds an item that another holds.
var (
	Analyses = &Cache{maxItems: 128, maxBytes: 1 << 30, idle: time.Minute, patience: 100}
	// Lasting has the factors that a user has asked to keep.
	Lasting = &Cache{maxItems: 1 << 14, maxBytes: 2 << 30, idle: time.Minute, patience: 100}
	// Recent has the factors that a derivative may need soon.
	Recent = &Cache{maxItems: 32, maxBytes: 128 << 20, idle: time.Second, patience: 10}
)

var (
	mu       sync.Mutex // guards these and every Cache
	items    = map[uint64]*Item{}
	sweeping bool
	seed     = maphash.MakeSeed()
)

// A Key identifies a value by the bytes of its inputs, and by a comparable tag that says what was computed.
type Key struct {
	Tag   any
	Parts [][]byte
}

func (k Key) hash() uint64 {
	sum := maphash.Comparable(seed, k.Tag)
	for _, part := range k.Parts {
		sum = sum*0x9e3779b97f4a7c15 + maphash.Bytes(seed, part)
	}
	return sum
}

// An Item is a value with the memory that it owns, which is freed when its last user releases it.
type Item struct {
	Value any
	mem   scratch.Arena
	users atomic.Int32 // a cache counts as one

	key   Key
	hash  uint64
	bytes float64
	cost  time.Duration

	cache    *Cache
	element  *list.Element
	lastUsed time.Time
}

// Release ends a use of an item, which may be nil.
func (it *Item) Release() {
	if it != nil && it.users.Add(-1) == 0 {
		it.mem.Reset()
	}
}

// Obtain finds the item for a key, or else creates it. The caller must release it.
func (c *Cache) Obtain(k Key, create func(*scratch.Arena) (any, error)) (_ *Item, err error) {
	var hash uint64
	if c != nil {
		hash = k.hash()
		found := c.find(hash)
		if found != nil && found.key.Tag == k.Tag && slices.EqualFunc(found.key.Parts, k.Parts, bytes.Equal) {
			return found, nil
		}
		found.Release()
	}
	it, begun := &Item{hash: hash, key: Key{Tag: k.Tag}}, time.Now()
	it.users.Store(1)
	defer it.Release()
	if it.Value, err = create(&it.mem); err != nil {
		return nil, err
	}
	if c != nil {
		for _, part := range k.Parts {
			it.key.Parts = append(it.key.Parts, append(scratch.Make[byte](&it.mem, len(part))[:0], part...))
		}
		it.bytes, it.cost = float64(it.mem.Bytes()), time.Since(begun)
		c.insert(it)
	}
	it.users.Add(1)
	return it, nil
}

// Holds reports whether count items of some size fit in the cache together.
func (c *Cache) Holds(count int, size float64) bool {
	return count <= c.maxItems && float64(count)*size <= c.budget()
}

// Reserve makes room for an item before it is created, so that the evicted items are freed first.
func (c *Cache) Reserve(size float64) {
	if c != nil {
		mu.Lock()
		defer mu.Unlock()
		c.makeRoom(size)
	}
}

func (c *Cache) budget() float64 { return min(c.maxBytes, frontal.MemoryLimit()/8) }

// find returns the item that has a hash, or nil. It moves the item to c, unless its own cache lasts longer.
func (c *Cache) find(hash uint64) *Item {
	mu.Lock()
	defer mu.Unlock()
	it := items[hash]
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

func (c *Cache) insert(it *Item) {
	mu.Lock()
	defer mu.Unlock()
	if other := items[it.hash]; other != nil {
		other.evict()
	}
	it.users.Add(1)
	c.attach(it)
	if items[it.hash] = it; !sweeping {
		sweeping = true
		time.AfterFunc(time.Second, sweep)
	}
}

func (c *Cache) makeRoom(size float64) {
	for c.order.Len() > 0 && (c.order.Len() >= c.maxItems || c.used+size > c.budget()) {
		c.order.Front().Value.(*Item).evict()
	}
}

func (c *Cache) attach(it *Item) {
	c.makeRoom(it.bytes)
	it.cache, it.element, it.lastUsed, c.used = c, c.order.PushBack(it), time.Now(), c.used+it.bytes
}

func (it *Item) detach() {
	it.cache.order.Remove(it.element)
	it.cache.used -= it.bytes
}

func (it *Item) evict() {
	it.detach()
	delete(items, it.hash)
	it.Release()
}

// sweep evicts the items that have been idle for too long.
func sweep() {
	mu.Lock()
	defer mu.Unlock()
	for _, it := range items {
		if it.users.Load() > 1 {
			it.lastUsed = time.Now()
		} else if time.Since(it.lastUsed) > it.cache.idle+it.cache.patience*it.cost {
			it.evict()
		}
	}
	if sweeping = len(items) > 0; sweeping {
		time.AfterFunc(time.Second, sweep)
	}
}
