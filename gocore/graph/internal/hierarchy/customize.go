package hierarchy

import (
	"context"
	"math"
	"sync/atomic"
	"unsafe"

	"gophax/gocore/graph/internal/storage"
	"gophax/internal/frontal"
	"gophax/internal/frontal/cache"
	"gophax/internal/parallel"
	"gophax/internal/scratch"
)

// A Metric is a [Hierarchy] with a length for each arc and each shortcut.
type Metric struct {
	*Hierarchy
	lengths    []float64 // by slot
	arcLengths []float64 // indexed like arcs.Head
	numArcs    int       // including the loops, which are not in arcs
}

// Customize finds the lengths of the shortcuts, given those of the arcs. The caller must release the item, which
// owns the memory.
//
// If isCached is set, the metric stays in the cache for a derivative to find, until h's next metric evicts it.
func (h *Hierarchy) Customize(ctx context.Context, arcLengths []float64, isCached bool) (*Metric, *cache.Item, error) {
	key := cache.Key{Tag: "metric", Parts: [][]byte{frontal.Bytes([]uint64{h.ID}), frontal.Bytes(arcLengths)}}
	var recent *cache.Cache
	if isCached {
		recent = cache.Recent
	}
	item, err := recent.Obtain(key, func(mem *scratch.Arena) (any, error) {
		h.latest.Swap(nil).Evict()
		m := &Metric{h, scratch.Make[float64](mem, h.NumShortcuts), scratch.Make[float64](mem, len(h.arcs.Head)), len(arcLengths)}
		for i, arc := range h.arcs.Head {
			m.arcLengths[i] = math.Abs(arcLengths[arc]) // extendMin compares bits, so −0 must become 0
		}
		return m, m.factor(ctx)
	})
	if err != nil {
		return nil, nil, err
	}
	if isCached {
		h.latest.Store(item)
	}
	return item.Value.(*Metric), item, nil
}

// A stack holds the contribution blocks of one task's fronts. A task is some fronts that one thread factors
// in order, and the tasks of a stage can run at once.
type stack struct {
	mem      scratch.Arena
	data     []float64
	exported atomic.Int32 // how many of its blocks other tasks have read
}

// factor is the multifrontal method, on the schedule of the analysis.
func (m *Metric) factor(ctx context.Context) error {
	var mem scratch.Arena
	defer mem.Reset()
	stacks, blockAt := make([]stack, len(m.Tasks)), scratch.Make[int](&mem, len(m.Fronts))
	defer func() {
		for i := range stacks {
			stacks[i].mem.Reset()
		}
	}()
	for _, tasks := range m.Stages {
		err := parallel.ForWith(ctx, len(tasks), 1, func(mem *scratch.Arena) parallel.Body {
			f := &denseFront{mem: mem}
			return func(i, _ int) error {
				own, task := &stacks[tasks[i]], &m.Tasks[tasks[i]]
				own.data = scratch.Make[float64](&own.mem, task.StackSize)[:0]
				for _, number := range task.Fronts {
					m.assemble(f, number, stacks, blockAt)
					if err := f.eliminate(ctx); err != nil {
						return err
					}
					blockAt[number] = len(own.data)
					own.data = f.store(m.lengths[m.firstSlot[number]:], own.data)
				}
				return nil
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// A denseFront is the matrix of one front. Each row is padded to whole labels. So a strip, which is Lanes
// adjacent columns, can be relaxed as if the nodes of those columns were the sources of a sweep.
type denseFront struct {
	mem          *scratch.Arena
	size, pivots int
	stride       int
	labels       []Label
	lengths      []float64 // the same memory
	rows         []int32   // the first label of each row
}

// reset makes a front with no arcs, so that every length is +Inf.
func (f *denseFront) reset(size, pivots int) {
	strips := (size + Lanes - 1) / Lanes
	if strips%4 == 0 {
		strips++ // otherwise a strip's rows would fall in only a few sets of the CPU's cache
	}
	f.size, f.pivots, f.stride = size, pivots, strips*Lanes
	f.labels, f.rows = scratch.Resize(f.mem, f.labels, size*strips), scratch.Resize(f.mem, f.rows, size)
	f.lengths = unsafe.Slice(&f.labels[0][0], len(f.labels)*Lanes)
	for i := range f.rows {
		f.rows[i] = int32(i * strips)
	}
	fillInf(f.labels)
}

// assemble loads a front's own arcs, and the contribution blocks of its children, which it pops. It frees
// the stack of another task once all its blocks have been read.
func (m *Metric) assemble(f *denseFront, number int32, stacks []stack, blockAt []int) {
	plan := &m.Fronts[number]
	f.reset(int(plan.Size), plan.Pivots())
	for i := m.arcs.First[plan.Lo]; i < m.arcs.First[plan.Hi]; i++ {
		head, tail := m.entryOf(number, m.slotOfArc[i])
		at := &f.lengths[int(head)*f.stride+int(tail)]
		*at = min(*at, m.arcLengths[i])
	}
	for c := plan.Child; c != frontal.None; c = m.Fronts[c].Sibling {
		child := &m.Fronts[c]
		s, rows := &stacks[child.Task], m.RowInParent[child.FirstRow+child.Pivots():][:child.Border()]
		extendMin(f.lengths, f.stride, s.data[:cap(s.data)][blockAt[c]:], rows)
		if child.Task == plan.Task {
			s.data = s.data[:min(len(s.data), blockAt[c])]
		} else if int(s.exported.Add(1)) == m.Tasks[child.Task].Exports {
			s.mem.Reset()
		}
	}
}

// extendMin lowers a front's entries in some rows and columns to those of a square block. It compares
// the bits as integers, which have the same order as non-negative floats, and need no branch.
//
//go:noinline
func extendMin(front []float64, stride int, block []float64, rows []int32) {
	for i, row := range rows {
		to, from := storage.Uncheck(front[int(row)*stride:]), block[i*len(rows):][:len(rows)]
		for j, column := range rows {
			at := (*int64)(unsafe.Pointer(to.At(int(column))))
			*at = min(*at, *(*int64)(unsafe.Pointer(&from[j])))
		}
	}
}

// eliminate contracts the pivots, one strip of columns at a time.
func (f *denseFront) eliminate(ctx context.Context) error {
	strip := 0
	for ; strip*Lanes < f.pivots; strip++ {
		if f.update(strip); strip%8 == 7 && ctx.Err() != nil {
			return ctx.Err()
		}
		first := strip * Lanes
		eliminateStrip(f.lengths[first*f.stride+first:], f.size-first, min(f.pivots-first, Lanes), f.stride)
	}
	rest, grain := (f.size+Lanes-1)/Lanes-strip, parallel.Grain(f.size*f.pivots)
	if rest > grain {
		return f.updateInParallel(ctx, strip, rest, grain)
	}
	for i := range rest {
		f.update(strip + i)
	}
	return nil
}

func (f *denseFront) updateInParallel(ctx context.Context, first, count, grain int) error {
	return parallel.For(ctx, count, grain, func(lo, hi int) error {
		for i := lo; i < hi; i++ {
			f.update(first + i)
		}
		return nil
	})
}

// update lowers a strip by the paths through the pivots of the strips before it.
func (f *denseFront) update(strip int) {
	if labels, done := f.labels[strip:], min(strip*Lanes, f.pivots); done > 0 {
		ascend(labels, f.rows[:done], f.lengths, f.stride)
		relax(labels, f.rows[done:f.size], f.rows[:done], f.lengths[done*f.stride:], f.stride)
	}
}

// store writes the front's slots, and appends its contribution block to a stack that has room for it.
func (f *denseFront) store(slots, stack []float64) []float64 {
	for i := range f.size {
		row := f.lengths[i*f.stride:][:f.size]
		if i >= f.pivots {
			row, stack = row[:f.pivots], append(stack, row[f.pivots:]...)
		}
		slots = slots[copy(slots, row):]
	}
	return stack
}
