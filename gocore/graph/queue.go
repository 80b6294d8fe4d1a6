package graph

import (
	"math"
	"math/bits"

	"gophax/internal/scratch"
)

// A label is the length of some path to a node.
type label struct {
	dist float64
	node int32
}

const (
	digitBits = 6
	digits    = 1 << digitBits
	levels    = (64 + digitBits - 1) / digitBits
	blockSize = 64
)

// A queue hands out labels in order of distance, to within a bucket's width.
// No label may be pushed that is nearer than the last one popped.
//
// It is a radix heap (Ahuja, Mehlhorn, Orlin and Tarjan, 1990) whose keys are the
// bits of dist + offset. The addition rounds distances to multiples of the width,
// and cannot overflow a key however far they spread. A label's level is the
// highest digit in which its key differs from the last key popped.
type queue struct {
	mem    *scratch.Arena
	offset float64
	last   uint64

	occupied [levels]uint64
	// A bucket is a chain of blocks of the pool, of which only the newest can be
	// part full. Block 0 stands for none.
	end   [levels * digits]int // just past the bucket's newest label
	pool  []label
	older []int // for each block, the end of the next one in its chain
	free  int   // the end of the first block in the chain of unused ones
}

// reset prepares an empty queue. A width of 0 makes the order exact.
func (q *queue) reset(width float64) {
	q.offset, q.last = 0, 0
	if width > 0 {
		// The cap keeps the sum with any finite distance finite.
		q.offset = math.Ldexp(1, min(math.Ilogb(width)+52, 960))
	}
	if q.pool == nil {
		q.pool = scratch.Make[label](q.mem, 64*blockSize)[:blockSize]
		q.older = scratch.Make[int](q.mem, 64)[:1]
	}
}

func (q *queue) key(dist float64) uint64 { return math.Float64bits(dist + q.offset) }

// levelOf is the digit that holds the highest bit of a number, by its length.
var levelOf = func() (level [65]uint8) {
	for length := 1; length <= 64; length++ {
		level[length] = uint8((length - 1) / digitBits)
	}
	return level
}()

func (q *queue) push(labels []label) {
	for _, l := range labels {
		key := q.key(l.dist)
		level := uint(levelOf[bits.Len64(key^q.last|1)])
		digit := uint(key>>(level*digitBits&63)) % digits
		bucket := level*digits + digit
		at := q.end[bucket]
		if at&(blockSize-1) == 0 {
			at = q.newBlock(at)
			q.occupied[level] |= 1 << digit
		}
		q.pool[at] = l
		q.end[bucket] = at + 1
	}
}

// newBlock returns the start of a block that is chained to the given end.
func (q *queue) newBlock(older int) int {
	if q.free == 0 {
		q.pool = scratch.Grow(q.mem, q.pool, blockSize)[:len(q.pool)+blockSize]
		q.older = append(scratch.Grow(q.mem, q.older, 1), 0)
		q.free = len(q.pool)
	}
	block := blockOf(q.free)
	q.free, q.older[block] = q.older[block], older
	return block * blockSize
}

func blockOf(end int) int { return int(uint(end-1) / blockSize) }

// block returns the labels of the block with the given end, and the next end.
func (q *queue) block(end int) (labels []label, older int) {
	block := blockOf(end)
	return q.pool[block*blockSize : end], q.older[block]
}

// release frees the block with the given end. Its labels last until the next push.
func (q *queue) release(end int) { q.older[blockOf(end)], q.free = q.free, end }

// pop removes up to blockSize labels of the least key, which becomes q.last.
// They last until the next push. It returns none if the queue is empty.
func (q *queue) pop() []label {
	if q.occupied[0] == 0 && !q.refill() {
		return nil
	}
	digit := bits.TrailingZeros64(q.occupied[0]) % digits
	q.last = q.last&^(digits-1) | uint64(digit)
	end := q.end[digit]
	labels, older := q.block(end)
	q.release(end)
	q.end[digit] = older
	q.occupied[0] &^= uint64(oneIf(older == 0)) << digit
	return labels
}

// refill spreads the nearest bucket over the lower levels, if there is one.
func (q *queue) refill() bool {
	level := 1
	for ; q.occupied[level] == 0; level++ {
		if level == levels-1 {
			return false
		}
	}
	chain := q.detach(level)
	q.last = math.MaxUint64
	for end := chain; end != 0; {
		var labels []label
		labels, end = q.block(end)
		for _, l := range labels {
			q.last = min(q.last, q.key(l.dist))
		}
	}
	q.consume(chain, q.push)
	return true
}

// detach empties the nearest bucket of a level, and returns the end of its chain.
func (q *queue) detach(level int) int {
	bucket := level*digits + bits.TrailingZeros64(q.occupied[level])
	q.occupied[level] &= q.occupied[level] - 1
	chain := q.end[bucket]
	q.end[bucket] = 0
	return chain
}

// consume shows each block of a chain to visit, which may push, and frees it.
func (q *queue) consume(chain int, visit func([]label)) {
	for chain != 0 {
		labels, older := q.block(chain)
		visit(labels)
		q.release(chain)
		chain = older
	}
}

// drain empties the queue into visit, in no order.
func (q *queue) drain(visit func([]label)) {
	for level := range levels {
		for q.occupied[level] != 0 {
			q.consume(q.detach(level), visit)
		}
	}
}
