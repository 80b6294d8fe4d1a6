//go:build go1.27 && goexperiment.simd

package keylist

import (
	"math/bits"
	"simd/archsimd"

	"gophax/gocore/sparse/internal/elem"
	"gophax/internal/vec"
)

// These kernels find, copy and search the rows of a matrix. Each does as much of its work as it can with AVX2, and
// leaves the rest to its caller.

// RowsWithinVector returns how many leading (row, column) pairs it has found to have rows from least to greatest.
// It returns 0 if it meets any other row. Neither limit may be negative.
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
// how many it copied, and their bytes. It may overwrite the rest of dst: it copies a little more than the
// mean length even from a shorter range, so that its loop usually runs equally often, and is seldom mispredicted.
// It stops at the first range for which that would pass the end of dst or src.
func CopySpansVector(dst, src []byte, spans [][2]int, size int) (done, written int) {
	if !vec.AVX2() || len(spans) == 0 {
		return 0, 0
	}
	mean := len(dst) / len(spans)
	return copySpansAVX2(dst, src, spans, size, min(mean+mean/4, 512))
}

//go:noescape
func copySpansAVX2(dst, src []byte, spans [][2]int, size, least int) (done, written int)

// SearchWidth returns the most columns that [FinishSearchesVector] takes in one search, or 1 if it cannot run.
func SearchWidth[I elem.Index](columns []I) int {
	if !vec.AVX2() || !elem.Is32Bit(columns) || len(columns) < 16 {
		return 1
	}
	return 16
}

// FinishSearchesVector sets each entry to where its search finds its column, or to padding, and returns how many it set.
func FinishSearchesVector[I elem.Index](entries, columns []I, searches []Search) int {
	if SearchWidth(columns) == 1 {
		return 0
	}
	finishSearchesAVX2(elem.As[int32](entries), elem.As[int32](columns), searches)
	return len(searches)
}

func finishSearchesAVX2(entries, columns []int32, searches []Search) {
	for i, s := range searches {
		from := min(s.At, len(columns)-16)
		window, column := (*[16]int32)(columns[from:from+16]), archsimd.BroadcastInt32x8(int32(s.Column))
		low, high := archsimd.LoadInt32x8(window[:]).Equal(column).ToBits(), archsimd.LoadInt32x8(window[8:]).Equal(column).ToBits()
		found := (uint32(low) | uint32(high)<<8) >> ((s.At - from) & 31) & (1<<(s.N&31) - 1)
		entries[i] = int32(s.At+bits.TrailingZeros32(found)) | -int32(vec.OneIf(found == 0))
	}
	vec.Leave()
}
