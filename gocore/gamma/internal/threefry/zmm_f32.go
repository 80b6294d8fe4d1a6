//go:build go1.27 && goexperiment.simd && amd64

package threefry

import (
	"gophax/gocore/gamma/internal/block"
	"gophax/internal/vec"
)

// withZmm32 is portable32 for AVX-512 with VBMI2, which rotates in one instruction by shifting a word
// that is joined to itself.
//
// It takes two vectors at a time, x and y, since each round must wait for the one before. The rounds are
// unrolled because in a loop the compiler spills registers.
func withZmm32(words *[4]block.Column[word32], c *Counters[word32]) {
	n1, n2, n3, n4, n5 := vec.SplatZmm32(1), vec.SplatZmm32(2), vec.SplatZmm32(3), vec.SplatZmm32(4), vec.SplatZmm32(5)
	parity, stream, attempt := vec.SplatZmm32(parity32), vec.SplatZmm32(word32(c.Stream)), vec.SplatZmm32(word32(c.Attempt))
	for i := 0; i < c.N; i += 2 * vec.ZmmLanes32 {
		j := i + vec.ZmmLanes32
		ki, kj := i&c.KeyMask, j&c.KeyMask
		k0, k1, k2, k3 := zmmAt32(&c.Key[0], ki), zmmAt32(&c.Key[1], ki), zmmAt32(&c.Key[2], ki), zmmAt32(&c.Key[3], ki)
		l0, l1, l2, l3 := zmmAt32(&c.Key[0], kj), zmmAt32(&c.Key[1], kj), zmmAt32(&c.Key[2], kj), zmmAt32(&c.Key[3], kj)
		k4, l4 := k0.Xor(k1).Xor(k2).Xor(k3).Xor(parity), l0.Xor(l1).Xor(l2).Xor(l3).Xor(parity)
		x0, x1, x2, x3 := zmmAt32(&c.Index[0], i).Add(k0), zmmAt32(&c.Index[1], i).Add(k1), stream.Add(k2), attempt.Add(k3)
		y0, y1, y2, y3 := zmmAt32(&c.Index[0], j).Add(l0), zmmAt32(&c.Index[1], j).Add(l1), stream.Add(l2), attempt.Add(l3)
		// Without this dependence the compiler would finish x before it loads y.
		loaded := y0.Or(y1).Or(l4)
		x0 = x0.Add(loaded).Sub(loaded)

		x0, x2, y0, y2 = x0.Add(x1), x2.Add(x3), y0.Add(y1), y2.Add(y3)
		x1, y1 = x1.ShiftAllLeftConcatMod32(x1, rot32A0).Xor(x0), y1.ShiftAllLeftConcatMod32(y1, rot32A0).Xor(y0)
		x3, y3 = x3.ShiftAllLeftConcatMod32(x3, rot32B0).Xor(x2), y3.ShiftAllLeftConcatMod32(y3, rot32B0).Xor(y2)
		x0, x2, y0, y2 = x0.Add(x3), x2.Add(x1), y0.Add(y3), y2.Add(y1)
		x3, y3 = x3.ShiftAllLeftConcatMod32(x3, rot32A1).Xor(x0), y3.ShiftAllLeftConcatMod32(y3, rot32A1).Xor(y0)
		x1, y1 = x1.ShiftAllLeftConcatMod32(x1, rot32B1).Xor(x2), y1.ShiftAllLeftConcatMod32(y1, rot32B1).Xor(y2)
		x0, x2, y0, y2 = x0.Add(x1), x2.Add(x3), y0.Add(y1), y2.Add(y3)
		x1, y1 = x1.ShiftAllLeftConcatMod32(x1, rot32A2).Xor(x0), y1.ShiftAllLeftConcatMod32(y1, rot32A2).Xor(y0)
		x3, y3 = x3.ShiftAllLeftConcatMod32(x3, rot32B2).Xor(x2), y3.ShiftAllLeftConcatMod32(y3, rot32B2).Xor(y2)
		x0, x2, y0, y2 = x0.Add(x3), x2.Add(x1), y0.Add(y3), y2.Add(y1)
		x3, y3 = x3.ShiftAllLeftConcatMod32(x3, rot32A3).Xor(x0), y3.ShiftAllLeftConcatMod32(y3, rot32A3).Xor(y0)
		x1, y1 = x1.ShiftAllLeftConcatMod32(x1, rot32B3).Xor(x2), y1.ShiftAllLeftConcatMod32(y1, rot32B3).Xor(y2)

		x0, x1, x2, x3 = x0.Add(k1), x1.Add(k2), x2.Add(k3), x3.Add(k4.Add(n1))
		y0, y1, y2, y3 = y0.Add(l1), y1.Add(l2), y2.Add(l3), y3.Add(l4.Add(n1))

		x0, x2, y0, y2 = x0.Add(x1), x2.Add(x3), y0.Add(y1), y2.Add(y3)
		x1, y1 = x1.ShiftAllLeftConcatMod32(x1, rot32A4).Xor(x0), y1.ShiftAllLeftConcatMod32(y1, rot32A4).Xor(y0)
		x3, y3 = x3.ShiftAllLeftConcatMod32(x3, rot32B4).Xor(x2), y3.ShiftAllLeftConcatMod32(y3, rot32B4).Xor(y2)
		x0, x2, y0, y2 = x0.Add(x3), x2.Add(x1), y0.Add(y3), y2.Add(y1)
		x3, y3 = x3.ShiftAllLeftConcatMod32(x3, rot32A5).Xor(x0), y3.ShiftAllLeftConcatMod32(y3, rot32A5).Xor(y0)
		x1, y1 = x1.ShiftAllLeftConcatMod32(x1, rot32B5).Xor(x2), y1.ShiftAllLeftConcatMod32(y1, rot32B5).Xor(y2)
		x0, x2, y0, y2 = x0.Add(x1), x2.Add(x3), y0.Add(y1), y2.Add(y3)
		x1, y1 = x1.ShiftAllLeftConcatMod32(x1, rot32A6).Xor(x0), y1.ShiftAllLeftConcatMod32(y1, rot32A6).Xor(y0)
		x3, y3 = x3.ShiftAllLeftConcatMod32(x3, rot32B6).Xor(x2), y3.ShiftAllLeftConcatMod32(y3, rot32B6).Xor(y2)
		x0, x2, y0, y2 = x0.Add(x3), x2.Add(x1), y0.Add(y3), y2.Add(y1)
		x3, y3 = x3.ShiftAllLeftConcatMod32(x3, rot32A7).Xor(x0), y3.ShiftAllLeftConcatMod32(y3, rot32A7).Xor(y0)
		x1, y1 = x1.ShiftAllLeftConcatMod32(x1, rot32B7).Xor(x2), y1.ShiftAllLeftConcatMod32(y1, rot32B7).Xor(y2)

		x0, x1, x2, x3 = x0.Add(k2), x1.Add(k3), x2.Add(k4), x3.Add(k0.Add(n2))
		y0, y1, y2, y3 = y0.Add(l2), y1.Add(l3), y2.Add(l4), y3.Add(l0.Add(n2))

		x0, x2, y0, y2 = x0.Add(x1), x2.Add(x3), y0.Add(y1), y2.Add(y3)
		x1, y1 = x1.ShiftAllLeftConcatMod32(x1, rot32A0).Xor(x0), y1.ShiftAllLeftConcatMod32(y1, rot32A0).Xor(y0)
		x3, y3 = x3.ShiftAllLeftConcatMod32(x3, rot32B0).Xor(x2), y3.ShiftAllLeftConcatMod32(y3, rot32B0).Xor(y2)
		x0, x2, y0, y2 = x0.Add(x3), x2.Add(x1), y0.Add(y3), y2.Add(y1)
		x3, y3 = x3.ShiftAllLeftConcatMod32(x3, rot32A1).Xor(x0), y3.ShiftAllLeftConcatMod32(y3, rot32A1).Xor(y0)
		x1, y1 = x1.ShiftAllLeftConcatMod32(x1, rot32B1).Xor(x2), y1.ShiftAllLeftConcatMod32(y1, rot32B1).Xor(y2)
		x0, x2, y0, y2 = x0.Add(x1), x2.Add(x3), y0.Add(y1), y2.Add(y3)
		x1, y1 = x1.ShiftAllLeftConcatMod32(x1, rot32A2).Xor(x0), y1.ShiftAllLeftConcatMod32(y1, rot32A2).Xor(y0)
		x3, y3 = x3.ShiftAllLeftConcatMod32(x3, rot32B2).Xor(x2), y3.ShiftAllLeftConcatMod32(y3, rot32B2).Xor(y2)
		x0, x2, y0, y2 = x0.Add(x3), x2.Add(x1), y0.Add(y3), y2.Add(y1)
		x3, y3 = x3.ShiftAllLeftConcatMod32(x3, rot32A3).Xor(x0), y3.ShiftAllLeftConcatMod32(y3, rot32A3).Xor(y0)
		x1, y1 = x1.ShiftAllLeftConcatMod32(x1, rot32B3).Xor(x2), y1.ShiftAllLeftConcatMod32(y1, rot32B3).Xor(y2)

		x0, x1, x2, x3 = x0.Add(k3), x1.Add(k4), x2.Add(k0), x3.Add(k1.Add(n3))
		y0, y1, y2, y3 = y0.Add(l3), y1.Add(l4), y2.Add(l0), y3.Add(l1.Add(n3))

		x0, x2, y0, y2 = x0.Add(x1), x2.Add(x3), y0.Add(y1), y2.Add(y3)
		x1, y1 = x1.ShiftAllLeftConcatMod32(x1, rot32A4).Xor(x0), y1.ShiftAllLeftConcatMod32(y1, rot32A4).Xor(y0)
		x3, y3 = x3.ShiftAllLeftConcatMod32(x3, rot32B4).Xor(x2), y3.ShiftAllLeftConcatMod32(y3, rot32B4).Xor(y2)
		x0, x2, y0, y2 = x0.Add(x3), x2.Add(x1), y0.Add(y3), y2.Add(y1)
		x3, y3 = x3.ShiftAllLeftConcatMod32(x3, rot32A5).Xor(x0), y3.ShiftAllLeftConcatMod32(y3, rot32A5).Xor(y0)
		x1, y1 = x1.ShiftAllLeftConcatMod32(x1, rot32B5).Xor(x2), y1.ShiftAllLeftConcatMod32(y1, rot32B5).Xor(y2)
		x0, x2, y0, y2 = x0.Add(x1), x2.Add(x3), y0.Add(y1), y2.Add(y3)
		x1, y1 = x1.ShiftAllLeftConcatMod32(x1, rot32A6).Xor(x0), y1.ShiftAllLeftConcatMod32(y1, rot32A6).Xor(y0)
		x3, y3 = x3.ShiftAllLeftConcatMod32(x3, rot32B6).Xor(x2), y3.ShiftAllLeftConcatMod32(y3, rot32B6).Xor(y2)
		x0, x2, y0, y2 = x0.Add(x3), x2.Add(x1), y0.Add(y3), y2.Add(y1)
		x3, y3 = x3.ShiftAllLeftConcatMod32(x3, rot32A7).Xor(x0), y3.ShiftAllLeftConcatMod32(y3, rot32A7).Xor(y0)
		x1, y1 = x1.ShiftAllLeftConcatMod32(x1, rot32B7).Xor(x2), y1.ShiftAllLeftConcatMod32(y1, rot32B7).Xor(y2)

		x0, x1, x2, x3 = x0.Add(k4), x1.Add(k0), x2.Add(k1), x3.Add(k2.Add(n4))
		y0, y1, y2, y3 = y0.Add(l4), y1.Add(l0), y2.Add(l1), y3.Add(l2.Add(n4))

		x0, x2, y0, y2 = x0.Add(x1), x2.Add(x3), y0.Add(y1), y2.Add(y3)
		x1, y1 = x1.ShiftAllLeftConcatMod32(x1, rot32A0).Xor(x0), y1.ShiftAllLeftConcatMod32(y1, rot32A0).Xor(y0)
		x3, y3 = x3.ShiftAllLeftConcatMod32(x3, rot32B0).Xor(x2), y3.ShiftAllLeftConcatMod32(y3, rot32B0).Xor(y2)
		x0, x2, y0, y2 = x0.Add(x3), x2.Add(x1), y0.Add(y3), y2.Add(y1)
		x3, y3 = x3.ShiftAllLeftConcatMod32(x3, rot32A1).Xor(x0), y3.ShiftAllLeftConcatMod32(y3, rot32A1).Xor(y0)
		x1, y1 = x1.ShiftAllLeftConcatMod32(x1, rot32B1).Xor(x2), y1.ShiftAllLeftConcatMod32(y1, rot32B1).Xor(y2)
		x0, x2, y0, y2 = x0.Add(x1), x2.Add(x3), y0.Add(y1), y2.Add(y3)
		x1, y1 = x1.ShiftAllLeftConcatMod32(x1, rot32A2).Xor(x0), y1.ShiftAllLeftConcatMod32(y1, rot32A2).Xor(y0)
		x3, y3 = x3.ShiftAllLeftConcatMod32(x3, rot32B2).Xor(x2), y3.ShiftAllLeftConcatMod32(y3, rot32B2).Xor(y2)
		x0, x2, y0, y2 = x0.Add(x3), x2.Add(x1), y0.Add(y3), y2.Add(y1)
		x3, y3 = x3.ShiftAllLeftConcatMod32(x3, rot32A3).Xor(x0), y3.ShiftAllLeftConcatMod32(y3, rot32A3).Xor(y0)
		x1, y1 = x1.ShiftAllLeftConcatMod32(x1, rot32B3).Xor(x2), y1.ShiftAllLeftConcatMod32(y1, rot32B3).Xor(y2)

		x0, x1, x2, x3 = x0.Add(k0), x1.Add(k1), x2.Add(k2), x3.Add(k3.Add(n5))
		y0, y1, y2, y3 = y0.Add(l0), y1.Add(l1), y2.Add(l2), y3.Add(l3.Add(n5))

		x0.Store(words[0].From(i))
		x1.Store(words[1].From(i))
		x2.Store(words[2].From(i))
		x3.Store(words[3].From(i))
		y0.Store(words[0].From(j))
		y1.Store(words[1].From(j))
		y2.Store(words[2].From(j))
		y3.Store(words[3].From(j))
	}
}

func zmmAt32(c *block.Column[word32], i int) vec.Zmm32 { return vec.LoadZmm32(c.From(i)) }
