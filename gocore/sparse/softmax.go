package sparse

import (
	"cmp"
	"context"
	"math"

	"gophax/gocore/sparse/internal/keylist"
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
	_, o, err := sortByKey(ctx, &mem, keyAxes{&a.Pattern, axes})
	if err != nil {
		return err
	}
	if err := fill(ctx, out, 0); err != nil {
		return err
	}
	return parallel.ForWith(ctx, len(o.Keys), grainFor(8*a.Block), func(mem *scratch.Arena) parallel.Body {
		var weights []float64
		bounds := scratch.Make[int](mem, min(grainFor(8*a.Block), len(o.Keys))+1)
		return func(lo, hi int) error {
			// A chunk owns the groups that start in it. bounds lists their starts, and then the end of the last.
			end, n := o.GroupStart(hi), 0
			for i := lo; i < hi; i++ {
				bounds[n] = i
				n += vec.OneIf(i == 0 || o.Keys[i] != o.Keys[i-1])
			}
			bounds[n] = end
			weights = scratch.Resize(mem, weights, end-bounds[0]+spmm.Overrun)[:end-bounds[0]]
			for j := range a.Block {
				softmaxGroups(out[j:], a.Data[j:], a.Block, &o, bounds[:n+1], weights)
			}
			return nil
		}
	})
}

// softmaxGroups computes a softmax of the sorted entries from each bound to the next. weights is scratch, with
// one element for each of those entries, and a capacity of [spmm.Overrun] more.
func softmaxGroups[T float32 | float64](out, data []T, stride int, o *keylist.Ordering, bounds []int, weights []float64) {
	first := bounds[0]
	for i := range weights {
		weights[i] = float64(data[o.Entry(first+i)*stride])
	}
	maxOf := spmm.MaxKernel[float64]()
	for g, hi := range bounds[1:] {
		group := weights[bounds[g]-first : hi-first]
		top := maxOf(math.Inf(-1), group)
		for i := range group {
			group[i] -= top
		}
	}
	if vec.On() {
		spmm.ExpVector(weights)
	} else {
		for i, w := range weights {
			weights[i] = math.Exp(w)
		}
	}
	for g, hi := range bounds[1:] {
		group := weights[bounds[g]-first : hi-first]
		sum := sumOf(0, group)
		for i, w := range group {
			out[o.Entry(bounds[g]+i)*stride] = T(w / sum)
		}
	}
}
