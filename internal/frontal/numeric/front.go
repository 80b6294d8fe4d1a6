package numeric

import (
	"context"
	"math"

	"gophax/internal/digraph"
	"gophax/internal/frontal"
	"gophax/internal/scratch"
)

// A Front is an assembled frontal matrix. Its partial factorisation leaves L under the diagonal, D U over
// it, and the reciprocals of the pivots on it. Of a symmetric matrix, only the lower triangle is used.
type Front[T frontal.Scalar] struct {
	*workspace[T]
	A      Matrix[T]
	size   int
	summed int // the number of leading rows and columns that are fully summed, and so may be pivots

	// The positions of the front's rows and columns, which pivoting swaps. They are nil without pivoting.
	Rows, Columns []int32
	// Without pivoting, pivot k must be above relative × |diagonal[k]| + absolute.
	diagonal           []T
	relative, absolute float64
	// leaks is nil unless the matrix is a Laplacian. Then it has each row's weight to the ground.
	leaks []T
}

// NewDense returns a front of zeros for a whole matrix of order n, which [Front.LU] factors with pivoting.
func NewDense[T frontal.Scalar](ctx context.Context, mem *scratch.Arena, n int) *Front[T] {
	f := &Front[T]{workspace: &workspace[T]{ctx: ctx, mem: mem}, size: n, summed: n, Rows: digraph.UpTo(mem, n), Columns: digraph.UpTo(mem, n)}
	f.A = f.matrix(&f.front, n, n)
	clear(f.A.data)
	return f
}

// With threshold pivoting, a pivot must be at least this fraction of the largest entry in its column.
const threshold = 1.0 / 32

// panelWidth returns how many pivots are taken before the rest of a front is updated.
func panelWidth(size int) int {
	if size >= 768 {
		return 64
	}
	return 32
}

func (f *Front[T]) checkPositive(k int, pivot T) error {
	switch {
	case !(frontal.Abs1(pivot) <= math.MaxFloat64):
		return frontal.ErrOverflow
	case frontal.Real(pivot) <= f.relative*frontal.Abs1(f.diagonal[k])+f.absolute:
		return frontal.ErrSingular
	}
	return nil
}

// ldl eliminates every fully summed column of a symmetric front.
func (f *Front[T]) ldl() error {
	a, size, width := f.A, f.size, panelWidth(f.size)
	ld := f.matrix(&f.panel, size, min(width, f.summed)) // the panel's columns of L D
	for i := range f.leaks {
		f.leaks[i] = *a.At(i, i)
	}
	for lo := 0; lo < f.summed; lo += width {
		hi := min(lo+width, f.summed)
		for j := lo; j < hi; j++ {
			column, reduced := a.Column(j, j, size), ld.Column(j-lo, j, size)
			subtractColumns(reduced, column, a.from(j, lo), ld.data[j:], ld.stride, j-lo)
			if f.leaks != nil {
				sumPivot(reduced, f.leaks[j:])
			}
			if err := f.checkPositive(j, reduced[0]); err != nil {
				return err
			}
			column[0] = 1 / reduced[0]
			scale(column[1:], reduced[1:], &column[0])
		}
		if err := f.updateRest(lo, hi, ld.from(hi, 0), true); err != nil {
			return err
		}
	}
	for i := f.summed; i < len(f.leaks); i++ {
		*a.At(i, i) = f.leaks[i]
	}
	return nil
}

// sumPivot sets the pivot of a Laplacian's column to the sum of its weights, so that nothing cancels
// (Grassmann, Taksar and Heyman, 1985). It then shares the column's leak among the rows below.
func sumPivot[T frontal.Scalar](column, leaks []T) {
	column[0] = leaks[0]
	for _, x := range column[1:] {
		column[0] -= x
	}
	if column[0] == 0 {
		column[0] = 1
	}
	for i, share := 1, leaks[0]/column[0]; i < len(column); i++ {
		leaks[i] -= share * column[i]
	}
}

// updateRest subtracts the pivots from lo up to hi from the rest of the front, given their columns of (D U)ᵀ.
func (f *Front[T]) updateRest(lo, hi int, du Matrix[T], lower bool) error {
	rest := f.size - hi
	return f.apply(&update[T]{
		c: f.A.from(hi, hi), a: f.A.from(hi, lo), b: du.data, down: 1, across: du.stride,
		m: rest, n: rest, k: hi - lo, lower: lower,
	})
}

// LU eliminates the fully summed columns that have a large enough entry in a fully summed row, and
// returns their number. The others are moved behind them, and are delayed until the parent front.
func (f *Front[T]) LU() (pivots int, err error) {
	a, size, width := f.A, f.size, panelWidth(f.size)
	du := f.matrix(&f.panel, size, min(width, f.summed))
	for candidates := f.summed; pivots < candidates; {
		lo := pivots
		for pivots < min(lo+width, candidates) {
			taken, err := f.tryPivot(lo, pivots, du.Column(0, 0, size))
			if err != nil {
				return 0, err
			}
			if taken {
				pivots++
			} else {
				candidates--
				f.swapColumns(pivots, candidates)
			}
		}
		// The panel's rows of D U are transposed for their triangular solve, since the kernels work on columns.
		k, rest := pivots-lo, size-pivots
		transpose(du, a.from(lo, pivots), k, rest)
		for i := 1; i < k; i++ {
			row := du.Column(i, 0, rest)
			subtractColumns(row, row, du, a.from(lo+i, lo).data, a.stride, i)
		}
		transpose(a.from(lo, pivots), du, rest, k)
		if err := f.updateRest(lo, pivots, du, false); err != nil {
			return 0, err
		}
	}
	return pivots, nil
}

// tryPivot eliminates column j in the panel that begins at lo. If it finds no pivot, it changes nothing.
func (f *Front[T]) tryPivot(lo, j int, reduced []T) (taken bool, err error) {
	a, column := f.A, f.A.Column(j, 0, f.size)
	copy(reduced[lo:j], column[lo:j])
	for k := lo; k < j-1; k++ {
		SubtractMultiple(reduced[k+1:j], a.Column(k, k+1, j), reduced[k])
	}
	subtractColumns(reduced[j:], column[j:], a.from(j, lo), reduced[lo:], 1, j-lo)
	row := j
	if f.Rows == nil {
		err = f.checkPositive(j, reduced[j])
	} else {
		row, err = f.pivotRow(j, reduced)
	}
	if err != nil || row == frontal.None {
		return false, err
	}
	if row != j {
		for k := range f.size {
			*a.At(j, k), *a.At(row, k) = *a.At(row, k), *a.At(j, k)
		}
		reduced[j], reduced[row], f.Rows[j], f.Rows[row] = reduced[row], reduced[j], f.Rows[row], f.Rows[j]
	}
	copy(column[lo:j], reduced[lo:j])
	column[j] = 1 / reduced[j]
	scale(column[j+1:], reduced[j+1:], &column[j])
	return true, nil
}

// pivotRow returns the row of column j's pivot, or frontal.None if no fully summed row passes the threshold.
// It prefers the diagonal, if that is at least half the best. A column that has nearly underflowed is singular.
func (f *Front[T]) pivotRow(j int, column []T) (int, error) {
	best, inSummed, inBorder, sum := j, 0.0, 0.0, 0.0
	for i, x := range column[j:f.summed] {
		size := frontal.Abs1(x)
		if sum += size; size > inSummed {
			best, inSummed = j+i, size
		}
	}
	for _, x := range column[f.summed:] {
		size := frontal.Abs1(x)
		if sum += size; size > inBorder {
			inBorder = size
		}
	}
	switch {
	case !(sum <= math.MaxFloat64):
		return frontal.None, frontal.ErrOverflow
	case sum < 0x1p-960:
		return frontal.None, frontal.ErrSingular
	case frontal.Abs1(column[j]) >= max(inSummed/2, threshold*inBorder):
		return j, nil
	case inSummed >= threshold*inBorder:
		return best, nil
	}
	return frontal.None, nil
}

func (f *Front[T]) swapColumns(j, k int) {
	x, y := f.A.Column(j, 0, f.size), f.A.Column(k, 0, f.size)
	for i := range x {
		x[i], y[i] = y[i], x[i]
	}
	f.Columns[j], f.Columns[k] = f.Columns[k], f.Columns[j]
}
