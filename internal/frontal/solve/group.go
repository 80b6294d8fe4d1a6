package solve

import (
	"context"
	"errors"
	"math"
	"sync"

	"gophax/internal/frontal"
	"gophax/internal/frontal/cache"
	"gophax/internal/frontal/kernel"
	"gophax/internal/frontal/numeric"
	"gophax/internal/scratch"
)

// A Group is the consecutive systems of a batch that one thread holds: a pack's worth, or just one. Its
// methods number them from 0.
type Group[T frontal.Scalar] struct {
	First, Count int

	batch   *Batch[T]
	ctx     context.Context
	mem     *scratch.Arena
	values  [kernel.MaxWidth][]T
	buffers [kernel.MaxWidth]func() []T // for values
	work    *workspace[T]
	result  []T

	pack     *numeric.Pack[T] // nil unless the systems go in packs
	packItem *cache.Item      // nil unless the pack is cached
	packWork *numeric.PackWorkspace

	mu      sync.Mutex
	own     [kernel.MaxWidth]*cache.Item // for each system that has needed them, its multifrontal factors
	outcome [kernel.MaxWidth]frontal.Outcome
}

// A factorsTag is the tag of a cache key for factors. The parts of that key are the matrices' values.
type factorsTag struct {
	analysis        uint64
	packed, lenient bool
}

// begin moves the group to other systems, and factors their pack if they go in one.
func (g *Group[T]) begin(first, count int) {
	b := g.batch
	g.First, g.Count = first, count
	for s := range count {
		if g.buffers[s] == nil {
			g.buffers[s] = sync.OnceValue(func() []T { return scratch.Make[T](g.mem, len(b.Entries)) })
		}
		g.values[s], g.outcome[s] = b.Values(first+s, g.buffers[s]), frontal.Solved
	}
	if g.work == nil && !b.Singular {
		g.work = newWorkspace[T](g.mem, b.Analysis)
	}
	if b.Packed == nil {
		return
	}
	if g.packWork == nil {
		g.packWork = numeric.NewPackWorkspace(g.mem, b.Analysis)
	}
	c := b.cacheFor(true)
	if c == nil {
		if g.pack == nil {
			g.pack = numeric.NewPack[T](g.mem, b.Analysis)
		}
		g.pack.Compute(g.values[:count], g.packWork, &g.work.Vectors)
		return
	}
	key := cache.Key{Tag: factorsTag{analysis: b.ID, packed: true}}
	for _, values := range g.values[:count] {
		key.Parts = append(key.Parts, frontal.Bytes(values))
	}
	g.packItem, _ = c.Obtain(key, func(mem *scratch.Arena) (any, error) {
		p := numeric.NewPack[T](mem, b.Analysis)
		p.Compute(g.values[:count], g.packWork, &g.work.Vectors)
		return p, nil
	})
	g.pack = g.packItem.Value.(*numeric.Pack[T])
}

func (g *Group[T]) release() {
	g.packItem.Release()
	g.packItem = nil
	for s := range g.Count {
		g.own[s].Release()
		g.own[s] = nil
	}
}

// Outcome returns what has become of a system so far.
func (g *Group[T]) Outcome(system int) frontal.Outcome { return g.outcome[system] }

// inPack reports whether the pack has usable factors for a system.
func (g *Group[T]) inPack(system int) bool { return g.pack != nil && g.pack.Usable(system) }

// ownFactors returns the multifrontal factors of a system. If factoring fails, it returns nil and sets
// the system's outcome.
func (g *Group[T]) ownFactors(system int) (_ *numeric.Factors[T], err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	b, values := g.batch, g.values[system]
	if g.own[system] == nil && g.outcome[system] == frontal.Solved {
		g.own[system], err = b.factor(g.ctx, values)
		if errors.Is(err, frontal.ErrNotHermitian) {
			b.NotHermitian[g.First+system], err = true, frontal.ErrSingular
		}
		if errors.Is(err, frontal.ErrSingular) || errors.Is(err, frontal.ErrOverflow) {
			g.outcome[system], err = frontal.Singular, nil
			for k, e := range b.Entries {
				if e.Row >= 0 && !frontal.AllFinite(values[k:k+1]) {
					g.outcome[system] = frontal.NotFinite
				}
			}
		}
	}
	if g.own[system] == nil {
		return nil, err
	}
	return g.own[system].Value.(*numeric.Factors[T]), nil
}

// factor finds the multifrontal factors of a matrix in the cache, or else computes them.
func (b *Batch[T]) factor(ctx context.Context, values []T) (*cache.Item, error) {
	if b.Singular {
		return nil, frontal.ErrSingular
	}
	c, key := b.cacheFor(false), cache.Key{Tag: factorsTag{analysis: b.ID, lenient: b.Lenient}, Parts: [][]byte{frontal.Bytes(values)}}
	return c.Obtain(key, func(mem *scratch.Arena) (any, error) {
		var temporary scratch.Arena
		defer temporary.Reset()
		slots, err := numeric.Assemble(&temporary, b.Analysis, values)
		if err != nil {
			return nil, err
		}
		c.Reserve(b.FactorBytes())
		f := numeric.NewFactors[T](mem, b.Analysis)
		if b.Lenient {
			f.RelativePivot = 0
		}
		return f, f.ComputeAssembled(ctx, slots)
	})
}

func fillNaN[T frontal.Scalar](s []T) {
	numbers := frontal.Floats(s)
	for i := range numbers {
		numbers[i] = math.NaN()
	}
}
