//go:build cuda

package cuda

import (
	"errors"
	"fmt"
	"math"
	"runtime"
	"slices"
	"testing"
	"unsafe"

	"gorgonia.org/cu"

	"gophax/capi/internal/table"

	_ "gophax/capi/internal/ops"
)

// These tests run on whichever driver is found: a GPU's, or the stand-in of hostdriver.

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// useDevice makes the first device current, and reports whether it is a real one.
func useDevice(t testing.TB) (real bool) {
	runtime.LockOSThread()
	t.Cleanup(runtime.UnlockOSThread)
	context, err := cu.Device(0).RetainPrimaryCtx()
	must(t, err)
	must(t, cu.SetCurrentContext(context))
	name, err := cu.Device(0).Name()
	must(t, err)
	return name != "host"
}

// An array is an operand on the host. Its values are kept as float64, whatever its type.
type array struct {
	dtype  table.DType
	shape  []int
	values []float64
}

func filled(dtype table.DType, value func(i int) float64, shape ...int) array {
	size := 1
	for _, n := range shape {
		size *= n
	}
	if dtype == table.C64 || dtype == table.C128 {
		size *= 2
	}
	a := array{dtype, shape, make([]float64, size)}
	for i := range a.values {
		a.values[i] = value(i)
	}
	return a
}

// result returns an array of garbage.
func result(dtype table.DType, shape ...int) array {
	return filled(dtype, func(int) float64 { return -77 }, shape...)
}

// A complex number is two values.
func (a array) bytes() []byte {
	switch a.dtype {
	case table.F32, table.C64:
		return encode[float32](a.values)
	case table.F64, table.C128:
		return encode[float64](a.values)
	case table.I32, table.U32:
		return encode[int32](a.values)
	case table.Bool:
		return encode[uint8](a.values)
	}
	return encode[int64](a.values)
}

type number interface {
	float32 | float64 | int32 | int64 | uint8
}

func encode[T number](values []float64) []byte {
	typed := make([]T, len(values)+1)
	for i, v := range values {
		typed[i] = T(v)
	}
	return unsafe.Slice((*byte)(unsafe.Pointer(&typed[0])), len(values)*sizeOf[T]())
}

func decode(dtype table.DType, raw []byte) []float64 {
	switch dtype {
	case table.F32, table.C64:
		return decodeAs[float32](raw)
	case table.F64, table.C128:
		return decodeAs[float64](raw)
	case table.I32, table.U32:
		return decodeAs[int32](raw)
	case table.Bool:
		return decodeAs[uint8](raw)
	}
	return decodeAs[int64](raw)
}

func decodeAs[T number](raw []byte) []float64 {
	values := make([]float64, len(raw)/sizeOf[T]())
	for i := range values {
		values[i] = float64(*(*T)(unsafe.Pointer(&raw[i*sizeOf[T]()])))
	}
	return values
}

// allocate returns a buffer on the device, which lasts for the test.
func allocate(t testing.TB, dtype table.DType, shape ...int) table.Buffer {
	b := table.Buffer{DType: dtype, Shape: shape}
	p, err := cu.MemAlloc(int64(max(b.Bytes(), 1)))
	must(t, err)
	t.Cleanup(func() { must(t, cu.MemFree(p)) })
	b.Data = unsafe.Add(nil, p)
	return b
}

// A call is an op with its operands, of which the last are results.
type call struct {
	op       string
	operands []array
	results  int
	params   []int64
}

func (c call) numArgs() int { return len(c.operands) - c.results }

func (c call) onCPU(t testing.TB) (results [][]float64, err error) {
	var buffers []table.Buffer
	var contents [][]byte
	for _, a := range c.operands {
		raw := a.bytes()
		buffers, contents = append(buffers, table.Buffer{Data: unsafe.Pointer(unsafe.SliceData(raw)), DType: a.dtype, Shape: a.shape}), append(contents, raw)
	}
	err = table.Run(t.Context(), c.op, buffers, c.numArgs(), c.params)
	for i := c.numArgs(); i < len(buffers); i++ {
		results = append(results, decode(buffers[i].DType, contents[i]))
	}
	return results, err
}

func (c call) upload(t testing.TB) (buffers []table.Buffer) {
	for _, a := range c.operands {
		b := allocate(t, a.dtype, a.shape...)
		if len(a.values) > 0 {
			must(t, stream{}.upload(address(b), a.bytes()))
		}
		buffers = append(buffers, b)
	}
	return buffers
}

func download(t testing.TB, b table.Buffer) []float64 {
	raw := make([]byte, b.Bytes())
	if len(raw) > 0 {
		must(t, stream{}.download(raw, address(b)))
	}
	return decode(b.DType, raw)
}

// driverMemory stands in for XLA's allocator.
type driverMemory struct{}

func (driverMemory) Allocate(bytes int) unsafe.Pointer {
	p, _ := cu.MemAlloc(int64(bytes)) // null after a failure
	return unsafe.Add(nil, p)
}

func (driverMemory) Free(p unsafe.Pointer, _ int) {
	if err := errors.Join(stream{}.wrapped().Synchronize(), cu.MemFree(cu.DevicePtr(uintptr(p)))); err != nil {
		panic(err)
	}
}

func (c call) plan(t testing.TB, buffers []table.Buffer) *Call {
	planned, err := Plan(t.Context(), c.op, buffers, c.numArgs(), c.params)
	must(t, err)
	return planned
}

// run runs the call on these buffers, as XLA's handler does.
func (c call) run(t testing.TB, buffers []table.Buffer) error {
	return c.plan(t, buffers).Run(nil, driverMemory{})
}

// isAsOnCPU checks that the call has the CPU's error, or else its very results.
func (c call) isAsOnCPU(t testing.TB) (wantErr error) {
	t.Helper()
	want, wantErr := c.onCPU(t)
	buffers := c.upload(t)
	if err := c.run(t, buffers); fmt.Sprint(err) != fmt.Sprint(wantErr) {
		t.Errorf("%s: got %v, but the CPU gives %v", c.op, err, wantErr)
	}
	for k := 0; k < c.results && wantErr == nil; k++ {
		if !slices.Equal(download(t, buffers[c.numArgs()+k]), want[k]) {
			t.Errorf("%s: result %d is not the CPU's", c.op, k)
		}
	}
	return wantErr
}

// passesToHost checks that the call's kernels give up, and that it still has the CPU's results.
func (c call) passesToHost(t testing.TB) {
	t.Helper()
	planned := c.plan(t, c.upload(t))
	planned.allocator = driverMemory{}
	if err := planned.runKernels(); err != errNeedsHost {
		t.Errorf("the kernels of %s gave %v", c.op, err)
	}
	must(t, c.isAsOnCPU(t))
}

// onDevice runs the call by its CUDA kernel, and fails if that would pass it on.
func (c call) onDevice(t testing.TB) (results [][]float64) {
	t.Helper()
	buffers := c.upload(t)
	planned := c.plan(t, buffers)
	if planned.job == nil {
		t.Fatalf("no kernel covers %s %v", c.op, c.params)
	}
	if planned.Coverage() == Waits {
		planned.allocator = driverMemory{}
	}
	must(t, planned.runKernels())
	for _, b := range buffers[c.numArgs():] {
		results = append(results, download(t, b))
	}
	return results
}

// mismatches counts the values on which the device and the CPU differ by more than so many
// epsilons of the greatest in their run. A run is a matrix, say, or one value.
func (c call) mismatches(t testing.TB, epsilons float64, runs ...int) (count int) {
	t.Helper()
	want, err := c.onCPU(t)
	must(t, err)
	tolerance, floor := epsilons*0x1p-52, 0x1p-1060
	if c.operands[len(c.operands)-1].dtype == table.F32 {
		tolerance, floor = epsilons*0x1p-23, 0x1p-140
	}
	for k, got := range c.onDevice(t) {
		scale := 0.0
		for i, x := range got {
			if i%runs[k] == 0 {
				scale = greatestFinite(want[k][i:][:runs[k]])
			}
			y := want[k][i]
			if x != y && !(math.IsNaN(x) && math.IsNaN(y)) && !(math.Abs(x-y) <= tolerance*scale+floor) {
				if count++; count <= 3 {
					t.Logf("%s %v %v: result %d has %v at %d, but the CPU has %v", c.op, c.operands[0].shape, c.params, k, x, i, y)
				}
			}
		}
	}
	return count
}

func greatestFinite(values []float64) (most float64) {
	for _, v := range values {
		if math.Abs(v) <= math.MaxFloat64 {
			most = max(most, math.Abs(v))
		}
	}
	return most
}

func (c call) agrees(t testing.TB, epsilons float64, runs ...int) {
	t.Helper()
	if n := c.mismatches(t, epsilons, runs...); n > 0 {
		t.Errorf("%d values differ", n)
	}
}

func eachPrecision(t *testing.T, test func(*testing.T, table.DType)) {
	for _, dtype := range []table.DType{table.F32, table.F64} {
		t.Run(dtype.String(), func(t *testing.T) {
			useDevice(t)
			test(t, dtype)
		})
	}
}
