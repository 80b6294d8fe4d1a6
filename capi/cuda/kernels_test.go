//go:build cuda

package cuda

import (
	"bytes"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"unsafe"

	"gorgonia.org/cu"

	"gophax/capi/internal/table"
)

var random = rand.New(rand.NewPCG(1, 2))

func noise(int) float64 { return random.NormFloat64() }

// matrices returns well-conditioned matrices. Where asked, their rows are rotated, which
// elimination can undo only by pivoting.
func matrices(dtype table.DType, rotated bool, count, m, n int) array {
	return filled(dtype, func(k int) float64 {
		i, j := k/n%m, k%n
		if rotated {
			i = (i + 1) % m
		}
		if i == j {
			return 3 + random.Float64()
		}
		return noise(k) / float64(2*max(m, n))
	}, count, m, n)
}

// awkward returns a with its first matrices huge, tiny, infinite, NaN, zero and negated.
func awkward(a array) array {
	huge, tiny := 0x1p1020, 0x1p-1020
	if a.dtype == table.F32 {
		huge, tiny = 0x1p124, 0x1p-124
	}
	size := a.shape[1] * a.shape[2]
	for k, factor := range []float64{huge, tiny, math.Inf(1), math.NaN(), 0, -1} {
		for i := range size {
			a.values[k*size+i] *= factor
		}
	}
	return a
}

// These reach every module, with and without padding.
var sizes = []int{1, 2, 3, 4, 5, 7, 10, 11, 16, 17, 32}

func TestSolve(t *testing.T) {
	eachPrecision(t, func(t *testing.T, dtype table.DType) {
		for _, n := range sizes {
			for structure := range int64(8) {
				k, transpose := []int{1, 3, 35}[random.IntN(3)], random.Int64N(2)
				a, b := matrices(dtype, structure == 0, 11, n, n), filled(dtype, noise, 11, n, k)
				if structure < 4 {
					a, b = awkward(a), awkward(b)
					slices.Reverse(b.values[2*n*k:])
				}
				call{"solve", []array{a, b, result(dtype, 11, n, k)}, 1, []int64{structure, transpose}}.agrees(t, 50, n*k)
			}
			call{"inv", []array{awkward(matrices(dtype, true, 11, n, n)), result(dtype, 11, n, n)}, 1, nil}.agrees(t, 50, n*n)
		}
	})
}

// planted returns copies of the one matrix in a, with value at each place in turn.
func planted(a array, value float64) array {
	size := len(a.values)
	a.shape, a.values = []int{size, a.shape[1], a.shape[2]}, slices.Repeat(a.values, size)
	for k := range size {
		a.values[k*size+k] = value
	}
	return a
}

func TestOneEntryThatIsNotFinite(t *testing.T) {
	eachPrecision(t, func(t *testing.T, dtype table.DType) {
		for _, value := range []float64{math.Inf(1), math.Inf(-1), math.NaN()} {
			for _, n := range []int{1, 2, 3, 5} {
				a, b := matrices(dtype, false, 1, n, n), filled(dtype, noise, 1, n, n)
				spoilt, x := planted(a, value), result(dtype, n*n, n, n)
				for option := range int64(16) {
					params := []int64{option / 2, option % 2}
					call{"solve", []array{spoilt, b, x}, 1, params}.agrees(t, 5000, n*n)
					if value != value || n == 1 || option >= 4 && option < 12 { // elsewhere, the order of the sums decides
						call{"solve", []array{a, planted(b, value), x}, 1, params}.agrees(t, 50, n*n)
					}
					if option < 6 {
						call{"cholesky", []array{spoilt, x}, 1, params}.agrees(t, 20, n*n)
					}
				}
				call{"inv", []array{spoilt, x}, 1, nil}.agrees(t, 5000, n*n)
			}
		}
	})
}

func TestBatchesBroadcast(t *testing.T) {
	useDevice(t)
	a := matrices(table.F32, true, 6, 3, 3)
	a.shape = []int{2, 1, 3, 3, 3}
	call{"solve", []array{a, filled(table.F32, noise, 50, 1, 3, 2), result(table.F32, 2, 50, 3, 3, 2)}, 1, []int64{0, 0}}.agrees(t, 50, 6)
}

func TestCholesky(t *testing.T) {
	eachPrecision(t, func(t *testing.T, dtype table.DType) {
		for _, n := range sizes {
			for option := range int64(6) {
				operands := []array{awkward(matrices(dtype, false, 11, n, n)), result(dtype, 11, n, n)}
				call{"cholesky", operands, 1, []int64{option / 2, option % 2}}.agrees(t, 20, n*n)
			}
		}
	})
}

func TestQR(t *testing.T) {
	eachPrecision(t, func(t *testing.T, dtype table.DType) {
		for _, size := range [][2]int{{1, 1}, {1, 4}, {4, 1}, {3, 3}, {9, 5}, {5, 9}, {2, 6}, {8, 8}, {12, 11}, {13, 16}, {23, 20}, {32, 32}} {
			m, n := size[0], size[1]
			for _, jk := range [][2]int{{min(m, n), min(m, n)}, {m, m}, {0, min(m, n)}} {
				j, k := jk[0], jk[1]
				operands := []array{awkward(matrices(dtype, false, 11, m, n)), result(dtype, 11, m, j), result(dtype, 11, k, n)}
				call{"qr", operands, 2, nil}.agrees(t, 50, m*j, k*n)
			}
		}
		// The sign of a leading zero chooses the reflection.
		a := array{dtype, []int{2, 2}, []float64{math.Copysign(0, -1), 1, 2, 3}}
		call{"qr", []array{a, a, a}, 2, nil}.agrees(t, 50, 4, 4)
	})
}

// The matrices hold more than 2³¹ numbers: copies of a few, which are checked against the CPU.
// The stand-in runs only the end of so large a grid, and a GPU has every answer checked.
func TestTwentyMillionMatrices(t *testing.T) {
	const count, n = 22_000_000, 10
	few, checked := 8, 1
	if useDevice(t) {
		few, checked = 100_000, count/100_000
	}
	a, square := matrices(table.F32, true, few, n, n), result(table.F32, few, n, n)
	for _, c := range []call{
		{"solve", []array{a, filled(table.F32, noise, few, n, 1), result(table.F32, few, n, 1)}, 1, []int64{0, 0}},
		{"cholesky", []array{matrices(table.F32, false, few, n, n), square}, 1, []int64{0, 0}},
		{"qr", []array{matrices(table.F32, false, few, n, n), square, square}, 2, nil},
	} {
		t.Run(c.op, func(t *testing.T) {
			useDevice(t)
			c.agrees(t, 50, n*c.operands[c.numArgs()].shape[2], n*n)
			parts := c.upload(t)
			var whole []table.Buffer
			fromEnd := func(k, copies int) cu.DevicePtr {
				return address(whole[k]) + cu.DevicePtr(whole[k].Bytes()-copies*parts[k].Bytes())
			}
			for k, part := range parts {
				whole = append(whole, allocate(t, table.F32, count, n, part.Shape[2]))
				for i := 1; i <= checked; i++ {
					must(t, cu.MemcpyDtoD(fromEnd(k, i), address(part), int64(part.Bytes())))
				}
			}
			must(t, c.run(t, parts))
			must(t, c.run(t, whole))
			for k := c.numArgs(); k < len(parts); k++ {
				got, want := make([]byte, parts[k].Bytes()), make([]byte, parts[k].Bytes())
				must(t, stream{}.download(want, address(parts[k])))
				for i := 1; i <= checked; i++ {
					if must(t, stream{}.download(got, fromEnd(k, i))); !bytes.Equal(got, want) {
						t.Fatalf("result %d differs in copy %d from the end", k, i)
					}
				}
			}
		})
	}
}

func logUniform(lo, hi float64) func(int) float64 {
	return func(int) float64 { return math.Exp(math.Log(lo) + random.Float64()*(math.Log(hi)-math.Log(lo))) }
}

var edges = []float64{0, math.Copysign(0, -1), -1, math.Inf(1), math.Inf(-1), math.NaN(), 1, 1e-30, 1e30}

func TestDrawsAreTheCPUs(t *testing.T) {
	eachPrecision(t, func(t *testing.T, dtype table.DType) {
		const n = 50_000
		a := filled(dtype, logUniform(0.2, 1e6), n)
		copy(a.values, edges)
		word := func(int) float64 { return float64(random.Int32()) }
		for form, operands := range [][]array{
			{filled(table.U32, word, 2), filled(table.U32, word, n)},
			{filled(table.U32, word, n, 4), filled(table.U64, logUniform(1, 1e15), n)},
			{filled(table.U32, word, n, 2), filled(table.U32, word)},
		} {
			// A logarithm near 0 is compared with its neighbours. Rounding may flip a rare rejection.
			draws := call{"gamma_draw", append(operands, a, result(dtype, n)), 1, []int64{3, int64(form)}}
			if n := draws.mismatches(t, 200, []int{1, 5, 5}[form]); n > 3 {
				t.Errorf("form %d: %d draws differ", form, n)
			}
			call{"normal_draw", append(operands, result(dtype, n)), 1, []int64{1}}.agrees(t, 20, 1)
		}
	})
}

func TestGradient(t *testing.T) {
	eachPrecision(t, func(t *testing.T, dtype table.DType) {
		const n = 30_000
		for _, span := range [][2]float64{{0.01, 100}, {1e-30, 1e30}} {
			a, x := filled(dtype, logUniform(span[0], span[1]), n), filled(dtype, logUniform(span[0], span[1]), n)
			for i := range n / 2 {
				x.values[i] = a.values[i] * math.Exp(noise(i))
			}
			logs := filled(dtype, func(i int) float64 { return math.Log(x.values[i]) }, n)
			for i := range len(edges) * len(edges) {
				a.values[i], x.values[i] = edges[i/len(edges)], edges[i%len(edges)]
				logs.values[i] = -x.values[i]
			}
			call{"gamma_grad", []array{a, x, result(dtype, n)}, 1, []int64{0}}.agrees(t, 30, 1)
			call{"gamma_grad", []array{a, logs, result(dtype, n)}, 1, []int64{1}}.agrees(t, 30, 1)
		}
	})
}

func TestIncompleteGamma(t *testing.T) {
	eachPrecision(t, func(t *testing.T, dtype table.DType) {
		const n = 10_000
		for _, span := range [][2]float64{{0.01, 100}, {1e-30, 1e30}} {
			a, x := filled(dtype, logUniform(span[0], span[1]), n), filled(dtype, logUniform(span[0], span[1]), n)
			for i := range n / 2 {
				x.values[i] = a.values[i] * math.Exp(3*noise(i)/math.Sqrt(1+a.values[i]))
			}
			for i := range len(edges) * len(edges) {
				a.values[i], x.values[i] = edges[i/len(edges)], edges[i%len(edges)]
			}
			// In float64 an exponent of −700 has a rounding error of hundreds of epsilons.
			y, epsilons := result(dtype, n), map[table.DType]float64{table.F32: 4, table.F64: 3000}[dtype]
			call{"gammainc", []array{a, x, y}, 1, nil}.agrees(t, epsilons, 1)
			call{"gammaincc", []array{a, x, y}, 1, nil}.agrees(t, epsilons, 1)
			call{"gamma_density", []array{a, x, y}, 1, nil}.agrees(t, epsilons, 1)
			call{"gammainc_jacobian", []array{a, x, y, y}, 2, nil}.agrees(t, epsilons, 1, 1)
		}
	})
}

// taking takes 9 slices from a batch of 2 arrays, whose entries repeat, wrap and are padding.
func taking(dtype, index table.DType, shape []int, axis, mode int64, compressed bool) call {
	const nse, block, slices = 300, 2, 9
	around := func(size int) float64 { return float64(random.IntN(2*size+3) - size - 1) }
	indices := filled(index, func(i int) float64 { return around(shape[i%len(shape)]) }, 2, nse, len(shape))
	indptr := filled(index, nil, 0)
	if compressed {
		indices = filled(index, func(int) float64 { return around(shape[1]) }, 2, nse, 1)
		indptr = filled(index, func(i int) float64 { return float64(i / 2 * 70) }, shape[0]+1)
	}
	take := filled(index, func(int) float64 { return around(shape[axis] - 2*int(1-min(mode, 1))) }, slices)
	before, after, params := 1, block, []int64{int64(len(shape))}
	for k, size := range shape {
		if params = append(params, int64(size)); int64(k) < axis {
			before *= size
		} else if int64(k) > axis {
			after *= size
		}
	}
	operands := []array{filled(dtype, noise, 2, nse, block), indices, indptr, take, result(dtype, 2, before, slices, after)}
	return call{"sparse_take_dense", operands, 1, append(params, axis, mode, 0)}
}

func TestTakeDense(t *testing.T) {
	eachPrecision(t, func(t *testing.T, dtype table.DType) {
		for _, index := range []table.DType{table.I32, table.I64} {
			for mode := range int64(3) {
				for _, c := range []call{
					taking(dtype, index, []int{40}, 0, mode, false),
					taking(dtype, index, []int{4, 6, 5}, 1, mode, false),
					taking(dtype, index, []int{7, 6}, 0, mode, true),
					taking(dtype, index, []int{7, 6}, 1, mode, true),
				} {
					c.agrees(t, 10, len(c.operands[4].values))
				}
			}
		}
	})
}

func TestFaultsAndOtherCallsRunOnTheHost(t *testing.T) {
	useDevice(t)
	outOfRange, badRow := taking(table.F32, table.I32, []int{7, 6}, 0, 0, false), taking(table.F32, table.I32, []int{7, 6}, 1, 1, true)
	outOfRange.operands[3].values[4], badRow.operands[2].values[3] = 7, 9999
	large := []array{matrices(table.F64, false, 2, 40, 40), result(table.F64, 2, 40, 40)}
	for _, c := range []call{outOfRange, badRow, {"cholesky", large, 1, []int64{9, 0}}, {"cholesky", large, 1, []int64{0, 0}}} {
		_ = c.isAsOnCPU(t)
	}
}

type noMemory struct{ driverMemory }

func (noMemory) Allocate(int) unsafe.Pointer { return nil }

func TestWithNoRoomOnTheDeviceTheHostRunsTheCall(t *testing.T) {
	useDevice(t)
	c := taking(table.F32, table.I32, []int{7, 6}, 0, 1, false)
	want, err := c.onCPU(t)
	must(t, err)
	buffers := c.upload(t)
	if must(t, c.plan(t, buffers).Run(nil, noMemory{})); !slices.Equal(download(t, buffers[4]), want[0]) {
		t.Error("the result is not the CPU's")
	}
}
