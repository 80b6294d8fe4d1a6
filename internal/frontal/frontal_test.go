package frontal

import (
	"context"
	"errors"
	"math/rand/v2"
	"regexp"
	"testing"

	"gophax/internal/scratch"
)

// Package gocore/sparse/solver tests the answers.

func random(n, degree int) []Entry {
	rng, entries := rand.New(rand.NewPCG(1, 1)), []Entry{}
	for i := range int32(n) {
		entries = append(entries, Entry{i, i})
		for range degree {
			entries = append(entries, Entry{i, rng.Int32N(int32(n))})
		}
	}
	return entries
}

func with(ctx context.Context, n int, entries []Entry, use func(*Analysis) error) (analysed bool, err error) {
	list := func(*scratch.Arena) ([]Entry, error) {
		analysed = true
		return entries, nil
	}
	err = With(ctx, Form{N: n}, Key{"test", [][]byte{Bytes(entries)}}, list, use)
	return analysed, err
}

func TestAFactorThatIsTooLargeIsRefusedWithItsSize(t *testing.T) {
	defer func(before func() float64) { memoryLimit = before }(memoryLimit)
	memoryLimit = func() float64 { return 1e8 }
	_, err := with(t.Context(), 30_000, random(30_000, 5), nil)
	if !errors.Is(err, scratch.ErrMemory) || !regexp.MustCompile(`factors would take \d+\.\d GB, but there are 0.1 GB`).MatchString(err.Error()) {
		t.Error(err)
	}
}

func TestAnalysesAreKeptWithinABound(t *testing.T) {
	analysed := func(n int) bool {
		fresh, err := with(t.Context(), n, random(n, 1), func(*Analysis) error { return nil })
		if err != nil {
			t.Fatal(err)
		}
		return fresh
	}
	if !analysed(5) || analysed(5) {
		t.Error("a pattern must be analysed just once")
	}
	for n := range analyses.most {
		analysed(6 + n)
	}
	if analyses.order.Len() > analyses.most || !analysed(5) {
		t.Error("the oldest analysis has stayed")
	}
}

func TestACacheTellsKeysWithOneHashApart(t *testing.T) {
	one, other := key{parts: [][]byte{{1}}}, key{parts: [][]byte{{2}}}
	first, _ := recent.obtain(one, func(*scratch.Arena) (any, error) { return 1, nil })
	defer first.release()
	kept.Lock()
	delete(kept.items, first.hash)
	first.hash = other.hash()
	kept.items[first.hash] = first
	kept.Unlock()
	second, _ := recent.obtain(other, func(*scratch.Arena) (any, error) { return 2, nil })
	defer second.release()
	if second.value != 2 || first.key.parts[0][0] != 1 {
		t.Errorf("got the value %v, and the item in use has the key %v", second.value, first.key)
	}
}

func TestFactorsAreFoundAgainOnlyForTheSameValues(t *testing.T) {
	const n = 400
	entries := random(n, 4)
	values := make([]float64, len(entries))
	_, err := with(t.Context(), n, entries, func(a *Analysis) error {
		factors := func(diagonal float64) (f *Factors[float64]) {
			for e, entry := range entries {
				if values[e] = 1; entry.Row == entry.Column {
					values[e] = diagonal
				}
			}
			b := Batch[float64]{Analysis: a, Count: 1, Values: func(int, func() []float64) []float64 { return values }}
			_ = b.Each(t.Context(), func(*scratch.Arena) func(*Group[float64]) error {
				return func(g *Group[float64]) (err error) {
					f, err = g.own(0)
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
