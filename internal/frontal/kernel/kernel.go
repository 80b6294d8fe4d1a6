// Package kernel has the inner loops of sparse factorisation. They check no bounds.
//
// Their unit is the pair: two vectors of float64. A pair of reals has a number in each lane of
// both. A pair of complex numbers has the real parts in one, and the imaginary parts in the other.
// No lane ever affects another, so a result has the same bits at every width.
package kernel

import (
	"unsafe"

	"gophax/internal/dense"
	"gophax/internal/vec"
)

//go:generate go run gophax/internal/cmd/derive -scalar

// MaxWidth bounds Width.
const MaxWidth = 16

// Width returns how many float64 make a pair.
func Width() int { return dense.StripWidth() }

// A Panel is some columns of a unit lower triangle, with reciprocals of pivots for a diagonal.
type Panel struct {
	Values  []float64 // column after column
	Places  []int32   // of its rows
	Pivots  int
	Complex bool
}

// The kernels on panels solve for a right-hand side in each lane, with a pair for each place.
var (
	// Forward takes a panel's steps of solving with L.
	Forward = vec.Pick(forward, forwardScalar)
	// Backward takes a panel's steps of solving with D Lᵀ. It reads x at the places from, and writes y.
	Backward = vec.Pick(backward, backwardScalar)
)

// A Triangle is the pattern of a matrix under its diagonal. Column j has the entries from First[j]
// up to First[j+1], in order.
type Triangle struct{ First, Rows []int32 }

// A Tail is the entries of a column from one row down.
type Tail struct{ Column, From, To int32 }

// Columns is the pattern of a matrix, and of its factors.
type Columns struct {
	Matrix, Factor Triangle
	// The tails of the factor that begin in row i are those from FirstTail[i] up to FirstTail[i+1].
	FirstTail []int32
	Tails     []Tail
}

// Parts holds a pair for each entry of a matrix. Upper has the pattern of Lower, transposed, and for
// a symmetric matrix is the same memory.
type Parts struct{ Diagonal, Lower, Upper []float64 }

// A Pack is the factors L D U of a matrix in each lane, with no pivoting.
type Pack struct {
	*Columns
	Parts
	Reciprocals        []float64 // of D
	Complex, Symmetric bool
}

// The kernels on packs take room for a pair at each place, as x and y.
var (
	// Factor factors a. If that is symmetric, its Lower holds the sums of both triangles.
	Factor = vec.Pick(factor, factorScalar)
	// Symmetrize adds the upper triangle of a real matrix to the lower one. It clears the lanes of
	// sound in which they differ by more than the tolerance, relative to the entry and its diagonal.
	Symmetrize = vec.Pick(symmetrize, symmetrizeScalar)
	// Judge clears the lanes of sound unless their pivots are all finite, and above a share of the
	// matrix's diagonal. Unless they must be positive, it takes their sizes.
	Judge = vec.Pick(judge, judgeScalar)
	// Solve sets y to the solution for x, which it spoils, at the places from lo up to hi. Those must be
	// joined to no others.
	Solve = vec.Pick(solve, solveScalar)
	// Invert sets z to the inverse at the entries of the factors, and then a to its transpose at
	// those of the matrix (Erisman and Tinney, 1975).
	Invert = vec.Pick(invert, invertScalar)
)

func factorAssembled(p *Pack, a *Parts, room []float64) {
	at := func(s []float64) unsafe.Pointer { return unsafe.Pointer(unsafe.SliceData(s)) }
	sides, share := 2, 1.0
	if p.Symmetric {
		sides, share = 1, 0.5
	}
	factorReals(at(room), at(p.Lower), at(p.Upper), at(p.Diagonal), at(p.Reciprocals), at(a.Diagonal), at(a.Lower), at(a.Upper),
		&p.Factor.First[0], unsafe.SliceData(p.Factor.Rows), &p.Matrix.First[0], unsafe.SliceData(p.Matrix.Rows),
		&p.FirstTail[0], unsafe.SliceData(p.Tails), len(p.Factor.First)-1, sides, share)
}

// AddFour adds the entries of four real matrices to the first four lanes of the pairs at some slots.
func AddFour(dst []float64, slots []int32, a, b, c, d []float64) {
	done, width := 0, Width()
	if assembled && len(slots) >= 4 {
		done = len(slots) &^ 3
		addSquares(&dst[0], slots[:done], &a[0], &b[0], &c[0], &d[0])
	}
	slots = slots[done:]
	a, b, c, d = a[done:][:len(slots)], b[done:][:len(slots)], c[done:][:len(slots)], d[done:][:len(slots)]
	for e, slot := range slots {
		to := (*[4]float64)(unsafe.Add(unsafe.Pointer(unsafe.SliceData(dst)), 8*int(slot)*width))
		to[0], to[1], to[2], to[3] = to[0]+a[e], to[1]+b[e], to[2]+c[e], to[3]+d[e]
	}
}

// leastNormal is the smallest number whose reciprocal is sure to be finite.
const leastNormal = 0x1p-1022
