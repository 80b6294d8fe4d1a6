package frontal

import (
	"context"
	"math"
	"slices"
	"sync"

	"gophax/internal/frontal/kernel"
	"gophax/internal/scratch"
)

// Factors is L D U for one matrix, as two panels for each front: its columns of L, and of Uᵀ.
type Factors[T Scalar] struct {
	*Analysis
	// Unless the kind is General, a pivot must be above Share times its entry of the matrix, plus
	// Least. If it is, a pivot must be above Share times the terms that it is the sum of.
	Share, Least float64
	laplacian    bool // as a [Mesh] takes one

	mem     *scratch.Arena
	mu      sync.Mutex // for mem
	records []record   // by front
	panels  shelf[T]
	indices shelf[int32]

	// With pivoting, the factors are those of the matrix with its rows and columns times these, by place.
	rowScale, columnScale []float64
}

// A record is what became of a front. Pivoting may delay some of its places until its parent's turn.
type record struct {
	size, pivots    int32
	panels, indices spot
	passed          int // where in its task's stack the rest is
}

// A shelf has the room that the analysis foresaw, and more for fronts that delays have made larger.
type shelf[E any] struct {
	chunks [][]E // which never moves, since threads read it while it grows
	next   spot
}

type spot struct{ chunk, at int }

func newShelf[E any](mem *scratch.Arena, n int, grows bool) shelf[E] {
	if !grows {
		return shelf[E]{chunks: [][]E{scratch.Make[E](mem, n)}}
	}
	s := shelf[E]{chunks: make([][]E, 48)}
	s.chunks[0] = scratch.Make[E](mem, n)
	return s
}

func (s *shelf[E]) get(at spot, n int) []E { return s.chunks[at.chunk][at.at:][:n] }

// extend finds room beyond the foreseen, in chunks that double.
func extend[E any, T Scalar](f *Factors[T], s *shelf[E], n int) (at spot, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if s.next.chunk == 0 || s.next.at+n > len(s.chunks[s.next.chunk]) {
		size := max(n, len(s.chunks[0])/8)
		if s.next.chunk > 0 {
			size = max(n, 2*len(s.chunks[s.next.chunk]))
		}
		if err := MustFit("the factors, which pivoting has made larger,", float64(f.mem.Bytes()+n*f.numberBytes())); err != nil {
			return at, err
		}
		s.next = spot{s.next.chunk + 1, 0}
		s.chunks[s.next.chunk] = scratch.Make[E](f.mem, size)
	}
	at = s.next
	s.next.at += n
	return at, nil
}

// NewFactors returns room for factors, in an arena that Compute may draw on too.
func NewFactors[T Scalar](mem *scratch.Arena, a *Analysis) *Factors[T] {
	f := &Factors[T]{
		Analysis: a, Share: a.noise(), Least: leastNormal, mem: mem,
		records: scratch.Make[record](mem, len(a.fronts)), panels: newShelf[T](mem, a.sides()*a.stored, a.Kind == General),
	}
	if a.Kind == General {
		f.indices, f.rowScale, f.columnScale = newShelf[int32](mem, 2*len(a.places), true), scratch.Make[float64](mem, a.N), scratch.Make[float64](mem, a.N)
	}
	return f
}

// placesOf returns those of a front's rows and columns.
func (f *Factors[T]) placesOf(number int32) (rows, columns []int32) {
	r := &f.records[number]
	if f.Kind != General {
		rows = f.places[f.fronts[number].place:][:r.size]
		return rows, rows
	}
	both := f.indices.get(r.indices, 2*int(r.size))
	return both[:r.size], both[r.size:]
}

func (f *Factors[T]) panelsOf(number int32) (l, u matrix[T]) {
	r := &f.records[number]
	size, entries := int(r.size), int(r.size)*int(r.pivots)
	both := f.panels.get(r.panels, f.sides()*entries)
	return matrix[T]{both[:entries], size}, matrix[T]{both[len(both)-entries:], size}
}

// A stack holds what the fronts of one task pass on.
type stack[T Scalar] struct {
	mem  scratch.Arena
	mu   sync.Mutex
	data []T
}

func (s *stack[T]) push(n int) (at int) {
	at = len(s.data)
	s.data = scratch.Grow(&s.mem, s.data, n)[:at+n]
	return at
}

func release[T Scalar](stacks []stack[T]) {
	for i := range stacks {
		stacks[i].mem.Reset()
	}
}

// Compute factors the matrix that has these values at its entries.
func (f *Factors[T]) Compute(ctx context.Context, values []T) error {
	var mem scratch.Arena
	defer mem.Reset()
	slots, err := assemble(&mem, f.Analysis, values)
	if err != nil {
		return err
	}
	return f.factor(ctx, slots)
}

// assemble adds up the values in their slots, and checks that the matrix is fit to be factored.
func assemble[T Scalar](mem *scratch.Arena, a *Analysis, values []T) ([]T, error) {
	slots := scratch.Zeros[T](mem, a.slots()+1)
	for e, slot := range a.slot {
		slots[slot] += values[e]
	}
	if !allFinite(slots[:a.slots()]) || slices.ContainsFunc(a.links.Head, func(k int32) bool { return !allFinite(values[k:][:1]) }) {
		return nil, ErrOverflow
	}
	if a.Asymmetry > 0 && !isHermitian[T](a, floats(slots), 0, 1) {
		return nil, errNotHermitian
	}
	if a.Kind == Definite && a.Complex {
		a.makeHermitian(floats(slots), 1)
	} else if a.Asymmetry > 0 {
		_, lower, upper := split(a, slots, 1)
		for k, x := range upper {
			lower[k] += x
		}
	}
	return slots, nil
}

// factor is Compute for an assembled matrix, which it may scale in place.
func (f *Factors[T]) factor(ctx context.Context, slots []T) error {
	var mem scratch.Arena
	defer mem.Reset()
	if f.Kind == General {
		if err := f.balance(ctx, slots); err != nil {
			return err
		}
	}
	f.panels.next, f.indices.next = spot{}, spot{}
	stacks := make([]stack[T], len(f.tasks))
	defer release(stacks)
	for stage, tasks := range f.stages {
		err := eachTask(ctx, tasks, func(b *bench[T], task int32) error {
			stacks[task].data = scratch.Make[T](&stacks[task].mem, f.tasks[task].stack)[:0]
			for i, number := range f.tasks[task].fronts {
				if i%64 == 63 && ctx.Err() != nil {
					return ctx.Err()
				}
				if err := f.eliminate(b, number, slots, stacks); err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
		for task := range f.tasks {
			if f.tasks[task].lastStage == stage {
				stacks[task].mem.Reset()
			}
		}
	}
	if f.Kind == General && f.isNoise(&mem, slots) {
		return ErrSingular
	}
	return nil
}

// eliminate makes one front's panels, and passes on the rest.
func (f *Factors[T]) eliminate(b *bench[T], number int32, slots []T, stacks []stack[T]) (err error) {
	front, r := &f.fronts[number], &f.records[number]
	delayed := 0
	for c := front.child; c != none; c = f.fronts[c].sibling {
		delayed += int(f.records[c].size-f.records[c].pivots) - f.fronts[c].border()
	}
	e := elimination[T]{
		bench: b, size: int(front.size) + delayed, summed: front.own() + delayed,
		diagonal: slots[front.lo:front.hi], share: f.Share, least: f.Least,
	}
	*r = record{size: int32(e.size), panels: spot{0, f.sides() * front.value}, indices: spot{0, 2 * front.place}}
	if delayed > 0 {
		if err := MustFit("the factors, which pivoting has made larger,", 3*math.Pow(float64(e.size), 2)*float64(f.numberBytes())); err != nil {
			return err
		}
		if r.indices, err = extend(f, &f.indices, 2*e.size); err != nil {
			return err
		}
	}
	if f.Kind == General {
		e.rows, e.columns = f.placesOf(number)
		places := f.places[front.place:][:front.size]
		copy(e.rows, places[:front.own()])
		copy(e.rows[e.summed:], places[front.own():])
		copy(e.columns, e.rows)
	}
	e.a = b.matrix(&b.front, e.size, e.size)
	f.load(&e, front, slots)
	f.addChildren(&e, front, stacks)

	pivots := e.summed
	if f.laplacian {
		e.leaks = resized(b.mem, &b.mirror, e.size)
	}
	if f.symmetric() {
		err = e.symmetric()
	} else {
		pivots, err = e.general()
	}
	if r.pivots = int32(pivots); err == nil && e.size*pivots > int(front.size)*front.own() {
		r.panels, err = extend(f, &f.panels, 2*e.size*pivots)
	}
	if err != nil {
		return err
	}
	f.store(&e, number)
	s := &stacks[front.task]
	r.passed = s.push(f.passed(e.size - pivots))
	for j, rest := pivots, s.data[r.passed:]; j < e.size; j++ {
		top := pivots
		if f.symmetric() {
			top = j
		}
		rest = rest[copy(rest, e.a.column(j, top, e.size)):]
	}
	return nil
}

// load starts a front from the entries of the matrix.
func (f *Factors[T]) load(e *elimination[T], front *front, slots []T) {
	a, own := e.a, front.own()
	if f.symmetric() && e.size > 96 {
		for j := range e.size {
			clear(a.column(j, max(j-2*kernel.MaxWidth, 0), a.stride))
		}
	} else {
		clear(a.data)
	}
	_, lower, upper := split(f.Analysis, slots, 1)
	for k, x := range e.diagonal {
		*a.at(k, k) = x
		for s := f.lower.First[int(front.lo)+k]; s < f.lower.First[int(front.lo)+k+1]; s++ {
			i := int(f.local[s])
			if i >= own {
				i += e.summed - own
			}
			if f.symmetric() {
				*a.at(i, k) = scaled(lower[s], 0.5)
			} else {
				*a.at(i, k), *a.at(k, i) = lower[s], upper[s]
			}
		}
	}
}

// addChildren adds what they passed on. Their delayed places come after the front's own.
func (f *Factors[T]) addChildren(e *elimination[T], front *front, stacks []stack[T]) {
	own, next, top := int32(front.own()), front.own(), len(stacks[front.task].data)
	for c := front.child; c != none; c = f.fronts[c].sibling {
		child, r := &f.fronts[c], &f.records[c]
		index := f.relative[child.place+child.own():][:child.border()]
		if e.summed > front.own() {
			rows, columns := f.placesOf(c)
			moved := resized(e.mem, &e.index, int(r.size-r.pivots))[:0]
			for k := int(r.pivots); k < int(r.size)-len(index); k++ {
				e.rows[next], e.columns[next], moved = rows[k], columns[k], append(moved, int32(next))
				next++
			}
			for _, i := range index {
				if i >= own {
					i += int32(e.summed) - own
				}
				moved = append(moved, i)
			}
			index = moved
		}
		addSquare(e.a, stacks[child.task].data[r.passed:], index, f.symmetric())
		if child.task == front.task {
			top = min(top, r.passed)
		}
	}
	stacks[front.task].data = stacks[front.task].data[:top]
}

// addSquare adds a square, or its lower triangle, at some rows of a and the same columns.
func addSquare[T Scalar](a matrix[T], values []T, index []int32, triangle bool) {
	rows := index
	for k, j := range index {
		if triangle {
			rows = index[k:]
		}
		addAt(a.column(int(j), 0, a.stride), values, rows)
		values = values[len(rows):]
	}
}

// addAt is apart from its caller so that its loop keeps to registers.
//
//go:noinline
func addAt[T Scalar](column, values []T, rows []int32) {
	for k, x := range values[:len(rows)] {
		column[rows[k]] += x
	}
}

func (f *Factors[T]) store(e *elimination[T], number int32) {
	l, u := f.panelsOf(number)
	pivots := int(f.records[number].pivots)
	for j := range pivots {
		copy(l.column(j, j, e.size), e.a.column(j, j, e.size))
	}
	if f.symmetric() {
		return
	}
	transpose(u, e.a, pivots, e.size)
	for j := range pivots {
		inverse, row := *u.at(j, j), u.column(j, j+1, e.size)
		for i := range row {
			row[i] *= inverse
		}
	}
}

// sweep is [solver.sweep].
func (f *Factors[T]) sweep(p *pass[T], b *block, transposed bool) {
	panel := &p.panel
	panel.Complex = f.Complex
	// take makes the panel one of a front's two, and returns the places of the other.
	take := func(number int32, upper bool) []int32 {
		l, u := f.panelsOf(number)
		rows, columns := f.placesOf(number)
		if upper {
			l, rows, columns = u, columns, rows
		}
		panel.Values, panel.Places, panel.Pivots = floats(l.data), rows, int(f.records[number].pivots)
		return columns
	}
	for number := b.fronts.lo; number < b.fronts.hi; number++ {
		take(number, transposed)
		kernel.Forward(p.x, panel)
	}
	for number := b.fronts.hi - 1; number >= b.fronts.lo; number-- {
		kernel.Backward(p.y, p.x, panel, take(number, !transposed))
	}
}

func (f *Factors[T]) scales() (rows, columns []float64) { return f.rowScale, f.columnScale }

// Solver returns a function that overwrites b with the solution of the system or its transpose. Each
// thread needs its own. The kind must not be General.
func (f *Factors[T]) Solver(mem *scratch.Arena) func(b []T, transposed bool) {
	p, one := newPass[T](mem, f.Analysis), []*lane[T]{{}}
	return func(b []T, transposed bool) {
		one[0].b, one[0].x = b, b
		p.sweep(f, one, transposed, false)
	}
}
