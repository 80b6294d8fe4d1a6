package sparse

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gophax/gocore/sparse/internal/spmm"
	"gophax/internal/check"
	"gophax/internal/parallel"
	"gophax/internal/scratch"
	"gophax/internal/vec"
)

// Softmax sets out, which is laid out like a's data, to the softmax over each group of
// entries that agree on the given axes. Duplicates are not added, and padding gets zeros.
func Softmax[T float32 | float64, I Index](ctx context.Context, out []T, a Array[T, I], axes []int) (err error) {
	var mem scratch.Arena
	defer mem.Release(&err)
	if err := cmp.Or(a.check(), checkAxes(axes, a.Shape), check.Length("the result", len(out), a.NSE(), a.Block)); err != nil {
		return err
	}
	if a.compressed() && slices.Equal(axes, []int{0}) {
		if err := softmaxOfRows(ctx, out, &a); err != errUnsorted {
			return err
		}
	}
	_, o, err := sortByKey(ctx, &mem, keyAxes{&a.Pattern, axes})
	if err != nil {
		return err
	}
	if len(o.Keys) < a.NSE() {
		if err := fill(ctx, out, 0); err != nil {
			return err
		}
	}
	return softmaxOfGroups(ctx, out, &a, o.Order, len(o.Keys), func(starts []int32, lo, hi int) (n, end int, err error) {
		for i := lo; i < hi; i++ {
			starts[n] = int32(i - lo)
			n += vec.OneIf(i == 0 || o.Keys[i] != o.Keys[i-1])
		}
		return n, o.GroupStart(hi), nil
	})
}

// softmaxOfRows is Softmax for compressed rows. It returns errUnsorted if a row has padding, or a negative column.
func softmaxOfRows[T float32 | float64, I Index](ctx context.Context, out []T, a *Array[T, I]) error {
	count := int(a.Indptr[a.Shape[0]])
	err := softmaxOfGroups(ctx, out, a, nil, count, func(starts []int32, lo, hi int) (n, end int, err error) {
		if !spmm.InRange(a.Indices[lo:hi], 1, a.Shape[1]) {
			return 0, 0, errUnsorted
		}
		row, _ := slices.BinarySearch(a.Indptr, I(lo))
		for ; int(a.Indptr[row]) < hi; row++ {
			starts[n] = int32(int(a.Indptr[row]) - lo)
			n += vec.OneIf(a.Indptr[row] < a.Indptr[row+1])
		}
		return n, int(a.Indptr[row]), nil
	})
	return cmp.Or(err, fill(ctx, out[count*a.Block:], 0))
}

// A groupFinder lists the n groups that start among the sorted entries from lo to hi, by their
// distances from lo. The last of them stops before the entry end.
type groupFinder = func(starts []int32, lo, hi int) (n, end int, err error)

// softmaxOfGroups is Softmax for count entries, which are grouped when taken in the given order. A nil order is
// the stored one. It works in float64.
func softmaxOfGroups[T float32 | float64, I Index](ctx context.Context, out []T, a *Array[T, I], order []int, count int, find groupFinder) error {
	grain, block := grainFor(32*a.Block), a.Block
	return parallel.ForWith(ctx, count, grain, func(mem *scratch.Arena) parallel.Body {
		var buffer []float64
		bounds, totals := scratch.Make[int32](mem, min(grain, count)+1), scratch.Make[float64](mem, min(grain, count))
		return func(lo, hi int) error {
			n, end, err := find(bounds, lo, hi)
			if err != nil || n == 0 {
				return err
			} else if end-lo > math.MaxInt32 {
				return check.Invalid("a group has about %d entries, but the limit for a softmax is 2³¹", end-lo)
			}
			bounds[n] = int32(end - lo)
			// The buffer's first half has the weights, and its second has their factors. Both are indexed from lo.
			room := end - lo + spmm.Overrun
			buffer = scratch.Resize(mem, buffer, 2*room)
			first := lo + int(bounds[0])
			weights, factors := buffer[bounds[0]:end-lo], buffer[room:][bounds[0]:end-lo]
			// MaxRuns reads a little past the weights, and takes its slow path if it meets a NaN there.
			clear(buffer[end-lo : room])
			for j := range block {
				if order == nil && block == 1 {
					convert(weights, a.Data[first:end])
				} else {
					for i := range weights {
						weights[i] = float64(a.Data[entryAt(order, first+i)*block+j])
					}
				}
				exponentiate(buffer[:room], buffer[room:2*room], totals[:n], bounds[:n+1])
				if order == nil && block == 1 {
					convertProducts(out[first:end], weights, factors)
				} else {
					for i, w := range weights {
						out[entryAt(order, first+i)*block+j] = T(w * factors[i])
					}
				}
			}
			return nil
		}
	})
}

// entryAt returns the entry that is number i in the order.
func entryAt(order []int, i int) int {
	if order == nil {
		return i
	}
	return order[i]
}

// exponentiate replaces the weights by their exponentials, scaled so that the greatest in each run is 1. It
// sets the factors to the reciprocals of their run's sum. totals is scratch, with a value for each run.
func exponentiate(weights, factors, totals []float64, bounds []int32) {
	lo, hi := bounds[0], bounds[len(bounds)-1]
	spmm.MaxRuns(totals, weights, bounds, math.Inf(-1))
	spmm.Repeat(factors, totals, bounds)
	if vec.On() {
		spmm.ExpVector(weights[lo:hi], factors[lo:hi])
	} else {
		for i := lo; i < hi; i++ {
			weights[i] = math.Exp(weights[i] - factors[i])
		}
	}
	spmm.SumRuns(totals, weights, bounds)
	for i, sum := range totals {
		totals[i] = 1 / sum
	}
	spmm.Repeat(factors, totals, bounds)
}

func convert[T float32 | float64](dst []float64, src []T) {
	for i, v := range src[:len(dst)] {
		dst[i] = float64(v)
	}
}

func convertProducts[T float32 | float64](dst []T, a, b []float64) {
	a, b = a[:len(dst)], b[:len(dst)]
	for i := range dst {
		dst[i] = T(a[i] * b[i])
	}
}
