package solve

import (
	"gophax/internal/frontal"
	"gophax/internal/frontal/kernel"
	"gophax/internal/scratch"
)

const (
	// SmallError is a backward error that is not worth refining.
	SmallError = 0x1p-49
	// TolerableError is the largest backward error that is accepted once refinement has done what it can.
	TolerableError = 0x1p-40
)

// An accuracy describes a solution. Its errors are NaN unless everything is finite.
type accuracy struct {
	// componentwise is the least relative change of each entry of A and b that makes x exact (Oettli and
	// Prager, 1964). normwise measures the change against the largest row instead.
	componentwise, normwise float64
	growth                  float64 // the size of |A| |x| over that of b
}

// reliable reports whether a solution has a small error, and is not so large that its matrix may be singular.
func (a *accuracy) reliable(tolerance float64) bool {
	return a.componentwise <= tolerance && a.growth < 0x1p32
}

// solveAndRefine finds each x. For LU it then measures the error, and takes steps of iterative refinement
// for as long as each step halves the error, up to maxSteps.
func (w *workspace[T]) solveAndRefine(f factorisation, columns []*rhs[T], transposed bool, maxSteps int) {
	w.solve(f, columns, transposed, false)
	var buffer [kernel.MaxWidth]*rhs[T]
	for step := 0; w.Kind == frontal.General; step++ {
		improving := buffer[:0]
		for _, r := range columns {
			before := r.componentwise
			w.measure(f, r, transposed)
			if r.componentwise > SmallError && (step == 0 || r.componentwise < before/2) {
				improving = append(improving, r)
			}
		}
		if columns = improving; len(columns) == 0 || step == maxSteps {
			return
		}
		w.solve(f, columns, transposed, true)
	}
}

// measure finds the residual of a solution, and its accuracy.
func (w *workspace[T]) measure(f factorisation, r *rhs[T], transposed bool) {
	positions := w.RowPosition
	scales, columnScales := f.Scales()
	if transposed {
		positions, scales = w.ColumnPosition, columnScales
	}
	if w.terms == nil {
		w.terms = scratch.Make[float64](w.mem, w.N)
	}
	Residual(r.residual, w.terms, w.Entries, r.values, r.x, r.b, transposed)
	// These use comparisons because max, which must propagate NaN, is slower.
	var componentwise, largestMiss, largestRow, largestB, nanOrZero float64
	for i, residual := range r.residual {
		miss, b := frontal.Abs1(residual), frontal.Abs1(r.b[i])
		row := w.terms[i] + b + 0x1p-1000
		if miss > componentwise*row {
			componentwise = miss / row
		}
		nanOrZero += (miss + row) * 0
		if scales != nil {
			miss, row = miss*scales[positions[i]], row*scales[positions[i]]
		}
		if miss > largestMiss {
			largestMiss = miss
		}
		if row > largestRow {
			largestRow = row
		}
		if b > largestB {
			largestB = b
		}
	}
	normwise := largestMiss / max(largestRow, kernel.LeastNormal)
	r.accuracy = accuracy{componentwise + nanOrZero, normwise + nanOrZero, largestRow / (largestB + 0x1p-1000)}
}

// Residual sets residual to b − A x, and terms to |A| |x|.
func Residual[T frontal.Scalar](residual []T, terms []float64, entries []frontal.Entry, values, x, b []T, transposed bool) {
	copy(residual, b)
	clear(terms)
	values, terms = values[:len(entries)], terms[:len(residual)]
	for k, e := range entries {
		if e.Row < 0 {
			continue
		}
		if transposed {
			e.Row, e.Column = e.Column, e.Row
		}
		term := values[k] * x[e.Column]
		residual[e.Row] -= term
		terms[e.Row] += frontal.Abs1(term)
	}
}
