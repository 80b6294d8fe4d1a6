package numeric

import (
	"context"
	"sync"

	"gophax/internal/frontal"
	"gophax/internal/frontal/kernel"
	"gophax/internal/frontal/symbolic"
	"gophax/internal/scratch"
)

// A stack holds the contribution blocks of one task's fronts.
type stack[T frontal.Scalar] struct {
	mem  scratch.Arena
	mu   sync.Mutex
	data []T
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

// Compute factors the matrix that has these values at its entries.
func (f *Factors[T]) Compute(ctx context.Context, values []T) error {
	var mem scratch.Arena
	defer mem.Reset()
	slots, err := Assemble(&mem, f.Analysis, values)
	if err != nil {
		return err
	}
	return f.ComputeAssembled(ctx, slots)
}

// ComputeAssembled factors a result of [Assemble], which it may scale in place. It is the multifrontal
// method with delayed pivots (Duff and Reid, 1983).
func (f *Factors[T]) ComputeAssembled(ctx context.Context, slots []T) error {
	if f.Kind == frontal.General {
		if err := f.equilibrate(ctx, slots); err != nil {
			return err
		}
	}
	f.panels.next, f.indices.next = location{}, location{}
	stacks := make([]stack[T], len(f.Tasks))
	defer release(stacks)
	for stage, tasks := range f.Stages {
		err := eachTask(ctx, tasks, func(w *workspace[T], task int32) error {
			stacks[task].data = scratch.Make[T](&stacks[task].mem, f.Tasks[task].StackSize)[:0]
			for i, number := range f.Tasks[task].Fronts {
				if i%64 == 63 && ctx.Err() != nil {
					return ctx.Err()
				}
				if err := f.eliminate(w, number, slots, stacks); err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
		for task := range f.Tasks {
			if f.Tasks[task].LastStage == stage {
				stacks[task].mem.Reset()
			}
		}
	}
	if f.Kind == frontal.General && f.isNumericallySingular(slots) {
		return frontal.ErrSingular
	}
	return nil
}

// eliminate assembles and factors one front, stores its panels, and pushes its contribution block.
func (f *Factors[T]) eliminate(w *workspace[T], number int32, slots []T, stacks []stack[T]) (err error) {
	plan, r, symmetric := &f.Fronts[number], &f.records[number], f.Symmetric()
	planned, delayed := plan.Pivots(), 0
	for c := plan.Child; c != frontal.None; c = f.Fronts[c].Sibling {
		delayed += int(f.records[c].size-f.records[c].pivots) - f.Fronts[c].Border()
	}
	size := int(plan.Size) + delayed
	front := Front[T]{
		workspace: w, size: size, summed: planned + delayed,
		diagonal: slots[plan.Lo:plan.Hi], relative: f.RelativePivot, absolute: f.LeastPivot,
	}
	*r = frontRecord{size: int32(size), panels: location{0, f.Triangles() * plan.FirstValue}, indices: location{0, 2 * plan.FirstRow}}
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
	front.A = w.matrix(&w.front, size, size)
	f.load(&front, plan, slots)
	f.extendAdd(&front, plan, stacks)

	pivots := front.summed
	if f.Laplacian {
		w.mirror = scratch.Resize(w.mem, w.mirror, size)
		front.leaks = w.mirror
	}
	if symmetric {
		err = front.ldl()
	} else {
		pivots, err = front.LU()
	}
	if r.pivots = int32(pivots); err == nil && size*pivots > int(plan.Size)*planned {
		r.panels, err = extend(f, &f.panels, 2*size*pivots)
	}
	if err != nil {
		return err
	}
	f.storePanels(&front, number)
	s := &stacks[plan.Task]
	r.contribution = s.push(f.ContributionSize(size - pivots))
	for j, rest := pivots, s.data[r.contribution:]; j < size; j++ {
		top := pivots
		if symmetric {
			top = j
		}
		rest = rest[copy(rest, front.A.Column(j, top, size)):]
	}
	return nil
}

// load starts a front from the entries of the matrix.
func (f *Factors[T]) load(front *Front[T], plan *symbolic.Front, slots []T) {
	a, planned, symmetric := front.A, plan.Pivots(), f.Symmetric()
	if symmetric && front.size > 96 {
		// Only the lower triangle is used, but the kernels also touch a narrow band above the diagonal.
		for j := range front.size {
			clear(a.Column(j, max(j-2*kernel.MaxWidth, 0), a.stride))
		}
	} else {
		clear(a.data)
	}
	_, lower, upper := symbolic.Split(f.Analysis, slots, 1)
	for k, x := range front.diagonal {
		*a.At(k, k) = x
		for s := f.Lower.First[int(plan.Lo)+k]; s < f.Lower.First[int(plan.Lo)+k+1]; s++ {
			i := int(f.RowInFront[s])
			if i >= planned {
				i += front.summed - planned
			}
			if symmetric {
				*a.At(i, k) = frontal.Scaled(lower[s], 0.5) // the slot has the sum of both triangles
			} else {
				*a.At(i, k), *a.At(k, i) = lower[s], upper[s]
			}
		}
	}
}

// extendAdd adds the children's contribution blocks to a front, and pops them. The children's delayed
// pivots go between the front's own pivots and its border.
func (f *Factors[T]) extendAdd(front *Front[T], plan *symbolic.Front, stacks []stack[T]) {
	planned, symmetric := int32(plan.Pivots()), f.Symmetric()
	next, top := planned, len(stacks[plan.Task].data)
	for c := plan.Child; c != frontal.None; c = f.Fronts[c].Sibling {
		child, r := &f.Fronts[c], &f.records[c]
		index := f.RowInParent[child.FirstRow+child.Pivots() : child.FirstRow+int(child.Size)]
		if delayed := int32(front.summed) - planned; delayed > 0 {
			rows, columns := f.positionsOf(c)
			front.index = scratch.Grow(front.mem, front.index[:0], int(r.size-r.pivots))
			for k := int(r.pivots); k < int(r.size)-len(index); k++ {
				front.Rows[next], front.Columns[next], front.index = rows[k], columns[k], append(front.index, next)
				next++
			}
			for _, i := range index {
				if i >= planned {
					i += delayed
				}
				front.index = append(front.index, i)
			}
			index = front.index
		}
		values, rows := stacks[child.Task].data[r.contribution:], index
		for k, j := range index {
			if symmetric {
				rows = index[k:]
			}
			scatterAdd(front.A.Column(int(j), 0, front.A.stride), values, rows)
			values = values[len(rows):]
		}
		if child.Task == plan.Task {
			top = min(top, r.contribution)
		}
	}
	stacks[plan.Task].data = stacks[plan.Task].data[:top]
}

// scatterAdd is not inlined, so that its loop stays in registers.
//
//go:noinline
func scatterAdd[T frontal.Scalar](column, values []T, rows []int32) {
	for k, x := range values[:len(rows)] {
		column[rows[k]] += x
	}
}

// storePanels copies a factored front's columns of L and of Uᵀ into the factors.
func (f *Factors[T]) storePanels(front *Front[T], number int32) {
	l, u := f.panelsOf(number)
	pivots := int(f.records[number].pivots)
	for j := range pivots {
		copy(l.Column(j, j, front.size), front.A.Column(j, j, front.size))
	}
	if f.Symmetric() {
		return
	}
	transpose(u, front.A, pivots, front.size)
	for j := range pivots {
		reciprocal, row := *u.At(j, j), u.Column(j, j+1, front.size)
		for i := range row {
			row[i] *= reciprocal
		}
	}
}
