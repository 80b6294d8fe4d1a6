package numeric

import (
	"context"
	"math"
	"slices"

	"gophax/internal/frontal"
	"gophax/internal/frontal/kernel"
	"gophax/internal/frontal/symbolic"
	"gophax/internal/scratch"
	"gophax/internal/vec"
)

// Vectors holds a right-hand side in each lane of X, and its solution in Y. For each position (an index
// into the reordered matrix), X and Y each have a pair: the two SIMD vectors that package kernel works on.
// The pairs of the analysis's [symbolic.Ghosts] follow in the capacity of X.
type Vectors struct {
	*kernel.PanelKernels
	X, Y  []float64
	panel kernel.Panel // here so that it is not allocated for each call
}

// NewVectors allocates X and Y for the matrices of an analysis. With oneLane they hold a single right-hand side,
// and cannot serve a pack.
func NewVectors(mem *scratch.Arena, a *symbolic.Analysis, oneLane bool) Vectors {
	v, ghosts := Vectors{PanelKernels: kernel.Panels}, 0
	if oneLane && a.Complex {
		v.PanelKernels = oneComplex
	} else if oneLane {
		v.PanelKernels = oneReal
	}
	if a.Ghosts != nil {
		ghosts = len(a.Ghosts.ByTask.Head)
	}
	v.X = scratch.Make[float64](mem, (a.N+ghosts)*v.Width)[:a.N*v.Width]
	// Without pivoting, a row and its unknown have the same position, so Y can share the memory of X.
	if v.Y = v.X; a.Kind == frontal.General {
		v.Y = scratch.Make[float64](mem, len(v.X))
	}
	return v
}

func makePairs(mem *scratch.Arena, n int) []float64 {
	return scratch.Make[float64](mem, n*kernel.Width())
}

// Substitute solves with one diagonal block, or its transpose. Forward substitution works in that block's part
// of X, and back substitution solves from there into Y.
func (f *Factors[T]) Substitute(v *Vectors, b *symbolic.Block, transposed bool, sweeps kernel.Sweeps) {
	// The stages cover the whole matrix, so they pay only for a block that has most of the fronts.
	if f.Ghosts != nil && 2*int(b.Fronts.Hi-b.Fronts.Lo) > len(f.Fronts) {
		f.substituteInStages(v, b.Fronts, transposed, sweeps)
		return
	}
	for number := b.Fronts.Lo; sweeps != kernel.OnlyBackward && number < b.Fronts.Hi; number++ {
		f.setPanel(&v.panel, number, transposed)
		v.Forward(v.X, &v.panel)
	}
	for number := b.Fronts.Hi - 1; sweeps != kernel.OnlyForward && number >= b.Fronts.Lo; number-- {
		v.Backward(v.Y, v.X, &v.panel, f.setPanel(&v.panel, number, !transposed))
	}
}

// setPanel sets p to a front's panel of L, or of Uᵀ if upper is set. It returns the other panel's positions.
func (f *Factors[T]) setPanel(p *kernel.Panel, number int32, upper bool) []int32 {
	r, side := &f.records[number], vec.OneIf(upper)
	rows, columns := f.positionsOf(number)
	if upper {
		rows, columns = columns, rows
	}
	p.Values = frontal.Floats(f.panels.get(r.panels[side], kernel.PanelSize(int(r.size), int(r.pivots))))
	p.Positions, p.Pivots, p.Complex = rows, int(r.pivots), f.Complex
	return columns
}

// substituteInStages runs the tasks of each stage on all threads.
func (f *Factors[T]) substituteInStages(v *Vectors, fronts symbolic.Range, transposed bool, sweeps kernel.Sweeps) {
	width, byTask := v.Width, f.Ghosts.ByTask
	ghostsOf := func(task int32) []float64 {
		return v.X[(f.N+int(byTask.First[task]))*width : (f.N+int(byTask.First[task+1]))*width]
	}
	// A substitution is too short to need cancelling, so only a bug can make it fail.
	each := func(tasks []int32, do func(w *workspace[T], task int32) error) {
		if err := eachTask(context.Background(), tasks, 1, do); err != nil {
			panic(err)
		}
	}
	for stage := 0; sweeps != kernel.OnlyBackward && stage < len(f.Stages); stage++ {
		each(f.Stages[stage], func(w *workspace[T], task int32) error {
			clear(ghostsOf(task))
			var p kernel.Panel
			for _, number := range f.Tasks[task].Fronts {
				if !fronts.Has(number) {
					continue
				}
				f.prefetch(number+lookAhead, transposed)
				f.setPanel(&p, number, transposed)
				if ghosts := f.Ghosts.ByFront.Heads(number); len(ghosts) > 0 {
					w.index = scratch.Resize(w.mem, w.index, len(p.Positions))
					copy(w.index, p.Positions)
					copy(w.index[len(w.index)-len(ghosts):], ghosts)
					p.Positions = w.index
				}
				v.Forward(v.X, &p)
			}
			return nil
		})
		for _, task := range f.Stages[stage] {
			v.AddPairs(v.X, ghostsOf(task), byTask.Heads(task))
		}
	}
	for stage := len(f.Stages) - 1; sweeps != kernel.OnlyForward && stage >= 0; stage-- {
		each(f.Stages[stage], func(w *workspace[T], task int32) error {
			var p kernel.Panel
			for _, number := range slices.Backward(f.Tasks[task].Fronts) {
				if fronts.Has(number) {
					f.prefetch(number-lookAhead, !transposed)
					v.Backward(v.Y, v.X, &p, f.setPanel(&p, number, !transposed))
				}
			}
			return nil
		})
	}
}

// Substitute is [Factors.Substitute] with a different matrix in each lane.
func (p *Pack[T]) Substitute(v *Vectors, b *symbolic.Block, transposed bool, sweeps kernel.Sweeps) {
	kernel.Solve(v.Y, v.X, &p.factors, b.Positions.Lo, b.Positions.Hi, transposed, sweeps)
}

// RootsOfPivots sets dst to the square root of each position's pivot, for a definite matrix. The second argument
// is a lane, which only a [Pack] needs.
func (f *Factors[T]) RootsOfPivots(dst []float64, _ int) {
	for row, reciprocal := range f.reciprocals {
		dst[row] = math.Sqrt(1 / frontal.Real(reciprocal))
	}
}

// RootsOfPivots is [Factors.RootsOfPivots] for the matrix in one lane.
func (p *Pack[T]) RootsOfPivots(dst []float64, lane int) {
	for j, width := 0, kernel.Width(); j < len(dst); j++ {
		dst[j] = math.Sqrt(p.factors.Diagonal[j*width+lane])
	}
}
