//go:build go1.27 && goexperiment.simd && amd64

package block

import (
	"unsafe"

	"gophax/internal/vec"
)

func zmmAt32(c *Column[word32], i int) vec.Zmm32 { return vec.LoadZmm32(c.From(i)) }

// masks32 views a subset's words as one mask for each vector.
func masks32(words []uint64) []kmask32 {
	return unsafe.Slice((*kmask32)(unsafe.Pointer(unsafe.SliceData(words))), len(words)*64/vec.ZmmLanes32)
}

func mark32(words []uint64, tags *Column[word32], tag word32) {
	if vec.AVX512() {
		masks, wanted := masks32(words), vec.SplatZmm32(tag)
		for v := range masks {
			masks[v] = zmmAt32(tags, v*vec.ZmmLanes32).Equal(wanted).ToBits()
		}
		return
	}
	const lanes = vec.ZmmLanes32 / 2
	wanted := vec.SplatYmm32(tag)
	for w := range words {
		var word uint64
		for i := 64 - 4*lanes; i >= 0; i -= 4 * lanes {
			from := (*[4 * lanes]word32)(tags.From(64*w + i))
			m0, m1 := vec.LoadYmm32(from[:]).Equal(wanted).ToBits(), vec.LoadYmm32(from[lanes:]).Equal(wanted).ToBits()
			m2, m3 := vec.LoadYmm32(from[2*lanes:]).Equal(wanted).ToBits(), vec.LoadYmm32(from[3*lanes:]).Equal(wanted).ToBits()
			word = word<<(4*lanes) | uint64(m3)<<(3*lanes) | uint64(m2)<<(2*lanes) | uint64(m1)<<lanes | uint64(m0)
		}
		words[w] = word
	}
}

func compress32(dst, src *Column[word32], words []uint64) {
	n := 0
	for v, mask := range masks32(words) {
		zmmAt32(src, v*vec.ZmmLanes32).Compress(maskZmm32(mask)).Store(dst.From(n))
		n += countOnes(uint16(mask))
	}
}

func expand32(dst, src *Column[word32], words []uint64) {
	n := 0
	for v, mask := range masks32(words) {
		i, members := v*vec.ZmmLanes32, maskZmm32(mask)
		zmmAt32(src, n).Expand(members).IfElse(members, zmmAt32(dst, i)).Store(dst.From(i))
		n += countOnes(uint16(mask))
	}
}
