package graph

import (
	"cmp"

	"gophax/gocore/graph/internal/derivative"
	"gophax/internal/check"
	"gophax/internal/scratch"
)

// A plan is a batch of queries whose sizes have been checked. A row is one row of a problem's result, which
// takes one search. It is pending until it has been computed.
type plan[T Float, I Index] struct {
	layout
	domain            Domain[T]
	query             Query[T, I]
	batch, rows, cols int       // the shape of the distances: problems, sources and targets
	rowCost           int       // the work of one row, measured in searches
	roles             [2]string // the words for a source and a target in error messages
	anyOrder          bool      // the result does not depend on the order in which nodes are scanned
	reusesEdges       bool      // one row may use an edge in both directions
	hasTrails         bool      // every row has a trail, so none needs a search
	// bulk may be nil. If not, it computes some pending rows of a problem all at once, and adds their flows to w.flows.
	bulk func(mem *scratch.Arena, w *worker, p *problem[T]) error
}

// An operand is what the checks need to know of an argument or a result.
type operand struct {
	name          string
	length, count int
	size          operandSize
	isResult      bool // it has an array for every problem, and so no count of its own
}

// An operandSize says how many numbers an operand must have for one problem.
type operandSize int

const (
	anySize operandSize = iota
	single
	perWeight
	perDistance
	perPlace // the operand may also be empty
)

func (s Stack[E]) as(name string, size operandSize) operand {
	return operand{name: name, length: len(s.Data), count: s.Count, size: size}
}

func asResult[E any](name string, data []E, size operandSize) operand {
	return operand{name: name, length: len(data), size: size, isResult: true}
}

// newPlan checks a query, and the other operands of the call, against the domain.
func newPlan[T Float, I Index](domain Domain[T], q Query[T, I], others ...operand) (*plan[T, I], error) {
	l, err := domain.layout()
	if err != nil {
		return nil, err
	}
	axes := len(l.shape)
	p := &plan[T, I]{layout: l, domain: domain, query: q, batch: 1, rows: q.Sources.size() / axes, cols: l.places(), rowCost: 1, roles: [2]string{"source", "target"}}
	stacks := append([]operand{q.Sources.as("sources", anySize), q.Limit.as("limit", anySize), q.Trail.as("trail", anySize),
		q.NoThrough.as("no_through", perPlace), q.SourceMask.as("the mask of sources", perPlace)}, l.stacks...)
	uneven := q.Sources.size()%axes != 0
	if q.Targets != nil {
		stacks = append(stacks, q.Targets.as("targets", anySize))
		p.cols, uneven = q.Targets.size()/axes, uneven || q.Targets.size()%axes != 0
	}
	if q.Nearest {
		p.rows = 1
	}
	stacks = append(stacks, others...)
	for _, s := range stacks {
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
	for _, s := range stacks {
		err = cmp.Or(err, p.checkSize(s))
	}
	return p, cmp.Or(check.Between("the rule for ties", q.Ties, Split, Tree), err)
}

func (p *plan[T, I]) checkSize(s operand) error {
	shape := []int{p.batch, p.rows, p.cols}
	switch {
	case s.size == anySize || s.size == perPlace && s.length == 0:
		return nil
	case s.size != perDistance:
		shape = append(shape[:1], [...]int{single: 1, perWeight: p.weights, perPlace: p.places()}[s.size])
	}
	if !s.isResult {
		shape = shape[1:]
	}
	return check.Length(s.name, s.length/max(s.count, 1), shape...)
}

// findTrails sets hasTrails, for a derivative.
func (p *plan[T, I]) findTrails() {
	trails := p.query.Trail.Data
	p.hasTrails = len(trails) > 0
	for i := 0; i < len(trails); i += p.places() * derivative.TrailWords {
		p.hasTrails = p.hasTrails && !derivative.IsBlank(trails[i:])
	}
}
