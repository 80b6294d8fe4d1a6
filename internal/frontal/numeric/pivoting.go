package numeric

import (
	"context"
	"errors"

	"gophax/internal/frontal"
)

// A pivoting is a rule for choosing the pivots of LU.
type pivoting struct {
	// A pivot must be at least this fraction of the largest entry in its column.
	threshold float64
	// If rook is set, the same must hold of the largest entry in the pivot's row, which bounds the growth of U.
	rook bool
	// mayGiveUp ends the attempt with errManyDelays if a front grows far beyond its plan.
	mayGiveUp bool
}

const usualThreshold = 0x1p-5

var errManyDelays = errors.New("delayed pivots have made a front far larger")

// ComputeChecked factors the matrix that has these values at its entries. The slots are the result of [Assemble]
// for those values, and may be scaled in place. Unless lenient is set, it refuses a matrix that is singular to
// within the rounding of its values.
//
// LU may take several attempts. The callback accurate must report whether the current factors solve a system well.
func (f *Factors[T]) ComputeChecked(ctx context.Context, values, slots []T, precision frontal.Precision, lenient bool, accurate func() bool) error {
	attempt := func(rule pivoting) error {
		f.pivoting, f.Rough = rule, false
		err := f.eliminateAll(ctx, slots)
		if err == nil && !lenient && f.isSingular(values, slots, precision) {
			return frontal.ErrSingular
		}
		return err
	}
	if f.Kind != frontal.General {
		return attempt(pivoting{})
	}
	if err := f.equilibrate(ctx, slots); err != nil {
		return err
	}
	// A dense row can outweigh nearly every pivot, and the delayed ones then fill a dense matrix. A lower
	// threshold keeps the plan, and iterative refinement nearly always makes up for it.
	err := attempt(pivoting{threshold: usualThreshold, mayGiveUp: true})
	for _, threshold := range [...]float64{0x1p-16, 0x1p-30, 0x1p-44} {
		if err == errManyDelays {
			err = attempt(pivoting{threshold: threshold, mayGiveUp: true})
		}
	}
	if err == errManyDelays || f.pivoting.threshold < usualThreshold && f.isDoubtful(err, 0, accurate) {
		err = attempt(pivoting{threshold: usualThreshold})
	}
	// Even partial pivoting can double a column at every step (Wilkinson, 1961).
	if f.pivoting.threshold == usualThreshold && f.isDoubtful(err, 0x1p20, accurate) {
		err = attempt(pivoting{threshold: usualThreshold, rook: true})
	}
	return err
}

// isDoubtful reports whether an attempt failed, or is inaccurate, in a way that safer pivots might mend. Factors
// are trusted without a test if the entries of D U are below safeGrowth. If safeGrowth is positive, they are
// doubted without a test if an entry is above 2⁴⁰. An overflow is always doubtful. A matrix that seems singular
// is doubted if an entry is above 2²⁰.
func (f *Factors[T]) isDoubtful(err error, safeGrowth float64, accurate func() bool) bool {
	growth := 0.0
	for i := range f.records {
		growth = max(growth, f.records[i].largest)
	}
	switch err {
	case nil:
		return growth > 0x1p40 && safeGrowth > 0 || growth >= safeGrowth && !accurate()
	case frontal.ErrSingular:
		return growth > 0x1p20
	}
	return err == frontal.ErrOverflow
}
