// Package threefry makes random words from keys and counters, a block at a time.
package threefry

import "gophax/gocore/gamma/internal/block"

//go:generate go run gophax/internal/cmd/derive -scalar

// The constants of Threefry-4x32 and Threefry-4x64, from Salmon, Moraes, Dror and Shaw,
// "Parallel random numbers: as easy as 1, 2, 3" (2011). Round r rotates by the pair r mod 8.
const (
	parity32, parity64 = 0x1bd11bda, 0x1bd11bdaa9fc1a22

	rot32A0, rot32B0, rot64A0, rot64B0 = 10, 26, 14, 16
	rot32A1, rot32B1, rot64A1, rot64B1 = 11, 21, 52, 57
	rot32A2, rot32B2, rot64A2, rot64B2 = 13, 27, 23, 40
	rot32A3, rot32B3, rot64A3, rot64B3 = 23, 5, 5, 37
	rot32A4, rot32B4, rot64A4, rot64B4 = 6, 20, 25, 33
	rot32A5, rot32B5, rot64A5, rot64B5 = 17, 11, 46, 12
	rot32A6, rot32B6, rot64A6, rot64B6 = 25, 10, 58, 22
	rot32A7, rot32B7, rot64A7, rot64B7 = 18, 20, 32, 32
)

// The rotations of eight rounds in five bits each, for assembly.
const (
	RotationsA32 = rot32A0 | rot32A1<<5 | rot32A2<<10 | rot32A3<<15 | rot32A4<<20 | rot32A5<<25 | rot32A6<<30 | rot32A7<<35
	RotationsB32 = rot32B0 | rot32B1<<5 | rot32B2<<10 | rot32B3<<15 | rot32B4<<20 | rot32B5<<25 | rot32B6<<30 | rot32B7<<35
)

// Command derive makes the 64-bit code by turning word32 into word64. It leaves uint32 alone.
type (
	word32 = uint32
	word64 = uint64
)

// Counters holds the generator's input for N elements, in words of type U. An element's counter is the low
// and the high 32 bits of its index, then Stream, and then Attempt, which numbers the rounds of rejection.
type Counters[U uint32 | uint64] struct {
	Key             [4]block.Column[U]
	Index           [2]block.Column[U]
	N               int
	KeyMask         int // element i has the key at i & KeyMask; the mask is 0 if all share one key
	Stream, Attempt uint32
	_               [5]int // pads the struct to whole cache lines, so that columns stored after it are aligned
}

// Prepare loads what all blocks of up to n elements have in common. words is the length of a key, and keys
// holds one key for all elements or one for each. In the second case, the caller loads each block's keys.
func (c *Counters[U]) Prepare(keys []uint32, words int, stream uint32, n int) {
	c.Stream, c.Attempt, c.KeyMask = stream, 0, block.Size-1
	clear(c.Index[1][:n])
	if len(keys) == words {
		c.KeyMask, n = 0, block.Overrun
	}
	for k := range c.Key {
		if k >= words {
			clear(c.Key[k][:n])
		} else if c.KeyMask == 0 {
			block.Fill(c.Key[k][:n], U(keys[k]))
		}
	}
}

// Count gives the elements the indices first, first + 1, …, which must be below 2³².
func (c *Counters[U]) Count(first U) {
	for k, n := 0, c.N; k < n; k, first = k+4, first+4 {
		low := c.Index[0].From(k)
		low[0], low[1], low[2], low[3] = first, first+1, first+2, first+3
	}
	clear(c.Index[1][:c.N])
}

// SetIndex gives element k its index.
func (c *Counters[U]) SetIndex(k int, index uint64) {
	c.Index[0][k], c.Index[1][k] = U(uint32(index)), U(index>>32)
}
