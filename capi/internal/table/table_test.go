package table

import (
	"errors"
	"math"
	"slices"
	"strings"
	"testing"
	"unsafe"

	"pgregory.net/rapid"

	"gophax/gocore"
	"gophax/internal/alloctest"
)

// The op under test is y = scale·a + b + sum(shifts), and rejects a negative b.
func init() {
	Register(Op{
		Name:      "affine",
		Signature: "a:T(n) b:T() -> y:T(n)",
		Params:    "scale:float shifts:ints",
		Kernels:   Kernels{{F64}: Each(affine)},
	})
	Register(Op{
		Name:      "bug",
		Signature: "a:f64(2) -> y:f64()",
		Kernels:   Kernels{{}: func(*Call) error { panic("a bug") }},
	})
}

func affine(c *Call) error {
	b := Data[float64](c, "b")[0]
	if b < 0 {
		return gocore.Errorf(gocore.ErrInvalid, "b is negative")
	}
	for _, shift := range c.Ints("shifts") {
		b += float64(shift)
	}
	y := Data[float64](c, "y")
	for i, a := range At[float64](c, "a", 0) {
		y[i] = c.Float("scale")*a + b
	}
	return nil
}

var params = []int64{int64(math.Float64bits(1e7)), 2, 3, -3}

// counting returns a buffer that holds 0, 1, 2, ...
func counting(shape ...int) (Buffer, []float64) {
	data := make([]float64, product(shape))
	for i := range data {
		data[i] = float64(i)
	}
	return Buffer{unsafe.Pointer(unsafe.SliceData(data)), F64, shape}, data
}

// broadcastIndex is the oracle: the element of an operand that goes with element i of a batch.
func broadcastIndex(own, batch []int, i int) (index int) {
	stride := 1
	for back := 1; back <= len(own); back++ {
		n := batch[len(batch)-back]
		index += i % n % own[len(own)-back] * stride
		i, stride = i/n, stride*own[len(own)-back]
	}
	return index
}

func TestBatchesBroadcast(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		batch := rapid.SliceOfN(rapid.SampledFrom([]int{2, 1, 3, 0, 70}), 0, 4).Draw(t, "batch")
		n := rapid.SampledFrom([]int{1, 3, 0, 40, 1100}).Draw(t, "n")
		if product(batch)*max(n, 1) > 200_000 {
			t.Skip()
		}
		squeezed := func() []int {
			own := slices.Clone(batch[rapid.IntRange(0, len(batch)).Draw(t, "dropped"):])
			for k := range own {
				if rapid.Bool().Draw(t, "broadcast") {
					own[k] = 1
				}
			}
			return own
		}
		aBatch, bBatch := squeezed(), squeezed()
		a, _ := counting(slices.Concat(aBatch, []int{n})...)
		b, _ := counting(bBatch...)
		y, got := counting(slices.Concat(batch, []int{n})...)
		if err := Run(t.Context(), "affine", []Buffer{a, b, y}, 2, params); err != nil {
			t.Fatal(err)
		}
		for i, value := range got {
			want := 1e7*float64(broadcastIndex(aBatch, batch, i/n)*n+i%n) + float64(broadcastIndex(bBatch, batch, i/n))
			if value != want {
				t.Fatalf("y[%d] is %v, want %v", i, value, want)
			}
		}
	})
}

func TestErrorNamesTheFirstBadElement(t *testing.T) {
	for _, n := range []int{1, 3000} { // by blocks, and by runs
		a, _ := counting(4, 1, n)
		b, values := counting(4, 5)
		values[13], values[17] = -1, -1
		y, _ := counting(4, 5, n)
		err := Run(t.Context(), "affine", []Buffer{a, b, y}, 2, params)
		if !errors.Is(err, gocore.ErrInvalid) || err.Error() != "batch element (2, 3): b is negative" {
			t.Errorf("n = %d: got %v", n, err)
		}
	}
}

func TestMalformedCallsAreRefused(t *testing.T) {
	for want, spoil := range map[string]func(b []Buffer, p *[]int64){
		"b is f32, but must be f64": func(b []Buffer, _ *[]int64) { b[1].DType = F32 },
		"unknown dtype 99":          func(b []Buffer, _ *[]int64) { b[0].DType = 99 },
		"no kernel for T = [i64]":   func(b []Buffer, _ *[]int64) { b[0].DType, b[1].DType, b[2].DType = I64, I64, I64 },
		"needs at least 1 axes":     func(b []Buffer, _ *[]int64) { b[0].Shape = nil },
		"axis -1 must have size 3":  func(b []Buffer, _ *[]int64) { b[2].Shape = []int{2, 2} },
		"b has the batch shape [3]": func(b []Buffer, _ *[]int64) { b[1].Shape = []int{3} },
		"must not be negative":      func(b []Buffer, _ *[]int64) { b[1].Shape = []int{-2} },
		"nor multiply to over":      func(b []Buffer, _ *[]int64) { b[0].Shape = []int{1 << 32, 1 << 32, 0} },
		"null":                      func(b []Buffer, _ *[]int64) { b[0].Data = nil },
		"not aligned":               func(b []Buffer, _ *[]int64) { b[0].Data = unsafe.Add(b[0].Data, 1) },
		"y overlaps a":              func(b []Buffer, _ *[]int64) { b[2].Data = b[0].Data },
		"parameters do not match":   func(_ []Buffer, p *[]int64) { *p = []int64{0, 5, 1} },
	} {
		a, _ := counting(2, 3)
		b, _ := counting(2)
		y, _ := counting(2, 3)
		buffers, p := []Buffer{a, b, y}, params
		spoil(buffers, &p)
		if err := Run(t.Context(), "affine", buffers, 2, p); !errors.Is(err, gocore.ErrInvalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestPanicBecomesAnError(t *testing.T) {
	a, _ := counting(2)
	y, _ := counting()
	if err := Run(t.Context(), "bug", []Buffer{a, y}, 1, nil); err == nil || !strings.Contains(err.Error(), "a bug") {
		t.Errorf("got %v", err)
	}
}

// smallCalls returns calls of one element, of a few, and of a few that share an argument.
func smallCalls(t testing.TB) map[string]func() {
	all := map[string]func(){}
	for name, shapes := range map[string][3][]int{
		"one": {{3}, {}, {3}}, "few": {{2, 4, 3}, {2, 4}, {2, 4, 3}}, "shared": {{1, 3}, {4}, {4, 3}},
	} {
		a, _ := counting(shapes[0]...)
		b, _ := counting(shapes[1]...)
		y, _ := counting(shapes[2]...)
		ctx := t.Context()
		all[name] = func() {
			if err := Run(ctx, "affine", []Buffer{a, b, y}, 2, params); err != nil {
				t.Fatal(err)
			}
		}
	}
	return all
}

func TestSmallCallsAllocateNothing(t *testing.T) {
	for name, call := range smallCalls(t) {
		if n := alloctest.Least(call); n != 0 {
			t.Errorf("%s: %d allocations", name, n)
		}
	}
}

func BenchmarkSmallCall(b *testing.B) {
	for name, call := range smallCalls(b) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				call()
			}
		})
	}
}
