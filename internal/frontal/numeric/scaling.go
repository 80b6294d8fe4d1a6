package numeric

import (
	"context"
	"math"

	"gophax/internal/digraph"
	"gophax/internal/frontal"
	"gophax/internal/frontal/order"
	"gophax/internal/scratch"
)

// eachSlot visits each slot of an unsymmetric matrix, with the positions of its row and column.
// A slot holds one entry of the assembled matrix, and a position is an index after reordering.
func (f *Factors[T]) eachSlot(visit func(slot int, row, column int32)) {
	lower, upper := f.N, f.N+len(f.Lower.Rows)
	for j := range int32(f.N) {
		visit(int(j), j, j)
		for s := f.Lower.First[j]; s < f.Lower.First[j+1]; s++ {
			visit(lower+int(s), f.Lower.Rows[s], j)
			visit(upper+int(s), j, f.Lower.Rows[s])
		}
	}
}

// equilibrate scales the rows and columns by powers of 2, so that no entry is much above 1 and the entries
// of some transversal are near 1 (Olschowka and Neumaier, 1996). The choice of pivots then hardly depends
// on the units of the equations or of the unknowns.
func (f *Factors[T]) equilibrate(ctx context.Context, slots []T) error {
	var mem scratch.Arena
	defer mem.Reset()
	// The bits of a positive float64, read as an integer, are about 2⁵² (1023 + its binary logarithm).
	bits := func(slot int) uint64 { return math.Float64bits(frontal.Abs1(slots[slot])) }
	largest := scratch.Zeros[uint64](&mem, f.N)
	f.eachSlot(func(slot int, row, _ int32) { largest[row] = max(largest[row], bits(slot)) })
	// cost counts the factors of 4 by which an entry is smaller than the largest in its row.
	cost := func(slot int, row int32) int32 { return int32((largest[row] - bits(slot)) >> 53) }

	diagonalIsLargest := true
	for i := range int32(f.N) {
		diagonalIsLargest = diagonalIsLargest && bits(int(i)) != 0 && cost(int(i), i) == 0
	}
	duals := order.Matching{RowDual: scratch.Zeros[int](&mem, f.N), ColumnDual: scratch.Zeros[int](&mem, f.N)}
	if !diagonalIsLargest {
		rows := digraph.FromArcs(&mem, f.N, func(arc func(tail, head int32)) {
			f.eachSlot(func(slot int, row, column int32) {
				if slots[slot] != 0 {
					arc(row, column)
				}
			})
		})
		costs, next := scratch.Make[int32](&mem, len(rows.Head)), append(scratch.Make[int32](&mem, f.N)[:0], rows.First[:f.N]...)
		f.eachSlot(func(slot int, row, _ int32) {
			if slots[slot] != 0 {
				costs[next[row]] = cost(slot, row)
				next[row]++
			}
		})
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
	}
	f.eachSlot(func(slot int, row, column int32) {
		slots[slot] = frontal.Scaled(frontal.Scaled(slots[slot], f.rowScale[row]), f.columnScale[column])
	})
	return nil
}

// moderate reports whether the scales that these duals give are far from overflow. They can grow without
// bound along a chain of entries that are each a little too large.
func moderate(duals []int) bool {
	for _, dual := range duals {
		if dual < -256 || dual > 256 {
			return false
		}
	}
	return true
}
