package sparse

import (
	"gophax/gocore/sparse/internal/elem"
	"gophax/internal/prefetch"
	"gophax/internal/scratch"
	"gophax/internal/vec"
)

// A maskWorker computes the rows of [MatMulPartial]. A term is an entry A[i,k] with row k of B. If the operands are
// very sparse, most terms have no column in common with row i of C. So a quick filter drops those, and reads none of
// their values.
type maskWorker[T Value, I Index] struct {
	mem                 *scratch.Arena
	wrt                 int // the operand whose data are the result: 0 for A, 1 for B and 2 for C
	a, b, c             matrix[I]
	aData, bData, cData []T

	marks *[markCount]uint8 // the filter: 1 at each column of a row of C, modulo markCount
	terms []I               // the entries of A's row that the filter has let through
	row   []T               // a dense copy of a row of C, or of A B if that is the result

	increments []increment[T, I] // what the chunk adds to B's data, if those are the result
}

type increment[T Value, I Index] struct {
	entry I
	value T
}

const (
	markCount  = 1 << 16
	searchCost = 24 // about how many entries can be multiplied in the time that it takes to find one by bisection
)

// sumRows adds the terms in A's rows from lo to hi to the result, or lists them for addToRight.
func (w *maskWorker[T, I]) sumRows(lo, hi int) {
	a, b, c := &w.a, &w.b, &w.c
	w.increments = w.increments[:0]
	w.terms = scratch.Resize(w.mem, w.terms, int(a.starts[hi]-a.starts[lo]))
	usual := min(3*len(b.columns)/(2*len(b.starts))+1, 16) // a length that most rows of B do not exceed
	for row, fetched, unfiltered := lo, a.starts[lo], 0; row < hi; row++ {
		first, end, wanted := a.starts[row], a.starts[row+1], c.columns[c.starts[row]:c.starts[row+1]]
		for ; len(b.columns) > uncached && fetched-16 < end && fetched < a.starts[hi]; fetched++ {
			prefetch.Range(b.columns, int(b.starts[a.columns[fetched]]), 32)
		}
		n := int(end - first)
		if min(n, len(wanted)) == 0 { // one branch is mispredicted less often than two
			continue
		}
		if unfiltered--; unfiltered < 0 {
			setMarks(w.marks, wanted, 1)
			passed := filterTerms(w.terms, a.columns[first:end], b, w.marks, usual, searchCost*len(wanted))
			setMarks(w.marks, wanted, 0)
			// In the gradient of a whole product every term passes, so after such a row the next 16 skip the filter.
			n, unfiltered = passed, 16*vec.OneIf(passed == n)*vec.OneIf(n > 1)
		}
		if n > 0 {
			w.sumTerms(w.terms[:n], w.aData[first:end], a.columns[first:end], wanted, w.cData[c.starts[row]:c.starts[row+1]])
		}
	}
}

//go:noinline
func setMarks[I Index](marks *[markCount]uint8, columns []I, mark uint8) {
	_ = marks[0]
	for _, column := range columns {
		marks[uint16(column)] = mark
	}
}

// filterTerms lists in terms each i for which row rows[i] of b may have a marked column, or has more entries than
// longest. It returns their number.
//
// It reads on beyond a row that has fewer entries than usual, since a loop of constant length is not mispredicted.
//
//go:noinline
func filterTerms[I Index](terms, rows []I, b *matrix[I], m *[markCount]uint8, usual, longest int) (n int) {
	starts, columns, _ := b.starts, b.columns, m[0]
	for i, row := range rows {
		lo, hi := int(starts[row]), int(starts[int(row)+1])
		end, found := lo+max(hi-lo, usual), uint8(1)
		if hi-lo <= longest && end+8 <= len(columns) {
			for found = 0; found == 0 && lo < end; lo += 8 {
				c := (*[8]I)(columns[lo : lo+8 : lo+8])
				found = m[uint16(c[0])] | m[uint16(c[1])] | m[uint16(c[2])] | m[uint16(c[3])] |
					m[uint16(c[4])] | m[uint16(c[5])] | m[uint16(c[6])] | m[uint16(c[7])]
			}
		}
		terms[n] = I(i)
		n += vec.OneIf(found != 0)
	}
	return n
}

// sumTerms adds the listed terms of one row. If the list is as long as inner, it adds all terms and does not read the
// list. Term i is scales[i] times row inner[i] of B. C's row has the wanted columns, with the given values.
func (w *maskWorker[T, I]) sumTerms(terms []I, scales []T, inner, wanted []I, values []T) {
	row, values := w.row, values[:len(wanted)]
	for i, column := range wanted {
		row[column] = values[i] // if they are the result, they are zeros so far
	}
	for i := range terms {
		if len(terms) < len(inner) {
			i = int(terms[i])
		}
		lo, hi := int(w.b.starts[inner[i]]), int(w.b.starts[int(inner[i])+1])
		if lo < hi && (hi-lo > searchCost*len(wanted) || !w.addSpan(&scales[i], lo, hi, false)) {
			w.addWanted(&scales[i], lo, hi, wanted)
		}
	}
	if w.wrt == 2 {
		for i, column := range wanted {
			values[i] = row[column]
		}
		return
	}
	for _, column := range wanted {
		row[column] = 0
	}
}

// addSpan adds to the result what comes from one entry of A, at scale, and B's entries from lo to hi. stored says that
// C's row has all their columns. If it may not, the dense row has zeros in their place, which would turn an infinity
// into a NaN. When there is that risk, addSpan changes nothing and returns false.
func (w *maskWorker[T, I]) addSpan(scale *T, lo, hi int, stored bool) bool {
	x, row, columns := *scale, w.row, w.b.columns[lo:hi]
	switch values := w.bData[lo:hi]; w.wrt {
	case 0:
		for i, column := range columns {
			x = elem.Plus(x, values[i]*row[column])
		}
		if x != x && !stored {
			return false
		}
		*scale = x
	case 1:
		if x-x != 0 && !stored { // x is infinite or NaN
			return false
		}
		n := len(w.increments)
		if cap(w.increments) < n+len(columns) {
			w.increments = scratch.Grow(w.mem, w.increments, len(columns))
		}
		w.increments = w.increments[:n+len(columns)]
		own := w.increments[n:][:len(columns)]
		for i, column := range columns {
			own[i] = increment[T, I]{I(lo + i), x * row[column]}
		}
	default:
		for i, column := range columns {
			row[column] = elem.Plus(row[column], x*values[i])
		}
	}
	return true
}

// addWanted is addSpan for only the wanted columns, which it finds by bisection. The span must not be empty.
func (w *maskWorker[T, I]) addWanted(scale *T, lo, hi int, wanted []I) {
	columns := w.b.columns
	for _, column := range wanted {
		at := lo
		for n := hi - lo; n > 1; n -= n >> 1 {
			at += n >> 1 & -vec.OneIf(columns[at+n>>1] <= column)
		}
		if columns[at] == column {
			w.addSpan(scale, at, at+1, true)
		}
	}
}

// addToRight adds to B's data what sumRows has listed.
func (w *maskWorker[T, I]) addToRight() {
	data := w.bData
	for _, x := range w.increments {
		data[x.entry] = elem.Plus(data[x.entry], x.value)
	}
}
