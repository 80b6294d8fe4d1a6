package solver

import (
	"gophax/internal/frontal"
	"gophax/internal/frontal/numeric"
	"gophax/internal/frontal/symbolic"
	"gophax/internal/scratch"
)

// suitsDenseLU reports whether dense elimination would take less time than analysing the pattern. The whole
// diagonal must be stored, since otherwise the matrix may be structurally singular, which rounding could hide.
func (s *system[T]) suitsDenseLU() bool {
	n, entries := float64(len(s.b)), float64(len(s.entries))
	return n*n <= 12*entries && n*n*n <= 4000*entries && !symbolic.DiagonalHasHoles(s.mem, len(s.b), s.entries)
}

// solveByDenseLU factors the whole matrix as one front. It reports whether it found an accurate answer.
func (s *system[T]) solveByDenseLU() bool {
	n := len(s.b)
	f := numeric.NewDense[T](s.ctx, s.mem, n)
	for k, e := range s.entries {
		if e.Row >= 0 && s.transposed {
			*f.A.At(int(e.Column), int(e.Row)) += s.values[k]
		} else if e.Row >= 0 {
			*f.A.At(int(e.Row), int(e.Column)) += s.values[k]
		}
	}
	if pivots, err := f.LU(); err != nil || pivots < n {
		return false
	}
	y := scratch.Make[T](s.mem, n)
	return s.refine(func(x, b []T) bool {
		for i, row := range f.Rows {
			y[i] = b[row]
		}
		for j := range n {
			numeric.SubtractMultiple(y[j+1:], f.A.Column(j, j+1, n), y[j])
		}
		for j := n - 1; j >= 0; j-- {
			y[j] *= *f.A.At(j, j)
			numeric.SubtractMultiple(y[:j], f.A.Column(j, 0, j), y[j])
			x[f.Columns[j]] += y[j]
		}
		return frontal.AllFinite(x)
	})
}
