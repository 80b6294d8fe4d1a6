package ops

import (
	"slices"

	"gophax/capi/internal/table"
	"gophax/gocore/sparse"
)

// A sparse operand is three buffers and a shape, as in sparse.Pattern. In coordinate
// form indptr is empty, and indices has a column for each axis. In compressed form
// indices has one column. Each entry has a block of d values.
const (
	sparsePattern = "indices:I(n,s) indptr:I(p)"
	sparseOperand = "data:T(n,d) " + sparsePattern
	sparsePair    = "a_data:T(na,d) a_indices:I(na,sa) a_indptr:I(pa) b_data:T(nb,d) b_indices:I(nb,sb) b_indptr:I(pb)"
	sparseResult  = " -> out_data:T(nse,d) out_indices:I(nse,t) out_indptr:I(q) count:I()"

	// If counting is set, a result that does not fit is no error: only its count is valid.
	resultParams   = " out_shape:ints counting:int"
	pairParams     = "a_shape:ints b_shape:ints"
	sliceParams    = "shape:ints axis:int mode:int sorted:int"
	axesParams     = "shape:ints axes:ints"
	contractParams = "shape:ints y_axes:ints x_axes:ints"
)

// sparseKernels has the kernels that take every type of value, for one pair of types.
type sparseKernels interface {
	sumDuplicates(*table.Call) error
	add(*table.Call) error
	multiply(*table.Call) error
	matmul(*table.Call) error
	matmulPartial(*table.Call) error
	take(*table.Call) error
	takeDense(*table.Call) error
	takeDenseTranspose(*table.Call) error
	extract(*table.Call) error
	scatter(*table.Call) error
	gather(*table.Call) error
	contract(*table.Call) error
	sample(*table.Call) error
}

func init() {
	all := map[table.Types]sparseKernels{}
	maxima, softmaxes := table.Kernels{}, table.Kernels{}
	addSparseTypes[int32](table.I32, all, maxima, softmaxes)
	addSparseTypes[int64](table.I64, all, maxima, softmaxes)
	kernels := func(method func(sparseKernels, *table.Call) error) table.Kernels {
		k := table.Kernels{}
		for types, instance := range all {
			k[types] = func(c *table.Call) error { return method(instance, c) }
		}
		return k
	}
	const triple = "a_data:T(ka,1) a_indices:I(na,sa) a_indptr:I(pa) b_data:T(kb,1) b_indices:I(nb,sb) b_indptr:I(pb) " +
		"c_data:T(kc,1) c_indices:I(nc,sc) c_indptr:I(pc)"
	for _, op := range []struct {
		name, signature, params string
		kernels                 table.Kernels
	}{
		{"sum_duplicates", sparseOperand + sparseResult, "shape:ints" + resultParams, kernels(sparseKernels.sumDuplicates)},
		{"add", sparsePair + sparseResult, pairParams + resultParams, kernels(sparseKernels.add)},
		{"multiply", sparsePair + sparseResult, pairParams + resultParams, kernels(sparseKernels.multiply)},
		{"matmul", sparsePair + sparseResult, pairParams + resultParams, kernels(sparseKernels.matmul)},
		// The data of operand wrt are not read, and may be empty.
		{"matmul_partial", triple + " -> out:T(nse,1)", pairParams + " c_shape:ints wrt:int", kernels(sparseKernels.matmulPartial)},
		{"take", sparseOperand + " take:I(m)" + sparseResult, sliceParams + resultParams, kernels(sparseKernels.take)},
		// The axes before the one that is taken are flattened, and so are those after it, with the block.
		{"take_dense", sparseOperand + " take:I(m) -> out:T(before,m,after)", sliceParams, kernels(sparseKernels.takeDense)},
		{"take_dense_transpose", "dense:T(before,m,after) " + sparsePattern + " take:I(m) -> out:T(n,d)", sliceParams,
			kernels(sparseKernels.takeDenseTranspose)},
		{"extract", sparseOperand + " at_indices:I(m,t) at_indptr:I(q) -> out:T(m,d)", axesParams + " at_shape:ints",
			kernels(sparseKernels.extract)},
		{"scatter", sparseOperand + " -> out:T(size,d)", axesParams, kernels(sparseKernels.scatter)},
		{"gather", "dense:T(size,d) " + sparsePattern + " -> out:T(n,d)", axesParams, kernels(sparseKernels.gather)},
		{"contract", "data:T(n,1) " + sparsePattern + " x:T(cols,k) -> y:T(rows,k)", contractParams, kernels(sparseKernels.contract)},
		{"sample", "y:T(rows,k) x:T(cols,k) " + sparsePattern + " -> out:T(n,1)", contractParams, kernels(sparseKernels.sample)},
		{"max", sparseOperand + " -> out:T(size,d)", axesParams, maxima},
		{"softmax", sparseOperand + " -> out:T(n,d)", axesParams, softmaxes},
		{"coordinates", sparsePattern + " -> out:I(n,rank)", "shape:ints",
			table.Kernels{{table.I32}: table.Each(sparseCoordinates[int32]), {table.I64}: table.Each(sparseCoordinates[int64])}},
		{"positions", "take:I(m) -> out:I(m)", "size:int mode:int",
			table.Kernels{{table.I32}: table.Each(sparsePositions[int32]), {table.I64}: table.Each(sparsePositions[int64])}},
	} {
		table.Register(table.Op{
			Name: "sparse_" + op.name, Signature: op.signature, Params: op.params, Kernels: op.kernels,
			Fallible: true, // any of them can meet a bad indptr
			Public:   slices.Contains([]string{"sum_duplicates", "add", "multiply", "matmul", "take_dense", "contract"}, op.name),
		})
	}
}

func addSparseTypes[I sparse.Index](index table.DType, all map[table.Types]sparseKernels, maxima, softmaxes table.Kernels) {
	for value, instance := range map[table.DType]sparseKernels{
		table.Bool: sparseOps[uint8, I]{},
		table.I32:  sparseOps[int32, I]{}, table.I64: sparseOps[int64, I]{},
		table.F32: sparseOps[float32, I]{}, table.F64: sparseOps[float64, I]{},
		table.C64: sparseOps[complex64, I]{}, table.C128: sparseOps[complex128, I]{},
	} {
		all[table.Types{value, index}] = instance
	}
	for value, kernel := range map[table.DType]table.Kernel{
		table.Bool: sparseMax[uint8, I],
		table.U32:  sparseMax[uint32, I], table.U64: sparseMax[uint64, I],
		table.I32: sparseMax[int32, I], table.I64: sparseMax[int64, I],
		table.F32: sparseMax[float32, I], table.F64: sparseMax[float64, I],
	} {
		maxima[table.Types{value, index}] = table.Each(kernel)
	}
	softmaxes[table.Types{table.F32, index}] = table.Each(sparseSoftmax[float32, I])
	softmaxes[table.Types{table.F64, index}] = table.Each(sparseSoftmax[float64, I])
}
