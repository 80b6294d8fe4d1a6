//go:build go1.27 && goexperiment.simd && amd64

package gamma

import (
	"unsafe"

	"gophax/internal/lanes"
)

const zmmLanes32 = 64 / int(unsafe.Sizeof(word32(0)))

func zmmAt32(c *column[word32], i int) zmm32 { return loadZmm32(c.from(i)) }

// masks32 views a subset's words as one mask for each vector.
func masks32(words []uint64) []kmask32 {
	return unsafe.Slice((*kmask32)(unsafe.Pointer(unsafe.SliceData(words))), len(words)*64/zmmLanes32)
}

func mark32(words []uint64, tags *column[word32], tag word32) {
	masks := masks32(words)
	if lanes.Bits() == 512 {
		wanted := splatZmm32(tag)
		for v := range masks {
			masks[v] = zmmAt32(tags, v*zmmLanes32).Equal(wanted).ToBits()
		}
		return
	}
	const half = zmmLanes32 / 2
	wanted := splatYmm32(tag)
	for v := range masks {
		from := tags.from(v * zmmLanes32)
		masks[v] = kmask32(loadYmm32(from).Equal(wanted).ToBits()) | kmask32(loadYmm32(from[half:]).Equal(wanted).ToBits())<<half
	}
}

func compress32(dst, src *column[word32], words []uint64) {
	n := 0
	for v, mask := range masks32(words) {
		zmmAt32(src, v*zmmLanes32).Compress(maskZmm32(mask)).Store(dst.from(n))
		n += countOnes(uint16(mask))
	}
}

func expand32(dst, src *column[word32], words []uint64) {
	n := 0
	for v, mask := range masks32(words) {
		i, members := v*zmmLanes32, maskZmm32(mask)
		zmmAt32(src, n).Expand(members).IfElse(members, zmmAt32(dst, i)).Store(dst.from(i))
		n += countOnes(uint16(mask))
	}
}
