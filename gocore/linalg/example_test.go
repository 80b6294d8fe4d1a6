package linalg_test

import (
	"context"
	"fmt"
	"log"

	"gophax/gocore/linalg"
)

// One call solves a batch of systems.
func Example() {
	a := []float64{
		2, 1,
		1, 3,

		0, 1,
		1, 0,
	}
	b := []float64{4, 7} // one right-hand side, which they share
	x := make([]float64, 2*2)
	err := linalg.Solve(context.Background(), x, a, b, linalg.General, linalg.Systems{Count: 2, N: 2, K: 1})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.3g %.3g\n", x[:2], x[2:])
	// Output: [1 2] [7 4]
}

// A singular matrix is no error, and Condition tells it from the others.
func ExampleCondition() {
	a := []float64{
		1, 0,
		0, 4,

		1, 2,
		2, 4,
	}
	const count, n = 2, 2
	rcond, info := make([]float64, count), make([]int32, count)
	if err := linalg.Condition(context.Background(), rcond, info, a, linalg.General, count, n); err != nil {
		log.Fatal(err)
	}
	fmt.Println(rcond, info)
	// Output: [0.25 0] [0 2]
}

func ExampleCholesky() {
	a := []float64{
		4, 2,
		2, 10,
	}
	const count, n, upper = 1, 2, false
	l := make([]float64, count*n*n)
	if err := linalg.Cholesky(context.Background(), l, a, linalg.Lower, upper, count, n); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.3g\n%.3g\n", l[:n], l[n:])
	// Output:
	// [2 0]
	// [1 3]
}

// Factor once, and solve as the right-hand sides come.
func ExampleSolveLU() {
	ctx, a := context.Background(), []float64{
		1, 2,
		4, 4,
	}
	const count, n = 1, 2
	lu, pivots, x := make([]float64, count*n*n), make([]int32, count*n), make([]float64, count*n)
	if err := linalg.LU(ctx, lu, pivots, a, count, n, n); err != nil {
		log.Fatal(err)
	}
	for _, b := range [][]float64{{3, 8}, {8, 20}} {
		if err := linalg.SolveLU(ctx, x, lu, pivots, b, linalg.Systems{Count: count, N: n, K: 1}); err != nil {
			log.Fatal(err)
		}
		fmt.Printf("%.3g\n", x)
	}
	// Output:
	// [1 1]
	// [2 3]
}

// With no room for the eigenvectors, only the eigenvalues are found.
func ExampleEigh() {
	a := []float32{
		2, 1,
		1, 2,
	}
	const count, n = 1, 2
	w := make([]float32, count*n)
	if err := linalg.Eigh(context.Background(), w, nil, a, linalg.Both, count, n); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.3g\n", w)
	// Output: [1 3]
}

// The line that best fits the points (0, 1), (1, 2) and (2, 6).
func ExampleLeastSquares() {
	a := []float64{
		1, 0,
		1, 1,
		1, 2,
	}
	b, rcond := []float64{1, 2, 6}, []float64{-1} // the machine epsilon
	const count, m, n, k = 1, 3, 2, 1
	fit := linalg.Fit[float64, float64]{
		X: make([]float64, count*n*k), Residuals: make([]float64, count*k),
		Rank: make([]int32, count), S: make([]float64, count*min(m, n)),
	}
	if err := linalg.LeastSquares(context.Background(), fit, a, b, rcond, count, m, n, k); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("y = %.1f + %.1f x, with a squared error of %.1f\n", fit.X[0], fit.X[1], fit.Residuals[0])
	// Output: y = 0.5 + 2.5 x, with a squared error of 1.5
}

// A Hermitian matrix has real eigenvalues, here those of a spin along y.
func ExampleEigh_complex() {
	a := []complex64{
		0, -1i,
		1i, 0,
	}
	const count, n = 1, 2
	w, v := make([]float32, count*n), make([]complex64, count*n*n)
	if err := linalg.Eigh(context.Background(), w, v, a, linalg.Both, count, n); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.3g\n", w)
	// Output: [-1 1]
}

func ExampleDet_complex() {
	a := []complex128{
		1, 2i,
		3, 4,
	}
	const count, n = 1, 2
	det := make([]complex128, count)
	if err := linalg.Det(context.Background(), det, a, count, n); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.3g\n", det)
	// Output: [(4-6i)]
}
