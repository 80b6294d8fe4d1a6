// Package block holds the elements that a kernel works on, and picks subsets of them.
//
// The kernels take a block of elements at a time through a few short loops. The block
// stays in the L1 cache, and the CPU can overlap the iterations of a short loop.
package block

//go:generate go run gophax/internal/cmd/derive

const (
	// Size is the number of elements in a block.
	Size = 512
	// Overrun is how far a loop may go past the last element: four of the widest vectors.
	Overrun = 64
	// Grain is the number of elements that a thread takes at a time.
	Grain = 16 * Size
)

// A Column holds one quantity for a block. The places past the last element may hold anything, and no
// result depends on them. The size is not a power of two, so that columns do not compete for the same
// cache sets.
type Column[T any] [Size + Overrun + 16]T

// From returns the column from element i on, for an i below Size. Masking i lets the compiler omit the
// bounds checks.
func (c *Column[T]) From(i int) []T { return c[i&(Size-1):] }

type float interface{ float32 | float64 }

type number interface{ float | uint32 | uint64 }

// Load fills dst with an argument's elements, starting at the index first, or with its only element.
func Load[W, T number](dst []W, argument []T, first int) {
	if len(argument) > 1 {
		Convert(dst, argument[first:])
		return
	}
	Fill(dst, W(argument[0]))
}

// Fill sets all of dst, which is not empty.
func Fill[W number](dst []W, value W) {
	dst[0] = value
	for n := 1; n < len(dst); n *= 2 {
		copy(dst[n:], dst[:n])
	}
}

// Convert fills dst from src.
func Convert[W, T number](dst []W, src []T) {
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
