//go:build go1.27 && goexperiment.simd && amd64

package block

import (
	"simd/archsimd"
	"unsafe"
)

// AVX2 cannot compress or expand a vector, so these functions look up a permutation for each mask.

// A shuffle has both permutations for one mask, in lanes of 32 bits.
type shuffle struct {
	compress [8]uint32
	expand   [8]int32 // negative in the lanes of elements that are not members
}

// A shuffleTable serves elements of one size.
type shuffleTable struct {
	shuffles [256]shuffle
	bytes    [256]uint8 // how many bytes each mask selects
}

// shuffleTables has a table for elements of 32 bits, and one for 64.
var shuffleTables = func() (tables [2]shuffleTable) {
	for wide := range tables {
		for mask := range 256 {
			s, packed := &tables[wide].shuffles[mask], 0
			for lane := range 8 {
				s.expand[lane] = -1
				if mask>>(lane>>wide)&1 == 1 {
					s.compress[packed], s.expand[lane] = uint32(lane), int32(packed)
					packed++
				}
			}
			tables[wide].bytes[mask] = uint8(4 * packed)
		}
	}
	return tables
}()

// The loops below advance pointers, four vectors at a time, since indexing would cost more than the
// shuffles.

func ymmAt(p unsafe.Pointer, offset int) *[8]uint32 { return (*[8]uint32)(unsafe.Add(p, offset)) }

func (t *shuffleTable) compress(to unsafe.Pointer, from *[8]uint32, mask uint8) unsafe.Pointer {
	archsimd.LoadUint32x8Array(from).Permute(archsimd.LoadUint32x8Array(&t.shuffles[mask].compress)).StoreArray((*[8]uint32)(to))
	return unsafe.Add(to, t.bytes[mask])
}

func (t *shuffleTable) expand(to *[8]uint32, from unsafe.Pointer, mask uint8) unsafe.Pointer {
	order := archsimd.LoadInt32x8Array(&t.shuffles[mask].expand)
	spread := archsimd.LoadUint32x8Array((*[8]uint32)(from)).Permute(order.AsUint32x8())
	archsimd.LoadUint32x8Array(to).IfElse(order.Less(archsimd.Int32x8{}), spread).StoreArray(to)
	return unsafe.Add(from, t.bytes[mask])
}

func compressYmm[T number](dst, src *Column[T], words []uint64) {
	width, t := 32/unsafe.Sizeof(src[0]), &shuffleTables[unsafe.Sizeof(src[0])/8]
	maskBits := uint8(uint64(1)<<width - 1)
	to, from := unsafe.Pointer(dst), unsafe.Pointer(src)
	for _, word := range words {
		for range 16 / width {
			to = t.compress(to, ymmAt(from, 0), uint8(word)&maskBits)
			to = t.compress(to, ymmAt(from, 32), uint8(word>>width)&maskBits)
			to = t.compress(to, ymmAt(from, 64), uint8(word>>(2*width))&maskBits)
			to = t.compress(to, ymmAt(from, 96), uint8(word>>(3*width))&maskBits)
			from, word = unsafe.Add(from, 128), word>>(4*width)
		}
	}
}

func expandYmm[T number](dst, src *Column[T], words []uint64) {
	width, t := 32/unsafe.Sizeof(src[0]), &shuffleTables[unsafe.Sizeof(src[0])/8]
	maskBits := uint8(uint64(1)<<width - 1)
	to, from := unsafe.Pointer(dst), unsafe.Pointer(src)
	for _, word := range words {
		for range 16 / width {
			from = t.expand(ymmAt(to, 0), from, uint8(word)&maskBits)
			from = t.expand(ymmAt(to, 32), from, uint8(word>>width)&maskBits)
			from = t.expand(ymmAt(to, 64), from, uint8(word>>(2*width))&maskBits)
			from = t.expand(ymmAt(to, 96), from, uint8(word>>(3*width))&maskBits)
			to, word = unsafe.Add(to, 128), word>>(4*width)
		}
	}
}
