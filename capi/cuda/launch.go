//go:build cuda

package cuda

import (
	"fmt"
	"math"
	"unsafe"

	"gophax/capi/internal/table"
)

const (
	maxAxes, maxOperands, maxWords = 6, 6, 24

	blockSize = 128
)

// arguments mirrors Call in kernels/call.cuh.
type arguments struct {
	count, axes int
	sizes       [maxAxes]int
	operands    [maxOperands]struct {
		data    uintptr
		strides [maxAxes]int
	}
	words [maxWords]int
}

// A launch is a checked call, on its way to a stream.
type launch struct {
	*table.Strided
	buffers []table.Buffer
	stream  stream
}

// A grid gives each of some items a group of threads, and each thread some shared memory.
type grid struct{ items, group, sharedBytes int }

// each is the grid of one thread an item.
func each(items int) grid { return grid{items, 1, 0} }

// start queues a kernel. The words fill its struct of parameters.
func (l *launch) start(kernel string, g grid, words ...int) error {
	perBlock := blockSize / g.group
	blocks, threads := (g.items+perBlock-1)/perBlock, perBlock*g.group
	if blocks == 0 {
		return nil
	}
	if blocks > math.MaxInt32 {
		return errReplay
	}
	args := arguments{count: l.Count, axes: len(l.Sizes)}
	copy(args.sizes[:], l.Sizes)
	copy(args.words[:], words)
	for k, b := range l.buffers {
		args.operands[k].data = uintptr(b.Data)
		copy(args.operands[k].strides[:], l.Strides[k])
	}
	// Launch takes only 8-byte parameters, but lays them side by side. So the driver, which
	// reads the kernel's one parameter at its whole size, finds the struct there.
	pieces := make([]unsafe.Pointer, unsafe.Sizeof(args)/8)
	for i := range pieces {
		pieces[i] = unsafe.Add(unsafe.Pointer(&args), 8*i)
	}
	f, err := function(kernel)
	if err == nil {
		err = f.Launch(blocks, 1, 1, threads, 1, 1, threads*g.sharedBytes, l.stream.wrapped(), pieces)
	}
	if err != nil {
		return fmt.Errorf("launching %s: %w", kernel, err)
	}
	return nil
}

// named returns the name of a kernel's instance for the types of these operands.
func (l *launch) named(kernel string, operands ...string) string {
	for _, name := range operands {
		kernel += "_" + l.DType(name).String()
	}
	return kernel
}

func (l *launch) isReal(operand string) bool {
	return l.DType(operand) == table.F32 || l.DType(operand) == table.F64
}

// within reports whether every value is from lo to hi.
func within(lo, hi int, values ...int) bool {
	for _, v := range values {
		if v < lo || v > hi {
			return false
		}
	}
	return true
}
