package linalg_test

import (
	"fmt"
	"testing"

	"gophax/gocore"
	"gophax/gocore/linalg"
)

// BenchmarkKernels times each routine on one thread, on a batch that stays in the cache.
func BenchmarkKernels(b *testing.B) {
	if err := gocore.SetThreads(1); err != nil {
		b.Fatal(err)
	}
	defer gocore.SetThreads(0)
	ctx := b.Context()
	for _, n := range []int{3, 10, 32} {
		count := 1 << 16 / (n * n) &^ 15
		a, p, rhs := random[float32](count*n*n), positive[float32](count, n), random[float32](count*n)
		x, y, w := make([]float32, count*n*n), make([]float32, count*n*n), make([]float32, count*n)
		for _, routine := range []struct {
			name string
			run  func() error
		}{
			{"solve", func() error {
				return linalg.Solve(ctx, w, a, rhs, linalg.General, linalg.Systems{Count: count, N: n, K: 1})
			}},
			{"inv", func() error { return linalg.Inverse(ctx, x, a, count, n) }},
			{"det", func() error { return linalg.Det(ctx, w[:count], a, count, n) }},
			{"cholesky", func() error { return linalg.Cholesky(ctx, x, p, linalg.Both, false, count, n) }},
			{"qr", func() error { return linalg.QR(ctx, x, y, a, count, n, n, n) }},
			{"eigh", func() error { return linalg.Eigh(ctx, w, x, p, linalg.Both, count, n) }},
			{"svd", func() error { return linalg.SVD(ctx, x, w, y, a, false, count, n, n) }},
		} {
			b.Run(fmt.Sprintf("%s/%d", routine.name, n), func(b *testing.B) {
				for b.Loop() {
					if err := routine.run(); err != nil {
						b.Fatal(err)
					}
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*count), "ns/matrix")
			})
		}
	}
}

// BenchmarkOneSystem times the fixed cost of a call.
func BenchmarkOneSystem(b *testing.B) {
	ctx, a, rhs, x := b.Context(), random[float32](9), random[float32](3), make([]float32, 3)
	b.ReportAllocs()
	for b.Loop() {
		if err := linalg.Solve(ctx, x, a, rhs, linalg.General, linalg.Systems{Count: 1, N: 3, K: 1}); err != nil {
			b.Fatal(err)
		}
	}
}
