package block

import (
	"math/bits"
	"unsafe"

	"gophax/internal/vec"
)

// A Subset is some of a block's n elements. Work that only they need is done on packed copies, so that
// it fills whole vectors.
type Subset struct {
	bits   [Size / 64]uint64
	n      int
	Count  int // of members
	places [Size + 4]uint16
	listed bool // places is up to date
}

// Choose makes s the elements among the first n that have the given tag, and counts them.
func Choose[W float](s *Subset, tags *Column[W], tag W, n int) int {
	words := s.bits[:(n+63)/64]
	if !markAVX(words, tags, tag) {
		vec.Leave()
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
	return s.Recount(n)
}

// Marks returns a bit for each element, for a kernel to write before it calls Recount.
func (s *Subset) Marks() *[Size / 64]uint64 { return &s.bits }

// Recount makes s the elements among the first n that are marked, and counts them.
func (s *Subset) Recount(n int) int {
	s.n, s.Count, s.listed = n, 0, false
	words := s.words()
	if n%64 != 0 {
		words[n/64] &= 1<<(n%64) - 1
	}
	for _, word := range words {
		s.Count += bits.OnesCount64(word)
	}
	return s.Count
}

func (s *Subset) words() []uint64 { return s.bits[:(s.n+63)/64] }

// List returns the members in order.
func (s *Subset) List() []uint16 {
	if !s.listed {
		k := 0
		for w, word := range s.words() {
			// This lists four members at a time, and may write past the last, since a branch for each
			// would often be mispredicted.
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
	return s.places[:s.Count]
}

// Clear leaves s without members.
func (s *Subset) Clear() { s.n, s.Count = 0, 0 }

// dense reports whether a pass over the block costs less than a step for each member.
func dense[T number](s *Subset) bool { return s.Count*vec.Bits() > s.n*int(unsafe.Sizeof(T(0)))*6 }

// Pack copies the members' elements of src to the start of dst.
func Pack[T number](dst, src *Column[T], s *Subset) {
	if s.Count == 0 || dense[T](s) && packAVX(dst, src, s.words()) {
		return
	}
	vec.Leave()
	for k, i := range s.List() {
		dst[k&(Size-1)] = src[i&(Size-1)]
	}
}

// Unpack undoes Pack. It leaves the other elements of dst as they are.
func Unpack[T number](dst, src *Column[T], s *Subset) {
	if dense[T](s) && unpackAVX(dst, src, s.words()) {
		return
	}
	vec.Leave()
	for k, i := range s.List() {
		dst[i&(Size-1)] = src[k&(Size-1)]
	}
}
