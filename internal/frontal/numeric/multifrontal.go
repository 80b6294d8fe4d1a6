package numeric

import (
	"context"
	"math"
	"slices"
	"sync"
	"sync/atomic"

	"gophax/internal/frontal"
	"gophax/internal/frontal/kernel"
	"gophax/internal/frontal/symbolic"
	"gophax/internal/parallel"
	"gophax/internal/scratch"
)

// A stack holds the contribution blocks of one task's fronts. An [inversion] also uses one, as a plain buffer of
// a planned length, for the blocks that a task imports.
type stack[T frontal.Scalar] struct {
	mem      scratch.Arena
	data     []T
	planned  int          // how many values allocateOnce allocates
	mu       sync.Mutex   // guards allocateOnce
	exported atomic.Int32 // how many of its blocks other tasks have read
	failed   bool         // its task has ended in an error
}

// allocateOnce gives the stack its planned length. Several threads may call it.
func (s *stack[T]) allocateOnce() {
	s.mu.Lock()
	defer s.mu.Unlock() // a sync.Once would count as done if memory ran out
	if s.data == nil {
		s.data = scratch.Make[T](&s.mem, s.planned)
	}
}

func (s *stack[T]) push(n int) (at int) {
	at = len(s.data)
	s.data = scratch.Grow(&s.mem, s.data, n)[:at+n]
	return at
}

func release[T frontal.Scalar](stacks []stack[T]) {
	for i := range stacks {
		stacks[i].mem.Reset()
	}
}

// Compute factors the matrix that has these values at its entries. The kind must not be General.
func (f *Factors[T]) Compute(ctx context.Context, values []T) error {
	var mem scratch.Arena
	defer mem.Reset()
	slots, err := Assemble(ctx, &mem, f.Analysis, values)
	if err != nil {
		return err
	}
	return f.eliminateAll(ctx, slots)
}

// eliminateAll is the multifrontal method with delayed pivots (Duff and Reid, 1983).
func (f *Factors[T]) eliminateAll(ctx context.Context, slots []T) error {
	clear(f.records)
	f.panels.next, f.indices.next, f.sign = location{}, location{}, 0
	stacks := make([]stack[T], len(f.Tasks))
	defer release(stacks)
	for _, tasks := range f.Stages {
		err := eachTask(ctx, tasks, f.grainOf(tasks), func(w *workspace[T], task int32) error {
			stacks[task].data = scratch.Make[T](&stacks[task].mem, f.Tasks[task].StackSize)[:0]
			for i, number := range f.Tasks[task].Fronts {
				if i%64 == 63 && ctx.Err() != nil {
					return ctx.Err()
				}
				if err := f.eliminate(w, number, slots, stacks); err != nil {
					stacks[task].failed = true
					return err
				}
			}
			return nil
		})
		if err != nil {
			// Whether the tasks after the first failure have run depends on the threads, so hide their growth from isDoubtful.
			first := slices.IndexFunc(tasks, func(task int32) bool { return stacks[task].failed })
			for _, task := range tasks[first+1:] {
				for _, number := range f.Tasks[task].Fronts {
					f.records[number].largest = 0
				}
			}
			return err
		}
	}
	return nil
}

// grainOf returns how many tasks of a stage a thread takes at a time. A few tasks with very large fronts run one
// after another, since one such front keeps all threads busy, and only one is then in memory.
func (f *Factors[T]) grainOf(tasks []int32) int {
	if len(tasks) >= 4*parallel.Threads() {
		return 1
	}
	for _, task := range tasks {
		if fronts := f.Tasks[task].Fronts; len(fronts) == 0 || int(f.Fronts[fronts[0]].Size) < wideFront*parallel.Threads() {
			return 1
		}
	}
	return len(tasks)
}

// eliminate assembles and factors one front, stores its panels, and pushes its contribution block.
func (f *Factors[T]) eliminate(w *workspace[T], number int32, slots []T, stacks []stack[T]) (err error) {
	plan, r, symmetric := &f.Fronts[number], &f.records[number], f.Symmetric()
	planned, delayed := plan.Pivots(), 0
	for c := plan.Child; c != frontal.None; c = f.Fronts[c].Sibling {
		delayed += int(f.records[c].size-f.records[c].pivots) - f.Fronts[c].Border()
	}
	size := int(plan.Size) + delayed
	if f.pivoting.mayGiveUp && delayed > 32+int(plan.Size) && float64(size)*float64(size)*float64(size) > f.Work {
		return errManyDelays
	}
	front := Front[T]{workspace: w, size: size, summed: planned + delayed, pivoting: f.pivoting, leastPivot: f.LeastPivot}
	*r = frontRecord{size: int32(size), indices: location{0, 2 * plan.FirstRow}}
	r.panels[0].at, r.panels[1].at = plan.FirstValue, plan.FirstValue+(f.Triangles()-1)*f.Stored
	if delayed > 0 {
		if err := frontal.MustFit(grownFactors, 3*float64(size)*float64(size)*float64(f.ScalarBytes())); err != nil {
			return err
		}
		if r.indices, err = extend(f, &f.indices, 2*size); err != nil {
			return err
		}
	}
	if f.Kind == frontal.General {
		front.Rows, front.Columns = f.positionsOf(number)
		positions := f.Rows[plan.FirstRow:][:plan.Size]
		copy(front.Rows, positions[:planned])
		copy(front.Rows[front.summed:], positions[planned:])
		copy(front.Columns, front.Rows)
	}
	front.A = w.newFront(size, symmetric)
	f.placeDelayed(&front, plan)
	if size < wideFront {
		f.extendAdd(&front, plan, stacks, 0, size)
	} else if err := front.inParallel(func(front *Front[T], lo, hi int) { f.extendAdd(front, plan, stacks, lo, hi) }); err != nil {
		return err
	}
	f.popChildren(plan, stacks)
	f.load(&front, plan, slots)

	pivots := front.summed
	if f.Laplacian {
		w.mirror = scratch.Resize(w.mem, w.mirror, size)
		front.leaks = w.mirror
	}
	switch {
	case f.primal != nil:
		l, _ := f.primal.panelsOf(number)
		err = front.ldlTangent(l)
	case symmetric:
		err = front.ldl()
	default:
		if pivots, err = front.lu(); err == frontal.ErrSingular {
			for j := range size { // record the growth so far, which may be why the front seems singular
				r.largest = max(r.largest, largestOf(front.A.Column(j, 0, j)))
			}
		}
	}
	if r.pivots = int32(pivots); err == nil && kernel.PanelSize(size, pivots) > kernel.PanelSize(int(plan.Size), planned) {
		r.panels[0], err = extend(f, &f.panels, 2*kernel.PanelSize(size, pivots))
		r.panels[1] = location{r.panels[0].chunk, r.panels[0].at + kernel.PanelSize(size, pivots)}
	}
	if err != nil {
		return err
	}
	s := &stacks[plan.Task]
	r.contribution = s.push(f.ContributionSize(size - pivots))
	if !symmetric {
		f.storeUpper(&front, number)
	}
	if size < wideFront {
		f.storeColumns(&front, number, s, 0, size)
		return nil
	}
	return front.inParallel(func(front *Front[T], lo, hi int) { f.storeColumns(front, number, s, lo, hi) })
}

// popChildren drops the contribution blocks of a front's children, and frees any stack that has no other use.
func (f *Factors[T]) popChildren(plan *symbolic.Front, stacks []stack[T]) {
	for c := plan.Child; c != frontal.None; c = f.Fronts[c].Sibling {
		task := f.Fronts[c].Task
		switch s := &stacks[task]; {
		case task == plan.Task:
			s.data = s.data[:min(len(s.data), f.records[c].contribution)]
		case int(s.exported.Add(1)) == f.Tasks[task].Exports:
			f.free(&s.mem)
		}
	}
}

// free empties an arena. If the factors are large, it does not keep the memory for reuse, which would raise the peak.
func (f *Factors[T]) free(mem *scratch.Arena) {
	if f.FactorBytes() > 1<<29 {
		mem.Discard()
	}
	mem.Reset()
}

// A front of at least this order is assembled and stored on several threads.
const wideFront = 512

// inParallel calls do on ranges of the columns. It passes a copy of the front, which keeps the caller's off the heap.
func (f Front[T]) inParallel(do func(front *Front[T], lo, hi int)) error {
	return parallel.For(f.ctx, f.size, stepWidth/2, func(lo, hi int) error {
		do(&f, lo, hi)
		return nil
	})
}

// column returns column j of a front, indexed by row.
func (f *Front[T]) column(j int, symmetric bool) []T {
	if symmetric {
		return triangle[T](f.A).column(j)
	}
	return f.A.data[j*f.A.stride:]
}

// load adds the entries of the matrix to a front.
func (f *Factors[T]) load(front *Front[T], plan *symbolic.Front, slots []T) {
	planned, symmetric := plan.Pivots(), f.Symmetric()
	diagonal, lower, upper := symbolic.Split(f.Analysis, slots, 1)
	for k, x := range diagonal[plan.Lo:plan.Hi] {
		column := front.column(k, symmetric)
		column[k] += x
		for s, end := f.Lower.First[int(plan.Lo)+k], f.Lower.First[int(plan.Lo)+k+1]; s < end; s++ {
			i := int(f.RowInFront[s])
			if symmetric {
				column[i] += frontal.Scaled(lower[s], 0.5) // the slot has the sum of both triangles
				continue
			}
			if i >= planned {
				i += front.summed - planned
			}
			column[i] += lower[s]
			*front.A.At(k, i) += upper[s]
		}
	}
}

// rowsInParent returns the index of each row of a front's planned border in the plan of its parent.
func (f *Factors[T]) rowsInParent(child *symbolic.Front) []int32 {
	return f.RowInParent[child.FirstRow+child.Pivots() : child.FirstRow+int(child.Size)]
}

// placeDelayed puts the children's delayed pivots between a front's own pivots and its border. If there are
// any, it lists in front.index where each row of each child's contribution block goes.
func (f *Factors[T]) placeDelayed(front *Front[T], plan *symbolic.Front) {
	planned := int32(plan.Pivots())
	next, delayed := planned, int32(front.summed)-planned
	front.index = front.index[:0]
	for c := plan.Child; delayed > 0 && c != frontal.None; c = f.Fronts[c].Sibling {
		r, border := &f.records[c], f.rowsInParent(&f.Fronts[c])
		rows, columns := f.positionsOf(c)
		front.index = scratch.Grow(front.mem, front.index, int(r.size-r.pivots))
		for k := int(r.pivots); k < int(r.size)-len(border); k++ {
			front.Rows[next], front.Columns[next], front.index = rows[k], columns[k], append(front.index, next)
			next++
		}
		for _, i := range border {
			if i >= planned {
				i += delayed
			}
			front.index = append(front.index, i)
		}
	}
}

// extendAdd sets a front's columns from lo up to hi to the sum of its children's contribution blocks.
func (f *Factors[T]) extendAdd(front *Front[T], plan *symbolic.Front, stacks []stack[T], lo, hi int) {
	symmetric, placed := f.Symmetric(), front.index
	if hi < front.size {
		clear(front.A.data[front.start(lo, symmetric):front.start(hi, symmetric)])
	} else {
		clear(front.A.data[front.start(lo, symmetric):])
	}
	for c := plan.Child; c != frontal.None; c = f.Fronts[c].Sibling {
		child, r := &f.Fronts[c], &f.records[c]
		index := f.rowsInParent(child)
		if len(placed) > 0 {
			index, placed = placed[:r.size-r.pivots], placed[r.size-r.pivots:]
		}
		values, rows := stacks[child.Task].data[r.contribution:], index
		for k, j := range index {
			if symmetric {
				rows = index[k:]
			}
			if lo <= int(j) && int(j) < hi {
				scatterAdd(front.column(int(j), symmetric), values, rows)
			}
			values = values[len(rows):]
		}
	}
}

// start returns where the storage of column j begins.
func (f *Front[T]) start(j int, symmetric bool) int {
	if symmetric {
		return len(f.A.data) - len(triangle[T](f.A).from(j/stepWidth*stepWidth, j).data)
	}
	return j * f.A.stride
}

// scatterAdd is not inlined, so that its loop stays in registers. It checks no bounds.
//
//go:noinline
func scatterAdd[T frontal.Scalar](column, values []T, rows []int32) {
	for k, x := range values[:len(rows)] {
		*element(column, rows[k]) += x
	}
}

// storeColumns copies a factored front's columns from lo up to hi into L, or into its contribution block.
func (f *Factors[T]) storeColumns(front *Front[T], number int32, s *stack[T], lo, hi int) {
	l, _ := f.panelsOf(number)
	r, symmetric := &f.records[number], f.Symmetric()
	rows, columns := f.positionsOf(number)
	pivots, border := int(r.pivots), int(r.size-r.pivots)
	for j := lo; j < hi; j++ {
		switch column := front.column(j, symmetric)[:front.size]; {
		case j < pivots:
			copy(l.column(j)[j:], column[j:])
			f.reciprocals[rows[j]], f.pivotColumns[rows[j]] = column[j], columns[j]
		case symmetric:
			copy(s.data[r.contribution+kernel.PanelSize(border, j-pivots):], column[j:])
		default:
			copy(s.data[r.contribution+border*(j-pivots):], column[pivots:])
		}
	}
}

// storeUpper divides a factored front's rows of D U by their pivots, and stores them as columns of Uᵀ.
func (f *Factors[T]) storeUpper(front *Front[T], number int32) {
	_, u := f.panelsOf(number)
	r := &f.records[number]
	// The rows are read a few at a time, so that each cache line of the front is loaded once.
	const tile = 8
	for lo := 0; lo < int(r.pivots); lo += tile {
		for from := lo; from < front.size; from += 32 * tile {
			for j := lo; j < min(lo+tile, int(r.pivots)); j++ {
				row, reciprocal, largest := u.column(j), *front.A.At(j, j), math.Float64bits(r.largest)
				row[j] = reciprocal
				for i := max(from, j+1); i < min(from+32*tile, front.size); i++ {
					x := *front.A.At(j, i)
					row[i], largest = x*reciprocal, max(largest, math.Float64bits(frontal.Abs1(x)))
				}
				r.largest = math.Float64frombits(largest)
			}
		}
	}
}
