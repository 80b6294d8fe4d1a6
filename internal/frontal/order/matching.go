package order

import (
	"context"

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
	level    []int32     // columns at the current distance
	heap     []candidate // columns that are farther
	budget   int         // how many more arcs may be scanned before Match stops searching
}

type candidate struct {
	distance int
	column   int32
}

// Match pairs the rows with the columns that their arcs lead to, and favours the diagonal. Each arc has a
// cost, and the least in each row must be 0. Match reports false if there is no perfect matching. If the
// search takes too long, the remaining rows get arbitrary columns, and the duals still bound the costs.
func Match(ctx context.Context, mem *scratch.Arena, rows digraph.Graph, cost []int32) (Matching, bool, error) {
	n := len(rows.First) - 1
	m := matcher{
		Matching: Matching{filled(mem, n, none), scratch.Zeros[int](mem, n), scratch.Make[int](mem, n)},
		rows:     rows, cost: cost, row: filled(mem, n, none), budget: 1<<22 + 64*len(cost),
	}
	const unset = 1 << 40
	for j := range m.ColumnDual {
		m.ColumnDual[j] = unset
	}
	for arc, j := range rows.Head {
		m.ColumnDual[j] = min(m.ColumnDual[j], int(cost[arc]))
	}
	onDiagonal := 0
	for i := range int32(n) {
		if m.ColumnDual[i] == unset {
			return Matching{}, false, nil
		}
		for arc := rows.First[i]; arc < rows.First[i+1]; arc++ {
			if rows.Head[arc] == i && int(cost[arc]) == m.ColumnDual[i] {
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

// matchGreedily replaces the initial matching when few rows were matched on the diagonal. It takes the rows
// in the order of their last columns, and gives each its first free column of least cost (Glover, 1967).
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
			if j := m.rows.Head[arc]; m.row[j] == none && int(m.cost[arc]) == m.ColumnDual[j] {
				first = min(first, j)
			}
		}
		if int(first) < len(last) {
			m.Column[i], m.row[first] = first, i
		}
	}
}

// augment matches one more row, along the cheapest path to a free column, by Dijkstra's method.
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
		} else if j = m.pop(); m.settled[j] {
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
		through := distance + int(m.cost[arc]) - m.RowDual[i] - m.ColumnDual[j]
		if m.from[j] == none {
			m.touched = append(m.touched, j)
		} else if through >= m.distance[j] {
			continue
		}
		switch m.from[j], m.distance[j] = i, through; {
		case through > distance:
			m.push(candidate{through, j})
		case m.row[j] == none:
			return j
		default:
			m.level = append(m.level, j)
		}
	}
	return none
}

func (m *matcher) push(o candidate) {
	at := len(m.heap)
	for m.heap = append(m.heap, o); at > 0 && m.heap[(at-1)/2].distance > o.distance; at = (at - 1) / 2 {
		m.heap[at] = m.heap[(at-1)/2]
	}
	m.heap[at] = o
}

func (m *matcher) pop() int32 {
	heap, last := m.heap, len(m.heap)-1
	nearest, at := heap[0].column, 0
	for child := 1; child < last; at, child = child, 2*child+1 {
		if child+1 < last && heap[child+1].distance < heap[child].distance {
			child++
		}
		if heap[child].distance >= heap[last].distance {
			break
		}
		heap[at] = heap[child]
	}
	heap[at], m.heap = heap[last], heap[:last]
	return nearest
}
