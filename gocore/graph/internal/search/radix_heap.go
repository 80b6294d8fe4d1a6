package search

import (
	"math"
	"math/bits"

	"gophax/gocore/graph/internal/storage"
	"gophax/internal/scratch"
	"gophax/internal/vec"
)

const (
	digits    = 256 // how many values a digit has; a key's digits are its bytes
	buckets   = 8 * digits
	blockSize = storage.BatchSize
)

// The state of a node in a search is a set of these bits.
const (
	pending = 1 << iota // its distance has fallen since its last scan
	scanned
)

// A radixHeap hands out nodes in order of priority, to within Δ-stepping's width. A node is pushed
// again each time its priority falls. No priority may be below the last one popped, except after rewind.
//
// It follows Ahuja, Mehlhorn, Orlin and Tarjan (1990). A key is the bits of priority + offset. That
// addition rounds the priorities to multiples of the width, and no priority is too large for a key. A
// bucket of Δ-stepping is one key, but a bucket here may hold many. A node's bucket is given by the
// position and the value of the highest digit in which its key differs from the last key popped.
type radixHeap struct {
	mem      *scratch.Arena
	priority []float64 // by node
	state    []uint8

	offset float64 // a power of 2 whose last place is about the width, or 0 if the order is exact
	last   uint64  // the key of the last pop

	entries    int // currently in the heap
	Insertions int // so far, counting each move between buckets; it measures the heap's work

	occupied [buckets / 64]uint64 // a bit for each bucket
	summary  uint32               // a bit for each word of occupied

	// A bucket is a chain of blocks in the pool, and only its newest block can be partly full. A block is
	// identified by the position at which its entries end. The position 0 stands for no block.
	end   [buckets]int
	pool  []int32
	older []int // for each block, the end of the next one in its chain
	free  int   // the chain of unused blocks

	moving []int32 // a buffer for rebuild
}

// setWidth prepares an empty heap. A width of 0 makes the order exact.
func (h *radixHeap) setWidth(width float64) {
	h.offset, h.last = 0, 0
	if width > 0 {
		// The cap keeps the sum with any finite distance finite.
		h.offset = math.Ldexp(1, min(math.Ilogb(width)+52, 960))
	}
}

func (h *radixHeap) key(priority float64) uint64 { return math.Float64bits(priority + h.offset) }

// push marks the nodes pending, and inserts each at its current priority.
func (h *radixHeap) push(nodes []int32) {
	h.entries, h.Insertions = h.entries+len(nodes), h.Insertions+len(nodes)
	for {
		done, full := h.pushUntilFull(nodes)
		if done == len(nodes) {
			return
		}
		h.addBlock(full, nodes[done])
		nodes = nodes[done+1:]
	}
}

// pushUntilFull pushes nodes until it meets one whose bucket needs a new block. It makes no calls, so
// its loop keeps everything in registers.
func (h *radixHeap) pushUntilFull(nodes []int32) (done int, full uint) {
	priority, state, pool, offset, last := storage.Uncheck(h.priority), storage.Uncheck(h.state), storage.Uncheck(h.pool), h.offset, h.last
	for i, node := range nodes {
		*state.At(int(node)) |= pending
		key := math.Float64bits(*priority.At(int(node)) + offset)
		shift := uint(bits.Len64(key^last|1)-1) & 56
		bucket := shift*(digits/8) + uint(uint8(key>>shift))
		end := h.end[bucket]
		if end&(blockSize-1) == 0 {
			return i, bucket
		}
		*pool.At(end), h.end[bucket] = node, end+1
	}
	return len(nodes), 0
}

// addBlock starts a new block of the bucket with the node.
func (h *radixHeap) addBlock(bucket uint, node int32) {
	if h.free == 0 {
		h.pool = scratch.Grow(h.mem, h.pool, 64*blockSize)[:len(h.pool)+blockSize]
		h.older = append(scratch.Grow(h.mem, h.older, 64), 0)
		h.free = len(h.pool)
	}
	block := blockOf(h.free)
	h.free, h.older[block] = h.older[block], h.end[bucket]
	h.pool[block*blockSize], h.end[bucket] = node, block*blockSize+1
	h.occupied[bucket/64] |= 1 << (bucket % 64)
	h.summary |= 1 << (bucket / 64 % 32)
}

func blockOf(end int) int { return int(uint(end-1) / blockSize) }

// block returns the nodes of the block with the given end, and the next end.
func (h *radixHeap) block(end int) (nodes []int32, older int) {
	block := blockOf(end)
	return h.pool[block*blockSize : end], h.older[block]
}

// release frees the block with the given end. Its nodes stay valid until the next push.
func (h *radixHeap) release(end int) {
	h.entries -= end - blockOf(end)*blockSize
	h.older[blockOf(end)], h.free = h.free, end
}

// nearest returns the first bucket that has entries. The heap must not be empty.
func (h *radixHeap) nearest() uint {
	word := uint(bits.TrailingZeros32(h.summary)) % 32
	return word*64 + uint(bits.TrailingZeros64(h.occupied[word]))%64
}

// detach empties a bucket, and returns its chain.
func (h *radixHeap) detach(bucket uint) (chain int) {
	word := bucket / 64
	h.occupied[word] &^= 1 << (bucket % 64)
	h.summary &^= uint32(vec.OneIf(h.occupied[word] == 0)) << (word % 32)
	chain, h.end[bucket] = h.end[bucket], 0
	return chain
}

// noKey is greater than every key.
const noKey = math.MaxUint64

// peek returns the least key, or noKey if the heap is empty.
func (h *radixHeap) peek() uint64 {
	for h.summary != 0 {
		bucket := h.nearest()
		if bucket < digits {
			return h.last&^(digits-1) | uint64(bucket)
		}
		h.redistribute(h.detach(bucket))
	}
	return noKey
}

// pop removes up to blockSize entries of the key that peek has just found, which becomes h.last.
// They stay valid until the next push, and may include nodes that are no longer pending.
func (h *radixHeap) pop(key uint64) []int32 {
	bucket := uint(key % digits)
	end := h.end[bucket]
	nodes, older := h.block(end)
	h.release(end)
	if h.last, h.end[bucket] = key, older; older == 0 {
		h.detach(bucket)
	}
	return nodes
}

// holds reports whether any entries remain with the key that peek last returned.
func (h *radixHeap) holds(key uint64) bool { return h.end[key%digits] != 0 }

// rewind allows nodes of the given priority to be pushed, even if that is below the last pop.
func (h *radixHeap) rewind(priority float64) {
	switch key := h.key(priority); {
	case key >= h.last:
	case key^h.last < digits:
		h.last = key
	default:
		h.rebuild(func() { h.last = key })
	}
}

// rebuild takes every pending node out, calls change, and puts the nodes back.
func (h *radixHeap) rebuild(change func()) {
	h.moving = h.moving[:0]
	h.drain(func(nodes []int32) {
		h.moving = append(scratch.Grow(h.mem, h.moving, len(nodes)), nodes...)
	})
	change()
	h.push(h.moving)
}

// redistribute moves the pending nodes of the nearest chain to the buckets of lower digits.
func (h *radixHeap) redistribute(chain int) {
	least := uint64(noKey)
	for end := chain; end != 0; {
		var nodes []int32
		nodes, end = h.block(end)
		for _, node := range nodes {
			// The mask is all ones, and so gives noKey, for a node that is not pending.
			least = min(least, h.key(h.priority[node])|(uint64(h.state[node]&pending)-1))
		}
	}
	if least < noKey {
		h.last = least
	}
	h.consume(chain, h.push)
}

// consume frees a chain, and passes its pending nodes to visit, which may push.
func (h *radixHeap) consume(chain int, visit func([]int32)) {
	for chain != 0 {
		nodes, older := h.block(chain)
		n := 0
		for _, node := range nodes {
			nodes[n] = node
			n += int(h.state[node] & pending)
		}
		visit(nodes[:n])
		h.release(chain)
		chain = older
	}
}

// drain empties the heap, and passes its pending nodes to visit in no particular order.
func (h *radixHeap) drain(visit func([]int32)) {
	for h.summary != 0 {
		h.consume(h.detach(h.nearest()), visit)
	}
}
