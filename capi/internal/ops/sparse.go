package ops

import (
	"gophax/capi/internal/table"
	"gophax/gocore/sparse"
)

// A sparse operand is three buffers and a shape, as in sparse.Pattern. In coordinate
// form indptr is empty, and indices has a column for each axis. In compressed form
// indices has one column. Each entry has a block of d values. Any op can fail, since any can be given a
// bad indptr. A sparse result has room for nse entries, and count says how many it needs.
const (
	sparsePattern = "indices:I(n,s) indptr:I(p)"
	sparseOperand = "data:T(n,d) " + sparsePattern
	sparsePair    = "a_data:T(na,d) a_indices:I(na,sa) a_indptr:I(pa) b_data:T(nb,d) b_indices:I(nb,sb) b_indptr:I(pb)"
	sparseTriple  = "a_data:T(ka,1) a_indices:I(na,sa) a_indptr:I(pa) b_data:T(kb,1) b_indices:I(nb,sb) b_indptr:I(pb) " +
		"c_data:T(kc,1) c_indices:I(nc,sc) c_indptr:I(pc)"
	sparseResult = " -> out_data:T(nse,d) out_indices:I(nse,t) out_indptr:I(q) count:I()"

	// If the parameter counting is set, a result that does not fit is no error: only its count is valid.
	resultParams   = " out_shape:ints counting:int"
	pairParams     = "a_shape:ints b_shape:ints"
	sliceParams    = "shape:ints axis:int mode:int sorted:int"
	axesParams     = "shape:ints axes:ints"
	contractParams = "shape:ints y_axes:ints x_axes:ints"
)

func init() {
	register("sparse_sum_duplicates", sparseOperand+sparseResult, "shape:ints"+resultParams, sparseSumDuplicatesKernels)
	register("sparse_add", sparsePair+sparseResult, pairParams+resultParams, sparseAddKernels)
	register("sparse_multiply", sparsePair+sparseResult, pairParams+resultParams, sparseMultiplyKernels)
	register("sparse_matmul", sparsePair+sparseResult, pairParams+resultParams, sparseMatmulKernels)
	// The parameter wrt is 0, 1 or 2, for a, b or c. That operand's data are not read, and may be empty.
	register("sparse_matmul_partial", sparseTriple+" -> out:T(nse,1)", pairParams+" c_shape:ints wrt:int", sparseMatmulPartialKernels)
	register("sparse_extract", sparseOperand+" at_indices:I(m,t) at_indptr:I(q) -> out:T(m,d)", axesParams+" at_shape:ints", sparseExtractKernels)
	register("sparse_scatter", sparseOperand+" -> out:T(size,d)", axesParams, each(sparseScatterKernels))
	register("sparse_gather", "dense:T(size,d) "+sparsePattern+" -> out:T(n,d)", axesParams, each(sparseGatherKernels))
	register("sparse_scale", "data:T(n,1) "+sparsePattern+" dense:T(size,1) -> out:T(n,1)", axesParams, each(sparseScaleKernels))
	register("sparse_contract", "data:T(n,1) "+sparsePattern+" x:T(cols,k) -> y:T(rows,k)", contractParams, each(sparseContractKernels))
	register("sparse_sample", "y:T(rows,k) x:T(cols,k) "+sparsePattern+" -> out:T(n,1)", contractParams, each(sparseSampleKernels))
	register("sparse_max", sparseOperand+" -> out:T(size,d)", axesParams, sparseMaxKernels)
	register("sparse_softmax", sparseOperand+" -> out:T(n,d)", axesParams, sparseSoftmaxKernels)
}

func sparseSumDuplicates[T number, I index](c *table.Call) error {
	o := sharedOperands[T, I](c, "")
	defer o.release()
	return eachResult(c, func(out sparse.Array[T, I], i int) (int, error) {
		return sparse.SumDuplicates(c.Context, out, o.array("", i))
	})
}

func sparseAdd[T number, I index](c *table.Call) error {
	o := sharedOperands[T, I](c, "a_", "b_")
	defer o.release()
	return eachResult(c, func(out sparse.Array[T, I], i int) (int, error) {
		return sparse.Add(c.Context, out, o.array("a_", i), o.array("b_", i))
	})
}

func sparseMultiply[T number, I index](c *table.Call) error {
	o := sharedOperands[T, I](c, "a_", "b_")
	defer o.release()
	return eachResult(c, func(out sparse.Array[T, I], i int) (int, error) {
		return sparse.Multiply(c.Context, out, o.array("a_", i), o.array("b_", i))
	})
}

func sparseMatmul[T number, I index](c *table.Call) error {
	o := sharedOperands[T, I](c, "a_", "b_")
	defer o.release()
	return withResultSink(c, func(sink sparse.Sink[T, I]) error {
		return bySharedOperand[I](c, "b_", func(first, count int) error {
			left := func(i int) sparse.Array[T, I] { return o.array("a_", first+i) }
			return sparse.MatMul(c.Context, sinkFrom(sink, first), left, o.array("b_", first), count)
		})
	})
}

func sparseMatmulPartial[T number, I index](c *table.Call) error {
	o := sharedOperands[T, I](c, "a_", "b_", "c_")
	defer o.release()
	return eachElement(c, func(i int) error {
		var x [3]sparse.Array[T, I]
		for k, prefix := range []string{"a_", "b_", "c_"} {
			data := prefix + "data"
			if k == c.Int("wrt") {
				data = "out"
			}
			x[k] = sparse.Array[T, I]{Pattern: o.pattern(prefix, i), Data: table.At[T](c, data, i), Block: 1}
		}
		return sparse.MatMulPartial(c.Context, x[0], x[1], x[2], c.Int("wrt"))
	})
}

func sparseExtract[T number, I index](c *table.Call) error {
	o := sharedOperands[T, I](c, "", "at_")
	defer o.release()
	return eachElement(c, func(i int) error {
		return sparse.Extract(c.Context, table.At[T](c, "out", i), o.array("", i), o.pattern("at_", i), c.Ints("axes"))
	})
}

func sparseScatter[T number, I index](c *table.Call) error {
	return sparse.Scatter(c.Context, table.Data[T](c, "out"), arrayAt[T, I](c, "", 0), c.Ints("axes"))
}

func sparseGather[T number, I index](c *table.Call) error {
	return sparse.Gather(c.Context, withData[T, I](c, "", "out", c.Dim("d"), 0), table.Data[T](c, "dense"), c.Ints("axes"))
}

func sparseScale[T number, I index](c *table.Call) error {
	a := withData[T, I](c, "", "data", 1, 0)
	return sparse.Scale(c.Context, table.Data[T](c, "out"), a, table.Data[T](c, "dense"), c.Ints("axes"))
}

func sparseContract[T number, I index](c *table.Call) error {
	y, a, x := table.Data[T](c, "y"), withData[T, I](c, "", "data", 1, 0), table.Data[T](c, "x")
	return sparse.Contract(c.Context, y, a, x, c.Ints("y_axes"), c.Ints("x_axes"), c.Dim("k"))
}

func sparseSample[T number, I index](c *table.Call) error {
	out, y, x := withData[T, I](c, "", "out", 1, 0), table.Data[T](c, "y"), table.Data[T](c, "x")
	return sparse.Sample(c.Context, out, y, x, c.Ints("y_axes"), c.Ints("x_axes"), c.Dim("k"))
}

func sparseMax[T ordered, I index](c *table.Call) error {
	o := sharedOperands[T, I](c, "")
	defer o.release()
	return eachElement(c, func(i int) error {
		return sparse.Max(c.Context, table.At[T](c, "out", i), o.array("", i), c.Ints("axes"))
	})
}

func sparseSoftmax[T float, I index](c *table.Call) error {
	o := sharedOperands[T, I](c, "")
	defer o.release()
	return eachElement(c, func(i int) error {
		return sparse.Softmax(c.Context, table.At[T](c, "out", i), o.array("", i), c.Ints("axes"))
	})
}
