package sparse

import (
	"cmp"
	"context"
	"slices"

	"gophax/gocore/sparse/internal/keylist"
	"gophax/internal/check"
	"gophax/internal/parallel"
	"gophax/internal/scratch"
)

// MatMul multiplies each of a batch of sparse arrays, left(0) to left(count-1), by b, and passes the
// results to sink.
//
// The operands are stacks of matrices with scalar entries. Each leading axis of b has the left operand's
// size, or size 1. A result has an entry (i, j) wherever its operands have entries (i, k) and (k, j).
func MatMul[T Value, I Index](
	ctx context.Context, sink Sink[T, I], left func(i int) Array[T, I], b Array[T, I], count int,
) (err error) {
	var mem scratch.Arena
	defer mem.Release(&err)
	if count < 1 {
		return nil
	}
	first := left(0)
	if err := checkScalars(&first, &b); err != nil {
		return err
	}
	shape := append(slices.Clone(first.Shape[:len(first.Shape)-1]), b.Shape[len(b.Shape)-1])
	axes, err := matchShapes(first.Shape, b.Shape, shape)
	if err != nil {
		return err
	}
	// Duplicates are added first, since every pair of them would otherwise be multiplied.
	if b, err = asCanonical(ctx, &mem, b); err != nil {
		return err
	}
	right, err := newRightOperand(ctx, &mem, &b, axes)
	if err != nil {
		return err
	}
	return parallel.For(ctx, count, blockSize/(first.NSE()+64), func(lo, hi int) error {
		for i := lo; i < hi; i++ {
			a := left(i)
			err := sink(i, func(out Array[T, I]) (int, error) {
				if !slices.Equal(a.Shape, first.Shape) || !slices.Equal(out.Shape, shape) {
					return 0, check.Invalid("the shapes %v and %v are not %v and %v", a.Shape, out.Shape, first.Shape, shape)
				}
				return gustavson(ctx, &out, a, &right, axes)
			})
			if err != nil {
				return err
			}
		}
		return nil
	})
}

func checkScalars[T Value, I Index](operands ...*Array[T, I]) error {
	for _, a := range operands {
		if a.Block != 1 {
			return check.Invalid("a product needs scalar entries, not blocks of %d", a.Block)
		}
		if err := a.check(); err != nil {
			return err
		}
	}
	return nil
}

// A rightOperand is B in the product A B, as a matrix.
type rightOperand[T Value, I Index] struct {
	matrix[I]
	array        *Array[T, I]
	inner, outer *codec // of its rows, and of its columns
}

// newRightOperand prepares b, which must be canonical.
func newRightOperand[T Value, I Index](ctx context.Context, mem *scratch.Arena, b *Array[T, I], axes productAxes) (r rightOperand[T, I], err error) {
	if r.inner, err = matrixCodec(ctx, mem, b.stored(), keyAxes{&b.Pattern, axes.right}); err != nil {
		return r, err
	}
	if r.outer, err = matrixCodec(ctx, mem, b.stored(), keyAxes{&b.Pattern, axes.cols}); err != nil {
		return r, err
	}
	r.array = b
	r.matrix, err = asMatrix(ctx, mem, &b.Pattern, numbering{r.inner, axes.right}, numbering{r.outer, axes.cols})
	return r, err
}

// gustavson computes each row of the result as a sum of rows of the right operand (Gustavson, "Two fast
// algorithms for sparse matrices", 1978).
func gustavson[T Value, I Index](ctx context.Context, out *Array[T, I], a Array[T, I], b *rightOperand[T, I], axes productAxes) (count int, err error) {
	var mem scratch.Arena
	defer mem.Release(&err)
	if err := cmp.Or(checkScalars(&a), out.checkAgainst(&a)); err != nil {
		return 0, err
	}
	if err := a.semiJoin(ctx, &mem, axes.left, keyAxes{&b.array.Pattern, axes.right}); err != nil {
		return 0, err
	}
	if a, err = asCanonical(ctx, &mem, a); err != nil {
		return 0, err
	}
	// An empty row takes time too, so rows are ranked sooner than columns are.
	rows, err := matrixCodec(ctx, &mem, a.stored()/2, keyAxes{&a.Pattern, axes.rows})
	if err != nil {
		return 0, err
	}
	left, err := asMatrix(ctx, &mem, &a.Pattern, numbering{rows, axes.rows}, numbering{b.inner, axes.left})
	if err != nil {
		return 0, err
	}
	bounds, work, err := splitRows(ctx, &mem, left, b.matrix)
	if err != nil {
		return 0, err
	}
	// A key of the result has the key of its column in the low bits, and the key of its row above those.
	colBits := keylist.BitsFor(b.outer.count)
	fields := slices.Concat(rows.fields, b.outer.fields)
	for i := range rows.fields {
		fields[i].shift += colBits
	}
	return writeChunks(ctx, out, fields, len(bounds)-1, func(mem *scratch.Arena) producer[T] {
		w := rowWorker[T, I]{
			ctx: ctx, mem: mem, a: left, b: b.matrix, aData: a.Data, bData: b.array.Data, cols: b.outer.count, colBits: colBits, work: work,
		}
		return func(chunk int) (sortedEntries[T], error) {
			w.sumRows(bounds[chunk], bounds[chunk+1])
			return w.out, ctx.Err()
		}
	})
}
