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
func (f *Factors[T]) SelectedInverse(ctx context.Context, z []T) error { return f.invert(ctx, z, nil) }

// Z is found from the equation that the lower triangle of Z L is D⁻¹. For a symmetric matrix, a source replaces D⁻¹
// by another right-hand side. It writes to s, which starts as zeros, the block of that right-hand side in a front's
// rows from lo on and its columns from lo up to hi.
type source[T frontal.Scalar] func(w *workspace[T], number int32, s, previous Matrix[T], lo, hi int) error

// invert solves for one Z for each of one or two sources. A nil source stands for D⁻¹. The second source gets the
// first one's Z on the same front, as its argument previous. z is set to the last Z, transposed, at each entry.
func (f *Factors[T]) invert(ctx context.Context, z []T, sources ...source[T]) error {
	var mem scratch.Arena
	defer mem.Reset()
	slots := scratch.Make[T](&mem, f.Slots()+1)
	slots[f.Slots()] = 0
	layers := len(sources)
	stacks, squareAt := make([]stack[T], layers*len(f.Tasks)), scratch.Make[int](&mem, layers*len(f.Fronts))
	defer release(stacks)
	for _, tasks := range slices.Backward(f.Stages) {
		err := eachTask(ctx, tasks, f.grainOf(tasks), func(w *workspace[T], task int32) (err error) {
			own := stacks[int(task)*layers:][:layers]
			defer release(own)
			for i, number := range slices.Backward(f.Tasks[task].Fronts) {
				if i%64 == 63 && ctx.Err() != nil {
					return ctx.Err()
				}
				f.indexFront(w, number)
				var z Matrix[T]
				for layer, source := range sources {
					previous := z
					z = f.popSquare(w, &w.squares[layer], number, &own[layer], squareAt[int(number)*layers+layer])
					if err := f.invertFront(w, number, z, previous, source); err != nil {
						return err
					}
					for c := f.Fronts[number].Child; c != frontal.None; c = f.Fronts[c].Sibling {
						squareAt[int(c)*layers+layer] = f.pushSquare(w, c, z, &stacks[int(f.Fronts[c].Task)*layers+layer])
					}
				}
				f.readEntries(w, number, z, slots)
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

// popSquare returns a matrix for Z on a front. It holds the block of Z on the front's border, which begins
// at s.data[at].
func (f *Factors[T]) popSquare(w *workspace[T], buffer *[]T, number int32, s *stack[T], at int) Matrix[T] {
	front, size, pivots := &f.Fronts[number], int(f.records[number].size), int(f.records[number].pivots)
	z, border := w.matrix(buffer, size, size), size-pivots
	for j := range border {
		copy(z.Column(pivots+j, pivots, size), s.data[at+j*border:])
	}
	if border > 0 && f.Fronts[front.Parent].Task == front.Task {
		s.data = s.data[:at]
	}
	return z
}

// A side has the operands for one triangle of Z. For the lower, z is Z and l is the panel of L. For the
// upper, z is Zᵀ and l is the panel of Uᵀ, so the same steps serve both. mirror is the transpose of z.
type side[T frontal.Scalar] struct{ z, mirror, l Matrix[T] }

// invertFront completes Z on a front, given its block on the border.
func (f *Factors[T]) invertFront(w *workspace[T], number int32, z, previous Matrix[T], source source[T]) error {
	size, pivots := int(f.records[number].size), int(f.records[number].pivots)
	l, u := f.panelsOf(number)
	sides := []side[T]{{z: z, mirror: z}, {}}[:f.Triangles()]
	if !f.Symmetric() {
		mirror := w.matrix(&w.mirror, size, size)
		sides[0].mirror, sides[1] = mirror, side[T]{z: mirror, mirror: z}
		transpose(mirror.from(pivots, pivots), z.from(pivots, pivots), size-pivots, size-pivots)
	}
	for hi := pivots; hi > 0; {
		lo := (hi - 1) / panelWidth(size) * panelWidth(size)
		for i := range sides {
			sides[i].l = w.unpack(&w.unpacked[i], [...]panel[T]{l, u}[i], lo, hi)
		}
		var given Matrix[T]
		if source != nil {
			given = w.matrix(&w.source, size-lo, hi-lo)
			clear(given.data)
			if err := source(w, number, given, previous, lo, hi); err != nil {
				return err
			}
		}
		if err := w.invertPanel(sides, given, lo, hi, size); err != nil {
			return err
		}
		hi = lo
	}
	return nil
}

// unpack copies a panel's columns from lo up to hi into a matrix. The rows keep their numbers.
func (w *workspace[T]) unpack(buffer *[]T, p panel[T], lo, hi int) Matrix[T] {
	m := w.matrix(buffer, p.rows, hi-lo)
	for j := lo; j < hi; j++ {
		copy(m.Column(j-lo, j, p.rows), p.column(j)[j:])
	}
	return m
}

// invertPanel extends Z from its rows and columns at hi and beyond to those at lo and beyond. Z L is upper
// triangular with the diagonal D⁻¹, so each column of Z follows from the later ones. The matrix named given
// is empty, or has the right-hand side that a [source] wrote.
func (w *workspace[T]) invertPanel(sides []side[T], given Matrix[T], lo, hi, size int) error {
	k, rest := hi-lo, size-hi
	// laterTerms returns the terms of −Z L from hi on, for m rows that begin at top.
	laterTerms := func(s side[T], top, m int) (Matrix[T], error) {
		t := w.matrix(&w.panel, m, k)
		clear(t.data)
		for j := 0; given.data != nil && j < k; j++ {
			copy(t.Column(j, 0, m), given.Column(j, top-lo, top-lo+m))
		}
		return t, w.apply(&update[T]{c: t, a: s.z.from(top, hi), b: s.l.data[hi:], down: s.l.stride, across: 1, m: m, n: k, k: rest})
	}
	for _, s := range sides {
		t, err := laterTerms(s, hi, rest)
		if err != nil {
			return err
		}
		for j := hi - 1; j >= lo; j-- {
			subtractColumns(s.z.Column(j, hi, size), t.Column(j-lo, 0, rest), s.z.from(hi, j+1), s.l.Column(j-lo, j+1, hi), 1, hi-j-1)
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
			subtractColumns(found, s.z.Column(j, j+1, hi), s.z.from(j+1, j+1), s.l.Column(j-lo, j+1, hi), 1, hi-j-1)
			for i, x := range found {
				*s.z.At(j+1+i, j), *s.mirror.At(j, j+1+i) = x, x
			}
		}
		s := sides[0]
		diagonal := *s.z.At(j, j)
		if given.data == nil {
			diagonal += *s.l.At(j, j-lo)
		}
		for i := j + 1; i < hi; i++ {
			diagonal -= *s.mirror.At(i, j) * *s.l.At(i, j-lo)
		}
		*s.z.At(j, j), *s.mirror.At(j, j) = diagonal, diagonal
	}
	return nil
}

// indexFront sets the workspace's rowIndex and columnIndex for a front.
func (f *Factors[T]) indexFront(w *workspace[T], number int32) {
	if w.rowIndex == nil {
		w.rowIndex, w.columnIndex = scratch.Make[int32](w.mem, f.N), scratch.Make[int32](w.mem, f.N)
	}
	rows, columns := f.positionsOf(number)
	for k := range rows {
		w.rowIndex[rows[k]], w.columnIndex[columns[k]] = int32(k), int32(k)
	}
}

// readEntries copies Z into the slots of the entries that a front loads, and undoes their scaling.
func (f *Factors[T]) readEntries(w *workspace[T], number int32, z Matrix[T], slots []T) {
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
