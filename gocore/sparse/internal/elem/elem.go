// Package elem has the arithmetic on single values and coordinates that all sparse kernels share.
//
// Wrap and CeilDiv are generic so that they are inlined. A kernel is compiled in the package that
// chooses its types, and there Go cannot inline a non-generic function that only generic code calls.
package elem

import "unsafe"

// Index and Value are those of package sparse.
type (
	Index interface{ int32 | int64 }
	Value interface {
		uint8 | uint32 | uint64 | int32 | int64 | float32 | float64 | complex64 | complex128
	}
)

const (
	BlockSize = 1 << 10 // entries decoded at once, so that they stay in the L1 cache
	ChunkSize = 1 << 14 // entries that are worth a thread, if the work on each is cheap
	MaxParts  = 64      // a limit on the parts of a parallel loop, where each needs its own memory
	Padding   = -1      // the offset and the key of an entry that is padding
)

// Plus is x + y, or a logical or if T is uint8, which stands for a boolean.
func Plus[T Value](x, y T) T {
	sum := x + y
	if unsafe.Sizeof(sum) == 1 && sum != 0 {
		return 1
	}
	return sum
}

// CeilDiv is n / by, rounded up.
func CeilDiv[N int](n, by N) N { return (n + by - 1) / by }

// Wrap counts a negative coordinate from the end, and says whether it is in range.
func Wrap[N int](c, size N) (N, bool) {
	c += size & (c >> 63)
	return c, uint(c) < uint(size)
}

// Is32Bit reports whether indices have 32 bits.
func Is32Bit[I Index | int](_ []I) bool { return unsafe.Sizeof(I(0)) == 4 }

// As reads a slice as one of another type, and leaves out a last partial element.
func As[To, From any](s []From) []To {
	size := int(unsafe.Sizeof(*new(From))) * len(s) / int(unsafe.Sizeof(*new(To)))
	if size == 0 {
		return nil // a pointer to a whole element would reach past the end of s
	}
	return unsafe.Slice((*To)(unsafe.Pointer(unsafe.SliceData(s))), size)
}
