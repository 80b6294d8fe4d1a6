package solve

import (
	"context"
	"errors"
	"math/rand/v2"
	"regexp"
	"testing"

	"gophax/internal/frontal"
	"gophax/internal/frontal/cache"
	"gophax/internal/frontal/numeric"
	"gophax/internal/frontal/symbolic"
	"gophax/internal/scratch"
)

// Package gocore/sparse/solver tests the answers.

func random(n, degree int) []frontal.Entry {
	rng, entries := rand.New(rand.NewPCG(1, 1)), []frontal.Entry{}
	for i := range int32(n) {
		entries = append(entries, frontal.Entry{Row: i, Column: i})
		for range degree {
			entries = append(entries, frontal.Entry{Row: i, Column: rng.Int32N(int32(n))})
		}
	}
	return entries
}

func with(ctx context.Context, n int, entries []frontal.Entry, use func(*symbolic.Analysis) error) (analysed bool, err error) {
	list := func(*scratch.Arena) ([]frontal.Entry, error) {
		analysed = true
		return entries, nil
	}
	err = WithAnalysis(ctx, frontal.Form{N: n}, cache.Key{Tag: "test", Parts: [][]byte{frontal.Bytes(entries)}}, list, use)
	return analysed, err
}

func TestAFactorThatIsTooLargeIsRefusedWithItsSize(t *testing.T) {
	defer func(before func() float64) { frontal.MemoryLimit = before }(frontal.MemoryLimit)
	frontal.MemoryLimit = func() float64 { return 1e8 }
	_, err := with(t.Context(), 30_000, random(30_000, 5), nil)
	if !errors.Is(err, scratch.ErrMemory) || !regexp.MustCompile(`factors would take \d+\.\d GB, but there are 0.1 GB`).MatchString(err.Error()) {
		t.Error(err)
	}
}

func TestAnalysesAreKeptWithinABound(t *testing.T) {
	analysed := func(n int) bool {
		fresh, err := with(t.Context(), n, random(n, 1), func(*symbolic.Analysis) error { return nil })
		if err != nil {
			t.Fatal(err)
		}
		return fresh
	}
	if !analysed(5) || analysed(5) {
		t.Error("a pattern must be analysed just once")
	}
	for n := range 128 {
		analysed(6 + n)
	}
	if analysed(6+127) || !analysed(5) {
		t.Error("the newest analysis has gone, or the oldest has stayed")
	}
}

func TestFactorsAreFoundAgainOnlyForTheSameValues(t *testing.T) {
	const n = 400
	entries := random(n, 4)
	values := make([]float64, len(entries))
	_, err := with(t.Context(), n, entries, func(a *symbolic.Analysis) error {
		factors := func(diagonal float64) (f *numeric.Factors[float64]) {
			for e, entry := range entries {
				if values[e] = 1; entry.Row == entry.Column {
					values[e] = diagonal
				}
			}
			b := Batch[float64]{Analysis: a, Count: 1, Values: func(int, func() []float64) []float64 { return values }}
			_ = b.Each(t.Context(), func(*scratch.Arena) func(*Group[float64]) error {
				return func(g *Group[float64]) (err error) {
					f, err = g.ownFactors(0)
					return err
				}
			})
			return f
		}
		if first := factors(9); first == nil || factors(8) == first || factors(9) != first {
			t.Error("the cache has missed, or has confused two matrices")
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}
