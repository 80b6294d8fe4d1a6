package table

import (
	"context"
	"fmt"
	"math"
	"sync"
	"unsafe"

	"gophax/internal/parallel"
)

// A Call is a checked call of an op on a flat batch. Its methods panic on a name
// that the op does not declare. It must not be kept after its kernel returns.
type Call struct {
	Context context.Context
	// Count is the number of elements in the batch, at least 1.
	Count int

	entry  *Entry
	kernel Kernel
	types  Types
	views  []view    // by operand
	dims   []int     // by axis
	params [][]int64 // by parameter
}

// calls recycles finished calls, so that a small call allocates nothing.
var calls = sync.Pool{New: func() any { return new(Call) }}

// release forgets the caller's memory, and returns c to the pool.
func (c *Call) release() {
	for i := range c.views {
		c.views[i].data = nil
	}
	clear(c.params)
	c.Context = nil
	calls.Put(c)
}

// A view is the memory of one operand in a flat batch.
type view struct {
	data     unsafe.Pointer
	size     int // of one batch element, in numbers
	elements int // in the operand's own batch, before broadcasting
	dtype    DType
	shared   bool // one element serves the whole batch
}

func (v *view) bytes() int { return v.size * v.dtype.Size() }

// at returns the address of element i.
func (v *view) at(i int) unsafe.Pointer {
	if v.shared || v.size == 0 {
		return v.data
	}
	return unsafe.Add(v.data, i*v.bytes())
}

// Name returns the name of the op.
func (c *Call) Name() string { return c.entry.Name }

// Dim returns the size of a core axis.
func (c *Call) Dim(name string) int { return c.dims[indexOf(c.entry.Axes, name)] }

// DType returns the type of an operand.
func (c *Call) DType(name string) DType { return c.view(name).dtype }

// Shared reports whether an argument holds one element for a batch of several.
func (c *Call) Shared(name string) bool { return c.view(name).shared && c.Count > 1 }

// Int returns a parameter of kind int.
func (c *Call) Int(name string) int { return int(c.param(name)[0]) }

// Float returns a parameter of kind float.
func (c *Call) Float(name string) float64 { return math.Float64frombits(uint64(c.param(name)[0])) }

// Ints returns a parameter of kind ints, which the kernel must not change.
func (c *Call) Ints(name string) []int {
	p := c.param(name)
	return unsafe.Slice((*int)(unsafe.Pointer(unsafe.SliceData(p))), len(p))
}

func (c *Call) param(name string) []int64 { return c.params[indexOf(c.entry.paramNames, name)] }

func (c *Call) view(name string) *view { return &c.views[indexOf(c.entry.operandNames, name)] }

// indexOf returns the index of name. Comparing lengths and first bytes first avoids most calls of the
// string comparison, which slices.Index would make.
func indexOf(names []string, name string) int {
	for i, other := range names {
		if len(other) == len(name) && other[0] == name[0] && (len(name) == 1 || other == name) {
			return i
		}
	}
	panic("the op declares nothing named " + name)
}

// Data returns all of an operand: one element if it is shared, and else c.Count.
// T is the operand's type or any other of its size.
func Data[T any](c *Call, name string) []T {
	v := c.view(name)
	if v.shared {
		return numbers[T](v, 0, 1)
	}
	return numbers[T](v, 0, c.Count)
}

// At returns the part of an operand that belongs to element i of the batch.
func At[T any](c *Call, name string, i int) []T {
	if i < 0 || i >= c.Count {
		panic(fmt.Sprintf("element %d of a batch of %d", i, c.Count))
	}
	return numbers[T](c.view(name), i, 1)
}

func numbers[T any](v *view, first, count int) []T {
	var number T
	if int(unsafe.Sizeof(number)) != v.dtype.Size() {
		panic(fmt.Sprintf("an operand of %v is read as %T", v.dtype, number))
	}
	return unsafe.Slice((*T)(v.at(first)), count*v.size)
}

// Each turns a kernel for a batch of one into a kernel for any batch, whose elements it computes in
// parallel.
func Each(kernel Kernel) Kernel {
	return func(c *Call) error {
		if c.Count == 1 {
			return kernel(c)
		}
		if c.Count <= c.Grain() {
			return c.each(kernel, 0, c.Count)
		}
		return parallel.For(c.Context, c.Count, c.Grain(), func(lo, hi int) error { return c.each(kernel, lo, hi) })
	}
}

func (c *Call) each(kernel Kernel, lo, hi int) error {
	one := c.clone(1)
	defer one.release()
	for i := lo; i < hi; i++ {
		for k := range c.views {
			one.views[k].data = c.views[k].at(i)
		}
		if err := kernel(one); err != nil {
			return locate(err, i, 1)
		}
	}
	return nil
}

// Grain returns how many batch elements make a chunk of a parallel loop. It estimates that an element
// takes 200 ns, and 1 ns more for each of its bytes.
func (c *Call) Grain() int { return parallel.Grain(200 + c.elementBytes()) }

// elementBytes returns the size of one batch element, over all the operands.
func (c *Call) elementBytes() (n int) {
	for k := range c.views {
		n += c.views[k].bytes()
	}
	return n
}

// clone returns a copy of c for count elements, with views of its own.
func (c *Call) clone(count int) *Call {
	piece := calls.Get().(*Call)
	views, dims, params := piece.views[:0], piece.dims[:0], piece.params[:0]
	*piece = *c
	piece.Count = count
	piece.views, piece.dims, piece.params = append(views, c.views...), append(dims, c.dims...), append(params, c.params...)
	return piece
}
