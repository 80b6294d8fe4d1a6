package numeric

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gophax/internal/frontal/kernel"
)

// Refinement could hide an error of these kernels, so they are compared with the textbook's loops.
func TestOneColumnIsSubstitutedInPanelsOfEveryShape(t *testing.T) {
	random, nans := rand.New(rand.NewPCG(1, 2)), func(n int) []float64 { return slices.Repeat([]float64{math.NaN()}, n) }
	for size := 1; size <= 18; size++ {
		for pivots := 0; pivots <= size; pivots++ {
			entries := kernel.PanelSize(size, pivots)
			p := kernel.Panel{Values: nans(entries + 16)[8:][:entries], Pivots: pivots}
			for k := range p.Values {
				p.Values[k] = random.Float64() - 0.5
			}
			x, y := make([]float64, size+3), make([]float64, size+3)
			for _, i := range random.Perm(len(x)) {
				x[i], y[i], p.Positions = random.Float64(), random.Float64(), append(p.Positions, int32(i))
			}
			rows, from, l := p.Positions[:size], p.Positions[3:], panel[float64]{p.Values, size}
			wantX, wantY := slices.Clone(x), slices.Clone(y)
			for j := range pivots {
				for i := j + 1; i < size; i++ {
					wantX[rows[i]] -= l.column(j)[i] * wantX[rows[j]]
				}
			}
			for j := pivots - 1; j >= 0; j-- {
				wantY[rows[j]] = wantX[from[j]] * l.column(j)[j]
				for i := j + 1; i < size; i++ {
					wantY[rows[j]] -= l.column(j)[i] * wantY[rows[i]]
				}
			}
			p.Positions = rows
			oneReal.Forward(x, &p)
			oneReal.Backward(y, x, &p, from)
			isClose := func(a, b float64) bool { return math.Abs(a-b) < 1e-13 }
			if !slices.EqualFunc(x, wantX, isClose) || !slices.EqualFunc(y, wantY, isClose) {
				t.Fatalf("%d rows and %d pivots: got %v and %v, want %v and %v", size, pivots, x, y, wantX, wantY)
			}
		}
	}
}
