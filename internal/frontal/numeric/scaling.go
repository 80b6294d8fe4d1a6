package numeric

import (
	"context"
	"math"

	"gophax/internal/digraph"
	"gophax/internal/frontal"
	"gophax/internal/frontal/kernel"
	"gophax/internal/frontal/order"
	"gophax/internal/frontal/symbolic"
	"gophax/internal/scratch"
)

// equilibrate scales the rows and columns by powers of 2, so that no entry is much above 1 and the entries
// of some transversal are near 1 (Olschowka and Neumaier, 1996). The choice of pivots then hardly depends
// on the units of the equations or of the unknowns.
func (f *Factors[T]) equilibrate(ctx context.Context, slots []T) error {
	var mem scratch.Arena
	defer mem.Reset()
	// The bits of a positive float64, read as an integer, are about 2⁵² (1023 + its binary logarithm).
	bits := func(x T) uint64 { return math.Float64bits(frontal.Abs1(x)) }
	diagonal, lower, upper := symbolic.Split(f.Analysis, slots, 1)
	first, below := f.Lower.First, f.Lower.Rows
	largest, lengths := scratch.Zeros[uint64](&mem, f.N), scratch.Zeros[int32](&mem, f.N)
	measure := func(row int32, x T) {
		largest[row], lengths[row] = max(largest[row], bits(x)), lengths[row]+int32(min(bits(x), 1))
	}
	// cost counts the factors of 4 by which an entry is smaller than the largest in its row.
	cost := func(row int32, x T) int32 { return int32((largest[row] - bits(x)) >> 53) }
	diagonalIsLargest := true
	for j := range int32(f.N) {
		measure(j, diagonal[j])
		for s := first[j]; s < first[j+1]; s++ {
			measure(below[s], lower[s])
			measure(j, upper[s])
		}
		diagonalIsLargest = diagonalIsLargest && diagonal[j] != 0 && cost(j, diagonal[j]) == 0
	}
	duals := order.Matching{RowDual: scratch.Zeros[int](&mem, f.N), ColumnDual: scratch.Zeros[int](&mem, f.N)}
	if !diagonalIsLargest {
		rows := digraph.Graph{First: append(scratch.Zeros[int32](&mem, f.N+1)[:1], lengths...)}
		rows.Head = scratch.Make[int32](&mem, int(digraph.RunningSum(rows.First)))
		costs, next := scratch.Make[int32](&mem, len(rows.Head)), append(scratch.Make[int32](&mem, f.N)[:0], rows.First[:f.N]...)
		add := func(row, column int32, x T) {
			if x != 0 {
				rows.Head[next[row]], costs[next[row]] = column, cost(row, x)
				next[row]++
			}
		}
		for j := range int32(f.N) {
			add(j, j, diagonal[j])
			for s := first[j]; s < first[j+1]; s++ {
				add(below[s], j, lower[s])
				add(j, below[s], upper[s])
			}
		}
		matching, found, err := order.Match(ctx, &mem, rows, costs)
		if err != nil {
			return err
		}
		if !found {
			return frontal.ErrSingular
		}
		if moderate(matching.RowDual) && moderate(matching.ColumnDual) {
			duals = matching
		}
	}
	for i := range f.N {
		f.rowScale[i], f.columnScale[i] = frontal.PowerOfTwo(2*duals.RowDual[i]+1023-int(largest[i]>>52)), frontal.PowerOfTwo(2*duals.ColumnDual[i])
		// Elimination adds up the entries of a dense row. Their sums must not outweigh the other rows' pivots.
		if order.IsDense(int(lengths[i]), f.N) {
			f.rowScale[i] = max(f.rowScale[i]*reciprocalPowerOfTwo(float64(lengths[i])), kernel.LeastNormal)
		}
	}
	rowScale, columnScale := f.rowScale, f.columnScale
	for j := range f.N {
		diagonal[j] = frontal.Scaled(frontal.Scaled(diagonal[j], rowScale[j]), columnScale[j])
		for s := first[j]; s < first[j+1]; s++ {
			lower[s] = frontal.Scaled(frontal.Scaled(lower[s], rowScale[below[s]]), columnScale[j])
			upper[s] = frontal.Scaled(frontal.Scaled(upper[s], rowScale[j]), columnScale[below[s]])
		}
	}
	return nil
}

// moderate reports whether the scales that these duals give are far from overflow. Duals can grow without
// bound along a chain of entries that are each a little too large.
func moderate(duals []int) bool {
	for _, dual := range duals {
		if dual < -256 || dual > 256 {
			return false
		}
	}
	return true
}
