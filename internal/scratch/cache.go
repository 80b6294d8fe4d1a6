package scratch

import (
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
	"unsafe"

	"gophax/internal/machine"
)

// Faulting in fresh pages costs about 0.4 ns a byte, which is more than many kernels take. So freed
// blocks are cached for the next call, and unmapped when the cache has been idle for a while.
const (
	cacheBytes  = 256 << 20
	cacheBlocks = 256
	cacheIdle   = 500 * time.Millisecond
	hugePage    = 2 << 20
)

// A block is one mapping.
type block struct {
	data []byte
	next *block // in its arena
}

var cache struct {
	sync.Mutex
	blocks   []*block // oldest first
	bytes    int
	used     bool // since the last sweep
	sweeping bool // a sweep is scheduled
}

// Each slot keeps one small block permanently. Most small calls need no more than that, and taking
// it needs no lock, search or timer.
var smallSlots [1 << slotBits]struct {
	atomic.Pointer[block]
	_ [alignment - 8]byte
}

const slotBits = 5

// smallSlot chooses a slot by hashing the arena's address, which differs between threads but tends
// to repeat within one.
func (a *Arena) smallSlot() *atomic.Pointer[block] {
	const golden = 0x9e3779b97f4a7c15 // Fibonacci hashing
	return &smallSlots[uint64(uintptr(unsafe.Pointer(a)))*golden>>(64-slotBits)].Pointer
}

// getBlock returns a block of at least size bytes, or nil if the system refuses.
func getBlock(size int) (b *block, zeroed bool) {
	if b := takeCached(size); b != nil {
		return b, false
	}
	// Linux refuses a mapping that is larger than the machine, but not one that is larger than a
	// control group's limit. It kills the process instead, when the pages are written.
	if size > cacheBytes && float64(size) > machine.Memory() {
		return nil, false
	}
	unit := smallSize
	if size >= hugePage {
		unit = hugePage
	}
	size = (size + unit - 1) / unit * unit
	data, err := mapPages(size)
	if err != nil {
		trim()
		if data, err = mapPages(size); err != nil {
			return nil, false
		}
	}
	AdviseHuge(data)
	return &block{data: data}, true
}

func mapPages(size int) ([]byte, error) {
	return syscall.Mmap(-1, 0, size, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_PRIVATE|syscall.MAP_ANON)
}

// takeCached removes and returns the smallest cached block of size to 2·size bytes, or nil.
func takeCached(size int) *block {
	cache.Lock()
	defer cache.Unlock()
	best, bestSize := -1, 2*size+1
	for i, b := range slices.Backward(cache.blocks) {
		if n := len(b.data); n >= size && n < bestSize {
			best, bestSize = i, n
		}
	}
	if best < 0 {
		return nil
	}
	b := cache.blocks[best]
	cache.blocks = slices.Delete(cache.blocks, best, best+1)
	cache.bytes -= bestSize
	return b
}

func putBlock(b *block) {
	if len(b.data) > cacheBytes {
		b.unmap()
		return
	}
	cache.Lock()
	defer cache.Unlock()
	cache.blocks = append(cache.blocks, b)
	cache.bytes += len(b.data)
	for cache.bytes > cacheBytes || len(cache.blocks) > cacheBlocks {
		evictOldest()
	}
	cache.used = true
	if !cache.sweeping {
		cache.sweeping = true
		time.AfterFunc(cacheIdle, sweep)
	}
}

// sweep empties the cache if nothing has used it since the last sweep.
func sweep() {
	cache.Lock()
	busy := cache.used
	cache.used, cache.sweeping = false, busy
	cache.Unlock()
	if busy {
		time.AfterFunc(cacheIdle, sweep)
	} else {
		trim()
	}
}

func trim() {
	cache.Lock()
	defer cache.Unlock()
	for len(cache.blocks) > 0 {
		evictOldest()
	}
}

func evictOldest() {
	b := cache.blocks[0]
	cache.blocks = slices.Delete(cache.blocks, 0, 1)
	cache.bytes -= len(b.data)
	b.unmap()
}

func (b *block) unmap() {
	_ = syscall.Munmap(b.data) // fails only for a range that was never mapped
}
