//go:build go1.27 && goexperiment.simd && amd64

package gamma

import (
	"simd/archsimd"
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

// A zmmState32 is Threefry's state for one vector of counters.
type zmmState32 struct{ x0, x1, x2, x3 zmm32 }

// round is one round, with its swap of words 1 and 3. A word joined to itself shifts as it would rotate.
func (s zmmState32) round(a, b uint64) zmmState32 {
	x0, x2 := s.x0.Add(s.x1), s.x2.Add(s.x3)
	return zmmState32{x0, s.x3.ShiftAllLeftConcatMod32(s.x3, b).Xor(x2), x2, s.x1.ShiftAllLeftConcatMod32(s.x1, a).Xor(x0)}
}

func (s zmmState32) inject(k0, k1, k2, k3, count zmm32) zmmState32 {
	return zmmState32{s.x0.Add(k0), s.x1.Add(k1), s.x2.Add(k2), s.x3.Add(k3.Add(count))}
}

// threefryWide32 is threefry32 with a true rotation. It takes two vectors at a time, since
// the rounds of one mostly wait for each other, and is unrolled to keep both in registers.
func threefryWide32(words *[4]column[word32], c *counters[word32]) bool {
	if lanes.Bits() < 512 || !archsimd.X86.AVX512VBMI2() {
		return false
	}
	n1, n2, n3, n4, n5 := splatZmm32(1), splatZmm32(2), splatZmm32(3), splatZmm32(4), splatZmm32(5)
	parity, stream, attempt := splatZmm32(parity32), splatZmm32(word32(c.stream)), splatZmm32(word32(c.attempt))
	for i := 0; i < c.n; i += 2 * zmmLanes32 {
		j := i + zmmLanes32
		ki, kj := i&c.keyMask, j&c.keyMask
		k0, k1, k2, k3 := zmmAt32(&c.key[0], ki), zmmAt32(&c.key[1], ki), zmmAt32(&c.key[2], ki), zmmAt32(&c.key[3], ki)
		l0, l1, l2, l3 := zmmAt32(&c.key[0], kj), zmmAt32(&c.key[1], kj), zmmAt32(&c.key[2], kj), zmmAt32(&c.key[3], kj)
		k4, l4 := k0.Xor(k1).Xor(k2).Xor(k3).Xor(parity), l0.Xor(l1).Xor(l2).Xor(l3).Xor(parity)
		x := zmmState32{zmmAt32(&c.index[0], i).Add(k0), zmmAt32(&c.index[1], i).Add(k1), stream.Add(k2), attempt.Add(k3)}
		y := zmmState32{zmmAt32(&c.index[0], j).Add(l0), zmmAt32(&c.index[1], j).Add(l1), stream.Add(l2), attempt.Add(l3)}
		x, y = x.round(rot32A0, rot32B0), y.round(rot32A0, rot32B0)
		x, y = x.round(rot32A1, rot32B1), y.round(rot32A1, rot32B1)
		x, y = x.round(rot32A2, rot32B2), y.round(rot32A2, rot32B2)
		x, y = x.round(rot32A3, rot32B3), y.round(rot32A3, rot32B3)
		x, y = x.inject(k1, k2, k3, k4, n1), y.inject(l1, l2, l3, l4, n1)
		x, y = x.round(rot32A4, rot32B4), y.round(rot32A4, rot32B4)
		x, y = x.round(rot32A5, rot32B5), y.round(rot32A5, rot32B5)
		x, y = x.round(rot32A6, rot32B6), y.round(rot32A6, rot32B6)
		x, y = x.round(rot32A7, rot32B7), y.round(rot32A7, rot32B7)
		x, y = x.inject(k2, k3, k4, k0, n2), y.inject(l2, l3, l4, l0, n2)
		x, y = x.round(rot32A0, rot32B0), y.round(rot32A0, rot32B0)
		x, y = x.round(rot32A1, rot32B1), y.round(rot32A1, rot32B1)
		x, y = x.round(rot32A2, rot32B2), y.round(rot32A2, rot32B2)
		x, y = x.round(rot32A3, rot32B3), y.round(rot32A3, rot32B3)
		x, y = x.inject(k3, k4, k0, k1, n3), y.inject(l3, l4, l0, l1, n3)
		x, y = x.round(rot32A4, rot32B4), y.round(rot32A4, rot32B4)
		x, y = x.round(rot32A5, rot32B5), y.round(rot32A5, rot32B5)
		x, y = x.round(rot32A6, rot32B6), y.round(rot32A6, rot32B6)
		x, y = x.round(rot32A7, rot32B7), y.round(rot32A7, rot32B7)
		x, y = x.inject(k4, k0, k1, k2, n4), y.inject(l4, l0, l1, l2, n4)
		x, y = x.round(rot32A0, rot32B0), y.round(rot32A0, rot32B0)
		x, y = x.round(rot32A1, rot32B1), y.round(rot32A1, rot32B1)
		x, y = x.round(rot32A2, rot32B2), y.round(rot32A2, rot32B2)
		x, y = x.round(rot32A3, rot32B3), y.round(rot32A3, rot32B3)
		x, y = x.inject(k0, k1, k2, k3, n5), y.inject(l0, l1, l2, l3, n5)
		x.x0.Store(words[0].from(i))
		x.x1.Store(words[1].from(i))
		x.x2.Store(words[2].from(i))
		x.x3.Store(words[3].from(i))
		y.x0.Store(words[0].from(j))
		y.x1.Store(words[1].from(j))
		y.x2.Store(words[2].from(j))
		y.x3.Store(words[3].from(j))
	}
	return true
}
