package sparse

import (
	"cmp"
	"context"
	"slices"

	"gophax/gocore/sparse/internal/spmm"
	"gophax/internal/check"
	"gophax/internal/parallel"
	"gophax/internal/scratch"
)

// Gather sets out's data to the values of dense at its entries, and to zero at its
// padding. It is the transpose of [Scatter], and dense is laid out as there.
func Gather[T Value, I Index](ctx context.Context, out Array[T, I], dense []T, axes []int) error {
	return gather(ctx, &out, nil, dense, axes)
}

// Scale is [Gather] with each value multiplied by that of a, which is an array of scalars. It
// writes the products to out, which is laid out like a's data.
func Scale[T Value, I Index](ctx context.Context, out []T, a Array[T, I], dense []T, axes []int) error {
	if a.Block != 1 || len(a.Data) != len(out) {
		return check.Invalid("a has %d values in blocks of %d, but must have %d scalars, as the result does", len(a.Data), a.Block, len(out))
	}
	return gather(ctx, &Array[T, I]{a.Pattern, out, 1}, a.Data, dense, axes)
}

// gather is Gather if factors is nil, and otherwise Scale.
func gather[T Value, I Index](ctx context.Context, out *Array[T, I], factors, dense []T, axes []int) error {
	places, err := out.checkDense(axes, "the dense operand", len(dense))
	if err != nil || len(out.Data) == 0 {
		return err
	}
	block := out.Block
	factorsFrom := func(lo int) []T { return factors[min(lo, len(factors)):] }
	switch {
	case block == 1 && out.compressed() && slices.Equal(axes, []int{0}):
		return repeatRows(ctx, out, dense, func(lo, hi int) {
			if factors != nil {
				multiplyInto(out.Data[lo:hi], factors[lo:], out.Data[lo:])
			}
			if !spmm.InRange(out.Indices[lo:hi], 1, out.Shape[1]) {
				spmm.ClearPadding(out.Data[lo:hi], out.Indices[lo:], 1, out.Shape[1])
			}
		})
	case block == 1 && out.stride() == 1 && slices.Equal(axes, []int{len(out.Shape) - 1}):
		return eachStored(ctx, out, func(*scratch.Arena) parallel.Body {
			return func(lo, hi int) error {
				spmm.Gather(out.Data[lo:hi], factorsFrom(lo), out.Indices[lo:], dense)
				return nil
			}
		})
	}
	return places.each(ctx, grainFor(block), func(places []int, lo int) {
		data := out.Data[lo*block:]
		if block == 1 {
			gatherScalars(data, factorsFrom(lo), dense, places)
			return
		}
		for i, place := range places {
			if place == padding {
				clear(data[i*block:][:block])
			} else {
				copy(data[i*block:][:block], dense[place*block:])
			}
		}
	})
}

func gatherScalars[T Value](dst, factors, dense []T, places []int) {
	dst = dst[:len(places)]
	for i, place := range places {
		if uint(place) < uint(len(dense)) {
			dst[i] = dense[place]
		} else {
			dst[i] = 0
		}
	}
	for i, factor := range factors[:min(len(factors), len(places))] {
		if places[i] != padding {
			dst[i] *= factor
		}
	}
}

func multiplyInto[T Value](dst, a, b []T) {
	a, b = a[:len(dst)], b[:len(dst)]
	for i := range dst {
		dst[i] = a[i] * b[i]
	}
}

// repeatRows gives each entry of a compressed matrix the value that dense has for its row. It calls the
// function finish after each block, with the range of its entries.
func repeatRows[T Value, I Index](ctx context.Context, out *Array[T, I], dense []T, finish func(lo, hi int)) error {
	return eachStored(ctx, out, func(mem *scratch.Arena) parallel.Body {
		buffer := boundsBuffer(mem, &out.Pattern)
		return func(lo, end int) error {
			out.rowBlocks(buffer, lo, end, func(row, lo, hi int, bounds []int32) {
				spmm.Repeat(out.Data[lo:end], dense[row:], bounds)
				finish(lo, hi)
			})
			return nil
		}
	})
}

// eachStored is a parallel loop over the scalar entries of out. It leaves out those after the last compressed
// row, and sets them to 0.
func eachStored[T Value, I Index](ctx context.Context, out *Array[T, I], start func(*scratch.Arena) parallel.Body) error {
	count := out.NSE()
	if out.compressed() {
		count = int(out.Indptr[out.Shape[0]])
	}
	return cmp.Or(parallel.Prefault(ctx, out.Data), parallel.ForWith(ctx, count, 2*chunkSize, start), fill(ctx, out.Data[count:], 0))
}
