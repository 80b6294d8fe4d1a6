// Package kernel has the inner loops that work on sparse factors. They check no bounds.
//
// Their unit is the pair: two vectors of float64. A pair of reals has a number in each lane of both
// vectors. A pair of complex numbers has the real parts in one vector, and the imaginary parts in the
// other. No lane affects another, so a result has the same bits at every width of vector.
package kernel

import (
	"unsafe"

	"gophax/internal/dense"
	"gophax/internal/vec"
)

//go:generate go run gophax/internal/cmd/derive -scalar

// MaxWidth is the largest [Width] on any machine.
const MaxWidth = 16

// Width returns how many float64 make a pair.
func Width() int { return dense.StripWidth() }

// A Panel is some dense columns of L, with the reciprocals of the pivots in place of its unit diagonal. Pivots
// is the number of those columns.
type Panel struct {
	Values    []float64 // column after column, each from its diagonal down
	Positions []int32   // the index of each of its rows in the reordered matrix
	Pivots    int
	Complex   bool
}

// diagonal returns where column j begins in Values, counted in real or complex numbers.
func (p *Panel) diagonal(j int) int { return PanelSize(len(p.Positions), j) }

// PanelSize returns how many entries of a rows×columns matrix lie on or under its diagonal.
func PanelSize(rows, columns int) int { return columns * (2*rows - columns + 1) >> 1 }

// PanelKernels solve for a right-hand side in each lane. Their arrays have a pair for each position (matrix row).
type PanelKernels struct {
	Width int // of a pair
	// Forward does a panel's part of forward substitution with L.
	Forward func(work []float64, p *Panel)
	// Backward does a panel's part of back substitution with D Lᵀ. The right-hand side of pivot k is at
	// position from[k] of work, and its unknown is written to result.
	Backward func(result, work []float64, p *Panel, from []int32)
	// AddPairs adds consecutive pairs to x at some positions.
	AddPairs func(x, values []float64, positions []int32)
}

// Panels has the kernels for pairs of the full [Width].
var Panels = vec.Pick(&PanelKernels{Width(), forward, backward, addPairs}, &PanelKernels{Width(), forwardScalar, backwardScalar, addPairsScalar})

// Sweeps says which halves of a solve are wanted.
type Sweeps int

const (
	BothSweeps Sweeps = iota
	OnlyForward
	OnlyBackward
)

// A Triangle is the pattern of a matrix under its diagonal. Column j has the entries from First[j]
// up to First[j+1], in order.
type Triangle struct{ First, Rows []int32 }

// A Tail is the entries of a column of L from one row down, as a range of Factor.Rows.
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

// The kernels on packs take work arrays that have a pair for each position.
var (
	// Factor is left-looking elimination. If the matrix is symmetric, its Lower holds the sum of both triangles.
	Factor = vec.Pick(factor, factorScalar)
	// Symmetrize adds the upper triangle of a real matrix to the lower one. It sets usable to 0 in each lane
	// where an entry differs from its mirror image by more than the tolerance, relative both to the entry and to
	// the smaller of the diagonal entries in its row and its column.
	Symmetrize = vec.Pick(symmetrize, symmetrizeScalar)
	// CheckPivots sets usable to 0 in each lane where a pivot is near overflow, or is not above a fraction of
	// the matrix's diagonal entry. Unless the pivots must be positive, it compares their moduli.
	CheckPivots = vec.Pick(checkPivots, checkPivotsScalar)
	// LargestInRows finds the largest modulus in each row. It takes real and imaginary parts separately.
	LargestInRows = vec.Pick(largestInRows, largestInRowsScalar)
	// Solve sets result to the solution for the right-hand side in work, which it overwrites. It solves with
	// the diagonal block that has the positions from lo up to hi.
	Solve = vec.Pick(solve, solveScalar)
	// Invert sets z to the inverse at the entries of the factors, and a to the transposed inverse at the
	// entries of the matrix (Erisman and Tinney, 1975).
	Invert = vec.Pick(invert, invertScalar)
)

func factorInAssembly(p *Pack, a *Parts, work []float64) {
	at := func(s []float64) unsafe.Pointer { return unsafe.Pointer(unsafe.SliceData(s)) }
	sides, weight := 2, 1.0
	if p.Symmetric {
		sides, weight = 1, 0.5
	}
	factorReals(at(work), at(p.Lower), at(p.Upper), at(p.Diagonal), at(p.Reciprocals), at(a.Diagonal), at(a.Lower), at(a.Upper),
		&p.Factor.First[0], unsafe.SliceData(p.Factor.Rows), &p.Matrix.First[0], unsafe.SliceData(p.Matrix.Rows),
		&p.FirstTail[0], unsafe.SliceData(p.Tails), len(p.Factor.First)-1, sides, weight)
}

// AddFour adds the entries of four real matrices to the first four lanes of the pairs in dst. Entry e of each
// goes to the pair numbered slots[e].
func AddFour(dst []float64, slots []int32, a, b, c, d []float64) {
	done, width := 0, Width()
	if useAssembly && len(slots) >= 4 {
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

// LeastNormal is the smallest normal float64. The reciprocal of a smaller number may overflow.
const LeastNormal = 0x1p-1022
