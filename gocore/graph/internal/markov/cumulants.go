package markov

import "gophax/internal/scratch"

// Walks is a chain that ends at Goal, with a function that solves with its I − P as [Chain.Solve] does.
//
// An amount gives each transition a number a, and so gives each walk a total A. Cumulants come from
// forward differentiation with dual numbers εᵢ, whose squares are zero. The expectation
// y(v) = E exp(Σ εᵢ Aᵢ), over the walks from v, solves y = M y, where M is P with each probability
// multiplied by exp(Σ εᵢ aᵢ). The joint cumulant of the totals is the coefficient of the product of
// all the ε in log y. It is their mean for one amount, and their covariance for two.
type Walks struct {
	Mem         *scratch.Arena
	Nodes       int
	Transitions []Transition
	Prob        []float64
	Goal        int32 // the node at which the walks end

	Solve     func(b []float64, transposed bool) error
	Tolerance float64 // the relative residual that Solve reaches
	Enough    float64 // a relative error that is too small to matter to the caller, or 0
}

// A series is a polynomial in the ε whose coefficients are vectors. The index of a coefficient has a
// bit set for each ε in its term.
type series [][]float64

func (w *Walks) zeros(amounts, n int) series {
	s := make(series, 1<<amounts)
	for set := range s {
		s[set] = scratch.Zeros[float64](w.Mem, n)
	}
	return s
}

// matrix returns M, by transition.
func (w *Walks) matrix(amounts [][]float64) series {
	m := series{w.Prob}
	for _, amount := range amounts {
		for _, without := range m {
			with := scratch.Make[float64](w.Mem, len(without))
			for i, x := range without {
				// A transition that no walk takes adds nothing, whatever its amount.
				if with[i] = 0; x != 0 {
					with[i] = x * amount[i]
				}
			}
			m = append(m, with)
		}
	}
	return m
}

// solve overwrites x with (I − M)⁻¹ x, or the same for the transpose. x[:known] is already solved. The
// amounts, from which m was made, serve only to decide whether a solve needs refinement.
func (w *Walks) solve(x, m series, amounts [][]float64, known int, transposed bool) error {
	for set := known; set < len(x); set++ {
		for part := set; part > 0; part = (part - 1) & set {
			out, in, weight := x[set], x[set^part], m[part]
			for i, t := range w.Transitions {
				if transposed {
					t.Head, t.Tail = t.Tail, t.Head
				}
				out[t.Head] += weight[i] * in[t.Tail]
			}
		}
		spread := 1.0
		for bit, amount := range amounts {
			if set>>bit&1 == 1 {
				spread *= Spread(amount)
			}
		}
		if err := w.SolveRefined(x[set], transposed, spread); err != nil {
			return err
		}
	}
	return nil
}

// moments returns M and y.
func (w *Walks) moments(amounts [][]float64) (m, y series, err error) {
	m, y = w.matrix(amounts), w.zeros(len(amounts), w.Nodes)
	for v := range y[0] {
		y[0][v] = 1
	}
	return m, y, w.solve(y, m, amounts, 1, false)
}

// divide overwrites x with x / y, node by node. The first coefficient of y is 1.
func divide(x, y series) {
	for set, out := range x {
		for part := set; part > 0; part = (part - 1) & set {
			for v := range out {
				out[v] -= y[part][v] * x[set^part][v]
			}
		}
	}
}

// Cumulant returns the joint cumulant of one or more amounts, for the walks from each node.
func (w *Walks) Cumulant(amounts [][]float64) ([]float64, error) {
	_, y, err := w.moments(amounts)
	// The derivative of log y with respect to the last ε is y′ / y.
	divide(y[len(y)/2:], y[:len(y)/2])
	return y[len(y)-1], err
}

// Transpose returns the gradient of cotangent · Cumulant with respect to one more amount, by
// transition. It is the last coefficient of λ(head) M y(tail), for (I − M)ᵀ λ = cotangent / y.
func (w *Walks) Transpose(amounts [][]float64, cotangent []float64) ([]float64, error) {
	m, y, err := w.moments(amounts)
	if err != nil {
		return nil, err
	}
	lambda, grad := w.zeros(len(amounts), w.Nodes), scratch.Zeros[float64](w.Mem, len(w.Transitions))
	copy(lambda[0], cotangent)
	divide(lambda, y)
	err = w.solve(lambda, m, amounts, 0, true)
	for a, atHead := range lambda {
		for b, atTail := range y {
			if a&b != 0 {
				continue
			}
			weight := m[(len(m)-1)^a^b]
			for i, t := range w.Transitions {
				grad[i] += atHead[t.Head] * weight[i] * atTail[t.Tail]
			}
		}
	}
	return grad, err
}
