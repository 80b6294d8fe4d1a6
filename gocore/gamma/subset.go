package gamma

import (
	"math/bits"

	"gophax/internal/vmath"
)

// A subset names some of a block's n elements. Work that only they need is done on
// packed copies, so that it fills whole vectors.
type subset struct {
	bits     [block / 64]uint64
	n, count int
	places   [block + 4]uint16
	listed   bool // places is up to date
}

// choose makes s the elements among the first n that have the given tag, and counts them.
func choose[W Float](s *subset, tags *column[W], tag W, n int) int {
	s.n, s.count, s.listed = n, 0, false
	words := s.words()
	if !markWide(words, tags, tag) {
		vmath.Leave()
		for w := range words {
			var word uint64
			for i, t := range tags[w*64 : min(w*64+64, n)] {
				var bit uint64
				if t == tag {
					bit = 1
				}
				word |= bit << (i & 63)
			}
			words[w] = word
		}
	}
	if n%64 != 0 {
		words[n/64] &= 1<<(n%64) - 1
	}
	for _, word := range words {
		s.count += bits.OnesCount64(word)
	}
	return s.count
}

func (s *subset) words() []uint64 { return s.bits[:(s.n+63)/64] }

// list returns the members in order.
func (s *subset) list() []uint16 {
	if !s.listed {
		k := 0
		for w, word := range s.words() {
			// Four at a time, past the last if need be, since a branch for each is often mispredicted.
			end := k + bits.OnesCount64(word)
			for ok := true; ok; ok = word != 0 {
				next := s.places[k:]
				for j := range 4 {
					next[j] = uint16(w*64 + bits.TrailingZeros64(word))
					word &= word - 1
				}
				k += 4
			}
			k = end
		}
		s.listed = true
	}
	return s.places[:s.count]
}

// dense reports whether a pass over the block costs less than a step for each member.
func (s *subset) dense() bool { return s.count > s.n/16 }

// pack copies the members' elements of src to the start of dst.
func pack[T number](dst, src *column[T], s *subset) {
	if s.count == 0 || s.dense() && packWide(dst, src, s.words()) {
		return
	}
	vmath.Leave()
	for k, i := range s.list() {
		dst[k&(block-1)] = src[i&(block-1)]
	}
}

// unpack undoes pack. It leaves the other elements of dst as they are.
func unpack[T number](dst, src *column[T], s *subset) {
	if s.dense() && unpackWide(dst, src, s.words()) {
		return
	}
	vmath.Leave()
	for k, i := range s.list() {
		dst[i&(block-1)] = src[k&(block-1)]
	}
}
