//go:build go1.27 && goexperiment.simd

package threefry

import (
	"simd"

	"gophax/gocore/gamma/internal/block"
)

// portable32 is Fill32 for vectors of any width.
func portable32(words *[4]block.Column[word32], c *Counters[word32]) {
	key, index := &c.Key, &c.Index
	stream, attempt := simd.BroadcastUint32s(word32(c.Stream)), simd.BroadcastUint32s(word32(c.Attempt))
	for i := 0; i < c.N; i += stream.Len() {
		j := i & c.KeyMask
		x0, x1, x2, x3 := Words32(wordsAt32(&key[0], j), wordsAt32(&key[1], j), wordsAt32(&key[2], j), wordsAt32(&key[3], j),
			wordsAt32(&index[0], i), wordsAt32(&index[1], i), stream, attempt)
		x0.Store(words[0].From(i))
		x1.Store(words[1].From(i))
		x2.Store(words[2].From(i))
		x3.Store(words[3].From(i))
	}
}

// Words32 returns the 20-round Threefry of the counter x under the key k.
func Words32(k0, k1, k2, k3, x0, x1, x2, x3 simd.Uint32s) (_, _, _, _ simd.Uint32s) {
	k4 := k0.Xor(k1).Xor(k2).Xor(k3).Xor(simd.BroadcastUint32s(parity32))
	x0, x1, x2, x3 = x0.Add(k0), x1.Add(k1), x2.Add(k2), x3.Add(k3)
	for group := 0; group < 5; group++ {
		if group%2 == 0 {
			x0, x2 = x0.Add(x1), x2.Add(x3)
			x1, x3 = x1.RotateAllLeft(rot32A0).Xor(x0), x3.RotateAllLeft(rot32B0).Xor(x2)
			x0, x2 = x0.Add(x3), x2.Add(x1)
			x3, x1 = x3.RotateAllLeft(rot32A1).Xor(x0), x1.RotateAllLeft(rot32B1).Xor(x2)
			x0, x2 = x0.Add(x1), x2.Add(x3)
			x1, x3 = x1.RotateAllLeft(rot32A2).Xor(x0), x3.RotateAllLeft(rot32B2).Xor(x2)
			x0, x2 = x0.Add(x3), x2.Add(x1)
			x3, x1 = x3.RotateAllLeft(rot32A3).Xor(x0), x1.RotateAllLeft(rot32B3).Xor(x2)
		} else {
			x0, x2 = x0.Add(x1), x2.Add(x3)
			x1, x3 = x1.RotateAllLeft(rot32A4).Xor(x0), x3.RotateAllLeft(rot32B4).Xor(x2)
			x0, x2 = x0.Add(x3), x2.Add(x1)
			x3, x1 = x3.RotateAllLeft(rot32A5).Xor(x0), x1.RotateAllLeft(rot32B5).Xor(x2)
			x0, x2 = x0.Add(x1), x2.Add(x3)
			x1, x3 = x1.RotateAllLeft(rot32A6).Xor(x0), x3.RotateAllLeft(rot32B6).Xor(x2)
			x0, x2 = x0.Add(x3), x2.Add(x1)
			x3, x1 = x3.RotateAllLeft(rot32A7).Xor(x0), x1.RotateAllLeft(rot32B7).Xor(x2)
		}
		k0, k1, k2, k3, k4 = k1, k2, k3, k4, k0
		x0, x1, x2, x3 = x0.Add(k0), x1.Add(k1), x2.Add(k2), x3.Add(k3.Add(simd.BroadcastUint32s(word32(group+1))))
	}
	return x0, x1, x2, x3
}

func wordsAt32(c *block.Column[word32], i int) simd.Uint32s { return simd.LoadUint32s(c.From(i)) }
