package gamma

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mathext"

	"gophax/gocore"
)

func lgamma(a float64) float64 {
	y, _ := math.Lgamma(a)
	return y
}

// textbook evaluates a formula naively, which is accurate for moderate arguments.
func textbook(f Formula, v []float64) float64 {
	p, q, r, t := v[0], v[1], v[2], v[3]
	psi, lbeta, log := mathext.Digamma, mathext.Lbeta, math.Log
	choose := lgamma(p+q+1) - lgamma(p+1) - lgamma(q+1)
	return [...]float64{
		GammaLogPDF:            q*log(r) + (q-1)*log(p) - r*p - lgamma(q),
		BetaLogPDF:             (q-1)*log(p) + (r-1)*log(1-p) - lbeta(q, r),
		StudentLogPDF:          -(q+1)/2*math.Log1p(p*p/r/r/q) - lbeta(q/2, 0.5) - log(q)/2 - log(r),
		PoissonLogPMF:          p*log(q) - q - lgamma(p+1),
		BinomialLogPMF:         choose + p*log(r/(r+t)) + q*log(t/(r+t)),
		NegativeBinomialLogPMF: choose + log(q/(p+q)) + q*log(r/(r+t)) + p*log(t/(r+t)),
		BetaBinomialLogPMF:     choose + lbeta(p+r, q+t) - lbeta(r, t),
		LogBeta:                lbeta(p, q),
		GammaEntropy:           p + lgamma(p) + (q-p)*psi(p),
		StudentEntropy:         (p+1)/2*(psi((p+1)/2)-psi(p/2)) + log(p)/2 + lbeta(p/2, 0.5),
		GammaKL:                (p-r)*psi(p) - lgamma(p) + lgamma(r) - r*log(t/q) + p*(t/q-1),
		BetaKL:                 lbeta(r, t) - lbeta(p, q) + (p-r)*psi(p) + (q-t)*psi(q) + (r+t-p-q)*psi(p+q),
	}[f]
}

// moderateArguments returns four columns of numbers from 0.1 to 30, which suit f.
func moderateArguments[T Float](f Formula, n int) (columns [4][]T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for k := range columns {
		for range n {
			x := 0.1 * math.Pow(300, rng.Float64())
			if k == 0 && f == BetaLogPDF {
				x /= 1 + x
			} else if k == 0 && f >= PoissonLogPMF && f <= BetaBinomialLogPMF {
				x = math.Floor(x)
			}
			columns[k] = append(columns[k], T(x))
		}
	}
	return columns
}

func evaluated[T Float](tb testing.TB, f Formula, columns [4][]T) [][]T {
	results := make([][]T, 1+formulaSizes[f].slopes)
	for k := range results {
		results[k] = make([]T, len(columns[0]))
	}
	must(tb, Evaluate(tb.Context(), f, results, columns[:formulaSizes[f].arguments]...))
	return results
}

func TestFormulasMatchTheTextbook(t *testing.T) {
	checkFormulas[float32](t, 1e-5)
	checkFormulas[float64](t, 1e-8) // gonum's digamma is no better
}

func checkFormulas[T Float](t *testing.T, tolerance float64) {
	// The argument that each slope is by. The last slope of GammaKL is by the logarithm of its argument.
	by := [...][]int{GammaLogPDF: {1}, BetaLogPDF: {1, 2}, StudentLogPDF: {1}, NegativeBinomialLogPMF: {1},
		BetaBinomialLogPMF: {2, 3}, LogBeta: {0, 1}, GammaEntropy: {0}, StudentEntropy: {0}, GammaKL: {0, 2, 3}, BetaKL: {0, 1, 2, 3}}
	for f := range BetaKL + 1 {
		columns := moderateArguments[T](f, 40)
		results := evaluated(t, f, columns)
		for i, got := range results[0] {
			v := []float64{float64(columns[0][i]), float64(columns[1][i]), float64(columns[2][i]), float64(columns[3][i])}
			if want := textbook(f, v); !(math.Abs(float64(got)-want) <= tolerance*max(1, math.Abs(want))) {
				t.Errorf("formula %d at %v is %v, want %v", f, v, got, want)
			}
			for k, j := range by[f] {
				up, down := slices.Clone(v), slices.Clone(v)
				up[j], down[j] = v[j]*(1+1e-4), v[j]*(1-1e-4)
				got, want := float64(results[1+k][i]), (textbook(f, up)-textbook(f, down))/2e-4
				if f != GammaKL || k != 2 {
					got *= v[j]
				}
				if !(math.Abs(got-want) <= 1e-4*max(1, math.Abs(want))) {
					t.Errorf("slope %d of formula %d at %v is %v, want %v", k, f, v, got, want)
				}
			}
		}
	}
}

// The formulas skip work that no lane of a vector needs, which must not show.
func TestAFormulasElementDependsOnNoOther(t *testing.T) {
	odd := []float32{0, -1, 1e-42, 1, 1e30, float32(inf), float32(nan)}
	for f := range BetaKL + 1 {
		columns := moderateArguments[float32](f, 4*len(odd)*3)
		for i := range 4 * len(odd) {
			columns[i%4][3*i] = odd[i/4]
		}
		together := evaluated(t, f, columns)
		for i := range columns[0] {
			alone := evaluated(t, f, [4][]float32{columns[0][i : i+1], columns[1][i : i+1], columns[2][i : i+1], columns[3][i : i+1]})
			for k := range alone {
				if !near(float64(together[k][i]), float64(alone[k][0]), 0) {
					t.Errorf("result %d of formula %d, element %d, is %v in a batch and %v alone", k, f, i, together[k][i], alone[k][0])
				}
			}
		}
	}
}

func TestEvaluateRejectsBadArguments(t *testing.T) {
	ctx, two := t.Context(), make([]float64, 2)
	for i, err := range []error{
		Evaluate(ctx, BetaKL+1, [][]float64{two}, two, two),
		Evaluate(ctx, LogBeta, nil, two, two),
		Evaluate(ctx, PoissonLogPMF, [][]float64{two, two}, two, two),
		Evaluate(ctx, LogBeta, [][]float64{two, two[:1]}, two, two),
		Evaluate(ctx, LogBeta, [][]float64{two}, two),
		Evaluate(ctx, LogBeta, [][]float64{two}, two, make([]float64, 3)),
	} {
		if !errors.Is(err, gocore.ErrInvalid) {
			t.Errorf("call %d returned %v", i, err)
		}
	}
}

// For a shape of 1, the upper tails are exp(−x) and (1 − x)ᵇ.
func TestLogTailsDoNotUnderflow(t *testing.T) {
	ctx, one, got := t.Context(), []float64{1}, make([]float64, 7)
	must(t, errors.Join(
		LogTail(ctx, got[:1], one, []float64{5000}, true),
		LogTailJacobian(ctx, make([]float64, 1), got[1:2], one, []float64{5000}, true),
		BetaLogTail(ctx, got[2:3], one, []float64{1e4}, []float64{0.5}, true),
		BetaLogTailJacobian(ctx, make([]float64, 1), got[3:4], got[4:5], one, []float64{1e4}, []float64{0.5}, true),
		LogTail(ctx, got[5:6], one, []float64{50}, false),
		BetaLogTail(ctx, got[6:], one, []float64{80}, []float64{0.5}, false),
	))
	for i, want := range []float64{-5000, -1, -1e4 * math.Ln2, -math.Ln2, -2e4, -math.Exp(-50), -0x1p-80} {
		if !near(got[i], want, 1e-13) {
			t.Errorf("result %d is %v, want %v", i, got[i], want)
		}
	}
}

func BenchmarkFormulas(b *testing.B) {
	benchmarkFormulas[float32](b)
	benchmarkFormulas[float64](b)
}

func benchmarkFormulas[T Float](b *testing.B) {
	const n = 4096
	for f := range BetaKL + 1 {
		b.Run(fmt.Sprintf("%T/%d", T(0), f), func(b *testing.B) {
			columns := moderateArguments[T](f, n)
			results := evaluated(b, f, columns)
			for b.Loop() {
				must(b, Evaluate(b.Context(), f, results, columns[:formulaSizes[f].arguments]...))
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N)/n, "ns/element")
		})
	}
}
