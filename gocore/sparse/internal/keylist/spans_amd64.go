//go:build go1.27 && goexperiment.simd

package keylist

import (
	"simd/archsimd"

	"gophax/gocore/sparse/internal/elem"
	"gophax/internal/vec"
)

// These kernels find and copy the rows of a matrix. Each does as much of its work as it can with AVX2, and
// leaves the rest to its caller.

// RowsWithinVector returns a number of pairs of coordinates whose first ones are all from least to greatest,
// which are not negative.
func RowsWithinVector[I elem.Index](pairs []I, least, greatest I) int {
	if !vec.AVX2() || !elem.Is32Bit(pairs) {
		return 0
	}
	return rowsWithinAVX2(elem.As[uint32](pairs), uint32(least), uint32(greatest))
}

func rowsWithinAVX2(pairs []uint32, least, greatest uint32) (n int) {
	low, width := archsimd.BroadcastUint32x8(least), archsimd.BroadcastUint32x8(greatest-least)
	widest := width
	for ; len(pairs) >= 32; pairs, n = pairs[32:], n+16 {
		t, u := archsimd.LoadUint32x8(pairs[:8]).Sub(low), archsimd.LoadUint32x8(pairs[8:16]).Sub(low)
		v, w := archsimd.LoadUint32x8(pairs[16:24]).Sub(low), archsimd.LoadUint32x8(pairs[24:32]).Sub(low)
		widest = widest.Max(t.Max(u).Max(v.Max(w)))
	}
	const rows = 0x55 // the even lanes
	n *= vec.OneIf(widest.Equal(width).ToBits()&rows == rows)
	vec.Leave()
	return n
}

// CopySpansVector copies ranges of src, whose elements have size bytes, one after another into dst. It returns
// how many it copied, and their bytes. It may overwrite the rest of dst: from each range it copies at least a
// usual length, so that the end of its loop is seldom mispredicted. It stops where that would pass the end of a slice.
func CopySpansVector(dst, src []byte, spans [][2]int, size int) (done, written int) {
	if !vec.AVX2() || len(spans) == 0 {
		return 0, 0
	}
	mean := len(dst) / len(spans)
	return copySpansAVX2(dst, src, spans, size, min(mean+mean/4, 512))
}

//go:noescape
func copySpansAVX2(dst, src []byte, spans [][2]int, size, least int) (done, written int)
