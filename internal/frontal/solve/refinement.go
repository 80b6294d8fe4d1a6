package solve

import (
	"gophax/internal/frontal"
	"gophax/internal/frontal/kernel"
	"gophax/internal/frontal/numeric"
	"gophax/internal/scratch"
	"gophax/internal/vec"
)

const (
	// smallError is a backward error that is not worth refining.
	smallError = 0x1p-49
	// tolerableError is the largest backward error that is accepted once refinement has done what it can.
	tolerableError = 0x1p-40
	// Factors may give a determinant or an inverse if a solution has at most this error with no refinement.
	accurateFactors = 0x1p-44
)

// An accuracy describes a solution. Its errors are NaN unless everything is finite.
type accuracy struct {
	// componentwise is the least relative change of each entry of A and b that makes x exact (Oettli and
	// Prager, 1964). normwise is the largest residual over the largest element of |A| |x| + |b|, with the rows scaled
	// as in the factors.
	componentwise, normwise float64
	growth                  float64 // the size of |A| |x| over that of b
}

// reliable reports whether a solution has a small error, and is not so large that its matrix may be singular.
func (a *accuracy) reliable(tolerance float64) bool {
	return a.componentwise <= tolerance && a.growth < 0x1p32
}

// solveAndRefine finds each x, and for LU refines it.
func (w *workspace[T]) solveAndRefine(f factorisation, columns []*rhs[T], transposed bool, maxSteps int) {
	if w.solve(f, columns, transposed, false); w.Kind == frontal.General {
		rowScales, columnScales := f.Scales()
		w.refine(columns, rowScales, columnScales, transposed, maxSteps, func(columns []*rhs[T]) { w.solve(f, columns, transposed, true) })
	}
}

// refine measures the error of each x, and takes steps of iterative refinement for as long as each step halves
// the error, up to maxSteps. The function correct must add to each x the solution for its residual.
func (w *workspace[T]) refine(columns []*rhs[T], rowScales, columnScales []float64, transposed bool, maxSteps int, correct func([]*rhs[T])) {
	for step := 0; ; step++ {
		improving := w.improving[:0]
		for _, r := range columns {
			before := r.componentwise
			if w.measure(r, rowScales, columnScales, transposed); step == 0 {
				r.unrefinedError = r.normwise
			}
			if r.componentwise > smallError && (step == 0 || r.componentwise < before/2) {
				improving = append(improving, r)
			}
		}
		if columns = improving; len(columns) == 0 || step == maxSteps {
			return
		}
		correct(improving)
	}
}

// solvesAccurately tests LU factors by solving with the matrix and its transpose, for an arbitrary solution.
// Factors that need refinement are marked as Rough. If unrefined is set, such factors fail the test.
func solvesAccurately[T frontal.Scalar](f *numeric.Factors[T], values []T, unrefined bool) bool {
	var mem scratch.Arena
	defer mem.Reset()
	w := newWorkspace[T](&mem, f.Analysis, true)
	r := w.rhs(0, 0, 0, values)
	for _, transposed := range []bool{false, true} {
		positions := f.ColumnPosition
		rowScales, scales := f.Scales()
		if transposed {
			positions, scales = f.RowPosition, rowScales
		}
		for i, position := range positions {
			r.x[i], r.residual[i] = frontal.Scaled(T(1), frontal.Arbitrary(i)/3*scales[position]), 0
		}
		w.findResidual(r.b, values, r.x, r.residual, transposed) // r.residual is zero, so this sets b to −A x
		w.solveAndRefine(f, []*rhs[T]{r}, transposed, 3)
		if f.Rough = f.Rough || r.unrefinedError > accurateFactors; f.Rough && unrefined || !(r.normwise <= tolerableError/16) {
			return false
		}
	}
	return true
}

// measure finds the residual of a solution, and its accuracy. scales and columnScales are the factors' scales
// of the rows and of the columns, by position, or nil.
func (w *workspace[T]) measure(r *rhs[T], scales, columnScales []float64, transposed bool) {
	w.findResidual(r.residual, r.values, r.x, r.b, transposed)
	// These use comparisons because max, which must propagate NaN, is slower.
	var componentwise, largestRow, largestB, nanOrZero float64
	terms, right := w.terms[:len(r.residual)], r.b[:len(r.residual)]
	for i, residual := range r.residual {
		miss, b := frontal.Abs1(residual), frontal.Abs1(right[i])
		row := terms[i] + b + 0x1p-1000
		if terms[i] = row; miss > componentwise*row {
			componentwise = miss / row
		}
		if nanOrZero += (miss + row) * 0; row > largestRow {
			largestRow = row
		}
		if b > largestB {
			largestB = b
		}
	}
	componentwise += nanOrZero
	// The normwise error is never above the componentwise one, which may stand for it if that is small.
	r.accuracy = accuracy{componentwise, componentwise, largestRow / (largestB + 0x1p-1000)}
	if !(componentwise > smallError) {
		return
	}
	positions := w.RowPosition
	if transposed {
		positions, scales = w.ColumnPosition, columnScales
	}
	largestMiss, largestRow := 0.0, kernel.LeastNormal
	for i, residual := range r.residual {
		scale := 1.0
		if scales != nil {
			scale = scales[positions[i]]
		}
		largestMiss, largestRow = max(largestMiss, frontal.Abs1(residual)*scale), max(largestRow, terms[i]*scale)
	}
	r.normwise = largestMiss / largestRow
}

// findResidual sets residual to b − A x, and w.terms to |A| |x|.
func (w *workspace[T]) findResidual(residual, values, x, b []T, transposed bool) {
	w.terms = scratch.Resize(w.mem, w.terms, w.N)
	terms, values := w.terms[:len(residual)], values[:len(w.Entries)]
	copy(residual, b)
	clear(terms)
	// The rounding errors of summing a long row would pass for an error of the solution. So if there is such
	// a row, the sums are compensated (Ogita, Rump and Oishi, 2005).
	var lost []T
	if w.HasLongLine {
		w.spare = scratch.Resize(w.mem, w.spare, w.N)
		lost = w.spare
		clear(lost)
	} else if vec.AVX2() && !frontal.IsComplex[T]() && len(values) > 0 {
		kernel.SubtractProduct(frontal.Floats(residual), terms, frontal.Floats(values), frontal.Floats(x), &w.Entries[0].Row, vec.OneIf(transposed))
		return
	}
	for k, e := range w.Entries {
		if e.Row < 0 {
			continue
		}
		if transposed {
			e.Row, e.Column = e.Column, e.Row
		}
		term, before := values[k]*x[e.Column], residual[e.Row]
		after := before - term
		residual[e.Row] = after
		if terms[e.Row] += frontal.Abs1(term); lost != nil {
			taken := before - after
			lost[e.Row] += (before - (after + taken)) - (term - taken)
		}
	}
	for i, x := range lost {
		residual[i] += x
	}
}
