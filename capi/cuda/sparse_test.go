//go:build cuda

package cuda

import (
	"math"
	"slices"
	"strings"
	"testing"

	"gophax/capi/internal/table"
)

// A layout makes the operands of one call. Values are small whole numbers, so that sums are exact in any order.
type layout struct {
	dtype, index table.DType
	batch        []int
	block        int
}

func eachLayout(t *testing.T, test func(layout)) {
	useDevice(t)
	for i, dtype := range []table.DType{table.F32, table.F64, table.Bool, table.I32, table.I64, table.C64, table.C128} {
		test(layout{dtype, []table.DType{table.I32, table.I64}[i%2], [][]int{nil, {3}, {2, 2}}[i%3], 1 + i/2%2})
	}
}

func (f layout) values(batch []int, core ...int) array {
	value := below(4)
	switch f.dtype {
	case table.Bool:
		value = below(2)
	case table.F32, table.F64, table.I32, table.C64:
		value = func(i int) float64 { return below(7)(i) - 3 }
	}
	return filled(f.dtype, value, slices.Concat(batch, core)...)
}

func (f layout) result(dtype table.DType, core ...int) array {
	return filled(dtype, constant(77), slices.Concat(f.batch, core)...)
}

// operand returns the three buffers of an array whose entries repeat, wrap and are padding. The batch
// may share them, and a matrix may be compressed.
func (f layout) operand(nse int, shape ...int) []array {
	batch, width, indptr := oneOf(nil, f.batch, f.batch[min(1, len(f.batch)):]), len(shape), filled(f.index, nil, 0)
	if len(shape) == 2 && shape[0] < 1000 && random.IntN(2) == 0 {
		width, indptr = 1, filled(f.index, below(nse+1), shape[0]+1)
		slices.Sort(indptr.values)
		indptr.values[0] = 0
	}
	indices := filled(f.index, func(i int) float64 {
		size := shape[len(shape)-width+i%width]
		x := random.IntN(min(size, 40)) * (size / min(size, 40))
		return float64(oneOf(x, x, x, x, x, x, x, x-size, x-size, oneOf(x, size, -size-1)))
	}, slices.Concat(batch, []int{nse, width})...)
	return []array{f.values(oneOf(batch, f.batch), nse, f.block), indices, indptr}
}

func ints(lists ...[]int) (words []int64) {
	for _, list := range lists {
		words = append(words, int64(len(list)))
		for _, x := range list {
			words = append(words, int64(x))
		}
	}
	return words
}

// sparseResult returns a call of an op on operands of these shapes, the last of which is the result's.
func (f layout) sparseResult(op string, nse, room int, shapes ...[]int) call {
	var operands []array
	for _, shape := range shapes[:len(shapes)-1] {
		operands = append(operands, f.operand(nse, shape...)...)
	}
	out := shapes[len(shapes)-1]
	width, pointers := len(out), 0
	if len(out) == 2 && out[0] < 1000 && random.IntN(2) == 0 {
		width, pointers = 1, out[0]+1
	}
	operands = append(operands, f.result(f.dtype, room, f.block), f.result(f.index, room, width), f.result(f.index, pointers), f.result(f.index))
	return call{op, operands, 4, append(ints(shapes...), 0)}
}

func (c call) isExact(t *testing.T) { t.Helper(); c.agrees(t, 0, 1, 1, 1, 1) }

func TestSums(t *testing.T) {
	eachLayout(t, func(f layout) {
		for _, shape := range [][]int{{50}, {9, 11}, {3, 4, 5}, {1 << 28, 1 << 28}} {
			nse := oneOf(0, 1, 60, 60)
			f.sparseResult("sparse_sum_duplicates", nse, 60, shape, shape).isExact(t)
			f.sparseResult("sparse_add", nse, 120, shape, shape, shape).isExact(t)
		}
	})
}

func TestElementwiseProducts(t *testing.T) {
	eachLayout(t, func(f layout) {
		for _, shapes := range [][][]int{{{9, 11}, {9, 11}, {9, 11}}, {{1, 7}, {8, 1}, {8, 7}}, {{3, 1, 5}, {3, 4, 5}, {3, 4, 5}}, {{3, 4, 5}, {1, 4, 1}, {3, 4, 5}}} {
			f.sparseResult("sparse_multiply", oneOf(0, 40, 40, 40), 60, shapes...).isExact(t)
		}
	})
}

func TestMatrixProductsAndTheirDerivatives(t *testing.T) {
	eachLayout(t, func(f layout) {
		f.block = 1
		for _, shapes := range [][][]int{{{7, 9}, {9, 8}, {7, 8}}, {{2, 3, 4, 5}, {1, 3, 5, 2}, {2, 3, 4, 2}}} {
			f.sparseResult("sparse_matmul", 40, 56, shapes...).isExact(t)
			for wrt := range 3 {
				operands := slices.Concat(f.operand(30, shapes[0]...), f.operand(31, shapes[1]...), f.operand(32, shapes[2]...))
				operands[3*wrt] = f.values(nil, 0, 1)
				call{"sparse_matmul_partial", append(operands, f.result(f.dtype, 30+wrt, 1)), 1, append(ints(shapes...), int64(wrt))}.isExact(t)
			}
		}
	})
}

func TestListsOfManyTiles(t *testing.T) {
	nse := 3 * tileSize
	if useDevice(t) {
		nse = 3 * tileSize * tileSize
	}
	f, cube, square := layout{table.F64, table.I32, nil, 1}, []int{30, 40, 50}, []int{40, 40}
	f.sparseResult("sparse_add", nse+5, 60_000, cube, cube, cube).isExact(t)
	f.sparseResult("sparse_matmul", 700, 1600, square, square, square).isExact(t)
}

func TestDuplicatesAreAddedInOrder(t *testing.T) {
	useDevice(t)
	f := layout{table.F32, table.I32, nil, 1}
	c := f.sparseResult("sparse_sum_duplicates", 2500, 40, []int{40}, []int{40})
	c.operands[0] = filled(table.F32, noise, 2500, 1)
	c.isExact(t)
}

func TestTheHostTakesLongRunsAndCrowdedProducts(t *testing.T) {
	useDevice(t)
	const n = 160
	f, square := layout{table.F64, table.I32, nil, 1}, []int{n, n}
	f.sparseResult("sparse_sum_duplicates", 9000, 2, []int{2}, []int{2}).passesToHost(t)

	places := filled(f.index, func(i int) float64 { return float64([]int{i / 2 / n, i / 2 % n}[i%2]) }, n*n, 2)
	full := []array{f.values(nil, n*n, 1), places, filled(f.index, nil, 0)}
	product := f.sparseResult("sparse_matmul", 0, n*n, square, square, square)
	copy(product.operands, slices.Concat(full, full))
	product.passesToHost(t)
}

func TestSparseWithDense(t *testing.T) {
	eachLayout(t, func(f layout) {
		for _, axes := range [][3][]int{{{7, 9}, {0}, {1}}, {{7, 9}, {1}, {0}}, {{3, 4, 5}, {2, 0}, {0, 1}}, {{6}, {}, {0}}} {
			shape, nse, sizes := axes[0], oneOf(0, 70, 70, 70), [2]int{1, 1}
			for side := range sizes {
				for _, axis := range axes[1+side] {
					sizes[side] *= shape[axis]
				}
			}
			a, k := f.operand(nse, shape...), oneOf(1, 3, 9, 150)
			y, x := f.values(f.batch, sizes[0], k), f.values(oneOf(nil, f.batch), sizes[1], k)
			scalars, blocks := f.values(f.batch, nse, 1), f.result(f.dtype, nse, f.block)
			call{"sparse_contract", []array{scalars, a[1], a[2], x, y}, 1, ints(axes[:]...)}.isExact(t)
			call{"sparse_sample", []array{y, x, a[1], a[2], scalars}, 1, ints(axes[:]...)}.isExact(t)

			dense, at := f.values(f.batch, sizes[0], f.block), f.operand(nse, shape...)
			call{"sparse_scatter", append(a, dense), 1, ints(axes[:2]...)}.isExact(t)
			call{"sparse_gather", []array{dense, a[1], a[2], blocks}, 1, ints(axes[:2]...)}.isExact(t)
			call{"sparse_extract", append(a, at[1], at[2], blocks), 1, ints(shape, axes[1], shape)}.isExact(t)
			call{"sparse_coordinates", []array{a[1], a[2], f.result(f.index, nse, len(shape))}, 1, ints(shape)}.isExact(t)
		}
	})
}

func TestPaddingHasNoEffect(t *testing.T) {
	useDevice(t)
	nan, none := math.NaN(), filled(table.I32, nil, 0)
	data, indices := array{table.F32, []int{2, 1}, []float64{nan, 2}}, array{table.I32, []int{2, 2}, []float64{0, 2, 1, 1}}
	dense, square := array{table.F32, []int{2, 1}, []float64{nan, 3}}, []int{2, 2}
	call{"sparse_contract", []array{data, indices, none, dense, dense}, 1, ints(square, []int{0}, []int{1})}.isExact(t)
	call{"sparse_sample", []array{dense, dense, indices, none, data}, 1, ints(square, []int{0}, []int{1})}.isExact(t)
	operands := []array{data, indices, none, data, indices, none, data, indices, none, result(table.I32)}
	call{"sparse_matmul", operands, 4, append(ints(square, square, square), 0)}.isExact(t)
}

func TestSparseOpsHaveTheCPUsErrors(t *testing.T) {
	useDevice(t)
	f, square := layout{table.F32, table.I32, []int{3}, 1}, []int{7, 7}
	for _, op := range []string{"sparse_add", "sparse_multiply", "sparse_matmul"} {
		if err := f.sparseResult(op, 80, 2, square, square, square).isAsOnCPU(t); err == nil || !strings.Contains(err.Error(), "Pass nse") {
			t.Errorf("%s with too small an nse gives %v", op, err)
		}
		badRow := f.sparseResult(op, 20, 49, square, square, square)
		badRow.operands[4], badRow.operands[5] = filled(f.index, below(7), 20, 1), array{f.index, []int{8}, []float64{0, 1, 2, 99, 4, 5, 6, 7}}
		for _, c := range []call{badRow, f.sparseResult(op, 20, 49, square, []int{6, 7}, square)} {
			if c.isAsOnCPU(t) == nil {
				t.Errorf("%s takes a wrong operand", op)
			}
		}
	}
	// Too many places for a key, but no error.
	wide := []int{1 << 40, 1 << 40}
	must(t, layout{table.F32, table.I64, nil, 1}.sparseResult("sparse_sum_duplicates", 20, 20, wide, wide).isAsOnCPU(t))
}
