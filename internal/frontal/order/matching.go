package order

import (
	"context"
	"slices"

	"gophax/internal/digraph"
	"gophax/internal/scratch"
)

// A Matching gives each row of a square matrix a column of its own, at the least total cost (Duff and
// Koster, 2001). No entry costs less than the dual variables of its row and its column together, and a
// matched entry costs exactly that.
type Matching struct {
	Column              []int32 // by row
	RowDual, ColumnDual []int
}

type matcher struct {
	Matching
	rows digraph.Graph
	cost []int32
	row  []int32 // by column

	distance []int   // by column, in the current search
	from     []int32 // by column: the row before it on its path, or none
	settled  []bool
	touched  []int32
	level    []int32 // columns at the current distance
	heap     heap    // columns that are farther
	budget   int     // how many more arcs may be scanned before Match stops searching
}

// Match pairs the rows with the columns that their arcs lead to, and favours the diagonal. Each arc has a
// cost, and the least in each row must be 0. Match reports false if there is no perfect matching. If the
// search takes too long, Match reports true, and the remaining rows get arbitrary columns, in which they may
// have no entries. The duals then still bound the costs.
func Match(ctx context.Context, mem *scratch.Arena, rows digraph.Graph, cost []int32) (Matching, bool, error) {
	n := len(rows.First) - 1
	m := matcher{
		Matching: Matching{filled(mem, n, none), scratch.Zeros[int](mem, n), scratch.Make[int](mem, n)},
		rows:     rows, cost: cost, row: filled(mem, n, none), budget: 1<<22 + 64*len(cost),
	}
	if !m.startDuals() {
		return Matching{}, false, nil
	}
	onDiagonal := 0
	for i := range int32(n) {
		for arc := rows.First[i]; arc < rows.First[i+1]; arc++ {
			if rows.Head[arc] == i && m.slack(i, arc) == 0 {
				m.Column[i], m.row[i], onDiagonal = i, i, onDiagonal+1
			}
		}
	}
	if onDiagonal < n/8 {
		m.matchGreedily(mem)
	}
	for i := range int32(n) {
		if m.Column[i] != none || m.budget < 0 {
			continue
		}
		if err := ctx.Err(); err != nil || !m.augment(mem, i) {
			return Matching{}, false, err
		}
	}
	free := int32(0)
	for i := range int32(n) {
		if m.Column[i] == none {
			for m.row[free] != none {
				free++
			}
			m.Column[i], m.row[free] = free, i
		}
	}
	return m.Matching, true, nil
}

// startDuals sets each column's dual to its least cost, and reports false if some column is empty. Dense rows
// are left out of that where possible. Otherwise they could hold every column's cheapest entry, and each
// other row would need a search that scans them.
func (m *matcher) startDuals() bool {
	const unset = 1 << 40
	for j := range m.ColumnDual {
		m.ColumnDual[j] = unset
	}
	var dense []int32
	for i := range int32(len(m.row)) {
		if isHub(m.rows, i) {
			dense = append(dense, i)
			continue
		}
		for arc := m.rows.First[i]; arc < m.rows.First[i+1]; arc++ {
			m.ColumnDual[m.rows.Head[arc]] = min(m.ColumnDual[m.rows.Head[arc]], int(m.cost[arc]))
		}
	}
	for _, i := range dense {
		for arc := m.rows.First[i]; arc < m.rows.First[i+1]; arc++ {
			if j := m.rows.Head[arc]; m.ColumnDual[j] == unset {
				m.ColumnDual[j] = int(m.cost[arc])
			}
			m.RowDual[i] += min(m.slack(i, arc), 0)
		}
	}
	return !slices.Contains(m.ColumnDual, unset)
}

// slack returns by how much an arc from row i costs more than its duals.
func (m *matcher) slack(i, arc int32) int {
	return int(m.cost[arc]) - m.RowDual[i] - m.ColumnDual[m.rows.Head[arc]]
}

// matchGreedily replaces the initial matching when few rows were matched on the diagonal. It takes the rows
// in the order of their last columns, and gives each row its first free column with no slack (Glover, 1967).
// That restores a band or a grid whose rows were shuffled.
func (m *matcher) matchGreedily(mem *scratch.Arena) {
	last := scratch.Zeros[int32](mem, len(m.row))
	for i := range int32(len(last)) {
		m.Column[i], m.row[i] = none, none
		for _, j := range m.rows.Heads(i) {
			last[i] = max(last[i], j)
		}
	}
	for _, i := range digraph.SortByGroup(mem, digraph.UpTo(mem, len(last)), last) {
		first := int32(len(last))
		for arc := m.rows.First[i]; arc < m.rows.First[i+1]; arc++ {
			if j := m.rows.Head[arc]; m.row[j] == none && m.slack(i, arc) == 0 {
				first = min(first, j)
			}
		}
		if int(first) < len(last) {
			m.Column[i], m.row[first] = first, i
		}
	}
}

// augment matches one more row, along the cheapest path to a free column, by Dijkstra's method. It reports
// false if there is no such path.
func (m *matcher) augment(mem *scratch.Arena, start int32) bool {
	if n := len(m.row); m.from == nil {
		m.distance, m.from, m.settled = scratch.Make[int](mem, n), filled(mem, n, none), scratch.Zeros[bool](mem, n)
		m.touched, m.level, m.heap = scratch.Make[int32](mem, n), scratch.Make[int32](mem, n), scratch.Make[candidate](mem, len(m.cost))
	}
	m.touched, m.level, m.heap = m.touched[:0], m.level[:0], m.heap[:0]
	distance := 0
	end := m.scan(start, 0)
	for next := 0; end == none; {
		var j int32
		if next < len(m.level) {
			j, next = m.level[next], next+1
		} else if len(m.heap) == 0 {
			return false
		} else if j = m.heap.pop(); m.settled[j] {
			continue
		}
		if m.settled[j], distance = true, m.distance[j]; m.row[j] == none {
			end = j
		} else {
			end = m.scan(m.row[j], distance)
		}
	}
	m.RowDual[start] += distance
	for _, j := range m.touched {
		if m.settled[j] && j != end {
			m.ColumnDual[j] -= distance - m.distance[j]
			m.RowDual[m.row[j]] += distance - m.distance[j]
		}
	}
	for j := end; j != none; {
		i := m.from[j]
		m.row[j] = i
		m.Column[i], j = j, m.Column[i]
	}
	for _, j := range m.touched {
		m.from[j], m.settled[j] = none, false
	}
	return true
}

// scan relaxes the arcs of a row that is at some distance. It returns a free column at that same distance,
// or none.
func (m *matcher) scan(i int32, distance int) int32 {
	m.budget -= len(m.rows.Heads(i))
	for arc := m.rows.First[i]; arc < m.rows.First[i+1]; arc++ {
		j := m.rows.Head[arc]
		through := distance + m.slack(i, arc)
		if m.from[j] == none {
			m.touched = append(m.touched, j)
		} else if through >= m.distance[j] {
			continue
		}
		switch m.from[j], m.distance[j] = i, through; {
		case through > distance:
			m.heap.push(candidate{through, j})
		case m.row[j] == none:
			return j
		default:
			m.level = append(m.level, j)
		}
	}
	return none
}
