package graph

import (
	"context"
	"math"
	"slices"

	"gophax/gocore/graph/internal/search"
	"gophax/gocore/graph/internal/storage"
	"gophax/internal/check"
	"gophax/internal/digraph"
	"gophax/internal/parallel"
	"gophax/internal/scratch"
)

// A problem is one element of a batch, checked and ready to search. Its targets map the target nodes to the
// columns of the result. Its places map the nodes of a search, except for a grid's border, to their indices
// among the caller's nodes or cells. Its trails have trailSize numbers for each row, which is 0 if the query
// has no trail.
type problem[T Float] struct {
	graph           storage.Weighted[T]
	index           int // in the batch
	rows, cols      int
	sources         []int32
	targets, places []storage.NodeRange
	nearest, paired bool
	everywhere      bool       // the targets are all the nodes, in order
	served          []interval // if paired: for each row, the targets that its search serves
	pending         []int32    // the rows that need a search, in order
	noThrough       []bool     // by node, or nil
	limit           T
	goal            search.Goal
	trails          []int32
	trailSize       int
	edges           int // how many there are, or 0 on a grid
}

type interval struct{ lo, hi int }

// sourcesOf returns the nodes from which a row's search starts.
func (p *problem[T]) sourcesOf(row int) []int32 {
	if p.nearest {
		return p.sources
	}
	return p.sources[row : row+1]
}

// targetsOf returns the columns that a row's search fills.
func (p *problem[T]) targetsOf(row int) []storage.NodeRange {
	if p.paired {
		return p.targets[p.served[row].lo:p.served[row].hi]
	}
	return p.targets
}

func (p *problem[T]) goalOf(row int) search.Goal {
	goal := p.goal
	if p.paired {
		goal.Targets = goal.Targets[p.served[row].lo:p.served[row].hi]
	} else if p.everywhere {
		goal.Targets = nil
	}
	return goal
}

func (p *problem[T]) trail(row int) []int32 { return p.trails[row*p.trailSize:][:p.trailSize] }

// rowOf takes a rows × cols table for each problem, and returns one row of table b, or for pairs all of it.
func rowOf[E any, T Float](p *problem[T], tables []E, b, row int) []E {
	if p.paired {
		return tables[b*p.rows:][:p.rows]
	}
	return tables[(b*p.rows+row)*p.cols:][:p.cols]
}

// withinLimit reports whether a distance is finite and, once it is rounded to T, not past the limit.
func (p *problem[T]) withinLimit(dist float64) bool { return dist < inf && T(dist) <= p.limit }

// groupPairs sorts the targets by their sources, and lets the first row with each source serve them all.
func (p *problem[T]) groupPairs(mem *scratch.Arena) {
	for i, pair := range sortedBy(mem, p.pending, func(pair int32) uint32 { return uint32(p.sources[pair]) }) {
		p.targets[i] = storage.NodeRange{First: p.goal.Targets[pair], End: p.goal.Targets[pair] + 1, Column: int(pair)}
	}
	p.served = scratch.Zeros[interval](mem, len(p.sources))
	firstRow := 0
	for i, r := range p.targets {
		if i == 0 || p.sources[r.Column] != p.sources[firstRow] {
			firstRow, p.served[r.Column].lo = r.Column, i
		}
		p.served[firstRow].hi, p.goal.Targets[i] = i+1, r.First
	}
}

// sortedBy returns a copy of rows, sorted by key. Rows with equal keys are sorted by number.
func sortedBy(mem *scratch.Arena, rows []int32, key func(row int32) uint32) []int32 {
	keyed, sorted := scratch.Make[uint64](mem, len(rows)), scratch.Make[int32](mem, len(rows))
	for i, row := range rows {
		keyed[i] = uint64(key(row))<<32 | uint64(row)
	}
	slices.Sort(keyed)
	for i, x := range keyed {
		sorted[i] = int32(x)
	}
	return sorted
}

// singleTargetPairs returns the pending pairs whose source has no other target. Only those can use a heuristic.
func (p *problem[T]) singleTargetPairs(mem *scratch.Arena) []search.Pair {
	pairs := scratch.Make[search.Pair](mem, len(p.pending))[:0]
	for _, row := range p.pending {
		if targets := p.targetsOf(int(row)); len(targets) == 1 {
			pairs = append(pairs, search.Pair{Source: p.sources[row], Target: targets[0].First})
		}
	}
	return pairs
}

// prepare does the work that all the problems share, and returns a function that makes problem b.
func (p *plan[T, I]) prepare(ctx context.Context, mem *scratch.Arena) (func(mem *scratch.Arena, b int) (*problem[T], error), error) {
	q := p.query
	load, err := p.domain.loader(ctx, mem, !p.hasTrails)
	if err != nil {
		return nil, err
	}
	loadGraph := func(mem *scratch.Arena, one *problem[T]) (err error) {
		if one.graph, err = load(mem, one.index); err != nil {
			return err
		}
		if g, ok := one.graph.(storage.Mirrorable); ok && q.Ties == Paths && !q.ParallelMirrors {
			g.FindMirrors(mem, p.Nodes)
		}
		if g, ok := one.graph.(storage.Grid); ok && q.Targets != nil && p.cols == 1 && !p.hasTrails {
			one.goal.Heuristic = search.StraightLine(g.Metric())
		}
		return nil
	}
	common := problem[T]{rows: p.rows, cols: p.cols, nearest: q.Nearest, paired: q.Paired, limit: T(inf), trailSize: q.Trail.size() / max(p.rows, 1)}
	if len(p.shape) == 1 {
		common.edges = p.weights
	}
	// The order of the scans decides the last bits of a derivative, so for derivatives the choice of a
	// parallel search must not depend on the number of threads.
	common.goal.Parallel = p.rows == 1 && (!p.anyOrder || p.batch < parallel.Threads())
	// If the problems share all the domain's arguments, the graph is loaded only once.
	if !slices.ContainsFunc(p.stacks, func(s operand) bool { return s.count > 1 }) {
		if err := loadGraph(mem, &common); err != nil {
			return nil, err
		}
	}
	common.places = p.everyPlace(mem)
	return func(mem *scratch.Arena, b int) (_ *problem[T], err error) {
		one := common
		one.index = b
		if err = p.readQuery(mem, &one); err == nil && one.graph == nil {
			err = loadGraph(mem, &one)
		}
		return &one, err
	}, nil
}

// speedUp prepares for many searches. It calls bulk, if set, and places landmarks for the pairs that remain.
func (p *plan[T, I]) speedUp(ctx context.Context, mem *scratch.Arena, w *worker, one *problem[T]) (err error) {
	if w.NoThrough = one.noThrough; p.bulk != nil {
		err = p.bulk(mem, w, one)
	}
	if err == nil && one.paired && len(one.pending) >= search.MinLandmarkPairs && !p.hasTrails {
		one.goal.Heuristic, err = search.TryLandmarks(ctx, mem, one.graph, p.Size, one.noThrough, one.singleTargetPairs(mem), one.sources, one.goal)
	}
	return err
}

// readQuery checks one problem's part of the query, and turns its places into nodes.
func (p *plan[T, I]) readQuery(mem *scratch.Arena, one *problem[T]) (err error) {
	q, b := &p.query, one.index
	one.trails, one.targets = q.Trail.at(b), one.places
	if limit := q.Limit.at(b); len(limit) > 0 {
		one.limit = limit[0]
	}
	if one.goal.Limit = float64(one.limit); math.IsNaN(one.goal.Limit) {
		return check.Invalid("the limit is NaN. Use inf for no limit")
	}
	if one.sources, err = nodesOf(mem, p.layout, q.Sources.at(b), p.roles[0]); err != nil {
		return err
	}
	if q.Targets != nil {
		if one.goal.Targets, err = nodesOf(mem, p.layout, q.Targets.at(b), p.roles[1]); err != nil {
			return err
		}
		// Consecutive targets share a range, unless they are in pairs.
		ranges := scratch.Make[storage.NodeRange](mem, len(one.goal.Targets))[:0]
		for i, node := range one.goal.Targets {
			if last := len(ranges) - 1; last >= 0 && ranges[last].End == node && !q.Paired {
				ranges[last].End++
			} else {
				ranges = append(ranges, storage.NodeRange{First: node, End: node + 1, Column: i})
			}
		}
		one.targets, one.everywhere = ranges, slices.Equal(ranges, one.places)
	}
	if one.pending = digraph.UpTo(mem, p.rows); q.Paired {
		one.groupPairs(mem)
		one.pending = slices.DeleteFunc(one.pending, func(row int32) bool { return len(one.targetsOf(int(row))) == 0 })
	}
	if mask := q.SourceMask.at(b); len(mask) > 0 {
		one.sources = markedNodes(mem, one.places, mask)
	}
	if mask := q.NoThrough.at(b); len(mask) > 0 {
		one.noThrough = scratch.Zeros[bool](mem, p.Nodes)
		for _, node := range markedNodes(mem, one.places, mask) {
			one.noThrough[node] = true
		}
	}
	return nil
}
