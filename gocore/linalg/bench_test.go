package linalg_test

import (
	"fmt"
	"slices"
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
	for _, n := range []int{2, 3, 4, 6, 10, 16, 20, 24, 32, 33, 64, 128} {
		count := max(1<<16/(n*n)&^15, 4)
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
			if n > 64 && slices.Contains([]string{"qr", "eigh", "svd"}, routine.name) {
				continue
			}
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

// BenchmarkFew times whole calls on batches that do not fill a vector.
func BenchmarkFew(b *testing.B) {
	b.Run("float32", benchmarkFew[float32])
	b.Run("float64", benchmarkFew[float64])
}

func benchmarkFew[T linalg.Real](b *testing.B) {
	for _, n := range []int{2, 4, 8, 12, 16, 24, 32} {
		for _, count := range []int{1, 4} {
			a := positive[T](count, n)
			for _, r := range routines(b.Context(), a, random[T](count*n*n), count, n) {
				b.Run(fmt.Sprintf("%s/%d×%d", r.name, count, n), func(b *testing.B) {
					for b.Loop() {
						if err := r.run(); err != nil {
							b.Fatal(err)
						}
					}
				})
			}
		}
	}
}

// BenchmarkTall times QR on one matrix that is folded over the lanes.
func BenchmarkTall(b *testing.B) {
	b.Run("real", benchmarkTall[float32])
	b.Run("complex", benchmarkTall[complex64])
}

func benchmarkTall[T linalg.Scalar](b *testing.B) {
	for _, shape := range [][2]int{{140, 32}, {1000, 7}, {5000, 32}, {100_000, 3}, {100_000, 32}} {
		m, n := shape[0], shape[1]
		b.Run(fmt.Sprintf("%d×%d", m, n), func(b *testing.B) {
			a, q, r := random[T](m*n), make([]T, m*n), make([]T, n*n)
			for b.Loop() {
				if err := linalg.QR(b.Context(), q, r, a, 1, m, n, n); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
