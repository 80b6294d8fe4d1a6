package gamma

import (
	"cmp"
	"context"
	"slices"

	"gophax/gocore/gamma/internal/block"
	"gophax/gocore/gamma/internal/threefry"
	"gophax/internal/check"
	"gophax/internal/parallel"
	"gophax/internal/scratch"
	"gophax/internal/vec"
)

// attempts holds one round of the rejection sampler for each of N elements, in floats W and random words U.
// The column a has the shapes, z the normal variates, and x the gamma variates that are made from those.
type attempts[W Float, U Index] struct {
	words    [4]block.Column[U]
	a, z, x  block.Column[W]
	rejected block.Column[W] // 1 or 0
	threefry.Counters[U]
}

// A sampler is one thread's memory for draws.
type sampler[W Float, U Index] struct {
	all, packed attempts[W, U] // the whole block, and a copy of the elements that subset lists
	subset      block.Subset
	undecided   block.Subset
	waiting     [block.Grain]int // the undecided elements of a chunk
	form        Form
	ownWords    int // the words in each element's own key, or 0 if all elements share one key
}

// choose makes s.subset the elements whose flag is 1, copies their shapes to s.packed, and reports
// whether there are any.
func (s *sampler[W, U]) choose(flags *block.Column[W]) bool {
	vec.Leave()
	s.packed.N = block.Choose(&s.subset, flags, 1, s.all.N)
	block.Pack(&s.packed.a, &s.all.a, &s.subset)
	return s.packed.N > 0
}

// packCounters copies the keys and indices of the chosen elements.
func (s *sampler[W, U]) packCounters() {
	for k := range s.all.Key[:s.ownWords] {
		block.Pack(&s.packed.Key[k], &s.all.Key[k], &s.subset)
	}
	for k := range s.all.Index {
		block.Pack(&s.packed.Index[k], &s.all.Index[k], &s.subset)
	}
}

// sample makes two passes over each chunk. The first makes one attempt at every element. The second
// gathers the few elements that are undecided, so that they fill whole vectors, and draws them until
// they are accepted.
func sample[T, W Float, U, I Index](
	ctx context.Context, kernel func(s *sampler[W, U], untilAccepted bool), dst, a []T, source Source[I], form Form,
) error {
	n := len(dst)
	if err := cmp.Or(source.check(n), check.Sharable("a", len(a), n, 1), check.Between("the form", form, Value, LogRatio)); err != nil {
		return err
	}
	// A middling call gets shorter chunks, so that the threads have equal shares. No variate depends on its chunk.
	grain := min(max(n/(8*block.Size), 4)*block.Size, block.Grain)
	return parallel.ForWith(ctx, n, grain, func(mem *scratch.Arena) parallel.Body {
		s := &scratch.Make[sampler[W, U]](mem, 1)[0]
		s.form, s.ownWords = form, 0
		if len(source.Keys) > source.KeyWords {
			s.ownWords = source.KeyWords
		}
		s.all.Prepare(source.Keys, source.KeyWords, source.Stream, min(n, block.Size))
		s.packed.Prepare(source.Keys, source.KeyWords, source.Stream, min(n, block.Size))
		return func(lo, hi int) error {
			waiting := s.waiting[:0]
			for ; lo < hi; lo += block.Size {
				size := min(block.Size, hi-lo)
				loadRun(s, a, source, lo, size)
				kernel(s, false)
				vec.Leave()
				block.Convert(dst[lo:lo+size], s.all.x[:])
				for _, i := range s.undecided.List() {
					waiting = append(waiting, lo+int(i))
				}
			}
			for elements := range slices.Chunk(waiting, block.Size) {
				loadEach(s, a, source, elements)
				kernel(s, true)
				vec.Leave()
				for k, i := range elements {
					dst[i] = T(s.all.x[k])
				}
			}
			return nil
		}
	})
}

// loadRun loads the n elements that begin at first.
func loadRun[T, W Float, U, I Index](s *sampler[W, U], a []T, source Source[I], first, n int) {
	b, words := &s.all, s.ownWords
	b.N = n
	block.Load(b.a[:n], a, first)
	for k := range words {
		dst, src := b.Key[k][:n], source.Keys[first*words+k:]
		for i := range dst {
			dst[i] = U(src[i*words])
		}
	}
	if _, narrow := any(I(0)).(uint32); narrow && source.Indices != nil {
		block.Load(b.Index[0][:n], source.Indices, first) // the high halves stay 0
		return
	}
	if source.Indices == nil && uint64(first+n) <= 1<<32 {
		b.Count(U(first))
		return
	}
	for k := range n {
		b.SetIndex(k, source.index(first+k))
	}
}

// loadEach loads the given elements.
func loadEach[T, W Float, U, I Index](s *sampler[W, U], a []T, source Source[I], elements []int) {
	b, words := &s.all, s.ownWords
	b.N = len(elements)
	for k, i := range elements {
		b.a[k] = W(a[min(i, len(a)-1)])
		b.SetIndex(k, source.index(i))
		for word := range words {
			b.Key[word][k] = U(source.Keys[i*words+word])
		}
	}
}
