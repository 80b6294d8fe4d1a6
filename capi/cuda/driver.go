//go:build cuda

package cuda

// The driver's calls that gorgonia.org/cu lacks.

// #cgo LDFLAGS: -lcuda
// #include <cuda.h>
import "C"

import (
	"fmt"
	"unsafe"

	"gorgonia.org/cu"

	"gophax/gocore"
)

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

var pools perContext[struct{}, C.CUmemoryPool]

// newPool makes a pool that keeps some memory. The default one gives all back whenever a stream
// is waited for, and getting it again takes longer than a kernel does.
func newPool() (pool C.CUmemoryPool, err error) {
	device, err := cu.CurrentDevice()
	if err != nil {
		return nil, err
	}
	properties := C.CUmemPoolProps{
		allocType: C.CU_MEM_ALLOCATION_TYPE_PINNED,
		location:  C.CUmemLocation{_type: C.CU_MEM_LOCATION_TYPE_DEVICE, id: C.int(device)},
	}
	if err := check("cuMemPoolCreate", C.cuMemPoolCreate(&pool, &properties)); err != nil {
		return nil, err
	}
	kept := C.cuuint64_t(32 << 20)
	return pool, check("cuMemPoolSetAttribute", C.cuMemPoolSetAttribute(pool, C.CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, unsafe.Pointer(&kept)))
}

// allocate returns device memory, for work on this stream until free.
func (s stream) allocate(bytes int) (cu.DevicePtr, error) {
	pool, err := pools.get(struct{}{}, newPool)
	if err != nil {
		return 0, err
	}
	var p C.CUdeviceptr
	err = check("cuMemAllocFromPoolAsync", C.cuMemAllocFromPoolAsync(&p, C.size_t(bytes), pool, s.c()))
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
