package sparse

import (
	"cmp"
	"context"
	"unsafe"

	"gophax/internal/check"
	"gophax/internal/scratch"
)

// MatMulPartial differentiates the trilinear form Σ A[i,k] B[k,j] C[i,j] with respect to the data of
// one operand: wrt is 0 for a, 1 for b and 2 for c. It overwrites that operand's data, and reads those
// of the other two. The shapes are those of C = A B in [MatMul].
//
// For c, the result is the masked product: A B at the entries of c. For a and b, the results are the
// gradients of A B for the cotangent C. None of them forms A B. The time for an entry A[i,k] is about
// the length of row k of B or of row i of C, whichever is shorter. So the masked square of a graph of m
// edges takes at most about m^1.5 steps, whatever its degrees.
func MatMulPartial[T Value, I Index](ctx context.Context, a, b, c Array[T, I], wrt int) (err error) {
	var mem scratch.Arena
	defer mem.Release(&err)
	x, err := matchShapes(a.Shape, b.Shape, c.Shape)
	if err = cmp.Or(checkScalars(&a, &b, &c), err, check.Between("wrt", wrt, 0, 2)); err != nil {
		return err
	}
	rank, operands := len(a.Shape), [3]*Array[T, I]{&a, &b, &c}
	result, last := *operands[wrt], withAxis(x.shared, rank-1)
	// common[i][j] lists the axes of operand i that it has in common with operand j.
	common := [3][3][]int{{1: x.left, 2: x.rows}, {0: x.right, 2: last}, {0: x.rows, 1: last}}
	u, v := (wrt+1)%3, (wrt+2)%3
	for _, pair := range [][2]int{{u, wrt}, {v, wrt}, {u, v}, {v, u}} {
		i, j := pair[0], pair[1]
		if err := operands[i].semiJoin(ctx, &mem, common[i][j], keyAxes{&operands[j].Pattern, common[j][i]}); err != nil {
			return err
		}
	}
	for _, operand := range operands {
		if *operand, err = asCanonical(ctx, &mem, *operand); err != nil {
			return err
		}
	}
	err = maskedProduct(ctx, &mem, operands, x, wrt)
	if found := operands[wrt]; err == nil && unsafe.SliceData(found.Data) != unsafe.SliceData(result.Data) {
		// The values went into a copy of the operand, so move them to the caller's entries.
		return Extract(ctx, result.Data, *found, result.Pattern, firstAxes(rank))
	}
	return err
}

// maskedProduct is MatMulPartial for canonical operands.
func maskedProduct[T Value, I Index](ctx context.Context, mem *scratch.Arena, operands [3]*Array[T, I], x productAxes, wrt int) error {
	a, c := &operands[0].Pattern, &operands[2].Pattern
	right, err := newRightOperand(ctx, mem, operands[1], x)
	if err != nil {
		return err
	}
	rows, err := matrixCodec(ctx, mem, (a.stored()+c.stored())/2, keyAxes{a, x.rows}, keyAxes{c, x.rows})
	if err != nil {
		return err
	}
	left, err := asMatrix(ctx, mem, a, numbering{rows, x.rows}, numbering{right.inner, x.left})
	if err != nil {
		return err
	}
	mask, err := asMatrix(ctx, mem, c, numbering{rows, x.rows}, numbering{right.outer, x.cols})
	if err != nil {
		return err
	}
	bounds, _, err := splitRows(ctx, mem, left, right.matrix)
	if err = cmp.Or(err, fill(ctx, operands[wrt].Data, 0)); err != nil {
		return err
	}
	var order sequencer
	return order.each(ctx, len(bounds)-1, func(mem *scratch.Arena) func(int) error {
		w := maskWorker[T, I]{
			mem: mem, wrt: wrt, a: left, b: right.matrix, c: mask, aData: operands[0].Data, bData: operands[1].Data, cData: operands[2].Data,
			row: scratch.Zeros[T](mem, right.outer.count+1), marks: (*[markCount]uint8)(scratch.Make[uint8](mem, markCount)),
		}
		// No column of C has a mark beyond these. Padding in B may read one, which at worst lets a term through the filter.
		clear(w.marks[:min(len(w.row), markCount)])
		return func(chunk int) error {
			w.sumRows(bounds[chunk], bounds[chunk+1])
			if wrt != 1 {
				return nil
			}
			// Only one chunk has a given entry of a or of c, but any may add to one of b. So they take turns, in an
			// order that makes the sums the same on any number of threads.
			if err := order.await(ctx, chunk); err != nil {
				return err
			}
			defer order.pass()
			w.addToRight()
			return nil
		}
	})
}
