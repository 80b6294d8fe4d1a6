//go:build cuda

package cuda

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"unsafe"

	"gorgonia.org/cu"

	"gophax/capi/internal/table"
	"gophax/internal/vec"
)

// A launch is a checked call, with the queue that its kernels go to.
type launch struct {
	*table.Strided
	buffers []table.Buffer
	*queue
}

// A queue submits a job's steps to a stream. After a step has failed it skips the rest, and reads
// return zero.
type queue struct {
	stream      stream
	kernels     map[string]cu.Function
	allocator   Allocator
	allocations []allocation
	err         error
}

type allocation struct {
	memory unsafe.Pointer
	bytes  int
}

// fail notes an error, unless there is one already.
func (q *queue) fail(err error) { q.err = cmp.Or(q.err, err) }

// withOperands returns a launch whose operands are those at the given positions. A position of -1
// gives a null operand.
func (l *launch) withOperands(places ...int) *launch {
	call, buffers := *l.Strided, make([]table.Buffer, len(places))
	call.Strides = make([][]int, len(places))
	for i, place := range places {
		if place >= 0 {
			buffers[i], call.Strides[i] = l.buffers[place], l.Strides[place]
		}
	}
	return &launch{&call, buffers, l.queue}
}

// start queues a kernel with at least the given number of threads, and sharedBytes of shared memory
// for each block. words holds the kernel's struct of parameters.
func (l *launch) start(kernel string, threads, sharedBytes int, words []int) {
	l.submit(kernel, threads, sharedBytes, false, words)
}

func (l *launch) submit(kernel string, threads, sharedBytes int, cooperative bool, words []int) {
	blocks := ceilDiv(threads, blockSize)
	if blocks > math.MaxInt32 {
		l.fail(errNeedsHost)
	}
	if blocks == 0 || l.err != nil {
		return
	}
	args := arguments{count: l.Count, axes: len(l.Sizes)}
	copy(args.sizes[:], l.Sizes)
	copy(args.words[:], words)
	for i, b := range l.buffers {
		args.operands[i].data = pointer[byte](uintptr(b.Data))
		copy(args.operands[i].strides[:], l.Strides[i])
	}
	if err := l.stream.launch(l.kernels[kernel], blocks, sharedBytes, cooperative, &args); err != nil {
		l.fail(fmt.Errorf("kernel %s: %w", kernel, err))
	}
}

// newScratch returns uninitialised scratch, which lasts until the job ends. If the device has no
// room, the call goes to the host.
func newScratch[T any](l *launch, n int) pointer[T] {
	if n > math.MaxInt/sizeOf[T]() {
		l.fail(errNeedsHost)
	}
	if n == 0 || l.err != nil {
		return 0
	}
	memory := l.allocator.Allocate(n * sizeOf[T]())
	if memory == nil {
		l.fail(errNeedsHost)
		return 0
	}
	l.allocations = append(l.allocations, allocation{memory, n * sizeOf[T]()})
	return pointer[T](uintptr(memory))
}

func (q *queue) freeAll() {
	for _, allocation := range q.allocations {
		q.allocator.Free(allocation.memory, allocation.bytes)
	}
	q.allocations = nil
}

// zeros is newScratch, with every byte zero.
func zeros[T any](l *launch, n int) pointer[T] {
	p := newScratch[T](l, n)
	fill(l, p, n, 0)
	return p
}

// fill sets every byte of n items.
func fill[T any](l *launch, p pointer[T], n int, value byte) {
	if n > 0 && l.err == nil {
		l.fail(cu.MemsetD8Async(cu.DevicePtr(p), value, int64(n*sizeOf[T]()), l.stream.wrapped()))
	}
}

func (l *launch) fillOperand(place int, value byte) {
	fill(l, pointer[byte](address(l.buffers[place])), l.buffers[place].Bytes(), value)
}

// read waits for the queued steps, and returns the number at p.
func read[T int | int32](l *launch, p pointer[T]) T {
	value := new(T)
	if l.err == nil {
		l.fail(l.stream.download(unsafe.Slice((*byte)(unsafe.Pointer(value)), sizeOf[T]()), cu.DevicePtr(p)))
	}
	return *value
}

// useHostIfSet waits for the queued steps, and sends the call to the host if a kernel has set the
// flag.
func (l *launch) useHostIfSet(fault pointer[int32]) {
	if read(l, fault) != 0 {
		l.fail(errNeedsHost)
	}
}

// attribute returns an attribute of the current device.
func (q *queue) attribute(which cu.DeviceAttribute) (value int) {
	device, err := cu.CurrentDevice()
	if err == nil {
		value, err = device.Attribute(which)
	}
	q.fail(err)
	return value
}

// instance returns the name of a kernel's instance for the types of these operands.
func (l *launch) instance(kernel string, operands ...string) string {
	for _, operand := range operands {
		kernel += "_" + l.DType(operand).String()
	}
	return kernel
}

func (l *launch) isReal(operand string) bool {
	return l.DType(operand) == table.F32 || l.DType(operand) == table.F64
}

// isWide returns 1 for an operand of 64-bit indices, and else 0.
func (l *launch) isWide(operand string) int { return vec.OneIf(l.DType(operand) == table.I64) }

// within reports whether every value is from lo to hi.
func within(lo, hi int, values ...int) bool {
	return !slices.ContainsFunc(values, func(v int) bool { return v < lo || v > hi })
}

func ceilDiv(x, y int) int { return (x + y - 1) / y }
