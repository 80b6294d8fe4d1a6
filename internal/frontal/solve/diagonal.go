package solve

import (
	"context"
	"slices"

	"gophax/internal/frontal"
	"gophax/internal/frontal/cache"
	"gophax/internal/frontal/symbolic"
	"gophax/internal/scratch"
)

// WithDiagonal calls use with the same matrices, in a pattern that has every element of the diagonal. Any
// zeros that this takes are stored after the other entries. diagonal[i] is the index of one entry at (i, i).
func (b *Batch[T]) WithDiagonal(ctx context.Context, use func(b *Batch[T], diagonal []int32) error) error {
	var mem scratch.Arena
	defer mem.Reset()
	diagonal := scratch.Make[int32](&mem, b.N)
	for i := range diagonal {
		diagonal[i] = frontal.None
	}
	for k, e := range b.Entries {
		if e.Row >= 0 && e.Row == e.Column {
			diagonal[e.Row] = int32(k)
		}
	}
	// A matrix that is singular, or has a zero on its diagonal and may not pivot, has no factors. It needs no
	// new entries, and 0 can stand for the index of each missing one.
	if b.Singular || b.Kind != frontal.General || !slices.Contains(diagonal, frontal.None) {
		for i, k := range diagonal {
			diagonal[i] = max(k, 0)
		}
		return use(b, diagonal)
	}
	entries := append(scratch.Make[frontal.Entry](&mem, len(b.Entries)+b.N)[:0], b.Entries...)
	for i := range int32(b.N) {
		if diagonal[i] == frontal.None {
			diagonal[i], entries = int32(len(entries)), append(entries, frontal.Entry{Row: i, Column: i})
		}
	}
	key := cache.Key{Tag: "diagonal", Parts: [][]byte{frontal.Bytes([]uint64{b.ID})}}
	return WithAnalysis(ctx, b.Form, key, func(mem *scratch.Arena) ([]frontal.Entry, error) {
		return append(scratch.Make[frontal.Entry](mem, len(entries))[:0], entries...), nil
	}, func(a *symbolic.Analysis) error {
		padded := *b
		padded.Analysis, padded.Values = a, b.Values.Padded(len(b.Entries))
		return use(&padded, diagonal)
	})
}

// Padded extends v, which has count values for each system, with zeros to the end of the buffer.
func (v Values[T]) Padded(count int) Values[T] {
	return func(system int, buffer func() []T) []T {
		all := buffer()
		copy(all, v(system, func() []T { return all[:count] }))
		clear(all[count:])
		return all
	}
}
