// Package solver has direct solvers for batches of sparse linear systems, and their determinants.
//
// Consecutive matrices with the same pattern share its analysis. Small ones are factored one in each lane of a
// vector. A large one is factored by the multifrontal method, on all threads. A single matrix that is very
// sparse, or has gaps in its diagonal, may get Markowitz's method instead. The analyses of recent patterns are
// cached. All arithmetic is in double precision.
//
// Duplicates, negative coordinates and padding mean what they do in package sparse.
package solver

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"unsafe"

	"gophax/gocore"
	"gophax/gocore/sparse"
	"gophax/internal/check"
	"gophax/internal/frontal"
	"gophax/internal/frontal/cache"
	"gophax/internal/frontal/solve"
	"gophax/internal/frontal/symbolic"
	"gophax/internal/parallel"
	"gophax/internal/scratch"
)

// Value is the type of an entry.
type Value interface {
	float32 | float64 | complex64 | complex128
}

// Matrices is a batch of Count square matrices of order N, with NSE stored entries each. Each slice
// holds either one array for each matrix, end to end, or a single array that all the matrices share. The same
// goes for the other inputs of this package's functions.
type Matrices[T Value, I sparse.Index] struct {
	N, NSE, Count int
	Data          []T
	// Indices holds a row and a column for each entry or, if there is an Indptr, just a column.
	Indices, Indptr []I

	// Definite asks for Cholesky's method on each matrix that is Hermitian to within rounding. Any other
	// matrix is factored by LU, as it is stored. Definite implies Symmetric.
	Definite bool
	// Symmetric says that the matrices are meant to be symmetric or Hermitian. It is then an error if one
	// stores only a triangle, which would be solved as a triangular matrix.
	Symmetric bool
	// HermitianPart replaces each matrix A by (A + Aᴴ)/2, and factors that by Cholesky's method. It is then an
	// error if the pattern has only one triangle.
	HermitianPart bool
	// Keep holds on to the factors, in a bounded cache, for later calls with the same matrices.
	Keep bool
	// RoughDeterminant says that [LogDet] is called only to make the factors for later solves. LogDet then never
	// factors a matrix again, with safer pivots, to get a more accurate determinant.
	RoughDeterminant bool
	// Transient says that no derivative will follow, so that only the very latest factors are worth caching.
	Transient bool
	// Lenient accepts any pivot but zero, as LAPACK does. Otherwise a matrix is singular if rounding its
	// entries to the type T could change some solution by a quarter of its size.
	Lenient bool
	// Bits, if positive, says that the entries were widened to T from a type whose significand has this many bits.
	// Their rounding is then that of the narrower type.
	Bits int
	// Hasty says that the pattern of a single matrix may never come again, which favours a quicker analysis.
	Hasty bool

	onlyCholesky bool // a matrix that is not Hermitian fails, and is not factored by LU
}

// The status of a matrix. Unless it is Solved, the matrix's results are NaN, except as [LogDet] describes.
const (
	Solved    = int32(frontal.Solved)
	Singular  = int32(frontal.Singular) // or not positive definite as assumed, or its solution overflows
	NotFinite = int32(frontal.NotFinite)
)

// sizes returns the lengths of one matrix's Indices and Indptr.
func (a *Matrices[T, I]) sizes() (indices, indptr int) {
	if len(a.Indptr) > 0 {
		return a.NSE, a.N + 1
	}
	return 2 * a.NSE, 0
}

func (a *Matrices[T, I]) pattern(i int) sparse.Pattern[I] {
	indices, indptr := a.sizes()
	return sparse.Pattern[I]{Shape: []int{a.N, a.N}, Indices: check.Element(a.Indices, indices, i), Indptr: check.Element(a.Indptr, indptr, i)}
}

func (a *Matrices[T, I]) checkPattern() error {
	indices, indptr := a.sizes()
	return cmp.Or(
		check.Between("the order", a.N, 0, math.MaxInt32-1),
		check.Between("the number of entries", a.NSE, 0, math.MaxInt32),
		check.Between("the number of matrices", a.Count, 1, math.MaxInt),
		check.Sharable("indices", len(a.Indices), a.Count, indices),
		check.Sharable("indptr", len(a.Indptr), a.Count, indptr),
	)
}

func (a *Matrices[T, I]) check() error {
	return cmp.Or(a.checkPattern(), check.Sharable("data", len(a.Data), a.Count, a.NSE))
}

// eachRun calls do on each run of consecutive matrices that have the same pattern.
func (a *Matrices[T, I]) eachRun(ctx context.Context, do func(p sparse.Pattern[I], first, count int) error) (err error) {
	var mem scratch.Arena
	defer mem.Release(&err)
	indices, indptr := a.sizes()
	var same func(i int) bool
	if len(a.Indices) != indices || len(a.Indptr) != indptr {
		same = func(i int) bool {
			return sameBytes(check.Element(a.Indices, indices, i), check.Element(a.Indices, indices, i-1)) &&
				sameBytes(check.Element(a.Indptr, indptr, i), check.Element(a.Indptr, indptr, i-1))
		}
	}
	return solve.EachRun(ctx, a.Count, 4*(indices+indptr), same, func(first, count int) error {
		err := do(a.pattern(first), first, count)
		if same != nil && errors.Is(err, gocore.ErrInvalid) && !errors.As(err, new(*gocore.BatchError)) {
			return &gocore.BatchError{Index: first, Err: err}
		}
		return err
	})
}

// sameBytes compares memory, which is faster than slices.Equal.
func sameBytes[I sparse.Index](a, b []I) bool {
	return string(frontal.Bytes(a)) == string(frontal.Bytes(b))
}

// entriesOf returns the row and the column of each entry, with a row of −1 for padding.
func entriesOf[I sparse.Index](ctx context.Context, mem *scratch.Arena, p sparse.Pattern[I]) ([]frontal.Entry, error) {
	var temporary scratch.Arena
	defer temporary.Reset()
	entries := frontal.MakeTouched[frontal.Entry](mem, p.NSE())
	// An entry has the layout of two int32, so those are written in place.
	coordinates, inPlace := any(unsafe.Slice((*int32)(unsafe.Pointer(unsafe.SliceData(entries))), 2*len(entries))).([]I)
	if !inPlace {
		coordinates = scratch.Make[I](&temporary, 2*p.NSE())
	}
	if err := sparse.Coordinates(ctx, coordinates, p); err != nil {
		return nil, err
	}
	return entries, parallel.For(ctx, len(entries), 1<<18, func(lo, hi int) error {
		for e := lo; e < hi; e++ {
			if entries[e] = (frontal.Entry{Row: int32(coordinates[2*e]), Column: int32(coordinates[2*e+1])}); int(entries[e].Row) == p.Shape[0] {
				entries[e].Row = -1
			}
		}
		return nil
	})
}

// eachBatch calls do on ranges of the batch that share an analysis. It passes each range as b, with the index of
// its first matrix. W is T in double precision.
//
// If Cholesky's method rejects some matrices as not Hermitian, do is called on those again, for LU.
func eachBatch[W frontal.Scalar, T Value, I sparse.Index](ctx context.Context, a *Matrices[T, I], do func(b *solve.Batch[W], first int) error) error {
	alike := len(a.Data) == a.NSE
	return a.eachRun(ctx, func(p sparse.Pattern[I], first, count int) (err error) {
		run := func(analysis *symbolic.Analysis, first, count int, rejected []bool) error {
			return do(&solve.Batch[W]{
				Analysis: analysis, Count: count, Values: valuesOf[W](a.Data, a.NSE, first),
				Alike: alike, Keep: a.Keep, Transient: a.Transient, Precision: a.precision(), Lenient: a.Lenient, NotHermitian: rejected,
			}, first)
		}
		var mem scratch.Arena
		defer mem.Release(&err)
		// form.Use depends on the size of the whole batch, so a system's method does not depend on its run's length.
		form, needsLU := frontal.Form{N: a.N, Complex: isComplex[T](), Use: frontal.UseFor(a.Count, a.N)}, []bool(nil)
		if alike && count == a.Count {
			form.Use = frontal.UseFor(1, a.N)
		}
		if a.Hasty && a.Count == 1 {
			form.Use = frontal.OneOff
		}
		if a.Definite || a.HermitianPart || a.onlyCholesky {
			cholesky := form
			if cholesky.Kind = frontal.Definite; !a.HermitianPart {
				precision := precisionOf[T]() // ignores Bits, since LU is more accurate if the asymmetry exceeds T's rounding
				if a.onlyCholesky {
					precision = a.precision()
				}
				cholesky.Asymmetry, needsLU = 16*precision.Roundoff(), scratch.Zeros[bool](&mem, count)
			}
			err := withAnalysis(ctx, cholesky, p, func(analysis *symbolic.Analysis) error { return run(analysis, first, count, needsLU) })
			if err != nil || a.onlyCholesky || !slices.Contains(needsLU, true) {
				return err
			}
		}
		var same func(i int) bool
		if needsLU != nil && !alike {
			same = func(i int) bool { return needsLU[i] == needsLU[i-1] }
		}
		byLU := func(analysis *symbolic.Analysis) error {
			return solve.EachRun(ctx, count, 1, same, func(start, count int) error {
				if same != nil && !needsLU[start] {
					return nil
				}
				if err := a.checkMirrored(ctx, analysis.Entries, first+start, count); err != nil {
					return err
				}
				return run(analysis, first+start, count, nil)
			})
		}
		if err = withAnalysis(ctx, form, p, byLU); errors.Is(err, frontal.ErrNeedsPlan) {
			form.Planned = true
			return withAnalysis(ctx, form, p, byLU)
		}
		return err
	})
}

// withAnalysis calls use with the analysis of a pattern, from the cache if it is there.
func withAnalysis[I sparse.Index](ctx context.Context, form frontal.Form, p sparse.Pattern[I], use func(*symbolic.Analysis) error) error {
	key := cache.Key{Tag: "sparse", Parts: [][]byte{{byte(unsafe.Sizeof(I(0)))}, frontal.Bytes(p.Indices), frontal.Bytes(p.Indptr)}}
	return solve.WithAnalysis(ctx, form, key, func(mem *scratch.Arena) ([]frontal.Entry, error) {
		entries, err := entriesOf(ctx, mem, p)
		// This is the form that HermitianPart gives.
		if err == nil && form.Kind == frontal.Definite && form.Asymmetry == 0 {
			err = oneTriangle(entries, func(int) bool { return true })
		}
		return entries, err
	}, use)
}
