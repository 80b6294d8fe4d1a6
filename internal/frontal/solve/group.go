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
	work    *workspace[T]               // nil until it is needed
	result  []T

	pack     *numeric.Pack[T] // nil unless the systems go in packs
	packItem *cache.Item      // nil unless the pack is cached
	packWork *numeric.PackWorkspace

	mu      sync.Mutex
	own     [kernel.MaxWidth]*cache.Item // for each system that has needed them, its multifrontal factors
	outcome [kernel.MaxWidth]frontal.Outcome
}

// A factorsTag is the tag of a cache key for factors. The parts of that key are the matrices' values.
// The field unrefined marks factors that must be accurate without refinement.
type factorsTag struct {
	analysis                   uint64
	precision                  frontal.Precision
	packed, lenient, unrefined bool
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
	if b.Packed == nil || b.unpacked {
		return
	}
	if g.packWork == nil {
		g.packWork, g.work = numeric.NewPackWorkspace(g.mem, b.Analysis), newWorkspace[T](g.mem, b.Analysis, false)
	}
	c := b.cacheFor(true)
	if c == nil {
		if g.pack == nil {
			g.pack = numeric.NewPack[T](g.mem, b.Analysis)
		}
		g.pack.Compute(g.values[:count], b.Precision, g.packWork, &g.work.Vectors)
		return
	}
	key := cache.Key{Tag: factorsTag{analysis: b.ID, precision: b.Precision, packed: true}}
	for _, values := range g.values[:count] {
		key.Parts = append(key.Parts, frontal.Bytes(values))
	}
	g.packItem, _ = c.Obtain(key, func(mem *scratch.Arena) (any, error) {
		c.Reserve(b.PackBytes())
		p := numeric.NewPack[T](mem, b.Analysis)
		p.Compute(g.values[:count], b.Precision, g.packWork, &g.work.Vectors)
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
func (g *Group[T]) ownFactors(system int) (*numeric.Factors[T], error) {
	return g.obtainFactors(system, false)
}

// unrefinedFactors is [Group.ownFactors] for a result that cannot be refined, such as a determinant. If the
// system's factors are accurate only with refinement, it factors again with safer pivots.
func (g *Group[T]) unrefinedFactors(system int) (*numeric.Factors[T], error) {
	if f, err := g.ownFactors(system); f == nil || !f.Rough {
		return f, err
	}
	g.own[system].Release()
	g.own[system] = nil
	return g.obtainFactors(system, true)
}

// obtainFactors is [Group.ownFactors]. If unrefined is set, any new factors must be accurate without refinement.
func (g *Group[T]) obtainFactors(system int, unrefined bool) (_ *numeric.Factors[T], err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	b, values := g.batch, g.values[system]
	if g.own[system] == nil && g.outcome[system] == frontal.Solved {
		g.own[system], err = b.factor(g.ctx, values, unrefined)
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

// keyOf returns the key of one matrix's own factors.
func (b *Batch[T]) keyOf(values []T, unrefined bool) cache.Key {
	tag := factorsTag{analysis: b.ID, precision: b.Precision, lenient: b.Lenient, unrefined: unrefined}
	return cache.Key{Tag: tag, Parts: [][]byte{frontal.Bytes(values)}}
}

// factor finds the multifrontal factors of a matrix in the cache, or else computes them.
func (b *Batch[T]) factor(ctx context.Context, values []T, unrefined bool) (*cache.Item, error) {
	if b.Singular {
		return nil, frontal.ErrSingular
	}
	c := b.cacheFor(false)
	return c.Renew(b.keyOf(values, unrefined), func(mem *scratch.Arena, old any) (any, error) {
		var temporary scratch.Arena
		defer temporary.Reset()
		slots, err := numeric.Assemble(ctx, &temporary, b.Analysis, values)
		if err != nil {
			return nil, err
		}
		f, _ := old.(*numeric.Factors[T])
		if f == nil {
			c.Reserve(b.FactorBytes())
			f = numeric.NewFactors[T](mem, b.Analysis)
		}
		return f, f.ComputeChecked(ctx, values, slots, b.Precision, b.Lenient, func() bool { return solvesAccurately(f, values, unrefined) })
	})
}

// withOwnFactors calls use with [Group.unrefinedFactors]. If factoring fails, it fills result with NaN.
func (g *Group[T]) withOwnFactors(system int, result []T, use func(*numeric.Factors[T], *scratch.Arena) error) error {
	f, err := g.unrefinedFactors(system)
	if f == nil {
		fillNaN(result)
		return err
	}
	var mem scratch.Arena
	defer mem.Reset()
	return use(f, &mem)
}

func fillNaN[T frontal.Scalar](s []T) {
	numbers := frontal.Floats(s)
	for i := range numbers {
		numbers[i] = math.NaN()
	}
}
