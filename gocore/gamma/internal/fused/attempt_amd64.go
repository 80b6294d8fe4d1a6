package fused

import (
	"math"

	"gophax/gocore/gamma/internal/block"
	"gophax/gocore/gamma/internal/threefry"
	"gophax/internal/vmath"
)

// For the assembler.
const (
	//lint:ignore U1000 the assembler reads them
	rotationsA, rotationsB = threefry.RotationsA32, threefry.RotationsB32
	//lint:ignore U1000 likewise
	columnBytes = 4 * len(block.Column[uint32]{})
)

// Run makes the attempt. It needs AVX2 and FMA.
func (a Attempt) Run() {
	schedule := threefry.Schedule32(a.Counters)
	attempt(&numbers, &schedule, &a.Counters.Index, a.Shapes, a.Words, a.Candidates, a.Values, a.Undecided.Marks(), a.Counters.N)
	a.Undecided.Recount(a.Counters.N)
}

//go:noescape
func attempt(
	c *constants, schedule *[6][4]uint32, index *[2]block.Column[uint32], shapes *block.Column[float32],
	words *[4]block.Column[uint32], candidates, values *block.Column[float32], undecided *[block.Size / 64]uint64, n int,
)

type vector [8]uint32

type constants struct {
	odd, wordScale, sqrtHalf, mantissa, largest             vector
	one, two, three, twelve, minusTwo, minusQuarter, pi     vector
	third, twoThirds, minusThird                            vector
	ln2, low, log2, halfLog2, shifter, minusHigh, minusRest vector // for the steps of vmath's logarithm and Exp32
	atanh                                                   [4]vector
	sin                                                     [5]vector
	exp                                                     [6]vector
}

var numbers = func() constants {
	word := func(w uint32) vector { return vector{w, w, w, w, w, w, w, w} }
	f := func(x float64) vector { return word(math.Float32bits(float32(x))) }
	c := constants{
		odd: word(1), wordScale: f(0x1p-32), sqrtHalf: f(math.Sqrt2 / 2), mantissa: word(1<<23 - 1), largest: f(math.MaxFloat32),
		one: f(1), two: f(2), three: f(3), twelve: f(12), minusTwo: f(-2), minusQuarter: f(-0.25), pi: f(math.Pi),
		third: f(1.0 / 3), twoThirds: f(2.0 / 3), minusThird: f(-1.0 / 3),
		ln2: f(math.Ln2), low: f(-vmath.ExpLimit32), log2: f(math.Log2E), halfLog2: f(math.Log2E / 2),
		shifter: f(3<<22 + 127), minusHigh: f(-vmath.Ln2High32), minusRest: f(vmath.Ln2High32 - math.Ln2),
	}
	for k := range c.atanh {
		c.atanh[k] = f(vmath.AtanhTerm(k))
	}
	for k := range c.sin {
		c.sin[k] = f(vmath.SinTerm(k))
	}
	for k := range c.exp {
		c.exp[k] = f(vmath.ExpTerm(k))
	}
	return c
}()
