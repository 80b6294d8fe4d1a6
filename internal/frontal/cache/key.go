package cache

import (
	"bytes"
	"context"
	"hash/maphash"
	"slices"
	"sync/atomic"

	"gophax/internal/parallel"
	"gophax/internal/scratch"
)

// A Key identifies a value by the bytes of its inputs, and by a comparable tag that says what was computed.
type Key struct {
	Tag   any
	Parts [][]byte
}

var seed = maphash.MakeSeed()

// A part of a key that has more bytes than this is read in chunks of this size, on all threads.
const chunk = 2 << 20

// sumOverChunks adds up a function of each chunk of a long part.
func sumOverChunks(length int, of func(lo, hi int) uint64) uint64 {
	var sum atomic.Uint64
	// This is too short to need stopping, and cannot fail.
	_ = parallel.For(context.Background(), length, chunk, func(lo, hi int) error {
		sum.Add(of(lo, hi))
		return nil
	})
	return sum.Load()
}

func (k Key) hash() uint64 {
	sum := maphash.Comparable(seed, k.Tag)
	for _, part := range k.Parts {
		if sum *= 0x9e3779b97f4a7c15; len(part) <= chunk {
			sum += maphash.Bytes(seed, part)
		} else {
			sum += sumOverChunks(len(part), func(lo, hi int) uint64 { return maphash.Bytes(seed, part[lo:hi]) * uint64(2*lo/chunk+1) })
		}
	}
	return sum
}

func (k Key) equal(other Key) bool {
	return k.Tag == other.Tag && slices.EqualFunc(k.Parts, other.Parts, func(a, b []byte) bool {
		if len(a) <= chunk || len(a) != len(b) {
			return bytes.Equal(a, b)
		}
		return sumOverChunks(len(a), func(lo, hi int) uint64 { return uint64(bytes.Compare(a[lo:hi], b[lo:hi]) & 1) }) == 0
	})
}

// set makes k a copy of another key, in k's own memory where that is enough.
func (k *Key) set(mem *scratch.Arena, other Key) {
	k.Tag, k.Parts = other.Tag, slices.Grow(k.Parts[:0], len(other.Parts))[:len(other.Parts)]
	for i, part := range other.Parts {
		to := scratch.Resize(mem, k.Parts[i], len(part))
		sumOverChunks(len(part), func(lo, hi int) uint64 { return uint64(copy(to[lo:hi], part[lo:hi])) })
		k.Parts[i] = to
	}
}
