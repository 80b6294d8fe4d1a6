package markov

import "gophax/internal/scratch"

// Walks is a chain, with a way to solve with its I − P as [Chain.Solve] does.
//
// An amount gives each link a number a, and so each walk a total A. With numbers ε whose
// squares are zero, y(v) = E exp(Σ εᵢ Aᵢ), over the walks from v, solves y = M y, where M is
// P with each chance times exp(Σ εᵢ aᵢ). The joint cumulant of the totals is the coefficient of
// the product of every ε in log y: their mean for one amount, and their covariance for two.
type Walks struct {
	Mem    *scratch.Arena
	Nodes  int
	Links  []Transition
	Chance []float64
	Goal   int32 // the node at which the walks end

	Solve     func(b []float64, transposed bool) error
	Tolerance float64 // the relative residual that Solve reaches
}

// A series has a coefficient for each set of the ε, whose number has a bit for each member.
type series [][]float64

func (w *Walks) zeros(amounts, n int) series {
	s := make(series, 1<<amounts)
	for set := range s {
		s[set] = scratch.Zeros[float64](w.Mem, n)
	}
	return s
}

// matrix returns M, by link.
func (w *Walks) matrix(amounts [][]float64) series {
	m := series{w.Chance}
	for _, amount := range amounts {
		for _, without := range m {
			with := scratch.Make[float64](w.Mem, len(without))
			for i, x := range without {
				// A link that no walk takes adds nothing, whatever its amount.
				if with[i] = 0; x != 0 {
					with[i] = x * amount[i]
				}
			}
			m = append(m, with)
		}
	}
	return m
}

// solve overwrites x with (I − M)⁻¹ x, or the same for the transpose, from one coefficient on.
func (w *Walks) solve(x, m series, amounts [][]float64, from int, transposed bool) error {
	for set := from; set < len(x); set++ {
		for part := set; part > 0; part = (part - 1) & set {
			out, in, weight := x[set], x[set^part], m[part]
			for i, l := range w.Links {
				if transposed {
					l.Head, l.Tail = l.Tail, l.Head
				}
				out[l.Head] += weight[i] * in[l.Tail]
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
	// By the last ε, the derivative of log y is y′ / y.
	divide(y[len(y)/2:], y[:len(y)/2])
	return y[len(y)-1], err
}

// Transpose returns, for each link, the derivative of cotangent · Cumulant by that link's entry
// of one more amount. It is the last coefficient of λ(head) M y(tail), for (I − M)ᵀ λ = cotangent / y.
func (w *Walks) Transpose(amounts [][]float64, cotangent []float64) ([]float64, error) {
	m, y, err := w.moments(amounts)
	if err != nil {
		return nil, err
	}
	lambda, grad := w.zeros(len(amounts), w.Nodes), scratch.Zeros[float64](w.Mem, len(w.Links))
	copy(lambda[0], cotangent)
	divide(lambda, y)
	err = w.solve(lambda, m, amounts, 0, true)
	for a, atHead := range lambda {
		for b, atTail := range y {
			if a&b != 0 {
				continue
			}
			weight := m[(len(m)-1)^a^b]
			for i, l := range w.Links {
				grad[i] += atHead[l.Head] * weight[i] * atTail[l.Tail]
			}
		}
	}
	return grad, err
}
