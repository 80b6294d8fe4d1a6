package numeric

import (
	"context"
	"math"

	"gophax/internal/frontal"
	"gophax/internal/frontal/symbolic"
	"gophax/internal/scratch"
)

// Markowitz factors a matrix by right-looking elimination. Each pivot is one that can make little fill, among
// those that are large enough (Markowitz, 1957). So the method needs no fill-reducing order, and no entries on
// the diagonal. Once the remaining submatrix is fairly full, it is factored as one dense front. A matrix that is
// nearly dense from the start is factored in that way as a whole.
//
// The error is [frontal.ErrNeedsPlan] if the matrix seems singular, or fills in too much for this method.
func Markowitz[T frontal.Scalar](ctx context.Context, mem *scratch.Arena, a *symbolic.Analysis, values []T) (*SparseLU[T], error) {
	var temporary scratch.Arena
	defer temporary.Reset()
	f := &SparseLU[T]{
		Analysis: a, mem: mem, first: scratch.Zeros[int](mem, 2*a.N+1)[:1],
		rowScale: scratch.Make[float64](mem, a.N), columnScale: scratch.Make[float64](mem, a.N),
	}
	if a.IsNearlyDense() {
		return f, f.appendFactors(f.wholeFront(ctx, &temporary, values))
	}
	f.terms = scratch.Make[term[T]](mem, 2*a.N+len(values)+min(8*len(values), 1<<19))[:0]
	s := newSubmatrix(&temporary, f, values)
	for rest, budget := a.N, 32*len(values)+min(224*len(values), 1<<24); rest > 0; rest-- {
		row, column, cost := s.choosePivot()
		if rest%1024 == 0 && ctx.Err() != nil {
			return nil, ctx.Err()
		}
		// The hubs, a few dense columns, are never offered as pivots. If only they are left, they go to the dense
		// front.
		if cost == noPivot && rest > len(s.hubs) || s.work > budget {
			return nil, frontal.ErrNeedsPlan
		}
		// One step of dense elimination takes about as long as rest²/48 + 4 rest multiplications in a sparse step.
		if cost > rest*rest/48+4*rest {
			if err := s.eliminateDense(ctx, rest); err != nil {
				return nil, err
			}
			break
		}
		s.eliminate(row, column)
	}
	return f, nil
}

const noPivot = math.MaxInt

// choosePivot returns a pivot and its cost in multiplications. The cost is noPivot if it finds none.
func (s *submatrix[T]) choosePivot() (row, column int32, cost int) {
	// The only entry of a row changes no other row, so it is a stable pivot whatever its size.
	for len(s.singletons) > 0 {
		row, s.singletons = s.singletons[len(s.singletons)-1], s.singletons[:len(s.singletons)-1]
		if r := &s.rows[row]; r.count == 1 && !s.isInHub(row) {
			return row, s.dropEliminated(r)[0], 0
		}
	}
	// Columns are tried in order of rank, a priority that starts as the column's length. If a column's best pivot
	// costs more than rank², its rank is raised to about the square root of that cost, until the column next changes.
	for ; int(s.least) < len(s.byRank); s.least++ {
		for s.byRank[s.least] != frontal.None {
			column = s.byRank[s.least]
			c := &s.columns[column]
			if row, cost = s.bestInColumn(c); cost == noPivot || cost <= int(s.least)*int(s.least) {
				return row, column, cost
			}
			s.unlink(c)
			s.link(column, int32(math.Sqrt(float64(cost)))+1)
		}
	}
	return 0, 0, noPivot
}

// bestInColumn returns, of the entries that are large enough, the one in the shortest row. The cost is noPivot
// if the column is empty or has nearly underflowed.
func (s *submatrix[T]) bestInColumn(c *activeColumn) (row int32, cost int) {
	entries, largest := s.entriesOf(c), 0.0
	for _, e := range entries {
		if x := frontal.Abs1(e.value); x > largest {
			largest = x
		}
	}
	if largest < 0x1p-960 {
		return 0, noPivot
	}
	shortest, size := int32(math.MaxInt32), 0.0
	for _, e := range entries {
		if x, count := frontal.Abs1(e.value), s.rows[e.index].count; count <= shortest && x >= usualThreshold*largest && (count < shortest || x > size) {
			row, shortest, size = e.index, count, x
		}
	}
	return row, (len(entries) - 1) * int(shortest-1)
}

// eliminate moves a pivot's column and row to the factors, and updates the rest of the submatrix.
func (s *submatrix[T]) eliminate(row, column int32) {
	f, c := s.factors, &s.columns[column]
	s.unlink(c)
	entries := s.entriesOf(c)
	c.length, s.rows[row].count = eliminated, eliminated
	others := s.dropEliminated(&s.rows[row])
	start, middle := len(f.terms), len(f.terms)+len(entries)
	f.terms = scratch.Grow(f.mem, f.terms, len(entries)+len(others)+len(s.hubs)+1)[:middle+1]
	l, k := f.terms[start:middle], 1
	for _, e := range entries {
		if e.index == row {
			l[0] = term[T]{1 / e.value, row}
			continue
		}
		l[k], s.indexInL[e.index] = e, int32(k)+1
		k++
	}
	reciprocal := l[0].value
	f.terms[middle], s.indexInL[row] = term[T]{reciprocal, column}, 1
	for k := 1; k < len(l); k++ {
		l[k].value *= reciprocal
	}
	for _, j := range others {
		f.terms = append(f.terms, term[T]{s.update(j, l) * reciprocal, j})
	}
	for _, h := range s.hubs {
		if u := s.hubValues[h.start+int(row)]; u != 0 {
			f.terms = append(f.terms, term[T]{u * reciprocal, h.column})
			for _, e := range l[1:] {
				s.hubValues[h.start+int(e.index)] -= e.value * u
			}
		}
	}
	f.first, s.indexInL[row] = append(f.first, middle, len(f.terms)), 0
	for _, e := range l[1:] {
		s.indexInL[e.index] = 0
		if s.rows[e.index].count--; s.rows[e.index].count == 1 {
			s.singletons = append(scratch.Grow(s.mem, s.singletons, 1), e.index)
		}
	}
}

// update removes from column j its entry u in the pivot's row, subtracts u times l from the column, and returns u.
func (s *submatrix[T]) update(j int32, l []term[T]) T {
	c := &s.columns[j]
	s.unlink(c)
	if need := c.length + int32(len(l)) - 1; need > c.room {
		s.entries = relocate(s.mem, s.entries, &c.span, need)
	}
	entries, places := s.entriesOf(c), s.places[:len(l)+1]
	top, missing := subtractShared(entries, l, places, s.indexInL)
	u := entries[top].value
	for _, k := range missing {
		e := l[k]
		entries = append(entries, term[T]{-e.value * u, e.index})
		r := &s.rows[e.index]
		if r.length == r.room {
			s.patterns = relocate(s.mem, s.patterns, &r.span, r.length+1)
		}
		s.patterns[r.start+int(r.length)], r.length, r.count = j, r.length+1, r.count+1
	}
	clear(missing)
	entries[top], c.length = entries[len(entries)-1], int32(len(entries)-1)
	s.work += len(entries) + len(l)
	s.link(j, c.length)
	return u
}

// subtractShared subtracts from a column the multiple of l that cancels its entry in the pivot's row, in the rows
// that both have. It returns the index of that entry, and the indices in l of the rows that the column lacks,
// which it stores in the slice named places. Most of the time goes here, so it checks no bounds, and is not
// inlined, so that its loops stay in registers.
//
//go:noinline
func subtractShared[T frontal.Scalar](column, l []term[T], places, indexInL []int32) (top int32, missing []int32) {
	for k := range column {
		*element(places, *element(indexInL, column[k].index)) = int32(k) + 1 // places[0] takes the rows that l lacks
	}
	top, places[0], places[1] = places[1]-1, 0, 0
	u, count := column[top].value, int32(0)
	for k := int32(1); int(k) < len(l); k++ {
		at := *element(places, k+1) - 1
		if *element(places, k+1) = 0; at >= 0 {
			element(column, at).value -= element(l, k).value * u
		} else {
			*element(places, count) = k
			count++
		}
	}
	return top, places[:count]
}
