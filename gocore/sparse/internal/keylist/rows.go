package keylist

import (
	"gophax/gocore/sparse/internal/elem"
	"gophax/internal/vec"
)

// Rows sets dst[i] to the row of entry lo+i of a CSR matrix, and returns the last of them. The given row must be
// that of entry lo, or that of the entry before it.
//
// Each row marks its first entry, and a running maximum fills in the others. So there is no branch at the end of a row.
func Rows[I elem.Index](dst, indptr []I, row, lo int) int {
	clear(dst)
	dst[0] = I(row)
	for _, start := range indptr[row+1:] {
		at := int(start) - lo
		if uint(at) >= uint(len(dst)) {
			break
		}
		row++
		dst[at] = I(row)
	}
	RunningMax(dst)
	return row
}

// AddRowOffsets adds stride times the row of entry lo+i of a CSR matrix to each dst[i] that is not
// padding. Entry lo is in the given row.
func AddRowOffsets[I elem.Index](dst []int, indptr []I, row, lo, stride int) {
	var rows [512]I
	for ; len(dst) > 0; lo += len(rows) {
		part := dst[:min(len(rows), len(dst))]
		row = Rows(rows[:len(part)], indptr, row, lo)
		for i := addScaledVector(part, rows[:], stride); i < len(part); i++ {
			part[i] = (part[i] + int(rows[i])*stride) | part[i]>>63
		}
		dst = dst[len(part):]
	}
}

// RunningMax replaces each element of s by the greatest so far. None may be negative.
func RunningMax[I elem.Index](s []I) {
	if done := max(runningMaxVector(s), 1); done < len(s) {
		greatest := s[done-1]
		for i := done; i < len(s); i++ {
			greatest = max(greatest, s[i])
			s[i] = greatest
		}
	}
}

// Between lists in chosen each i for which s[i] is from lo up to hi, and returns the list. It needs room for
// all of s.
func Between[I elem.Index](chosen []int32, s []I, lo, hi I) []int32 {
	i, n := betweenVector(chosen, s, lo, hi)
	for ; i < len(s); i++ {
		chosen[n] = int32(i)
		n += vec.OneIf(uint(s[i]-lo) < uint(hi-lo))
	}
	return chosen[:n]
}
