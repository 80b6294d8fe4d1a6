// Package scratch allocates a kernel's working memory so that running out of it is an ordinary error.
//
// A failed Go allocation ends the process, so whatever grows with the input is
// mapped from the system instead:
//
//	func Kernel(n int) (err error) {
//		var mem scratch.Arena
//		defer mem.Release(&err)
//		counts := scratch.Zeros[int32](&mem, n)
//		...
//
// Element types must hold no pointers, since the collector does not see the memory.
package scratch

import (
	"errors"
	"fmt"
	"math/bits"
	"sync"
	"unsafe"
)

// ErrMemory is the kind of error that a refused allocation becomes.
var ErrMemory = errors.New("out of memory")

const (
	alignment = 64       // a cache line, and the widest vector
	smallSize = 64 << 10 // the size of a block that is shared by requests of up to half this size
	maxBytes  = 1 << 46  // more than any machine maps
)

// An Arena owns allocations until it is released. Its zero value is ready for
// use, by one goroutine at a time.
type Arena struct {
	blocks   *block
	spare    []byte // what is left of the latest small block
	deferred []func()
}

// Defer makes the arena call release when it next frees its allocations. So a resource that the arena does not own,
// such as an item of a cache, can be held for as long as they last.
func (a *Arena) Defer(release func()) { a.deferred = append(a.deferred, release) }

func (a *Arena) runDeferred() {
	if a.deferred != nil {
		for _, release := range a.deferred {
			release()
		}
		a.deferred = nil
	}
}

var arenas = sync.Pool{New: func() any { return new(Arena) }}

// Borrow returns an empty arena from a pool. Use it where a local Arena would escape to the Go heap.
func Borrow() *Arena { return arenas.Get().(*Arena) }

// Return frees every allocation of a borrowed arena, which must not be used again.
func (a *Arena) Return() {
	a.Reset()
	arenas.Put(a)
}

// allocationFailure is the panic that carries a failed allocation to Release.
type allocationFailure struct{ bytes float64 }

// Release frees every allocation. It must be deferred directly: if an
// allocation failed, it stops the panic and stores an ErrMemory in *err.
func (a *Arena) Release(err *error) {
	a.Reset()
	if p := recover(); p != nil {
		if *err = AsError(p); *err == nil {
			panic(p)
		}
	}
}

// Reset frees every allocation, and leaves the arena ready for more.
func (a *Arena) Reset() {
	a.runDeferred()
	for a.blocks != nil {
		b := a.blocks
		a.blocks, b.next = b.next, nil
		if len(b.data) != smallSize || !a.smallSlot().CompareAndSwap(nil, b) {
			putBlock(b)
		}
	}
	a.spare = nil
}

// Discard is like [Arena.Reset], but returns the memory to the system at once. It suits a kernel that is so
// large that cached blocks would add to its peak, and seldom be used again.
func (a *Arena) Discard() {
	a.runDeferred()
	for ; a.blocks != nil; a.blocks = a.blocks.next {
		a.blocks.unmap()
	}
	a.spare = nil
}

// Bytes returns how much memory the arena holds.
func (a *Arena) Bytes() (n int) {
	for b := a.blocks; b != nil; b = b.next {
		n += len(b.data)
	}
	return n
}

// AsError returns the ErrMemory that a recovered panic stands for, or else nil.
func AsError(recovered any) error {
	r, ok := recovered.(allocationFailure)
	if !ok {
		return nil
	}
	return fmt.Errorf("%w: the system refused %.1f MB of working memory. Free some, or pass less at once",
		ErrMemory, r.bytes/1e6)
}

// Make returns n elements with arbitrary contents, aligned to 64 bytes.
func Make[T any](a *Arena, n int) []T {
	s, _ := allocate[T](a, n)
	return s
}

// Zeros returns n zeros, aligned to 64 bytes.
func Zeros[T any](a *Arena, n int) []T {
	s, zeroed := allocate[T](a, n)
	if !zeroed {
		clear(s)
	}
	return s
}

// Grow returns s with room for n more elements, so that append will not allocate on the Go heap. The
// old storage stays allocated until the arena is released.
func Grow[T any](a *Arena, s []T, n int) []T {
	if n <= cap(s)-len(s) {
		return s
	}
	grown := Make[T](a, max(len(s)+n, 2*cap(s)))
	return grown[:copy(grown, s)]
}

// Resize returns n elements with arbitrary contents, in the storage of s if they fit there.
func Resize[T any](a *Arena, s []T, n int) []T { return Grow(a, s[:0], n)[:n] }

func allocate[T any](a *Arena, n int) (s []T, zeroed bool) {
	over, size := bits.Mul64(uint64(n), uint64(unsafe.Sizeof(s[0])))
	if over != 0 || size > maxBytes {
		panic(allocationFailure{float64(uint64(n)) * float64(unsafe.Sizeof(s[0]))})
	}
	if size == 0 {
		return make([]T, n), true
	}
	raw, zeroed := a.bytes((int(size) + alignment - 1) &^ (alignment - 1))
	return unsafe.Slice((*T)(unsafe.Pointer(&raw[0])), n), zeroed
}

func (a *Arena) bytes(size int) (raw []byte, zeroed bool) {
	if size > smallSize/2 {
		return a.newBlock(size)
	}
	if size > len(a.spare) {
		a.spare, _ = a.newBlock(smallSize)
	}
	raw, a.spare = a.spare[:size], a.spare[size:]
	return raw, false
}

func (a *Arena) newBlock(size int) (raw []byte, zeroed bool) {
	var b *block
	if size <= smallSize {
		b = a.smallSlot().Swap(nil)
	}
	if b == nil {
		if b, zeroed = getBlock(size); b == nil {
			panic(allocationFailure{float64(size)})
		}
	}
	b.next, a.blocks = a.blocks, b
	return b.data, zeroed
}
