package numeric

import (
	"context"
	"slices"

	"gophax/internal/frontal"
	"gophax/internal/frontal/symbolic"
	"gophax/internal/parallel"
	"gophax/internal/scratch"
)

// SelectedInverse sets z to the transposed inverse at each entry of the matrix. It finds the inverse Z on
// each front, from the root down, for about twice the work of factoring (Erisman and Tinney, 1975).
// The rows of Z are ordered as the columns of the matrix, and its columns as the rows.
func (f *Factors[T]) SelectedInverse(ctx context.Context, z []T) error { return f.invert(ctx, z, nil) }

// Z is found from the equation that the lower triangle of Z L is D⁻¹. For a symmetric matrix, a source replaces D⁻¹
// by another right-hand side. It adds to s, which starts as zeros, the block of that right-hand side in a front's
// rows from lo on and its columns from lo up to hi.
type source[T frontal.Scalar] func(w *workspace[T], number int32, s, previous Matrix[T], lo, hi int) error

// An inversion solves for one Z, called a layer, for each of its sources. A front needs its parent's Z on its own
// border, and the parent leaves that block where the front will find it.
type inversion[T frontal.Scalar] struct {
	*Factors[T]
	sources []source[T]
	slots   []T
	places  []place    // for each front
	imports []stack[T] // for each task, the blocks that fronts of other tasks have left for it
}

// A place says where a front's layers begin, one after another. If the parent is in the same task, they are on one
// of the workspace's two stacks, named squares, with room for the whole front. A front and its children are on
// different stacks, so the front can be popped after its children are pushed, and nothing has to move.
//
// If the parent is in another task, the place is at first an offset into the imports of the front's own task, which
// hold only the border. [inversion.fetchImport] then copies that to a stack, and updates the place.
type place struct{ stack, at int }

// invert solves for one Z for each of one or two sources. A nil source stands for D⁻¹. The second source gets the
// first one's Z on the same front, as its argument previous. z is set to the last Z, transposed, at each entry.
func (f *Factors[T]) invert(ctx context.Context, z []T, sources ...source[T]) error {
	var mem scratch.Arena
	defer mem.Reset()
	v := inversion[T]{f, sources, scratch.Make[T](&mem, f.Slots()+1), scratch.Make[place](&mem, len(f.Fronts)), make([]stack[T], len(f.Tasks))}
	defer release(v.imports)
	v.slots[f.Slots()] = 0
	for number := range int32(len(f.Fronts)) {
		if s := &v.imports[f.Fronts[number].Task]; f.beginsBranch(number) {
			v.places[number] = place{0, s.planned}
			border := f.border(number)
			f.eachStair(border, func(lo, hi int) { s.planned += len(sources) * (border - lo) * (hi - lo) })
		}
	}
	for _, tasks := range slices.Backward(f.Stages) {
		if err := eachTask(ctx, tasks, f.grainOf(tasks), v.runTask); err != nil {
			return err
		}
	}
	return parallel.For(ctx, len(f.Slot), 1<<17, func(lo, hi int) error {
		for k, slot := range f.Slot[lo:hi] {
			z[lo+k] = v.slots[slot]
		}
		return nil
	})
}

// border returns the order of a front's border, including any pivots that the front has delayed.
func (f *Factors[T]) border(number int32) int {
	return int(f.records[number].size - f.records[number].pivots)
}

// beginsBranch reports whether a front has no parent in its own task.
func (f *Factors[T]) beginsBranch(number int32) bool {
	front := &f.Fronts[number]
	return front.Parent == frontal.None || f.Fronts[front.Parent].Task != front.Task
}

func (v *inversion[T]) runTask(w *workspace[T], task int32) error {
	defer v.free(&v.imports[task].mem)
	for i, number := range slices.Backward(v.Tasks[task].Fronts) {
		if i%64 == 63 && w.ctx.Err() != nil {
			return w.ctx.Err()
		}
		if v.beginsBranch(number) {
			v.fetchImport(w, number)
		}
		if v.Kind == frontal.General {
			v.indexFront(w, number)
		}
		v.prefetch(number-lookAhead, false)
		layers := make([]Matrix[T], 0, 2)
		for layer := range v.sources {
			layers = append(layers, v.square(w, number, layer))
		}
		if err := v.invertFront(w, number, layers, v.sources); err != nil {
			return err
		}
		own := v.places[number]
		for c := v.Fronts[number].Child; c != frontal.None; c = v.Fronts[c].Sibling {
			v.passDown(w, c, layers, 1-own.stack)
		}
		v.readEntries(w, number, layers[len(layers)-1])
		w.squares[own.stack] = w.squares[own.stack][:own.at]
	}
	return nil
}

// pushSquares makes room for a front's layers on one of the workspace's stacks.
func (v *inversion[T]) pushSquares(w *workspace[T], number int32, stack int) {
	size, at := int(v.records[number].size), len(w.squares[stack])
	n := len(v.sources) * sizeFor(size, size)
	v.places[number], w.squares[stack] = place{stack, at}, scratch.Grow(w.mem, w.squares[stack], n)[:at+n]
}

// square returns one layer of a front that is on a stack of the workspace.
func (v *inversion[T]) square(w *workspace[T], number int32, layer int) Matrix[T] {
	size, p := int(v.records[number].size), v.places[number]
	return Matrix[T]{w.squares[p.stack][p.at+layer*sizeFor(size, size):], strideFor(size)}
}

// fetchImport moves a front's blocks from its task's imports to a stack of the workspace.
func (v *inversion[T]) fetchImport(w *workspace[T], number int32) {
	blocks, at := v.imports[v.Fronts[number].Task].data, v.places[number].at
	size, pivots := int(v.records[number].size), int(v.records[number].pivots)
	v.pushSquares(w, number, 0)
	for layer := range v.sources {
		z, border := v.square(w, number, layer).from(pivots, pivots), size-pivots
		v.eachStair(border, func(lo, hi int) {
			for j := lo; j < hi; j++ {
				at += copy(z.Column(j, lo, border), blocks[at:])
			}
			transpose(z.from(lo, hi), z.from(hi, lo), border-hi, hi-lo)
		})
	}
}

// eachStair visits the ranges of columns into which an imported block is cut. The columns from lo up to hi are
// stored only from row lo down, so a symmetric block is a staircase that takes little more than half the memory.
// Any other block is one range, and is stored whole.
func (f *Factors[T]) eachStair(order int, visit func(lo, hi int)) {
	width := order
	if f.Symmetric() {
		width = 16
	}
	for lo := 0; lo < order; lo += width {
		visit(lo, min(lo+width, order))
	}
}

// passDown gives a child its blocks of the current front's layers.
func (v *inversion[T]) passDown(w *workspace[T], child int32, layers []Matrix[T], stack int) {
	rows, columns := v.borderInParent(w, child)
	if !v.beginsBranch(child) {
		v.pushSquares(w, child, stack)
		for layer, pivots := 0, int(v.records[child].pivots); layer < len(layers); layer++ {
			gather(v.square(w, child, layer).from(pivots, pivots), layers[layer], rows, columns)
		}
		return
	}
	// The small subtrees of one task may have their parents in several other tasks.
	s := &v.imports[v.Fronts[child].Task]
	s.allocateOnce()
	to := s.data[v.places[child].at:]
	for _, z := range layers {
		v.eachStair(len(rows), func(lo, hi int) {
			gather(Matrix[T]{to, len(rows) - lo}, z, rows[lo:], columns[lo:hi])
			to = to[(len(rows)-lo)*(hi-lo):]
		})
	}
}

// borderInParent returns the rows and the columns of the current front's Z that are on a child's border.
func (f *Factors[T]) borderInParent(w *workspace[T], child int32) (rows, columns []int32) {
	if f.Kind != frontal.General {
		rows = f.rowsInParent(&f.Fronts[child])
		return rows, rows
	}
	border, pivots := f.border(child), int(f.records[child].pivots)
	w.index = scratch.Resize(w.mem, w.index, 2*border)
	rows, columns = w.index[:border], w.index[border:]
	rowPositions, columnPositions := f.positionsOf(child)
	for i := range border {
		rows[i], columns[i] = w.columnIndex[columnPositions[pivots+i]], w.rowIndex[rowPositions[pivots+i]]
	}
	return rows, columns
}

// indexFront sets the workspace's rowIndex and columnIndex for a front whose pivots may have been permuted.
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
func (v *inversion[T]) readEntries(w *workspace[T], number int32, z Matrix[T]) {
	diagonal, lower, upper := symbolic.Split(v.Analysis, v.slots, 1)
	front, first, below := &v.Fronts[number], v.Lower.First, v.Lower.Rows
	if v.Kind != frontal.General {
		for k, j := 0, front.Lo; j < front.Hi; k, j = k+1, j+1 {
			diagonal[j] = *z.At(k, k)
			for s := first[j]; s < first[j+1]; s++ {
				i := int(v.RowInFront[s])
				lower[s], upper[s] = *z.At(k, i), *z.At(i, k)
			}
		}
		return
	}
	entry := func(row, column int32) T {
		x := *z.At(int(w.columnIndex[column]), int(w.rowIndex[row]))
		return frontal.Scaled(frontal.Scaled(x, v.columnScale[column]), v.rowScale[row])
	}
	for j := front.Lo; j < front.Hi; j++ {
		diagonal[j] = entry(j, j)
		for s := first[j]; s < first[j+1]; s++ {
			lower[s], upper[s] = entry(below[s], j), entry(j, below[s])
		}
	}
}
