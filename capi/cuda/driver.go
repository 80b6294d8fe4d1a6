//go:build cuda

package cuda

// The driver's calls that gorgonia.org/cu lacks.

// #cgo LDFLAGS: -lcuda
// #include <cuda.h>
// static CUresult launch_together(CUfunction f, unsigned blocks, unsigned threads, CUstream s, void *argument) {
//   return cuLaunchCooperativeKernel(f, blocks, 1, 1, threads, 1, 1, 0, s, &argument);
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

// launchTogether makes a cooperative launch: all blocks run at once, and so may wait for each other.
func (s stream) launchTogether(f cu.Function, blocks int, args *arguments) error {
	function := *(*C.CUfunction)(unsafe.Pointer(&f))
	return check("cuLaunchCooperativeKernel", C.launch_together(function, C.uint(blocks), blockSize, s.c(), unsafe.Pointer(args)))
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
