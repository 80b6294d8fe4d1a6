package numeric

import (
	"math"

	"gophax/internal/frontal"
	"gophax/internal/frontal/order"
	"gophax/internal/scratch"
)

// A submatrix is the part of a matrix that [Markowitz] has yet to eliminate. It has the values by columns, and
// the pattern by rows too (Suhl and Suhl, 1990).
type submatrix[T frontal.Scalar] struct {
	mem      *scratch.Arena
	factors  *SparseLU[T]
	columns  []activeColumn
	entries  []term[T] // of the columns
	rows     []activeRow
	patterns []int32 // of the rows

	// Searching a long column at every step would take quadratic time. So a few dense columns, the hubs, are
	// stored as dense vectors, are left out of the rows' patterns, and are eliminated last.
	hubs      []hub
	hubValues []T

	byRank     []int32 // the first column of each rank, in a linked list
	least      int32   // a lower bound on the ranks
	singletons []int32 // rows that have had just one entry
	work       int     // about how many entries have been visited

	indexInL []int32 // for each row, 1 + its index in the newest column of L, or 0 if it is absent
	places   []int32 // places[indexInL[row]] is 1 + the row's index in the column being updated, or 0
}

// A span is a list in a pool that many lists share.
type span struct {
	start        int
	length, room int32
}

// eliminated is the length of a column, or the count of a row, that is no longer in the submatrix.
const eliminated = -1

// An activeColumn is a column of the submatrix. Its rank is its priority in the search for a pivot, lowest
// first.
type activeColumn struct {
	span
	rank           int32 // about the square root of the cost of its best pivot
	next, previous int32 // in byRank
}

// The pattern of a row may still list eliminated columns. The field count leaves those out.
type activeRow struct {
	span
	count int32
}

type hub struct {
	start  int // in hubValues
	column int32
}

const maxHubs = 16

// newSubmatrix returns the whole matrix, with no duplicates and no stored zeros. It sets the factors' scales so
// that each row's sum of moduli, and then each column's largest modulus, is near 1.
func newSubmatrix[T frontal.Scalar](mem *scratch.Arena, f *SparseLU[T], values []T) *submatrix[T] {
	n := f.N
	s := &submatrix[T]{
		mem: mem, factors: f, columns: scratch.Zeros[activeColumn](mem, n), rows: scratch.Zeros[activeRow](mem, n),
		byRank: scratch.Make[int32](mem, n+1), singletons: scratch.Make[int32](mem, n)[:0],
		indexInL: scratch.Zeros[int32](mem, n), places: scratch.Zeros[int32](mem, n+1),
	}
	clear(f.rowScale)
	for k, e := range f.Entries {
		if e.Row >= 0 && values[k] != 0 {
			f.rowScale[e.Row] += frontal.Abs1(values[k])
			s.rows[e.Row].room++
			s.columns[e.Column].room++
		}
	}
	const spare = 3 // room for fill in each list
	inRows, inColumns := 0, 0
	for i := range n {
		r, c := &s.rows[i], &s.columns[i]
		r.start, r.room, c.start, c.room = inRows, r.room+spare, inColumns, c.room+spare
		inRows, inColumns = inRows+int(r.room), inColumns+int(c.room)
		f.rowScale[i], s.byRank[i+1] = reciprocalPowerOfTwo(f.rowScale[i]), frontal.None
	}
	s.byRank[0] = frontal.None
	s.entries, s.patterns = scratch.Make[term[T]](mem, 2*inColumns+min(8*inColumns, 1<<20))[:inColumns], scratch.Make[int32](mem, 2*inRows+min(8*inRows, 1<<20))[:inRows]
	for k, e := range f.Entries {
		if e.Row >= 0 && values[k] != 0 {
			c := &s.columns[e.Column]
			s.entries[c.start+int(c.length)] = term[T]{frontal.Scaled(values[k], f.rowScale[e.Row]), e.Row}
			c.length++
		}
	}
	for j := int32(n) - 1; j >= 0; j-- {
		s.finishColumn(j)
	}
	for i := range int32(n) {
		if r := &s.rows[i]; r.length == 1 {
			s.singletons = append(s.singletons, i)
		}
		s.rows[i].count = s.rows[i].length
	}
	return s
}

// reciprocalPowerOfTwo returns the power of 2 that brings a positive number to between 1 and 2.
func reciprocalPowerOfTwo(x float64) float64 {
	return frontal.PowerOfTwo(1023 - int(math.Float64bits(x)>>52))
}

// finishColumn sums a new column's duplicates and scales it. The column then becomes a hub, or joins the rows.
func (s *submatrix[T]) finishColumn(j int32) {
	c, n, place := &s.columns[j], len(s.rows), s.indexInL
	entries, largest := s.entriesOf(c)[:0], 0.0
	for _, e := range s.entriesOf(c) {
		if x := frontal.Abs1(e.value); x > largest {
			largest = x
		}
		if at := place[e.index]; at > 0 {
			entries[at-1].value += e.value
		} else {
			entries, place[e.index] = append(entries, e), int32(len(entries))+1
		}
	}
	scale := reciprocalPowerOfTwo(largest)
	s.factors.columnScale[j], c.length = scale, int32(len(entries))
	if order.IsDense(len(entries), n) && len(s.hubs) < maxHubs {
		h := hub{len(s.hubValues), j}
		s.hubs, s.hubValues, c.length = append(s.hubs, h), scratch.Grow(s.mem, s.hubValues, n)[:h.start+n], eliminated
		clear(s.hubValues[h.start:])
		for _, e := range entries {
			s.hubValues[h.start+int(e.index)], place[e.index] = frontal.Scaled(e.value, scale), 0
		}
		return
	}
	for k, e := range entries {
		r := &s.rows[e.index]
		entries[k].value, place[e.index] = frontal.Scaled(e.value, scale), 0
		s.patterns[r.start+int(r.length)], r.length = j, r.length+1
	}
	s.link(j, c.length)
}

func (s *submatrix[T]) entriesOf(c *activeColumn) []term[T] { return s.entries[c.start:][:c.length] }

// dropEliminated returns a row's pattern, from which it removes the eliminated columns.
func (s *submatrix[T]) dropEliminated(r *activeRow) []int32 {
	pattern, kept := s.patterns[r.start:][:r.length], 0
	for _, j := range pattern {
		pattern[kept] = j
		kept += 1 + int(s.columns[j].length>>31) // adds 0 if the column is eliminated, with no branch to mispredict
	}
	r.length = int32(kept)
	return pattern[:kept]
}

func (s *submatrix[T]) isInHub(row int32) bool {
	for _, h := range s.hubs {
		if s.hubValues[h.start+int(row)] != 0 {
			return true
		}
	}
	return false
}

// relocate moves a list to the end of its pool, with room for twice the length that it needs.
func relocate[E any](mem *scratch.Arena, pool []E, list *span, need int32) []E {
	end := len(pool)
	pool = scratch.Grow(mem, pool, 2*int(need))[:end+2*int(need)]
	copy(pool[end:], pool[list.start:][:list.length])
	list.start, list.room = end, 2*need
	return pool
}

func (s *submatrix[T]) link(j, rank int32) {
	c := &s.columns[j]
	c.rank, c.next, c.previous = rank, s.byRank[rank], frontal.None
	if c.next != frontal.None {
		s.columns[c.next].previous = j
	}
	s.byRank[rank], s.least = j, min(s.least, rank)
}

func (s *submatrix[T]) unlink(c *activeColumn) {
	if c.next != frontal.None {
		s.columns[c.next].previous = c.previous
	}
	if c.previous != frontal.None {
		s.columns[c.previous].next = c.next
	} else {
		s.byRank[c.rank] = c.next
	}
}
