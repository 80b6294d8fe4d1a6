package table

import (
	"fmt"
	"math/bits"
	"slices"
	"strings"
	"unsafe"

	"gophax/internal/check"
)

// The limits on a buffer.
const (
	MaxRank = 64
	maxSize = 1 << 46 // on the product of the sizes of its axes, where a size of 0 counts as 1
)

// A Buffer describes a dense row-major array that the caller owns.
type Buffer struct {
	Data  unsafe.Pointer
	DType DType
	Shape []int
}

// Bytes returns the size of the data.
func (b Buffer) Bytes() int { return product(b.Shape) * b.DType.Size() }

// check matches the buffers and parameters to the signature of the named op, and fills in c. It
// returns the shape of the batch. No view is marked as shared yet.
func (c *Call) check(name string, buffers []Buffer, numArgs int, params []int64) (batch []int, err error) {
	e := entries[name]
	if e == nil {
		return nil, check.Invalid("there is no op named %q", name)
	}
	if numArgs != e.NumArgs || len(buffers) != len(e.Operands) {
		return nil, check.Invalid("got %d arguments and %d results, but the signature is %q",
			numArgs, len(buffers)-numArgs, e.Signature)
	}
	c.entry, c.types = e, Types{}
	c.views = slices.Grow(c.views[:0], len(buffers))[:len(buffers)]
	c.dims = slices.Grow(c.dims[:0], len(e.Axes))[:len(e.Axes)]
	for i := range c.dims {
		c.dims[i] = -1
	}
	batched := false
	for i := range buffers {
		b, o := &buffers[i], &e.Operands[i]
		if err := c.bind(&c.views[i], o, b); err != nil {
			return nil, check.Invalid("%s %v; the signature is %q", o.Name, err, e.Signature)
		}
		batched = batched || len(b.Shape) > len(o.Core)
	}
	if c.kernel = e.kernelFor(&c.types); c.kernel == nil {
		return nil, check.Invalid("there is no kernel for %s = %v", strings.Join(e.Variables, ", "), c.types[:len(e.Variables)])
	}
	c.Count = c.views[numArgs].elements
	if batched {
		batch = e.batchOf(buffers, numArgs)
		for i := range buffers {
			if own := e.batchOf(buffers, i); !slices.Equal(own, batch) && (i >= numArgs || !broadcasts(own, batch)) {
				return nil, check.Invalid("%s has the batch shape %v, which does not fit the %v of %s",
					e.Operands[i].Name, own, batch, e.Operands[numArgs].Name)
			}
		}
	}
	if err := c.checkOverlap(); err != nil {
		return nil, err
	}
	return batch, c.splitParams(params)
}

func (e *Entry) kernelFor(types *Types) Kernel {
	for i := range e.variants {
		// The first type alone rules out most variants, without comparing whole arrays.
		if v := &e.variants[i]; v.types[0] == types[0] && v.types == *types {
			return v.kernel
		}
	}
	return nil
}

// bind sets v to the view of an operand's buffer. It checks the buffer against the type variables
// and axes that are known, and records those that it determines.
func (c *Call) bind(v *view, o *Operand, b *Buffer) error {
	if err := checkBuffer(b); err != nil {
		return err
	}
	want := o.DType
	if want == 0 {
		if c.types[o.Variable] == 0 {
			c.types[o.Variable] = b.DType
		}
		want = c.types[o.Variable]
	}
	if b.DType != want {
		return fmt.Errorf("is %v, but must be %v", b.DType, want)
	}
	if len(b.Shape) < len(o.Core) {
		return fmt.Errorf("has the shape %v, but needs at least %d axes", b.Shape, len(o.Core))
	}
	batchRank := len(b.Shape) - len(o.Core)
	v.data, v.dtype, v.shared, v.size, v.elements = b.Data, b.DType, false, 1, product(b.Shape[:batchRank])
	for k, size := range b.Shape[batchRank:] {
		axis := o.Core[k]
		if axis.Index >= 0 {
			if c.dims[axis.Index] < 0 {
				c.dims[axis.Index] = size
			}
			axis.Size = c.dims[axis.Index]
		}
		if size != axis.Size {
			return fmt.Errorf("has the shape %v, but its axis %d must have size %d", b.Shape, k-len(o.Core), axis.Size)
		}
		v.size *= size
	}
	return nil
}

func checkBuffer(b *Buffer) error {
	if b.DType.Size() == 0 {
		return fmt.Errorf("has the unknown %v", b.DType)
	}
	size := uint64(1)
	for _, n := range b.Shape {
		var over uint64
		if over, size = bits.Mul64(size, uint64(max(n, 1))); n < 0 || over != 0 || size > maxSize {
			return fmt.Errorf("has the shape %v, but sizes must not be negative, nor multiply to over 2^46", b.Shape)
		}
	}
	if (b.Data == nil || uintptr(b.Data)&uintptr(dtypes[b.DType].align-1) != 0) && b.Bytes() > 0 {
		return fmt.Errorf("has a data pointer that is null, or not aligned for %v", b.DType)
	}
	return nil
}

// batchOf returns the batch axes of operand i.
func (e *Entry) batchOf(buffers []Buffer, i int) []int {
	shape := buffers[i].Shape
	return shape[:len(shape)-len(e.Operands[i].Core)]
}

// broadcasts reports whether the shape own broadcasts to batch, by NumPy's rules.
func broadcasts(own, batch []int) bool {
	if len(own) > len(batch) {
		return false
	}
	for k, n := range own {
		if n != 1 && n != batch[len(batch)-len(own)+k] {
			return false
		}
	}
	return true
}

// checkOverlap refuses a result that shares memory with another operand: a kernel
// could overwrite an index after checking it, and then use it.
func (c *Call) checkOverlap() error {
	e := c.entry
	for i := e.NumArgs; i < len(c.views); i++ {
		lo, hi := c.views[i].extent()
		for k := range i {
			if start, end := c.views[k].extent(); max(lo, start) < min(hi, end) {
				return check.Invalid("%s overlaps %s, but a result needs memory of its own", e.Operands[i].Name, e.Operands[k].Name)
			}
		}
	}
	return nil
}

// extent returns the addresses at which the whole operand starts and ends.
func (v *view) extent() (start, end uintptr) {
	return uintptr(v.data), uintptr(v.data) + uintptr(v.elements*v.bytes())
}

// splitParams divides the words among the parameters. An int or a float takes one word, and a list
// of ints takes its length and then its items.
func (c *Call) splitParams(words []int64) error {
	c.params = c.params[:0]
	for i := range c.entry.Parameters {
		n := int64(1)
		if c.entry.Parameters[i].Kind == "ints" && len(words) > 0 {
			n, words = words[0], words[1:]
		}
		if n < 0 || n > int64(len(words)) {
			break
		}
		c.params, words = append(c.params, words[:n]), words[n:]
	}
	if len(c.params) < len(c.entry.Parameters) || len(words) > 0 {
		return check.Invalid("the parameters do not match %q", c.entry.Params)
	}
	return nil
}

func product(sizes []int) int {
	n := 1
	for _, size := range sizes {
		n *= size
	}
	return n
}
