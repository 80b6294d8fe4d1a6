// Package solver has direct solvers for batches of sparse linear systems, and their determinants.
//
// Matrices that follow one another with the same pattern share its analysis, and small ones are then
// factored one in each lane of a vector. A large one is factored in dense blocks, on all threads. The
// analyses of recent patterns are kept. All arithmetic is in double precision.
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
	"gophax/internal/scratch"
)

// Value is the type of an entry.
type Value interface {
	float32 | float64 | complex64 | complex128
}

// Matrices is a batch of Count square matrices of order N, with NSE stored entries each. Each slice
// holds an array for every matrix, end to end, or one that they share. So does every other argument.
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
	// HermitianPart replaces each matrix A by (A + Aᴴ)/2, and factors that by Cholesky's method.
	HermitianPart bool
	// Keep holds on to the factors, in a bounded cache, for later calls with the same matrices.
	Keep bool
	// Lenient accepts a pivot that is only rounding error, as LAPACK does. Otherwise its matrix is singular.
	Lenient bool
	// Hasty lets Solve plan less for a lone Lenient LU with one column. Its last bits then differ from a batch's.
	Hasty bool
}

// The status of a matrix. Unless it is Solved, the matrix's results are NaN.
const (
	Solved    = int32(frontal.Solved)
	Singular  = int32(frontal.Singular) // or, if it must be, not positive definite
	NotFinite = int32(frontal.NotFinite)
)

// element returns array i of a batch, or the one that it shares.
func element[E any](s []E, size, i int) []E {
	if len(s) == size {
		return s
	}
	return s[i*size:][:size]
}

// sizes returns those of one matrix's Indices and Indptr.
func (a *Matrices[T, I]) sizes() (indices, indptr int) {
	if len(a.Indptr) > 0 {
		return a.NSE, a.N + 1
	}
	return 2 * a.NSE, 0
}

func (a *Matrices[T, I]) pattern(i int) sparse.Pattern[I] {
	indices, indptr := a.sizes()
	return sparse.Pattern[I]{Shape: []int{a.N, a.N}, Indices: element(a.Indices, indices, i), Indptr: element(a.Indptr, indptr, i)}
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

// eachRun calls do on the ranges of the batch that have one pattern.
func (a *Matrices[T, I]) eachRun(ctx context.Context, do func(p sparse.Pattern[I], first, count int) error) (err error) {
	var mem scratch.Arena
	defer mem.Release(&err)
	indices, indptr := a.sizes()
	var same func(i int) bool
	if len(a.Indices) != indices || len(a.Indptr) != indptr {
		same = func(i int) bool {
			return equal(element(a.Indices, indices, i), element(a.Indices, indices, i-1)) &&
				equal(element(a.Indptr, indptr, i), element(a.Indptr, indptr, i-1))
		}
	}
	return frontal.EachRun(ctx, a.Count, 4*(indices+indptr), same, func(first, count int) error {
		err := do(a.pattern(first), first, count)
		if same != nil && errors.Is(err, gocore.ErrInvalid) && !errors.As(err, new(*gocore.BatchError)) {
			return &gocore.BatchError{Index: first, Err: err}
		}
		return err
	})
}

func equal[I sparse.Index](a, b []I) bool {
	return string(frontal.Bytes(a)) == string(frontal.Bytes(b))
}

func entriesOf[I sparse.Index](ctx context.Context, mem *scratch.Arena, p sparse.Pattern[I]) ([]frontal.Entry, error) {
	var temporary scratch.Arena
	defer temporary.Reset()
	coordinates := scratch.Make[I](&temporary, 2*p.NSE())
	if err := sparse.Coordinates(ctx, coordinates, p); err != nil {
		return nil, err
	}
	entries := scratch.Make[frontal.Entry](mem, p.NSE())
	for e := range entries {
		if entries[e] = (frontal.Entry{Row: int32(coordinates[2*e]), Column: int32(coordinates[2*e+1])}); int(entries[e].Row) == p.Shape[0] {
			entries[e].Row = -1
		}
	}
	return entries, nil
}

// eachBatch calls do on ranges of the batch that share an analysis. W is T in double precision.
//
// If Cholesky's method rejects some matrices as not Hermitian, do is called on those again, for LU.
func eachBatch[W frontal.Scalar, T Value, I sparse.Index](ctx context.Context, a *Matrices[T, I], do func(b *frontal.Batch[W], first int) error) error {
	alike := len(a.Data) == a.NSE
	return a.eachRun(ctx, func(p sparse.Pattern[I], first, count int) (err error) {
		run := func(analysis *frontal.Analysis, first, count int, rejected []bool) error {
			return do(&frontal.Batch[W]{
				Analysis: analysis, Count: count, Values: valuesOf[W](a.Data, a.NSE, first),
				Alike: alike, Keep: a.Keep, Lenient: a.Lenient, NotHermitian: rejected,
			}, first)
		}
		var mem scratch.Arena
		defer mem.Release(&err)
		form, needsLU := frontal.Form{N: a.N, Complex: isComplex[T]()}, []bool(nil)
		if a.Definite || a.HermitianPart {
			cholesky := form
			if cholesky.Kind = frontal.Definite; !a.HermitianPart {
				cholesky.Asymmetry, needsLU = 8*epsilon[T](), scratch.Zeros[bool](&mem, count)
			}
			err := withAnalysis(ctx, cholesky, p, func(analysis *frontal.Analysis) error { return run(analysis, first, count, needsLU) })
			if err != nil || !slices.Contains(needsLU, true) {
				return err
			}
		}
		var same func(i int) bool
		if needsLU != nil && !alike {
			same = func(i int) bool { return needsLU[i] == needsLU[i-1] }
		}
		return withAnalysis(ctx, form, p, func(analysis *frontal.Analysis) error {
			return frontal.EachRun(ctx, count, 1, same, func(start, count int) error {
				if same != nil && !needsLU[start] {
					return nil
				}
				if err := a.checkMirrored(ctx, analysis.Entries, first+start, count); err != nil {
					return err
				}
				return run(analysis, first+start, count, nil)
			})
		})
	})
}

// withAnalysis calls use with the analysis of a pattern, from the cache if it is there.
func withAnalysis[I sparse.Index](ctx context.Context, form frontal.Form, p sparse.Pattern[I], use func(*frontal.Analysis) error) error {
	key := frontal.Key{Name: "sparse", Parts: [][]byte{{byte(unsafe.Sizeof(I(0)))}, frontal.Bytes(p.Indices), frontal.Bytes(p.Indptr)}}
	return frontal.With(ctx, form, key, func(mem *scratch.Arena) ([]frontal.Entry, error) {
		entries, err := entriesOf(ctx, mem, p)
		if err == nil && form.Kind == frontal.Definite && form.Asymmetry == 0 {
			err = oneTriangle(entries, func(int) bool { return true })
		}
		return entries, err
	}, use)
}

// epsilon returns the distance from 1 to the next number of the type.
func epsilon[T Value]() float64 {
	switch any(T(0)).(type) {
	case float32, complex64:
		return 0x1p-23
	}
	return 0x1p-52
}

func valuesOf[W frontal.Scalar, T Value](data []T, nse, first int) frontal.Values[W] {
	return func(system int, room func() []W) []W {
		own := element(data, nse, first+system)
		if wide, ok := any(own).([]W); ok {
			return wide
		}
		widen(room(), own, 1)
		return room()
	}
}

func isComplex[T Value]() bool {
	switch any(T(0)).(type) {
	case complex64, complex128:
		return true
	}
	return false
}

// widen fills dst from the elements of src that are step apart.
func widen[W frontal.Scalar, T Value](dst []W, src []T, step int) {
	switch src := any(src).(type) {
	case []W:
		if step == 1 {
			copy(dst, src)
			return
		}
		for i := range dst {
			dst[i] = src[i*step]
		}
	case []float32:
		for i, to := 0, any(dst).([]float64); i < len(to); i++ {
			to[i] = float64(src[i*step])
		}
	case []complex64:
		for i, to := 0, any(dst).([]complex128); i < len(to); i++ {
			to[i] = complex128(src[i*step])
		}
	}
}

// narrow is the reverse of widen.
func narrow[W frontal.Scalar, T Value](dst []T, src []W, step int) {
	switch dst := any(dst).(type) {
	case []W:
		if step == 1 {
			copy(dst, src)
			return
		}
		for i, x := range src {
			dst[i*step] = x
		}
	case []float32:
		for i, x := range any(src).([]float64) {
			dst[i*step] = float32(x)
		}
	case []complex64:
		for i, x := range any(src).([]complex128) {
			dst[i*step] = complex64(x)
		}
	}
}
