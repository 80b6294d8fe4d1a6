//go:build go1.27 && goexperiment.simd

package keylist

import (
	"simd"

	"gophax/internal/vec"
)

// addRowOffsetsVector is AddRowOffsets for a multiple of 8 entries, and returns the row of the last. Each row
// writes its offset to whole vectors, and the next row overwrites the excess.
func addRowOffsetsVector(dst []int64, indptr []int32, row, lo, stride int) int {
	const block, step = 256, 16
	var offsets [block + step]int64
	var zero simd.Int64s
	n := zero.Len()
	for ; len(dst) > 0; lo += block {
		part := dst[:min(block, len(dst))]
		for at := 0; ; row++ {
			offset, end := simd.BroadcastInt64s(int64(row*stride)), min(int(indptr[row+1])-lo, len(part))
			for more := true; more; more = at < end {
				to := (*[step]int64)(offsets[at : at+step])
				offset.Store(to[:])
				offset.Store(to[n:])
				for i := 2 * n; i < step; i += n {
					offset.Store(to[i:])
				}
				at += step
			}
			if at = end; at == len(part) {
				break
			}
		}
		for i := 0; i < len(part); i += n {
			own := part[i : i+n : i+n]
			column := simd.LoadInt64s(own)
			column.Add(simd.LoadInt64s(offsets[i : i+n : i+n]).Masked(column.GreaterEqual(zero))).Store(own)
		}
		dst = dst[len(part):]
	}
	vec.Leave()
	return row
}
