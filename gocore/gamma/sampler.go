package gamma

import (
	"cmp"
	"context"
	"slices"

	"gophax/internal/parallel"
	"gophax/internal/scratch"
	"gophax/internal/vmath"
)

// counters holds the generator's input for n elements, in words U.
type counters[U Index] struct {
	key             [4]column[U]
	index           [2]column[U]
	n               int
	keyMask         int // on an element's place, to find its key: 0 if all share the first
	stream, attempt uint32
	_               [5]int // keeps the columns that follow on whole cache lines
}

// trials holds one attempt at each of n elements, in floats W.
type trials[W Float, U Index] struct {
	words    [4]column[U]
	a, z, x  column[W]
	rejected column[W] // 1 or 0
	counters[U]
}

// A sampler is one thread's memory for draws.
type sampler[W Float, U Index] struct {
	all, some trials[W, U] // the block, and a subset of it
	subset    subset
	doubtful  subset
	waiting   [grain]int // the doubtful elements of a chunk
	form      Form
	ownWords  int // of a key, that differ between elements
}

// choose makes s.some the elements whose flag is 1, and reports whether there are any.
// It copies their shapes.
func (s *sampler[W, U]) choose(flags *column[W]) bool {
	s.some.n = choose(&s.subset, flags, 1, s.all.n)
	pack(&s.some.a, &s.all.a, &s.subset)
	return s.some.n > 0
}

// packCounters copies the keys and indices of the chosen elements.
func (s *sampler[W, U]) packCounters() {
	for k := range s.all.key[:s.ownWords] {
		pack(&s.some.key[k], &s.all.key[k], &s.subset)
	}
	for k := range s.all.index {
		pack(&s.some.index[k], &s.all.index[k], &s.subset)
	}
}

// sample takes each chunk through a kernel twice: all of it quickly, and then thoroughly
// the few elements that are left in doubt. Together those fill vectors.
func sample[T, W Float, U, I Index](
	ctx context.Context, kernel func(s *sampler[W, U], thorough bool), dst, a []T, source Source[I], form Form,
) error {
	n := len(dst)
	if err := cmp.Or(source.check(n), checkLength("a", len(a), 1, n), checkForm(form, LogRatio)); err != nil {
		return err
	}
	return parallel.ForWith(ctx, n, grain, func(mem *scratch.Arena) parallel.Body {
		s := &scratch.Make[sampler[W, U]](mem, 1)[0]
		s.form, s.ownWords = form, 0
		if len(source.Keys) > source.KeyWords {
			s.ownWords = source.KeyWords
		}
		s.all.prepare(source.Keys, source.KeyWords, source.Stream, min(n, block))
		s.some.prepare(source.Keys, source.KeyWords, source.Stream, min(n, block))
		return func(lo, hi int) error {
			waiting := s.waiting[:0]
			for ; lo < hi; lo += block {
				size := min(block, hi-lo)
				loadRun(s, a, source, lo, size)
				kernel(s, false)
				vmath.Leave()
				convert(dst[lo:lo+size], s.all.x[:])
				for _, i := range s.doubtful.list() {
					waiting = append(waiting, lo+int(i))
				}
			}
			for elements := range slices.Chunk(waiting, block) {
				loadEach(s, a, source, elements)
				kernel(s, true)
				vmath.Leave()
				for k, i := range elements {
					dst[i] = T(s.all.x[k])
				}
			}
			return nil
		}
	})
}

// prepare loads what all blocks of up to n elements have in common.
func (c *counters[U]) prepare(keys []uint32, words int, stream uint32, n int) {
	c.stream, c.attempt, c.keyMask = stream, 0, block-1
	clear(c.index[1][:n])
	if len(keys) == words {
		c.keyMask, n = 0, overrun
	}
	for k := range c.key {
		if k >= words {
			clear(c.key[k][:n])
		} else if c.keyMask == 0 {
			fill(c.key[k][:n], U(keys[k]))
		}
	}
}

// loadRun loads the n elements that begin at first.
func loadRun[T, W Float, U, I Index](s *sampler[W, U], a []T, source Source[I], first, n int) {
	b, words := &s.all, s.ownWords
	b.n = n
	load(b.a[:n], a, first)
	for k := range words {
		dst, src := b.key[k][:n], source.Keys[first*words+k:]
		for i := range dst {
			dst[i] = U(src[i*words])
		}
	}
	if _, narrow := any(I(0)).(uint32); narrow && source.Indices != nil {
		load(b.index[0][:n], source.Indices, first) // the high halves stay 0
		return
	}
	for k := range n {
		b.setIndex(k, source.index(first+k))
	}
}

// loadEach loads the given elements.
func loadEach[T, W Float, U, I Index](s *sampler[W, U], a []T, source Source[I], elements []int) {
	b, words := &s.all, s.ownWords
	b.n = len(elements)
	for k, i := range elements {
		b.a[k] = W(a[min(i, len(a)-1)])
		b.setIndex(k, source.index(i))
		for word := range words {
			b.key[word][k] = U(source.Keys[i*words+word])
		}
	}
}

func (c *counters[U]) setIndex(k int, index uint64) {
	c.index[0][k], c.index[1][k] = U(uint32(index)), U(index>>32)
}
