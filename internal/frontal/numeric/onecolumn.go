package numeric

import (
	"unsafe"

	"gophax/internal/frontal"
	"gophax/internal/frontal/kernel"
	"gophax/internal/vec"
)

// These are the kernels of substitution for a single right-hand side. Their arrays hold one value for each
// position. Those of package kernel hold a pair of SIMD vectors, which is up to 16 times the memory traffic.
// Columns are taken four at a time, so that each value is loaded once for all four.

var (
	oneReal    = &kernel.PanelKernels{Width: 1, Forward: forwardOne[float64], Backward: backwardOne[float64], AddPairs: addOne[float64]}
	oneComplex = &kernel.PanelKernels{Width: 2, Forward: forwardOne[complex128], Backward: backwardOne[complex128], AddPairs: addOne[complex128]}
)

// scalars is the reverse of [frontal.Floats].
func scalars[T frontal.Scalar](s []float64) []T {
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(s))), len(s)/frontal.Parts[T]())
}

// suitsAssembly reports whether a panel is real, and long enough for the kernels that take four rows at a time.
func suitsAssembly(p *kernel.Panel) bool {
	return vec.AVX2() && !p.Complex && p.Pivots > 0 && len(p.Positions) >= 4
}

func forwardOne[T frontal.Scalar](work []float64, p *kernel.Panel) {
	if size := len(p.Positions); suitsAssembly(p) {
		kernel.ForwardOne(&work[0], &p.Values[0], &p.Positions[0], size, p.Pivots)
		return
	}
	x, rows, l := scalars[T](work), p.Positions, panel[T]{scalars[T](p.Values), len(p.Positions)}
	for j := 0; j < p.Pivots; {
		last, end := j, len(rows) // column j is subtracted from the rows i < end
		if j+4 <= p.Pivots {
			last, end = j+3, j+4
		}
		for ; j <= last; j++ {
			column, known := l.column(j), *element(x, rows[j])
			for i := j + 1; i < end; i++ {
				*element(x, rows[i]) -= column[i] * known
			}
		}
		if end < len(rows) {
			l0, l1, l2, l3 := l.column(j-4), l.column(j-3), l.column(j-2), l.column(j-1)
			x0, x1, x2, x3 := x[rows[j-4]], x[rows[j-3]], x[rows[j-2]], x[rows[j-1]]
			for i := uint(end); i < uint(len(rows)); i++ {
				*element(x, rows[i]) -= (l0[i]*x0 + l1[i]*x1) + (l2[i]*x2 + l3[i]*x3)
			}
		}
	}
}

func backwardOne[T frontal.Scalar](result, work []float64, p *kernel.Panel, from []int32) {
	if size := len(p.Positions); suitsAssembly(p) {
		kernel.BackwardOne(&result[0], &work[0], &p.Values[0], &p.Positions[0], &from[0], size, p.Pivots)
		return
	}
	y, x, rows, l := scalars[T](result), scalars[T](work), p.Positions, panel[T]{scalars[T](p.Values), len(p.Positions)}
	for j := p.Pivots; j > 0; {
		var sums [4]T // over the rows i ≥ end
		first, end := j-1, len(rows)
		if j%4 == 0 {
			first, end = j-4, j
			l0, l1, l2, l3 := l.column(j-4), l.column(j-3), l.column(j-2), l.column(j-1)
			var s0, s1, s2, s3 T
			for i := uint(end); i < uint(len(rows)); i++ {
				known := *element(y, rows[i])
				s0, s1, s2, s3 = s0+l0[i]*known, s1+l1[i]*known, s2+l2[i]*known, s3+l3[i]*known
			}
			sums = [4]T{s0, s1, s2, s3}
		}
		for ; j > first; j-- {
			column, sum := l.column(j-1), sums[j-1-first]
			for i := j; i < end; i++ {
				sum += column[i] * *element(y, rows[i])
			}
			y[rows[j-1]] = x[from[j-1]]*column[j-1] - sum
		}
	}
}

func addOne[T frontal.Scalar](x, values []float64, positions []int32) {
	scatterAdd(scalars[T](x), scalars[T](values), positions)
}
