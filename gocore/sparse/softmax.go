package sparse

import (
	"cmp"
	"context"
	"math"

	"gophax/gocore/sparse/internal/keylist"
	"gophax/internal/check"
	"gophax/internal/parallel"
	"gophax/internal/scratch"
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
	return parallel.For(ctx, len(o.Keys), grainFor(8*a.Block), func(lo, hi int) error {
		for i := o.GroupStart(lo); i < hi; {
			end := o.GroupEnd(i)
			for j := range a.Block {
				softmaxGroup(out[j:], a.Data[j:], a.Block, &o, i, end)
			}
			i = end
		}
		return nil
	})
}

func softmaxGroup[T float32 | float64](out, data []T, stride int, o *keylist.Ordering, lo, hi int) {
	top := math.Inf(-1)
	for i := lo; i < hi; i++ {
		top = max(top, float64(data[o.Entry(i)*stride]))
	}
	sum := 0.0
	for i := lo; i < hi; i++ {
		at := o.Entry(i) * stride
		weight := math.Exp(float64(data[at]) - top)
		out[at] = T(weight)
		sum += weight
	}
	for i := lo; i < hi; i++ {
		out[o.Entry(i)*stride] /= T(sum)
	}
}
