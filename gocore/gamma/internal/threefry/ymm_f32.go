//go:build go1.27 && goexperiment.simd && amd64

package threefry

import (
	"unsafe"

	"gophax/gocore/gamma/internal/block"
	"gophax/internal/vec"
)

const ymmLanes32 = vec.ZmmLanes32 / 2

func rotate32(x vec.Ymm32, by uint64) vec.Ymm32 {
	return x.ShiftAllLeft(by).Or(x.ShiftAllRight(8*uint64(unsafe.Sizeof(word32(0))) - by))
}

// withYmm32 is portable32 for AVX2 and one key. It takes two vectors at a time, x and y, and
// keeps the key schedule in memory, to leave the registers to x and y.
func withYmm32(words *[4]block.Column[word32], c *Counters[word32]) {
	vec.Leave()
	var schedule [6][4]vec.Ymm32
	keys := Schedule32(c)
	for s := range schedule {
		row := &keys[s]
		schedule[s][0], schedule[s][1] = vec.SplatYmm32(row[0]), vec.SplatYmm32(row[1])
		schedule[s][2], schedule[s][3] = vec.SplatYmm32(row[2]), vec.SplatYmm32(row[3])
	}
	third, fourth := schedule[0][2], schedule[0][3]
	for i := 0; i < c.N; i += 2 * ymmLanes32 {
		j, k := i+ymmLanes32, &schedule[0]
		x0, x1, x2, x3 := vec.LoadYmm32(c.Index[0].From(i)).Add(k[0]), vec.LoadYmm32(c.Index[1].From(i)).Add(k[1]), third, fourth
		y0, y1, y2, y3 := vec.LoadYmm32(c.Index[0].From(j)).Add(k[0]), vec.LoadYmm32(c.Index[1].From(j)).Add(k[1]), third, fourth
		for s := 1; s < len(schedule); s++ {
			if s%2 == 1 {
				x0, x2, y0, y2 = x0.Add(x1), x2.Add(x3), y0.Add(y1), y2.Add(y3)
				x1, y1 = rotate32(x1, rot32A0).Xor(x0), rotate32(y1, rot32A0).Xor(y0)
				x3, y3 = rotate32(x3, rot32B0).Xor(x2), rotate32(y3, rot32B0).Xor(y2)
				x0, x2, y0, y2 = x0.Add(x3), x2.Add(x1), y0.Add(y3), y2.Add(y1)
				x3, y3 = rotate32(x3, rot32A1).Xor(x0), rotate32(y3, rot32A1).Xor(y0)
				x1, y1 = rotate32(x1, rot32B1).Xor(x2), rotate32(y1, rot32B1).Xor(y2)
				x0, x2, y0, y2 = x0.Add(x1), x2.Add(x3), y0.Add(y1), y2.Add(y3)
				x1, y1 = rotate32(x1, rot32A2).Xor(x0), rotate32(y1, rot32A2).Xor(y0)
				x3, y3 = rotate32(x3, rot32B2).Xor(x2), rotate32(y3, rot32B2).Xor(y2)
				x0, x2, y0, y2 = x0.Add(x3), x2.Add(x1), y0.Add(y3), y2.Add(y1)
				x3, y3 = rotate32(x3, rot32A3).Xor(x0), rotate32(y3, rot32A3).Xor(y0)
				x1, y1 = rotate32(x1, rot32B3).Xor(x2), rotate32(y1, rot32B3).Xor(y2)
			} else {
				x0, x2, y0, y2 = x0.Add(x1), x2.Add(x3), y0.Add(y1), y2.Add(y3)
				x1, y1 = rotate32(x1, rot32A4).Xor(x0), rotate32(y1, rot32A4).Xor(y0)
				x3, y3 = rotate32(x3, rot32B4).Xor(x2), rotate32(y3, rot32B4).Xor(y2)
				x0, x2, y0, y2 = x0.Add(x3), x2.Add(x1), y0.Add(y3), y2.Add(y1)
				x3, y3 = rotate32(x3, rot32A5).Xor(x0), rotate32(y3, rot32A5).Xor(y0)
				x1, y1 = rotate32(x1, rot32B5).Xor(x2), rotate32(y1, rot32B5).Xor(y2)
				x0, x2, y0, y2 = x0.Add(x1), x2.Add(x3), y0.Add(y1), y2.Add(y3)
				x1, y1 = rotate32(x1, rot32A6).Xor(x0), rotate32(y1, rot32A6).Xor(y0)
				x3, y3 = rotate32(x3, rot32B6).Xor(x2), rotate32(y3, rot32B6).Xor(y2)
				x0, x2, y0, y2 = x0.Add(x3), x2.Add(x1), y0.Add(y3), y2.Add(y1)
				x3, y3 = rotate32(x3, rot32A7).Xor(x0), rotate32(y3, rot32A7).Xor(y0)
				x1, y1 = rotate32(x1, rot32B7).Xor(x2), rotate32(y1, rot32B7).Xor(y2)
			}
			k = &schedule[s]
			x0, x1, x2, x3 = x0.Add(k[0]), x1.Add(k[1]), x2.Add(k[2]), x3.Add(k[3])
			y0, y1, y2, y3 = y0.Add(k[0]), y1.Add(k[1]), y2.Add(k[2]), y3.Add(k[3])
		}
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
