package gamma_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"gophax/gocore/gamma"
)

// The mean of a gamma variate is its shape a, so the mean of dx/da is 1.
func Example() {
	ctx := context.Background()
	a := []float64{2.5} // one shape serves every element
	x, slopes := make([]float64, 100_000), make([]float64, 100_000)
	if err := gamma.Draw(ctx, x, a, gamma.Seed(42), gamma.Value); err != nil {
		log.Fatal(err)
	}
	if err := gamma.Grad(ctx, slopes, a, x, gamma.Value); err != nil {
		log.Fatal(err)
	}
	var mean, meanSlope float64
	for i := range x {
		mean += x[i] / float64(len(x))
		meanSlope += slopes[i] / float64(len(x))
	}
	fmt.Printf("%.1f %.1f\n", mean, meanSlope)
	// Output: 2.5 1.0
}

// A variate depends on its index, and not on what is drawn with it.
func ExampleSource() {
	ctx, a, source := context.Background(), []float64{0.5}, gamma.Seed(7)
	whole, part := make([]float64, 1000), make([]float64, 2)
	if err := gamma.Draw(ctx, whole, a, source, gamma.Value); err != nil {
		log.Fatal(err)
	}
	source.Indices = []uint64{998, 3}
	if err := gamma.Draw(ctx, part, a, source, gamma.Value); err != nil {
		log.Fatal(err)
	}
	fmt.Println(part[0] == whole[998], part[1] == whole[3])
	// Output: true true
}

// With a = 1 the distribution is exponential, and P(1, x) = 1 − exp(−x).
func ExampleLower() {
	x, p := []float64{0, 1, 2, -1}, make([]float64, 4)
	if err := gamma.Lower(context.Background(), p, []float64{1}, x); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.4f\n", p)
	// Output: [0.0000 0.6321 0.8647 NaN]
}

// A χ² variate with k degrees of freedom is twice a gamma variate of shape k/2. These are its
// critical values at the 5% level.
func ExampleLowerInverse() {
	a, x := []float64{0.5, 1, 5}, make([]float64, 3)
	if err := gamma.LowerInverse(context.Background(), x, a, []float64{0.95}); err != nil {
		log.Fatal(err)
	}
	for i := range a {
		fmt.Printf("k = %v: %.3f\n", 2*a[i], 2*x[i])
	}
	// Output:
	// k = 1: 3.841
	// k = 2: 5.991
	// k = 10: 18.307
}

// A χ² statistic with one degree of freedom that is significant at "five sigma".
func ExampleUpperInverse() {
	x := make([]float64, 1)
	if err := gamma.UpperInverse(context.Background(), x, []float64{0.5}, []float64{5.733031e-7}); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.3f\n", 2*x[0])
	// Output: 25.000
}

// The density x exp(−x) has its peak at 1.
func ExampleDensity() {
	ctx, a, x := context.Background(), []float64{2}, []float64{1}
	f, da, dx := make([]float64, 1), make([]float64, 1), make([]float64, 1)
	if err := errors.Join(gamma.Density(ctx, f, a, x), gamma.DensityJacobian(ctx, da, dx, a, x)); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.4f %.4f %.4f\n", f, da, dx)
	// Output: [0.3679] [-0.1555] [0.0000]
}

// At least k of n tosses of a fair coin are heads with the probability I(k, n − k + 1, ½).
func ExampleBetaLower() {
	ctx, a, b, half := context.Background(), []float64{8}, []float64{3}, []float64{0.5}
	p, q := make([]float64, 1), make([]float64, 1)
	if err := errors.Join(gamma.BetaLower(ctx, p, a, b, half), gamma.BetaUpper(ctx, q, a, b, half)); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.0f and %.0f in 1024\n", 1024*p[0], 1024*q[0])
	// Output: 56 and 968 in 1024
}

// With b = 1, I is xᵃ.
func ExampleBetaLowerJacobian() {
	ctx, a, b, x := context.Background(), []float64{2}, []float64{1}, []float64{0.5}
	da, daa, dx, dxx, unused := make([]float64, 1), make([]float64, 1), make([]float64, 1), make([]float64, 1), make([]float64, 1)
	err := errors.Join(
		gamma.BetaLowerJacobian(ctx, da, unused, a, b, x),
		gamma.BetaLowerHessian(ctx, daa, unused, unused, a, b, x),
		gamma.BetaDensity(ctx, dx, a, b, x),
		gamma.BetaDensityJacobian(ctx, unused, unused, dxx, a, b, x),
	)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.4f %.4f %.4f %.4f\n", da, daa, dx, dxx)
	// Output: [-0.1733] [0.1201] [1.0000] [2.0000]
}

// Clopper and Pearson's 95% interval for 7 successes in 20 trials.
func ExampleBetaInverse() {
	ends := make([]float64, 2)
	if err := gamma.BetaInverse(context.Background(), ends, []float64{7, 8}, []float64{14, 13}, []float64{0.025, 0.975}); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.4f\n", ends)
	// Output: [0.1539 0.5922]
}

// With a = 1, 1 − x is (1 − p)^(1/b).
func ExampleBetaInverseBoth() {
	x, y := make([]float64, 1), make([]float64, 1)
	if err := gamma.BetaInverseBoth(context.Background(), x, y, []float64{1}, []float64{0.01}, []float64{0.9}); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.4g %.4g\n", x, y)
	// Output: [1] [1e-100]
}

// With a = 2 and b = 1, the quantile is √p.
func ExampleBetaInverseJacobian() {
	ctx, a, b, p := context.Background(), []float64{2}, []float64{1}, []float64{0.25}
	x, dp, dpp, unused := make([]float64, 1), make([]float64, 1), make([]float64, 1), make([]float64, 1)
	err := errors.Join(
		gamma.BetaInverseJacobian(ctx, x, unused, unused, dp, a, b, p),
		gamma.BetaInverseHessian(ctx, unused, unused, unused, unused, unused, dpp, a, b, p),
	)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.4f %.4f %.4f\n", x, dp, dpp)
	// Output: [0.5000] [1.0000] [-2.0000]
}

// The textbook formula loses every digit of this divergence in float32.
func ExampleEvaluate() {
	kl, one := make([]float32, 1), []float32{1}
	a, alpha := []float32{27708268}, []float32{27713532}
	if err := gamma.Evaluate(context.Background(), gamma.GammaKL, [][]float32{kl}, a, one, alpha, one); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.5f\n", kl[0])
	// Output: 0.49999
}
