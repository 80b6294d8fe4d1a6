package numeric

import (
	"context"
	"slices"

	"gophax/internal/frontal"
	"gophax/internal/frontal/symbolic"
	"gophax/internal/scratch"
)

// SelectedInverse sets z to the transposed inverse at each entry of the matrix. It finds the inverse Z on
// each front, from the root down, for about twice the work of factoring (Erisman and Tinney, 1975).
// The rows of Z are ordered as the columns of the matrix, and its columns as the rows.
func (f *Factors[T]) SelectedInverse(ctx context.Context, z []T) error {
	var mem scratch.Arena
	defer mem.Reset()
	slots := scratch.Make[T](&mem, f.Slots()+1)
	slots[f.Slots()] = 0
	stacks, squareAt := make([]stack[T], len(f.Tasks)), scratch.Make[int](&mem, len(f.Fronts))
	defer release(stacks)
	for _, tasks := range slices.Backward(f.Stages) {
		err := eachTask(ctx, tasks, func(w *workspace[T], task int32) error {
			defer stacks[task].mem.Reset()
			for i, number := range slices.Backward(f.Tasks[task].Fronts) {
				if i%64 == 63 && ctx.Err() != nil {
					return ctx.Err()
				}
				z, err := f.invertFront(w, number, &stacks[task], squareAt[number])
				if err != nil {
					return err
				}
				f.readEntries(w, number, z, slots)
				for c := f.Fronts[number].Child; c != frontal.None; c = f.Fronts[c].Sibling {
					squareAt[c] = f.pushSquare(w, c, z, &stacks[f.Fronts[c].Task])
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	for k, slot := range f.Slot {
		z[k] = slots[slot]
	}
	return nil
}

// A side has the operands for one triangle of Z. For the lower, z is Z and l is the panel of L. For the
// upper, z is Zᵀ and l is the panel of Uᵀ, so the same steps serve both. mirror is the transpose of z.
type side[T frontal.Scalar] struct{ z, mirror, l Matrix[T] }

// invertFront returns Z on a front, given the square block of Z on its border, which begins at s.data[at].
func (f *Factors[T]) invertFront(w *workspace[T], number int32, s *stack[T], at int) (Matrix[T], error) {
	front, size, pivots := &f.Fronts[number], int(f.records[number].size), int(f.records[number].pivots)
	l, u := f.panelsOf(number)
	z := w.matrix(&w.front, size, size)
	sides := []side[T]{{z, z, l}, {}}[:f.Triangles()]
	if !f.Symmetric() {
		mirror := w.matrix(&w.mirror, size, size)
		sides[0].mirror, sides[1] = mirror, side[T]{mirror, z, u}
	}
	if border := size - pivots; border > 0 {
		given := Matrix[T]{s.data[at:], border}
		for j := range border {
			copy(z.Column(pivots+j, pivots, size), given.Column(j, 0, border))
		}
		if !f.Symmetric() {
			transpose(sides[1].z.from(pivots, pivots), given, border, border)
		}
		if f.Fronts[front.Parent].Task == front.Task {
			s.data = s.data[:at]
		}
	}
	for hi := pivots; hi > 0; {
		lo := (hi - 1) / panelWidth(size) * panelWidth(size)
		if err := w.invertPanel(sides, lo, hi, size); err != nil {
			return z, err
		}
		hi = lo
	}
	return z, nil
}

// invertPanel extends Z from its rows and columns at hi and beyond to those at lo and beyond. Z L is upper
// triangular with the diagonal D⁻¹, so each column of Z follows from the later ones.
func (w *workspace[T]) invertPanel(sides []side[T], lo, hi, size int) error {
	k, rest := hi-lo, size-hi
	// laterTerms returns the terms of −Z L from hi on, for m rows that begin at top.
	laterTerms := func(s side[T], top, m int) (Matrix[T], error) {
		t := w.matrix(&w.panel, m, k)
		clear(t.data)
		return t, w.apply(&update[T]{c: t, a: s.z.from(top, hi), b: s.l.data[hi+lo*size:], down: size, across: 1, m: m, n: k, k: rest})
	}
	for _, s := range sides {
		t, err := laterTerms(s, hi, rest)
		if err != nil {
			return err
		}
		for j := hi - 1; j >= lo; j-- {
			subtractColumns(s.z.Column(j, hi, size), t.Column(j-lo, 0, rest), s.z.from(hi, j+1), s.l.Column(j, j+1, hi), 1, hi-j-1)
		}
		transpose(s.mirror.from(lo, hi), s.z.from(hi, lo), rest, k)
	}
	// Until a column is found, its part under the diagonal holds its terms from hi on.
	for _, s := range sides {
		t, err := laterTerms(s, lo, k)
		if err != nil {
			return err
		}
		for j := range k {
			copy(s.z.Column(lo+j, lo+j, hi), t.Column(j, j, k))
		}
	}
	t := w.matrix(&w.panel, k, 1)
	for j := hi - 1; j >= lo; j-- {
		found := t.Column(0, 0, hi-j-1)
		for _, s := range sides {
			subtractColumns(found, s.z.Column(j, j+1, hi), s.z.from(j+1, j+1), s.l.Column(j, j+1, hi), 1, hi-j-1)
			for i, x := range found {
				*s.z.At(j+1+i, j), *s.mirror.At(j, j+1+i) = x, x
			}
		}
		s := sides[0]
		diagonal := *s.z.At(j, j) + *s.l.At(j, j)
		for i := j + 1; i < hi; i++ {
			diagonal -= *s.mirror.At(i, j) * *s.l.At(i, j)
		}
		*s.z.At(j, j), *s.mirror.At(j, j) = diagonal, diagonal
	}
	return nil
}

// readEntries copies Z into the slots of the entries that a front loads, and undoes their scaling.
func (f *Factors[T]) readEntries(w *workspace[T], number int32, z Matrix[T], slots []T) {
	if w.rowIndex == nil {
		w.rowIndex, w.columnIndex = scratch.Make[int32](w.mem, f.N), scratch.Make[int32](w.mem, f.N)
	}
	rows, columns := f.positionsOf(number)
	for k := range rows {
		w.rowIndex[rows[k]], w.columnIndex[columns[k]] = int32(k), int32(k)
	}
	entry := func(row, column int32) T {
		x := *z.At(int(w.columnIndex[column]), int(w.rowIndex[row]))
		if f.Kind == frontal.General {
			x = frontal.Scaled(frontal.Scaled(x, f.columnScale[column]), f.rowScale[row])
		}
		return x
	}
	diagonal, lower, upper := symbolic.Split(f.Analysis, slots, 1)
	for j := f.Fronts[number].Lo; j < f.Fronts[number].Hi; j++ {
		diagonal[j] = entry(j, j)
		for s := f.Lower.First[j]; s < f.Lower.First[j+1]; s++ {
			lower[s], upper[s] = entry(f.Lower.Rows[s], j), entry(j, f.Lower.Rows[s])
		}
	}
}

// pushSquare pushes the square of Z on a child's border onto a stack, and returns where it begins.
func (f *Factors[T]) pushSquare(w *workspace[T], child int32, z Matrix[T], s *stack[T]) int {
	rows, columns := f.positionsOf(child)
	rows, columns = rows[f.records[child].pivots:], columns[f.records[child].pivots:]
	w.index = scratch.Resize(w.mem, w.index, len(columns))
	index := w.index
	for i, position := range columns {
		index[i] = w.columnIndex[position]
	}
	// The small subtrees of one task may have their parents in several other tasks.
	s.mu.Lock()
	defer s.mu.Unlock()
	at := s.push(len(rows) * len(rows))
	for j, position := range rows {
		to, from := s.data[at+j*len(index):][:len(index)], z.Column(int(w.rowIndex[position]), 0, z.stride)
		for i, k := range index {
			to[i] = from[k]
		}
	}
	return at
}
