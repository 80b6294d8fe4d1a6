package numeric

import (
	"gophax/internal/frontal"
	"gophax/internal/frontal/symbolic"
	"gophax/internal/scratch"
)

// A SparseLU is L D U for one matrix, as [Markowitz] makes it. Its rows and columns keep their numbers.
type SparseLU[T frontal.Scalar] struct {
	*symbolic.Analysis
	mem *scratch.Arena
	// Each step of elimination has two lists: its column of L, and its row of U. Each list begins with the
	// reciprocal of the pivot, in place of the unit diagonal. That term's index is the pivot's row in the first
	// list, and its column in the second.
	terms []term[T]
	first []int // where each list begins

	// The rows and the columns were multiplied by these before factoring.
	rowScale, columnScale []float64
}

// A term is an entry of a column, with its row; or of a row, with its column.
type term[T frontal.Scalar] struct {
	value T
	index int32
}

// Solve sets x to the solution for b, with the matrix or its transpose. It overwrites b.
func (f *SparseLU[T]) Solve(x, b []T, transposed bool) {
	in, out := f.rowScale, f.columnScale
	if transposed {
		in, out = out, in
	}
	for i, scale := range in {
		b[i] = frontal.Scaled(b[i], scale)
	}
	f.substitute(x, b, transposed)
	for i, scale := range out {
		x[i] = frontal.Scaled(x[i], scale)
	}
}

// substitute is [SparseLU.Solve] for the scaled matrix.
func (f *SparseLU[T]) substitute(x, b []T, transposed bool) {
	l, u, terms, first := 0, 1, f.terms, f.first
	if transposed {
		l, u = u, l
	}
	for k := l; k < 2*f.N; k += 2 {
		list := terms[first[k]:first[k+1]]
		known := b[list[0].index]
		for _, e := range list[1:] {
			b[e.index] -= e.value * known
		}
	}
	for k := 2*f.N - 2; k >= 0; k -= 2 {
		list := terms[first[k+u]:first[k+u+1]]
		sum := b[terms[first[k+l]].index] * list[0].value
		for _, e := range list[1:] {
			sum -= e.value * x[e.index]
		}
		x[list[0].index] = sum
	}
}

// eachPivot visits the row, the column and the reciprocal of each pivot.
func (f *SparseLU[T]) eachPivot(visit func(row, column int32, reciprocal T)) {
	for k := 0; k < 2*f.N; k += 2 {
		row, column := f.terms[f.first[k]], f.terms[f.first[k+1]]
		visit(row.index, column.index, row.value)
	}
}
