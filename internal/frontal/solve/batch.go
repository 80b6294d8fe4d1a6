// Package solve runs a batch of sparse systems that have one pattern.
//
// Small systems go in packs, and a lone system may get Markowitz's method. Any other system, and any that those
// do not solve accurately, gets multifrontal factors of its own. Analyses and costly factors are cached.
package solve

import (
	"context"

	"gophax/internal/frontal"
	"gophax/internal/frontal/cache"
	"gophax/internal/frontal/symbolic"
	"gophax/internal/parallel"
	"gophax/internal/scratch"
)

// A Batch is some matrices of one pattern.
type Batch[T frontal.Scalar] struct {
	*symbolic.Analysis
	Count  int
	Values Values[T]
	// Alike says that all the matrices are the same, so that they may share their factors.
	Alike bool
	// Keep asks that the factors stay cached for later calls with the same values. Those of a few costly systems
	// stay for a moment anyway, in case a derivative needs them. Transient says that no derivative will follow.
	Keep, Transient bool
	// A matrix fails if it is singular to within the rounding of this precision, unless Lenient is set. Then
	// only a pivot of zero counts, as in LAPACK and SuperLU.
	Precision frontal.Precision
	Lenient   bool
	// Columns is how many right-hand sides each system has in all. Large systems with only a few take them one at a
	// time, which rounds differently. So if a caller splits its work into batches, all must set it alike.
	Columns int
	// NotHermitian gets true for each system that exceeds the form's Asymmetry, whose outcome is then
	// Singular. It may be nil if Asymmetry is 0.
	NotHermitian []bool

	unpacked bool // no system goes in a pack, even if the analysis allows it
}

// Values returns one matrix's value for each entry. If it needs memory for them, it calls buffer.
type Values[T frontal.Scalar] func(system int, buffer func() []T) []T

// Each divides the batch into groups, and works on them in parallel. Each thread calls start once, with an
// arena for its scratch. It then passes each of its groups to the function that start returned.
func (b *Batch[T]) Each(ctx context.Context, start func(mem *scratch.Arena) func(*Group[T]) error) error {
	size := b.GroupSize()
	groups, grain := (b.Count+size-1)/size, parallel.Grain(int(min(b.Work+float64(8*len(b.Entries)), 1e9))+500)
	// Threads that write to one fresh huge page wait for each other. So in a long batch, each thread
	// takes more groups at a time, which keeps their results on different pages.
	grain = max(grain, min(1<<18/max(size*b.N, 1), groups/(4*parallel.Threads()), 64*grain))
	if !b.Singular && b.MustFit(2*min(groups, parallel.Threads())) != nil {
		grain = groups // one at a time, for lack of memory
	}
	return parallel.ForWith(ctx, groups, grain, func(mem *scratch.Arena) parallel.Body {
		g, do := &Group[T]{batch: b, ctx: ctx, mem: mem}, start(mem)
		return func(lo, hi int) error {
			defer g.release()
			for i := lo; i < hi; i++ {
				g.begin(i*size, min(size, b.Count-i*size))
				if err := do(g); err != nil {
					return err
				}
				g.release()
			}
			return nil
		}
	})
}

// Unpacked returns the same batch for work that never reads a pack, so that none is factored.
func (b *Batch[T]) Unpacked() *Batch[T] {
	unpacked := *b
	unpacked.unpacked = true
	return &unpacked
}

// GroupSize returns the most systems that a group has.
func (b *Batch[T]) GroupSize() int {
	if b.Packed == nil || b.unpacked {
		return 1
	}
	return max(min(frontal.Lanes[T](), b.Count), 1)
}

// cacheFor returns where factors should be kept, or nil. Cheap factors are never kept. The packs of a long
// batch are kept only with Keep or Alike, since factoring a pack again costs less than fetching it from memory.
func (b *Batch[T]) cacheFor(packed bool) *cache.Cache {
	recent := cache.Recent
	if b.Transient {
		recent = cache.Latest
	}
	switch {
	case b.Work < 20_000:
		return nil
	case b.Keep:
		return cache.Lasting
	case b.Alike, b.Count <= b.GroupSize(), !packed && recent.Holds(b.Count, b.FactorBytes()):
		return recent
	}
	return nil
}

// EachRun calls do, in parallel, on each run of a batch: a longest range whose elements have one pattern.
// same(i) reports whether element i has the pattern of element i−1, and reads about the given number of bytes.
// If same is nil, the whole batch is one run.
func EachRun(ctx context.Context, count, bytes int, same func(i int) bool, do func(first, count int) error) (err error) {
	if same == nil || count == 1 {
		return do(0, count)
	}
	var mem scratch.Arena
	defer mem.Release(&err)
	begins := scratch.Make[bool](&mem, count)
	if err := parallel.For(ctx, count, parallel.Grain(bytes/8+10), func(lo, hi int) error {
		for i := lo; i < hi; i++ {
			begins[i] = i == 0 || !same(i)
		}
		return nil
	}); err != nil {
		return err
	}
	firsts := scratch.Make[int](&mem, count+1)[:0]
	for i, begin := range begins {
		if begin {
			firsts = append(firsts, i)
		}
	}
	firsts = append(firsts, count)
	return parallel.For(ctx, len(firsts)-1, 1, func(run, _ int) error { return do(firsts[run], firsts[run+1]-firsts[run]) })
}
