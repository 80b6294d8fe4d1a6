package numeric

import (
	"gophax/internal/frontal"
	"gophax/internal/frontal/kernel"
	"gophax/internal/frontal/symbolic"
	"gophax/internal/scratch"
)

// A Pack has the factors of a small matrix in each lane of a vector. All use the analysis's order of pivots.
type Pack[T frontal.Scalar] struct {
	factors  kernel.Pack
	analysis *symbolic.Analysis
	usable   []float64 // 1 or 0 for each lane
}

// A PackWorkspace has the buffers with which one thread factors and inverts packs.
type PackWorkspace struct {
	Slots           []float64 // a pair of vectors for each slot
	matrix, inverse kernel.Parts
	healthy         []float64 // 1 for each lane that has no small pivot
	mem             *scratch.Arena
}

// NewPackWorkspace allocates the buffers for the matrices of an analysis.
func NewPackWorkspace(mem *scratch.Arena, a *symbolic.Analysis) *PackWorkspace {
	w := &PackWorkspace{Slots: makePairs(mem, a.Slots()+1), healthy: makePairs(mem, 1), mem: mem}
	w.matrix.Diagonal, w.matrix.Lower, w.matrix.Upper = symbolic.Split(a, w.Slots, kernel.Width())
	return w
}

// newFactorParts allocates a pair for each entry of the factors.
func newFactorParts(mem *scratch.Arena, a *symbolic.Analysis) kernel.Parts {
	entries := len(a.Packed.Factor.Rows)
	both := makePairs(mem, a.Triangles()*entries+1) // a kernel may point just past the end
	entries *= kernel.Width()
	return kernel.Parts{Diagonal: makePairs(mem, a.N), Lower: both[:entries], Upper: both[(a.Triangles()-1)*entries:][:entries]}
}

// NewPack allocates the factors. The analysis must have Packed set.
func NewPack[T frontal.Scalar](mem *scratch.Arena, a *symbolic.Analysis) *Pack[T] {
	return &Pack[T]{analysis: a, usable: makePairs(mem, 1), factors: kernel.Pack{
		Columns: a.Packed, Parts: newFactorParts(mem, a), Reciprocals: makePairs(mem, a.N), Complex: a.Complex, Symmetric: a.Symmetric(),
	}}
}

// Compute factors the matrices that have these values, and repeats them to fill the lanes. It overwrites v.
func (p *Pack[T]) Compute(values [][]T, precision frontal.Precision, w *PackWorkspace, v *Vectors) {
	a, slots, parts, lanes, width := p.analysis, w.Slots, frontal.Parts[T](), frontal.Lanes[T](), kernel.Width()
	clear(slots)
	var sources [kernel.MaxWidth][]float64 // for each number of a pair
	for k := range width {
		if source := frontal.Floats(values[k%lanes%len(values)]); len(source) > 0 {
			sources[k] = source[k/lanes:]
		}
	}
	k := 0
	for ; k+4 <= width && parts == 1; k += 4 {
		kernel.AddFour(slots[k:], a.Slot, sources[k], sources[k+1], sources[k+2], sources[k+3])
	}
	for ; k < width; k++ {
		for e, slot := range a.Slot {
			slots[int(slot)*width+k] += sources[k][e*parts]
		}
	}
	for lane := range p.usable {
		p.usable[lane] = 1
		if a.Complex && a.Asymmetry > 0 && lane < lanes &&
			!(hasRealDiagonal[T](a, slots, lane, lanes) && isMirrored[T](a, slots, lane, lanes, 0, len(a.Lower.Rows))) {
			p.usable[lane] = 0
		}
	}
	if a.Kind == frontal.Definite && a.Complex {
		takeHermitianPart(a, slots, lanes)
	} else if a.Asymmetry > 0 {
		kernel.Symmetrize(p.usable, &a.Lower, &w.matrix, a.Asymmetry)
	}
	kernel.Factor(&p.factors, &w.matrix, v.X)
	kernel.CheckPivots(p.usable, &p.factors, &w.matrix, 0x1p-44, a.Kind != frontal.General)
	p.rejectSingular(values, w, v, precision)
}

// Usable reports whether the matrix in a lane suited the method, and is not close to singular.
func (p *Pack[T]) Usable(lane int) bool { return p.usable[lane] != 0 }

// Scales returns nil, since a pack's matrices are not scaled.
func (p *Pack[T]) Scales() (rows, columns []float64) { return nil, nil }

// Invert does a selected inversion. It sets each slot in w.Slots to the entry that the transposed inverse of each
// lane's matrix has at that place, and sets padding's slot to 0. It overwrites v.
func (p *Pack[T]) Invert(w *PackWorkspace, v *Vectors) {
	if w.inverse.Lower == nil {
		w.inverse = newFactorParts(w.mem, p.analysis)
	}
	kernel.Invert(&w.matrix, &w.inverse, &p.factors, v.X, w.inverse.Diagonal)
	clear(w.Slots[p.analysis.Slots()*kernel.Width():])
}
