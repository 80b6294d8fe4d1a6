//go:build cuda

package cuda

// The driver's calls that gorgonia.org/cu lacks.

// #cgo LDFLAGS: -lcuda
// #include <cuda.h>
// static CUresult launch(CUfunction f, unsigned blocks, unsigned threads, unsigned shared, _Bool cooperative, CUstream s, void *argument) {
//   return cooperative ? cuLaunchCooperativeKernel(f, blocks, 1, 1, threads, 1, 1, shared, s, &argument)
//                      : cuLaunchKernel(f, blocks, 1, 1, threads, 1, 1, shared, s, &argument, NULL);
// }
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
func (s stream) enter() (err error) {
	var context C.CUcontext
	var status C.CUstreamCaptureStatus
	if C.cuStreamIsCapturing(s.c(), &status) == C.CUDA_SUCCESS && status != C.CU_STREAM_CAPTURE_STATUS_NONE {
		// Some drivers refuse to name the context of a stream that is capturing. XLA has made it
		// current by then, as jaxlib's launcher of Triton kernels also assumes.
		err = check("cuCtxGetCurrent", C.cuCtxGetCurrent(&context))
	} else {
		err = check("cuStreamGetCtx", C.cuStreamGetCtx(s.c(), &context))
	}
	if err != nil {
		return err
	}
	return check("cuCtxPushCurrent", C.cuCtxPushCurrent(context))
}

func (stream) leave() { _, _ = cu.PopCurrentCtx() } // fails only if nothing was pushed

const cooperativeLaunch cu.DeviceAttribute = C.CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH

func cFunction(f cu.Function) C.CUfunction { return *(*C.CUfunction)(unsafe.Pointer(&f)) }

// launch queues a kernel. In a cooperative launch all blocks run at once, and so may wait for each other.
func (s stream) launch(f cu.Function, blocks, sharedBytes int, cooperative bool, args *arguments) error {
	return check("the launch", C.launch(cFunction(f), C.uint(blocks), blockSize, C.uint(sharedBytes), C._Bool(cooperative), s.c(), unsafe.Pointer(args)))
}

// occupancy returns how many of a kernel's blocks can run at once on one multiprocessor.
func occupancy(f cu.Function, sharedBytes int) (int, error) {
	var blocks C.int
	result := C.cuOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, cFunction(f), blockSize, C.size_t(sharedBytes))
	return int(blocks), check("cuOccupancyMaxActiveBlocksPerMultiprocessor", result)
}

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
