package gamma

import (
	"cmp"
	"context"

	"gophax/gocore/gamma/internal/block"
	"gophax/internal/check"
	"gophax/internal/parallel"
	"gophax/internal/scratch"
	"gophax/internal/vec"
)

// The incomplete beta function is computed in float64, whatever its arguments.
type column = block.Column[float64]

// betaPoints holds n points (a, b, x), with y = 1 − x. The lesser of x and y is exact.
type betaPoints struct {
	a, b, x, y column
	deficit    column // λ = a y − b x, accurate to the last place even where the terms cancel
	n          int
	_          [7]int // aligns the columns that follow to cache lines
}

// A scaledDual holds duals as factor · exp(exponent), so that they cannot underflow. The derivatives in
// the directions p and q are multiples of the same exponential.
type scaledDual [5]column

const exponentOf, factorOf, byP, byQ, byPQ = 0, 1, 2, 3, 4 // the columns of a scaledDual

// A betaWorkspace is one thread's memory for a function of (a, b, x).
//
// I(a, b, x) = 1 − I(b, a, y), so each point is first mirrored, if need be, to make its
// lower tail the one that the methods find. The power series serves the region [nearZero], where a < ½
// and a < b. Temme's expansion serves [transition], where ν = ab/(a + b) is at least tables.BetaTransition
// and |λ| ≤ ν · tables.BetaWidth. The continued fraction serves the rest, which is [below].
type betaWorkspace struct {
	betaPoints        // the block
	mirrored   column // 1 where the point was mirrored, and else 0
	scale      column // what the shapes were multiplied by: see [mirrored]
	out        [6]column

	tail, prefix scaledDual // I, and its derivative by the log-odds, D = xᵃ yᵇ/B(a, b)

	part    betaPoints           // the block's members of one region
	partOut scaledDual           // and their tails
	spare   block.Column[uint64] // scratch for anyLane

	search betaSearch
	regionQueue[float64]
	*accuracy
}

// betaSearch is the state of the iteration that inverts I.
type betaSearch struct {
	a, b, p, x, y column
	iterate       [5]column // ln p, ln(1 − p), the log-odds, and a bracket of the root
	unconverged   column
	active        block.Subset
}

// packRegion fills s.part with the members of a region, and reports whether there are any.
func (s *betaWorkspace) packRegion(r region) bool {
	if s.part.n = s.choose(r); s.part.n == 0 {
		return false
	}
	block.Pack(&s.part.a, &s.a, &s.members)
	block.Pack(&s.part.b, &s.b, &s.members)
	block.Pack(&s.part.x, &s.x, &s.members)
	block.Pack(&s.part.y, &s.y, &s.members)
	block.Pack(&s.part.deficit, &s.deficit, &s.members)
	return true
}

// fillBoundary fills in the results for the boundary, whose points are never mirrored.
func (s *betaWorkspace) fillBoundary(at betaLimits) {
	if s.choose(boundary) == 0 {
		return
	}
	vec.Leave()
	for _, i := range s.members.List() {
		results := betaLimitsOrNaN(at, s.a[i], s.b[i], s.x[i])
		for k := range results {
			s.out[k][i] = results[k]
		}
	}
}

// evaluateBeta runs a kernel on every block of (a, b, x), and copies s.out to the results.
func evaluateBeta[T Float](ctx context.Context, kernel func(*betaWorkspace), a, b, x []T, results ...[]T) error {
	n := len(results[0])
	err := cmp.Or(checkResults(results),
		check.Sharable("a", len(a), n, 1), check.Sharable("b", len(b), n, 1), check.Sharable("the third argument", len(x), n, 1))
	if err != nil {
		return err
	}
	return parallel.ForWith(ctx, n, 2*block.Size, func(mem *scratch.Arena) parallel.Body {
		s := &scratch.Make[betaWorkspace](mem, 1)[0]
		s.accuracy = accuracyOf[T]()
		return func(lo, hi int) error {
			for ; lo < hi; lo += block.Size {
				size := min(block.Size, hi-lo)
				s.n = size
				block.Load(s.a[:size], a, lo)
				block.Load(s.b[:size], b, lo)
				block.Load(s.x[:size], x, lo)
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
