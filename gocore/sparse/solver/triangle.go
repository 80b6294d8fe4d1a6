package solver

import (
	"cmp"
	"context"

	"gophax/gocore"
	"gophax/internal/check"
	"gophax/internal/digraph"
	"gophax/internal/frontal"
	"gophax/internal/parallel"
	"gophax/internal/scratch"
)

// Many programs store only half of a symmetric matrix. The checks here reject such a matrix.

// oneTriangle returns an error if only one triangle has entries. It ignores entry k unless counts(k).
func oneTriangle(entries []frontal.Entry, counts func(k int) bool) error {
	var lower, upper bool
	for k, e := range entries {
		if e.Row >= 0 && counts(k) {
			lower, upper = lower || e.Row > e.Column, upper || e.Row < e.Column
		}
	}
	switch {
	case lower == upper:
		return nil
	case lower:
		return notSymmetric("its upper triangle is missing")
	}
	return notSymmetric("its lower triangle is missing")
}

func notSymmetric(reason string) error {
	return check.Invalid("the matrix is not symmetric or Hermitian, as is assumed: %s. Add the mirror image of each entry "+
		`off the diagonal, or pass assume_a="gen" to take the matrix as it is`, reason)
}

// checkMirrored returns an error if a matrix in a range of the batch is meant to be symmetric and has
// nonzeros off its diagonal, but none of them has a mirror image. So it also catches a triangle whose
// rows and columns have been renumbered, or whose other half is stored as zeros.
func (a *Matrices[T, I]) checkMirrored(ctx context.Context, entries []frontal.Entry, first, count int) error {
	// A matrix with fewer entries than rows is singular anyway, and N may be too large to allocate scratch for.
	if !a.Symmetric && !a.Definite || len(entries) < a.N {
		return nil
	}
	return parallel.For(ctx, count, parallel.Grain(len(entries)+1), func(lo, hi int) error {
		for i := first + lo; i < first+hi; i++ {
			// The first nonzero off the diagonal nearly always has a mirror image, which is quick to find.
			values := check.Element(a.Data, a.NSE, i)
			k := 0
			for k < len(entries) && !offDiagonal(entries[k], values[k]) {
				k++
			}
			if k == len(entries) || hasMirror(entries, values, entries[k]) || hasMirroredPair(a.N, entries, values) {
				continue
			}
			err := cmp.Or(
				oneTriangle(entries, func(k int) bool { return values[k] != 0 }),
				notSymmetric("no entry off its diagonal has a mirror image"),
			)
			if a.Count > 1 {
				err = &gocore.BatchError{Index: i, Err: err}
			}
			return err
		}
		return nil
	})
}

func offDiagonal[T Value](e frontal.Entry, value T) bool {
	return e.Row >= 0 && e.Row != e.Column && value != 0
}

// hasMirror reports whether a matrix has a nonzero at the mirror image of one entry.
func hasMirror[T Value](entries []frontal.Entry, values []T, of frontal.Entry) bool {
	for k, e := range entries {
		if e.Row == of.Column && e.Column == of.Row && values[k] != 0 {
			return true
		}
	}
	return false
}

// hasMirroredPair reports whether any nonzero off the diagonal has a nonzero mirror image.
func hasMirroredPair[T Value](n int, entries []frontal.Entry, values []T) bool {
	var mem scratch.Arena
	defer mem.Reset()
	byLesser := digraph.FromArcs(&mem, n, func(arc func(index, entry int32)) {
		for k, e := range entries {
			if offDiagonal(e, values[k]) {
				arc(min(e.Row, e.Column), int32(k))
			}
		}
	})
	latest := scratch.Zeros[frontal.Entry](&mem, n) // for each i, the last entry seen whose greater index is i
	for _, k := range byLesser.Head {
		e := entries[k]
		if latest[max(e.Row, e.Column)] == (frontal.Entry{Row: e.Column, Column: e.Row}) {
			return true
		}
		latest[max(e.Row, e.Column)] = e
	}
	return false
}
