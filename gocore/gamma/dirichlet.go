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

// DirichletPoints holds m points of n components, and the results of [DirichletLogRatio] for them.
type DirichletPoints[T Float] struct {
	X             []T // n×m, with a point in each column
	Alpha, Centre []T // n each: the concentrations, and a positive point of the simplex near the mean
	// Strict gives −∞ to a point unless its components are positive and sum to 1 within 1e-6.
	Strict bool

	LogRatio []T // m: the log density at each point, less that at the centre
	LogSum   []T // m: ln(Σ x/Σ centre) for a point that was scaled to the sum of the centre, and else 0
	Logs     []T // n×m, or empty if they are not wanted: ln(x/centre), or with Strict 0 for an x that is infinite or not positive
}

// DirichletLogRatio finds Σ (α − 1) ln(x/centre) for each point x. Near the centre, those terms are far smaller
// than the textbook's, so few digits cancel. The rounding of Σ x would be multiplied by Σ α, so a point whose
// sum is within rounding of 1 is first scaled to the sum of the centre.
func DirichletLogRatio[T Float](ctx context.Context, p DirichletPoints[T]) error {
	n, m := len(p.Alpha), len(p.LogRatio)
	err := cmp.Or(check.Length("x", len(p.X), n, m), check.Length("the centre", len(p.Centre), n),
		check.Length("the logarithms of the sums", len(p.LogSum), m), check.Length("the logarithms", len(p.Logs), min(len(p.Logs), 1), n, m))
	if err != nil {
		return err
	}
	var exponents float64
	for _, alpha := range p.Alpha {
		exponents += float64(alpha) - 1
	}
	kernel, ok := any(vec.Pick(dirichletBlock32, dirichletBlock32Scalar)).(func(*dirichletWorkspace[T], *DirichletPoints[T], int, int))
	if !ok {
		kernel = any(vec.Pick(dirichletBlock64, dirichletBlock64Scalar)).(func(*dirichletWorkspace[T], *DirichletPoints[T], int, int))
	}
	return parallel.ForWith(ctx, m, block.Size*parallel.Grain((n+2)*block.Size), func(mem *scratch.Arena) parallel.Body {
		s := &scratch.Make[dirichletWorkspace[T]](mem, 1)[0]
		s.exponents = T(exponents)
		return func(lo, hi int) error {
			for ; lo < hi; lo += block.Size {
				kernel(s, &p, lo, min(block.Size, hi-lo))
			}
			return nil
		}
	})
}

// A dirichletWorkspace is one thread's memory for a block of points.
type dirichletWorkspace[W Float] struct {
	row       block.Column[W] // one component x of the points, and then ln(x/centre)
	exponents W               // Σ (α − 1)

	// The sums of the three terms that dirichletTerms32 returns. sums[0] covers the most recent group of
	// components, and sums[1] all the earlier groups.
	sums [2][3]block.Column[W]

	components [3]block.Column[W] // α and the centre for some components of one point, and then their three terms
}

// addComponents adds the terms of size components to the sums of point i, in the order of dirichletBlock32.
func (s *dirichletWorkspace[W]) addComponents(i, size int) {
	for k := range s.components {
		recent, earlier := s.sums[0][k][i], s.sums[1][k][i]
		for j, term := range s.components[k][:size] {
			if recent += term; (j+1)%dirichletGroup == 0 {
				total := earlier + recent
				if recent, earlier = recent-(total-earlier), total; total-total != 0 {
					recent = 0
				}
			}
		}
		s.sums[0][k][i], s.sums[1][k][i] = recent, earlier
	}
}

const (
	// dirichletGroup is how many components are summed before they join the total. That limits the rounding error.
	dirichletGroup = 32
	// fewPoints is the most points of a block that are taken one at a time.
	fewPoints = 3
	// dominantShare is the share of the centre above which a component counts as next to 1.
	dominantShare = 0.99
)
