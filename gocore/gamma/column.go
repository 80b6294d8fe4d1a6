package gamma

// The kernels take a block of elements at a time through a few short loops. The block
// stays in the L1 cache, and the CPU can overlap the turns of a short loop.
const (
	block = 512
	// overrun is how far a loop may go past the last element: four of the widest vectors.
	overrun = 64
	// grain is the number of elements that a thread takes at a time.
	grain = 16 * block
)

// A column holds one quantity for a block. Its lanes past the last element hold
// anything, and no result depends on them. The odd size keeps columns off each
// other's cache sets.
type column[T any] [block + overrun + 16]T

// from returns the column from element i. The mask lets the compiler see that vectors fit.
func (c *column[T]) from(i int) []T { return c[i&(block-1):] }

type number interface{ Float | uint32 | uint64 }

// load fills dst with the elements of an argument that begin at first.
func load[W, T number](dst []W, argument []T, first int) {
	if len(argument) > 1 {
		convert(dst, argument[first:])
		return
	}
	fill(dst, W(argument[0]))
}

func fill[W number](dst []W, value W) {
	dst[0] = value
	for n := 1; n < len(dst); n *= 2 {
		copy(dst[n:], dst[:n])
	}
}

// convert fills dst from src.
func convert[W, T number](dst []W, src []T) {
	if same, ok := any(&src).(*[]W); ok {
		// From 2 KB on, copy would use a string instruction, which is slow to start.
		for i := 0; i < len(dst); i += 128 {
			copy(dst[i:min(i+128, len(dst))], (*same)[i:])
		}
		return
	}
	for i, value := range src[:len(dst)] {
		dst[i] = W(value)
	}
}
