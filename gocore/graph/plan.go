package graph

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gophax/internal/check"
	"gophax/internal/parallel"
	"gophax/internal/scratch"
)

// A plan is a batch of queries whose sizes have been checked.
type plan[T Float, I Index] struct {
	layout
	domain            Domain[T]
	query             Query[T, I]
	batch, rows, cols int
	effort            int    // of a row, in searches
	role              string // of the sources, in errors
	anyOrder          bool   // gives the same result
	bothWays          bool   // a row may use an edge in both directions
	restores          bool   // trails take the place of searches
}

// newPlan checks a query, and the other stacks of the call, against the domain.
func newPlan[T Float, I Index](domain Domain[T], q Query[T, I], others ...extent) (*plan[T, I], error) {
	l, err := domain.layout()
	if err != nil {
		return nil, err
	}
	rank := len(l.shape)
	p := &plan[T, I]{layout: l, domain: domain, query: q, batch: 1, rows: q.Sources.size() / rank, cols: l.places(), effort: 1, role: "source"}
	stacks := append([]extent{q.Sources.extent("sources"), q.Limit.extent("limit"), q.Trail.extent("trail"),
		q.NoThrough.extent("no_through"), q.SourceMask.extent("the mask of sources")}, l.stacks...)
	uneven := q.Sources.size()%rank != 0
	if q.Targets != nil {
		stacks = append(stacks, q.Targets.extent("targets"))
		p.cols, uneven = q.Targets.size()/rank, uneven || q.Targets.size()%rank != 0
	}
	if q.Nearest {
		p.rows = 1
	}
	for _, s := range append(stacks, others...) {
		switch {
		case s.count < 0 || s.length%max(s.count, 1) != 0:
			return nil, check.Invalid("%s has %d elements, which do not make %d equal arrays", s.name, s.length, s.count)
		case s.count > 1 && p.batch > 1 && s.count != p.batch:
			return nil, check.Invalid("%s is a stack of %d, but the batch has %d problems", s.name, s.count, p.batch)
		}
		p.batch = max(p.batch, s.count)
	}
	switch {
	case uneven:
		return nil, check.Invalid("each source and target must be %d coordinates", rank)
	case q.Paired && (q.Nearest || q.Targets == nil || p.cols != p.rows):
		return nil, check.Invalid("pairs need as many targets as sources, and cannot be from the nearest source")
	case len(q.SourceMask.Data) > 0 && (!q.Nearest || len(q.Sources.Data) > 0):
		return nil, check.Invalid("a mask of sources must stand alone, and be for the nearest source")
	case q.Limit.size() > 1:
		return nil, check.Invalid("the limit is %d numbers, but must be one or none", q.Limit.size())
	}
	if q.Paired {
		p.cols = 1
	}
	if len(q.Trail.Data) > 0 {
		err = check.Length("trail", q.Trail.size(), p.rows, l.places(), trailWords)
	}
	if len(q.NoThrough.Data) > 0 {
		err = cmp.Or(err, check.Length("no_through", q.NoThrough.size(), l.places()))
	}
	if len(q.SourceMask.Data) > 0 {
		err = cmp.Or(err, check.Length("the mask of sources", q.SourceMask.size(), l.places()))
	}
	return p, cmp.Or(check.Between("the rule for ties", q.Ties, Split, Tree), err)
}

// followTrails notes whether every row has a trail, so that no adjacency is needed.
func (p *plan[T, I]) followTrails() {
	trails := p.query.Trail.Data
	p.restores = len(trails) > 0
	for i := 0; i < len(trails); i += p.places() * trailWords {
		p.restores = p.restores && !isBlank(trails[i:])
	}
}

// A problem is one element of a batch, ready to search.
type problem[T Float] struct {
	space           space[T]
	index           int
	sources         []int32
	targets, places []run
	nearest, paired bool
	spans           []span // if paired: for each row, the targets that its search serves
	barred          []bool // by node, or nil
	limit           T
	goal            goal
	trails          []int32
	edges           int // of a graph; 0 on a raster
	trailSize       int
}

// origins returns the sources of one row.
func (p *problem[T]) origins(row int) []int32 {
	if p.nearest {
		return p.sources
	}
	return p.sources[row : row+1]
}

// A span is part of a list.
type span struct{ lo, hi int }

// pair groups the targets by source, and gives each group to the first row that has that source.
func (p *problem[T]) pair(mem *scratch.Arena) {
	slices.SortFunc(p.targets, func(a, b run) int {
		return cmp.Or(cmp.Compare(p.sources[a.column], p.sources[b.column]), cmp.Compare(a.column, b.column))
	})
	p.spans = scratch.Zeros[span](mem, len(p.sources))
	leader := 0
	for i, r := range p.targets {
		if i == 0 || p.sources[r.column] != p.sources[leader] {
			leader, p.spans[r.column].lo = r.column, i
		}
		p.spans[leader].hi, p.goal.targets[i] = i+1, r.first
	}
}

// targetsOf returns the columns that a row's search fills.
func (p *problem[T]) targetsOf(row int) []run {
	if p.paired {
		return p.targets[p.spans[row].lo:p.spans[row].hi]
	}
	return p.targets
}

func (p *problem[T]) goalOf(row int) goal {
	if p.paired {
		to := p.goal
		to.targets = to.targets[p.spans[row].lo:p.spans[row].hi]
		return to
	}
	return p.goal
}

func (p *problem[T]) trail(row int) []int32 { return p.trails[row*p.trailSize:][:p.trailSize] }

// within reports whether a distance is finite and, once rounded, not past the limit.
func (p *problem[T]) within(dist float64) bool { return dist < inf && T(dist) <= p.limit }

// rowOf returns one row of a result. All the pairs of a problem stand as if in one row.
func rowOf[E any, T Float, I Index](p *plan[T, I], result []E, b, row int) []E {
	if p.query.Paired {
		return result[b*p.rows:][:p.rows]
	}
	return result[(b*p.rows+row)*p.cols:][:p.cols]
}

// opener returns a function that makes a problem ready. What all share is made once.
func (p *plan[T, I]) opener(ctx context.Context, mem *scratch.Arena) (func(*scratch.Arena, int) (*problem[T], error), error) {
	q := p.query
	load, err := p.domain.loader(ctx, mem, !p.restores)
	if err != nil {
		return nil, err
	}
	common := problem[T]{nearest: q.Nearest, paired: q.Paired, limit: T(inf), trailSize: q.Trail.size() / max(p.rows, 1)}
	if len(p.shape) == 1 {
		common.edges = p.weights
	}
	shared := true
	for _, s := range p.stacks {
		shared = shared && s.count <= 1
	}
	// The order of scans decides a derivative's last bits, so there it cannot follow the threads.
	common.goal.alone = p.rows == 1 && (!p.anyOrder || p.batch < parallel.Threads())
	furnish := func(mem *scratch.Arena, one *problem[T]) (err error) {
		one.space, err = load(mem, one.index)
		if g, ok := one.space.(mirrorable); ok && err == nil && q.Ties == Paths && !q.ParallelMirrors {
			g.findMirrors(mem, p.nodes)
		}
		if g, ok := one.space.(terrain); ok && err == nil && q.Targets != nil && p.cols == 1 && !p.restores {
			one.goal.guide = g.compass()
		}
		return err
	}
	if shared {
		if err := furnish(mem, &common); err != nil {
			return nil, err
		}
	}
	common.places = p.everyPlace(mem)
	common.targets = common.places
	return func(mem *scratch.Arena, b int) (_ *problem[T], err error) {
		one := common
		one.index, one.trails = b, q.Trail.at(b)
		if limit := q.Limit.at(b); len(limit) > 0 {
			one.limit = limit[0]
		}
		if one.goal.bound = float64(one.limit); math.IsNaN(one.goal.bound) {
			return nil, check.Invalid("the limit is NaN. Use inf for no limit")
		}
		if one.sources, err = locate(mem, p.layout, q.Sources.at(b), p.role); err != nil {
			return nil, err
		}
		if q.Targets != nil {
			if one.goal.targets, err = locate(mem, p.layout, q.Targets.at(b), "target"); err != nil {
				return nil, err
			}
			one.targets = runsOf(mem, one.goal.targets)
		}
		if q.Paired {
			one.pair(mem)
		}
		if mask := q.SourceMask.at(b); len(mask) > 0 {
			one.sources = marked(mem, one.places, mask)
		}
		if mask := q.NoThrough.at(b); len(mask) > 0 {
			one.barred = scratch.Zeros[bool](mem, p.nodes)
			for _, node := range marked(mem, one.places, mask) {
				one.barred[node] = true
			}
		}
		if !shared {
			err = furnish(mem, &one)
		}
		if err == nil && q.Paired && !p.restores {
			err = one.survey(ctx, mem, p.layout)
		}
		return &one, err
	}, nil
}
