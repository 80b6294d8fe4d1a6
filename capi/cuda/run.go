//go:build cuda

package cuda

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"unsafe"

	"gorgonia.org/cu"

	"gophax/capi/internal/table"
	"gophax/internal/scratch"
)

// A Call is a checked call of an op on buffers in device memory. The handle that its methods take
// is a CUstream.
type Call struct {
	launch
	job     *job // nil if no kernel covers it
	numArgs int
	params  []int64
}

// An Allocator provides device memory for work on the stream. Allocate returns nil if there is no
// room.
type Allocator interface {
	Allocate(bytes int) unsafe.Pointer
	Free(p unsafe.Pointer, bytes int)
}

// A job fails with errNeedsHost to pass its call on to the Go kernel.
var errNeedsHost = errors.New("no CUDA kernel covers this call")

// Plan checks a call as [table.Run] does, and finds its kernels. It touches no data and no device.
func Plan(ctx context.Context, name string, buffers []table.Buffer, numArgs int, params []int64) (*Call, error) {
	checked, err := table.Check(ctx, name, buffers, numArgs, params)
	if err != nil {
		return nil, err
	}
	c := &Call{launch: launch{checked, buffers, new(queue)}, numArgs: numArgs, params: params}
	if find := launchers[name]; find != nil && c.Count > 0 && len(c.Sizes) <= maxAxes {
		c.job = find(&c.launch)
	}
	return c, nil
}

// Coverage says how the call will run. A kernel that finds bad data may still pass it to the host.
func (c *Call) Coverage() Coverage {
	if c.job == nil {
		return OnHost
	}
	return c.job.coverage
}

// Load loads the call's kernels, so that running it need not.
func (c *Call) Load(handle unsafe.Pointer) error {
	if c.job == nil {
		return nil
	}
	return c.inContext(handle, c.load)
}

// Queue runs a call that is [Queued]. The stream may be capturing a CUDA graph.
func (c *Call) Queue(handle unsafe.Pointer) error {
	if c.Coverage() != Queued {
		return errNeedsHost
	}
	return c.inContext(handle, c.runKernels)
}

// Run runs any call. It waits for the stream only if the host has to read from the device.
func (c *Call) Run(handle unsafe.Pointer, allocator Allocator) error {
	if c.Count == 0 {
		return nil
	}
	c.allocator = allocator
	return c.inContext(handle, func() error {
		if c.job != nil {
			if err := c.runKernels(); err != errNeedsHost {
				return err
			}
		}
		return c.runOnHost()
	})
}

// inContext calls work with the stream's CUDA context current.
func (c *Call) inContext(handle unsafe.Pointer, work func() error) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	c.stream = stream{handle}
	if err := c.stream.enter(); err != nil {
		return err
	}
	defer c.stream.leave()
	return work()
}

func (c *Call) load() (err error) {
	c.kernels, err = loadModule(c.job.module)
	return err
}

func (c *Call) runKernels() error {
	defer c.freeAll()
	if c.err = c.load(); c.err == nil {
		c.job.run()
	}
	return c.err
}

func address(b table.Buffer) cu.DevicePtr { return cu.DevicePtr(uintptr(b.Data)) }

// runOnHost runs the Go kernel on host copies of the buffers, and copies the results back.
func (c *Call) runOnHost() (err error) {
	var mem scratch.Arena
	defer mem.Release(&err)
	copies, contents := slices.Clone(c.buffers), make([][]byte, len(c.buffers))
	for i, b := range c.buffers {
		contents[i] = scratch.Make[byte](&mem, b.Bytes())
		copies[i].Data = unsafe.Pointer(unsafe.SliceData(contents[i]))
		if i < c.numArgs && b.Bytes() > 0 {
			err = errors.Join(err, c.stream.download(contents[i], address(b)))
		}
	}
	if err == nil {
		err = table.Run(c.Context, c.Name(), copies, c.numArgs, c.params)
	}
	for i := c.numArgs; i < len(c.buffers) && err == nil; i++ {
		if len(contents[i]) > 0 {
			err = c.stream.upload(address(c.buffers[i]), contents[i])
		}
	}
	return err
}
