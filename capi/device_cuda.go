//go:build cuda

package main

// #include "device.h"
// static void *allocate(device_call *d, size_t bytes) { return d->allocate(d, bytes); }
// static void release(device_call *d, void *memory, size_t bytes) { d->release(d, memory, bytes); }
import "C"

import (
	"context"
	"unsafe"

	"gophax/capi/cuda"
	"gophax/capi/internal/table"
)

var deviceOps = cuda.Ops()

func runOnDevice(ctx context.Context, device unsafe.Pointer, name string, buffers []table.Buffer, numArgs int, params []int64) error {
	d := (*C.device_call)(device)
	call, err := cuda.Plan(ctx, name, buffers, numArgs, params)
	switch {
	case err != nil:
		return err
	case d.stage == C.DEVICE_ASK:
		d.coverage = C.int(call.Coverage())
		return nil
	case d.stage == C.DEVICE_LOAD:
		return call.Load(d.stream)
	case d.allocate == nil:
		return call.Queue(d.stream)
	}
	return call.Run(d.stream, allocator{d})
}

// An allocator takes device memory from XLA.
type allocator struct{ d *C.device_call }

func (a allocator) Allocate(bytes int) unsafe.Pointer { return C.allocate(a.d, C.size_t(bytes)) }
func (a allocator) Free(p unsafe.Pointer, bytes int)  { C.release(a.d, p, C.size_t(bytes)) }
