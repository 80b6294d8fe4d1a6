package sparse

import (
	"context"
	"math"

	"gophax/internal/scratch"
)

// Scatter sets out to a as a dense array with only the given axes, in that order, and
// then the block. It sums over the other axes.
func Scatter[T Value, I Index](ctx context.Context, out []T, a Array[T, I], axes []int) error {
	places, err := a.onto(axes, "the result", len(out))
	if err != nil {
		return err
	}
	return sumInto(ctx, out, places, a.Block, func(out []T, rows []int, lo int) {
		addRows(out, rows, a.Data[lo*a.Block:], a.Block)
	})
}

// onto checks a against a dense operand that has the given axes and then the block.
func (a *Array[T, I]) onto(axes []int, name string, length int) (projection, error) {
	if err := a.check(); err != nil {
		return projection{}, err
	}
	return projectOnto(&a.Pattern, axes, name, length, a.Block)
}

func sumInto[T Value](ctx context.Context, out []T, rows projection, width int, kernel rowKernel[T]) error {
	r := reduction[T]{out: out, width: width, rows: rows, combine: addTo[T]}
	r.start = func(*scratch.Arena) rowKernel[T] { return kernel }
	return r.run(ctx)
}

func addRows[T Value](out []T, rows []int, data []T, width int) {
	for i := 0; i < len(rows); i++ {
		row := rows[i]
		switch {
		case row == padding:
		case width > 1:
			addTo(out[row*width:][:width], data[i*width:])
		default:
			sum := data[i]
			for ; i+1 < len(rows) && rows[i+1] == row; i++ {
				sum = plus(sum, data[i+1])
			}
			out[row] = plus(out[row], sum)
		}
	}
}

// Gather sets out's data to the values of dense at its entries, and to zero at its
// padding. It is the transpose of [Scatter], and dense is laid out as there.
func Gather[T Value, I Index](ctx context.Context, out Array[T, I], dense []T, axes []int) error {
	places, err := out.onto(axes, "the dense operand", len(dense))
	if err != nil || len(out.Data) == 0 {
		return err
	}
	block := out.Block
	return places.each(ctx, grainFor(block), func(places []int, lo int) {
		data := out.Data[lo*block:]
		for i, place := range places {
			switch {
			case place == padding:
				clear(data[i*block:][:block])
			case block == 1:
				data[i] = dense[place]
			default:
				copy(data[i*block:][:block], dense[place*block:])
			}
		}
	})
}

// Ordered is the type of an entry that has a maximum.
type Ordered interface {
	uint8 | uint32 | uint64 | int32 | int64 | float32 | float64
}

// Max is [Scatter] with the maximum in place of the sum. The zeros that a does not
// store count too, and NaN wins. a must have no duplicates.
func Max[T Ordered, I Index](ctx context.Context, out []T, a Array[T, I], axes []int) (err error) {
	var mem scratch.Arena
	defer mem.Release(&err)
	places, err := a.onto(axes, "the result", len(out))
	if err != nil || len(out) == 0 {
		return err
	}
	block := a.Block
	r := reduction[T]{out: out, width: block, rows: places, identity: lowest[T](), combine: maxTo[T]}
	r.start = func(*scratch.Arena) rowKernel[T] {
		return func(out []T, rows []int, lo int) {
			for i, row := range rows {
				if row != padding {
					maxTo(out[row*block:][:block], a.Data[(lo+i)*block:])
				}
			}
		}
	}
	if err := r.run(ctx); err != nil {
		return err
	}
	stored := scratch.Make[int64](&mem, places.size)
	extent := append([]int(nil), a.Shape...)
	for _, axis := range axes {
		extent[axis] = 1
	}
	full := product(extent...)
	if full > a.NSE() {
		clear(stored)
	} else if err := sumInto(ctx, stored, places, 1, countRows); err != nil {
		return err
	}
	for place, count := range stored {
		if int(count) < full {
			for i := place * block; i < (place+1)*block; i++ {
				out[i] = max(out[i], 0)
			}
		}
	}
	return nil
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
