package numeric

import (
	"math"
	"slices"

	"gophax/internal/frontal"
	"gophax/internal/scratch"
)

// A Front is an assembled frontal matrix. Its partial factorisation leaves L under the diagonal, D U over
// it, and the reciprocals of the pivots on it. A symmetric front is stored as a [triangle].
type Front[T frontal.Scalar] struct {
	*workspace[T]
	A      Matrix[T]
	size   int
	summed int // the number of leading rows and columns that are fully summed, and so may be pivots

	// The positions of the front's rows and columns, which pivoting swaps. They are nil without pivoting.
	Rows, Columns []int32
	pivoting
	// Without pivoting, the matrix is singular unless every pivot is above this.
	leastPivot float64
	// leaks is nil unless the matrix is a Laplacian. Then it has each row's weight to the ground.
	leaks []T
}

// panelWidth returns how many pivots are taken before the rest of a front is updated.
func panelWidth(size int) int {
	switch {
	case size >= 1536:
		return 96
	case size >= 512:
		return 48
	}
	return 24
}

func (f *Front[T]) checkPositive(pivot T) error {
	switch {
	case !(frontal.Abs1(pivot) <= math.MaxFloat64):
		return frontal.ErrOverflow
	case frontal.Real(pivot) <= f.leastPivot:
		return frontal.ErrSingular
	}
	return nil
}

// lu eliminates the fully summed columns that have a large enough entry in a fully summed row, and
// returns how many there were. The other fully summed columns follow them, and are delayed until the parent front.
func (f *Front[T]) lu() (pivots int, err error) {
	a, size, width := f.A, f.size, panelWidth(f.size)
	du := f.matrix(&f.panel, size, min(width, f.summed))
	for candidates, before := f.summed, 0; pivots < candidates; {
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
		if err := f.apply(&update[T]{c: a.from(pivots, pivots), a: a.from(pivots, lo), b: du.data, down: 1, across: du.stride, m: rest, n: rest, k: k}); err != nil {
			return 0, err
		}
		// A column that rook pivoting has rejected may pass once the larger ones have been eliminated.
		if f.rook && pivots == candidates && pivots > before {
			candidates, before = f.summed, pivots
		}
	}
	return pivots, nil
}

// tryPivot eliminates column j in the panel that begins at lo. If it finds no pivot, it changes nothing. The
// slice named reduced is scratch for the column, as updated by the earlier pivots of the panel.
func (f *Front[T]) tryPivot(lo, j int, reduced []T) (taken bool, err error) {
	a, column := f.A, f.A.Column(j, 0, f.size)
	copy(reduced[lo:j], column[lo:j])
	for k := lo; k < j-1; k++ {
		subtractMultiple(reduced[k+1:j], a.Column(k, k+1, j), reduced[k])
	}
	subtractColumns(reduced[j:], column[j:], a.from(j, lo), reduced[lo:], 1, j-lo)
	row := j
	if f.Rows == nil {
		err = f.checkPositive(reduced[j])
	} else {
		row, err = f.pivotRow(j, reduced)
	}
	if err != nil || row == frontal.None || f.rook && frontal.Abs1(reduced[row]) < f.threshold*f.largestInRow(lo, j, row) {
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
// It prefers the diagonal, if that is at least half the best. A column that has nearly underflowed gives ErrSingular.
func (f *Front[T]) pivotRow(j int, column []T) (int, error) {
	inSummed, inBorder := largestOf(column[j:f.summed]), largestOf(column[f.summed:])
	largest := math.Float64frombits(max(math.Float64bits(inSummed), math.Float64bits(inBorder)))
	switch {
	case !(largest <= math.MaxFloat64):
		return frontal.None, frontal.ErrOverflow
	case largest < 0x1p-960:
		return frontal.None, frontal.ErrSingular
	case frontal.Abs1(column[j]) >= max(inSummed/2, f.threshold*inBorder):
		return j, nil
	case inSummed >= f.threshold*inBorder:
		return j + slices.IndexFunc(column[j:], func(x T) bool { return frontal.Abs1(x) == inSummed }), nil
	}
	return frontal.None, nil
}

// largestOf returns the largest [frontal.Abs1] of some numbers, or NaN if there is one. It compares their bits,
// which needs no branch.
func largestOf[T frontal.Scalar](s []T) float64 {
	var largest uint64
	for _, x := range s {
		largest = max(largest, math.Float64bits(frontal.Abs1(x)))
	}
	return math.Float64frombits(largest)
}

// largestInRow returns the largest entry of a row after column j, once the pivots from lo up to j are applied.
func (f *Front[T]) largestInRow(lo, j, row int) (largest float64) {
	// The panel's rows R have not been updated yet. So with L₁₁ = L[lo:j, lo:j], subtract L[row, lo:j] L₁₁⁻¹ R.
	f.mirror = scratch.Resize(f.mem, f.mirror, j)
	dot := func(column, from int) (sum T) {
		for i, x := range f.A.Column(column, from, j) {
			sum += f.mirror[from+i] * x
		}
		return sum
	}
	for k := j - 1; k >= lo; k-- {
		f.mirror[k] = *f.A.At(row, k) - dot(k, k+1)
	}
	for k := j + 1; k < f.size; k++ {
		largest = max(largest, frontal.Abs1(*f.A.At(row, k)-dot(k, lo)))
	}
	return largest
}

func (f *Front[T]) swapColumns(j, k int) {
	x, y := f.A.Column(j, 0, f.size), f.A.Column(k, 0, f.size)
	for i := range x {
		x[i], y[i] = y[i], x[i]
	}
	f.Columns[j], f.Columns[k] = f.Columns[k], f.Columns[j]
}
