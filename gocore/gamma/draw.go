package gamma

import (
	"cmp"
	"context"

	"gophax/gocore"
	"gophax/internal/parallel"
	"gophax/internal/scratch"
	"gophax/internal/vmath"
)

// Index is the type of an element's index.
type Index interface{ uint32 | uint64 }

// A Source gives each element its random words.
//
// Attempt n = 0, 1, … at an element takes the words w0, w1, w2, w3 from one call of
// Threefry with 20 rounds: Threefry-4x32 for float32 and Threefry-4x64 for float64, with
//
//	key     = the element's key, padded with zeros to four words
//	counter = (index mod 2³², index / 2³², Stream, n).
//
// Threefry-4x64 takes each of these eight numbers as a word of its own. For a word w of
// b bits, let c(w) be w|1, read as signed, rounded to the float type and divided by 2ᵇ.
// Let u(w) be c(w) if that is positive, and else 1 + c(w), which is not rounded if it
// is above √½. Then
//
//	z = √(−2 ln u(w0)) sin(π c(w1))   is the attempt's normal variate,
//	u(w2)                             accepts or rejects it,
//	u(w3), always of attempt 0,       gives the factor u^(1/a) of a shape below 1.
type Source[I Index] struct {
	// Keys holds one key for all the elements, or one for each.
	Keys []uint32
	// KeyWords is the length of a key, from 1 to 4.
	KeyWords int
	// Indices holds one index for all the elements, or one for each. An array that is
	// drawn in parts equals one that is drawn whole, if each part gives its own indices.
	// Nil stands for 0, 1, 2, ….
	Indices []I
	// Stream tells apart the variates that one element needs.
	Stream uint32
}

// maxAttempts bounds the rejection loop. All fail with a probability below 1e-80.
const maxAttempts = 64

// Draw fills dst with gamma variates of shape a and scale 1, in the given form.
//
// The method is Marsaglia and Tsang's, "A simple method for generating gamma variables"
// (2000), which is exact. A variate depends on its key, index, stream and shape alone.
// It is 0 for a = 0, and NaN for a < 0.
func Draw[T Float, I Index](ctx context.Context, dst, a []T, source Source[I], form Form) error {
	if _, ok := any(dst).([]float32); ok {
		return sample(ctx, draw32, dst, a, source, form)
	}
	return sample(ctx, draw64, dst, a, source, form)
}

// Normal fills dst with standard normal variates: the z of each element's attempt 0.
func Normal[T Float, I Index](ctx context.Context, dst []T, source Source[I]) error {
	if _, ok := any(dst).([]float32); ok {
		return sample(ctx, drawNormal32, dst, []T{0}, source, Value)
	}
	return sample(ctx, drawNormal64, dst, []T{0}, source, Value)
}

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

func sample[T, W Float, U, I Index](ctx context.Context, kernel func(*sampler[W, U]), dst, a []T, source Source[I], form Form) error {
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
		b := &s.all
		return func(lo, hi int) error {
			for ; lo < hi; lo += block {
				b.n = min(block, hi-lo)
				load(b.a[:b.n], a, lo)
				loadKeys(b.key[:s.ownWords], source.Keys, lo, b.n)
				loadIndices(b.index[0][:b.n], b.index[1][:b.n], source.Indices, lo)
				kernel(s)
				vmath.Leave()
				convert(dst[lo:lo+b.n], b.x[:])
			}
			return nil
		}
	})
}

func (s Source[I]) check(n int) error {
	if s.KeyWords < 1 || s.KeyWords > 4 {
		return gocore.Errorf(gocore.ErrInvalid, "a key has %d words, but must have from 1 to 4", s.KeyWords)
	}
	if err := checkLength("the list of keys", len(s.Keys), s.KeyWords, n); err != nil || s.Indices == nil {
		return err
	}
	return checkLength("the list of indices", len(s.Indices), 1, n)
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

// loadKeys loads the keys of n elements, a word to a column.
func loadKeys[U Index](columns []column[U], keys []uint32, first, n int) {
	words := len(columns)
	for k := range columns {
		dst, src := columns[k][:n], keys[first*words+k:]
		for i := range dst {
			dst[i] = U(src[i*words])
		}
	}
}

// loadIndices splits indices into halves. It leaves high alone if they have only one.
func loadIndices[U, I Index](low, high []U, indices []I, first int) {
	if _, narrow := any(I(0)).(uint32); narrow && indices != nil {
		load(low, indices, first)
		return
	}
	for i := range low {
		index := uint64(first + i)
		if indices != nil {
			index = uint64(indices[min(first+i, len(indices)-1)])
		}
		low[i], high[i] = U(uint32(index)), U(index>>32)
	}
}
