// Package numeric factors sparse matrices by the plan of a [symbolic.Analysis].
//
// [Factors] takes one matrix by the multifrontal method, on all threads. A [Pack] takes several small
// matrices at once, one in each lane of a vector, with no pivoting. [Markowitz] takes one small or very sparse
// matrix, and needs no plan.
//
// The terms are those of package symbolic. A position is the index of a row or a column after reordering, and a
// slot holds one entry of the reordered matrix. A front's border is the rows of its contribution block. A task
// is a list of fronts for one thread, and a stage is the tasks that may run at once. A parameter named number is
// the index of a front.
package numeric

import (
	"sync"

	"gophax/internal/frontal"
	"gophax/internal/frontal/kernel"
	"gophax/internal/frontal/symbolic"
	"gophax/internal/scratch"
)

// Factors is L D U for one matrix. Each front has two dense panels: its columns of L, and those of Uᵀ.
type Factors[T frontal.Scalar] struct {
	*symbolic.Analysis
	// Without pivoting, the matrix is singular unless every pivot is above LeastPivot. LU with pivoting ignores it.
	LeastPivot float64
	// Laplacian says that the matrix is a symmetric graph Laplacian. Its diagonal then holds only each node's
	// leak, the weight of its edge to the ground. A component with no such edge is given one of weight 1.
	Laplacian bool
	// Rough says that the factors are accurate only with iterative refinement. Each attempt of
	// [Factors.ComputeChecked] clears it, and that method's callback, which tests the accuracy, may set it.
	Rough bool

	pivoting pivoting
	primal   *Factors[T] // nil, unless these are the derivatives of other factors

	mem     *scratch.Arena
	mu      sync.Mutex    // guards mem, sign and log
	records []frontRecord // for each front
	panels  storage[T]
	indices storage[int32]

	// For each row's position, the reciprocal of its pivot and the position of that pivot's column. The panels
	// have these too, but far apart.
	reciprocals  []T
	pivotColumns []int32

	// With pivoting, the row and the column at each position were multiplied by these before factoring.
	rowScale, columnScale []float64

	// These are the results of [Factors.LogDet]. The sign is 0 until its first call.
	sign T
	log  float64
}

// A frontRecord has the true size of a front, which delayed pivots can change, and where its data are.
type frontRecord struct {
	size, pivots int32
	panels       [2]location // of L and of Uᵀ
	indices      location
	contribution int     // where its contribution block begins in its task's stack
	largest      float64 // LU's growth: the largest entry of its rows of D U, or above its diagonal if singular
}

// A storage is a list of chunks. The analysis sizes the first. The others hold the fronts that delayed pivots
// have made larger than planned.
type storage[E any] struct {
	chunks [][]E // never reallocated, since threads read it while chunks are added
	next   location
}

type location struct{ chunk, at int }

func newStorage[E any](mem *scratch.Arena, n, maxChunks int) storage[E] {
	s := storage[E]{chunks: make([][]E, maxChunks)}
	s.chunks[0] = scratch.Make[E](mem, n)
	return s
}

func (s *storage[E]) get(at location, n int) []E { return s.chunks[at.chunk][at.at:][:n] }

const grownFactors = "the factors, which pivoting has made larger,"

// extend allocates n elements beyond the planned chunk, in chunks that double.
func extend[E any, T frontal.Scalar](f *Factors[T], s *storage[E], n int) (at location, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if s.next.chunk == 0 || s.next.at+n > len(s.chunks[s.next.chunk]) {
		size := max(n, len(s.chunks[0])/8)
		if s.next.chunk > 0 {
			size = max(n, 2*len(s.chunks[s.next.chunk]))
		}
		if err := frontal.MustFit(grownFactors, float64(f.mem.Bytes()+n*f.ScalarBytes())); err != nil {
			return at, err
		}
		s.next = location{s.next.chunk + 1, 0}
		if len(s.chunks[s.next.chunk]) < size { // an earlier factorisation may have left one
			s.chunks[s.next.chunk] = scratch.Make[E](f.mem, size)
		}
	}
	at = s.next
	s.next.at += n
	return at, nil
}

// NewFactors allocates factors in an arena, from which factoring may take more.
func NewFactors[T frontal.Scalar](mem *scratch.Arena, a *symbolic.Analysis) *Factors[T] {
	f := &Factors[T]{
		Analysis: a, LeastPivot: kernel.LeastNormal,
		mem: mem, records: scratch.Make[frontRecord](mem, len(a.Fronts)),
		reciprocals: scratch.Make[T](mem, a.N), pivotColumns: scratch.Make[int32](mem, a.N),
	}
	maxChunks := 1
	if a.Kind == frontal.General {
		maxChunks = 48 // chunks double in size, so memory runs out first
		f.indices = newStorage[int32](mem, 2*len(a.Rows), maxChunks)
		f.rowScale, f.columnScale = scratch.Make[float64](mem, a.N), scratch.Make[float64](mem, a.N)
	}
	// All of U follows all of L, so that each sweep of a substitution reads one stretch of memory.
	f.panels = newStorage[T](mem, a.Triangles()*a.Stored, maxChunks)
	return f
}

// L returns the panels of a symmetric matrix's factor, with the reciprocals of the pivots on their
// diagonals. [symbolic.Front.Diagonal] says where each column begins.
func (f *Factors[T]) L() []T { return f.panels.chunks[0] }

// Scales returns what the row and the column at each position were multiplied by, or nil.
func (f *Factors[T]) Scales() (rows, columns []float64) { return f.rowScale, f.columnScale }

// positionsOf returns the positions of a front's rows and columns.
func (f *Factors[T]) positionsOf(number int32) (rows, columns []int32) {
	r := &f.records[number]
	if f.Kind != frontal.General {
		rows = f.Rows[f.Fronts[number].FirstRow:][:r.size]
		return rows, rows
	}
	both := f.indices.get(r.indices, 2*int(r.size))
	return both[:r.size], both[r.size:]
}

// panelsOf returns a front's columns of L and of Uᵀ, which for a symmetric matrix are the same memory.
func (f *Factors[T]) panelsOf(number int32) (l, u panel[T]) {
	r := &f.records[number]
	size, entries := int(r.size), kernel.PanelSize(int(r.size), int(r.pivots))
	return panel[T]{f.panels.get(r.panels[0], entries), size}, panel[T]{f.panels.get(r.panels[1], entries), size}
}

// lookAhead is how many fronts ahead a walk over the factors prefetches.
const lookAhead = 2

// prefetch fetches the start of a front's panel of L, or of Uᵀ if upper is set. The processor foresees the reads
// within a long panel, but not those of the next short one. The number may be out of range.
func (f *Factors[T]) prefetch(number int32, upper bool) {
	if f.Stored < 1<<21 || uint(number) >= uint(len(f.records)) {
		return
	}
	l, u := f.panelsOf(number)
	if upper {
		l = u
	}
	kernel.Prefetch(frontal.Floats(l.data[:min(len(l.data), 1<<11)]))
}

// eachPivot visits the positions of each pivot's row and column, and the pivot's reciprocal.
func (f *Factors[T]) eachPivot(visit func(row, column int32, reciprocal T)) {
	for row, reciprocal := range f.reciprocals {
		visit(int32(row), f.pivotColumns[row], reciprocal)
	}
}
