// Capi is the shared library that gophax.h describes. The build tag xla adds the
// XLA handlers, which need jaxlib's include folder in CGO_CFLAGS, and the tag
// cuda adds the kernels of package cuda.
package main

// #cgo linux LDFLAGS: -ldl
// #include "entry.h"
// #include "process_state.h"
import "C"

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"
	"unsafe"

	"gophax/capi/internal/table"
	"gophax/gocore"
	"gophax/internal/vec"

	_ "gophax/capi/internal/ops"
)

//go:generate go run -C .. ./internal/cmd/constants

func main() {}

func init() { C.restore_file_limit() }

//export goRun
func goRun(r *C.request, message *C.char) C.gophax_status {
	return report(run(r), message)
}

//export goVectorBits
func goVectorBits() C.int32_t { return C.int32_t(vec.Bits()) }

//export goDescribe
func goDescribe(message *C.char) *C.char {
	text, err := table.Describe(deviceOps)
	if report(err, message) != C.GOPHAX_OK {
		return nil
	}
	return C.CString(string(text))
}

func run(r *C.request) error {
	if err := threadsError(); err != nil {
		return err
	}
	args, okArgs := array(r.args, r.num_args)
	results, okResults := array(r.results, r.num_results)
	params, okParams := array((*int64)(unsafe.Pointer(r.params)), r.num_params)
	if !okArgs || !okResults || !okParams {
		return gocore.Errorf(gocore.ErrInvalid, "a list of buffers or parameters is null, or has an absurd length")
	}
	buffers := make([]table.Buffer, 0, 12) // on the stack
	for _, list := range [...][]C.gophax_buffer{args, results} {
		for _, b := range list {
			shape, ok := array((*int)(unsafe.Pointer(b.shape)), C.size_t(b.rank))
			if !ok || len(shape) > table.MaxRank {
				return gocore.Errorf(gocore.ErrInvalid, "buffer %d has the rank %d, but needs a shape of 0 to %d axes",
					len(buffers), b.rank, table.MaxRank)
			}
			buffers = append(buffers, table.Buffer{Data: b.data, DType: table.DType(b.dtype), Shape: shape})
		}
	}
	ctx := callContext{r}
	name := unsafe.String((*byte)(unsafe.Pointer(r.op)), r.op_length)
	if r.device != nil {
		// Passing buffers itself would move it to the heap, in calls on the CPU too.
		return runOnDevice(ctx, r.device, name, slices.Clone(buffers), len(args), params)
	}
	return table.Run(ctx, name, buffers, len(args), params)
}

// array returns n of the caller's items as a slice. It reports false if n is absurd or the pointer
// is null.
func array[T any](first *T, n C.size_t) ([]T, bool) {
	if n > 1<<16 || first == nil && n > 0 {
		return nil, false
	}
	return unsafe.Slice(first, n), true
}

// A callContext is done when its request is cancelled or times out. Kernels poll Err, and none
// waits on Done. It holds a single pointer, so converting it to an interface does not allocate.
type callContext struct{ r *C.request }

func (callContext) Deadline() (time.Time, bool) { return time.Time{}, false }
func (callContext) Done() <-chan struct{}       { return nil }
func (callContext) Value(any) any               { return nil }

var loaded = time.Now()

func (c callContext) Err() error {
	if c.r.cancel != nil && atomic.LoadInt32((*int32)(c.r.cancel)) != 0 {
		return context.Canceled
	}
	if c.r.timeout > 0 {
		now, first := int64(time.Since(loaded)), (*int64)(&c.r.first_poll)
		if then := atomic.LoadInt64(first); then == 0 {
			atomic.StoreInt64(first, now)
		} else if now-then > int64(c.r.timeout) {
			return context.Canceled
		}
	}
	return nil
}

// report writes the text of err, if there is one, and returns its status.
func report(err error, message *C.char) C.gophax_status {
	if err == nil {
		return C.GOPHAX_OK
	}
	text := unsafe.Slice((*byte)(unsafe.Pointer(message)), C.MESSAGE_SIZE)
	text[copy(text[:len(text)-1], err.Error())] = 0
	switch {
	case errors.Is(err, gocore.ErrRange):
		return C.GOPHAX_RANGE
	case errors.Is(err, gocore.ErrInvalid):
		return C.GOPHAX_INVALID
	case errors.Is(err, gocore.ErrMemory):
		return C.GOPHAX_MEMORY
	case errors.Is(err, context.Canceled):
		return C.GOPHAX_CANCELLED
	}
	return C.GOPHAX_INTERNAL
}
