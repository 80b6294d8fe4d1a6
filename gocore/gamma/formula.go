package gamma

import (
	"cmp"
	"context"
	"math"

	"gophax/gocore/gamma/internal/block"
	"gophax/internal/check"
	"gophax/internal/parallel"
	"gophax/internal/scratch"
	"gophax/internal/vec"
)

// A Formula is a log density, an entropy or a divergence, for [Evaluate]. Its slopes are the first
// derivatives that are listed for it below. They are mostly those by the shapes, which are prone to cancel.
//
// A log density is −∞ outside its support, and its slopes there are 0. A count need not be whole. The
// weights u and v give the probability of a success as u/(u + v), and that of a failure as v/(u + v),
// so that either can be small without losing digits.
type Formula int

const (
	// GammaLogPDF takes x, the shape a and the rate. Its slope is by a.
	GammaLogPDF Formula = iota
	// BetaLogPDF takes x, a and b. Its slopes are by a and b.
	BetaLogPDF
	// StudentLogPDF takes x, the degrees of freedom and the scale. Its slope is by the degrees.
	StudentLogPDF
	// PoissonLogPMF takes a count and the mean.
	PoissonLogPMF
	// BinomialLogPMF takes the successes, the failures, u and v.
	BinomialLogPMF
	// NegativeBinomialLogPMF takes the failures before success number r, then r, u and v. Its slope is by r.
	NegativeBinomialLogPMF
	// BetaBinomialLogPMF takes the successes, the failures, a and b. Its slopes are by a and b.
	BetaBinomialLogPMF
	// LogBeta is ln B(a, b), for a and b that are not negative. Its slopes are by both.
	LogBeta
	// GammaEntropy takes a and n, and is a + ln Γ(a) + (n − a) ψ(a). Its slope is by a. For n = 1 it is the
	// entropy of a gamma distribution of rate 1, and for n = −1 that of an inverse gamma. The entropy of
	// a Dirichlet distribution with shapes a₁, …, aₙ is Σ GammaEntropy(aᵢ, 1) − GammaEntropy(Σ aᵢ, n).
	GammaEntropy
	// StudentEntropy takes the degrees of freedom, at a scale of 1. Its slope is by those.
	StudentEntropy
	// GammaKL takes a, b, α and β, and is the Kullback–Leibler divergence of the gamma distribution of shape
	// a and rate b from that of shape α and rate β. Its slopes are by a, by α and by ln(β/b).
	GammaKL
	// BetaKL is the same for the beta distributions of shapes (a, b) and (α, β). Its slopes are by all four.
	BetaKL
)

var formulaSizes = [...]struct{ arguments, slopes int }{
	GammaLogPDF: {3, 1}, BetaLogPDF: {3, 2}, StudentLogPDF: {3, 1}, PoissonLogPMF: {2, 0},
	BinomialLogPMF: {4, 0}, NegativeBinomialLogPMF: {4, 1}, BetaBinomialLogPMF: {4, 2}, LogBeta: {2, 2},
	GammaEntropy: {2, 1}, StudentEntropy: {1, 1}, GammaKL: {4, 3}, BetaKL: {4, 4},
}

const (
	sqrtTau    = math.Sqrt2 * math.SqrtPi
	halfLogTau = 0.918938533204672741780329736405617640 // ln √(2π)

	// normalFreedom replaces an infinite number of degrees of freedom when Student's slope is computed.
	normalFreedom = 1e24
)

// Evaluate fills results[0] with the value of a formula, and any further results with its slopes.
//
// For parameters from 1e-6 to 1e9 in float32, the error of a value is at most 1e-5 max(1, |value|), and
// that of a slope 1e-5 |slope|, besides the effect of rounding the arguments. In float64 these bounds are
// 1e-13, for parameters up to 1e15.
func Evaluate[T Float](ctx context.Context, f Formula, results [][]T, arguments ...[]T) error {
	if err := check.Between("the formula", f, GammaLogPDF, BetaKL); err != nil {
		return err
	}
	err := cmp.Or(check.Length("the list of arguments", len(arguments), formulaSizes[f].arguments),
		check.Between("the number of results", len(results), 1, 1+formulaSizes[f].slopes), checkResults(results))
	for k := 0; k < len(arguments) && err == nil; k++ {
		err = check.Sharable("an argument", len(arguments[k]), len(results[0]), 1)
	}
	if err != nil {
		return err
	}
	if _, ok := any(T(0)).(float32); ok {
		return evaluateFormula(ctx, vec.Pick(formulaBlock32, formulaBlock32Scalar), f, results, arguments)
	}
	return evaluateFormula(ctx, vec.Pick(formulaBlock64, formulaBlock64Scalar), f, results, arguments)
}

// A formulaWorkspace is one thread's memory for n elements of a formula.
type formulaWorkspace[W Float] struct {
	in      [4]block.Column[W]
	out     [5]block.Column[W]
	n       int
	formula Formula
	slopes  bool // whether they are wanted
}

func evaluateFormula[T, W Float](ctx context.Context, kernel func(*formulaWorkspace[W]), f Formula, results, arguments [][]T) error {
	return parallel.ForWith(ctx, len(results[0]), block.Grain/2, func(mem *scratch.Arena) parallel.Body {
		s := &scratch.Make[formulaWorkspace[W]](mem, 1)[0]
		s.formula, s.slopes = f, len(results) > 1
		return func(lo, hi int) error {
			for ; lo < hi; lo += block.Size {
				s.n = min(block.Size, hi-lo)
				for k, argument := range arguments {
					block.Load(s.in[k][:s.n], argument, lo)
				}
				kernel(s)
				vec.Leave()
				for k, result := range results {
					block.Convert(result[lo:lo+s.n], s.out[k][:])
				}
			}
			return nil
		}
	})
}
