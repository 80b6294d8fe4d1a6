package solver

import (
	"slices"

	"gophax/internal/digraph"
	"gophax/internal/frontal"
	"gophax/internal/frontal/symbolic"
	"gophax/internal/scratch"
)

// A rowLU is Gaussian elimination by rows with column pivoting, as in NSPIV (Sherman, 1978). It suits a matrix
// with little fill, and needs only an order from the analysis.
//
// It takes one equation at a time, and subtracts the earlier equations whose pivots appear in it. The largest
// coefficient that remains is its pivot. The right-hand side is eliminated along with it, so only U is
// stored, and only for the current diagonal block.
type rowLU[T frontal.Scalar] struct {
	system[T]
	analysis  *symbolic.Analysis
	equations digraph.Graph // the entries of each equation, by position
	unknownAt []int32       // the position of each unknown
	rightAt   []int32       // the position of each right-hand side

	// By position:
	right, solution []T
	sum             []T     // the coefficients of the current equation
	seenBy          []int32 // the latest equation that had this unknown, counted from 1
	step            []int32 // the equation whose pivot it is, or frontal.None

	u             []term[T] // each row's pivot, and then its other terms divided by that
	first         []int32   // where each row begins in u
	free, pending []int32   // unknowns that are not pivots yet; equations still to subtract, descending
	budget        int       // the operations left before it gives up
}

type term[T frontal.Scalar] struct {
	value   T
	unknown int32
}

func newRowLU[T frontal.Scalar](s *system[T], a *symbolic.Analysis) *rowLU[T] {
	n, mem, transposed := a.N, s.mem, s.transposed
	e := &rowLU[T]{
		system: *s, analysis: a, unknownAt: a.ColumnPosition, rightAt: a.RowPosition,
		right: scratch.Make[T](mem, n), solution: scratch.Make[T](mem, n), sum: scratch.Make[T](mem, n),
		seenBy: scratch.Make[int32](mem, n), step: scratch.Make[int32](mem, n), first: scratch.Make[int32](mem, n+1),
		free: scratch.Make[int32](mem, n), pending: scratch.Make[int32](mem, n), u: scratch.Make[term[T]](mem, len(a.Entries)),
	}
	if transposed {
		e.unknownAt, e.rightAt = e.rightAt, e.unknownAt
	}
	e.equations = digraph.FromArcs(mem, n, func(arc func(tail, head int32)) {
		for k, entry := range a.Entries {
			if entry.Row >= 0 && transposed {
				arc(e.rightAt[entry.Column], int32(k))
			} else if entry.Row >= 0 {
				arc(e.rightAt[entry.Row], int32(k))
			}
		}
	})
	return e
}

// addSolution adds to x the solution for b. It gives up at a pivot of 0, or once pivoting has made
// far more work than the analysis foresaw.
func (e *rowLU[T]) addSolution(x, b []T) bool {
	e.budget = int(min(16*(e.analysis.Work+float64(len(e.entries))), 1<<30))
	for i, position := range e.rightAt {
		e.right[position], e.seenBy[i], e.step[i] = b[i], 0, frontal.None
	}
	for k := range e.analysis.Blocks {
		if e.transposed {
			k = len(e.analysis.Blocks) - 1 - k
		}
		positions := e.analysis.Blocks[k].Positions
		e.u, e.first[positions.Lo] = e.u[:0], 0
		for i := positions.Lo; i < positions.Hi; i++ {
			if e.load(i, positions); !e.reduce(i) || !e.storeRow(i) || i%4096 == 0 && e.ctx.Err() != nil {
				return false
			}
		}
		for i := positions.Hi - 1; i >= positions.Lo; i-- {
			row, sum := e.u[e.first[i]:e.first[i+1]], e.right[i]
			for _, other := range row[1:] {
				sum -= other.value * e.solution[other.unknown]
			}
			e.solution[row[0].unknown] = sum
		}
	}
	for i, position := range e.unknownAt {
		x[i] += e.solution[position]
	}
	return true
}

// load starts equation i, and substitutes the unknowns of other blocks, which are known.
func (e *rowLU[T]) load(i int32, positions symbolic.Range) {
	e.free, e.pending = e.free[:0], e.pending[:0]
	for _, k := range e.equations.Heads(i) {
		j := e.entries[k].Column
		if e.transposed {
			j = e.entries[k].Row
		}
		switch j = e.unknownAt[j]; {
		case j < positions.Lo || j >= positions.Hi:
			e.right[i] -= e.values[k] * e.solution[j]
		case e.seenBy[j] == i+1:
			e.sum[j] += e.values[k]
		case e.step[j] == frontal.None:
			e.seenBy[j], e.sum[j], e.free = i+1, e.values[k], append(e.free, j)
		default:
			e.seenBy[j], e.sum[j], e.pending = i+1, e.values[k], append(e.pending, e.step[j])
		}
	}
	if len(e.pending) > 1 {
		slices.Sort(e.pending)
		slices.Reverse(e.pending)
	}
}

// reduce subtracts the earlier equations from equation i, in their order.
func (e *rowLU[T]) reduce(i int32) bool {
	for len(e.pending) > 0 && e.budget >= 0 {
		step := e.pending[len(e.pending)-1]
		row := e.u[e.first[step]:e.first[step+1]]
		factor := e.sum[row[0].unknown]
		e.pending, e.right[i], e.budget = e.pending[:len(e.pending)-1], e.right[i]-factor*e.right[step], e.budget-len(row)
		for _, other := range row[1:] {
			j := other.unknown
			if e.seenBy[j] == i+1 {
				e.sum[j] -= factor * other.value
				continue
			}
			if e.seenBy[j], e.sum[j] = i+1, -factor*other.value; e.step[j] == frontal.None {
				e.free = append(e.free, j)
				continue
			}
			at := len(e.pending)
			for e.pending = e.pending[:at+1]; at > 0 && e.pending[at-1] < e.step[j]; at-- {
				e.pending[at], e.budget = e.pending[at-1], e.budget-1
			}
			e.pending[at] = e.step[j]
		}
	}
	return e.budget >= 0
}

// storeRow makes equation i a row of U, or reports false if it has no pivot. It favours the diagonal by a
// factor of 8, since the order was chosen for diagonal pivots.
func (e *rowLU[T]) storeRow(i int32) bool {
	pivot, best := int32(frontal.None), 0.0
	for _, j := range e.free {
		size := frontal.Abs1(e.sum[j])
		if j == i {
			size *= 8
		}
		if size > best {
			pivot, best = j, size
		}
	}
	if pivot == frontal.None {
		return false
	}
	pivotValue := e.sum[pivot]
	e.u = append(scratch.Grow(e.mem, e.u, len(e.free)), term[T]{pivotValue, pivot})
	for _, j := range e.free {
		if j != pivot {
			e.u = append(e.u, term[T]{e.sum[j] / pivotValue, j})
		}
	}
	e.step[pivot], e.right[i], e.first[i+1] = i, e.right[i]/pivotValue, int32(len(e.u))
	return true
}
