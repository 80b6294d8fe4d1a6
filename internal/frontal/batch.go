package frontal

import (
	"context"
	"errors"
	"sync"

	"gophax/internal/frontal/kernel"
	"gophax/internal/parallel"
	"gophax/internal/scratch"
)

// A Batch is some matrices of one pattern.
type Batch[T Scalar] struct {
	*Analysis
	Count  int
	Values Values[T]
	// Alike says that all the matrices are the same, so that they may share their factors.
	Alike bool
	// Keep asks that the factors stay for later calls with the same values. Those of a few costly
	// systems stay for a moment anyway, since a derivative will need them.
	Keep bool
	// Lenient lets a pivot pass that is only rounding error, as LAPACK and SuperLU do.
	Lenient bool
	// NotHermitian is set for each system that is rejected as such. Its outcome is then Singular. The
	// slice is needed only if the form has an Asymmetry.
	NotHermitian []bool
}

// Values returns those of one matrix, by entry. It may write them in what room returns.
type Values[T Scalar] func(system int, room func() []T) []T

// An Outcome says what became of a system.
type Outcome int32

// After any but Solved, its results are NaN.
const (
	Solved    Outcome = iota
	Singular          // or not positive definite, if it must be; or its solution overflows
	NotFinite         // in its values
)

// A Group is some consecutive systems of a batch, which one thread holds. Its methods number them
// from 0.
type Group[T Scalar] struct {
	First, Count int

	batch  *Batch[T]
	ctx    context.Context
	mem    *scratch.Arena
	values [kernel.MaxWidth][]T
	rooms  [kernel.MaxWidth]func() []T
	pass   *pass[T]

	pack, spare *pack[T] // if the systems go in packs
	packItem    *item    // if the pack is kept
	slots       []float64
	matrix      kernel.Parts // of slots
	inverse     kernel.Parts
	byEntry     []T

	mu      sync.Mutex
	alone   [kernel.MaxWidth]*item // the factors of the systems that have needed their own
	outcome [kernel.MaxWidth]Outcome
}

// Each calls a function on the groups of the batch, in parallel. Each thread gets the function from
// start, with an arena for its scratch.
func (b *Batch[T]) Each(ctx context.Context, start func(mem *scratch.Arena) func(*Group[T]) error) error {
	size := b.GroupSize()
	groups, grain := (b.Count+size-1)/size, parallel.Grain(int(min(b.work+float64(8*len(b.Entries)), 1e9))+500)
	// Threads that write to one fresh huge page wait for each other, so in a long batch each takes more.
	grain = max(grain, min(1<<18/max(size*b.N, 1), groups/(4*parallel.Threads()), 64*grain))
	if !b.singular && b.mustFit(2*min(groups, parallel.Threads())) != nil {
		grain = groups
	}
	return parallel.ForWith(ctx, groups, grain, func(mem *scratch.Arena) parallel.Body {
		g, do := &Group[T]{batch: b, ctx: ctx, mem: mem}, start(mem)
		return func(lo, hi int) error {
			defer g.release()
			for i := lo; i < hi; i++ {
				g.First, g.Count = i*size, min(size, b.Count-i*size)
				g.begin()
				if err := do(g); err != nil {
					return err
				}
				g.release()
			}
			return nil
		}
	})
}

// GroupSize returns the most systems that a group has.
func (b *Batch[T]) GroupSize() int {
	if b.columns == nil {
		return 1
	}
	return max(min(lanesOf[T](), b.Count), 1)
}

// cacheFor returns where the factors should be kept, or nil. To factor a pack again
// costs less than to fetch it from memory.
func (b *Batch[T]) cacheFor(packed bool) *cache {
	switch {
	case b.work < 20_000:
		return nil
	case b.Keep:
		return &lasting
	case b.Alike, b.Count <= b.GroupSize(), !packed && b.Count <= recent.most && float64(b.Count)*b.bytes() <= recent.budget():
		return &recent
	}
	return nil
}

// Keys of factors differ in these.
const packedTag, lenientTag = 1, 2

func (g *Group[T]) begin() {
	b := g.batch
	for s := range g.Count {
		if g.rooms[s] == nil {
			g.rooms[s] = sync.OnceValue(func() []T { return scratch.Make[T](g.mem, len(b.Entries)) })
		}
		g.values[s], g.outcome[s] = b.Values(g.First+s, g.rooms[s]), Solved
	}
	if g.pass == nil && !b.singular {
		g.pass = newPass[T](g.mem, b.Analysis)
	}
	if b.columns == nil {
		return
	}
	if g.slots == nil {
		g.slots = makePairs(g.mem, b.slots()+1)
		g.matrix = b.parts(g.slots)
	}
	c := b.cacheFor(true)
	if c == nil {
		if g.spare == nil {
			g.spare = newPack[T](g.mem, b.Analysis)
		}
		g.pack = g.spare
		g.pack.compute(g.values[:g.Count], g.slots, g.pass.x, &g.matrix)
		return
	}
	key := key{tag: [5]uint64{b.id, packedTag}}
	for _, values := range g.values[:g.Count] {
		key.parts = append(key.parts, Bytes(values))
	}
	g.packItem, _ = c.obtain(key, func(mem *scratch.Arena) (any, error) {
		p := newPack[T](mem, b.Analysis)
		p.compute(g.values[:g.Count], g.slots, g.pass.x, &g.matrix)
		return p, nil
	})
	g.pack = g.packItem.value.(*pack[T])
}

func (g *Group[T]) release() {
	g.packItem.release()
	for s := range g.Count {
		g.alone[s].release()
		g.alone[s] = nil
	}
	g.packItem = nil
}

// Outcome returns what has become of a system so far.
func (g *Group[T]) Outcome(system int) Outcome { return g.outcome[system] }

// own returns the factors of a system by itself, or nil if it has none.
func (g *Group[T]) own(system int) (f *Factors[T], err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	b, values := g.batch, g.values[system]
	if g.alone[system] == nil && g.outcome[system] == Solved {
		key := key{tag: [5]uint64{b.id}, parts: [][]byte{Bytes(values)}}
		if b.Lenient {
			key.tag[1] = lenientTag
		}
		c := b.cacheFor(false)
		g.alone[system], err = c.obtain(key, func(mem *scratch.Arena) (any, error) {
			if b.singular {
				return nil, ErrSingular
			}
			var temporary scratch.Arena
			defer temporary.Reset()
			slots, err := assemble(&temporary, b.Analysis, values)
			if err != nil {
				return nil, err
			}
			c.reserve(b.bytes())
			f := NewFactors[T](mem, b.Analysis)
			if b.Lenient {
				f.Share = 0
			}
			return f, f.factor(g.ctx, slots)
		})
		if errors.Is(err, errNotHermitian) {
			b.NotHermitian[g.First+system], err = true, ErrSingular
		}
		if errors.Is(err, ErrSingular) || errors.Is(err, ErrOverflow) {
			g.outcome[system], err = Singular, nil
			for k, e := range b.Entries {
				if e.Row >= 0 && !allFinite(values[k:k+1]) {
					g.outcome[system] = NotFinite
				}
			}
		}
	}
	if g.alone[system] == nil {
		return nil, err
	}
	return g.alone[system].value.(*Factors[T]), nil
}

// EachRun calls do on the longest ranges of a batch whose elements have one pattern, in parallel.
// Unless same is nil, it says whether an element has that of the one before, by comparing so many bytes.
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
