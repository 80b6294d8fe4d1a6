package graph

import (
	"cmp"

	"gophax/gocore/graph/internal/derivative"
	"gophax/internal/check"
)

// A plan is a batch of queries whose sizes have been checked.
type plan[T Float, I Index] struct {
	layout
	domain            Domain[T]
	query             Query[T, I]
	batch, rows, cols int
	rowCost           int    // the work of one row, measured in searches
	sourceRole        string // what an error calls a source
	anyOrder          bool   // the result does not depend on the order in which nodes are scanned
	reusesEdges       bool   // one row may use an edge in both directions
	hasTrails         bool   // every row has a trail, so none needs a search
}

// newPlan checks a query, and the other stacks of the call, against the domain.
func newPlan[T Float, I Index](domain Domain[T], q Query[T, I], others ...stackSize) (*plan[T, I], error) {
	l, err := domain.layout()
	if err != nil {
		return nil, err
	}
	axes := len(l.shape)
	p := &plan[T, I]{layout: l, domain: domain, query: q, batch: 1, rows: q.Sources.size() / axes, cols: l.places(), rowCost: 1, sourceRole: "source"}
	stacks := append([]stackSize{q.Sources.sizeAs("sources"), q.Limit.sizeAs("limit"), q.Trail.sizeAs("trail"),
		q.NoThrough.sizeAs("no_through"), q.SourceMask.sizeAs("the mask of sources")}, l.stacks...)
	uneven := q.Sources.size()%axes != 0
	if q.Targets != nil {
		stacks = append(stacks, q.Targets.sizeAs("targets"))
		p.cols, uneven = q.Targets.size()/axes, uneven || q.Targets.size()%axes != 0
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
		return nil, check.Invalid("each source and target must be %d coordinates", axes)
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
		err = check.Length("trail", q.Trail.size(), p.rows, l.places(), derivative.TrailWords)
	}
	if len(q.NoThrough.Data) > 0 {
		err = cmp.Or(err, check.Length("no_through", q.NoThrough.size(), l.places()))
	}
	if len(q.SourceMask.Data) > 0 {
		err = cmp.Or(err, check.Length("the mask of sources", q.SourceMask.size(), l.places()))
	}
	return p, cmp.Or(check.Between("the rule for ties", q.Ties, Split, Tree), err)
}

// findTrails sets hasTrails, for a derivative.
func (p *plan[T, I]) findTrails() {
	trails := p.query.Trail.Data
	p.hasTrails = len(trails) > 0
	for i := 0; i < len(trails); i += p.places() * derivative.TrailWords {
		p.hasTrails = p.hasTrails && !derivative.IsBlank(trails[i:])
	}
}

// rowOf returns one row of a result. For pairs, it returns the results of all the problem's pairs.
func rowOf[E any, T Float, I Index](p *plan[T, I], result []E, b, row int) []E {
	if p.query.Paired {
		return result[b*p.rows:][:p.rows]
	}
	return result[(b*p.rows+row)*p.cols:][:p.cols]
}
