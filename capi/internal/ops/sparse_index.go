package ops

import (
	"gophax/capi/internal/table"
	"gophax/gocore/sparse"
)

// The sparse ops that select slices, and those on coordinates alone.

func init() {
	register("sparse_take", sparseOperand+" take:I(m)"+sparseResult, sliceParams+resultParams, sparseTakeKernels)
	// In the result, the axes before the taken one are flattened into one. So are the axes after it,
	// together with the block.
	register("sparse_take_dense", sparseOperand+" take:I(m) -> out:T(before,m,after)", sliceParams, sparseTakeDenseKernels)
	register("sparse_take_dense_transpose", "dense:T(before,m,after) "+sparsePattern+" take:I(m) -> out:T(n,d)", sliceParams, each(sparseTakeDenseTransposeKernels))
	// The data are those of the taken rows if the parameter transposed is set, and else those of the whole matrix.
	register("sparse_take_values", "data:T(k,d) "+sparsePattern+" take:I(m) taken_indices:I(j,t) taken_indptr:I(q) -> out:T(nse,d)",
		"shape:ints taken_shape:ints mode:int transposed:int", each(sparseTakeValuesKernels))
	register("sparse_submatrix", sparseOperand+" rows:I(m) columns:I(k)"+sparseResult, "shape:ints sorted:int"+resultParams, sparseSubmatrixKernels)
	register("sparse_transpose", sparseOperand+sparseResult, "shape:ints"+resultParams, sparseTransposeKernels)
	register("sparse_transpose_with_places", sparseOperand+sparseResult+" places:I(n)", "shape:ints"+resultParams, sparseTransposeWithPlacesKernels)
	register("sparse_coordinates", sparsePattern+" -> out:I(n,rank)", "shape:ints", each(sparseCoordinatesKernels))
	register("sparse_positions", "take:I(m) -> out:I(m)", "size:int mode:int", each(sparsePositionsKernels))
	register("sparse_reshape", sparsePattern+" -> out:I(n,rank)", "shape:ints out_shape:ints", each(sparseReshapeKernels))
	register("sparse_locate", "coordinates:I(m,s) -> out:I(m,s)", "shape:ints", each(sparseLocateKernels))
}

func sparseTake[T number, I index](c *table.Call) error {
	return withResultSink(c, func(sink sparse.Sink[T, I]) error {
		return bySharedArray[I](c, func(first, count int) error {
			a := arrayAt[T, I](c, "", first)
			s := slicesOf(c, &a.Pattern, first, count)
			return sparse.Take(c.Context, sinkFrom(sink, first), a, s, count)
		})
	})
}

func sparseTakeDense[T number, I index](c *table.Call) error {
	return bySharedArray[I](c, func(first, count int) error {
		a, out := arrayAt[T, I](c, "", first), table.At[T](c, "out", first)
		s := slicesOf(c, &a.Pattern, first, count)
		if count > 1 {
			out = table.Data[T](c, "out")
		}
		return sparse.TakeDense(c.Context, out, a, s, count)
	})
}

func sparseTakeDenseTranspose[T number, I index](c *table.Call) error {
	out := withData[T, I](c, "", "out", c.Dim("d"), 0)
	s := slicesOf(c, &out.Pattern, 0, 1)
	return sparse.TakeDenseTranspose(c.Context, out, table.Data[T](c, "dense"), s)
}

func sparseTakeValues[T number, I index](c *table.Call) error {
	a, taken := arrayAt[T, I](c, "", 0), withData[T, I](c, "taken_", "out", c.Dim("d"), 0)
	rows, transposed := table.Data[I](c, "take"), c.Int("transposed") != 0
	if transposed {
		a.Data, taken.Data = taken.Data, a.Data
	}
	return sparse.TakeValues(c.Context, taken, a, rows, sparse.Mode(c.Int("mode")), transposed)
}

func sparseSubmatrix[T number, I index](c *table.Call) error {
	o := sharedOperands[T, I](c, "")
	defer o.release()
	return eachResult(c, func(out sparse.Array[T, I], i int) (int, error) {
		a := o.array("", i)
		a.Sorted = c.Int("sorted") != 0
		return sparse.Submatrix(c.Context, out, a, table.At[I](c, "rows", i), table.At[I](c, "columns", i))
	})
}

func sparseTranspose[T number, I index](c *table.Call) error {
	o := sharedOperands[T, I](c, "")
	defer o.release()
	return eachResult(c, func(out sparse.Array[T, I], i int) (int, error) {
		return sparse.Transpose(c.Context, out, o.array("", i))
	})
}

func sparseTransposeWithPlaces[T scalar, I index](c *table.Call) error {
	o := sharedOperands[T, I](c, "")
	defer o.release()
	return eachResult(c, func(out sparse.Array[T, I], i int) (count int, err error) {
		places := table.At[I](c, "places", i)
		if count, err = sparse.TransposeWithPlaces(c.Context, out, o.array("", i), places); err != nil {
			clear(places)
		}
		return count, err
	})
}

func sparseCoordinates[I index](c *table.Call) error {
	return sparse.Coordinates(c.Context, table.Data[I](c, "out"), patternAt[I](c, "", 0))
}

func sparsePositions[I index](c *table.Call) error {
	return sparse.Positions(table.Data[I](c, "out"), table.Data[I](c, "take"), c.Int("size"), sparse.Mode(c.Int("mode")))
}

func sparseReshape[I index](c *table.Call) error {
	return sparse.Reshape(c.Context, table.Data[I](c, "out"), patternAt[I](c, "", 0), c.Ints("out_shape"))
}

func sparseLocate[I index](c *table.Call) error {
	return sparse.Locate(table.Data[I](c, "out"), table.Data[I](c, "coordinates"), c.Ints("shape"))
}
