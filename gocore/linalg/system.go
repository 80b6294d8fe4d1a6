package linalg

import (
	"math/cmplx"

	"gonum.org/v1/gonum/blas"

	"gophax/gocore/linalg/internal/batch"
	"gophax/internal/scratch"
)

// A system is a left-hand side, factored and ready for any right-hand side.
type system struct {
	*batch.System
	a      matrix
	pivots []int
	scale  float64 // of the matrix
	info   int     // 0, or the number of the first pivot that failed
}

func newSystem(mem *scratch.Arena, s *batch.System) *system {
	return &system{System: s, a: matrixFor(mem, &s.A), pivots: scratch.Make[int](mem, s.A.Rows)}
}

// prepare loads and scales the matrix of element i, and drops what is not to be read.
func (s *system) prepare(i int) {
	s.a.load(&s.A, i)
	switch {
	case s.Structure == batch.General:
		s.scale = s.a.rescale()
		s.a.isolateInfinities()
		return
	case s.Structure == batch.PositiveDefinite:
		s.a.keep(s.Read)
		s.scale = s.a.rescale()
		s.a.symmetrise(s.Read)
		return
	case s.Structure.Upper():
		s.a.keep(batch.Upper)
	case s.Structure != batch.FactoredLU:
		s.a.keep(batch.Lower)
	}
	if s.Structure.Unit() {
		s.a.setDiagonal(1)
	}
	s.scale = 1 // substitution needs no room
}

// factor follows prepare.
func (s *system) factor() {
	s.info = 0
	switch {
	case s.Structure == batch.PositiveDefinite:
		s.info = s.a.factorCholesky()
		return
	case s.Structure == batch.General:
		s.a.factorLU(s.pivots)
	}
	for k := s.a.rows - 1; k >= 0; k-- {
		if s.a.at(k, k) == 0 {
			s.info = k + 1
		}
	}
}

// apply multiplies b by the inverse of the scaled matrix.
func (s *system) apply(b matrix) {
	triangle, first, second := blas.Lower, blas.NoTrans, blas.ConjTrans
	if s.Structure.Upper() {
		triangle, first, second = blas.Upper, second, first
	}
	switch factored := s.Structure == batch.General || s.Structure == batch.FactoredLU; {
	case factored && s.Transpose:
		b.substitute(s.a, blas.Upper, blas.Trans, blas.NonUnit)
		b.substitute(s.a, blas.Lower, blas.Trans, blas.Unit)
		for k := b.rows - 1; k >= 0; k-- {
			b.swapRows(k, s.pivots[k])
		}
	case factored:
		for k, row := range s.pivots {
			b.swapRows(k, row)
		}
		b.substitute(s.a, blas.Lower, blas.NoTrans, blas.Unit)
		b.substitute(s.a, blas.Upper, blas.NoTrans, blas.NonUnit)
	case s.Structure.Hermitian():
		// The transpose of a Hermitian matrix is its conjugate.
		b.conjugate(s.Transpose)
		b.substitute(s.a, triangle, first, blas.NonUnit)
		b.substitute(s.a, triangle, second, blas.NonUnit)
		b.conjugate(s.Transpose)
	case s.Transpose:
		b.substitute(s.a, triangle, blas.Trans, blas.NonUnit)
	default:
		b.substitute(s.a, triangle, blas.NoTrans, blas.NonUnit)
	}
}

// conjugate conjugates the matrix, if it is complex and that is wanted.
func (b matrix) conjugate(wanted bool) {
	if wanted && b.parts == 2 {
		kernels.Dscal(len(b.data)/2, -1, b.data[1:], 2)
	}
}

// substitute solves with one triangle of t, in place.
func (b matrix) substitute(t matrix, triangle blas.Uplo, op blas.Transpose, diagonal blas.Diag) {
	if !t.finite() {
		b.substituteFully(t, triangle, op, diagonal)
	} else if b.parts == 2 {
		kernels.Ztrsm(blas.Left, triangle, op, diagonal, b.rows, b.cols, 1, t.complexes(), t.stride(), b.complexes(), b.stride())
	} else {
		kernels.Dtrsm(blas.Left, triangle, op, diagonal, b.rows, b.cols, 1, t.data, t.stride(), b.data, b.stride())
	}
}

// substituteFully is substitute with no product skipped, and with true divisions.
func (b matrix) substituteFully(t matrix, triangle blas.Uplo, op blas.Transpose, diagonal blas.Diag) {
	entry := func(i, j int) complex128 {
		switch op {
		case blas.Trans:
			return t.at(j, i)
		case blas.ConjTrans:
			return cmplx.Conj(t.at(j, i))
		}
		return t.at(i, j)
	}
	first, step := 0, 1
	if (triangle == blas.Upper) == (op == blas.NoTrans) {
		first, step = b.rows-1, -1
	}
	for i := first; i >= 0 && i < b.rows; i += step {
		for k := first; k != i; k += step {
			b.subtractRow(i, entry(i, k), k, 0)
		}
		for j := 0; j < b.cols && diagonal == blas.NonUnit; j++ {
			b.set(i, j, b.at(i, j)/entry(i, i))
		}
	}
}

// nudgeColumns scales each column by nudgeFor, and records the scales.
func (b matrix) nudgeColumns(scales []float64) {
	clear(scales)
	for i := range b.rows {
		for j, x := range b.row(i) {
			scales[j/b.parts] = max(scales[j/b.parts], finiteSize(x))
		}
	}
	for j, magnitude := range scales {
		scales[j] = nudgeFor(magnitude)
	}
	b.scaleColumns(func(j int) float64 { return scales[j] })
}

func (b matrix) scaleColumns(scale func(j int) float64) {
	for i := range b.rows {
		row := b.row(i)
		for j := range row {
			row[j] *= scale(j / b.parts)
		}
	}
}
