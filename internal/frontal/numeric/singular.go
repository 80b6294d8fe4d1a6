package numeric

import (
	"math"

	"gophax/internal/frontal"
	"gophax/internal/frontal/kernel"
	"gophax/internal/frontal/symbolic"
	"gophax/internal/scratch"
)

// isNumericallySingular reports whether only rounding keeps the matrix from being singular, given its
// equilibrated slots. It runs its two tests, which do not depend on scale, only if some pivot is at most
// 2¹² RelativePivot.
func (f *Factors[T]) isNumericallySingular(slots []T) bool {
	var mem scratch.Arena
	defer mem.Reset()
	var limit []float64  // for each small pivot, by row: terms this large would make it mere rounding error
	var columnOf []int32 // its column
	f.eachPivot(func(row, column int32, reciprocal T) {
		if frontal.Abs1(reciprocal)*f.RelativePivot < 0x1p-12 {
			return
		}
		if limit == nil {
			limit, columnOf = scratch.Zeros[float64](&mem, f.N), scratch.Make[int32](&mem, f.N)
		}
		limit[row], columnOf[row] = 1/(frontal.Abs1(reciprocal)*f.RelativePivot), column
	})
	return limit != nil && (f.pivotCancels(&mem, limit, columnOf) || f.isSensitive(&mem, slots))
}

// pivotCancels reports whether the terms that were subtracted from some pivot add up to its limit.
func (f *Factors[T]) pivotCancels(mem *scratch.Arena, limit []float64, columnOf []int32) bool {
	columnIndex := scratch.Zeros[int32](mem, f.N)
	for number := range int32(len(f.Fronts)) {
		l, u := f.panelsOf(number)
		rows, columns := f.positionsOf(number)
		for j, position := range columns {
			columnIndex[position] = int32(j)
		}
		for i, row := range rows {
			if limit[row] == 0 {
				continue
			}
			j := int(columnIndex[columnOf[row]])
			if j >= len(columns) || columns[j] != columnOf[row] {
				continue
			}
			for k := range min(i, int(f.records[number].pivots)) {
				if limit[row] -= frontal.Abs1(*l.At(i, k)) * frontal.Abs1(*u.At(j, k)) / frontal.Abs1(*l.At(k, k)); limit[row] <= 0 {
					return true
				}
			}
		}
	}
	return false
}

// isSensitive reports whether random relative errors of 2⁻⁴⁸ in the entries of A would change rᵀ A⁻¹ r by more
// than its own size, for a fixed vector r. With z = A⁻¹ r and w = A⁻ᵀ r, that number is wᵀ r, and a change δA
// moves it by −wᵀ δA z. This catches a pivot whose terms are themselves rounding error.
func (f *Factors[T]) isSensitive(mem *scratch.Arena, slots []T) bool {
	v, lanes := NewVectors(mem, f.Analysis), frontal.Lanes[T]()
	width, whole := kernel.Width(), symbolic.Block{Fronts: symbolic.Range{Hi: int32(len(f.Fronts))}}
	solution := func(transposed bool) []T {
		clear(v.X)
		for i := range f.N {
			v.X[i*width] = frontal.Arbitrary(i)
		}
		f.Substitute(&v, &whole, transposed)
		x := scratch.Make[T](mem, f.N)
		for i := range x {
			x[i] = frontal.GetLane[T](v.Y, i*width, lanes)
		}
		return x
	}
	z, w := solution(false), solution(true)
	var form T
	for i, x := range w {
		form += frontal.Scaled(x, frontal.Arbitrary(i))
	}
	squares, unit := 0.0, 1/frontal.Abs1(form)
	f.eachSlot(func(slot int, row, column int32) {
		term := frontal.Abs1(w[row]) * unit * frontal.Abs1(slots[slot]) * frontal.Abs1(z[column])
		squares += term * term
	})
	return math.Sqrt(squares) > 0x1p48
}
