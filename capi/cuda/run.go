//go:build cuda

package cuda

import (
	"context"
	"errors"
	"maps"
	"runtime"
	"slices"
	"unsafe"

	"gorgonia.org/cu"

	"gophax/capi/internal/table"
	"gophax/internal/scratch"
)

// launchers has, by op, what starts its kernels.
var launchers = map[string]func(*launch) error{
	"solve":             solve,
	"inv":               inverse,
	"cholesky":          cholesky,
	"qr":                qr,
	"gamma_draw":        draw,
	"normal_draw":       draw,
	"gamma_grad":        grad,
	"sparse_take_dense": takeDense,
}

// errReplay is how a launcher passes a call on to the Go kernel.
var errReplay = errors.New("no CUDA kernel covers this call")

// Ops returns the names of the ops that have kernels.
func Ops() []string { return slices.Sorted(maps.Keys(launchers)) }

// Run is [table.Run] for buffers on the device. It queues its work on a CUstream,
// and waits for that only if it has to look at the data.
func Run(ctx context.Context, handle unsafe.Pointer, name string, buffers []table.Buffer, numArgs int, params []int64) error {
	call, err := table.Check(ctx, name, buffers, numArgs, params)
	if err != nil || call.Count == 0 {
		return err
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	s := stream{handle}
	if err := s.enter(); err != nil {
		return err
	}
	defer s.leave()

	if start := launchers[name]; start != nil && len(call.Sizes) <= maxAxes {
		if err := start(&launch{call, buffers, s}); err != errReplay {
			return err
		}
	}
	return s.replay(buffers, numArgs, func(copies []table.Buffer) error {
		return table.Run(ctx, name, copies, numArgs, params)
	})
}

func address(b table.Buffer) cu.DevicePtr { return cu.DevicePtr(uintptr(b.Data)) }

// replay calls run on host copies of the buffers, and copies the results back.
func (s stream) replay(buffers []table.Buffer, numArgs int, run func([]table.Buffer) error) (err error) {
	var mem scratch.Arena
	defer mem.Release(&err)
	copies, contents := slices.Clone(buffers), make([][]byte, len(buffers))
	for i, b := range buffers {
		contents[i] = scratch.Make[byte](&mem, b.Bytes())
		copies[i].Data = unsafe.Pointer(unsafe.SliceData(contents[i]))
		if i < numArgs && b.Bytes() > 0 {
			err = errors.Join(err, s.download(contents[i], address(b)))
		}
	}
	if err == nil {
		err = run(copies)
	}
	for i := numArgs; i < len(buffers) && err == nil; i++ {
		if len(contents[i]) > 0 {
			err = s.upload(address(buffers[i]), contents[i])
		}
	}
	return err
}
