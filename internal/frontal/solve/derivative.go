package solve

import (
	"context"
	"math"

	"gophax/internal/frontal"
	"gophax/internal/frontal/cache"
	"gophax/internal/frontal/kernel"
	"gophax/internal/frontal/symbolic"
	"gophax/internal/scratch"
)

// InvertAlong gives the mixed derivative of [Group.Invert] along some tangents of the values. It may
// call store on several threads at once.
//
// The lower left block of the inverse of [A 0; T A] is −A⁻¹ T A⁻¹, the derivative of A⁻¹ along T. For several
// tangents, take a block row and column for each subset of them: the lower left block is then their mixed
// derivative. Selected inversion gives the transposed inverse only at stored entries, so the upper right block
// stores zeros in the pattern of A.
//
// That costs tens of factorisations. One tangent of a real Definite matrix differentiates the factors instead.
// Markowitz's method gives no inverse, so an analysis that chose it gets [frontal.ErrNeedsPlan].
func (b *Batch[T]) InvertAlong(ctx context.Context, tangents []Values[T], store func(system int, z []T, outcome frontal.Outcome)) error {
	if b.Markowitz {
		return frontal.ErrNeedsPlan
	}
	if len(tangents) == 0 || b.Singular {
		return b.Each(ctx, func(*scratch.Arena) func(*Group[T]) error {
			return func(g *Group[T]) error {
				return g.Invert(func(system int, z []T) { store(g.First+system, z, g.Outcome(system)) })
			}
		})
	}
	if len(tangents) == 1 && b.Symmetric() {
		return b.Unpacked().Each(ctx, func(mem *scratch.Arena) func(*Group[T]) error {
			z := scratch.Make[T](mem, len(b.Entries))
			return func(g *Group[T]) (err error) {
				for system := 0; err == nil && system < g.Count; system++ {
					// z is the tangent's buffer too, which is read in full before the result is written.
					err = g.invertWithOwnFactors(system, z, tangents[0](g.First+system, func() []T { return z }))
					store(g.First+system, z, g.Outcome(system))
				}
				return err
			}
		})
	}
	var mem scratch.Arena
	defer mem.Reset()
	tiles, form := tilesFor(len(tangents), b.Kind == frontal.Definite), b.Form
	if form.N <<= len(tangents); form.Kind == frontal.Definite {
		form.Kind = frontal.Positive // the larger matrix is not Hermitian, but needs no pivoting either
	}
	if form.Use.IsSingle() && b.Count > 1 {
		form.Use = frontal.UseFor(b.Count, form.N) // one matrix is shared, but its tangents differ
	}
	entries := func(mem *scratch.Arena) ([]frontal.Entry, error) { return b.tileEntries(mem, tiles), nil }
	key := cache.Key{Tag: "derivative", Parts: [][]byte{frontal.Bytes([]uint64{b.ID, uint64(len(tangents))})}}
	exponents := scratch.Make[int](&mem, b.Count)
	return WithAnalysis(ctx, form, key, entries, func(a *symbolic.Analysis) error {
		larger := Batch[T]{Analysis: a, Count: b.Count, Precision: b.Precision, Lenient: b.Lenient, Transient: true, Values: func(system int, buffer func() []T) []T {
			exponents[system] = b.tileValues(buffer(), system, tiles, tangents)
			return buffer()
		}}
		return larger.InvertAlong(ctx, nil, func(system int, z []T, outcome frontal.Outcome) {
			z = z[:len(b.Entries)]
			numbers := frontal.Floats(z)
			for i, x := range numbers {
				numbers[i] = math.Ldexp(x, -exponents[system])
			}
			store(system, z, outcome)
		})
	})
}

// A tile is a copy of the pattern, or of its transpose, in the larger matrix.
type tile struct {
	row, column int32 // of its block; each is a bit mask that names a subset of the tangents
	source      int   // 0 for the matrix, 1+i for tangent i, or frontal.None for zeros
	mirrored    bool
}

// tilesFor lists the tiles, with the block of zeros first. If hermitian is set, each other block is the
// Hermitian part of its source, and has two tiles: half the source, and half its conjugate transpose.
func tilesFor(tangents int, hermitian bool) []tile {
	all := int32(1)<<tangents - 1
	tiles := []tile{{0, all, frontal.None, false}}
	for source := 0; source <= tangents; source++ {
		bit := int32(1) << source >> 1
		for set := range all + 1 {
			if set&bit != bit {
				continue
			}
			if tiles = append(tiles, tile{set, set &^ bit, source, false}); hermitian {
				tiles = append(tiles, tile{set, set &^ bit, source, true})
			}
		}
	}
	return tiles
}

func (b *Batch[T]) tileEntries(mem *scratch.Arena, tiles []tile) []frontal.Entry {
	tiled, n := scratch.Make[frontal.Entry](mem, len(tiles)*len(b.Entries))[:0], int32(b.N)
	for _, t := range tiles {
		for _, e := range b.Entries {
			if e.Row >= 0 {
				if t.mirrored {
					e.Row, e.Column = e.Column, e.Row
				}
				e = frontal.Entry{Row: t.row*n + e.Row, Column: t.column*n + e.Column}
			}
			tiled = append(tiled, e)
		}
	}
	return tiled
}

// tileValues fills the tiles of one system. It scales each tangent to about 2⁻⁴⁰ times the matrix, so
// that none of its entries becomes a pivot. That scales the derivative by 2 to the power total.
func (b *Batch[T]) tileValues(tiled []T, system int, tiles []tile, tangents []Values[T]) (total int) {
	count, matrixExponent := len(b.Entries), 0
	for i, t := range tiles {
		part := tiled[i*count:][:count]
		switch {
		case t.source == frontal.None:
			clear(part)
			continue
		case t.source == tiles[i-1].source:
			copy(part, tiled[(i-1)*count:])
			for k := 0; t.mirrored != tiles[i-1].mirrored && k < count; k++ {
				part[k] = frontal.Conj(part[k])
			}
			continue
		}
		values := b.Values
		if t.source > 0 {
			values = tangents[t.source-1]
		}
		copy(part, values(system, func() []T { return part }))
		largest := kernel.LeastNormal
		for k, x := range part {
			if size := frontal.Abs1(x); size > largest && b.Entries[k].Row >= 0 {
				largest = size
			}
		}
		exponent := 0
		if t.source == 0 {
			matrixExponent = math.Ilogb(largest)
		} else if largest > kernel.LeastNormal {
			exponent = min(max(matrixExponent-math.Ilogb(largest)-40, -1000), 1000)
		}
		if total += exponent; b.Kind == frontal.Definite {
			exponent-- // each of a block's two tiles holds half the source
		}
		for k := range part {
			part[k] = frontal.Scaled(part[k], frontal.PowerOfTwo(exponent))
		}
	}
	return total
}
