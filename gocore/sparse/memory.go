package sparse

import (
	"context"
	"slices"
	"unsafe"

	"gophax/gocore/sparse/internal/elem"
	"gophax/internal/parallel"
	"gophax/internal/scratch"
)

// fill fills dst with copies of unit, which is not empty. Each worker takes whole
// huge pages, because faulting a page in costs more than filling it.
func fill[T comparable](ctx context.Context, dst []T, unit ...T) error {
	var zero T
	grain := elem.CeilDiv(hugePage/int(unsafe.Sizeof(zero)), len(unit)) * len(unit)
	if len(dst) <= grain {
		repeat(dst, unit)
		return nil
	}
	shared := slices.Clone(unit) // so that unit does not escape, and a small fill allocates nothing
	return parallel.For(ctx, len(dst), grain, func(lo, hi int) error {
		repeat(dst[lo:hi], shared)
		return nil
	})
}

func repeat[T comparable](dst, unit []T) {
	var zero T
	if len(unit) == 1 && unit[0] == zero {
		clear(dst)
		return
	}
	for done := copy(dst, unit); done < len(dst); {
		done += copy(dst[done:], dst[:min(done, blockSize*len(unit))])
	}
}

// aligned prepares s, which has rows of k values, for reads of random rows. It returns a copy if s does
// not start on a cache line, as NumPy's arrays may not, or if s is large enough to gain from huge pages.
// Rows of under 32 bytes are never copied.
func aligned[T any](ctx context.Context, mem *scratch.Arena, s []T, k int) ([]T, error) {
	size := int(unsafe.Sizeof(s[0]))
	if k*size < 32 || uintptr(unsafe.Pointer(unsafe.SliceData(s)))%64 == 0 && len(s)*size < hugePage {
		return s, nil
	}
	moved := scratch.Make[T](mem, len(s))
	return moved, copyInParallel(ctx, moved, s)
}

// copyInParallel fills dst from the start of src.
func copyInParallel[T any](ctx context.Context, dst, src []T) error {
	return parallel.For(ctx, len(dst), hugePage/4/int(unsafe.Sizeof(dst[0])), func(lo, hi int) error {
		copy(dst[lo:hi], src[lo:])
		return nil
	})
}
