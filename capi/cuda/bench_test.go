//go:build cuda

package cuda

import (
	"fmt"
	"testing"

	"gophax/capi/internal/table"
)

// time measures a call alone, queued back to back, and the bytes of its operands.
func (c call) time(b *testing.B, name string) {
	buffers, bytes := c.upload(b), 0
	for _, buffer := range buffers {
		bytes += buffer.Bytes()
	}
	must(b, c.run(b, buffers)) // which loads the module
	b.Run(name, func(b *testing.B) {
		useDevice(b)
		b.SetBytes(int64(bytes))
		for range b.N {
			must(b, c.run(b, buffers))
		}
		must(b, stream{}.wrapped().Synchronize())
	})
}

func BenchmarkKernels(b *testing.B) {
	if !useDevice(b) {
		b.Skip("needs a GPU")
	}
	for _, dtype := range []table.DType{table.F32, table.F64} {
		for _, n := range []int{3, 6, 10, 16, 32} {
			count := 10_000_000 / (n * n)
			name := fmt.Sprintf("/%s/%dx%dx%d", dtype, count, n, n)
			a, out := matrices(dtype, false, count, n, n), result(dtype, count, n, n)
			x := filled(dtype, noise, count, n, 1)
			call{"solve", []array{a, x, x}, 1, []int64{0, 0}}.time(b, "solve"+name)
			call{"cholesky", []array{a, out}, 1, []int64{0, 0}}.time(b, "cholesky"+name)
			call{"qr", []array{a, out, out}, 2, nil}.time(b, "qr"+name)
			values := result(dtype, count, n)
			call{"det", []array{a, result(dtype, count)}, 1, nil}.time(b, "det"+name)
			call{"eigh", []array{a, values, out}, 2, []int64{0}}.time(b, "eigh"+name)
			call{"svd", []array{a, out, values, out}, 3, nil}.time(b, "svd"+name)
		}
		const n = 4_000_000
		a, x := filled(dtype, logUniform(0.01, 1000), n), result(dtype, n)
		key, index := filled(table.U32, logUniform(1, 1e9), 2), filled(table.U32, func(i int) float64 { return float64(i) }, n)
		draw := call{"gamma_draw", []array{key, index, a, x}, 1, []int64{0, 0}}
		draw.time(b, "draw/"+dtype.String())
		x.values = draw.onDevice(b)[0]
		call{"gamma_grad", []array{a, x, x}, 1, []int64{0}}.time(b, "grad/"+dtype.String())
		call{"gammainc", []array{a, x, x}, 1, nil}.time(b, "gammainc/"+dtype.String())
	}
}
