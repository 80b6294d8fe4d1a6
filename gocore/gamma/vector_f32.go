//go:build go1.27 && goexperiment.simd

package gamma

import (
	"simd"

	"gophax/gocore/gamma/internal/block"
	"gophax/internal/vec"
)

// Vector code must not have a range loop with no variable, which Go 1.27.3 cannot compile.

func lanes32() int { return simd.Float32s{}.Len() }

func splat32(c float32) simd.Float32s { return simd.BroadcastFloat32s(c) }

// integers32[k] holds k in every lane, up to the most terms that any series or fraction has. Where k is
// below 64, a caller may pass k&63 to avoid the bounds check.
var integers32 [cornerTerms64 + 1]simd.Float32s

func integer32(k int) simd.Float32s { return integers32[k] }

func init() {
	if vec.On() {
		broadcastIntegers32()
	}
}

func broadcastIntegers32() {
	for k := range integers32 {
		integers32[k] = splat32(float32(k))
	}
}

// shapeAt32 is at32 for shape parameters. −0 is a valid shape, and loses its sign here.
func shapeAt32(p *block.Column[float32], i int) simd.Float32s { return at32(p, i).Add(simd.Float32s{}) }

// at32 returns the vector that begins at element i.
func at32(c *block.Column[float32], i int) simd.Float32s { return simd.LoadFloat32s(c.From(i)) }

func fourAt32(c *block.Column[float32], i int) (_, _, _, _ simd.Float32s) {
	from, lanes := c.From(i), lanes32()
	return simd.LoadFloat32s(from), simd.LoadFloat32s(from[lanes:]),
		simd.LoadFloat32s(from[2*lanes:]), simd.LoadFloat32s(from[3*lanes:])
}

func wordsAt32(c *block.Column[word32], i int) simd.Uint32s { return simd.LoadUint32s(c.From(i)) }
