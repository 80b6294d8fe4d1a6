package sparse

import (
	"context"
	"math"
	"slices"

	"gophax/gocore/sparse/internal/spmm"
	"gophax/internal/check"
	"gophax/internal/parallel"
	"gophax/internal/prefetch"
	"gophax/internal/scratch"
)

// Ordered is the type of an entry that has a maximum.
type Ordered interface {
	uint8 | uint32 | uint64 | int32 | int64 | float32 | float64
}

// Max is [Scatter] with the maximum in place of the sum. Duplicates are added first.
// The zeros that a does not store count too, and a NaN makes the maximum NaN.
func Max[T Ordered, I Index](ctx context.Context, out []T, a Array[T, I], axes []int) (err error) {
	var mem scratch.Arena
	defer mem.Release(&err)
	if _, err := a.checkDense(axes, "the result", len(out)); err != nil || len(out) == 0 {
		return err
	}
	if a.compressed() && a.Block == 1 && slices.Equal(axes, []int{0}) {
		if err := maxOfCanonicalRows(ctx, out, &a); err != errUnsorted {
			return err
		}
	}
	if a, err = asCanonical(ctx, &mem, a); err != nil {
		return err
	}
	places := project(&a.Pattern, axes...)
	r := reduction[T]{out: out, width: a.Block, rows: places, identity: lowest[T](), combine: maxTo[T]}
	fold := func(tops, values []T, bounds []int32) { spmm.MaxRuns(tops, values, bounds, r.identity) }
	if err := r.runWith(ctx, a.Data, maxRows[T], fold); err != nil {
		return err
	}
	extent := slices.Clone(a.Shape)
	for _, axis := range axes {
		extent[axis] = 1
	}
	// Each maximum is over `full` elements. If it is negative, and fewer are stored, it becomes 0.
	full, stored := check.Product(extent...), scratch.Zeros[int64](&mem, places.size)
	if full <= a.NSE() && slices.ContainsFunc(out, func(v T) bool { return v < 0 }) {
		counter := reduction[int64]{out: stored, width: 1, rows: places, combine: addTo[int64]}
		counter.start = func(mem *scratch.Arena, grouped bool) rangeKernel[int64] {
			return counter.byBlocks(mem, grouped, countRows)
		}
		if err := counter.run(ctx); err != nil {
			return err
		}
	}
	return parallel.For(ctx, len(stored), grainFor(a.Block), func(lo, hi int) error {
		for i := lo * a.Block; i < hi*a.Block; i++ {
			if out[i] < 0 && int(stored[i/a.Block]) < full {
				out[i] = 0
			}
		}
		return nil
	})
}

// maxOfCanonicalRows is Max for compressed rows, and returns errUnsorted if they are not canonical. A
// row's maximum is at least 0 unless the row stores every column.
func maxOfCanonicalRows[T Ordered, I Index](ctx context.Context, out []T, a *Array[T, I]) error {
	low := []T{lowest[T]()}
	return eachCanonicalPart(ctx, &a.Pattern, 1, func(first, end int) {
		var buffer [rowBlock]int32
		tops, starts := out[first:end], a.Indptr[first:end+1]
		repeat(tops, low)
		a.rowBlocks(buffer[:], int(starts[0]), int(starts[len(tops)]), func(row, lo, hi int, bounds []int32) {
			prefetch.Range(a.Data, hi+rowBlock, hi-lo)
			earlier := out[row]
			spmm.MaxRuns(out[row:], a.Data[lo:], bounds, low[0])
			out[row] = max(out[row], earlier)
		})
		for i, top := range tops {
			if int(starts[i+1]-starts[i]) < a.Shape[1] {
				tops[i] = max(top, 0)
			}
		}
	})
}

func maxRows[T Ordered](out []T, rows []int, data []T, width int) {
	for i, row := range rows {
		if row != padding && width == 1 {
			out[row] = max(out[row], data[i])
		} else if row != padding {
			maxTo(out[row*width:][:width], data[i*width:])
		}
	}
}

func countRows(counts []int64, rows []int, _ int) {
	for _, row := range rows {
		if row != padding {
			counts[row]++
		}
	}
}

func maxTo[T Ordered](dst, src []T) {
	for i, v := range src[:len(dst)] {
		if v > dst[i] || v != v {
			dst[i] = v
		}
	}
}

func lowest[T Ordered]() (low T) {
	switch low := any(&low).(type) {
	case *int32:
		*low = math.MinInt32
	case *int64:
		*low = math.MinInt64
	case *float32:
		*low = float32(math.Inf(-1))
	case *float64:
		*low = math.Inf(-1)
	}
	return low
}
