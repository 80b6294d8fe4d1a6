package ops

import (
	"gophax/capi/internal/table"
	"gophax/gocore/sparse"
)

// The sparse ops that select slices, and those on coordinates alone.

func init() {
	table.Register(table.Op{
		Name:      "sparse_take",
		Signature: sparseOperand + " take:I(m)" + sparseResult,
		Params:    sliceParams + resultParams,
		Kernels:   sparseTakeKernels,
	})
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

// In the result, the axes before the taken one are flattened into one. So are the axes after it,
// together with the block.
func init() {
	table.Register(table.Op{
		Name:      "sparse_take_dense",
		Signature: sparseOperand + " take:I(m) -> out:T(before,m,after)",
		Params:    sliceParams,
		Kernels:   sparseTakeDenseKernels,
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

func init() {
	table.Register(table.Op{
		Name:      "sparse_take_dense_transpose",
		Signature: "dense:T(before,m,after) " + sparsePattern + " take:I(m) -> out:T(n,d)",
		Params:    sliceParams,
		Kernels:   each(sparseTakeDenseTransposeKernels),
	})
}

func sparseTakeDenseTranspose[T number, I index](c *table.Call) error {
	out := withData[T, I](c, "", "out", c.Dim("d"), 0)
	s := slicesOf(c, &out.Pattern, 0, 1)
	return sparse.TakeDenseTranspose(c.Context, out, table.Data[T](c, "dense"), s)
}

func init() {
	table.Register(table.Op{
		Name:      "sparse_submatrix",
		Signature: sparseOperand + " rows:I(m) columns:I(k)" + sparseResult,
		Params:    "shape:ints sorted:int" + resultParams,
		Kernels:   sparseSubmatrixKernels,
	})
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

func init() {
	table.Register(table.Op{
		Name:      "sparse_transpose",
		Signature: sparseOperand + sparseResult,
		Params:    "shape:ints" + resultParams,
		Kernels:   sparseTransposeKernels,
	})
}

func sparseTranspose[T number, I index](c *table.Call) error {
	return eachResult(c, func(out sparse.Array[T, I], i int) (int, error) {
		return sparse.Transpose(c.Context, out, arrayAt[T, I](c, "", i))
	})
}

func init() {
	table.Register(table.Op{
		Name:      "sparse_coordinates",
		Signature: sparsePattern + " -> out:I(n,rank)",
		Params:    "shape:ints",
		Kernels:   each(sparseCoordinatesKernels),
	})
}

func sparseCoordinates[I index](c *table.Call) error {
	return sparse.Coordinates(c.Context, table.Data[I](c, "out"), patternAt[I](c, "", 0))
}

func init() {
	table.Register(table.Op{
		Name:      "sparse_positions",
		Signature: "take:I(m) -> out:I(m)",
		Params:    "size:int mode:int",
		Kernels:   each(sparsePositionsKernels),
	})
}

func sparsePositions[I index](c *table.Call) error {
	return sparse.Positions(table.Data[I](c, "out"), table.Data[I](c, "take"), c.Int("size"), sparse.Mode(c.Int("mode")))
}

func init() {
	table.Register(table.Op{
		Name:      "sparse_reshape",
		Signature: sparsePattern + " -> out:I(n,rank)",
		Params:    "shape:ints out_shape:ints",
		Kernels:   each(sparseReshapeKernels),
	})
}

func sparseReshape[I index](c *table.Call) error {
	return sparse.Reshape(c.Context, table.Data[I](c, "out"), patternAt[I](c, "", 0), c.Ints("out_shape"))
}

func init() {
	table.Register(table.Op{
		Name:      "sparse_locate",
		Signature: "coordinates:I(m,s) -> out:I(m,s)",
		Params:    "shape:ints",
		Kernels:   each(sparseLocateKernels),
	})
}

func sparseLocate[I index](c *table.Call) error {
	return sparse.Locate(table.Data[I](c, "out"), table.Data[I](c, "coordinates"), c.Ints("shape"))
}
