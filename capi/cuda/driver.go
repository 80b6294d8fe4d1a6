//go:build cuda

package cuda

// The driver's calls that gorgonia.org/cu lacks.

// #cgo LDFLAGS: -lcuda
// #include <cuda.h>
import "C"

import (
	_ "embed"
	"fmt"
	"sync"
	"unsafe"

	"gorgonia.org/cu"

	"gophax/gocore"
)

//go:embed kernels.ptx
var ptx string

// A stream is a CUstream. Its context must be current, on a locked thread, for any call on it.
type stream struct{ handle unsafe.Pointer }

func (s stream) c() C.CUstream { return C.CUstream(s.handle) }

// wrapped returns the stream as cu's type, which has no constructor from a handle.
func (s stream) wrapped() cu.Stream { return *(*cu.Stream)(unsafe.Pointer(&s.handle)) }

func check(what string, result C.CUresult) error {
	switch result {
	case C.CUDA_SUCCESS:
		return nil
	case C.CUDA_ERROR_OUT_OF_MEMORY:
		return gocore.Errorf(gocore.ErrMemory, "out of memory on the GPU, in %s", what)
	}
	return fmt.Errorf("%s failed with CUDA error %d", what, result)
}

// enter makes the stream's context current, until leave.
func (s stream) enter() error {
	var context C.CUcontext
	if err := check("cuStreamGetCtx", C.cuStreamGetCtx(s.c(), &context)); err != nil {
		return err
	}
	return check("cuCtxPushCurrent", C.cuCtxPushCurrent(context))
}

func (stream) leave() { _, _ = cu.PopCurrentCtx() } // fails only if nothing was pushed

// allocate returns device memory, for work on this stream until free.
func (s stream) allocate(bytes int) (cu.DevicePtr, error) {
	var p C.CUdeviceptr
	err := check("cuMemAllocAsync", C.cuMemAllocAsync(&p, C.size_t(bytes), s.c()))
	return cu.DevicePtr(p), err
}

func (s stream) free(p cu.DevicePtr) { C.cuMemFreeAsync(C.CUdeviceptr(p), s.c()) }

// download copies from the device, and waits for that.
func (s stream) download(dst []byte, src cu.DevicePtr) error {
	if err := cu.MemcpyDtoHAsync(unsafe.Pointer(&dst[0]), src, int64(len(dst)), s.wrapped()); err != nil {
		return err
	}
	return s.wrapped().Synchronize()
}

// upload copies to the device, and waits for that.
func (s stream) upload(dst cu.DevicePtr, src []byte) error {
	if err := cu.MemcpyHtoDAsync(dst, unsafe.Pointer(&src[0]), int64(len(src)), s.wrapped()); err != nil {
		return err
	}
	return s.wrapped().Synchronize()
}

var modules = struct {
	sync.Mutex
	byContext map[cu.CUContext]cu.Module
}{byContext: map[cu.CUContext]cu.Module{}}

// function returns a kernel in the current context, for which the driver compiles them all once.
func function(name string) (cu.Function, error) {
	context, err := cu.CurrentContext()
	if err != nil {
		return cu.Function{}, err
	}
	modules.Lock()
	defer modules.Unlock()
	module, loaded := modules.byContext[context]
	if !loaded {
		if module, err = cu.LoadData(ptx); err != nil {
			return cu.Function{}, fmt.Errorf("the kernels need compute capability 8.0 and a CUDA 12.1 driver: %w", err)
		}
		modules.byContext[context] = module
	}
	return module.Function(name)
}
