package gamma

import (
	"cmp"
	"context"

	"gophax/gocore/gamma/internal/block"
	"gophax/gocore/gamma/internal/tables"
	"gophax/internal/check"
	"gophax/internal/parallel"
	"gophax/internal/scratch"
	"gophax/internal/vec"
)

// A region is a part of the (a, x) plane in which one method, with a fixed number of
// terms, is accurate. A block is sorted by region, so that all lanes run the same code.
// An x of 0 is not always on the boundary: [classify32] gives the exceptions.
type region int

const (
	boundary   region = iota // a < 0, x ≤ 0, or either is not finite: a limit, or NaN
	nearZero                 // x ≤ 1: the power series
	below                    // 1 < x < a: the power series, with more terms
	corner                   // a ≤ x < cornerEnd: the continued fraction, where it converges most slowly
	above                    // a ≤ x otherwise: the continued fraction
	transition               // a ≥ tables.LargeShape and |ln(x/a)| ≤ 1, tested first: an expansion in 1/a
)

// An accuracy holds the lengths and tolerances of the methods, for one precision.
type accuracy struct {
	terms     [transition]int // of the series or the fraction, by region
	cornerEnd float64
	temme     [][]float64 // the coefficients of Temme's expansion of P and Q
	step      float64     // an inverse stops iterating once its step, scaled by the curvature, is below this
	beta      [][]float64 // the coefficients of Temme's expansion of the incomplete beta function
	lastTerm  float64     // the tolerance of the beta function's series and fraction
}

// The terms that each region needs, in each precision. The constant cornerEnd is for float64 only: in
// float32, the corner extends to the largest float.
const (
	nearZeroTerms32, nearZeroTerms64 = 11, 19
	belowTerms32, belowTerms64       = 24, 38
	cornerTerms32, cornerTerms64     = 14, 66
	aboveTerms64                     = 23

	cornerEnd = 4
)

var (
	single = accuracy{
		terms:     [...]int{nearZero: nearZeroTerms32, below: belowTerms32, corner: cornerTerms32, above: cornerTerms32},
		cornerEnd: maxFloat32, temme: tables.TemmeRowsSingle, step: 1e-2, beta: tables.BetaRowsSingle, lastTerm: 7e-9,
	}
	double = accuracy{
		terms:     [...]int{nearZero: nearZeroTerms64, below: belowTerms64, corner: cornerTerms64, above: aboveTerms64},
		cornerEnd: cornerEnd, temme: tables.TemmeRowsDouble, step: 1e-5, beta: tables.BetaRowsDouble, lastTerm: 3e-17,
	}
)

func accuracyOf[T Float]() *accuracy {
	if _, ok := any(T(0)).(float32); ok {
		return &single
	}
	return &double
}

// points holds n pairs (a, x). Where y is filled, it is ln x.
type points[W Float] struct {
	a, x, y block.Column[W]
	n       int
	_       [7]int // aligns the columns that follow to cache lines
}

// A workspace is one thread's memory for a function of (a, x), computed in type W.
type workspace[W Float] struct {
	points[W] // the block
	out       [4]block.Column[W]

	part    points[W]          // the block's members of one region
	partOut [3]block.Column[W] // and their results

	search search[W]
	regionQueue[W]

	form Form // of the second argument: Log fills y, and Value fills x
	*accuracy
}

// A regionQueue selects a block's elements one region at a time. It counts those that are left, so that
// it can stop searching once all are found.
type regionQueue[W Float] struct {
	region       block.Column[W] // of each element
	members      block.Subset    // of the region last chosen
	size, unseen int             // how many elements there are, and how many are in regions not yet chosen
}

// search is the state of the iteration that inverts P or Q. The column logTail is the logarithm of the
// lesser of p and 1 − p, and upper is 1 where that is the upper tail.
type search[W Float] struct {
	a, p, x, logTail, upper, unconverged block.Column[W]
	active                               block.Subset
}

// packRegion fills s.part with the members of a region, and reports whether there are any.
func (s *workspace[W]) packRegion(r region) bool {
	if s.part.n = s.choose(r); s.part.n == 0 {
		return false
	}
	block.Pack(&s.part.a, &s.a, &s.members)
	block.Pack(&s.part.x, &s.x, &s.members)
	if r == nearZero && s.form == Log {
		block.Pack(&s.part.y, &s.y, &s.members)
	}
	return true
}

// beginRegions begins a pass over the regions of n elements.
func (s *regionQueue[W]) beginRegions(n int) { s.size, s.unseen = n, n }

// choose sets s.members to the elements of a region, and counts them. A pass may choose each region only
// once.
func (s *regionQueue[W]) choose(r region) int {
	if s.unseen == 0 {
		return 0
	}
	vec.Leave()
	s.unseen -= block.Choose(&s.members, &s.region, W(r), s.size)
	return s.members.Count
}

// unpackRegion copies the first len(out) columns of s.partOut to the members' places in out.
func (s *workspace[W]) unpackRegion(out []block.Column[W]) {
	for k := range out {
		block.Unpack(&out[k], &s.partOut[k], &s.members)
	}
}

// limits gives a function's results on the boundary of its domain. It is called only if a ≥ 0 and
// x ≥ 0, and the two are not both infinite.
type limits func(a, x float64) [4]float64

func limitsOrNaN(at limits, a, x float64) [4]float64 {
	if a >= 0 && x >= 0 && (a < inf || x < inf) {
		return at(a, x)
	}
	return [4]float64{nan, nan, nan, nan}
}

// fillBoundary fills in the results for the boundary.
func (s *workspace[W]) fillBoundary(at limits) {
	if s.choose(boundary) == 0 {
		return
	}
	vec.Leave()
	for _, i := range s.members.List() {
		results := limitsOrNaN(at, float64(s.a[i]), float64(s.x[i]))
		for k := range results {
			s.out[k][i] = W(results[k])
		}
	}
}

// evaluate runs a kernel on every block of (a, x), and copies s.out to the results. The kernel computes in
// type W, which may be wider than T, but takes only as many terms as T needs.
func evaluate[T, W Float](ctx context.Context, kernel func(*workspace[W]), form Form, a, x []T, results ...[]T) error {
	n := len(results[0])
	err := cmp.Or(checkResults(results), check.Between("the form", form, Value, Log), check.Sharable("a", len(a), n, 1), check.Sharable("the second argument", len(x), n, 1))
	if err != nil {
		return err
	}
	return parallel.ForWith(ctx, n, block.Grain, func(mem *scratch.Arena) parallel.Body {
		s := &scratch.Make[workspace[W]](mem, 1)[0]
		s.form, s.accuracy = form, accuracyOf[T]()
		second := &s.x
		if form == Log {
			second = &s.y
		}
		return func(lo, hi int) error {
			for ; lo < hi; lo += block.Size {
				size := min(block.Size, hi-lo)
				s.n = size
				block.Load(s.a[:size], a, lo)
				block.Load(second[:size], x, lo)
				kernel(s)
				vec.Leave()
				for k, result := range results {
					block.Convert(result[lo:lo+size], s.out[k][:])
				}
			}
			return nil
		}
	})
}

func checkResults[T Float](results [][]T) error {
	for _, result := range results {
		if err := check.Length("a result", len(result), len(results[0])); err != nil {
			return err
		}
	}
	return nil
}
