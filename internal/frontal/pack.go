package frontal

import (
	"unsafe"

	"gophax/internal/frontal/kernel"
	"gophax/internal/scratch"
)

// A pack is the factors of a small system in each lane, all with the pivots of the analysis.
type pack[T Scalar] struct {
	kernel.Pack
	analysis *Analysis
	lanes    int
	sound    []float64 // by lane: not 0 if its pivots will do
}

// lanesOf is how many numbers a pair holds.
func lanesOf[T Scalar]() int { return kernel.Width() / parts[T]() }

// getLane reads a number whose imaginary part, if any, is so many lanes after its real part.
func getLane[T Scalar](pairs []float64, at, lanes int) (x T) {
	if unsafe.Sizeof(x) == 16 {
		(*[2]float64)(unsafe.Pointer(&x))[1] = pairs[at+lanes]
	}
	*(*float64)(unsafe.Pointer(&x)) = pairs[at]
	return x
}

func setLane[T Scalar](pairs []float64, at, lanes int, x T) {
	if unsafe.Sizeof(x) == 16 {
		pairs[at+lanes] = (*[2]float64)(unsafe.Pointer(&x))[1]
	}
	pairs[at] = *(*float64)(unsafe.Pointer(&x))
}

func makePairs(mem *scratch.Arena, n int) []float64 {
	return scratch.Make[float64](mem, n*kernel.Width())
}

// triangles returns room for those of the factors.
func (a *Analysis) triangles(mem *scratch.Arena) kernel.Parts {
	entries := len(a.columns.Factor.Rows)
	both := makePairs(mem, a.sides()*entries+1) // a kernel may point just past the end
	entries *= kernel.Width()
	return kernel.Parts{Lower: both[:entries], Upper: both[(a.sides()-1)*entries:][:entries]}
}

func (a *Analysis) parts(slots []float64) (p kernel.Parts) {
	p.Diagonal, p.Lower, p.Upper = split(a, slots, kernel.Width())
	return p
}

func newPack[T Scalar](mem *scratch.Arena, a *Analysis) *pack[T] {
	p := &pack[T]{analysis: a, lanes: lanesOf[T](), sound: makePairs(mem, 1)}
	p.Pack = kernel.Pack{Columns: a.columns, Parts: a.triangles(mem), Reciprocals: makePairs(mem, a.N), Complex: a.Complex, Symmetric: a.symmetric()}
	p.Diagonal = makePairs(mem, a.N)
	return p
}

// compute factors some matrices, which repeat until the lanes are full.
func (p *pack[T]) compute(values [][]T, slots, room []float64, matrix *kernel.Parts) {
	a, size, width := p.analysis, parts[T](), kernel.Width()
	clear(slots)
	var sources [kernel.MaxWidth][]float64 // by number of a pair
	for k := range width {
		if source := floats(values[k%p.lanes%len(values)]); len(source) > 0 {
			sources[k] = source[k/p.lanes:]
		}
	}
	k := 0
	for ; k+4 <= width && size == 1; k += 4 {
		kernel.AddFour(slots[k:], a.slot, sources[k], sources[k+1], sources[k+2], sources[k+3])
	}
	for ; k < width; k++ {
		for e, slot := range a.slot {
			slots[int(slot)*width+k] += sources[k][e*size]
		}
	}
	for lane := range p.sound {
		if p.sound[lane] = 1; a.Complex && a.Asymmetry > 0 && lane < p.lanes && !isHermitian[T](a, slots, lane, p.lanes) {
			p.sound[lane] = 0
		}
	}
	if a.Kind == Definite && a.Complex {
		a.makeHermitian(slots, p.lanes)
	} else if a.Asymmetry > 0 {
		kernel.Symmetrize(p.sound, &a.lower, matrix, a.Asymmetry)
	}
	kernel.Factor(&p.Pack, matrix, room)
	kernel.Judge(p.sound, &p.Pack, matrix, a.noise(), a.Kind != General)
}

func (p *pack[T]) sweep(room *pass[T], b *block, transposed bool) {
	kernel.Solve(room.y, room.x, &p.Pack, b.places.lo, b.places.hi, transposed)
}

func (p *pack[T]) scales() (rows, columns []float64) { return nil, nil }
