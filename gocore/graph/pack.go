package graph

import (
	"math"

	"gophax/gocore/graph/internal/hierarchy"
	"gophax/gocore/graph/internal/storage"
	"gophax/internal/prefetch"
	"gophax/internal/scratch"
)

// A pack is the workspace of a thread that sweeps a hierarchy, for some rows of the result at a time: one in
// each lane. In this file a cell is an entry of such a row, and not a cell of a raster.
type pack[T Float] struct {
	*hierarchy.Trace
	*problem[T]
	mem  scratch.Arena
	arcs []storage.Arc // as the hierarchy numbers them

	laneRows    []int32
	laneSources [hierarchy.Lanes]int32
	// For each cell of a row: its column, and the index in Dist of its distance's label. For pairs, the cells
	// of one lane follow those of the lane before, and end at cellsEnd.
	cellColumns, cellLabels []int32
	cellsEnd                [hierarchy.Lanes]int

	left  hierarchy.LaneSet // the lanes whose rows are left for a search
	sent  []hierarchy.Step  // the steps whose flows [team.pass] has yet to add to the shortcuts
	route []int32
}

// sweep finds the distances of some rows.
func (k *pack[T]) sweep(rows []int32) {
	if k.paired || k.laneRows == nil {
		k.listCells(rows)
	}
	k.laneRows, k.left = rows, 0
	for lane, row := range rows {
		k.laneSources[lane] = k.sources[row]
	}
	k.Sweep.Run(k.laneSources[:len(rows)])
	if float64(k.limit) == inf {
		return
	}
	// A search sums in another order. If that could change whether a distance is within the limit, the row is left
	// for a search, so that a distance agrees with its derivative however each is found.
	bound := k.farthest()
	k.eachCells(func(lane, _ int, _, labels []int32) {
		for _, label := range labels {
			if math.Abs(k.Dist[label][lane]-bound) <= storage.Tolerance*bound {
				k.left |= 1 << lane
			}
		}
	})
}

// farthest returns the distance at which [problem.withinLimit] changes its answer.
func (p *problem[T]) farthest() float64 {
	if limit, isSingle := any(p.limit).(float32); isSingle && limit >= 0 {
		_, exponent := math.Frexp(max(float64(limit), 0x1p-126))
		return min(float64(limit)+math.Ldexp(1, exponent-25), math.MaxFloat64) // half a unit in the last place more
	}
	return min(float64(p.limit), math.MaxFloat64)
}

// listCells lists the cells of the rows, and makes them the sweep's targets, which turns the nodes in
// cellLabels into labels. Except for pairs, all rows have the same cells.
func (k *pack[T]) listCells(rows []int32) {
	if !k.paired {
		rows = rows[:1]
	}
	k.cellColumns, k.cellLabels = k.cellColumns[:0], k.cellLabels[:0]
	for lane, row := range rows {
		for column, node := range columns(k.targetsOf(int(row))) {
			k.cellColumns = append(scratch.Grow(&k.mem, k.cellColumns, 1), int32(column))
			k.cellLabels = append(scratch.Grow(&k.mem, k.cellLabels, 1), node)
		}
		k.cellsEnd[lane] = len(k.cellLabels)
	}
	k.SetTargets(k.cellLabels)
}

// eachCells visits all the cells of the rows, so few at a time that their labels stay in the cache.
func (k *pack[T]) eachCells(visit func(lane, row int, columns, labels []int32)) {
	const block = 64
	for lo := 0; lo < len(k.cellLabels); {
		hi := min(lo+block, len(k.cellLabels))
		for lane, row := range k.laneRows {
			if k.paired {
				hi = k.cellsEnd[lane]
			}
			if visit(lane, int(row), k.cellColumns[lo:hi], k.cellLabels[lo:hi]); k.paired {
				lo = hi
			}
		}
		lo = hi
	}
}

// rowAhead is [rowOf], but also prefetches the next block of columns. The hardware cannot track so many rows.
func (k *pack[T]) rowAhead(tables []T, b, row int, columns []int32) storage.Unchecked[T] {
	cells := rowOf(k.problem, tables, b, row)
	prefetch.Range(cells, int(columns[0])+len(columns), len(columns))
	return storage.Uncheck(cells)
}

// read copies each cell's value from its label to the table, and writes +Inf for a value above the limit.
func (k *pack[T]) read(table []T, from []hierarchy.Label, limit T) {
	k.eachCells(func(lane, row int, columns, labels []int32) {
		readLane(k.rowAhead(table, k.index, row, columns), columns, labels, storage.Uncheck(from[0][lane:]), limit)
	})
}

//go:noinline
func readLane[T Float](row storage.Unchecked[T], columns, labels []int32, lane storage.Unchecked[float64], limit T) {
	for i, label := range labels[:len(columns)] {
		x := T(*lane.At(int(label) * hierarchy.Lanes))
		if x > limit {
			x = T(inf)
		}
		*row.At(int(columns[i])) = x
	}
}

//go:noinline
func addToLane[T Float](row storage.Unchecked[T], columns, labels []int32, lane storage.Unchecked[float64]) {
	for i, label := range labels[:len(columns)] {
		*lane.At(int(label) * hierarchy.Lanes) += float64(*row.At(int(columns[i])))
	}
}

func (k *pack[T]) readDistances(dist []T) { k.read(dist, k.Dist, k.limit) }

// traceAll traces the paths to all the cells that are within the limit.
func (k *pack[T]) traceAll() {
	k.Reset()
	k.eachCells(func(lane, _ int, _, labels []int32) {
		for _, label := range labels {
			k.Value[label][lane] = 1
		}
	})
	k.Trace.Run(k.farthest())
	k.left |= k.Tied
}

// differentiate writes the change in each distance.
func (k *pack[T]) differentiate(change []T) {
	k.traceAll()
	k.Forward()
	k.read(change, k.Value, T(inf))
}

// leaveStranded finds the rows with a nonzero amount at an infinite distance, and leaves them for a search to report.
func (k *pack[T]) leaveStranded(amounts Stack[T]) {
	k.eachCells(func(lane, row int, columns, labels []int32) {
		given := rowOf(k.problem, amounts.at(k.index), 0, row)
		for i, label := range labels {
			if k.Dist[label][lane] == inf && given[columns[i]] != 0 {
				k.left |= 1 << lane
			}
		}
	})
}

// send sends each cell's amount along the shortest path to that cell's target.
func (k *pack[T]) send(amounts Stack[T]) {
	// A step sums the flows of its lanes, so if some lanes turn out to have tied paths, the others are sent again.
	for table, again := amounts.at(k.index), true; again; {
		k.Reset()
		k.eachCells(func(lane, row int, columns, labels []int32) {
			if k.left>>lane&1 == 0 {
				addToLane(k.rowAhead(table, 0, row, columns), columns, labels, storage.Uncheck(k.Value[0][lane:]))
			}
		})
		k.Tied = k.left
		k.Trace.Run(k.farthest())
		k.left, again = k.Tied, k.Tied != k.left
	}
	k.keepSteps()
}

// markAll sends a flow of 1 to every cell, only so that the shortcuts on its path get unpacked.
func (k *pack[T]) markAll() {
	k.traceAll()
	k.keepSteps()
}

func (k *pack[T]) keepSteps() {
	k.sent = append(scratch.Grow(&k.mem, k.sent, len(k.Steps)), k.Steps...)
}

// findRoutes passes each pair's route to store, as [derivative.DAG.AppendRoute] lists it. It leaves a row
// that store refuses for a search to report.
func (k *pack[T]) findRoutes(asNodes bool, store func(p *problem[T], pair int, back []int32) bool) {
	k.traceAll()
	k.LinkRoutes()
	k.eachCells(func(lane, row int, columns, labels []int32) {
		for i := 0; i < len(labels) && k.left>>lane&1 == 0; i++ {
			k.route = k.AppendRoute(k.route[:0], labels[i], lane)
			for j, arc := range k.route {
				if k.route[j] = k.arcs[arc].Edge; asNodes {
					k.route[j] = k.arcs[arc].Head
				}
			}
			if asNodes && k.withinLimit(k.Dist[labels[i]][lane]) {
				k.route = append(scratch.Grow(&k.mem, k.route, 1), k.sources[row])
			}
			if !store(k.problem, int(columns[i]), k.route) {
				k.left |= 1 << lane
			}
		}
	})
}
