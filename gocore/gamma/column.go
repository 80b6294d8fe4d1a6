package gamma

// The kernels take a block of elements at a time through a few short loops. The block
// stays in the L1 cache, and the CPU can overlap the turns of a short loop.
const (
	block    = 512
	maxLanes = 16
	// grain is the number of elements that a thread takes at a time.
	grain = 16 * block
)

// A column holds one quantity for a block. Its lanes past the last element hold
// anything, and no result depends on them.
type column[T any] [block + maxLanes]T

// from returns the column from element i. The mask lets the compiler see that a vector fits.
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
		copy(dst, *same)
		return
	}
	for i, value := range src[:len(dst)] {
		dst[i] = W(value)
	}
}

// gather moves the elements of src at the given places to the start of dst.
func gather[T any](dst, src *column[T], places []uint16) {
	packed := dst[:len(places)]
	for i, place := range places {
		packed[i] = src[place&(block-1)]
	}
}

// scatter undoes gather.
func scatter[T any](dst, src *column[T], places []uint16) {
	packed := src[:len(places)]
	for i, place := range places {
		dst[place&(block-1)] = packed[i]
	}
}

// keep lists in dst those places whose flag is 1, not 0. The two lists may be one.
func keep[W Float](dst, places []uint16, flags *column[W]) []uint16 {
	dst, n := dst[:len(places)], 0
	for i, flag := range flags[:len(places)] {
		dst[n] = places[i]
		n += int(flag)
	}
	return dst[:n]
}
