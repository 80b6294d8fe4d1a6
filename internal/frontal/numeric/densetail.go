package numeric

import (
	"context"

	"gophax/internal/digraph"
	"gophax/internal/frontal"
	"gophax/internal/scratch"
)

// eliminateDense factors what is left of the matrix, whose order is n, as one front. It returns
// [frontal.ErrNeedsPlan] if that front would be far larger than the matrix, or cannot be factored.
func (s *submatrix[T]) eliminateDense(ctx context.Context, n int) error {
	f := s.factors
	if n*n > 1<<20+16*len(f.Entries) {
		return frontal.ErrNeedsPlan
	}
	front := newDenseFront[T](ctx, s.mem, n)
	indexInFront := s.indexInL
	for i := range int32(f.N) {
		if s.rows[i].count != eliminated {
			indexInFront[i], front.Rows = int32(len(front.Rows)), append(front.Rows, i)
		}
	}
	for j := range int32(f.N) {
		if c := &s.columns[j]; c.length != eliminated {
			for _, e := range s.entriesOf(c) {
				*front.A.At(int(indexInFront[e.index]), len(front.Columns)) = e.value
			}
			front.Columns = append(front.Columns, j)
		}
	}
	for _, h := range s.hubs {
		for k, i := range front.Rows {
			*front.A.At(k, len(front.Columns)) = s.hubValues[h.start+int(i)]
		}
		front.Columns = append(front.Columns, h.column)
	}
	return f.appendFactors(front)
}

// wholeFront returns the whole matrix, scaled, as one front. It sets f's scales as [newSubmatrix] does, except that
// it sums duplicates first.
func (f *SparseLU[T]) wholeFront(ctx context.Context, mem *scratch.Arena, values []T) *Front[T] {
	front, n := newDenseFront[T](ctx, mem, f.N), f.N
	front.Rows, front.Columns = digraph.UpTo(mem, n), digraph.UpTo(mem, n)
	a, rowScale := front.A, f.rowScale[:n]
	for k, e := range f.Entries {
		if e.Row >= 0 {
			*a.At(int(e.Row), int(e.Column)) += values[k]
		}
	}
	clear(rowScale)
	for j := range n {
		for i, x := range a.Column(j, 0, n) {
			rowScale[i] += frontal.Abs1(x)
		}
	}
	for i, sum := range rowScale {
		rowScale[i] = reciprocalPowerOfTwo(sum)
	}
	for j := range n {
		column := a.Column(j, 0, n)
		for i, by := range rowScale {
			column[i] = frontal.Scaled(column[i], by)
		}
		f.columnScale[j] = reciprocalPowerOfTwo(largestOf(column))
		by := frontal.Scaled(T(1), f.columnScale[j])
		scale(column, column, &by)
	}
	return front
}

// newDenseFront returns a front of zeros, all of which is fully summed. Its lists Rows and Columns are empty, with
// room for n each.
func newDenseFront[T frontal.Scalar](ctx context.Context, mem *scratch.Arena, n int) *Front[T] {
	front := &Front[T]{workspace: &workspace[T]{ctx: ctx, mem: mem}, size: n, summed: n, pivoting: pivoting{threshold: usualThreshold}}
	front.A = front.matrix(&front.front, n, n)
	clear(front.A.data)
	front.Rows, front.Columns = scratch.Make[int32](mem, n)[:0], scratch.Make[int32](mem, n)[:0]
	return front
}

// appendFactors factors a dense front, and appends the result to f as the last steps of the elimination. It returns
// [frontal.ErrNeedsPlan] if the front is singular or overflows.
func (f *SparseLU[T]) appendFactors(front *Front[T]) error {
	n := front.size
	if _, err := front.lu(); err == frontal.ErrSingular || err == frontal.ErrOverflow {
		return frontal.ErrNeedsPlan
	} else if err != nil {
		return err
	}
	terms := scratch.Grow(f.mem, f.terms, n*(n+1))
	for k := range n {
		for i, x := range front.A.Column(k, k, n) {
			if x != 0 {
				terms = append(terms, term[T]{x, front.Rows[k+i]})
			}
		}
		middle, reciprocal := len(terms), *front.A.At(k, k)
		terms = append(terms, term[T]{reciprocal, front.Columns[k]})
		for j := k + 1; j < n; j++ {
			if x := *front.A.At(k, j); x != 0 {
				terms = append(terms, term[T]{x * reciprocal, front.Columns[j]})
			}
		}
		f.first = append(f.first, middle, len(terms))
	}
	f.terms = terms
	return nil
}
