package markov

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"gophax/internal/scratch"
)

// Spread returns the ratio of the largest magnitude in x to the smallest that is not 0.
func Spread(x []float64) float64 {
	least, greatest := math.Inf(1), 0.0
	for _, v := range x {
		if v = math.Abs(v); v > greatest {
			greatest = v
		}
		if v < least && v != 0 {
			least = v
		}
	}
	return greatest / least
}

// SolveRefined overwrites b with the solution of x = b + P x, or of its transpose, by w.Solve and
// iterative refinement. spread is the [Spread] of the terms that were summed to make b.
//
// The error of w.Solve is relative to the largest entry of the solution, so a few huge entries would
// swamp all the others. Iterative refinement makes each row's residual small relative to that row's own
// terms (Skeel, 1980). Each round solves for the residuals of only the rows that fail this test, so its
// error is relative to those residuals and not to the largest entry.
func (w *Walks) SolveRefined(b []float64, transposed bool, spread float64) error {
	tolerance := max(1e3*w.Tolerance, w.Enough) // for each row
	if !(spread*w.Tolerance > tolerance) {
		return w.Solve(b, transposed)
	}
	var mem scratch.Arena
	defer mem.Reset()
	x, residual, terms := scratch.Zeros[float64](&mem, len(b)), scratch.Make[float64](&mem, len(b)), scratch.Make[float64](&mem, len(b))
	smallest := MaxAbs(b) / spread
	copy(residual, b)
	// Each round shrinks the error by a factor of tolerance, so the spread bounds the number of rounds.
	for gained := 1.0; ; {
		if err := w.Solve(residual, transposed); err != nil {
			return err
		}
		floats.Add(x, residual)
		for v := range x {
			residual[v], terms[v] = b[v]-x[v], smallest+math.Abs(b[v])+math.Abs(x[v])
		}
		for i, t := range w.Transitions {
			if transposed {
				t.Head, t.Tail = t.Tail, t.Head
			}
			term := w.Prob[i] * x[t.Tail]
			residual[t.Head] += term
			terms[t.Head] += math.Abs(term)
		}
		failed := false
		for v, r := range residual {
			if math.Abs(r) > tolerance*terms[v] && v != int(w.Goal) {
				failed = true
			} else {
				residual[v] = 0
			}
		}
		if gained /= tolerance; !failed || gained*tolerance >= spread {
			copy(b, x)
			return nil
		}
	}
}
