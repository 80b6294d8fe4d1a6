// Package cache keeps the analyses and factors of recent sparse matrices.
//
// A key holds everything that its value was made from, and is compared in full. So the cache can change
// how long a call takes, but never its result.
package cache

import (
	"container/list"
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
	// If waits is set and two callers want the same missing item, the second waits while the first creates it.
	waits bool
	// Filling a cache with items that are never used again costs more, in page faults, than making them. So a cache
	// may start with a limit of only maxItems − heldBack items. It sets heldBack to 0, for good, when it is asked for
	// an item that it has lately evicted (after Megiddo and Modha, 2003).
	heldBack  int
	ghosts    [32]uint64 // a ring of the hashes of the items that were evicted last
	evictions int        // how many there have been

	used  float64   // bytes
	order list.List // the least recently used first
}

// The caches share one index, so a lookup through any of them finds an item that another holds.
var (
	Analyses = &Cache{maxItems: 128, maxBytes: 1 << 30, idle: time.Minute, patience: 100, waits: true}
	// Lasting has the factors that a user has asked to keep.
	Lasting = &Cache{maxItems: 1 << 14, maxBytes: 2 << 30, idle: time.Minute, patience: 100}
	// Recent has the factors that a derivative may need soon.
	Recent = &Cache{maxItems: 32, heldBack: 30, maxBytes: 128 << 20, idle: time.Second, patience: 10}
	// Latest has the most recent factors of a call that no derivative will follow. The next ones reuse their memory.
	Latest = &Cache{maxItems: 1, maxBytes: 128 << 20, idle: time.Second, patience: 10}
)

var (
	mu       sync.Mutex // guards these and every Cache
	items    = map[uint64]*Item{}
	creating = map[uint64]chan struct{}{} // by hash; see [claim]
	sweeping bool
)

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
func (c *Cache) Obtain(k Key, create func(*scratch.Arena) (any, error)) (*Item, error) {
	return c.obtain(k, false, func(mem *scratch.Arena, _ any) (any, error) { return create(mem) })
}

// Renew is like [Cache.Obtain], for values whose size follows from the tag. If the new item would evict one
// with the same tag, the callback gets the evicted item's arena and value to overwrite, which saves faulting in
// fresh memory. Otherwise its argument old is nil.
func (c *Cache) Renew(k Key, create func(mem *scratch.Arena, old any) (any, error)) (*Item, error) {
	return c.obtain(k, true, create)
}

func (c *Cache) obtain(k Key, renew bool, create func(*scratch.Arena, any) (any, error)) (it *Item, err error) {
	var hash uint64
	if c != nil {
		// A loop asks for one item again and again. Comparing its key is quicker than hashing, and a
		// different key usually differs early.
		if newest, ok := c.newestHash(k.Tag); ok {
			if found := c.lookUp(newest, k); found != nil {
				return found, nil
			}
		}
		hash = k.hash()
		found := c.lookUp(hash, k)
		if found == nil && c.waits {
			defer claim(hash)()
			found = c.lookUp(hash, k)
		}
		if found != nil {
			return found, nil
		}
		if renew {
			it = c.reclaim(k.Tag)
		}
	}
	if it == nil {
		it = new(Item)
		it.users.Store(1)
	}
	// This call's own reference frees the item if create fails. On success, the caller gets another below.
	defer it.Release()
	begun := time.Now()
	if it.Value, err = create(&it.mem, it.Value); err != nil {
		return nil, err
	}
	if c != nil {
		it.key.set(&it.mem, k)
		it.hash, it.bytes, it.cost = hash, float64(it.mem.Bytes()), time.Since(begun)
		c.insert(it)
	}
	it.users.Add(1)
	return it, nil
}

// newestHash returns the hash of the most recently used item, if that has this tag.
func (c *Cache) newestHash(tag any) (hash uint64, ok bool) {
	mu.Lock()
	defer mu.Unlock()
	if c.order.Len() == 0 {
		return 0, false
	}
	it := c.order.Back().Value.(*Item)
	return it.hash, it.key.Tag == tag
}

// lookUp returns the item that has a key, or nil.
func (c *Cache) lookUp(hash uint64, k Key) *Item {
	found := c.find(hash)
	if found != nil && found.key.equal(k) {
		return found
	}
	found.Release()
	return nil
}

// claim waits until every earlier claim of a hash has ended, and returns the function that ends this one.
func claim(hash uint64) (end func()) {
	ended := make(chan struct{})
	mu.Lock()
	earlier := creating[hash]
	creating[hash] = ended
	mu.Unlock()
	if earlier != nil {
		<-earlier
	}
	return func() {
		mu.Lock()
		defer mu.Unlock()
		if close(ended); creating[hash] == ended {
			delete(creating, hash)
		}
	}
}

// reclaim removes and returns the oldest item, if it has this tag, is not in use, and leaves no room for another
// like it. The caller takes over the cache's reference to the item, and must release it.
func (c *Cache) reclaim(tag any) *Item {
	mu.Lock()
	defer mu.Unlock()
	if c.order.Len() == 0 {
		return nil
	}
	it := c.order.Front().Value.(*Item)
	if it.key.Tag != tag || it.users.Load() > 1 || c.hasRoom(it.bytes) {
		return nil
	}
	c.remember(it)
	it.remove()
	return it
}

// Holds reports whether count items of some size fit in the cache together, once it holds back no places.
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

// budget returns the most bytes that c may hold. No cache takes more than an eighth of the process's memory
// limit.
func (c *Cache) budget() float64 { return min(c.maxBytes, frontal.MemoryLimit()/8) }

// find returns the item with this hash, for the caller to release, or nil. The item moves to c, unless the
// cache that holds it has a longer idle time. A miss on one of c's ghosts opens the places that c has held back.
func (c *Cache) find(hash uint64) *Item {
	mu.Lock()
	defer mu.Unlock()
	it := items[hash]
	if it == nil {
		if c.heldBack > 0 && slices.Contains(c.ghosts[:], hash) {
			c.heldBack = 0
		}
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

func (c *Cache) hasRoom(size float64) bool {
	return c.order.Len() < c.maxItems-c.heldBack && c.used+size <= c.budget()
}

func (c *Cache) makeRoom(size float64) {
	for c.order.Len() > 0 && !c.hasRoom(size) {
		oldest := c.order.Front().Value.(*Item)
		c.remember(oldest)
		oldest.evict()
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

// remember adds to the ghosts an item that is about to be evicted for lack of room.
func (c *Cache) remember(it *Item) {
	c.ghosts[c.evictions%len(c.ghosts)], c.evictions = it.hash, c.evictions+1
}

// remove takes an item out of its cache and the index. It does not release the item.
func (it *Item) remove() {
	it.detach()
	delete(items, it.hash)
}

func (it *Item) evict() {
	it.remove()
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
