package gamma

import (
	"context"

	"gophax/gocore/gamma/internal/fused"
	"gophax/internal/check"
	"gophax/internal/vec"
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
// Let u(w) be c(w) if that is positive, and else 1 + c(w). That sum is rounded to the
// float type only if it is below √½. Then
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

// Seed returns the Source of elements 0, 1, 2, … under one key, which is that of
// jax.random.key(seed). The same Source gives the same variates again.
func Seed(seed uint64) Source[uint64] {
	return Source[uint64]{Keys: []uint32{uint32(seed >> 32), uint32(seed)}, KeyWords: 2}
}

// maxAttempts bounds the rejection loop. The probability that all attempts fail is below 1e-80.
const maxAttempts = 64

// Draw fills dst with gamma variates of shape a and scale 1, in the given form.
//
// The method is Marsaglia and Tsang's, "A simple method for generating gamma variables"
// (2000), which is exact. A variate depends on its key, index, stream and shape alone.
// It is 0 for a = 0, and NaN for a < 0.
func Draw[T Float, I Index](ctx context.Context, dst, a []T, source Source[I], form Form) error {
	if _, ok := any(dst).([]float32); ok {
		if vec.AVX2() && !vec.AVX512() && len(source.Keys) == source.KeyWords {
			return sample(ctx, drawFused, dst, a, source, form)
		}
		return sample(ctx, vec.Pick(draw32, draw32Scalar), dst, a, source, form)
	}
	return sample(ctx, vec.Pick(draw64, draw64Scalar), dst, a, source, form)
}

// drawFused is draw32 for AVX2 and a single key. It makes the first attempt in one loop of assembly. The
// second pass of [sample], which sets untilAccepted, is left to draw32.
func drawFused(s *sampler[float32, word32], untilAccepted bool) {
	b := &s.all
	attempt := fused.Attempt{Counters: &b.Counters, Shapes: &b.a, Words: &b.words, Candidates: &b.z, Values: &b.x, Undecided: &s.undecided}
	switch {
	case untilAccepted:
		draw32(s, true)
	case s.form == Value:
		attempt.Run()
	default:
		attempt.Candidates, attempt.Values = &b.x, &b.z // finishDraws32 starts from the candidates in b.x
		attempt.Run()
		finishDraws32(s)
	}
}

// Normal fills dst with standard normal variates: the z of each element's attempt 0.
func Normal[T Float, I Index](ctx context.Context, dst []T, source Source[I]) error {
	if _, ok := any(dst).([]float32); ok {
		return sample(ctx, vec.Pick(drawNormal32, drawNormal32Scalar), dst, []T{0}, source, Value)
	}
	return sample(ctx, vec.Pick(drawNormal64, drawNormal64Scalar), dst, []T{0}, source, Value)
}

func (s Source[I]) check(n int) error {
	if s.KeyWords < 1 || s.KeyWords > 4 {
		return check.Invalid("a key has %d words, but must have from 1 to 4", s.KeyWords)
	}
	if err := check.Sharable("the list of keys", len(s.Keys), n, s.KeyWords); err != nil || s.Indices == nil {
		return err
	}
	return check.Sharable("the list of indices", len(s.Indices), n, 1)
}

// index returns the index of element i.
func (s Source[I]) index(i int) uint64 {
	if s.Indices == nil {
		return uint64(i)
	}
	return uint64(s.Indices[min(i, len(s.Indices)-1)])
}
