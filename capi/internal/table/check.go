package table

import (
	"fmt"
	"math/bits"
	"slices"
	"strings"
	"unsafe"

	"gophax/gocore"
)

// The limits on a buffer.
const (
	MaxRank = 64
	maxSize = 1 << 46 // the product of its axes, leaving out those of size 0
)

// A Buffer describes a dense row-major array that the caller owns.
type Buffer struct {
	Data  unsafe.Pointer
	DType DType
	Shape []int
}

// Bytes returns the size of the data.
func (b Buffer) Bytes() int { return product(b.Shape) * b.DType.Size() }

func invalid(format string, args ...any) error {
	return gocore.Errorf(gocore.ErrInvalid, format, args...)
}

// check matches buffers and parameters to the signature. It returns the call, all
// of whose views are still unshared, and the shape of its batch.
func (e *Entry) check(buffers []Buffer, numArgs int, params []int64) (*Call, []int, error) {
	if numArgs != e.NumArgs || len(buffers) != len(e.Operands) {
		return nil, nil, invalid("got %d arguments and %d results, but the signature is %q",
			numArgs, len(buffers)-numArgs, e.Signature)
	}
	c := &Call{entry: e, views: make([]view, len(buffers)), dims: slices.Repeat([]int{-1}, len(e.Axes))}
	for i, b := range buffers {
		if err := c.bind(i, b); err != nil {
			return nil, nil, invalid("%s %v; the signature is %q", e.Operands[i].Name, err, e.Signature)
		}
	}
	if e.Kernels[c.types] == nil {
		return nil, nil, invalid("there is no kernel for %s = %v", strings.Join(e.Variables, ", "), c.types[:len(e.Variables)])
	}
	batch := e.batchOf(buffers, numArgs)
	for i := range buffers {
		if own := e.batchOf(buffers, i); !broadcasts(own, batch) || i >= numArgs && !slices.Equal(own, batch) {
			return nil, nil, invalid("%s has the batch shape %v, which does not fit the %v of %s",
				e.Operands[i].Name, own, batch, e.Operands[numArgs].Name)
		}
	}
	c.Count = product(batch)
	if err := e.checkOverlap(buffers); err != nil {
		return nil, nil, err
	}
	return c, batch, c.splitParams(params)
}

// bind gives operand i its buffer, from which type variables and axes take their values.
func (c *Call) bind(i int, b Buffer) error {
	if err := checkBuffer(b); err != nil {
		return err
	}
	o := &c.entry.Operands[i]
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
	core := b.Shape[len(b.Shape)-len(o.Core):]
	for k, axis := range o.Core {
		size := axis.Size
		if axis.Index >= 0 {
			if c.dims[axis.Index] < 0 {
				c.dims[axis.Index] = core[k]
			}
			size = c.dims[axis.Index]
		}
		if core[k] != size {
			return fmt.Errorf("has the shape %v, but its axis %d must have size %d", b.Shape, k-len(core), size)
		}
	}
	c.views[i] = view{data: b.Data, dtype: b.DType, size: product(core)}
	return nil
}

func checkBuffer(b Buffer) error {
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
	if b.Bytes() > 0 && (b.Data == nil || uintptr(b.Data)%uintptr(dtypes[b.DType].align) != 0) {
		return fmt.Errorf("has a data pointer that is null, or not aligned for %v", b.DType)
	}
	return nil
}

// batchOf returns the batch axes of operand i.
func (e *Entry) batchOf(buffers []Buffer, i int) []int {
	shape := buffers[i].Shape
	return shape[:len(shape)-len(e.Operands[i].Core)]
}

// broadcasts reports whether own stretches to batch, aligned on the right as in NumPy.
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
// could overwrite an index that it has checked, and then follow it.
func (e *Entry) checkOverlap(buffers []Buffer) error {
	for i := e.NumArgs; i < len(buffers); i++ {
		lo := uintptr(buffers[i].Data)
		hi := lo + uintptr(buffers[i].Bytes())
		for k, other := range buffers[:i] {
			if start := uintptr(other.Data); max(lo, start) < min(hi, start+uintptr(other.Bytes())) {
				return invalid("%s overlaps %s, but a result needs memory of its own", e.Operands[i].Name, e.Operands[k].Name)
			}
		}
	}
	return nil
}

// splitParams gives each parameter its words: one, or for ints a count and that many.
func (c *Call) splitParams(words []int64) error {
	c.params = make([][]int64, 0, len(c.entry.Parameters))
	for _, p := range c.entry.Parameters {
		n := int64(1)
		if p.Kind == "ints" && len(words) > 0 {
			n, words = words[0], words[1:]
		}
		if n < 0 || n > int64(len(words)) {
			break
		}
		c.params, words = append(c.params, words[:n]), words[n:]
	}
	if len(c.params) < len(c.entry.Parameters) || len(words) > 0 {
		return invalid("the parameters do not match %q", c.entry.Params)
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
