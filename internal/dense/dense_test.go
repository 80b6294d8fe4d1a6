package dense

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"unsafe"

	"gophax/internal/vec"
)

func draws(rng *rand.Rand, n int) []float64 {
	x := make([]float64, n)
	for i := range x {
		x[i] = rng.NormFloat64()
	}
	return x
}

// Each kernel must give the bits of the textbook loop, and leave the rest of C alone.
func TestProductsTakeTheirTermsInOrder(t *testing.T) {
	const rows, pitch = 28, 5 * 16
	rng := rand.New(rand.NewPCG(1, 1))
	for m := 1; m < rows; m++ {
		k, count := 1+rng.IntN(9), 1+m%5
		a, b, c := draws(rng, m*k), draws(rng, k*pitch), draws(rng, rows*pitch)
		left := Operand{First: unsafe.Pointer(&a[0]), Down: 8, Across: 8 * m}
		right := Operand{First: unsafe.Pointer(&b[0]), Down: 8 * pitch, Next: 8 * StripWidth()}
		sum := func(start float64, i, j int) float64 {
			for term := range k {
				start = math.FMA(a[term*m+i], b[term*pitch+j], start)
			}
			return start
		}
		check := func(name string, n int, kernel func(Operand), entry func(old float64, i, j int) float64) {
			got, want := slices.Clone(c), slices.Clone(c)
			kernel(Operand{First: unsafe.Pointer(&got[0]), Down: 8 * pitch})
			for at, old := range c {
				if i, j := at/pitch, at%pitch; i < m && j < n {
					want[at] = entry(old, i, j)
				}
			}
			if !slices.Equal(got, want) {
				t.Errorf("%s differs for m = %d, k = %d and n = %d", name, m, k, n)
			}
		}
		check("SubtractProduct", count*StripWidth(), func(c Operand) { SubtractProduct(c, left, right, m, k, count) },
			func(old float64, i, j int) float64 { return old - sum(0, i, j) })
		if width := count * vec.Bits() / 8; vec.On() {
			check("AddProduct64", width/8, func(c Operand) { AddProduct64(c, left, right, m, k, width) }, sum)
		}
		if vec.AVX512() {
			check("SetStrips64AVX512", 8*count, func(c Operand) {
				c.Across, c.Next, right.Next = 64, 128, 128
				SetStrips64AVX512(c, left, right, m, k, count/2, count%2)
			}, func(_ float64, i, j int) float64 { return sum(0, i, j) })
		}
		if vec.AVX2() {
			check("SetStrips64", 4*count, func(c Operand) {
				c.Across, c.Next, right.Next = 32, 64, 64
				SetStrips64(c, left, right, m, k, count/2, count%2)
			}, func(_ float64, i, j int) float64 { return sum(0, i, j) })
		}
	}
}
