package sparse

import (
	"bytes"

	"gophax/gocore/sparse/internal/elem"
	"gophax/gocore/sparse/internal/keylist"
	"gophax/internal/check"
	"gophax/internal/scratch"
)

// A positionFilter marks the low bits of some positions on an axis. It rejects most other positions, and is
// small however long the axis is. Its length is a power of two.
type positionFilter []uint8

// newPositionFilter returns a filter for an axis of the given size. It is longer, and so rejects more, if it is to
// be used on many entries.
func newPositionFilter[I Index](mem *scratch.Arena, positions []I, size, entries int) positionFilter {
	f := scratch.Zeros[uint8](mem, 1<<keylist.BitsFor(min(size, 64*len(positions)+entries/2)+1))
	for _, position := range positions {
		if int(position) < size {
			f[int(position)&(len(f)-1)] = 1
		}
	}
	return f
}

// passes returns 0 if a coordinate is not one of the filter's positions, and 1 if it may be. Every negative
// coordinate passes, since it has yet to be wrapped. The function is generic only so that the compiler inlines
// it into generic code.
func passes[N int](f positionFilter, coordinate N) int {
	return int(f[int(coordinate)&(len(f)-1)]) | int(uint(coordinate)>>63)
}

// rejects reports whether the filter is sure to reject all the positions from least to greatest.
func (f positionFilter) rejects(least, greatest int) bool {
	at := least & (len(f) - 1)
	return 0 <= least && least <= greatest && greatest-least < len(f)-at && bytes.IndexByte(f[at:][:greatest-least+1], 1) < 0
}

// An inverse maps a position on an axis back to the slices that take it, each named by its index in
// Slices.Indices. It is a hash table with linear probing, or a plain table if the axis is short.
type inverse[I Index] struct {
	size      int // of the axis
	positions []I // of each slice, or size if it is empty or an earlier slice has the same position
	slots     []I // 1 + the first slice that takes a position, or 0
	// These are nil unless a position repeats. next links the slices that take one position, from the first
	// of them, and ends with 0. For that first slice, repeats holds the number of the others.
	next, repeats []I
}

// newInverse inverts the slices s of an axis of the given size. It refuses more slices than I can count.
func newInverse[I Index](mem *scratch.Arena, s Slices[I], size int) (*inverse[I], error) {
	n := len(s.Indices)
	if int(I(n)) != n {
		return nil, check.Invalid("%d indices are too many to count in %T", n, I(0))
	}
	v := &inverse[I]{size: size, positions: scratch.Make[I](mem, n)}
	if err := Positions(v.positions, s.Indices, size, s.Mode); err != nil {
		return nil, err
	}
	slots := size
	if size > 64*n {
		slots = 1 << keylist.BitsFor(4*n)
	}
	v.slots = scratch.Zeros[I](mem, slots)
	for i, position := range v.positions {
		if int(position) == size {
			continue
		}
		slot := v.slot(int(position))
		if *slot == 0 {
			*slot = I(i + 1)
			continue
		}
		if v.next == nil {
			v.next, v.repeats = scratch.Zeros[I](mem, n), scratch.Zeros[I](mem, n)
		}
		first := *slot - 1
		v.positions[i], v.next[i], v.next[first] = I(size), v.next[first], I(i)
		v.repeats[first]++
	}
	return v, nil
}

// slot returns the slot that holds a position, or else the empty one where it belongs.
func (v *inverse[I]) slot(position int) *I {
	if len(v.slots) >= v.size {
		return &v.slots[position]
	}
	const golden = 0x9e3779b97f4a7c15
	hash := uint64(position) * golden
	for at := (hash ^ hash>>32) * golden >> 24; ; at++ {
		if slot := &v.slots[at&uint64(len(v.slots)-1)]; *slot == 0 || int(v.positions[*slot-1]) == position {
			return slot
		}
	}
}

// firstSlice returns the first slice that takes a stored coordinate, or -1 if none does.
func (v *inverse[I]) firstSlice(coordinate I) I {
	position, ok := elem.Wrap(int(coordinate), v.size)
	if !ok {
		return -1
	}
	return *v.slot(position) - 1
}

// table returns the plain table, which holds 1 + firstSlice at each position, or nil if v is a hash table.
func (v *inverse[I]) table() []I {
	if len(v.slots) < v.size {
		return nil
	}
	return v.slots[:v.size]
}

// copies returns how many slices take a position, given the first of them. It returns 1 if v is nil or the
// slice is padding.
func (v *inverse[I]) copies(slice I) int {
	if v == nil || uint(slice) >= uint(len(v.repeats)) {
		return 1
	}
	return 1 + int(v.repeats[slice])
}

// after returns the next slice that takes the same position as this one, or 0 if there is none.
func (v *inverse[I]) after(slice I) I {
	if v == nil || uint(slice) >= uint(len(v.next)) {
		return 0
	}
	return v.next[slice]
}
