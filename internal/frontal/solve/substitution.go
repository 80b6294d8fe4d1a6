package solve

import (
	"gophax/internal/frontal"
	"gophax/internal/frontal/kernel"
	"gophax/internal/frontal/numeric"
	"gophax/internal/frontal/symbolic"
	"gophax/internal/scratch"
)

// A factorisation is a [numeric.Factors] or a [numeric.Pack].
type factorisation interface {
	Substitute(v *numeric.Vectors, b *symbolic.Block, transposed bool, sweeps kernel.Sweeps)
	RootsOfPivots(dst []float64, lane int)
	Scales() (rows, columns []float64)
}

// An rhs is one right-hand side and its solution, which travel in one lane of the vectors.
type rhs[T frontal.Scalar] struct {
	lane, system, column int
	values               []T // of its matrix
	b, x, residual       []T
	accuracy
	unrefinedError float64 // normwise, before any step of refinement
}

// A workspace has the buffers with which one thread solves a vector's worth of right-hand sides. Substitution
// reads the right-hand sides from X, and leaves the solutions in Y. Both belong to the embedded Vectors, and
// are permuted and scaled as the factors are.
type workspace[T frontal.Scalar] struct {
	*symbolic.Analysis
	numeric.Vectors
	mem   *scratch.Arena
	terms []float64 // |A| |x|
	lanes [kernel.MaxWidth]rhs[T]
	spare []T // of length N, or nil

	improving [kernel.MaxWidth]*rhs[T] // here so that it is not allocated for each refinement
}

// newWorkspace returns a workspace. With oneLane, it holds a single right-hand side, and cannot serve a pack.
func newWorkspace[T frontal.Scalar](mem *scratch.Arena, a *symbolic.Analysis, oneLane bool) *workspace[T] {
	w := &workspace[T]{Analysis: a, mem: mem}
	if !a.Markowitz {
		w.Vectors = numeric.NewVectors(mem, a, oneLane)
	}
	return w
}

// rhs assigns a lane to one right-hand side of a system. Only LU is refined, so any other kind solves in place.
func (w *workspace[T]) rhs(lane, system, column int, values []T) *rhs[T] {
	r := &w.lanes[lane]
	r.lane, r.system, r.column, r.values = lane, system, column, values
	if r.b == nil {
		r.b = scratch.Make[T](w.mem, w.N)
		if r.x = r.b; w.Kind == frontal.General {
			r.x, r.residual = scratch.Make[T](w.mem, w.N), scratch.Make[T](w.mem, w.N)
		}
	}
	return r
}

// InPlace returns a function that overwrites b with the solution of a system or its transpose. The kind
// must not be General. Each thread needs a function of its own.
func InPlace[T frontal.Scalar](mem *scratch.Arena, f *numeric.Factors[T]) func(b []T, transposed bool) {
	w, one := newWorkspace[T](mem, f.Analysis, true), []*rhs[T]{{}}
	return func(b []T, transposed bool) {
		one[0].b, one[0].x = b, b
		w.solve(f, one, transposed, false)
	}
}

// solve sets each x to the solution for b. If correcting is set, it instead adds to x the solution for the residual.
func (w *workspace[T]) solve(f factorisation, columns []*rhs[T], transposed, correcting bool) {
	in, out := w.RowPosition, w.ColumnPosition
	inScale, outScale := f.Scales()
	if transposed {
		in, out, inScale, outScale = out, in, outScale, inScale
	}
	width, lanes := w.Width, w.Width/frontal.Parts[T]()
	if len(columns) < lanes {
		clear(w.X) // or the idle lanes might hold subnormal numbers, which are slow
	}
	// Copy all the lanes of a stretch of rows together, while that part of X is in the CPU's cache.
	const stretch = 256
	for lo := 0; lo < w.N; lo += stretch {
		for _, r := range columns {
			source := r.b
			if correcting {
				source = r.residual
			}
			toLane(w.X[r.lane:], source[lo:], in[lo:min(lo+stretch, w.N)], inScale, width, lanes)
		}
	}
	for k := range int32(len(w.Blocks)) {
		if transposed {
			k = int32(len(w.Blocks)) - 1 - k
			f.Substitute(&w.Vectors, &w.Blocks[k], true, kernel.BothSweeps)
		}
		if coupling := w.Coupling.Heads(k); len(coupling) > 0 {
			w.subtractCoupling(columns, coupling, inScale, outScale, transposed)
		}
		if !transposed {
			f.Substitute(&w.Vectors, &w.Blocks[k], false, kernel.BothSweeps)
		}
	}
	for lo := 0; lo < w.N; lo += stretch {
		positions := out[lo:min(lo+stretch, w.N)]
		for _, r := range columns {
			if !correcting {
				fromLane(r.x[lo:], w.Y[r.lane:], positions, outScale, width, lanes)
				continue
			}
			fromLane(r.residual[lo:], w.Y[r.lane:], positions, outScale, width, lanes)
			for i := range positions {
				r.x[lo+i] += r.residual[lo+i]
			}
		}
	}
}

// subtractCoupling takes entries that couple blocks, and subtracts their terms from the right-hand sides.
func (w *workspace[T]) subtractCoupling(columns []*rhs[T], entries []int32, inScale, outScale []float64, transposed bool) {
	width, lanes := w.Width, w.Width/frontal.Parts[T]()
	for _, k := range entries {
		equation, unknown := int(w.RowPosition[w.Entries[k].Row]), int(w.ColumnPosition[w.Entries[k].Column])
		if transposed {
			equation, unknown = unknown, equation
		}
		before, after := 1.0, 1.0
		if inScale != nil {
			before, after = outScale[unknown], inScale[equation]
		}
		for _, r := range columns {
			known, at := frontal.GetLane[T](w.Y, unknown*width+r.lane, lanes), equation*width+r.lane
			term := frontal.Scaled(r.values[k]*frontal.Scaled(known, before), after)
			frontal.SetLane(w.X, at, lanes, frontal.GetLane[T](w.X, at, lanes)-term)
		}
	}
}

// toLane permutes and scales a vector into the first lane of pairs, as in [numeric.Vectors]. The scales may be nil.
func toLane[T frontal.Scalar](pairs []float64, source []T, positions []int32, scales []float64, width, lanes int) {
	source = source[:len(positions)]
	if scales == nil {
		for i, position := range positions {
			frontal.SetLane(pairs, int(position)*width, lanes, source[i])
		}
		return
	}
	for i, position := range positions {
		frontal.SetLane(pairs, int(position)*width, lanes, frontal.Scaled(source[i], scales[position]))
	}
}

// fromLane copies the first lane of some pairs into a vector. Like toLane, it multiplies by the scales.
func fromLane[T frontal.Scalar](dst []T, pairs []float64, positions []int32, scales []float64, width, lanes int) {
	dst = dst[:len(positions)]
	if scales == nil {
		for i, position := range positions {
			dst[i] = frontal.GetLane[T](pairs, int(position)*width, lanes)
		}
		return
	}
	for i, position := range positions {
		dst[i] = frontal.Scaled(frontal.GetLane[T](pairs, int(position)*width, lanes), scales[position])
	}
}
